"""Counters that threads share: elements of an int64 array."""

from typing import Any

from llvmlite import ir
from numba.core import types

from centroidal.runtime.host import IS_X86
from centroidal.runtime.simd import intrinsic
from centroidal.runtime.vectors import call


def _counter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


@intrinsic
def fetch_add(_: Any, array: Any, at: Any, amount: Any) -> Any:
    """Add to an int64 element atomically, and give what it held."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _counter(context, builder, signature, args)
        return builder.atomic_rmw("add", address, args[2], "monotonic")

    return types.int64(array, types.intp, types.int64), emit


@intrinsic
def poll(_: Any, array: Any, at: Any) -> Any:
    """Pause, and read an int64 element that another thread may have written."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if IS_X86:
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        return builder.load_atomic(_counter(context, builder, signature, args), "acquire", 8)

    return types.int64(array, types.intp), emit
