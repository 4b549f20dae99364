"""What fitted centres can say about other rows, wherever those are."""

import copy
import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.assign.once.route import assign_once
from centroidal.geometry.checking import EUCLIDEAN, Metric, check_rows
from centroidal.geometry.columns import Columns
from centroidal.geometry.pairwise.dense_pairs import product_table, suits_products
from centroidal.geometry.pairwise.distances import COLUMN_LANES, distance_table
from centroidal.geometry.rows import NONE, Rows
from centroidal.geometry.values import as_floats, check_matrix, check_weights
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.threads import Team
from centroidal.sources.block import check_block
from centroidal.sources.by_row import answer_by_block, answer_by_row
from centroidal.sources.matrices import (
    is_dask,
    opened,
)


class Codebook:
    def __init__(
        self,
        centers: ArrayLike,
        n_threads: int | None,
        metric: Metric = EUCLIDEAN,
        cutoff: float = np.inf,
        memory_limit: MemoryLimit = None,
    ) -> None:
        """Rows that cost more than `cutoff` belong to no centre."""
        self._team, self._metric, self._cutoff = Team(n_threads), metric, cutoff
        self._n_threads, self._memory_limit = n_threads, memory_limit
        self._given = as_floats(centers, "cluster_centers").astype(np.float64, copy=False)
        self._is_plain = metric == EUCLIDEAN and cutoff == np.inf and self._given.ndim == 2

    @cached_property
    def _centers(self) -> Array:
        return check_matrix(self._given, "cluster_centers", self._team)[0]

    def _check_width(self, n_features: int) -> None:
        if n_features != self._centers.shape[1]:
            raise ValueError(
                f"X has {n_features} features, but the centres have {self._centers.shape[1]}."
            )

    def _rows(self, X: Any, sample_weight: Any = None, first: int | None = None) -> Rows:
        """With `first`, X is a block that starts at that row."""
        if first is None:
            rows = check_rows(X, self._team, sample_weight, self._metric)
        else:
            rows = check_block(X, sample_weight, first, self._team, self._metric)
        self._check_width(rows.n_features)
        return rows

    def measure(
        self, X: Any, sample_weight: ArrayLike | None = None, first: int | None = None
    ) -> tuple[Array, Array]:
        """Each row's label, and its weighted cost: zero where the label is -1. All in memory."""
        rows = self._rows(X, sample_weight, first)
        costs = np.empty(rows.n_rows)
        labels = nearest_centers(rows, self._centers, self._team, costs)
        costs *= rows.cost_factor
        labels[costs > self._cutoff] = -1
        if rows.by_direction:
            labels[rows.scales == 0] = -1
        costs[labels < 0] = 0
        return labels, costs * rows.weights if rows.weights.size else costs

    def _labels(self, X: Any, first: int | None = None) -> Array:
        if self._is_plain and (found := assign_once(X, self._given, self._team)):
            return found[0]
        if self._cutoff < np.inf or self._metric.by_direction:
            return self.measure(X, None, first)[0]
        return nearest_centers(self._rows(X, None, first), self._centers, self._team)

    def _distances(self, X: Any, first: int | None = None) -> Array:
        rows, k = self._rows(X, None, first), len(self._centers)
        # With few centres most lanes would be idle. The rows' number must not change the bits.
        by_products = rows.is_plain and suits_products(rows) and k > COLUMN_LANES
        return (product_table if by_products else distance_table)(rows, self._centers, self._team)

    def _cost(self, X: Any, sample_weight: Any, first: int | None = None) -> float:
        # A block's weights have checks of their own.
        is_ready = isinstance(X, np.ndarray | Columns) and len(X.shape) == 2
        if self._is_plain and is_ready and (sample_weight is None or first is None):
            weights = NONE if sample_weight is None else check_weights(sample_weight, X.shape[0])
            if found := assign_once(X, self._given, self._team, weights):
                return found[1]
        return float(self.measure(X, sample_weight, first)[1].sum())

    def _taking(self, X: Any) -> tuple["Codebook", Any]:
        """Dask runs a task on each of its threads, so by default a task takes one."""
        if not is_dask(X := opened(X)):
            return self, X
        from centroidal.sources.partitions import as_partitions

        X, book = as_partitions(X), copy.copy(self)
        self._check_width(X.shape[1])
        book._team = Team(self._n_threads or 1)
        return book, X

    def predict(self, X: Any, sizes: tuple[int, ...] | None = None) -> Array:
        """`sizes` are those of the partitions of a Dask array, if they have been found."""
        book, X = self._taking(X)
        labels: Array = answer_by_row(book._labels, X, (), np.int32, self._memory_limit, sizes)
        return labels

    def transform(self, X: Any) -> Array:
        (book, X), tail = self._taking(X), (len(self._centers),)
        table: Array = answer_by_row(book._distances, X, tail, None, self._memory_limit)
        return table

    def cost(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """The weighted sum of the rows' costs."""
        book, X = self._taking(X)
        return math.fsum(answer_by_block(book._cost, X, sample_weight, self._memory_limit))
