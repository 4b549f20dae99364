"""Raising lanes to any power, by polynomials for the logarithm and the exponential."""

import math
from typing import Any

from llvmlite import ir
from numba.core import types

from centroidal.runtime.simd import intrinsic
from centroidal.runtime.vectors import as_lanes, call

# By bits of the element: bits of its fraction, its exponent's bias, and terms of the two series.
_FORMATS = {32: (23, 127, 5, 8), 64: (52, 1023, 11, 14)}


@intrinsic
def power(_: Any, lanes: Any, exponent: Any) -> Any:
    """lanes ** exponent, for lanes of zero or more and a positive exponent.

    The relative error is a few units in the last place times |log2(result)|. What is below the
    normal range, going in or coming out, counts as zero.
    """
    fraction_bits, bias, log_terms, exp_terms = _FORMATS[lanes.element.bitwidth]

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        real = args[0].type
        whole = ir.VectorType(ir.IntType(lanes.element.bitwidth), lanes.width)
        narrow = ir.VectorType(ir.IntType(32), lanes.width)

        def every(kind: Any, value: float) -> Any:
            return ir.Constant(kind, [value] * lanes.width)

        def resize(cast: Any, vector: Any, kind: Any) -> Any:
            return vector if vector.type == kind else cast(vector, kind)

        def series(x: Any, coefficients: list[float]) -> Any:
            total = every(real, coefficients[-1])
            for coefficient in coefficients[-2::-1]:
                name = f"llvm.fmuladd.{lanes.suffix}"
                total = call(builder, name, real, total, x, every(real, coefficient))
            return total

        # x = m * 2**e with m in [0.75, 1.5), and log2(m) by the series of atanh((m - 1) / (m + 1)).
        bits, shift = builder.bitcast(args[0], whole), every(whole, fraction_bits)
        e = builder.ashr(builder.sub(bits, every(whole, 2 * bias - 1 << fraction_bits - 1)), shift)
        m = builder.bitcast(builder.sub(bits, builder.shl(e, shift)), real)
        s = builder.fdiv(builder.fsub(m, every(real, 1)), builder.fadd(m, every(real, 1)))
        atanh = [2 / math.log(2) / (2 * term + 1) for term in range(log_terms)]
        log = builder.fmul(s, series(builder.fmul(s, s), atanh))
        log = builder.fadd(log, builder.sitofp(resize(builder.trunc, e, narrow), real))

        y = builder.fmul(log, as_lanes(context, builder, args[1], types.float64, lanes))
        vanishes = builder.or_(
            builder.fcmp_ordered("<", y, every(real, 2 - bias)),
            builder.icmp_signed("<", bits, every(whole, 1 << fraction_bits)),
        )
        y = builder.select(builder.fcmp_ordered("<", y, every(real, bias)), y, every(real, bias))
        n = call(builder, f"llvm.rint.{lanes.suffix}", real, y)
        exp = [math.log(2) ** term / math.factorial(term) for term in range(exp_terms)]
        rest = builder.bitcast(series(builder.fsub(y, n), exp), whole)
        doublings = builder.shl(resize(builder.sext, builder.fptosi(n, narrow), whole), shift)
        result = builder.bitcast(builder.add(rest, doublings), real)
        return builder.select(vanishes, every(real, 0), result)

    return lanes(lanes, types.float64), emit
