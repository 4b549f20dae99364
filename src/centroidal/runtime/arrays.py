"""Arrays in the form that kernels want them."""

import ctypes
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Allocate: TypeAlias = Callable[[tuple[int, ...], DTypeLike], Array]  # such as `aligned`

# For indices in kernels. An unsigned one spares the check for a negative index.
signed: Callable[[Any], Any] = np.intp
unsigned: Callable[[Any], Any] = np.uintp

_CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An uninitialised array that starts on a cache line, so no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.empty(size + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(spare.data))  # `.ctypes` is far slower.
    return np.ndarray(shape, dtype, spare, -address % _CACHE_LINE)


def read_only(array: Array) -> Array:
    """Numba compiles read-only and writable arrays apart, so inputs are always read-only."""
    view = array.view()
    view.setflags(write=False)
    return view


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def kept_in(allocate: Allocate, array: Array) -> Array:
    """The array, moved to where `allocate` puts things."""
    if allocate is aligned:
        return array
    kept = allocate(array.shape, array.dtype)
    kept[...] = array
    return kept
