"""Distances between all pairs of sparse rows, by way of the columns that they share."""

from typing import Any

import numpy as np

from centroidal.geometry.metrics.sparse import Csr, scale_of
from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.threads import START, Team, next_item

_CANCELLED = 1e-4  # of two rows' squared lengths: a smaller cost has lost too many digits


@inline
def _direct_cost(matrix: Csr, row: int, other: int) -> Any:
    (data, indices, indptr, _), cost = matrix, 0.0
    at, to = np.intp(indptr[row]), np.intp(indptr[other])
    while at < indptr[row + 1] or to < indptr[other + 1]:
        ours = indices[at] if at < indptr[row + 1] else matrix.shape[1]
        theirs = indices[to] if to < indptr[other + 1] else matrix.shape[1]
        gap = (data[at] if ours <= theirs else 0.0) - (data[to] if theirs <= ours else 0.0)
        cost, at, to = cost + gap * gap, at + (ours <= theirs), to + (theirs <= ours)
    return cost


@kernel
def _scale(rows: Rows, scaled: Array, squares: Array) -> None:
    for row in range(len(squares)):
        for at in range(rows.values.indptr[row], rows.values.indptr[row + 1]):
            scaled[at] = rows.values.data[at] * scale_of(rows, row)
            squares[row] += scaled[at] * scaled[at]


@kernel
def _fill(
    queue: Array, by_row: Csr, by_column: Csr, squares: Array, cosine: bool, dots: Array, out: Array
) -> None:
    row = next_item(queue, START)
    while row >= 0:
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
                cost = _direct_cost(by_row, row, other)
            out[row, other] = cost / 2 if cosine else np.sqrt(cost)
        row = next_item(queue, row)


def sparse_pair_table(rows: Rows, dtype: Any, team: Team) -> Array:
    """Under cosine, entries for a row of zeros are finite and mean nothing."""
    n_rows, cosine = rows.n_rows, bool(rows.scales.size)
    scaled, squares = np.empty(len(rows.values.data)), np.zeros(n_rows)
    _scale(rows, scaled, squares)
    matrix = rows.values._replace(data=scaled).as_scipy()
    by_row, by_column = Csr.of(matrix), Csr.of(matrix.T.tocsr())
    products = int(np.square(np.diff(by_column.indptr), dtype=np.float64).sum())
    table = np.empty((n_rows, n_rows), dtype)
    team.run(
        lambda queue, _: _fill(queue, by_row, by_column, squares, cosine, np.zeros(n_rows), table),
        n_rows,
        10 * n_rows + 4 * products // n_rows,
    )
    return table
