"""Sparse rows in the compiled search: a swap ranks only the rows of the two clusters it changed.

The sums lie feature by feature, so a row is scored against all of them at once, and a move touches
only the row's own features.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.metrics.sparse import add_products, scale_of, stored
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import LINE
from centroidal.partition.search.compiled import state as partition
from centroidal.partition.search.compiled.state import (
    ALL_LANES,
    LANES,
    NORM,
    UNRANKED,
    Partition,
    center_factors,
    move,
)
from centroidal.runtime.arrays import Array, aligned, round_up, signed, unsigned
from centroidal.runtime.jit import inline, overrides
from centroidal.runtime.simd import (
    add_product,
    lane_numbers,
    load,
    maximum,
    pop_lane,
    smallest,
    splat,
    store,
    where,
)

# By cluster: what turns a product with its sum into a cost, its factors, and the last row's cost.
_SLOPE, _SQUARE, _LEAVING, _JOINING, _COST = range(5)


class SparsePoints(NamedTuple):
    """A row's position is its index."""

    rows: Rows
    scale: float
    squares: Array  # the rows' squared lengths, within the frame
    sums: Array  # (features, k + 1 padded to whole LINEs), float32
    terms: Array  # (5, k padded to whole LINEs)


def sparse_points(packing: Packing, k: int) -> SparsePoints:
    sums = aligned((packing.n_features, round_up(k + 1, LINE)), np.float32)
    sums.fill(0)
    terms, squares = np.zeros((5, round_up(k, LINE)), np.float32), packing.tiles.terms.reshape(-1)
    terms[_SQUARE], terms[_JOINING] = UNRANKED, 1
    return SparsePoints(packing.rows, packing.frame.scale, squares, sums, terms)


@overrides(partition.products, SparsePoints)
def _products(points: SparsePoints, position: Any, home: Any, away: Any) -> Any:
    rows, row, at_home, at_away = points.rows, signed(position), 0.0, 0.0
    for at in stored(rows, row):
        feature, value = unsigned(rows.values.indices[at]), np.float64(rows.values.data[at])
        at_home += value * points.sums[feature, home]
        at_away += value * points.sums[feature, away]
    factor = points.scale * scale_of(rows, row)
    return np.float64(points.squares[position]), at_home * factor, at_away * factor


@overrides(partition.shift, SparsePoints)
def _shift(points: SparsePoints, position: Any, weight: float, home: Any, away: Any) -> Any:
    rows, row = points.rows, signed(position)
    factor = weight * points.scale * scale_of(rows, row)
    for at in stored(rows, row):
        feature, value = (
            unsigned(rows.values.indices[at]),
            np.float32(rows.values.data[at] * factor),
        )
        points.sums[feature, home] -= value
        points.sums[feature, away] += value
    return 6 * signed(rows.values.indptr[row + 1] - rows.values.indptr[row])


@inline
def _note_cluster(terms: Array, state: Partition, cluster: int) -> None:
    inverse, terms[_LEAVING, cluster], terms[_JOINING, cluster] = center_factors(state, cluster)
    terms[_SLOPE, cluster] = -2 * inverse
    terms[_SQUARE, cluster] = state.clusters[NORM, cluster] * inverse * inverse


@inline
def _rank_row(points: SparsePoints, state: Partition, row: int) -> Any:
    """Score all centres. Gives the cycles."""
    rows, terms, home = points.rows, points.terms, state.labels[0, row]
    width, least, second = terms.shape[1], UNRANKED, signed(state.seconds[0, row])
    for first in range(0, width, LINE):
        sums = splat(np.float32(0), LINE)
        sums = add_products(rows, row, points.scale, points.sums, first, sums)
        costs = load(terms, _SQUARE * width + first, LINE) + points.squares[row]
        costs = maximum(add_product(costs, sums, load(terms, _SLOPE * width + first, LINE)), 0.0)
        store(terms, _COST * width + first, costs)
        costs *= load(terms, _JOINING * width + first, LINE)
        costs = where(lane_numbers(LINE) + first != home, costs, UNRANKED)
        lowest = smallest(costs)
        if lowest < least:
            least, second = lowest, first + pop_lane(costs <= lowest)[0]
    state.costs[0, row] = terms[_COST, home] * terms[_LEAVING, home]
    state.seconds[0, row], state.second_costs[0, row] = second, least
    length = signed(rows.values.indptr[row + 1] - rows.values.indptr[row])
    return 40 + (3 * length + 20) * (width // LINE)


@overrides(partition.sweep, SparsePoints)
def _sweep(points: SparsePoints, state: Partition, focus: tuple[int, int], is_greedy: bool) -> Any:
    k = state.clusters.shape[1] - 1
    for cluster in range(k):
        _note_cluster(points.terms, state, cluster)
    work = 20 * k + 4 * state.touched.size
    for tile in range(state.touched.size):
        labels = load(state.labels, tile * LANES, LANES)
        lanes = labels < k
        if focus[0] >= 0:
            lanes = ALL_LANES ^ ((labels != focus[0]) & (labels != focus[1]))
        state.touched[tile] |= lanes != 0
        while lanes:
            lane, lanes = pop_lane(lanes)
            row = tile * LANES + lane
            work += _rank_row(points, state, row)
            if state.second_costs[0, row] < state.costs[0, row]:
                home, away = signed(state.labels[0, row]), np.uint32(state.seconds[0, row])
                work += move(points, state, unsigned(row), away, False)
                _note_cluster(points.terms, state, home)
                _note_cluster(points.terms, state, signed(away))
    return work
