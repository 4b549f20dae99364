"""From what users hand in to rows of the right kind for their metric."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.metrics import resolver, sparse  # noqa: F401  (It loads every metric.)
from centroidal.geometry.metrics.registry import EUCLIDEAN, METRICS, Metric, check_metric, is_sparse
from centroidal.geometry.metrics.sparse_survey import survey_rows
from centroidal.geometry.rows import NONE, Rows
from centroidal.geometry.values import (
    MAX_FEATURES,
    MAX_ROWS,
    check_magnitude,
    check_matrix,
    check_weights,
)
from centroidal.geometry.vector_columns import stack_vectors
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team

__all__ = ["EUCLIDEAN", "METRICS", "Metric", "check_cost_range", "check_metric", "check_rows"]


def _check_sparse(X: Any, team: Team) -> tuple[sparse.Csr, float]:
    if X.ndim != 2 or not (0 < X.shape[0] <= MAX_ROWS and X.shape[1] > 0):
        raise ValueError(f"X must be 2D, with 1 to {MAX_ROWS:,} rows; its shape is {X.shape}.")
    values = sparse.Csr.of(X.tocsr())
    longest, has_repeats = survey_rows(values, team)
    if has_repeats:
        X = values.as_scipy().copy()
        X.sum_duplicates()
        values = sparse.Csr.of(X)
        longest, _ = survey_rows(values, team)
    if longest > MAX_FEATURES:
        raise ValueError(f"A row of X stores more than {MAX_FEATURES:,} values.")

    def locate(at: int) -> tuple[int, int]:
        return int(values.indptr.searchsorted(at, "right")) - 1, int(values.indices[at])

    return values, check_magnitude(values.data, "X", team, locate)


def check_rows(
    X: Any, team: Team, sample_weight: ArrayLike | None = None, metric: Metric = EUCLIDEAN
) -> Rows:
    kind = sparse.SparseRows if is_sparse(X) else Rows
    if kind is not Rows and not metric.takes_sparse:
        raise ValueError('Sparse rows take the metrics "euclidean" and "cosine" only.')
    values, magnitude = check_matrix(X, "X", team) if kind is Rows else _check_sparse(X, team)
    weights = NONE if sample_weight is None else check_weights(sample_weight, values.shape[0])
    rows = metric.convert(kind(values, weights, magnitude, power=metric.power), team)
    if rows.power > 2:
        _check_overflow(rows, 0.0, 1.0)
    return rows


def as_dense(X: Any, team: Team, max_features: float = math.inf) -> Any:
    """X, but dense if it is sparse with at most so many features."""
    if not is_sparse(X) or X.shape[-1] > max_features:
        return X
    require_memory(8 * math.prod(X.shape), "X as dense rows", "Use fewer features.")
    return check_rows(X, team).as_given().toarray()


def as_objects(X: Any) -> Array | None:
    """X as an array of what is not a row of numbers, such as strings or sets. Else None."""
    if is_sparse(X):
        return None
    try:
        array = np.asarray(stack_vectors(X))
    except ValueError:  # Sequences of different lengths.
        return np.fromiter(X, object)
    if array.ndim == 1 and array.dtype.kind in "OUS":
        return np.fromiter(X, object)
    if array.ndim == 2 and array.dtype.kind in "OUS":
        objects = np.array(X, object)
        return objects if any(isinstance(cell, str | bytes) for cell in objects.flat) else None
    return None


def threads_from_jobs(n_threads: int | None, n_jobs: int | None) -> int | None:
    return n_jobs if n_threads is None and n_jobs is not None and n_jobs > 0 else n_threads


def _check_overflow(rows: Rows, reach: float, mass: float) -> None:
    extent = rows.magnitude + max(rows.magnitude, reach)
    if extent and rows.power * math.log10(extent) + math.log10(rows.n_features * mass) > 305:
        raise ValueError(
            f"The sum of distances to the power {rows.power:g} could overflow. "
            "Rescale X or the weights."
        )


def _spread(rows: Rows, step: int) -> float:
    if rows.is_sparse or rows.by_direction:
        return rows.magnitude
    values = rows.stored[::step]
    return float(np.subtract(values.max(axis=0), values.min(axis=0), dtype=np.float64).max())


def check_cost_range(rows: Rows, reach: float = 0.0) -> None:
    """Refuse rows whose summed cost, about centres up to `reach` in size, would leave float64."""
    mass = float(rows.weights.sum()) if rows.weights.size else rows.n_rows
    if mass == 0:
        raise ValueError("Every weighted row of X is all zeros, which has no direction.")
    _check_overflow(rows, reach, mass)
    least = (1e-270 / min(mass / rows.n_rows, 1)) ** (1 / rows.power)
    least = max(least, 1e4 * 1e-300 ** (1 / rows.power))  # Near neighbours must not tie at zero.
    if (
        _spread(rows, max(rows.n_rows // 16, 1)) < least
        and 0 < (spread := _spread(rows, 1)) < least
    ):
        raise ValueError(
            f"The rows of X differ by {spread:.3g}, too small to raise to the power "
            f"{rows.power:g}. Rescale X" + (", or lower p." if rows.power > 2 else ".")
        )
