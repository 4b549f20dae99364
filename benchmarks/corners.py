"""The cases that a fast path tends to neglect, beside the same peers as in speed.py.

python benchmarks/corners.py [CASE ...]
"""

import numpy as np
from speed import Task, race_all
from workloads import WORKLOADS, fashion_mnist, overlapping_blobs

from centroidal.runtime.processors import CLASSES

ONE_THREAD = tuple((f"{name}_THREADS", "1") for name in ("BENCH", "OMP_NUM", "OPENBLAS_NUM"))
AVX2 = (
    *CLASSES["avx2"].environment.items(),
    ("OPENBLAS_CORETYPE", "Haswell"),
    ("FAISS_OPT_LEVEL", "avx2"),
    ("FAISS_SIMD_LEVEL", "AVX2"),
)


def uniform() -> np.ndarray:
    return np.random.default_rng(0).random((200_000, 32), np.float32)


def heavy_tailed() -> np.ndarray:
    """Log-normal features, on scales from a thousandth to ten thousand."""
    rows = np.random.default_rng(0).lognormal(sigma=1.5, size=(200_000, 64))
    return rows * np.logspace(-3, 4, 64)


CASES = {
    "wide-k10": (fashion_mnist, 10, Task()),
    "k16384": (lambda: overlapping_blobs(65_536, 32, 4096, np.float32), 16_384, Task()),
    "one-feature": (lambda: overlapping_blobs(1_000_000, 1, 16, np.float64), 16, Task()),
    "uniform": (uniform, 100, Task()),
    "heavy-tailed": (heavy_tailed, 64, Task()),
    "convergence": (lambda: overlapping_blobs(200_000, 16, 32, np.float64), 32, Task(1000)),
    "one-thread": (*WORKLOADS["blobs-128"], Task(settings=ONE_THREAD)),
} | {
    # scikit-learn-intelex cannot be held to AVX2.
    f"avx2-{name}": (*workload, Task(settings=AVX2, left_out=("intelex",)))
    for name, workload in WORKLOADS.items()
}

if __name__ == "__main__":
    race_all(CASES)
