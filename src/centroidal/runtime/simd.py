"""Explicit SIMD for kernels: memory access, arithmetic, reductions and bit masks on `Lanes`.

Arrays are C-contiguous and addressed by flat position, unchecked. A width is a constant, or lanes
of that width. `load`, `load_some` and the prefetches also take a `Narrow` matrix.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from centroidal.runtime.byte_dot import byte_dot
from centroidal.runtime.compress import compress
from centroidal.runtime.narrow import is_narrow, load_narrow, narrow_element, readable
from centroidal.runtime.vectors import (
    INT32,
    INT64,
    Lanes,
    as_flags,
    as_lanes,
    call,
    compare,
    element_at,
    joined,
    shuffle,
    spread,
)

Operation = Callable[..., Any]


def intrinsic(definition: Operation) -> Operation:
    return cast(Operation, extending.intrinsic(prefer_literal=True)(definition))


def _address(context: Any, builder: Any, signature: Any, args: Any, target: Any) -> Any:
    locate = narrow_element if is_narrow(signature.args[0]) else element_at
    element = locate(context, builder, signature.args[0], *args[:2])
    return builder.bitcast(element, target.as_pointer())


def _first_flags(builder: Any, count: Any, width: int) -> Any:
    positions = ir.Constant(ir.VectorType(INT32, width), list(range(width)))
    count = builder.select(builder.icmp_signed("<", count, INT64(width)), count, INT64(width))
    return builder.icmp_signed("<", positions, spread(builder, builder.trunc(count, INT32), width))


def _count(width: Any) -> int:
    return int(width.width if isinstance(width, Lanes) else width.literal_value)


def _loaded(array: Any, width: Any) -> Lanes:
    return Lanes(types.float32 if is_narrow(array) else array.dtype, _count(width))


# ---- memory


@intrinsic
def splat(_: Any, scalar: Any, width: Any) -> Any:
    lanes = Lanes(types.misc.unliteral(scalar), _count(width))
    return lanes(lanes.element, width), lambda _, builder, __, args: spread(
        builder, args[0], lanes.width
    )


@intrinsic
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        if is_narrow(array):
            address = narrow_element(context, builder, array, *args[:2])
            return load_narrow(builder, args[0], address, vector.count)
        return builder.load(_address(context, builder, signature, args, vector), align=1)

    return _loaded(array, width)(array, types.intp, width), emit


@intrinsic
def load_runs(_: Any, array: Any, at: Any, run: Any, step: Any, width: Any) -> Any:
    """Read runs of a constant length, which start `step` elements apart."""
    lanes = Lanes(array.dtype, _count(width))
    length = min(_count(run), lanes.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, parts = ir.VectorType(context.get_value_type(array.dtype), length), []
        for number in range(lanes.width // length):
            place = builder.add(args[1], builder.mul(args[3], INT64(number)))
            address = _address(context, builder, signature, (args[0], place), vector)
            parts.append(builder.load(address, align=1))
        return joined(builder, parts)

    return lanes(array, types.intp, run, types.intp, width), emit


@intrinsic
def load_pair(_: Any, array: Any, at: Any, width: Any) -> Any:
    """Two elements, each spread over half of the lanes."""
    lanes = Lanes(array.dtype, _count(width))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _address(context, builder, signature, args, context.get_value_type(array.dtype))
        pair = [builder.load(builder.gep(first, [INT64(step)])) for step in range(2)]
        return joined(builder, [spread(builder, one, lanes.width // 2) for one in pair])

    return lanes(array, types.intp, width), emit


@intrinsic
def widened(_: Any, lanes: Any) -> Any:
    """Twice as wide, with zeros in the upper half."""
    return Lanes(lanes.element, 2 * lanes.width)(lanes), lambda _, builder, __, args: joined(
        builder, [args[0], args[0].type(None)]
    )


@intrinsic
def folded(_: Any, lanes: Any) -> Any:
    """The lower half plus the upper half."""
    half = lanes.width // 2

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        low, high = (shuffle(builder, args[0], args[0], range(at, at + half)) for at in (0, half))
        return (builder.fadd if lanes.is_float else builder.add)(low, high)

    return Lanes(lanes.element, half)(lanes), emit


@intrinsic
def lane_count(_: Any, lanes: Any) -> Any:
    return types.intp(lanes), lambda *_: INT64(lanes.width)


@intrinsic
def lane_numbers(_: Any, width: Any) -> Any:
    count = _count(width)
    numbers = ir.Constant(ir.VectorType(INT32, count), list(range(count)))
    return Lanes(types.int32, count)(width), lambda *_: numbers


@intrinsic
def load_some(_: Any, array: Any, at: Any, count: Any, width: Any) -> Any:
    """Read at most `count` elements; the other lanes are zero."""
    lanes = _loaded(array, width)

    def emit_narrow(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = narrow_element(context, builder, array, *args[:2])
        address = readable(builder, args[0], address, args[1], lanes.width)
        values = load_narrow(builder, args[0], address, lanes.width)
        result = cgutils.alloca_once_value(builder, values)
        with builder.if_then(builder.icmp_signed("<", args[2], INT64(lanes.width)), likely=False):
            flags = _first_flags(builder, args[2], lanes.width)
            builder.store(builder.select(flags, values, values.type(None)), result)
        return builder.load(result)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(lanes)
        address = _address(context, builder, signature, args, vector)
        result = cgutils.alloca_once(builder, vector)
        # Masked loads stream from memory at a third of the speed, so they serve only the ends.
        with builder.if_else(builder.icmp_signed(">=", args[2], INT64(lanes.width))) as branches:
            with branches[0]:
                builder.store(builder.load(address, align=1), result)
            with branches[1]:
                flags = _first_flags(builder, args[2], lanes.width)
                name = f"llvm.masked.load.{lanes.suffix}.p0"
                some = call(builder, name, vector, address, INT32(1), flags, vector(None))
                builder.store(some, result)
        return builder.load(result)

    return lanes(array, types.intp, types.intp, width), emit_narrow if is_narrow(array) else emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def store_some(_: Any, array: Any, at: Any, count: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, args[3].type)
        with builder.if_else(builder.icmp_signed(">=", args[2], INT64(lanes.width))) as branches:
            with branches[0]:
                builder.store(args[3], address, align=1)
            with branches[1]:
                flags = _first_flags(builder, args[2], lanes.width)
                name = f"llvm.masked.store.{lanes.suffix}.p0"
                call(builder, name, ir.VoidType(), args[3], address, INT32(1), flags)

    return types.void(array, types.intp, types.intp, lanes), emit


@intrinsic
def store_chosen(_: Any, array: Any, at: Any, mask: Any, lanes: Any) -> Any:
    """Write the masked lanes side by side, and give their number. All lanes need room."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # As integers: without AVX-512, LLVM aborts on compressing floats.
        element = ir.IntType(lanes.element.bitwidth)
        values = builder.bitcast(args[3], ir.VectorType(element, lanes.width))
        address = _address(context, builder, signature, args, element)
        compress(builder, values, args[2], address)
        return builder.ctpop(args[2])

    return types.int64(array, types.intp, types.int64, lanes), emit


