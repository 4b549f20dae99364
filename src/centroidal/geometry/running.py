"""Centres as running means, which rows join batch by batch."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, Rows, prefetch_row, read_chunk, row_cost, weight_of
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import generic, inline, kernel
from centroidal.runtime.simd import add_product, store_some


class Running(NamedTuple):
    centers: Array  # as `Rows.placed` gives them
    weights: Array  # of all the rows that each has taken
    is_open: Array  # whether it holds a sum, not a mean; only within a kernel


@generic
def add_row(rows: Rows, row: int, weight: float, centers: Array, center: int) -> None:
    width = centers.shape[1]
    for at in range(0, width, CHUNK):
        sums = add_product(
            read_chunk(centers, center, at), read_chunk(rows.values, row, at), weight
        )
        store_some(centers, center * width + at, width - at, sums)


@generic
def rescale(rows: Rows, centers: Array, center: int, times: float, over: float) -> None:
    width = centers.shape[1]
    for at in range(0, width, CHUNK):
        some = read_chunk(centers, center, at) * times / over
        store_some(centers, center * width + at, width - at, some)


@inline
def _absorb(
    rows: Rows, batch: Array, first: int, last: int, labels: Array, running: Running
) -> None:
    for at in range(first, last):
        center, weight = labels[at - first], weight_of(rows, batch[at])
        if weight > 0:
            if not running.is_open[center]:
                rescale(rows, running.centers, center, running.weights[center], 1.0)
                running.is_open[center] = True
            add_row(rows, batch[at], weight, running.centers, center)
            running.weights[center] += weight
    for at in range(last - first):
        if running.is_open[labels[at]]:
            rescale(rows, running.centers, labels[at], 1.0, running.weights[labels[at]])
            running.is_open[labels[at]] = False


@kernel
def absorb_labelled(
    rows: Rows, batch: Array, labels: Array, running: Running, is_costed: bool
) -> Any:
    """Let one batch join the centres that its labels name. May give its cost beforehand."""
    cost = 0.0
    for at in range(batch.size if is_costed else 0):
        cost += weight_of(rows, batch[at]) * row_cost(rows, batch[at], running.centers, labels[at])
    _absorb(rows, batch, 0, batch.size, labels, running)
    return cost


@kernel
def absorb_in_turn(rows: Rows, batches: Array, labels: Array, running: Running) -> Any:
    """Label and absorb small batches in turn, each as long as `labels`. Gives their cost."""
    total = 0.0
    for first in range(0, batches.size, labels.size):
        last = min(first + labels.size, batches.size)
        for at in range(first, last):
            prefetch_row(rows, batches[min(at + 4, batches.size - 1)])
            least, nearest = np.inf, 0
            for center in range(len(running.centers)):
                cost = row_cost(rows, batches[at], running.centers, center)
                nearest, least = center if cost < least else nearest, min(cost, least)
            labels[at - first] = nearest
            total += weight_of(rows, batches[at]) * least
        _absorb(rows, batches, first, last, labels, running)
    return total
