"""Sparse rows against one set of centres: labels and distances, from float64 dot products.

A cost is |x|² - 2x·c + |c|². Where its rounding could matter, `row_cost` decides.
"""

from typing import Any

import numpy as np

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.metrics.sparse import SparseRows, add_products, scale_of, stored
from centroidal.geometry.pairwise.distances import fill_table
from centroidal.geometry.rows import CHUNK, Rows, by_direction, row_cost
from centroidal.runtime.arrays import Array, aligned, read_only, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    convert,
    lane_numbers,
    load,
    minimum,
    pop_lane,
    smallest,
    splat,
    sqrt,
    store,
    store_some,
    where,
)
from centroidal.runtime.threads import Team, claimed

_BATCH = 32  # rows or features in a queued item
_MOST_CANCELLED = 2.0**-8  # of the squared lengths, in a distance that keeps 13 digits


@kernel
def _transpose(queue: Array, placed: Array, words: Array) -> None:
    (k, n_lines), width = placed.shape, words.shape[1]
    for batch in claimed(queue):
        lines = range(batch * _BATCH, min((batch + 1) * _BATCH, n_lines))
        for line in lines:
            store(words, (line + 1) * width - CHUNK, splat(0.0, CHUNK))
        for center in range(k):
            for line in lines:
                store(words, line * width + center, load(placed, center * n_lines + line, 1))


def _by_feature(placed: Array, team: Team) -> Array:
    """The transpose, in whole CHUNKs. The last line but one holds the squared lengths."""
    words = aligned((placed.shape[1], round_up(len(placed), CHUNK)), np.float64)
    n_batches, work = -(-len(words) // _BATCH), 2 * _BATCH * words.shape[1]
    team.run(lambda queue, _: _transpose(queue, placed, words), n_batches, work)
    return words


@inline
def _scores(rows: Rows, row: int, words: Array, first: int) -> tuple[Any, Any]:
    """|c|² - 2x·c for CHUNK centres, and |c|²."""
    squares = load(words, (len(words) - 2) * words.shape[1] + first, CHUNK)
    return add_products(rows, row, -2.0, words, first, squares), squares


@inline
def _present(k: int, first: int) -> Any:
    return lane_numbers(CHUNK) < k - first


@kernel
def _label(
    queue: Array,
    rows: Rows,
    placed: Array,
    words: Array,
    floors: Array,
    labels: Array,
    costs: Array,
) -> None:
    for batch in claimed(queue):
        for row in range(batch * _BATCH, min((batch + 1) * _BATCH, labels.size)):
            length = rows.values.indptr[row + 1] - rows.values.indptr[row]
            blur, ceilings = (length + 16) * 2.0**-49, splat(np.inf, CHUNK)
            for first in range(0, len(placed), CHUNK):
                scores, squares = _scores(rows, row, words, first)
                scores = where(_present(len(placed), first), scores, np.inf)
                store(floors, first, scores - squares * blur)
                ceilings = minimum(ceilings, scores + squares * blur)
            # This much is at least the row's squared length.
            most_square = 1.0 if by_direction(rows) else length * rows.magnitude**2
            limit = smallest(ceilings) + 2 * blur * most_square + rows.noise + 1e-300
            label, least, is_measured = -1, np.inf, costs.size > 0
            for first in range(0, len(placed), CHUNK):
                is_measured |= label >= 0 and (load(floors, first, CHUNK) <= limit) != 0
                lanes = load(floors, first, CHUNK) <= limit
                if lanes:
                    lane, lanes = pop_lane(lanes)
                    label, is_measured = first + lane, is_measured or lanes != 0
            for center in range(len(placed) if is_measured else 0):
                if floors[center] <= limit:
                    cost = row_cost(rows, row, placed, center)
                    label, least = center if cost < least else label, min(cost, least)
            labels[row] = label
            if costs.size:
                costs[row] = least


@kernel
def _measure(
    queue: Array, rows: Rows, placed: Array, words: Array, near: Array, table: Array
) -> None:
    k = len(placed)
    for batch in claimed(queue):
        for row in range(batch * _BATCH, min((batch + 1) * _BATCH, len(table))):
            square, scale = 0.0, scale_of(rows, row)
            for at in stored(rows, row):
                square += (rows.values.data[at] * scale) ** 2
            for first in range(0, k, CHUNK):
                scores, squares = _scores(rows, row, words, first)
                costs = scores + square
                lanes = _present(k, first) & (costs <= (squares + square) * _MOST_CANCELLED)
                store(near, 0, costs)
                while lanes:
                    lane, lanes = pop_lane(lanes)
                    near[lane] = row_cost(rows, row, placed, first + lane)
                costs = load(near, 0, CHUNK)
                distances = costs * 0.5 if by_direction(rows) else sqrt(costs)
                store_some(table, row * k + first, k - first, convert(distances, table.dtype))


def _share_out(task: Any, rows: Rows, placed: Array, team: Team, *out: Array) -> None:
    placed = read_only(placed)
    words = _by_feature(placed, team)
    team.run(
        lambda queue, _: task(queue, rows, placed, words, np.empty(words.shape[1]), *out),
        -(-rows.n_rows // _BATCH),
        _BATCH * rows.cost_work * words.shape[1] // CHUNK,
    )


@nearest_centers.register
def _nearest(rows: SparseRows, centers: Array, team: Team, costs: Array | None = None) -> Array:
    labels, placed = np.empty(rows.n_rows, np.int32), rows.placed(centers, team)
    _share_out(_label, rows, placed, team, labels, np.empty(0) if costs is None else costs)
    return labels


@fill_table.register
def _fill_table(rows: SparseRows, centers: Array, table: Array, team: Team) -> None:
    _share_out(_measure, rows, centers, team, table)
