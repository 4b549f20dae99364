"""Rows in memory under rough passes, which cost a small part of exact ones with many centres."""

import numpy as np

from centroidal.geometry.assign.ranking import rank_centers
from centroidal.geometry.assign.shortlists import Shortlists
from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.sources.memory import MemorySource
from centroidal.sources.source import Totals

_NO_NEIGHBORS = np.empty((0, 0), np.int32)
_LISTED_SHARE, _LEAST_LISTED = 16, 128  # one centre in so many, but at least so many
_MOST_NEIGHBORS = 256
_LEAST_LISTING_ROWS = 2**14  # Fewer try every centre sooner than the neighbours are found.
# Narrow scores err in proportion to the rows' variance. Past these multiples of the variance within
# clusters, 8-bit and float32 ones would blur the borders.
_MOST_SPREAD = {True: 8, False: 1e5}


def nearest_neighbors(centers: Array, count: int, team: Team) -> tuple[Array, Array]:
    """By centre, the squared distances and the indices of the nearest, itself among them."""
    _, costs, indices = zip(
        *rank_centers(check_rows(centers, team), centers, count, team), strict=True
    )
    return np.concatenate(costs), np.concatenate(indices)


class RoughSource(MemorySource):
    """Until it `is_exact`, its costs are about the clusters' new means.

    It turns exact by itself on clusters that lie far apart, where exact passes skip the most.
    """

    def __init__(self, packing: Packing, n_clusters: int) -> None:
        super().__init__(packing, n_clusters)
        self.is_exact, self._length = False, max(n_clusters // _LISTED_SHARE, _LEAST_LISTED)
        self.lists_all = n_clusters <= 2 * self._length or packing.n_rows < _LEAST_LISTING_ROWS
        self._lists = Shortlists(n_clusters, _NO_NEIGHBORS, np.ones((2, n_clusters), np.float32))
        self._has_labels = False

    def list_all(self) -> None:
        self._lists = self._lists._replace(length=self.assigner.n_centers, neighbors=_NO_NEIGHBORS)

    def list_neighbors(self, centers: Array) -> None:
        """The lists go stale as centres and rows move, so call it every few passes."""
        if self.lists_all or self.is_exact:
            return
        if not self._has_labels:  # Each row starts at the nearest of a few centres.
            self.assigner.assign_roughly(centers, self._lists._replace(length=_LEAST_LISTED))
        count = min(max(self._length // 2, _LEAST_LISTED), _MOST_NEIGHBORS)
        _, neighbors = nearest_neighbors(centers, count, self.packing.team)
        self._lists = self._lists._replace(length=self._length, neighbors=neighbors)
        self.assigner.regroup()

    def forget_sizes(self, clusters: Array) -> None:
        """Of those whose next centres are not their means."""
        self._lists.factors[:, clusters] = 1

    def assign(self, centers: Array) -> Totals:
        if self.is_exact:
            return super().assign(centers)
        self.assigner.assign_roughly(centers, self._lists)
        totals, self._has_labels = self._totals.update(centers), True
        sizes, steps = totals.counts, totals.means - centers
        # Hartigan's discount is for the first row to join, but all rows move at once. If it passed
        # the spread of their distances, about 1 / sqrt(features), they would flock to one cluster.
        joined = sizes.clip(centers.shape[1] ** 0.5)
        self._lists.factors[:] = (
            np.where(sizes, joined / (joined + 1), 1),
            sizes / (sizes - 1).clip(1),
        )
        costs = (totals.costs - totals.weights * np.einsum("kf,kf->k", steps, steps)).clip(0)
        scatter = totals.variance * centers.shape[1] * totals.weights.sum()
        if scatter > _MOST_SPREAD[self.packing.in_bytes] * costs.sum():
            self.is_exact = True
            self.assigner.regroup()
            return totals
        return totals._replace(costs=costs, cost=float(costs.sum()))
