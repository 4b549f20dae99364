"""Elements of an array that threads share."""

from typing import Any

from llvmlite import ir
from numba.core import types

from centroidal.runtime.host import IS_ARM, IS_X86
from centroidal.runtime.simd import intrinsic
from centroidal.runtime.vectors import INT32, call, element_at


@intrinsic
def replace_if(_: Any, array: Any, at: Any, expected: Any, value: Any) -> Any:
    """Atomically write an element if it holds what is expected, and say whether it did."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = element_at(context, builder, array, *args[:2])
        return builder.extract_value(builder.cmpxchg(address, args[2], args[3], "seq_cst"), 1)

    return types.boolean(array, types.intp, array.dtype, array.dtype), emit


@intrinsic
def fetch_add(_: Any, array: Any, at: Any, amount: Any) -> Any:
    """Add to an int64 element atomically, and give what it held."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = element_at(context, builder, array, *args[:2])
        return builder.atomic_rmw("add", address, args[2], "monotonic")

    return types.int64(array, types.intp, types.int64), emit


@intrinsic
def poll(_: Any, array: Any, at: Any) -> Any:
    """Pause, and read an int64 element that another thread may have written."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if IS_X86:
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        elif IS_ARM:  # Most cores ignore `yield`; a barrier takes about as long as a pause.
            call(builder, "llvm.aarch64.isb", ir.VoidType(), INT32(15))
        return builder.load_atomic(element_at(context, builder, array, *args[:2]), "acquire", 8)

    return types.int64(array, types.intp), emit
