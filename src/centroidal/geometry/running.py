"""Centres as running means, which rows join batch by batch.

Under cosine a centre has length 1 and its weight is the length of its rows' sum, so that their
product is still that sum.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.metrics.cosine import inverse_length
from centroidal.geometry.rows import (
    CHUNK,
    Rows,
    by_direction,
    prefetch_row,
    read_chunk,
    row_cost,
    weight_of,
)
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
def _weigh_direction(rows: Rows, row: int, running: Running, center: int) -> None:
    """Where the rows have cancelled out, start again from one of them."""
    first = center * running.centers.shape[1]
    inverse = inverse_length(running.centers, first, first + rows.values.shape[1])
    if inverse == 0:
        add_row(rows, row, weight_of(rows, row) * rows.scales[row], running.centers, center)
    running.weights[center] = 1 / inverse if inverse else weight_of(rows, row)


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
            scale = rows.scales[batch[at]] if by_direction(rows) else 1.0
            add_row(rows, batch[at], weight * scale, running.centers, center)
            running.weights[center] += weight
    for at in range(last - first):
        if running.is_open[labels[at]] and weight_of(rows, batch[first + at]) > 0:
            if by_direction(rows):
                _weigh_direction(rows, batch[first + at], running, labels[at])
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
