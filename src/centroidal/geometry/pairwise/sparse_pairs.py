"""Distances between sparse rows. Euclidean and cosine go by the columns that rows share."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.metrics.sparse import Csr, scale_of
from centroidal.geometry.pairwise.pairs import Part, pair_cost, start_in
from centroidal.geometry.rows import Rows, by_direction
from centroidal.geometry.values import MAX_FEATURES
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    pop_lane,
    splat,
    sqrt,
    store,
    store_some,
)
from centroidal.runtime.threads import Team, claimed

_CANCELLED = 1e-4  # of two rows' squared lengths: a smaller cost has lost too many digits
_LANES = 16


@inline
def _add_gap(cost: float, gap: float, power: float) -> Any:
    if power == np.inf:
        return max(cost, abs(gap))
    return cost + (abs(gap) if power == 1 else gap * gap if power == 2 else abs(gap) ** power)


@inline
def _direct_cost(A: Csr, row: int, B: Csr, other: int, power: float) -> Any:
    """The sum of the differences to a power, or the largest if that is infinite."""
    at, to, cost = np.uintp(A.indptr[row]), np.uintp(B.indptr[other]), 0.0
    our_end, their_end = np.uintp(A.indptr[row + 1]), np.uintp(B.indptr[other + 1])
    while at < our_end and to < their_end:
        ours, theirs = A.indices[at] <= B.indices[to], B.indices[to] <= A.indices[at]
        cost = _add_gap(cost, A.data[at] * ours - B.data[to] * theirs, power)
        at, to = at + np.uintp(ours), to + np.uintp(theirs)
    for rest in range(at, our_end):
        cost = _add_gap(cost, A.data[rest], power)
    for rest in range(to, their_end):
        cost = _add_gap(cost, B.data[rest], power)
    return cost


@kernel
def _fill_powers(queue: Array, A: Csr, B: Csr, power: float, out: Array) -> None:
    for row in claimed(queue):
        for other in range(out.shape[1]):
            cost = _direct_cost(A, row, B, other, power)
            out[row, other] = cost ** (1 / power) if power != 1 and power < np.inf else cost


def power_table(some: Any, others: Any, power: float, team: Team) -> Array:
    """Minkowski distances between checked rows, of which either set may be dense."""
    from scipy.sparse import csr_array

    A, B = (Csr.of(csr_array(matrix, dtype=np.float64)) for matrix in (some, others))
    out = np.empty((A.shape[0], B.shape[0]))
    work = 10 * (len(B.data) + B.shape[0] * (1 + len(A.data) // len(out)))
    team.run(lambda queue, _: _fill_powers(queue, A, B, power, out), len(out), work)
    return out


class SparsePairs(NamedTuple):
    """An inverted index, as in a sparse matrix product (Gustavson, 1978)."""

    rows: Rows
    by_row: Csr  # scaled, in float64
    by_column: Csr
    squares: Array  # of the rows' lengths
    work: int  # cycles for one row against all

    @classmethod
    def of(cls, rows: Rows) -> "SparsePairs":
        """Each row's columns must be in order."""
        given, n_rows, n_features = rows.values, rows.n_rows, rows.n_features
        by_row = given._replace(data=np.empty(len(given.data)))
        members, ends = np.empty(len(given.data), np.int32), np.zeros(n_features + 2, np.int64)
        by_column = Csr(np.empty(len(members)), members, ends, (n_features, n_rows))
        squares = np.zeros(n_rows + _LANES)
        products = _invert(rows, by_row, by_column, squares)
        return cls(rows, by_row, by_column, squares, 2 * n_rows + int(products) // n_rows)

    @property
    def n_rows(self) -> int:
        return self.rows.n_rows

    @property
    def error(self) -> float:
        return (min(self.rows.n_features, MAX_FEATURES) + 4) * 2.0**-52 / _CANCELLED

    def fill(self, part: Part, team: Team) -> None:
        self._run(np.arange(part.top, part.bottom), True, part, team)

    def table(self, chosen: Array, team: Team) -> Array:
        """From the chosen rows to all."""
        table = np.empty((len(chosen), self.n_rows))
        part = Part(table.ravel(), 0, len(chosen), self.n_rows, False)
        self._run(chosen.astype(np.intp), False, part, team)
        return table

    def _run(self, chosen: Array, later_only: bool, part: Part, team: Team) -> None:
        size = len(self.squares)
        team.run(
            lambda queue, _: _fill(queue, self, chosen, later_only, np.zeros(size), part),
            len(chosen),
            self.work,
        )


@kernel
def _invert(rows: Rows, by_row: Csr, by_column: Csr, squares: Array) -> Any:
    """Gives the number of products between all rows."""
    ends, products = by_column.indptr, 0.0
    for at in range(len(by_row.data)):
        ends[np.uintp(by_row.indices[at]) + np.uintp(2)] += 1
    for column in range(2, len(ends)):
        products += np.float64(ends[column]) * ends[column]
        ends[column] += ends[column - 1]
    for row in range(by_row.shape[0]):
        scale, square = scale_of(rows, row), 0.0
        for at in range(by_row.indptr[row], by_row.indptr[row + 1]):
            value, end = rows.values.data[at] * scale, np.uintp(by_row.indices[at] + 1)
            to = np.uintp(ends[end])
            by_row.data[at], by_column.data[to], by_column.indices[to] = value, value, row
            ends[end] += 1
            square += value * value
        squares[row] = square if scale else 1.0  # With no direction, it is at right angles to all.
    return products


@overrides(pair_cost, SparsePairs)
def _pair_cost(pairs: SparsePairs, row: int, other: int) -> Any:
    if not (scale_of(pairs.rows, row) and scale_of(pairs.rows, other)):
        return 2.0
    cost = _direct_cost(pairs.by_row, row, pairs.by_row, other, 2.0)
    return cost if cost > pairs.rows.noise else 0.0


@kernel
def _fill(
    queue: Array, pairs: SparsePairs, chosen: Array, later_only: bool, dots: Array, part: Part
) -> None:
    rows, by_row, by_column, squares, _ = pairs
    n_rows = by_row.shape[0]
    for line in claimed(queue):
        row = chosen[line]
        first, start = row + 1 if later_only else 0, start_in(part, n_rows, part.top + line)
        for at in range(by_row.indptr[row], by_row.indptr[row + 1]):
            column, value = by_row.indices[at], by_row.data[at]
            for to in range(by_column.indptr[column + 1] - 1, by_column.indptr[column] - 1, -1):
                other = by_column.indices[np.uintp(to)]
                if other < first:
                    break
                dots[np.uintp(other)] += value * by_column.data[np.uintp(to)]
        for left in range(first, n_rows, _LANES):
            both = load(squares, left, _LANES) + squares[np.uintp(row)]
            costs = add_product(both, load(dots, left, _LANES), -2.0)
            cancelled = costs < both * _CANCELLED
            if cancelled:
                store(dots, left, costs)
                while cancelled:
                    lane, cancelled = pop_lane(cancelled)
                    dots[left + lane] = pair_cost(pairs, row, left + lane)
                costs = load(dots, left, _LANES)
            store(dots, left, splat(0.0, _LANES))
            if not part.holds_costs:
                costs = costs * 0.5 if by_direction(rows) else sqrt(costs)
            store_some(part.table, start + left, n_rows - left, convert(costs, part.table.dtype))
