"""From what users hand in to rows, or to a condensed table of their distances."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from centroidal.geometry.checking import Metric, check_cost_range, check_rows
from centroidal.geometry.pairs import count_pairs, count_rows, later_parts
from centroidal.geometry.precomputed import check_square
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import as_floats, check_magnitude, check_matrix
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team

Distance: TypeAlias = str | Callable[[Array, Array], float]

_BAND = 32  # rows that are compared with their columns at once


def _upper_half(square: Array) -> Array:
    """The upper triangle. The lower must mirror it but for rounding."""
    n_rows, table = len(square), np.empty(count_pairs(len(square)))
    tolerance = 1e-5 * float(square.max())
    if np.abs(square.diagonal()).max() > 100 * tolerance:
        raise ValueError("Precomputed distances must be zero on the diagonal.")
    for first in range(0, n_rows, _BAND):
        band = slice(first, first + _BAND)
        if np.abs(square[first:, band] - square[band, first:].T).max() > tolerance:
            raise ValueError("Precomputed distances must be symmetric. Try (X + X.T) / 2.")
    for row, part in enumerate(later_parts(table, n_rows)):
        part[:] = square[row, row + 1 :]
    return table


def _check_pairs(table: Array, name: str, team: Team) -> Array:
    def locate(at: int) -> tuple[int, int]:
        ends = np.arange(count_rows(table.size) - 1, 0, -1).cumsum()
        row = int(ends.searchsorted(at, "right"))
        return row, len(ends) + 1 - int(ends[row] - at)

    check_magnitude(read_only(table), name, team, locate)
    if table.min() < 0:
        raise ValueError(f"{name} has a negative distance, of rows {locate(int(table.argmin()))}.")
    return table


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
        return _check_pairs(as_floats(X, "X").astype(np.float64), "X", team)
    check_square(shape)
    admit(shape[0], method)
    return _check_pairs(_upper_half(check_matrix(X, "X", team)[0]), "X", team)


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
