"""A source that improves on each pass by Hartigan's single-row moves.

Moving a row also moves two means, so it can pay even when the row is nearest to its own centre.
Only the move to each row's second nearest centre is tried: the quick-transfer stage of Hartigan
and Wong (A k-means clustering algorithm, 1979).
"""

from typing import NamedTuple

import numpy as np

from centroidal.geometry.assign.second_nearest import SecondNearest, SecondNearestFinder
from centroidal.geometry.rows import CHUNK, Rows, read_chunk, row_cost, weight_of
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import add_product, store_some
from centroidal.sources.source import Part, Source, Totals, representable

_SWEEPS = 4


class _Clusters(NamedTuple):
    means: Array
    weights: Array
    counts: Array


@kernel
def _list_candidates(found: SecondNearest, counts: Array, out: Array) -> int:
    """The positions of rows close enough to a border for a move to pay."""
    listed = 0
    for position in range(out.size):
        own, second = found.labels[position], found.seconds[position]
        nearness = 1 / max(counts[own], 1.0)
        reach = found.own_costs[position] * (1 + nearness * (3 + 30 * nearness))
        out[listed] = position
        listed += (found.second_costs[position] < reach) & (own != second)
    return listed


@inline
def _shift_mean(rows: Rows, row: int, weight: float, clusters: _Clusters, cluster: int) -> None:
    clusters.weights[cluster] += weight
    clusters.counts[cluster] += 1 if weight > 0 else -1
    width, share = rows.values.shape[1], weight / clusters.weights[cluster]
    for at in range(0, width, CHUNK):
        mean = read_chunk(clusters.means, cluster, at)
        mean = add_product(mean, read_chunk(rows.values, row, at) - mean, share)
        store_some(clusters.means, cluster * width + at, width - at, mean)


@kernel
def _move_rows(
    rows: Rows, order: Array, found: SecondNearest, candidates: Array, clusters: _Clusters
) -> int:
    """A candidate is inverted while its row is in its second nearest cluster."""
    moves = 0
    for at in range(candidates.size):
        position = max(candidates[at], ~candidates[at])
        row, own, second = order[position], found.labels[position], found.seconds[position]
        if candidates[at] < 0:
            own, second = second, own
        weight, home, away = weight_of(rows, row), clusters.weights[own], clusters.weights[second]
        if weight == 0 or clusters.counts[own] < 2 or home - weight < 1e-6 * home:
            continue
        saving = row_cost(rows, row, clusters.means, own) * (home / (home - weight))
        cost = row_cost(rows, row, clusters.means, second) * (away / (away + weight))
        if cost < saving * (1 - 1e-9):
            _shift_mean(rows, row, -weight, clusters, own)
            _shift_mean(rows, row, weight, clusters, second)
            candidates[at] = ~candidates[at]
            moves += 1
    return moves


class HartiganSource:
    """Its totals' `centers` are the means after the moves, which `moved` counts too."""

    def __init__(self, source: Source, finder: SecondNearestFinder, deadline: float) -> None:
        """Moves end once the packing's work has reached the deadline."""
        self._source, self._finder, self._deadline = source, finder, deadline
        self.dtype, self.has_means = source.dtype, source.has_means

    def assign(self, centers: Array) -> Totals:
        totals, packing = self._source.assign(centers), self._finder.packing
        if totals.n_empty or packing.work >= self._deadline:
            return totals
        found = self._finder.find((totals.counts / (totals.counts + 1)).astype(np.float32))
        candidates = found.own_costs[: packing.n_rows].view(np.int32)  # Each is read, then reused.
        count = _list_candidates(found, totals.counts, candidates)
        clusters = _Clusters(totals.centers.copy(), totals.weights.copy(), totals.counts.copy())
        row_work, moves = 2 * packing.n_features + 60, 0
        for _ in range(_SWEEPS):
            made = sum(
                _move_rows(
                    packing.rows, packing.tiles.order, found, candidates[first:last], clusters
                )
                for first, last in packing.team.rounds(count, row_work)
            )
            moves += made
            packing.work += (count + made) * row_work
            if not made or packing.work >= self._deadline:
                break
        if not moves:
            return totals
        packing.work += 8 * centers.size
        means = representable(clusters.means, self)
        shift = float(np.square(means - centers).sum())
        return totals._replace(centers=means, moved=totals.moved + moves, shift=shift)

    def farthest_rows(self, count: int) -> list[Part]:
        return self._source.farthest_rows(count)

    def far_side(self, cluster: int, mean: Array) -> Part | None:
        return self._source.far_side(cluster, mean)
