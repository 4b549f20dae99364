"""The record of a finished fit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from centroidal.geometry.assign.few_rows import label_few_rows
from centroidal.geometry.checking import Metric
from centroidal.partition.choosing.choice import KChoice
from centroidal.partition.codebook import Codebook
from centroidal.partition.lloyd import StopReason
from centroidal.partition.pickling import from_plain, to_plain
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import MemoryLimit
from centroidal.sources.matrices import Data, check_column_order, opened


@dataclass(frozen=True, eq=False)
class KMeansResult:
    """What `kmeans` returns. Its arrays are read-only.

    Attributes
    ----------
    cluster_centers : ndarray of shape (n_clusters, n_features)
        float32 for float32 rows, else float64.
    labels : ndarray of shape (n_samples,)
        Each row's nearest centre; a tie goes to the lowest index. -1 marks a trimmed row, and
        under cosine a row of zeros. A lazy Dask array, if X was a Dask collection.
    inertia : float
        The weighted sum of the rows' costs: under the default metric, of squared distances (SSE).
    cluster_inertia : ndarray of shape (n_clusters,)
        The SSE of each cluster.
    inertia_history : ndarray
        The SSE after each iteration, then after the search if that lowered it. It never rises.
    n_iter : int
        Lloyd iterations before the search.
    stop_reason : {"labels_unchanged", "tolerance", "max_iter", "cost_increased", "small_gain"}
        Why the last run ended. "cost_increased" means that an iteration raised the cost and was
        undone, which trimming or rounding can cause. "small_gain" ends a fit in stages.
    choice : KChoice or None
        How the number of clusters was chosen, if it was "auto".
    cutoff : float
        Rows that cost more are trimmed. Infinite without `trim`.
    """

    cluster_centers: Array
    labels: Array
    inertia: float
    cluster_inertia: Array
    inertia_history: Array
    n_iter: int
    stop_reason: StopReason
    choice: KChoice | None
    cutoff: float
    _metric: Metric = field(repr=False)
    _memory_limit: MemoryLimit = field(repr=False)
    _columns: tuple[object, ...] = field(repr=False)

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __getstate__(self) -> dict[str, object]:
        return to_plain(vars(self))

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(from_plain(state))
        self.__post_init__()

    def predict(
        self, X: Data, *, n_threads: int | None = None, memory_limit: MemoryLimit = None
    ) -> Array:
        """The index of the nearest centre to each row of X, by default within the fit's limit."""
        labels = label_few_rows(X, self.cluster_centers, self._metric, self.cutoff)
        if labels is not None:
            return labels
        X = self._opened(X)
        return self._codebook(n_threads, memory_limit).predict(X)

    def nearest_centers(
        self, X: Data, n: int = 1, *, n_threads: int | None = None, memory_limit: MemoryLimit = None
    ) -> tuple[Array, Array]:
        """The distances and indices of each row's n nearest centres, nearest first.

        `KMeans.nearest_centers` describes them. The memory limit is by default the fit's.

        Examples
        --------
        >>> from centroidal import kmeans
        >>> distances, indices = kmeans([[0], [4], [9]], 3).nearest_centers([[5]], 2)
        >>> distances.tolist(), indices.tolist()
        ([[1.0, 4.0]], [[1, 2]])
        """
        X = self._opened(X)
        return self._codebook(n_threads, memory_limit).nearest(X, n)

    def _opened(self, X: Data) -> Any:
        check_column_order(X := opened(X), self._columns, "the fit had")
        return X

    def _codebook(self, n_threads: int | None, memory_limit: MemoryLimit) -> Codebook:
        limit = self._memory_limit if memory_limit is None else memory_limit
        return Codebook(self.cluster_centers, n_threads, self._metric, self.cutoff, limit)
