"""The chosen lanes of a vector, written side by side, behind `simd.store_chosen`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from centroidal.runtime.host import PROCESSOR
from centroidal.runtime.vectors import INT32, call, shuffle

_REGISTER = ir.VectorType(INT32, 8)


def _permutations(module: Any, n_lanes: int) -> Any:
    """By mask, the 32-bit words of its lanes."""
    size, line, lines = _REGISTER.count // n_lanes, ir.ArrayType(ir.IntType(8), 8), []
    for mask in range(1 << n_lanes):
        words = [word for word in range(_REGISTER.count) if mask >> word // size & 1]
        lines.append(line(bytearray(words).ljust(8, b"\0")))
    name, table = f"compress.{n_lanes}", ir.ArrayType(line, len(lines))(lines)
    return module.globals.get(name) or cgutils.global_constant(module, name, table)


def _by_table(builder: Any, values: Any, mask: Any, address: Any, n_lanes: int) -> None:
    """For AVX2, where LLVM would write one lane at a time."""
    table, line = _permutations(builder.module, n_lanes), ir.VectorType(ir.IntType(8), 8)
    for first in range(0, values.type.count, n_lanes):
        own = builder.and_(builder.lshr(mask, mask.type(first)), mask.type((1 << n_lanes) - 1))
        entry = builder.bitcast(builder.gep(table, [INT32(0), own]), line.as_pointer())
        words = builder.zext(builder.load(entry, align=1), _REGISTER)
        part = shuffle(builder, values, values, range(first, first + n_lanes))
        packed = call(
            builder, "llvm.x86.avx2.permd", _REGISTER, builder.bitcast(part, _REGISTER), words
        )
        builder.store(packed, builder.bitcast(address, _REGISTER.as_pointer()), align=1)
        address = builder.gep(address, [builder.ctpop(own)])


def compress(builder: Any, values: Any, mask: Any, flags: Any, address: Any) -> None:
    """`values` are integers, and `flags` holds the bits of `mask` as a vector."""
    vector, bits = values.type, values.type.element.width
    if PROCESSOR.has("+avx2") and not PROCESSOR.has("+avx512f") and bits * vector.count >= 256:
        _by_table(builder, values, mask, address, 256 // bits)
    else:
        name = f"llvm.experimental.vector.compress.v{vector.count}i{bits}"
        packed = call(builder, name, vector, values, flags, vector(None))
        builder.store(packed, builder.bitcast(address, vector.as_pointer()), align=1)
