"""What the processor that kernels are compiled for can do."""

import platform

import numpy as np
from llvmlite import binding
from numba.core import codegen, config

from centroidal.runtime.processors import Processor, class_of

IS_ARM = platform.machine().lower() in ("aarch64", "arm64")


def _own_features() -> str:
    features = str(codegen.get_host_cpu_features())
    if not IS_ARM:
        return features
    # LLVM does not ask an ARM processor about its dot product, and on macOS about anything.
    extensions = np.show_config("dicts")["SIMD Extensions"]
    has_dot = "ASIMDDP" in (*extensions["baseline"], *extensions.get("found", ()))
    return f"{features},+neon,+fp-armv8{',+dotprod' * has_dot}".lstrip(",")


_MODEL = Processor(
    binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME,
    _own_features() if config.CPU_FEATURES is None else config.CPU_FEATURES,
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
    BYTE_DOT_LANES = 4 if PROCESSOR.has("+dotprod") else 0

# VNNI or NEON's. Without, it takes three instructions, and the first saturates on large bytes.
HAS_DOT_INSTRUCTION = any(map(PROCESSOR.has, ("+avx512vnni", "+dotprod"))) or (
    BYTE_DOT_LANES == 8 and PROCESSOR.has("+avxvnni")
)
MAX_SIGNED_BYTE = 127 if HAS_DOT_INSTRUCTION else 63
BYTE_BIAS = 0 if IS_ARM else 128  # x86 wants the bytes of one side unsigned.
