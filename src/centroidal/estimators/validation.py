"""scikit-learn's contract on input: feature names and counts, frames, and its error messages."""

import os
import warnings
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from centroidal.geometry.values import refuse_masked
from centroidal.geometry.vector_columns import refuse_vectors_among_columns, stack_vectors
from centroidal.sources.matrices import is_dask, is_matrix, opened

_DTYPES = (np.float64, np.float32)
_AS_ROWS = {"dtype": _DTYPES, "order": "C", "accept_sparse": "csr", "ensure_all_finite": False}


def validate_rows(estimator: Any, X: Any, *, reset: bool) -> Any:
    """X as an array. The engine checks its values, on all threads."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _DTYPES
    # A plain array has no names to check, and the general path takes as long as a small fit.
    if plain and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == getattr(estimator, "n_features_in_", None):
            return X
    if isinstance(X, str | os.PathLike) or is_dask(X):
        raise TypeError(
            f"{type(estimator).__name__} needs its rows in memory, so it takes no path and no Dask "
            "collection. Load the rows or a sample of them, or use KMeans, which streams."
        )
    refuse_masked(X, "X")
    X = stack_vectors(X)
    try:
        return validate_data(estimator, X, reset=reset, **_AS_ROWS)
    except (TypeError, ValueError):
        refuse_vectors_among_columns(X, "X")
        raise


def check_columns(estimator: Any, columns: Any, n_features: int, reset: bool) -> None:
    """What scikit-learn checks, for rows that it must not load."""
    named = columns is not None and all(isinstance(name, str) for name in columns)
    known, title = getattr(estimator, "feature_names_in_", None), type(estimator).__name__
    if reset:
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = n_features
        if named:
            estimator.feature_names_in_ = np.array(list(columns), object)
    elif named and known is not None and list(columns) != list(known):
        raise ValueError(
            "The feature names should match those that were passed during fit, in the same "
            f"order: X has {list(columns)}, and {title} was fitted with {list(known)}."
        )
    elif n_features != getattr(estimator, "n_features_in_", n_features):
        raise ValueError(
            f"X has {n_features} features, but {title} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    elif named and known is None:
        message = f"X has feature names, but {title} was fitted without feature names"
        warnings.warn(message, stacklevel=2)
    elif not named and known is not None:
        message = f"X does not have valid feature names, but {title} was fitted with feature names"
        warnings.warn(message, stacklevel=2)


def validate_in_place(estimator: Any, X: Any, *, reset: bool) -> Any:
    """As `validate_rows`, but arrays, files and Dask collections are not converted or loaded."""
    X = opened(X)
    columns = getattr(X, "columns", None)
    if is_dask(X):
        from centroidal.sources.partitions import as_partitions

        X = as_partitions(X)
    elif not is_matrix(X):
        return validate_rows(estimator, X, reset=reset)
    check_columns(estimator, columns, int(X.shape[1]), reset)
    return X
