"""Rows held in memory."""

import numpy as np

from centroidal.geometry.assigner import Assigner
from centroidal.geometry.distances import row_costs
from centroidal.geometry.packing import Packing
from centroidal.runtime.arrays import Array
from centroidal.sources.ledger import Ledger
from centroidal.sources.source import Part, Totals

_BLOCK_VALUES = 2**20


class MemorySource:
    """One run's passes over packed rows. A packing serves one source at a time."""

    def __init__(self, packing: Packing, n_clusters: int) -> None:
        self.assigner = Assigner(packing, n_clusters)
        self._rows = packing.rows
        self._ledger = Ledger(self.assigner)
        self._passes = self._strays = 0
        self._next_regroup = 1 if n_clusters >= 12 and packing.n_rows >= 4096 else np.inf

    def assign(self, centers: Array) -> Totals:
        if self._passes >= self._next_regroup and self._strays > 0.25 * len(self._rows.values):
            self.assigner.regroup()
            self._strays, self._next_regroup = 0, 4 * self._passes
        self.assigner.assign(centers)
        totals = self._ledger.totals()
        self._passes += 1
        self._strays += totals.moved
        return totals

    def labels(self) -> Array:
        return self.assigner.labels()

    def representable(self, centers: Array) -> Array:
        return centers.astype(self._rows.values.dtype).astype(np.float64)

    def _costs(self, labels: Array) -> Array:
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
        costs = self._costs(labels)
        chosen = np.argpartition(costs, -count)[-count:]
        chosen = chosen[np.lexsort((chosen, -costs[chosen]))]
        return [
            Part(labels[row], self._rows.values[row].astype(np.float64), weight, 1)
            for row, weight in zip(chosen, self._weights(chosen), strict=True)
            if costs[row] > 0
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
