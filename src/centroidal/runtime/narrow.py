"""Matrices of float16 or 8-bit integers, which kernels read as float32 without a widened copy.

The three kinds are one type to Numba and are told apart at run time, so a kernel compiles once.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.host import PROCESSOR
from centroidal.runtime.vectors import INT32, INT64, element_at, spread

NARROW = (np.dtype(np.float16), np.dtype(np.int8), np.dtype(np.uint8))
_HALF, _SIGNED, _ = range(len(NARROW))

_BYTE, _SHORT = ir.IntType(8), ir.IntType(16)
# Elsewhere LLVM would call a library that Python may not have loaded.
_CONVERTS_HALVES = PROCESSOR.has("+f16c") or PROCESSOR.has("+neon,+fp-armv8")


class Narrow(NamedTuple):
    """It stands for a float64 matrix. Kernels have its `shape` and `size`, loads and prefetches."""

    data: Array  # its bytes
    kind: int  # in NARROW
    size: int
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Array) -> Self:
        matrix = np.ascontiguousarray(matrix, matrix.dtype.newbyteorder("="))
        data, (n_rows, width) = read_only(matrix.reshape(-1).view(np.uint8)), matrix.shape
        return cls(data, NARROW.index(matrix.dtype), matrix.size, (n_rows, width))

    @property
    def stored(self) -> Array:
        return self.data.view(NARROW[self.kind]).reshape(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float64)


def is_narrow(numba_type: Any) -> bool:
    return getattr(numba_type, "instance_class", None) is Narrow


def _bytes_in(builder: Any, matrix: Any, count: Any) -> Any:
    is_half = builder.icmp_signed("==", builder.extract_value(matrix, 1), INT64(_HALF))
    return builder.shl(count, builder.zext(is_half, INT64))


def narrow_element(context: Any, builder: Any, numba_type: Any, matrix: Any, at: Any) -> Any:
    """A pointer to a flat position."""
    data = builder.extract_value(matrix, 0)
    return element_at(context, builder, numba_type[0], data, _bytes_in(builder, matrix, at))


def _from_halves(builder: Any, halves: Any) -> Any:
    width = halves.type.count
    floats, words = ir.VectorType(ir.FloatType(), width), ir.VectorType(INT32, width)
    if _CONVERTS_HALVES:
        return builder.fpext(builder.bitcast(halves, ir.VectorType(ir.HalfType(), width)), floats)

    def each(word: int) -> Any:
        return words([word] * width)

    bits = builder.zext(halves, words)
    size = builder.and_(bits, each(0x7FFF))
    is_finite = builder.icmp_signed("<", size, each(0x7C00))
    bias = builder.select(is_finite, each(127 - 15 << 23), each(255 - 31 << 23))
    normal = builder.add(builder.shl(size, each(13)), bias)
    tiny = builder.fmul(builder.sitofp(size, floats), floats([2.0**-24] * width))
    is_tiny = builder.icmp_signed("<", size, each(0x400))
    unsigned = builder.select(is_tiny, builder.bitcast(tiny, words), normal)
    sign = builder.shl(builder.xor(bits, size), each(16))
    return builder.bitcast(builder.or_(unsigned, sign), floats)


def load_narrow(builder: Any, matrix: Any, address: Any, width: int) -> Any:
    """So many values from an address on, as float32, which holds them exactly."""
    floats, words = ir.VectorType(ir.FloatType(), width), ir.VectorType(INT32, width)
    result, kind = cgutils.alloca_once(builder, floats), builder.extract_value(matrix, 1)

    def read(element: Any) -> Any:
        pointer = builder.bitcast(address, ir.VectorType(element, width).as_pointer())
        return builder.load(pointer, align=1)

    with builder.if_else(builder.icmp_signed("==", kind, INT64(_HALF))) as (halves, bytes_):
        with halves:
            builder.store(_from_halves(builder, read(_SHORT)), result)
        with bytes_:
            is_signed = builder.icmp_signed("==", kind, INT64(_SIGNED))
            kept = spread(builder, builder.select(is_signed, INT32(-1), INT32(0xFF)), width)
            levels = builder.and_(builder.sext(read(_BYTE), words), kept)
            builder.store(builder.sitofp(levels, floats), result)
    return builder.load(result)


def readable(builder: Any, matrix: Any, address: Any, at: Any, width: int) -> Any:
    """The address of position `at`, or near the matrix's end that of a copy with room after it."""
    left = builder.sub(builder.extract_value(matrix, 2), at)
    spare = cgutils.alloca_once(builder, _BYTE, size=2 * width)
    is_short = builder.icmp_signed("<", left, INT64(width))
    with builder.if_then(is_short, likely=False):
        left = builder.select(builder.icmp_signed("<", left, INT64(0)), INT64(0), left)
        cgutils.raw_memcpy(builder, spare, address, _bytes_in(builder, matrix, left), 1)
    return builder.select(is_short, spare, address)
