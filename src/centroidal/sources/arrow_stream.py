"""A query's one column of numbers, a batch at a time, through the Arrow C stream interface.

DuckDB's own ways to fetch in batches need pandas or pyarrow.
"""

import ctypes
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any

import numpy as np

from centroidal.runtime.arrays import Array


class _ArrowArray(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
        ("buffers", POINTER(c_void_p)),
        ("children", POINTER(c_void_p)),
        ("dictionary", c_void_p),
        ("release", CFUNCTYPE(None, c_void_p)),
        ("private_data", c_void_p),
    )


class _ArrowArrayStream(ctypes.Structure):
    """Its first fields."""

    _fields_ = (
        ("get_schema", c_void_p),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _batches(relation: Any) -> Iterator[_ArrowArray]:
    capsule = relation.__arrow_c_stream__()  # It closes the stream when it goes.
    address = _capsule_pointer(capsule, b"arrow_array_stream")
    stream, batch = _ArrowArrayStream.from_address(address), _ArrowArray()
    while stream.get_next(address, ctypes.addressof(batch)) == 0 and batch.release:
        try:
            yield _ArrowArray.from_address(batch.children[0])
        finally:
            batch.release(ctypes.addressof(batch))


def fetch_into(relation: Any, dtype: Any, out: Array) -> int:
    """Fill the flat `out` from a column of this dtype. Gives how many values were written.

    It stops short at a batch that has a null, does not fit or cannot be read.
    """
    count, size = 0, np.dtype(dtype).itemsize
    for column in _batches(relation):
        if column.nulls or count + column.length > out.size:
            break
        start = column.buffers[1] + column.offset * size
        values = (ctypes.c_char * (column.length * size)).from_address(start)
        out[count : count + column.length] = np.frombuffer(values, dtype)
        count += column.length
    return count
