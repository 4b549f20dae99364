"""SIMD on a square of 16 x 16 32-bit elements, which lies in an array line by line."""

from typing import Any

from llvmlite import ir
from numba.core import types

from centroidal.runtime.simd import intrinsic
from centroidal.runtime.vectors import INT64, Lanes, element_at, shuffle

SIDE = 16


def _line(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    vector = ir.VectorType(context.get_value_type(kind.dtype), SIDE)
    return builder.bitcast(element_at(context, builder, kind, array, at), vector.as_pointer())


def _halves(builder: Any, first: Any, second: Any, size: int) -> tuple[Any, Any]:
    """The lower and the upper half of every run of `size` lanes, in two vectors side by side."""
    lower = [lane for lane in range(2 * SIDE) if lane % size < size // 2]
    upper = [lane + size // 2 for lane in lower]
    return shuffle(builder, first, second, lower), shuffle(builder, first, second, upper)


@intrinsic
def least_excesses(_: Any, array: Any, at: Any, limits: Any) -> Any:
    """For SIDE lines as long as `limits`: the least that each exceeds them by, a line to a lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def least(left: Any, right: Any) -> Any:
            return builder.select(builder.fcmp_ordered("<", left, right), left, right)

        lines = []
        for line in range(SIDE):
            excess = None
            for lane in range(0, limits.width, SIDE):
                place = builder.add(args[1], INT64(line * limits.width + lane))
                values = builder.load(_line(context, builder, array, args[0], place), align=1)
                limit = shuffle(builder, args[2], args[2], range(lane, lane + SIDE))
                part = builder.fsub(values, limit)
                excess = part if excess is None else least(excess, part)
            lines.append(excess)
        while (size := len(lines)) > 1:
            lines = [
                least(*_halves(builder, lines[i], lines[i + 1], size)) for i in range(0, size, 2)
            ]
        return lines[0]

    return Lanes(array.dtype, SIDE)(array, types.intp, limits), emit


@intrinsic
def transpose(
    _: Any, source: Any, at: Any, step: Any, target: Any, to: Any, to_step: Any, count: Any
) -> Any:
    """Write the first `count` columns of a square as lines. Lines lie a step apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def line(kind: Any, square: Any, number: int) -> Any:
            array, first, stride = square
            place = builder.add(first, builder.mul(stride, INT64(number)))
            return _line(context, builder, kind, array, place)

        lines = [builder.load(line(source, args[:3], i), align=1) for i in range(SIDE)]
        for _ in range(4):
            pairs = [_halves(builder, lines[i], lines[i + 1], 2) for i in range(0, SIDE, 2)]
            lines = [pair[side] for side in range(2) for pair in pairs]
        for number, values in enumerate(lines):
            with builder.if_then(builder.icmp_signed(">", args[6], INT64(number)), likely=True):
                builder.store(values, line(target, args[3:6], number), align=1)

    index = types.intp
    return types.void(source, index, index, target, index, index, index), emit
