"""The chosen lanes of a vector, written side by side, behind `simd.store_chosen`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from centroidal.runtime.host import PROCESSOR
from centroidal.runtime.vectors import INT32, as_flags, call, shuffle

_REGISTER = ir.VectorType(INT32, 8)


def _permutations(module: Any, n_lanes: int) -> Any:
    """By mask, the 32-bit words of its lanes."""
    size, line, lines = _REGISTER.count // n_lanes, ir.ArrayType(ir.IntType(8), 8), []
    for mask in range(1 << n_lanes):
        words = [word for word in range(_REGISTER.count) if mask >> word // size & 1]
        lines.append(line(bytearray(words).ljust(8, b"\0")))
    name, table = f"compress.{n_lanes}", ir.ArrayType(line, len(lines))(lines)
    return module.globals.get(name) or cgutils.global_constant(module, name, table)


def _by_table(builder: Any, part: Any, mask: Any) -> Any:
    """For AVX2, where LLVM would write one lane at a time."""
    table, line = _permutations(builder.module, part.type.count), ir.VectorType(ir.IntType(8), 8)
    entry = builder.bitcast(builder.gep(table, [INT32(0), mask]), line.as_pointer())
    words = builder.zext(builder.load(entry, align=1), _REGISTER)
    return call(builder, "llvm.x86.avx2.permd", _REGISTER, builder.bitcast(part, _REGISTER), words)


def _by_llvm(builder: Any, part: Any, mask: Any) -> Any:
    vector = part.type
    name = f"llvm.experimental.vector.compress.v{vector.count}i{vector.element.width}"
    return call(builder, name, vector, part, as_flags(builder, mask, vector.count), vector(None))


def compress(builder: Any, values: Any, mask: Any, address: Any) -> None:
    """`values` are integers. They go a register at a time: LLVM splits wider vectors wrongly."""
    count, bits = values.type.count, values.type.element.width
    by_table = PROCESSOR.has("+avx2") and not PROCESSOR.has("+avx512f") and bits * count >= 256
    pack, register_bits = (_by_table, 256) if by_table else (_by_llvm, 512)
    n_lanes = min(count, register_bits // bits)
    for first in range(0, count, n_lanes):
        own = builder.and_(builder.lshr(mask, mask.type(first)), mask.type((1 << n_lanes) - 1))
        packed = pack(builder, shuffle(builder, values, values, range(first, first + n_lanes)), own)
        builder.store(packed, builder.bitcast(address, packed.type.as_pointer()), align=1)
        address = builder.gep(address, [builder.ctpop(own)])
