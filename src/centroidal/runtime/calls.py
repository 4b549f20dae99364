"""How arguments reach a kernel from Python, and pass from one function to the next.

Kernels take nested tuples of arrays. By Numba's usual means, the code that hands those over takes
longer to compile than the kernel does.
"""

import functools
from collections.abc import Sequence
from typing import Any

from numba.core import callconv, cgutils, pythonapi, types
from numba.core.types import containers, misc

from centroidal.runtime.vectors import INT64, call

_DEFAULTS_AND_STARS = misc.Omitted, containers.StarArgTuple, containers.StarArgUniTuple


class _WholeArguments:
    """Not taken apart at the call, to be rebuilt in the callee."""

    def __init__(self, context: Any, kinds: Sequence[Any]) -> None:
        self.argument_types = tuple(map(context.get_value_type, kinds))

    def as_arguments(self, _: Any, values: Sequence[Any]) -> list[Any]:
        return list(values)

    from_arguments = as_arguments

    def assign_names(self, *_: Any) -> None:
        """They would only lengthen the IR."""


class Convention(callconv.CPUCallConv):
    def _get_arg_packer(self, kinds: Sequence[Any]) -> Any:
        if any(isinstance(kind, _DEFAULTS_AND_STARS) for kind in kinds):
            return super()._get_arg_packer(kinds)
        return _WholeArguments(self.context, kinds)

    def call_function(self, *arguments: Any, attrs: object = None) -> Any:
        """Without `noinline`: a kernel joins its wrapper, which then reads only what it uses."""
        return super().call_function(*arguments)


class Unboxing(pythonapi.PythonAPI):
    """One test for errors after each argument, in place of a branch after each of its fields."""

    def to_native_value(self, kind: Any, source: Any) -> Any:
        mismatches = [cgutils.false_bit]
        value = self._read(kind, source, mismatches)
        with cgutils.if_unlikely(self.builder, functools.reduce(self.builder.or_, mismatches)):
            self.err_set_string(
                "PyExc_TypeError", "A kernel was given an argument of another type."
            )
        return pythonapi.NativeValue(value, is_error=self.c_api_error())

    def _read(self, kind: Any, source: Any, mismatches: list[Any]) -> Any:
        context, builder = self.context, self.builder
        if isinstance(kind, containers.BaseTuple):
            fields = [
                self._read(field, self.tuple_getitem(source, at), mismatches)
                for at, field in enumerate(kind)
            ]
            return context.make_tuple(builder, kind, fields)
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder)
            # It leaves the zeros in place if this is no array.
            self.numba_array_adaptor(source, builder.bitcast(array._getpointer(), self.voidptr))
            itemsize = array.itemsize.type(
                context.get_abi_sizeof(context.get_data_type(kind.dtype))
            )
            mismatches.append(builder.icmp_signed("!=", array.itemsize, itemsize))
            return array._getvalue()
        if isinstance(kind, types.Float):
            return context.cast(builder, self.float_as_double(source), types.float64, kind)
        if isinstance(kind, types.Integer):
            bits = call(builder, "PyLong_AsUnsignedLongLongMask", INT64, source)
            return context.cast(builder, bits, types.int64, kind)
        return super().to_native_value(kind, source).value
