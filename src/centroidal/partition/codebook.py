"""What fitted centres can say about other rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.assigner import nearest_centers
from centroidal.geometry.checking import EUCLIDEAN, Metric, check_rows
from centroidal.geometry.distances import distance_table
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import check_matrix
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team


class Codebook:
    def __init__(
        self,
        centers: ArrayLike,
        n_threads: int | None,
        metric: Metric = EUCLIDEAN,
        cutoff: float = np.inf,
    ) -> None:
        """Rows that cost more than `cutoff` belong to no centre."""
        self._team, self._metric, self._cutoff = Team(n_threads), metric, cutoff
        checked, _ = check_matrix(centers, "cluster_centers", self._team)
        self._centers = checked.astype(np.float64, copy=False)

    def _rows(self, X: Any, sample_weight: ArrayLike | None = None) -> Rows:
        rows = check_rows(X, self._team, sample_weight, self._metric)
        if rows.n_features != self._centers.shape[1]:
            raise ValueError(
                f"X has {rows.n_features} features, but the centres have {self._centers.shape[1]}."
            )
        return rows

    def measure(self, X: Any, sample_weight: ArrayLike | None = None) -> tuple[Array, Array]:
        """Each row's label, and its weighted cost: zero where the label is -1."""
        rows = self._rows(X, sample_weight)
        costs = np.empty(rows.n_rows)
        labels = nearest_centers(rows, self._centers, self._team, costs)
        costs *= rows.cost_factor
        labels[costs > self._cutoff] = -1
        if rows.scales.size:
            labels[rows.scales == 0] = -1
        costs[labels < 0] = 0
        return labels, costs * rows.weights if rows.weights.size else costs

    def predict(self, X: Any) -> Array:
        if self._cutoff < np.inf or self._metric.by_direction:
            return self.measure(X)[0]
        return nearest_centers(self._rows(X), self._centers, self._team)

    def transform(self, X: Any) -> Array:
        return distance_table(self._rows(X), self._centers, self._team)