def _prefetch(locality: int) -> Operation:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, ir.IntType(8))
        hints = INT32(0), INT32(locality), INT32(1)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

    def definition(_: Any, array: Any, at: Any) -> Any:
        return types.void(array, types.intp), emit

    return intrinsic(definition)


prefetch, prefetch_far = _prefetch(3), _prefetch(2)  # into the first-level cache, or the second


@intrinsic
def per_cache_line(_: Any, array: Any) -> Any:
    """Elements in 64 bytes, as a constant. `itemsize` is only known at run time."""
    bits = 16 if is_narrow(array) else array.dtype.bitwidth
    return types.intp(array), lambda *_: INT64(512 // bits)


# ---- arithmetic


@intrinsic
def holds_integers(_: Any, array: Any) -> Any:
    """A compile-time constant, so the branch not taken is dropped."""
    answer = isinstance(array.dtype, types.Integer)
    return types.boolean(array), lambda *_: ir.IntType(1)(int(answer))


@intrinsic
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """Change the element type. Integers only narrow, and floats become them by truncation."""
    target = Lanes(dtype.dtype, lanes.width)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if lanes.is_float and target.is_float:
            wider = target.element.bitwidth > lanes.element.bitwidth
            cast_to = builder.fpext if wider else builder.fptrunc
        elif lanes.is_float:
            cast_to = builder.fptosi
        else:
            cast_to = builder.sitofp if target.is_float else builder.trunc
        return cast_to(args[0], context.get_value_type(target))

    return target(lanes, dtype), emit


@intrinsic
def reinterpret(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as another element type of the same size."""
    target = Lanes(dtype.dtype, lanes.width)
    return target(lanes, dtype), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(target)
    )


def _unary(name: str) -> Operation:
    def definition(_: Any, lanes: Any) -> Any:
        return lanes(lanes), lambda _, builder, __, args: call(
            builder, f"llvm.{name}.{lanes.suffix}", args[0].type, args[0]
        )

    return intrinsic(definition)


absolute, rint, sqrt = _unary("fabs"), _unary("rint"), _unary("sqrt")


@intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """total + left * right. An int32 lane is four signed bytes.

    Those on the left have `host.BYTE_BIAS` added, and those on the right are at most
    `host.MAX_SIGNED_BYTE` in size.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        factor = as_lanes(context, builder, args[2], right, total)
        if not total.is_float:
            return byte_dot(builder, args[0], args[1], factor)
        return call(builder, f"llvm.fmuladd.{total.suffix}", factor.type, args[1], factor, args[0])

    return total(total, left, right), emit


def _keep(symbol: str) -> Operation:
    return lambda builder, lanes, left, right: builder.select(
        compare(builder, lanes, symbol, left, right), left, right
    )


def _pairwise(combine: Operation) -> Operation:
    def definition(_: Any, lanes: Any, other: Any) -> Any:
        return lanes(lanes, other), lambda context, builder, _, args: combine(
            builder, lanes, args[0], as_lanes(context, builder, args[1], other, lanes)
        )

    return intrinsic(definition)


def _reduction(combine: Operation) -> Operation:
    """Fold by halves: the order is fixed, so a sum has the same bits at every register width."""

    def definition(_: Any, lanes: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            vector = args[0]
            while (half := vector.type.count // 2) > 0:
                low = shuffle(builder, vector, vector, range(half))
                high = shuffle(builder, vector, vector, range(half, 2 * half))
                vector = combine(builder, lanes, low, high)
            return builder.extract_element(vector, INT32(0))

        return lanes.element(lanes), emit

    return intrinsic(definition)


minimum, maximum = _pairwise(_keep("<")), _pairwise(_keep(">"))
smallest, largest = _reduction(_keep("<")), _reduction(_keep(">"))
total = _reduction(lambda builder, _, left, right: builder.fadd(left, right))


# ---- masks


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = chosen if isinstance(chosen, Lanes) else otherwise

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(
            as_flags(builder, args[0], lanes.width),
            as_lanes(context, builder, args[1], chosen, lanes),
            as_lanes(context, builder, args[2], otherwise, lanes),
        )

    return lanes(types.int64, chosen, otherwise), emit


@intrinsic
def pop_lane(_: Any, mask: Any) -> Any:
    """The lowest lane of a mask (64 if it is empty), and the mask without it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = builder.cttz(args[0], ir.IntType(1)(0))
        rest = builder.and_(args[0], builder.sub(args[0], INT64(1)))
        return context.make_tuple(builder, signature.return_type, [lane, rest])

    return types.containers.UniTuple(types.int64, 2)(types.int64), emit
