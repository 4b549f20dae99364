"""The instructions for 8-bit dot products, behind `simd.add_product`."""

from typing import Any

from llvmlite import ir

from centroidal.runtime.host import BYTE_DOT_LANES, HAS_DOT_INSTRUCTION, IS_ARM
from centroidal.runtime.vectors import call, joined, shuffle


def _register_dot(builder: Any, total: Any, biased: Any, signed: Any) -> Any:
    step = BYTE_DOT_LANES
    if HAS_DOT_INSTRUCTION and not IS_ARM:
        # LLVM 20 takes the bytes in fours. LLVM 22 takes them singly, and upgrades this call.
        name = f"llvm.x86.avx512.vpdpbusd.{32 * step}"
        return call(builder, name, total.type, total, biased, signed)
    singly = ir.VectorType(ir.IntType(8), 4 * step)
    biased, signed = builder.bitcast(biased, singly), builder.bitcast(signed, singly)
    if IS_ARM:
        name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
        return call(builder, name, total.type, total, biased, signed)
    by_bytes, by_pairs = {
        8: ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"),
        16: ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"),
    }[step]
    shorts = ir.VectorType(ir.IntType(16), 2 * step)
    pairs = call(builder, by_bytes, shorts, biased, signed)
    return builder.add(total, call(builder, by_pairs, total.type, pairs, shorts([1] * 2 * step)))


def byte_dot(builder: Any, total: Any, biased: Any, signed: Any) -> Any:
    step = BYTE_DOT_LANES
    parts = []
    for start in range(0, total.type.count, step):
        part, left, right = (
            shuffle(builder, vector, vector, range(start, start + step))
            for vector in (total, biased, signed)
        )
        parts.append(_register_dot(builder, part, left, right))
    return joined(builder, parts)
