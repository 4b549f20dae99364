"""What the processor that kernels are compiled for can do."""

from llvmlite import binding
from numba.core import codegen, config

from centroidal.runtime.processors import Processor, class_of

_MODEL = Processor(
    binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME,
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES,
)
# A processor that Numba's settings name is taken as given.
PROCESSOR = class_of(_MODEL) if (config.CPU_NAME, config.CPU_FEATURES) == (None, None) else _MODEL

IS_X86 = PROCESSOR.has("+sse2")

# Float32 lanes in one accumulator. Four accumulators and their operand must fit the registers:
# 32 of 16 lanes with AVX-512, 16 of 8 lanes with AVX2, 32 of 4 lanes with NEON.
STRIP = 64 if PROCESSOR.has("+avx512f") else 16

# Lanes in one 8-bit dot product, or 0 where there is none.
if PROCESSOR.has("+avx512bw"):
    BYTE_DOT_LANES = 16
elif PROCESSOR.has("+avx2,+fma"):
    BYTE_DOT_LANES = 8
else:
    BYTE_DOT_LANES = 0

# Without VNNI it takes three instructions, and the first would saturate on larger signed bytes.
HAS_VNNI = PROCESSOR.has("+avx512vnni" if BYTE_DOT_LANES == 16 else "+avxvnni")
MAX_SIGNED_BYTE = 127 if HAS_VNNI else 63
