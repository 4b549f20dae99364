"""From what users hand in to rows, or to a condensed table of their distances."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from centroidal.geometry.checking import Metric, check_cost_range, check_rows
from centroidal.geometry.pairwise.pairs import count_pairs, count_rows, later_parts
from centroidal.geometry.pairwise.precomputed import (
    check_diagonal,
    check_square,
    check_symmetric,
    rounding,
)
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import as_floats, check_magnitude, check_matrix
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team

Distance: TypeAlias = str | Callable[[Array, Array], float]


def _upper_half(square: Array) -> Array:
    """The upper triangle. The lower must mirror it but for rounding."""
    check_diagonal(square)
    check_symmetric(square)
    n_rows, table = len(square), np.empty(count_pairs(len(square)))
    for row, part in enumerate(later_parts(table, n_rows)):
        part[:] = square[row, row + 1 :]
    return table


def _check_pairs(table: Array, name: str, team: Team, dtype: DTypeLike = np.float64) -> Array:
    """`table` is our own copy of distances that came in `dtype`."""

    def locate(at: int) -> tuple[int, int]:
        ends = np.arange(count_rows(table.size) - 1, 0, -1).cumsum()
        row = int(ends.searchsorted(at, "right"))
        return row, len(ends) + 1 - int(ends[row] - at)

    largest, least = check_magnitude(read_only(table), name, team, locate), table.min()
    if least < -rounding(largest, dtype):
        raise ValueError(f"{name} has a negative distance, of rows {locate(int(table.argmin()))}.")
    return np.maximum(table, 0, out=table) if least < 0 else table


def admit(n_rows: int, method: str | None = None) -> None:
    """Refuse too few rows, and too many for a `method` that holds all their pairs."""
    if n_rows < 2:
        raise ValueError(f"A hierarchy needs at least 2 rows; got n_samples={n_rows}.")
    if method:
        require_memory(
            count_pairs(n_rows) * (20 if method == "pairwise-median" else 8),
            f"The pair distances of {n_rows:,} rows, for {method} linkage,",
            "These need none, given dense rows: single (with a Euclidean, cosine, Manhattan or "
            "Minkowski metric), and ward, centroid and median (Euclidean).",
        )


def _given_pairs(X: Any, method: str, team: Team) -> Array:
    shape = np.shape(X)
    if len(shape) == 1:
        admit(count_rows(shape[0]), method)
        given = as_floats(X, "X")
        return _check_pairs(given.astype(np.float64), "X", team, given.dtype)
    check_square(shape)
    admit(shape[0], method)
    square, _ = check_matrix(X, "X", team)
    return _check_pairs(_upper_half(square), "X", team, square.dtype)


def foreign_pairs(X: Any, method: str, metric: Distance, team: Team) -> Array:
    """The distances that the engine does not measure: as given, or from SciPy."""
    if metric == "precomputed" or np.ndim(X) == 1:
        return _given_pairs(X, method, team)
    from scipy.spatial.distance import pdist

    values, _ = check_matrix(X, "X", team)
    admit(len(values), method)
    distances = pdist(values.astype(np.float64), metric)
    return _check_pairs(distances, "The metric's table of distances", team)


def checked_rows(X: Any, metric: Metric, team: Team) -> Rows:
    rows = check_rows(X, team, None, metric)
    admit(rows.n_rows)
    if not rows.scales.all():
        raise ValueError(
            "Cosine affinity cannot be used when X contains zero vectors. "
            f"Row {rows.scales.argmin()} of X is all zeros, so it has no direction."
        )
    check_cost_range(rows)
    return rows


def made_dense(rows: Rows, metric: Metric, team: Team) -> Rows:
    if not rows.is_sparse:
        return rows
    require_memory(8 * rows.n_rows * rows.n_features, "X as dense rows", "Use fewer features.")
    return check_rows(rows.as_given().toarray(), team, None, metric)
