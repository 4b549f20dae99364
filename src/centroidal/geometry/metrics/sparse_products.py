"""Sparse rows against one set of centres: labels and distances, from dot products.

A cost is |x|² - 2x·c + |c|². Where its rounding could matter, `row_cost` decides.
"""

import math
from typing import Any

import numpy as np

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.metrics.sparse import SparseRows, add_products, scale_of
from centroidal.geometry.metrics.sparse_screen import transpose_centers
from centroidal.geometry.pairwise.distances import fill_table, row_costs
from centroidal.geometry.rows import NONE, Rows, by_direction, row_cost
from centroidal.geometry.screen.tiles import LINE, Frame, make_frame
from centroidal.runtime.arrays import Array, aligned, read_only, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    load_some,
    minimum,
    pop_lane,
    smallest,
    splat,
    sqrt,
    store,
    store_some,
    total,
)
from centroidal.runtime.threads import Team, claimed

_BATCH = 32  # rows in a queued item
_MOST_CANCELLED = 2.0**-8  # of the squared lengths, in a distance that keeps 13 digits


@inline
def _square(rows: Rows, row: int) -> Any:
    end, squares = rows.values.indptr[row + 1], splat(0.0, LINE)
    for at in range(rows.values.indptr[row], end, LINE):
        some = convert(load_some(rows.values.data, at, end - at, LINE), np.float64)
        squares = add_product(squares, some * scale_of(rows, row), some * scale_of(rows, row))
    return total(squares)


@kernel
def _label(
    queue: Array, rows: Rows, frame: Frame, placed: Array, words: Array, room: Array, labels: Array
) -> None:
    """Screened in float32. `words` are the centres times -2, within the frame."""
    k, width = len(placed), words.shape[1]
    for center in range(width):
        room[0, center] = placed[center, -2] * frame.cost_scale if center < k else np.inf
    for batch in claimed(queue):
        for row in range(batch * _BATCH, min((batch + 1) * _BATCH, labels.size)):
            length = rows.values.indptr[row + 1] - rows.values.indptr[row]
            rounding, ceilings = (length + 16) * 2.0**-23, splat(np.float32(np.inf), LINE)
            for first in range(0, width, LINE):
                squares = load(room, first, LINE)
                floors = add_products(
                    rows, row, frame.scale, words, first, squares * (1 - rounding)
                )
                store(room, width + first, floors)
                ceilings = minimum(ceilings, add_product(floors, squares, 2 * rounding))
            limit = (
                smallest(ceilings)
                + 2 * rounding * _square(rows, row) * frame.cost_scale
                + frame.underflow
            )
            label, is_close = 0, -1
            for first in range(0, width, LINE):
                lanes = load(room, width + first, LINE) <= limit
                while lanes:
                    lane, lanes = pop_lane(lanes)
                    label, is_close = first + lane, is_close + 1
            least = np.inf
            for center in range(k if is_close else 0):
                if room[1, center] <= limit:
                    cost = row_cost(rows, row, placed, center)
                    label, least = center if cost < least else label, min(cost, least)
            labels[row] = label


@kernel
def _measure(
    queue: Array, rows: Rows, placed: Array, words: Array, room: Array, table: Array
) -> None:
    """In float64. `words` are the centres times -2."""
    k, width = len(placed), words.shape[1]
    for center in range(width):
        room[0, center] = placed[center, -2] if center < k else np.inf
    for batch in claimed(queue):
        for row in range(batch * _BATCH, min((batch + 1) * _BATCH, len(table))):
            square = _square(rows, row)
            for first in range(0, k, LINE):
                both = load(room, first, LINE) + square
                costs = add_products(rows, row, 1.0, words, first, both)
                lanes = costs < both * _MOST_CANCELLED
                store(room, width, costs)
                while lanes:
                    lane, lanes = pop_lane(lanes)
                    room[1, lane] = row_cost(rows, row, placed, first + lane)
                costs = load(room, width, LINE)
                distances = costs * 0.5 if by_direction(rows) else sqrt(costs)
                store_some(table, row * k + first, k - first, convert(distances, table.dtype))


def _share_out(task: Any, rows: Rows, placed: Array, factor: float, dtype: Any, team: Team) -> None:
    words = aligned((rows.n_features, round_up(len(placed), LINE)), dtype)
    transpose_centers(placed, factor, words, team)
    team.run(
        lambda queue, _: task(queue, words, np.empty((2, words.shape[1]), dtype)),
        -(-rows.n_rows // _BATCH),
        _BATCH * rows.cost_work * words.shape[1] // LINE,
    )


@nearest_centers.register
def _nearest(rows: SparseRows, centers: Array, team: Team, costs: Array | None = None) -> Array:
    labels, placed = np.empty(rows.n_rows, np.int32), read_only(rows.placed(centers, team))
    frame = make_frame(NONE, max(rows.magnitude, math.sqrt(placed[:, -2].max())), 0)

    def label(queue: Array, words: Array, room: Array) -> None:
        _label(queue, rows, frame, placed, words, room, labels)

    _share_out(label, rows, placed, -2 * frame.scale, np.float32, team)
    if costs is not None:
        costs[:] = row_costs(rows, placed, labels, team)
    return labels


@fill_table.register
def _fill_table(rows: SparseRows, centers: Array, table: Array, team: Team) -> None:
    placed = read_only(centers)

    def measure(queue: Array, words: Array, room: Array) -> None:
        _measure(queue, rows, placed, words, room, table)

    _share_out(measure, rows, placed, -2.0, np.float64, team)
