"""Checked input under any metric: all that a method which needs only distances has to know.

`Space` measures by a formula or a user's function. Its subclasses use the kernels, or look
distances up in a user's table. `as_space` chooses by the traits of the metric.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from centroidal.geometry.checking import as_dense, as_objects, check_rows
from centroidal.geometry.metrics.registry import Distance, is_sparse
from centroidal.geometry.metrics.sparse import Csr
from centroidal.geometry.pairwise import precomputed
from centroidal.geometry.pairwise.dense_pairs import dense_pairs, suits_products
from centroidal.geometry.pairwise.distances import blocks, distance_table, row_costs
from centroidal.geometry.pairwise.pairs import (
    BAND,
    Pairs,
    condensed_table,
    empty_condensed,
    square_table,
)
from centroidal.geometry.pairwise.sparse_pairs import SparsePairs, power_table
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import as_floats
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.threads import Team

_OF_THE_ROWS = Distance(None)  # Compiled rows carry their own metric.


class Space:
    rows: Rows | None = None  # if the kernels measure them
    tree_rows: Rows | None = None  # if a kd-tree can search them
    pair_bytes = 8  # that `square` allocates for each entry

    def __init__(self, values: Any, distance: Distance, team: Team) -> None:
        self.values, self.distance, self.team = values, distance, team
        self.n_rows, self.n_features = int(values.shape[0]), math.prod(values.shape[1:])
        self.width = max(self.n_rows, self.n_features)  # values held for each row of a block

    def among(self, chosen: Array) -> Any:
        """What X would be, with these rows only."""
        return self.values[chosen]

    def targets(self, chosen: Any) -> Any:
        """Some of the rows, as `table` measures to them."""
        return self.values[chosen]

    def table(self, chosen: Array, targets: Any = None) -> Any:
        """From the chosen rows to the targets, or to all. NaN where the metric has no answer."""
        some, others = self.values[chosen], self.values if targets is None else targets
        if self.distance.sparse_power and (is_sparse(some) or is_sparse(others)):
            return power_table(some, others, self.distance.sparse_power, self.team)
        assert self.distance.table is not None
        return self.distance.table(some, others, **self.distance.params)

    def checked_table(self, targets: Any, n_targets: int) -> Array:
        """From all rows to the targets, for a method that needs every distance."""
        table = np.empty((self.n_rows, n_targets))
        for block in blocks(np.arange(self.n_rows), max(n_targets, self.n_features)):
            table[block] = precomputed.check_measured(self.table(block, targets), block)
        return table

    def tables(self) -> Iterable[Array]:
        """The square table, a block of rows at a time."""
        return map(self.table, blocks(np.arange(self.n_rows), self.width))

    def square(self) -> Array:
        return self.checked_table(None, self.n_rows)

    def condensed(self) -> Array:
        """A new table of each pair once, in SciPy's order and from float64 rows."""
        table, parts = empty_condensed(self.n_rows)
        values = self.values.astype(np.float64) if self.values.dtype == np.float32 else self.values
        wide = Space(values, self.distance, self.team)
        step = 1 if self.distance.is_callable else BAND
        for first in range(0, self.n_rows - 1, step):
            block = np.arange(first, min(first + step, self.n_rows))
            for row, distances in zip(block, wide.table(block, values[first + 1 :]), strict=True):
                parts[row][:] = distances[row - first :]
        return precomputed.check_condensed(table, "The metric's table of distances", self.team)

    def paired(self, pairs: Array) -> Array:
        """The distance within each pair of row indices."""
        firsts, seconds, out = pairs.min(axis=1), pairs.max(axis=1), np.empty(len(pairs))
        order = np.argsort(firsts, kind="stable")
        for run in np.split(order, np.flatnonzero(np.diff(firsts[order])) + 1):
            table = self.table(firsts[run[:1]], self.targets(seconds[run]))
            out[run] = precomputed.check_measured(table, firsts[run])[0]
        return out


class CompiledSpace(Space):
    rows: Rows

    def __init__(self, rows: Rows, distance: Distance, team: Team) -> None:
        super().__init__(rows.as_given(), distance, team)
        self.rows, self.tree_rows = rows, None if rows.is_sparse else rows
        is_narrow = rows.values.dtype == np.float32 and rows.magnitude * rows.n_features < 1e38
        self.pair_bytes = 4 if is_narrow or (suits_products(rows) and rows.fits_float32) else 8

    def pairs(self, dtype: Any = np.float64) -> Pairs:
        """The rows, ready to be measured against each other in `dtype` or better."""
        return dense_pairs(self.rows, self.team, dtype)

    def targets(self, chosen: Any) -> Rows:
        return self.rows.subset(chosen)

    def table(self, chosen: Array, targets: Any = None) -> Array:
        others = self.rows if targets is None else targets
        return distance_table(others, self.rows.points(chosen), self.team, np.float64).T

    def square(self) -> Array:
        """Symmetric. Under cosine, a row of zeros gets any finite value."""
        dtype = np.float32 if self.pair_bytes == 4 else np.float64
        return square_table(self.pairs(dtype), dtype, self.team)

    def condensed(self) -> Array:
        return condensed_table(self.pairs(), self.team)

    def paired(self, pairs: Array) -> Array:
        rows, costs = self.rows, np.empty(len(pairs))
        for block in blocks(np.arange(len(pairs)), rows.n_features):
            seconds = rows.placed(rows.points(pairs[block, 1]), self.team)
            own = np.arange(len(block), dtype=np.int32)
            costs[block] = row_costs(rows.subset(pairs[block, 0]), seconds, own, self.team)
        return rows.distances(costs)


