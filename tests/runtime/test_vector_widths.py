"""The kernel tests again, compiled for each narrower x86 processor that this one can imitate."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

from centroidal.runtime.processors import CLASSES, Processor

TESTS = Path(__file__).parents[1]
# the processor, lanes in an accumulator, lanes in an 8-bit dot product
PROCESSORS = {
    "sse2": (Processor("x86-64", "+sse,+sse2"), 16, 0),
    "avx2": (CLASSES["avx2"], 16, 8),
    "avx2-vnni": (CLASSES["avx2-vnni"], 16, 8),
    "avx512": (CLASSES["avx512"], 64, 16),
}


# The assignment kernels run on all. AVX2 differs most from the host, so every other kernel runs
# there, and DBSCAN's 8-bit screen on its narrower dot product too.
RUNS = [(name, "test_kernels.py") for name in PROCESSORS]
RUNS += [("avx2", path.name) for path in sorted(TESTS.glob("*/test_*_kernels.py"))]
RUNS += [("avx2-vnni", "test_dbscan_kernels.py")]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "file"), RUNS)
def test_kernels_on(name, file, run_python):
    processor, strip, byte_lanes = PROCESSORS[name]
    if not Processor("", binding.get_host_cpu_features().flatten()).has(processor.features):
        pytest.skip(f"this processor cannot run {name}")
    settings = processor.environment
    script = "from centroidal.runtime import host; print(host.STRIP, host.BYTE_DOT_LANES)"
    assert run_python(script, **settings) == f"{strip} {byte_lanes}"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        next(TESTS.glob(f"*/{file}")),
    ]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
