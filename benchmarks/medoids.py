"""k-medoids beside the `kmedoids` package's FasterPAM, on given distances and from rows.

python benchmarks/medoids.py [WORKLOAD ...]

The peer's time is that of its fastest setting, and its loss that of its best. Both sides are means
over the same number of seeds. From rows, the peer takes its distances from scikit-learn.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import kmedoids as peer
import numpy as np
from contenders import THREADS
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances
from timing import best_time, once
from workloads import overlapping_blobs, tf_idf_like

from centroidal.partition.medoids.fit import kmedoids

SEEDS = range(5)
# name: (rows, k, metric)
WORKLOADS: dict[str, tuple[Callable[[], Any], int, str]] = {
    "small": (lambda: overlapping_blobs(300, 4, 5, np.float64), 5, "euclidean"),
    "digits": (lambda: load_digits().data, 100, "euclidean"),
    "plane": (lambda: overlapping_blobs(4000, 2, 50, np.float64), 50, "euclidean"),
    "blobs": (lambda: overlapping_blobs(8000, 16, 10, np.float32), 10, "euclidean"),
    "manhattan": (lambda: overlapping_blobs(4000, 32, 20, np.float64), 20, "manhattan"),
    "wide": (lambda: overlapping_blobs(4000, 768, 20, np.float32), 20, "cosine"),
    "sparse": (lambda: tf_idf_like(4000), 20, "cosine"),
}


def mean_run(fit: Callable[[int], np.ndarray], table: np.ndarray) -> tuple[float, float]:
    """Seconds, and the loss of the returned medoids as measured here."""
    fit(0)
    seconds, found = once(lambda: [fit(seed) for seed in SEEDS])
    losses = [table[:, medoids].min(axis=1).sum(dtype=np.float64) for medoids in found]
    return seconds / len(SEEDS), float(np.mean(losses))


def ours(X: Any, k: int, metric: str, seed: int) -> np.ndarray:
    return kmedoids(X, k, metric=metric, random_state=seed, n_threads=THREADS).medoid_indices


def theirs(table: np.ndarray, k: int, n_cpu: int, shuffle: bool, seed: int) -> np.ndarray:
    """Without a `random_state` it takes the candidates in order, which is often faster."""
    np.random.seed(seed)  # noqa: NPY002 - the peer's start comes from the global state
    return peer.fasterpam(table, k, random_state=seed if shuffle else None, n_cpu=n_cpu).medoids


def compare(name: str) -> None:
    make, k, metric = WORKLOADS[name]
    X = make()
    table = pairwise_distances(X, metric=metric)
    tabulating = min(
        best_time(partial(pairwise_distances, X, metric=metric, n_jobs=n_jobs), 0.2)
        for n_jobs in (1, THREADS)
    )
    settings = ((1, False), (1, True), (THREADS, True))
    runs = [mean_run(partial(theirs, table, k, *setting), table) for setting in settings]
    their_seconds, their_loss = np.min(runs, axis=0)
    for given, kind, extra in ((table, "precomputed", 0.0), (X, metric, tabulating)):
        seconds, loss = mean_run(partial(ours, given, k, kind), table)
        print(
            f"| {name} | {X.shape[0]:,} x {X.shape[1]:,} | {k} | {kind} | {seconds * 1e3:.1f} "
            f"| {(their_seconds + extra) * 1e3:.1f} | {(their_seconds + extra) / seconds:.1f}x "
            f"| {loss / their_loss - 1:+.3%} |",
            flush=True,
        )


if __name__ == "__main__":
    print("| workload | shape | k | metric | ours, ms | kmedoids, ms | speed-up | our loss |")
    print("|---" * 8 + "|")
    for workload in sys.argv[1:] or WORKLOADS:
        compare(workload)
