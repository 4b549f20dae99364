"""The cases that a fast path tends to neglect, beside the same peers as in speed.py.

python benchmarks/corners.py [CASE ...]
"""

import numpy as np
from speed import Task, race_all
from workloads import WORKLOADS, fashion_mnist, overlapping_blobs

ONE_THREAD = tuple((f"{name}_THREADS", "1") for name in ("BENCH", "OMP_NUM", "OPENBLAS_NUM"))
# scikit-learn-intelex has no such switch, so it keeps whatever it finds.
AVX2 = (
    ("NUMBA_CPU_NAME", "x86-64-v3"),
    ("NUMBA_CPU_FEATURES", "+avx,+avx2,+fma,+bmi,+bmi2"),
    ("OPENBLAS_CORETYPE", "Haswell"),
    ("FAISS_OPT_LEVEL", "avx2"),
    ("FAISS_SIMD_LEVEL", "AVX2"),
)


def uniform() -> np.ndarray:
    return np.random.default_rng(0).random((200_000, 32), np.float32)


def heavy_tailed(n_features: int) -> np.ndarray:
    """Log-normal features, on scales from a thousandth to ten thousand."""
    rows = np.random.default_rng(0).lognormal(sigma=1.5, size=(200_000, n_features))
    return rows * np.logspace(-3, 4, n_features)


CASES = {
    "wide-k2": (fashion_mnist, 2, Task()),
    "wide-k10": (fashion_mnist, 10, Task()),
    "k16384": (lambda: overlapping_blobs(65_536, 32, 4096, np.float32), 16_384, Task()),
    "one-feature": (lambda: overlapping_blobs(1_000_000, 1, 16, np.float64), 16, Task()),
    "uniform": (uniform, 100, Task()),
    "heavy-tailed-16": (lambda: heavy_tailed(16), 64, Task()),
    "heavy-tailed-64": (lambda: heavy_tailed(64), 64, Task()),
    "convergence": (lambda: overlapping_blobs(200_000, 16, 32, np.float64), 32, Task(1000)),
    "predict-one": (*WORKLOADS["blobs-16"], Task(1, n_predicted=1)),
    "predict-million": (*WORKLOADS["blobs-16"], Task(1, n_predicted=1_000_000)),
    "one-thread-16": (*WORKLOADS["blobs-16"], Task(settings=ONE_THREAD)),
    "one-thread-128": (*WORKLOADS["blobs-128"], Task(settings=ONE_THREAD)),
    "avx2-16": (*WORKLOADS["blobs-16"], Task(settings=AVX2)),
    "avx2-128": (*WORKLOADS["blobs-128"], Task(settings=AVX2)),
}

if __name__ == "__main__":
    race_all(CASES)
