"""Per-cluster sums of sparse rows, kept up to date from the rows that moved.

A cluster's cost is Σ|x|² - 2c·Σx + n|c|². If that cancels most of all that was ever added or taken
out, the cluster is summed again, and its cost comes from its rows.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.metrics.sparse import scale_of, snap_to_row, stored
from centroidal.geometry.rows import CHUNK, Rows, read_chunk, row_cost, weight_of
from centroidal.geometry.screen.tiles import TILE
from centroidal.runtime.arrays import Array, unsigned
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import add_product, convert, load, pop_lane, splat, store_some, total
from centroidal.runtime.threads import claimed
from centroidal.sources.recomputed_totals import RecomputedTotals, RowTotals

_WEIGHT, _COUNT, _COST, _MOVED, _SHIFT, _SQUARES, _GROSS_SQUARES, _GROSS_WEIGHT = range(8)
_MOST_GROSS = 2.0**8  # Leaves a cost about 12 good digits.


class _SparseSums(NamedTuple):
    sums: Array  # (k, features)
    uses: Array  # how many rows are in each sum, so that one with none is exactly zero
    totals: Array  # (8, k)
    labels: Array  # by row, and in whole TILEs
    before: Array  # the labels that the sums have


@inline
def _add_row(rows: Rows, row: int, sign: int, kept: _SparseSums, cluster: Any) -> None:
    weight, scale, square = weight_of(rows, row), scale_of(rows, row), 0.0
    for at in stored(rows, row):
        value, feature = rows.values.data[at] * scale, unsigned(rows.values.indices[at])
        uses = kept.uses[cluster, feature] = kept.uses[cluster, feature] + sign
        added = kept.sums[cluster, feature] + sign * weight * value
        kept.sums[cluster, feature] = added if uses else 0.0
        square += value * value
    kept.totals[_WEIGHT, cluster] += sign * weight
    kept.totals[_COUNT, cluster] += sign
    kept.totals[_SQUARES, cluster] += sign * weight * square
    kept.totals[_GROSS_SQUARES, cluster] += weight * square
    kept.totals[_GROSS_WEIGHT, cluster] += weight


@inline
def _add_rows(rows: Rows, kept: _SparseSums, placed: Array, cluster: int, afresh: bool) -> Any:
    """Those that joined or left, or `afresh` all. Gives the last, and `afresh` their cost."""
    last, cost = 0, 0.0
    for first in range(0, kept.labels.size, TILE):
        inside = ~(load(kept.labels, first, TILE) != cluster)
        lanes = inside if afresh else inside ^ ~(load(kept.before, first, TILE) != cluster)
        while lanes:
            lane, lanes = pop_lane(lanes)
            if weight_of(rows, first + lane) > 0:
                last, joins = first + lane, inside >> lane & 1
                _add_row(rows, last, 2 * joins - 1, kept, unsigned(cluster))
                if afresh:
                    cost += weight_of(rows, last) * row_cost(rows, last, placed, cluster)
                else:
                    kept.totals[_MOVED, cluster] += joins
    return last, cost


@kernel
def _update(
    queue: Array,
    rows: Rows,
    kept: _SparseSums,
    placed: Array,
    given: Array,
    like: Array,
    out: Array,
) -> None:
    totals, width = kept.totals, out.shape[1]
    for cluster in claimed(queue):
        totals[_MOVED, cluster], afresh = 0, False
        while True:
            last, cost = _add_rows(rows, kept, placed, cluster, afresh)
            weight, count, products = (
                totals[_WEIGHT, cluster],
                totals[_COUNT, cluster],
                splat(0.0, CHUNK),
            )
            for at in range(0, width, CHUNK):
                sums = read_chunk(kept.sums, cluster, at)
                products = add_product(products, sums, read_chunk(placed, cluster, at))
                mean = sums / weight if count else read_chunk(given, cluster, at)
                store_some(out, cluster * width + at, width - at, mean)
            if afresh:
                break
            squares = weight * placed[cluster, width]
            cost = totals[_SQUARES, cluster] - 2 * total(products) + squares
            gross = totals[_GROSS_SQUARES, cluster] + squares
            if gross < _MOST_GROSS * cost and totals[_GROSS_WEIGHT, cluster] < _MOST_GROSS * weight:
                break
            afresh = True
            for feature in range(width):
                kept.sums[cluster, feature] = kept.uses[cluster, feature] = 0
            for line in range(len(totals)):
                totals[line, cluster] *= line == _MOVED
        if afresh and count:
            snap_to_row(rows, last, count, out, cluster)
        shifts = splat(0.0, CHUNK)
        for at in range(0, width, CHUNK):
            new = convert(convert(read_chunk(out, cluster, at), like.dtype), np.float64)
            store_some(out, cluster * width + at, width - at, new)
            step = new - read_chunk(given, cluster, at)
            shifts = add_product(shifts, step, step)
        totals[_COST, cluster], totals[_SHIFT, cluster] = cost, total(shifts)


class SparseSums(RecomputedTotals):
    """For untrimmed rows."""

    def __init__(self, assigner: Assigner) -> None:
        super().__init__(assigner, 0.0)
        uses, totals = np.zeros(self._best.shape, np.int32), np.zeros((8, assigner.n_centers))
        self._kept = _SparseSums(self._best, uses, totals, self._labels.copy(), self._labels)
        self._moved = assigner.packing.n_rows

    def _tally(self, given: Array, like: Array, centers: Array) -> RowTotals:
        packing, kept, placed = self._assigner.packing, self._kept, self._assigner.packed.exact
        rows, k = packing.rows, len(centers)
        kept.labels[: rows.n_rows] = self._assigner.labels()
        work = 4 * self._moved * rows.cost_work // k + rows.n_features + packing.n_rows // 8
        packing.team.run(
            lambda queue, _: _update(queue, rows, kept, placed, given, like, centers), k, work
        )
        packing.work += k * work
        kept.before[:] = kept.labels
        weights, counts, costs, moved, shifts = kept.totals[:_SQUARES].copy()
        self._moved = int(moved.sum())
        return RowTotals(weights, counts, costs, self._moved, float(shifts.sum()), np.inf)
