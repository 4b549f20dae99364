"""`KMeansConstrained` beside the k-means-constrained package, each with its ten starts.

python benchmarks/constrained.py [WORKLOAD ...]

The peer runs its starts in parallel, once, since it takes minutes. It is not run on the workloads
where its graph of rows times clusters would take hours. The SSE is measured here, from the labels.
"""

import sys
import tracemalloc
from collections.abc import Callable
from typing import Any

import joblib
import k_means_constrained as peer
import numpy as np
from contenders import THREADS
from sklearn.datasets import load_digits, make_blobs
from timing import best_time, once
from workloads import overlapping_blobs

from centroidal import KMeansConstrained

MOST_PEER_EDGES = 10**6
# name: (rows, k, the share by which a size may differ from the mean)
WORKLOADS: dict[str, tuple[Callable[[], np.ndarray], int, float]] = {
    "blobs": (lambda: make_blobs(20_000, 8, centers=20, random_state=0)[0], 20, 0.1),
    "overlapping": (lambda: overlapping_blobs(20_000, 8, 20, np.float64), 20, 0),
    "territories": (lambda: make_blobs([1500, 800, 400, 200, 100], random_state=0)[0], 30, 0),
    "digits": (lambda: load_digits().data, 10, 0.05),
    "many": (lambda: overlapping_blobs(30_000, 8, 30, np.float64), 300, 0),
    "million": (lambda: overlapping_blobs(10**6, 8, 20, np.float32), 20, 0),
}


def sse(X: np.ndarray, model: Any) -> float:
    sizes = np.bincount(model.labels_, minlength=model.n_clusters)
    assert model.size_min <= sizes.min() <= sizes.max() <= model.size_max
    return float(np.square(X - model.cluster_centers_[model.labels_], dtype=np.float64).sum())


def compare(name: str) -> None:
    make, k, play = WORKLOADS[name]
    X = make()
    least, most = int(len(X) / k * (1 - play)), int(np.ceil(len(X) / k * (1 + play)))
    ours = KMeansConstrained(k, least, most, random_state=0, n_threads=THREADS)
    seconds = best_time(lambda: ours.fit(X))
    tracemalloc.start()
    ours.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    versus = "not run | |"
    if len(X) * k <= MOST_PEER_EDGES:
        theirs = peer.KMeansConstrained(k, least, most, random_state=0, n_jobs=THREADS)
        with joblib.parallel_config(max_nbytes=None):  # It fails on joblib's read-only maps.
            their_seconds, _ = once(theirs.fit, X)
        versus = f"{their_seconds:.1f} | {their_seconds / seconds:.0f}x "
        versus += f"| {sse(X, ours) / sse(X, theirs) - 1:+.3%}"
    print(
        f"| {name} | {len(X):,} x {X.shape[1]} | {k} | {least:,} to {most:,} "
        f"| {peak / 1e6:.0f} | {seconds:.2f} | {versus} |",
        flush=True,
    )


if __name__ == "__main__":
    print("| workload | shape | k | sizes | our MB | ours, s | peer, s | speed-up | our SSE |")
    print("|---" * 9 + "|")
    for workload in sys.argv[1:] or WORKLOADS:
        compare(workload)
