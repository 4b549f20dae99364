"""scikit-learn's contract on input: feature names and counts, frames, and its error messages."""

import os
import warnings
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from centroidal.geometry.columns import FLOATS, Columns
from centroidal.geometry.metrics.registry import is_sparse
from centroidal.geometry.values import refuse_masked
from centroidal.geometry.vector_columns import refuse_vectors_among_columns, stack_vectors
from centroidal.sources.matrices import float_type, is_dask, is_matrix, opened

_LEAST_ROWS_BY_COLUMN = 2**14  # Taking a column from a frame costs as much as copying so many.
_DTYPES = (np.float64, np.float32)
_AS_ROWS = {"dtype": _DTYPES, "order": "C", "accept_sparse": "csr", "ensure_all_finite": False}


def _is_polars_number(kind: Any) -> bool:
    return hasattr(kind, "is_float") and bool(kind.is_float() or kind.is_integer())


def _is_numeric_frame(X: Any) -> bool:
    """Of pandas or polars, with distinct names, and nothing that scikit-learn would treat apart."""
    if type(X).__name__ != "DataFrame" or not hasattr(X, "dtypes") or is_dask(X) or 0 in X.shape:
        return False
    names = list(X.columns)
    if {type(name) for name in names} not in ({str}, {int}) or len(set(names)) < len(names):
        return False
    return all(
        kind.kind in "fiu" if isinstance(kind, np.dtype) else _is_polars_number(kind)
        for kind in set(X.dtypes)
    )


def _without_copy(frame: Any) -> Any:
    """A long frame as its columns, unless they are one array already."""
    if len(frame) < _LEAST_ROWS_BY_COLUMN:
        return np.asarray(frame)
    head = frame[:2]
    sample = np.asarray(head)
    if np.may_share_memory(sample, np.asarray(head)):
        return np.asarray(frame)
    dtype = float_type(sample.dtype)
    return Columns([np.require(frame[name], dtype, ["C", "A", "E"]) for name in frame.columns])


def validate_rows(estimator: Any, X: Any, *, reset: bool, by_column: bool = False) -> Any:
    """X as an array, or `by_column` perhaps as `Columns`. The engine checks its values.

    scikit-learn's general path takes as long as a small fit, so the usual kinds of X go round it.
    """
    is_array = type(X) is np.ndarray or (is_sparse(X) and X.format == "csr")
    plain = is_array and X.ndim == 2 and 0 not in X.shape and X.dtype in FLOATS
    if plain and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == getattr(estimator, "n_features_in_", None):
            return X
    if _is_numeric_frame(X):
        names, known = list(X.columns), getattr(estimator, "feature_names_in_", None)
        if reset or known is None or names == known.tolist():
            check_columns(estimator, names, len(names), reset)
            rows = _without_copy(X) if by_column else np.asarray(X)
            return rows if rows.dtype in FLOATS else rows.astype(np.float64)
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


def validate_in_place(estimator: Any, X: Any, *, reset: bool, by_column: bool = False) -> Any:
    """As `validate_rows`, but arrays, files and Dask collections are not converted or loaded."""
    X = opened(X)
    columns = getattr(X, "columns", None)
    if is_dask(X):
        from centroidal.sources.partitions import as_partitions

        X = as_partitions(X)
    elif not is_matrix(X):
        return validate_rows(estimator, X, reset=reset, by_column=by_column)
    check_columns(estimator, columns, int(X.shape[1]), reset)
    return X
