"""What kind of X a user has handed in, and whether work on it fits the memory limit."""

import mmap
import os
import sys
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.values import as_floats, refuse_masked
from centroidal.runtime.arrays import Allocate, Array
from centroidal.runtime.memory import SURELY_FREE, MemoryLimit, check_memory_limit
from centroidal.sources.files import ParquetRows, open_file

Data: TypeAlias = ArrayLike | os.PathLike[str]
Matrix: TypeAlias = Array | ParquetRows  # of real numbers; a slice of it is an array of rows

ROW_OVERHEAD = 100  # bytes of labels, bounds and costs for each row
# What is seeded and searched at once. For so many rows, the arrays that cannot go to a file still
# fit the memory that is surely free.
MOST_WHOLE_ROWS, MOST_WHOLE_BYTES = 2**20, 2**30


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


def row_bytes(X: Any) -> int:
    return int(X.shape[1]) * float_type(X.dtype).itemsize


def needs_summary(X: Matrix) -> bool:
    """Whether it is too large to seed and search whole, however much memory there is."""
    n_rows = int(X.shape[0])
    return n_rows > MOST_WHOLE_ROWS or n_rows * row_bytes(X) > MOST_WHOLE_BYTES


def is_usable(X: Matrix) -> bool:
    """Whether kernels can read it where it is."""
    if isinstance(X, ParquetRows):
        return False
    return X.dtype == float_type(X.dtype) and X.flags.c_contiguous and X.flags.aligned


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def as_matrix(X: Any) -> Any:
    """Lists, frames and the like as an array. Sparse rows stay as they are."""
    return X if is_matrix(X) or hasattr(X, "toarray") else as_floats(X, "X")


def usable(X: Matrix, allocate: Allocate) -> Array:
    """X as kernels can read it: itself, or else a copy from `allocate`."""
    if is_usable(X):
        return np.asarray(X)
    values = allocate(X.shape, float_type(X.dtype))
    if isinstance(X, ParquetRows):
        return X.read_into(0, values)
    values[...] = X
    return values


def bytes_needed(X: Matrix, per_feature: int, per_row: int) -> int:
    """To work on all rows at once. They count too, unless they are in memory and usable."""
    own = 0 if is_usable(X) and not _is_mapped(X) else row_bytes(X)
    return int(X.shape[0] * (own + per_feature * X.shape[1] + per_row + ROW_OVERHEAD))


def exceeded_limit(X: Any, limit: MemoryLimit, per_feature: int, per_row: int = 0) -> int | None:
    """The limit in bytes, if X is a matrix and work on all of it would take more."""
    needed = bytes_needed(X, per_feature, per_row) if is_matrix(X) else 0
    if limit is None and needed <= SURELY_FREE:  # Asking the system takes as long as a small fit.
        return None
    n_bytes = check_memory_limit(limit)
    return n_bytes if needed > n_bytes else None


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
