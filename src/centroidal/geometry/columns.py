"""Matrices that lie column by column, as frames do, and how their rows are read without a copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, per_cache_line, prefetch, store
from centroidal.runtime.threads import Team, claimed

FLOATS = (np.dtype(np.float32), np.dtype(np.float64))

_BATCH = 64
_LEAST_CELLS = 2**17  # NumPy copies fewer about as fast.


class Columns:
    """Contiguous columns of one float type, wherever they lie."""

    def __init__(self, columns: Sequence[Array] | Array) -> None:
        """From separate columns, or from the transpose of a matrix."""
        first, self._kept = columns[0], columns
        self.shape, self.dtype = (len(first), len(columns)), first.dtype
        self.first = read_only(first[:, None])
        if isinstance(columns, np.ndarray):
            self.offsets = np.arange(len(columns)) * (columns.strides[0] // first.itemsize)
        else:
            addresses = np.array([column.ctypes.data for column in columns])
            self.offsets = (addresses - addresses[0]) // first.itemsize

    @classmethod
    def of(cls, X: Any) -> "Columns | None":
        """X, if it lies so."""
        if type(X) is not np.ndarray:
            return X if isinstance(X, cls) else None
        fits = X.ndim == 2 and X.size and X.dtype in FLOATS and X.flags.aligned
        return cls(X.T) if fits and X.strides[0] == X.itemsize else None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._kept, dtype).T


@inline
def read_rows(
    first_column: Array, offsets: Array, first: int, count: int, out: Array, to: int
) -> None:
    """Write some rows into `out` from its row `to` on, and prefetch as many more."""
    for feature in range(offsets.size):
        at, target = offsets[feature] + first, to * offsets.size + feature
        for row in range(0, count, per_cache_line(first_column)):
            prefetch(first_column, at + count + row)
        for row in range(count):
            store(out, target + row * offsets.size, load(first_column, at + row, 1))


@kernel
def _copy_rows(queue: Array, first_column: Array, offsets: Array, out: Array) -> None:
    for batch in claimed(queue):
        first = batch * _BATCH
        read_rows(first_column, offsets, first, min(_BATCH, len(out) - first), out, first)


def copy_rows(X: Any, out: Array, team: Team) -> Array:
    """`out[...] = X`, for an `out` in C order."""
    columns = Columns.of(X) if out.size >= _LEAST_CELLS and out.dtype == X.dtype else None
    if columns is None:
        out[...] = X
    else:
        team.run(
            lambda queue, _: _copy_rows(queue, columns.first, columns.offsets, out),
            -(-len(out) // _BATCH),
            2 * _BATCH * out.shape[1],
        )
    return out
