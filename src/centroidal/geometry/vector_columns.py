"""A column whose cells are vectors, such as embeddings, stands for a matrix."""

from typing import Any

import numpy as np

from centroidal.runtime.arrays import Array


def is_vector(cell: object) -> bool:
    return isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim == 1)


def unmasked(vector: Any) -> Array:
    """With NaN for an entry that is None or masked."""
    if type(vector) is np.ndarray and vector.dtype != object:
        return vector
    entries = vector.tolist() if isinstance(vector, np.ndarray) else vector
    return np.array([np.nan if x is None else x for x in entries] if None in entries else entries)


def check_lengths(lengths: Array, width: int, name: str, first: int = 0) -> None:
    """Of the vectors from row `first` on. A missing one has the length 0."""
    for at in np.flatnonzero((lengths != width) | (lengths == 0))[:1]:
        if not lengths[at]:
            raise missing_value(name, first + at)
        raise ValueError(
            f"{name} has a vector of length {lengths[at]} at row {first + at}, "
            f"but the first has length {width}."
        )


def missing_value(name: str, row: int) -> ValueError:
    return ValueError(
        f"{name} has a missing value at row {row}. Fill such values, or drop their rows."
    )


def stack_vectors(X: Any, name: str = "X") -> Any:
    """A column of vectors, from any library, as a matrix. Anything else stays as it is."""
    if getattr(X, "shape", ())[1:] not in ((), (1,)) or not hasattr(X, "__array__"):
        return X
    if getattr(getattr(X, "dtype", None), "kind", "O") != "O":
        return X
    array = np.asarray(X)
    if array.ndim == 2 and not hasattr(X, "columns") and array.dtype != object:
        return array  # polars stacks a Series of arrays itself.
    cells = array.ravel()
    if cells.dtype != object or not any(map(is_vector, cells)):
        return X
    lengths = np.array([len(cell) if is_vector(cell) else 0 for cell in cells])
    check_lengths(lengths, lengths[0], name)
    return np.array([unmasked(cell) for cell in cells])


def refuse_vectors_among_columns(X: Any, name: str) -> None:
    """For a frame that could not be made a matrix."""
    if not hasattr(X, "__array__"):
        return
    for column in getattr(X, "column_names", getattr(X, "columns", ())):  # The first is Arrow's.
        if any(map(is_vector, np.asarray(X[column])[:1])):
            raise ValueError(
                f"{name} has other columns beside its vectors. Pass {name}[{column!r}] alone, "
                "or use `centroidal.segment`, which prepares such tables."
            ) from None
