"""What the processor that Numba compiles for can do."""

from numba.core import codegen, config

_FEATURES = frozenset(
    (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
        ","
    )
)

IS_X86 = "+sse2" in _FEATURES

# Float32 lanes in one accumulator. Four accumulators and their operand must fit the registers:
# 32 of 16 lanes with AVX-512, 16 of 8 lanes with AVX2, 32 of 4 lanes with NEON.
STRIP = 64 if "+avx512f" in _FEATURES else 16

# Lanes in one 8-bit dot product, or 0 where there is none.
if "+avx512bw" in _FEATURES:
    BYTE_DOT_LANES = 16
elif {"+avx2", "+fma"} <= _FEATURES:
    BYTE_DOT_LANES = 8
else:
    BYTE_DOT_LANES = 0

# Without VNNI it takes three instructions, and the first would saturate on larger signed bytes.
HAS_VNNI = ("+avx512vnni" if BYTE_DOT_LANES == 16 else "+avxvnni") in _FEATURES
MAX_SIGNED_BYTE = 127 if HAS_VNNI else 63
