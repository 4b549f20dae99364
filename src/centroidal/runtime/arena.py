"""A kernel's working space, cut from one allocation: a dozen arrays would outlast a small call."""

from typing import Any

import numpy as np
from numba.core import cgutils, types

from centroidal.runtime.arrays import Array
from centroidal.runtime.simd import intrinsic
from centroidal.runtime.vectors import INT64


def new_arena(n_bytes: int) -> Array:
    """Each array takes up to 64 bytes more than its size. Element 0 counts the bytes taken."""
    arena = np.empty(n_bytes // 8 + 1, np.int64)
    arena[0] = 8
    return arena


@intrinsic
def carve(_: Any, arena: Any, shape: Any, dtype: Any) -> Any:
    """An uninitialised array on a cache line. Use it only if `arena[0] <= arena.nbytes`."""
    kind = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        taken = context.make_array(arena)(context, builder, args[0]).data
        base, sizes = builder.ptrtoint(taken, INT64), cgutils.unpack_tuple(builder, args[1])
        strides = [INT64(kind.dtype.bitwidth // 8)]
        for size in reversed(sizes):
            strides.insert(0, builder.mul(strides[0], size))
        start = builder.load(taken)
        start = builder.add(start, builder.and_(builder.neg(builder.add(base, start)), INT64(63)))
        builder.store(builder.add(start, strides[0]), taken)
        array = context.make_array(kind)(context, builder)
        array.data = cgutils.pointer_add(builder, taken, start, array.data.type)
        array.shape, array.strides = args[1], cgutils.pack_array(builder, strides[1:])
        array.itemsize, array.nitems = strides[-1], builder.udiv(strides[0], strides[-1])
        return array._getvalue()

    return kind(arena, types.containers.UniTuple(types.intp, len(shape)), dtype), emit
