"""Rows held in memory."""

import numpy as np

from centroidal.geometry.assigner import Assigner
from centroidal.geometry.distances import row_costs
from centroidal.geometry.grouping import MAX_GRID_FEATURES, sort_by_place
from centroidal.geometry.packing import Packing
from centroidal.runtime.arrays import Array
from centroidal.sources.ledger import Ledger
from centroidal.sources.source import Part, Totals

_BLOCK_VALUES = 2**15
_MIN_GRID_ROWS = 4096
_PASS_WORK = 100_000  # cycles of Python around the kernels
_MIXED_SHARE = 0.25
_PATIENCE_GROWTH = 6


class MemorySource:
    """One run's passes over packed rows. A packing serves one source at a time."""

    def __init__(self, packing: Packing, n_clusters: int) -> None:
        few_features = packing.n_features <= MAX_GRID_FEATURES and not packing.in_bytes
        if few_features and packing.n_rows >= _MIN_GRID_ROWS and not packing.sorts:
            sort_by_place(packing)
        self.assigner = Assigner(packing, n_clusters)
        self._rows, self.dtype = packing.rows, packing.rows.values.dtype
        self._ledger = Ledger(self.assigner)
        self._strays = 0  # moves since the rows were last grouped
        self._waste = 0.0  # cycles since then that grouped rows might have saved
        self._patience = 3.0 if packing.sorts and few_features else 0.5

    def assign(self, centers: Array) -> Totals:
        assigner, packing = self.assigner, self.assigner.packing
        # Rent or buy: regroup once mixed tiles have cost about as much as regrouping does.
        mixed = self._strays >= _MIXED_SHARE * packing.n_rows
        if mixed and self._waste >= self._patience * assigner.regrouping_work:
            assigner.regroup()
            self._strays, self._waste = 0, 0.0
            self._patience *= _PATIENCE_GROWTH
        assigner.assign(centers)
        totals = self._ledger.totals()
        packing.work += _PASS_WORK + totals.moved * (2 * packing.n_features + 60)
        self._strays += totals.moved
        self._waste += assigner.avoidable_work()
        return totals

    def labels(self) -> Array:
        return self.assigner.labels()

    def row_costs(self, labels: Array) -> Array:
        """Each row's distance to its centre, squared; zero for a row without weight."""
        costs = row_costs(
            self._rows, self.assigner.packed.exact, labels, self.assigner.packing.team
        )
        if self._rows.weights.size:
            costs[self._rows.weights == 0] = 0
        return costs

    def _weights(self, chosen: Array) -> Array:
        return self._rows.weights[chosen] if self._rows.weights.size else np.ones(len(chosen))

    def farthest_rows(self, count: int) -> list[Part]:
        labels = self.labels()
        costs = self.row_costs(labels)
        chosen = np.empty(0, np.intp)
        for first in range(0, len(costs), _BLOCK_VALUES // 4):
            least = costs[chosen[-1]] if len(chosen) == count else 0
            farther = np.flatnonzero(costs[first : first + _BLOCK_VALUES // 4] > least)
            chosen = np.append(chosen, first + farther)
            chosen = chosen[np.argsort(-costs[chosen], kind="stable")[:count]]
        return [
            Part(labels[row], self._rows.values[row].astype(np.float64), weight, 1)
            for row, weight in zip(chosen, self._weights(chosen), strict=True)
        ]

    def far_side(self, cluster: int, mean: Array) -> Part | None:
        members = np.flatnonzero(self.labels() == cluster)
        members = members[self._weights(members) > 0]
        blocks = np.array_split(members, -(-len(members) * len(mean) // _BLOCK_VALUES))
        values = self._rows.values
        distances = np.concatenate([((values[b] - mean) ** 2).sum(axis=1) for b in blocks])
        direction = values[members[distances.argmax()]] - mean
        sums, weight, n_rows = np.zeros(len(mean)), 0.0, 0
        for block in blocks:
            offsets = values[block] - mean
            weights = self._weights(block) * ((offsets * direction).sum(axis=1) > 0)
            sums += (offsets * weights[:, None]).sum(axis=0)
            weight += weights.sum()
            n_rows += int(np.count_nonzero(weights))
        return Part(cluster, mean + sums / weight, weight, n_rows) if n_rows else None
