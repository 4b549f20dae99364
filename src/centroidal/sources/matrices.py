"""What kind of X a user has handed in."""

import mmap
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.columns import copy_rows
from centroidal.geometry.values import as_floats, refuse_masked
from centroidal.runtime.arrays import Allocate, Array
from centroidal.runtime.threads import Team
from centroidal.sources.files import ParquetRows, open_file

Data: TypeAlias = ArrayLike | os.PathLike[str]
Matrix: TypeAlias = Array | ParquetRows  # of real numbers; a slice of it is an array of rows


class Extent(NamedTuple):
    """All that the memory plan needs to know about a matrix."""

    n_rows: int
    n_features: int
    row_bytes: int  # as floats
    is_held: bool  # in memory, and usable as it is


def opened(X: Any) -> Any:
    """X, or the matrix in the file that it names."""
    return open_file(Path(X).expanduser()) if isinstance(X, str | os.PathLike) else X


def column_names(X: Any) -> tuple[object, ...]:
    """Of a frame or a Parquet file. Other rows have none."""
    columns = getattr(X, "columns", None)
    return tuple(name for name in columns if isinstance(name, str)) if columns is not None else ()


def is_dask(X: Any) -> bool:
    # Whoever holds a Dask collection has imported Dask.
    return "dask" in sys.modules and hasattr(type(X), "__dask_graph__")


def is_matrix(X: Any) -> TypeGuard[Matrix]:
    if type(X) is np.ndarray or isinstance(X, np.memmap):
        return X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"
    return isinstance(X, ParquetRows)


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What `as_floats` makes of it."""
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64)


def is_usable(X: Matrix) -> bool:
    """Whether kernels can read it where it is."""
    if isinstance(X, ParquetRows):
        return False
    return X.dtype == float_type(X.dtype) and X.flags.c_contiguous and X.flags.aligned


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def usable(X: Matrix, allocate: Allocate, team: Team) -> Array:
    """X as kernels can read it: itself, or else a copy from `allocate`."""
    if is_usable(X):
        return np.asarray(X)
    values = allocate(X.shape, float_type(X.dtype))
    if isinstance(X, ParquetRows):
        return X.read_into(0, values)
    return copy_rows(X, values, team)


def extent_of(X: Matrix) -> Extent:
    n_rows, n_features = X.shape
    row_bytes = n_features * float_type(X.dtype).itemsize
    return Extent(n_rows, n_features, row_bytes, is_usable(X) and not _is_mapped(X))


def as_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Weights that can be sliced, without a copy of those that are an array. Values unchecked."""
    if sample_weight is None:
        return None
    refuse_masked(sample_weight, "sample_weight")
    weights = sample_weight
    if not isinstance(weights, np.ndarray) or weights.dtype.kind not in "biuf":
        weights = as_floats(weights, "sample_weight")
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, expected ({n_rows},).")
    return np.broadcast_to(weights, n_rows)
