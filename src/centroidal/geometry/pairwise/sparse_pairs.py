"""Distances between sparse rows. Euclidean and cosine go by the columns that rows share."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.metrics.sparse import Csr, scale_of
from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.threads import Team, claimed

_CANCELLED = 1e-4  # of two rows' squared lengths: a smaller cost has lost too many digits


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


@kernel
def _scale(rows: Rows, scaled: Array, squares: Array) -> None:
    for row in range(len(squares)):
        for at in range(rows.values.indptr[row], rows.values.indptr[row + 1]):
            scaled[at] = rows.values.data[at] * scale_of(rows, row)
            squares[row] += scaled[at] * scaled[at]


class _Index(NamedTuple):
    by_row: Csr  # scaled, in float64
    by_column: Csr
    squares: Array  # of the rows' lengths
    is_cosine: bool
    noise: float


@kernel
def _fill(queue: Array, index: _Index, chosen: Array, dots: Array, out: Array) -> None:
    by_row, by_column, squares, is_cosine, noise = index
    for line in claimed(queue):
        row = chosen[line]
        for at in range(by_row.indptr[row], by_row.indptr[row + 1]):
            column, value = by_row.indices[at], by_row.data[at]
            for to in range(by_column.indptr[column], by_column.indptr[column + 1]):
                dots[np.uintp(by_column.indices[np.uintp(to)])] += (
                    value * by_column.data[np.uintp(to)]
                )
        for other in range(len(dots)):
            both = squares[row] + squares[other]
            cost, dots[other] = both - 2 * dots[other], 0.0
            if cost < _CANCELLED * both:
                cost = _direct_cost(by_row, row, by_row, other, 2.0)
                cost = cost if cost > noise else 0.0
            out[line, other] = cost / 2 if is_cosine else np.sqrt(cost)


class SparsePairs:
    def __init__(self, rows: Rows, team: Team) -> None:
        scaled, squares = np.empty(len(rows.values.data)), np.zeros(rows.n_rows)
        _scale(rows, scaled, squares)
        matrix = rows.values._replace(data=scaled).as_scipy()
        by_row, by_column = Csr.of(matrix), Csr.of(matrix.T.tocsr())
        products = int(np.square(np.diff(by_column.indptr), dtype=np.float64).sum())
        self._index = _Index(by_row, by_column, squares, rows.by_direction, rows.noise)
        self._blank, self._team = rows.zero_rows, team
        self._work = 10 * rows.n_rows + 4 * products // rows.n_rows

    def table(self, chosen: Array, dtype: Any = np.float64) -> Array:
        """From the chosen rows to all. What has no direction is at right angles to everything."""
        n_rows = len(self._index.squares)
        table = np.empty((len(chosen), n_rows), dtype)
        self._team.run(
            lambda queue, _: _fill(queue, self._index, chosen, np.zeros(n_rows), table),
            len(chosen),
            self._work,
        )
        table[np.isin(chosen, self._blank)] = table[:, self._blank] = 1
        return table
