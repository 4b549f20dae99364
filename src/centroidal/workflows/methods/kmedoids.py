"""k-medoids: each centre is one of the rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from centroidal.workflows.method import Grouping, MethodWithK

if TYPE_CHECKING:
    from centroidal.runtime.arrays import Array


@dataclass(frozen=True)
class KMedoidsMethod(MethodWithK):
    name, title = "kmedoids", "k-medoids"
    sums_distances = weighs_rows = True

    def bytes_needed(self, n_rows: int, n_features: int) -> tuple[int, int]:
        return 40 * n_rows * n_features, 8 * n_rows**2

    def fit(self, matrix: Array) -> Grouping:
        from centroidal.partition.medoids.fit import kmedoids

        k, choice = self.count_clusters(matrix)
        fit = kmedoids(
            matrix, k, sample_weight=self._weights, random_state=self.random_state, **self.distance
        )
        return Grouping(fit.labels, matrix[fit.medoid_indices], choice=choice)
