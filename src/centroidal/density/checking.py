"""From what users hand in to what DBSCAN works on."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import as_floats, check_weights
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team

_MAX_DENSE_FEATURES = 32


def check_eps(eps: object, alternative: str = "") -> float:
    if isinstance(eps, bool) or not isinstance(eps, numbers.Real) or not float(eps) > 0:
        raise ValueError(f"eps must be a number above zero{alternative}; got {eps!r}.")
    return float(eps)


def check_signed_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    """A negative weight keeps its neighbours from being core rows, as in scikit-learn."""
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight")
    return np.copysign(check_weights(np.abs(weights), n_rows), weights)


def checked_rows(X: Any, metric: object, p: float | None, team: Team) -> Rows:
    """Sparse rows of few features become dense, which a kd-tree needs."""
    if hasattr(X, "toarray") and X.shape[-1] <= _MAX_DENSE_FEATURES:
        X = X.toarray()
    return check_rows(X, team, metric=check_metric(metric, 2 if p is None else p))
