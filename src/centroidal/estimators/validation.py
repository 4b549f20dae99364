"""scikit-learn's contract on input: feature names and counts, frames, and its error messages."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from centroidal.geometry.values import refuse_masked

_DTYPES = (np.float64, np.float32)


def validate_rows(estimator: Any, X: Any, *, reset: bool) -> Any:
    """X as an array. The engine checks its values, on all threads."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _DTYPES
    # A plain array has no names to check, and the general path takes as long as a small fit.
    if plain and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == getattr(estimator, "n_features_in_", None):
            return X
    refuse_masked(X, "X")
    return validate_data(
        estimator,
        X,
        reset=reset,
        dtype=list(_DTYPES),
        order="C",
        accept_sparse="csr",
        ensure_all_finite=False,
    )