class SparseSpace(CompiledSpace):
    @functools.cached_property
    def _index(self) -> SparsePairs:
        return SparsePairs.of(self.rows._replace(values=Csr.of(self.values)))

    def pairs(self, dtype: Any = np.float64) -> Pairs:
        return self._index

    def table(self, chosen: Array, targets: Any = None) -> Array:
        if targets is None:
            return self._index.table(chosen, self.team)
        return super().table(chosen, targets)


class TableSpace(Space):
    """A user's table. Only a graph, which may leave distances out, stays sparse."""

    pair_bytes = 0

    def __init__(self, X: Any, distance: Distance, team: Team, takes_graph: bool) -> None:
        table, self._has_negatives = precomputed.check_distances(X, team, takes_graph)
        super().__init__(table, distance, team)
        if is_sparse(table):
            self.width = int(np.diff(table.indptr).max()) + 1

    def among(self, chosen: Array) -> Any:
        return self.table(chosen, chosen)

    def targets(self, chosen: Any) -> Any:
        return chosen

    def table(self, chosen: Array, targets: Any = None) -> Any:
        if is_sparse(self.values) and targets is not None:  # One step would drop stored zeros.
            return self.values[chosen][:, targets]
        table = self.values[chosen if targets is None else np.ix_(chosen, targets)]
        return table.clip(0, out=table) if self._has_negatives else table

    def checked_table(self, targets: Any, n_targets: int) -> Array:
        return np.asarray(self.table(np.arange(self.n_rows), targets))

    def tables(self) -> Iterable[Array]:
        return super().tables() if self._has_negatives else [self.values]

    def square(self) -> Array:
        return precomputed.clipped(self.values) if self._has_negatives else np.asarray(self.values)

    def condensed(self) -> Array:
        table, parts = empty_condensed(self.n_rows)
        for row, distances in enumerate(line for block in self.tables() for line in block):
            parts[row][:] = distances[row + 1 :]
        return table


def compiled_space(rows: Rows, team: Team, distance: Distance = _OF_THE_ROWS) -> CompiledSpace:
    return (SparseSpace if rows.is_sparse else CompiledSpace)(rows, distance, team)


def _formula_space(X: Any, distance: Distance, team: Team) -> Space:
    if distance.is_callable and (objects := as_objects(X)) is not None:
        return Space(read_only(objects), distance, team)
    X = as_floats(X, "X") if distance.allows_nan else X
    rows = check_rows(np.where(np.isnan(X), 0, X) if distance.allows_nan else X, team)
    values = X if distance.allows_nan else rows.as_given()
    if distance.estimate:
        distance = distance._replace(params=distance.estimate(values, distance.params))
    space = Space(type(X.tocsr())(values) if rows.is_sparse else values, distance, team)
    if distance.tree_rows and not rows.is_sparse:
        space.tree_rows = distance.tree_rows(rows)
    if distance.params and not distance.is_callable:
        try:
            space.table(np.arange(1), space.targets([0]))
        except TypeError as error:
            names = ", ".join(distance.params)
            raise ValueError(f"The metric does not take these parameters: {names}.") from error
    return space


def as_space(
    X: Any,
    distance: Distance,
    team: Team,
    table_checks: Sequence[Callable[[Array], None]] = (),
    *,
    takes_graph: bool = False,
) -> Space:
    """`table_checks` are what a method asks of a precomputed table, which must then be square."""
    if distance.is_precomputed:
        if table_checks:
            precomputed.check_square(np.shape(X))
        space = TableSpace(X, distance, team, takes_graph)
        for check in () if is_sparse(space.values) else table_checks:
            check(space.values)
        return space
    X = X if distance.takes_sparse else as_dense(X, team)
    distance = distance.suited_to(X)
    if distance.compiled is None:
        return _formula_space(X, distance, team)
    return compiled_space(check_rows(X, team, None, distance.compiled), team, distance)


def space_and_targets(
    X: Any, fitted: Any, distance: Distance, team: Team, *, takes_graph: bool = False
) -> tuple[Space, Any]:
    """New rows, and some `fitted` rows to measure to. In a precomputed table those are columns."""
    if distance.is_precomputed:
        return as_space(X, distance, team, takes_graph=takes_graph), fitted
    if distance.is_callable and is_sparse(X):  # A function gets two rows of one kind.
        fitted = type(X)(fitted)
    others = as_space(fitted, distance.suited_to(X), team)
    return as_space(X, others.distance, team), others.targets(slice(None))
