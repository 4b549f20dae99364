"""The `Lanes` type, an LLVM vector inside Numba, and its operators.

Arithmetic takes a scalar on the right and spreads it. A comparison gives an int64 with a bit for
each lane. LLVM splits a wide vector into the host's registers.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Lanes[{element}x{width}]")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, types.Float)

    @property
    def suffix(self) -> str:
        """How LLVM names this type in an intrinsic."""
        return f"v{self.width}{'f' if self.is_float else 'i'}{self.element.bitwidth}"


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


register_model(Lanes)(_LanesModel)


def shuffle(builder: Any, first: Any, second: Any, positions: Iterable[int]) -> Any:
    chosen = list(positions)
    mask = ir.Constant(ir.VectorType(INT32, len(chosen)), chosen)
    return builder.shuffle_vector(first, second, mask)


def as_flags(builder: Any, mask: Any, width: int) -> Any:
    bits = builder.trunc(mask, ir.IntType(width))
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), width))


def joined(builder: Any, parts: list[Any]) -> Any:
    """Vectors of one width, a power of two of them, end to end."""
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [shuffle(builder, parts[i], parts[i + 1], both) for i in range(0, len(parts), 2)]
    return parts[0]


def spread(builder: Any, scalar: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    one = builder.insert_element(empty, scalar, INT32(0))
    return shuffle(builder, one, one, [0] * width)


def as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    return spread(builder, context.cast(builder, value, kind, lanes.element), lanes.width)


def element_at(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    """A pointer to a flat position of an array of this Numba type."""
    if kind.layout != "C":
        raise TypeError("A flat position needs a C-contiguous array.")
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def compare(builder: Any, lanes: Lanes, symbol: str, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if lanes.is_float else builder.icmp_signed)(symbol, left, right)


def _define(
    operations: list[Any], emit: Callable[[Any, Lanes, Any, Any], Any], result: Any = None
) -> None:
    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, Lanes) and (right == left or isinstance(right, types.Number)):
            return left if result is None else result
        return None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, other = signature.args
        return emit(
            builder, lanes, arguments[0], as_lanes(context, builder, arguments[1], other, lanes)
        )

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        lower_builtin(operation, Lanes, Lanes)(lower)
        lower_builtin(operation, Lanes, types.Number)(lower)


def _arithmetic(name: str) -> Callable[[Any, Lanes, Any, Any], Any]:
    return lambda builder, lanes, left, right: getattr(builder, "f" * lanes.is_float + name)(
        left, right
    )


def _comparison(symbol: str) -> Callable[[Any, Lanes, Any, Any], Any]:
    def emit(builder: Any, lanes: Lanes, left: Any, right: Any) -> Any:
        flags = compare(builder, lanes, symbol, left, right)
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.width)), INT64)

    return emit


_define([operator.add, operator.iadd], _arithmetic("add"))
_define([operator.sub, operator.isub], _arithmetic("sub"))
_define([operator.mul, operator.imul], _arithmetic("mul"))
_define([operator.truediv], _arithmetic("div"))
_define([operator.lt], _comparison("<"), types.int64)
_define([operator.le], _comparison("<="), types.int64)
_define([operator.gt], _comparison(">"), types.int64)
_define([operator.ne], _comparison("!="), types.int64)
