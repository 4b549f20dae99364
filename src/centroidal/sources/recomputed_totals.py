"""Totals worked out afresh from the rows, where running sums will not do.

That is so for medians and other minimisers, and under trimming (Cuesta-Albertos, Gordaliza and
Matrán, Trimmed k-means, 1997). Only clusters whose rows changed get a new centre.
"""

from typing import NamedTuple

import numpy as np

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.assign.ordering import group_by_key
from centroidal.geometry.centers import ClusterRows, fit_centers
from centroidal.geometry.metrics.cosine import directions
from centroidal.geometry.pairwise.distances import row_costs
from centroidal.geometry.rows import CHUNK, Rows, read_chunk, weight_of
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import add_product, convert, splat, store_some, total
from centroidal.sources.source import Totals

_VARIANCE_PASSES = 3  # By then the centres are among the rows, wherever they started.


class RowTotals(NamedTuple):
    """Those of a pass's `Totals` that come from the rows."""

    weights: Array
    counts: Array
    costs: Array
    moved: int
    shift: float
    cutoff: float


def find_cutoff(costs: Array, weights: Array, trim: float) -> float:
    """The least cost that at most this share of the weight exceeds."""
    if not weights.size:
        kept = len(costs) - min(int(trim * len(costs) + 1e-9), len(costs) - 1)
        return float(np.partition(costs, kept - 1)[kept - 1])
    allowed, count = trim * weights.sum() * (1 + 1e-12), int(2 * trim * len(costs)) + 16
    while True:  # Sort no more of the farthest rows than it takes.
        count = min(count, len(costs))
        farthest = np.argpartition(costs, -count)[-count:]
        farthest = farthest[np.argsort(-costs[farthest], kind="stable")]
        trimmed = int(weights[farthest].cumsum().searchsorted(allowed, "right"))
        if trimmed < count or count == len(costs):
            return float(costs[farthest[min(trimmed, count - 1)]])
        count *= 4


@kernel
def _sum_by_cluster(
    rows: Rows, costs: Array, cutoff: float, labels: Array, before: Array, summary: Array
) -> int:
    """Sum each cluster's weight, count and cost, and mark those whose rows changed.

    Rows that do not count get a label past the last cluster. Gives how many labels changed.
    """
    moved, aside = 0, summary.shape[1] - 1
    for row in range(labels.size):
        weight = weight_of(rows, row)
        label = np.uint32(labels[row] if weight > 0 and costs[row] <= cutoff else aside)
        labels[row] = label
        summary[0, label] += weight
        summary[1, label] += 1
        summary[2, label] += weight * costs[row]
        if label != before[row]:
            summary[3, label] = summary[3, before[row]] = 1
            moved += 1
    return moved


@kernel
def _take_centers(best: Array, given: Array, counts: Array, like: Array, out: Array) -> float:
    """The best centres rounded to the dtype of `like`, and their squared shift."""
    width, shifts = out.shape[1], splat(0.0, CHUNK)
    for cluster in range(len(out)):
        for at in range(0, width, CHUNK):
            old = read_chunk(given, cluster, at)
            new = convert(convert(read_chunk(best, cluster, at), like.dtype), np.float64)
            new = new if counts[cluster] else old
            store_some(out, cluster * width + at, width - at, new)
            shifts = add_product(shifts, new - old, new - old)
    return float(total(shifts))


@kernel
def _scatter(centers: Array, shares: Array) -> float:
    """The mean squared distance of weighted centres from their own mean."""
    squares = splat(0.0, CHUNK)
    for at in range(0, centers.shape[1], CHUNK):
        mean = splat(0.0, CHUNK)
        for cluster in range(len(centers)):
            mean = add_product(mean, read_chunk(centers, cluster, at), shares[cluster])
        for cluster in range(len(centers)):
            gap = read_chunk(centers, cluster, at) - mean
            squares = add_product(squares, gap, gap * shares[cluster])
    return float(total(squares))


class RecomputedTotals:
    def __init__(self, assigner: Assigner, trim: float) -> None:
        self._assigner, self._trim = assigner, trim
        self._labels = np.full(len(assigner.state.labels), assigner.n_centers, np.int32)
        self._best = np.zeros((assigner.n_centers, assigner.packing.n_features))
        self._passes, self._variance = 0, 0.0

    def _refit(self, wanted: Array) -> None:
        packing, k = self._assigner.packing, self._assigner.n_centers
        grouped, ends = group_by_key(self._labels, k + 1)
        members = ClusterRows(grouped, np.append(0, ends[:k]).astype(np.int64))
        packing.work += fit_centers(packing.rows, members, wanted, self._best, packing.team)

    def _estimate_variance(self, centers: Array, weights: Array, cost: float) -> float:
        """Exact for settled Euclidean centres, and of the right size otherwise."""
        mass, n_features, power = weights.sum(), centers.shape[1], self._assigner.packing.rows.power
        between = _scatter(centers, weights / mass)
        return float((cost / mass / n_features) ** (2 / power) + between / n_features)

    def _tally(self, given: Array, like: Array, centers: Array) -> RowTotals:
        """Write the best centres, rounded to the dtype of `like`."""
        packing, k = self._assigner.packing, self._assigner.n_centers
        rows, labels = packing.rows, self._assigner.labels()
        costs = row_costs(rows, self._assigner.packed.exact, labels, packing.team)
        cutoff = find_cutoff(costs, rows.weights, self._trim) if self._trim else np.inf
        summary = np.zeros((4, k + 1))
        moved = _sum_by_cluster(rows, costs, cutoff, labels, self._labels, summary)
        self._labels, (weights, counts, by_cluster, changed) = labels, summary[:, :k]
        if (wanted := np.flatnonzero(changed * counts)).size:
            self._refit(wanted)
        shift = _take_centers(self._best, given, counts, like, centers)
        packing.work += packing.n_rows * (rows.cost_work + 20) + 100_000
        return RowTotals(weights, counts, by_cluster, moved, shift, cutoff)

    def update(self, given: Array) -> Totals:
        """Take in the assigner's last pass."""
        rows, given = self._assigner.packing.rows, read_only(np.ascontiguousarray(given))
        like = np.empty(1, np.float64 if rows.by_direction else rows.values.dtype)
        centers, self._passes = np.empty(given.shape), self._passes + 1
        weights, counts, costs, moved, shift, cutoff = self._tally(given, like, centers)
        cost = float(costs.sum())
        if self._passes <= _VARIANCE_PASSES:
            # A far start's cost says nothing about the rows, and must not loosen the tolerance.
            self._variance = self._estimate_variance(centers, weights, cost * (self._passes > 1))
        if rows.by_direction:
            centers, shift = directions(centers, given, rows)
        self._assigner.packing.work += 8 * given.size
        n_empty, variance = len(counts) - int(np.count_nonzero(counts)), self._variance
        return Totals(
            centers, weights, counts, costs, cost, moved, n_empty, shift, variance, cutoff
        )
