"""Compilation, threads and SIMD: the only code that touches Numba and llvmlite."""
