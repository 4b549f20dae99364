"""The record of a finished fit, and what its centres can say about other rows."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.assigner import nearest_centers
from centroidal.geometry.distances import distance_table, row_costs
from centroidal.geometry.rows import Rows, check_matrix, check_rows
from centroidal.partition.choosing.choice import KChoice
from centroidal.partition.lloyd import StopReason
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team


class Codebook:
    """Fixed centres, to measure rows against."""

    def __init__(self, centers: ArrayLike, n_threads: int | None) -> None:
        self._team = Team(n_threads)
        checked, _ = check_matrix(centers, "cluster_centers", self._team)
        self._centers = checked.astype(np.float64, copy=False)

    def _rows(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Rows:
        rows = check_rows(X, self._team, sample_weight)
        if rows.values.shape[1] != self._centers.shape[1]:
            raise ValueError(
                f"X has {rows.values.shape[1]} features, but the centres have "
                f"{self._centers.shape[1]}."
            )
        return rows

    def predict(self, X: ArrayLike) -> Array:
        return nearest_centers(self._rows(X), self._centers, self._team)

    def transform(self, X: ArrayLike) -> Array:
        return distance_table(self._rows(X), self._centers, self._team)

    def inertia(self, X: ArrayLike, sample_weight: ArrayLike | None) -> float:
        rows = self._rows(X, sample_weight)
        labels = nearest_centers(rows, self._centers, self._team)
        costs = row_costs(rows, self._centers, labels, self._team)
        return float((costs * rows.weights if rows.weights.size else costs).sum())


@dataclass(frozen=True, eq=False)
class KMeansResult:
    """What `kmeans` returns. Its arrays are read-only.

    Attributes
    ----------
    cluster_centers : ndarray of shape (n_clusters, n_features)
        float32 for float32 rows, else float64.
    labels : ndarray of shape (n_samples,)
        Each row's nearest centre; a tie goes to the lowest index.
    inertia : float
        The weighted sum of squared distances from the rows to their centres (SSE).
    cluster_inertia : ndarray of shape (n_clusters,)
        The SSE of each cluster.
    inertia_history : ndarray
        The SSE after each iteration, then after the search if that lowered it. It never rises.
    n_iter : int
        Lloyd iterations before the search.
    stop_reason : {"labels_unchanged", "tolerance", "max_iter"}
    choice : KChoice or None
        How the number of clusters was chosen, if it was "auto".
    """

    cluster_centers: Array
    labels: Array
    inertia: float
    cluster_inertia: Array
    inertia_history: Array
    n_iter: int
    stop_reason: StopReason
    choice: KChoice | None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    def predict(self, X: ArrayLike, *, n_threads: int | None = None) -> Array:
        """The index of the nearest centre to each row of X."""
        return Codebook(self.cluster_centers, n_threads).predict(X)
