"""Rows held in memory."""

import numpy as np

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.assign.regrouping import PASS_WORK, Regrouping, may_pay
from centroidal.geometry.pairwise.distances import row_costs
from centroidal.geometry.screen.packing import Packing
from centroidal.runtime.arrays import Array
from centroidal.sources.bisection import farthest_offset, side_towards
from centroidal.sources.recomputed_totals import RecomputedTotals
from centroidal.sources.running_sums import RunningSums
from centroidal.sources.source import Part, Totals
from centroidal.sources.sparse_sums import SparseSums

_SCANNED_ROWS = 2048


class MemorySource:
    """One run's passes over packed rows. A packing serves one source at a time."""

    def __init__(self, packing: Packing, n_clusters: int, trim: float = 0.0) -> None:
        """`trim` is the share of the weight, farthest first, that each pass leaves out."""
        rows = packing.rows
        self.assigner, self.trim = Assigner(packing, n_clusters, by_place=True), trim
        self.packing, self._rows, self.dtype = packing, rows, rows.values.dtype
        self.has_means = rows.has_mean_center and not rows.by_direction
        self._keeps_sums = rows.has_mean_center and not trim
        self._totals: RunningSums | RecomputedTotals
        if trim or not rows.has_mean_center:
            self._totals = RecomputedTotals(self.assigner, trim)
        else:
            self._totals = (SparseSums if rows.is_sparse else RunningSums)(self.assigner)
        self._regrouping = Regrouping(self.assigner) if may_pay(self.assigner) else None
        self._cutoff, self._moved = np.inf, 0  # of the last pass

    def assign(self, centers: Array) -> Totals:
        if self._regrouping:
            self._regrouping.before_pass(self._moved)
        self.assigner.assign(centers)
        totals = self._totals.update(centers)
        self.packing.work += PASS_WORK
        self._cutoff, self._moved = totals.cutoff, totals.moved
        return totals

    @property
    def full_pass_work(self) -> int:
        """Cycles for a pass that skips nothing, which is the unit of the search's budgets."""
        rows, k = self._rows, self.assigner.n_centers
        work = self.packing.n_tiles * self.packing.scoring_work(k)
        if self._keeps_sums:
            return work
        return work + rows.n_rows * (rows.fitting_work + rows.cost_work) + 12 * k * rows.n_features

    def labels(self) -> Array:
        """Each row's nearest centre in the last pass, whether or not it counted."""
        return self.assigner.labels()

    def row_costs(self, labels: Array) -> Array:
        """Each row's cost in the last pass, unweighted."""
        return row_costs(self._rows, self.assigner.packed.exact, labels, self.packing.team)

    def public_labels(self) -> Array:
        """The labels, with -1 for trimmed rows and for rows without a direction."""
        labels = self.labels()
        if self.trim:
            labels[self.row_costs(labels) > self._cutoff] = -1
        if self._rows.by_direction:
            labels[self._rows.scales == 0] = -1
        return labels

    def farthest_rows(self, count: int) -> list[Part]:
        labels = self.labels()
        costs = self.row_costs(labels)  # Made zero for the rows that did not count.
        if self._rows.weights.size:
            costs[self._rows.weights == 0] = 0
        if self.trim:
            costs[costs > self._cutoff] = 0
        chosen = np.empty(0, np.intp)
        for first in range(0, len(costs), _SCANNED_ROWS):
            least = costs[chosen[-1]] if len(chosen) == count else 0
            farther = np.flatnonzero(costs[first : first + _SCANNED_ROWS] > least)
            chosen = np.append(chosen, first + farther)
            chosen = chosen[np.argsort(-costs[chosen], kind="stable")[:count]]
        points, weights = self._rows.points(chosen), self._rows.all_weights(chosen)
        return [Part(*part, 1) for part in zip(labels[chosen], points, weights, strict=True)]

    def far_side(self, cluster: int, mean: Array) -> Part | None:
        rows, members = self._rows, np.flatnonzero(self.public_labels() == cluster)
        _, direction = farthest_offset(rows, members, mean)
        return side_towards(rows, members, mean, direction).as_part(cluster, mean, rows)
