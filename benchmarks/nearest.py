"""`nearest_centers` beside faiss's flat search, on correlated float32 vectors.

python benchmarks/nearest.py [WORKLOAD ...]

faiss's index is built beforehand. It ranks in float32, so a few of its close calls differ.
Through run.py, its OpenBLAS is told what processor this is.
"""

import sys
from functools import partial

import faiss
import numpy as np
from contenders import THREADS
from threadpoolctl import threadpool_limits
from timing import best_time

from centroidal import KMeans

# name: (rows, features, centres)
WORKLOADS = {
    "narrow": (200_000, 128, 1024),
    "wide": (100_000, 768, 1024),
    "many": (20_000, 384, 16_384),
    "query": (1, 384, 4096),
}
COUNTS = (1, 8, 64)


def correlated(n_rows: int, n_features: int) -> np.ndarray:
    """The variance along the ith axis falls as 1 / i, as in many embeddings."""
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(n_features, n_features)))[0]
    mixing = (axes / np.sqrt(np.arange(1, n_features + 1))[:, None]).astype(np.float32)
    return random.standard_normal((n_rows, n_features), np.float32) @ mixing


def compare(name: str) -> None:
    n_rows, n_features, k = WORKLOADS[name]
    X, sample = np.split(correlated(n_rows + 8 * k, n_features), [n_rows])
    model = KMeans(k, init=sample[:k], max_iter=3, n_threads=THREADS).fit(sample)
    index = faiss.IndexFlatL2(n_features)
    index.add(model.cluster_centers_)
    for n in COUNTS:
        some = X[:2000]
        same = np.mean(model.nearest_centers(some, n)[1] == index.search(some, n)[1])
        ours = best_time(partial(model.nearest_centers, X, n))
        theirs = best_time(partial(index.search, X, n))
        print(
            f"| {n_rows:,} x {n_features} | {k:,} | {n} | {ours * 1e3:,.2f} | {theirs * 1e3:,.2f} "
            f"| {theirs / ours:.1f}x | {same:.3%} |",
            flush=True,
        )


if __name__ == "__main__":
    print("| shape | centres | n | ours, ms | faiss, ms | speed-up | same indices |")
    print("|---" * 7 + "|")
    faiss.omp_set_num_threads(THREADS)
    with threadpool_limits(THREADS):
        for workload in sys.argv[1:] or WORKLOADS:
            compare(workload)
