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
_MOST_TRIED_CELLS = 2**17  # Converting so few is quicker than asking the columns' types first.
_POLARS_NUMBERS = {"Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}
_DTYPES = (np.float64, np.float32)
_AS_ROWS = {"dtype": _DTYPES, "order": "C", "accept_sparse": "csr", "ensure_all_finite": False}


def _frame_names(X: Any) -> list[Any] | None:
    """Of a pandas or polars frame, unless scikit-learn would find fault with them."""
    if type(X).__name__ != "DataFrame" or not hasattr(type(X), "to_numpy") or 0 in X.shape:
        return None
    names = X.columns if isinstance(X.columns, list) else X.columns.tolist()
    is_plain = set(map(type, names)) in ({str}, {int}) and len(set(names)) == len(names)
    return names if is_plain else None


def _numbers_in(frame: Any, by_column: bool) -> Any:
    """As floats, or None if it holds anything else. `by_column`, a long frame is not copied."""
    n_rows, n_columns = frame.shape
    dtype: Any = None
    if isinstance(frame.columns, list):  # polars
        if not (kinds := set(map(str, frame.dtypes))) <= _POLARS_NUMBERS:
            return None
        dtype = np.float32 if kinds == {"Float32"} else np.float64
    elif n_rows >= _LEAST_ROWS_BY_COLUMN or n_rows * n_columns > _MOST_TRIED_CELLS:
        kinds = {kind.kind if isinstance(kind, np.dtype) else "O" for kind in frame.dtypes}
        if not kinds <= set("fiu"):
            return None
    if by_column and n_rows >= _LEAST_ROWS_BY_COLUMN:
        head = frame[:2]
        sample = head.to_numpy()
        if not np.may_share_memory(sample, head.to_numpy()):
            dtype = dtype or float_type(sample.dtype)
            return Columns(
                [np.require(frame[name], dtype, ["C", "A", "E"]) for name in frame.columns]
            )
    values = frame.to_numpy()
    if values.dtype.kind not in "fiu":
        return None
    return values.astype(dtype or float_type(values.dtype), copy=False)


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
    if (names := _frame_names(X)) is not None:
        known = getattr(estimator, "feature_names_in_", None)
        fits = reset or known is None or names == known.tolist()
        if fits and (rows := _numbers_in(X, by_column)) is not None:
            check_columns(estimator, names, len(names), reset)
            return rows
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
    given = X
    if is_dask(X):
        from centroidal.sources.partitions import as_partitions

        X = as_partitions(X)
    elif not is_matrix(X):
        return validate_rows(estimator, X, reset=reset, by_column=by_column)
    check_columns(estimator, getattr(given, "columns", None), int(X.shape[1]), reset)
    return X
