"""What fitted centres can say about other rows, wherever those are."""

import copy
import math
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.assign.once.route import assign_once
from centroidal.geometry.assign.ranking import FEW_ROWS, all_costs, rank_centers, rank_table
from centroidal.geometry.checking import EUCLIDEAN, Metric, check_rows
from centroidal.geometry.columns import Columns
from centroidal.geometry.pairwise.dense_pairs import product_table, suits_products
from centroidal.geometry.pairwise.distances import COLUMN_LANES, distance_table
from centroidal.geometry.rows import NONE, Rows
from centroidal.geometry.values import MAX_MAGNITUDE, as_floats, check_matrix, check_weights
from centroidal.runtime.arrays import Allocate, Array
from centroidal.runtime.checks import check_count
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.threads import Team
from centroidal.sources import plan
from centroidal.sources.block import check_block
from centroidal.sources.by_row import answer_by_block, answer_by_row
from centroidal.sources.matrices import (
    float_type,
    is_dask,
    is_matrix,
    opened,
    stays_narrow,
)


def check_n_nearest(n: int, n_centers: int) -> int:
    if (n := check_count(n, "n")) > n_centers:
        raise ValueError(f"n={n}, but there are only {n_centers} centres.")
    return n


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
        self._stored = as_floats(centers, "cluster_centers")
        self._is_plain = metric == EUCLIDEAN and cutoff == np.inf and self._stored.ndim == 2

    @cached_property
    def _given(self) -> Array:
        return self._stored.astype(np.float64, copy=False)

    @cached_property
    def _centers(self) -> Array:
        return check_matrix(self._given, "cluster_centers", self._team)[0]

    def _check_width(self, n_features: int) -> None:
        if self._stored.shape[1:] != (n_features,):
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

    def _ranked(self, rows: Rows, n: int) -> Iterable[tuple[slice, Array, Array]]:
        if rows.is_plain and rows.n_rows <= FEW_ROWS:
            # Converting and checking the centres would take longer. A bad one shows in its costs.
            table = all_costs(rows, self._stored, self._team)
            if table.max() < (MAX_MAGNITUDE / 4) ** 2:
                return [(slice(None), *rank_table(table, n, self._team))]
        return rank_centers(rows, self._centers, n, self._team)

    def _write_nearest(self, rows: Rows, distances: Array, indices: Array) -> None:
        for span, costs, centers in self._ranked(rows, indices.shape[1]):
            distances[span], indices[span] = rows.distances(costs), centers
            if self._cutoff < np.inf:
                indices[span][costs[:, 0] * rows.cost_factor > self._cutoff] = -1
        if rows.by_direction:
            distances[rows.zero_rows], indices[rows.zero_rows] = 1, -1

    def _nearest_records(self, n: int, dtype: Any, X: Any, first: int | None) -> Array:
        rows = self._rows(X, None, first)
        records = np.empty((rows.n_rows, n), dtype)
        self._write_nearest(rows, records["distance"], records["index"])
        return records

    def _cost(self, X: Any, sample_weight: Any, first: int | None = None) -> float:
        # A block's weights have checks of their own.
        is_ready = isinstance(X, np.ndarray | Columns | Narrow) and len(X.shape) == 2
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

    def _reads_narrow(self, X: Any) -> bool:
        return stays_narrow(X) and not plan.obstacle_to_blocks(self._metric, 0)

    def predict(self, X: Any, sizes: tuple[int, ...] | None = None) -> Array:
        """`sizes` are those of the partitions of a Dask array, if they have been found."""
        book, X = self._taking(X)
        limit, narrow = self._memory_limit, self._reads_narrow(X)
        labels: Array = answer_by_row(book._labels, X, (), np.int32, limit, sizes, narrow)
        return labels

    def transform(self, X: Any) -> Array:
        (book, X), tail = self._taking(X), (len(self._centers),)
        table: Array = answer_by_row(book._distances, X, tail, None, self._memory_limit)
        return table

    def nearest(self, X: Any, n: int) -> tuple[Array, Array]:
        """The distances and indices of each row's n nearest centres."""
        (book, X), limit = self._taking(X), self._memory_limit
        n = check_n_nearest(n, len(self._stored))
        if is_dask(X):  # One task gives both.
            dtype = np.dtype([("distance", float_type(X.dtype)), ("index", np.int32)])
            answer = partial(book._nearest_records, n, dtype)
            records = answer_by_row(answer, X, (n,), dtype, limit)
            return records["distance"], records["index"]
        rows = None if is_matrix(X) else self._rows(X)
        values = X if rows is None else rows.values
        shape, floats = (values.shape[0], n), float_type(values.dtype)
        is_large = plan.exceeded_limit(2 * math.prod(shape) * (floats.itemsize + 4), limit)
        allocate: Allocate = plan.within_half(limit) if is_large else np.empty
        distances, indices = allocate(shape, floats), allocate(shape, np.int32)

        def write(block: Any, _: None, first: int | None) -> None:
            some = self._rows(block, None, first) if rows is None else rows
            span = slice(first or 0, (first or 0) + some.n_rows)
            self._write_nearest(some, distances[span], indices[span])

        answer_by_block(write, X, None, limit)
        return distances, indices

    def cost(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """The weighted sum of the rows' costs."""
        book, X = self._taking(X)
        limit, narrow = self._memory_limit, self._reads_narrow(X)
        return math.fsum(answer_by_block(book._cost, X, sample_weight, limit, narrow))
