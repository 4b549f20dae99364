"""What kind of X a user has handed in."""

import mmap
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.columns import copy_rows
from centroidal.geometry.values import as_floats, refuse_masked
from centroidal.runtime.arrays import Allocate, Array
from centroidal.runtime.narrow import NARROW
from centroidal.runtime.threads import Team
from centroidal.sources.file_rows import FileRows
from centroidal.sources.files import open_files

Data: TypeAlias = ArrayLike | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Matrix: TypeAlias = Array | FileRows  # of real numbers; a slice of it is an array of rows

LEAST_NARROW_VALUES = 2**20  # Fewer are widened, which spares the compiling of more kernels.


class Extent(NamedTuple):
    """All that the memory plan needs to know about a matrix."""

    n_rows: int
    n_features: int
    row_bytes: int  # as floats
    is_held: bool  # in memory, and usable as it is
    stored_bytes: int  # of a row, as kernels read it


def opened(X: Any) -> Any:
    """X, or the matrix in the files that it names."""
    if isinstance(X, Iterator | set | frozenset):
        raise ValueError(
            "X is an iterator or a set, and its rows or paths must be in a list. For files, pass a "
            'pattern such as folder / "*.parquet", or sorted(paths).'
        )
    listed = X if isinstance(X, list | tuple) and X else [X]
    return open_files(listed) if all(isinstance(each, str | os.PathLike) for each in listed) else X


def column_names(X: Any) -> tuple[object, ...]:
    """Of a frame, an Arrow table or a Parquet file. Other rows have none."""
    columns = X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", None)
    return tuple(name for name in columns if isinstance(name, str)) if columns is not None else ()


def check_column_order(X: Any, expected: tuple[object, ...], whose: str) -> None:
    if expected and (columns := column_names(X)) != expected and set(columns) == set(expected):
        raise ValueError(
            f"X has its columns in another order: {list(columns)}, and {whose} {list(expected)}."
        )


def is_dask(X: Any) -> bool:
    # Whoever holds a Dask collection has imported Dask.
    return "dask" in sys.modules and hasattr(type(X), "__dask_graph__")


def is_matrix(X: Any) -> TypeGuard[Matrix]:
    if type(X) is np.ndarray or isinstance(X, np.memmap):
        return X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"
    return isinstance(X, FileRows)


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What `as_floats` makes of it."""
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64)


def stays_narrow(X: Any) -> bool:
    """Whether it is a matrix of float16 or 8-bit integers, and too large to widen."""
    if not is_matrix(X) or X.shape[0] * X.shape[1] < LEAST_NARROW_VALUES:
        return False
    return X.dtype.newbyteorder("=") in NARROW


def kernel_type(X: Matrix, narrow: bool) -> np.dtype[Any]:
    return X.dtype.newbyteorder("=") if narrow else float_type(X.dtype)


def is_usable(X: Matrix, narrow: bool = False) -> bool:
    """Whether kernels can read it where it is."""
    if isinstance(X, FileRows):
        return False
    return X.dtype == kernel_type(X, narrow) and X.flags.c_contiguous and X.flags.aligned


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def usable(X: Matrix, allocate: Allocate, team: Team, narrow: bool = False) -> Array:
    """X as kernels can read it: itself, or else a copy from `allocate`."""
    if is_usable(X, narrow):
        return np.asarray(X)
    values = allocate(X.shape, kernel_type(X, narrow))
    if isinstance(X, FileRows):
        return X.read_into(0, values)
    return copy_rows(X, values, team)


def extent_of(X: Matrix, narrow: bool = False) -> Extent:
    n_rows, n_features = X.shape
    row_bytes = n_features * float_type(X.dtype).itemsize
    is_held = is_usable(X, narrow) and not _is_mapped(X)
    return Extent(
        n_rows, n_features, row_bytes, is_held, n_features * kernel_type(X, narrow).itemsize
    )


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
