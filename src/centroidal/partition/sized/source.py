"""Rows in memory, whose passes keep the clusters' sizes within limits."""

import numpy as np

from centroidal.geometry.centers import fit_centers
from centroidal.geometry.pairwise.distances import row_costs
from centroidal.geometry.rows import Rows
from centroidal.partition.sized.limits import SizeLimits
from centroidal.partition.sized.transport import Transport
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.sources.source import Part, Totals, representable


class SizedSource:
    """Every cluster is given a row at least, so there is never one to refill."""

    has_means = True

    def __init__(self, rows: Rows, k: int, limits: SizeLimits, team: Team) -> None:
        self.transport = Transport(rows, k, limits._replace(least=max(limits.least, 1)), team)
        self.dtype = rows.values.dtype
        mean = rows.values.mean(axis=0, dtype=np.float64, keepdims=True)
        spread = row_costs(rows, mean, np.zeros(rows.n_rows, np.int32), team)
        self._variance = float(spread.mean()) / rows.n_features

    def assign(self, centers: Array) -> Totals:
        transport, before = self.transport, self.transport.labels
        transport.solve(centers)
        grouped, means = transport.grouped, np.empty(centers.shape)
        fit_centers(transport.rows, grouped, np.arange(len(means)), means, transport.team)
        means, counts = representable(means, self), np.diff(grouped.bounds).astype(np.float64)
        costs = np.bincount(transport.labels, transport.costs)
        moved = int(np.count_nonzero(transport.labels != before))
        shift = float(np.square(means - centers).sum())
        return Totals(
            means, counts, counts, costs, float(costs.sum()), moved, 0, shift, self._variance
        )

    def farthest_rows(self, count: int) -> list[Part]:
        return []

    def far_side(self, cluster: int, mean: Array) -> Part | None:
        return None
