"""HDBSCAN beside its peers, default against default.

python benchmarks/hdbscans.py [WORKLOAD ...] [--shrink N] [--peers NAME ...]
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from timing import best_time, once
from workloads import overlapping_blobs, tf_idf_like

from centroidal import HDBSCAN

_LONG_FIT = 3.0  # seconds; a longer one is not repeated


class Workload(NamedTuple):
    make: Callable[[int], Any]
    n_rows: int
    peers: str  # those that take the input, and finish within minutes
    options: dict[str, Any] = {}  # noqa: RUF012


def apart(n_features: int, centers: int = 20) -> Callable[[int], np.ndarray]:
    return lambda n_rows: make_blobs(n_rows, n_features, centers=centers, random_state=0)[0]


def overlapping(n_features: int, dtype: type = np.float64) -> Callable[[int], np.ndarray]:
    return lambda n_rows: overlapping_blobs(n_rows, n_features, 20, dtype)


def table(n_rows: int) -> np.ndarray:
    return cdist(X := apart(8)(n_rows), X)


TREES, ALL = "fast_hdbscan hdbscan quitefastmst", "fast_hdbscan hdbscan scikit-learn quitefastmst"
TABLES = "hdbscan scikit-learn"
WORKLOADS = {
    "500k-2": Workload(apart(2), 500_000, TREES),
    "500k-2-overlapping": Workload(overlapping(2), 500_000, TREES),
    "100k-5": Workload(apart(5), 100_000, TREES),
    "100k-5-overlapping": Workload(overlapping(5), 100_000, TREES),
    "10k-384": Workload(apart(384), 10_000, "scikit-learn"),
    "10k-384-overlapping": Workload(overlapping(384, np.float32), 10_000, "scikit-learn"),
    "10k-384-200-blobs": Workload(apart(384, 200), 10_000, "scikit-learn"),
    "100-2": Workload(apart(2, 3), 100, ALL),
    "2k-8": Workload(overlapping(8), 2000, ALL),
    "20k-1": Workload(overlapping(1), 20_000, "fast_hdbscan hdbscan scikit-learn"),
    "20k-16": Workload(overlapping(16), 20_000, ALL),
    "10k-64": Workload(overlapping(64), 10_000, f"{TABLES} quitefastmst"),
    "200-5000": Workload(apart(5000, 4), 200, TABLES),
    "repeats": Workload(lambda n_rows: apart(3)(n_rows).round(), 20_000, ALL),
    "large-clusters": Workload(apart(2), 100_000, TREES, {"min_cluster_size": 200}),
    "manhattan": Workload(apart(5), 20_000, TABLES, {"metric": "manhattan"}),
    "canberra": Workload(apart(10), 4000, TABLES, {"metric": "canberra"}),
    "precomputed": Workload(table, 4000, TABLES, {"metric": "precomputed"}),
    "text": Workload(tf_idf_like, 5000, "scikit-learn", {"metric": "cosine"}),
}


def peer(name: str, X: Any, options: dict[str, Any]) -> Callable[[], Any]:
    """A call that gives labels, or for quitefastmst the bare tree."""
    if name == "quitefastmst":
        from quitefastmst import mst_euclid

        return partial(mst_euclid, X, M=options.get("min_cluster_size", 5) - 1)
    if name == "scikit-learn":
        return partial(cluster.HDBSCAN(copy=True, **options).fit_predict, X)
    return partial(__import__(name).HDBSCAN(**options).fit_predict, X)


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    seconds, result = once(call)
    return seconds if seconds > _LONG_FIT else best_time(call, 1), result


def race(name: str, shrink: int, chosen: list[str]) -> None:
    make, n_rows, peers, options = WORKLOADS[name]
    X = make(max(n_rows // shrink, 2 * options.get("min_cluster_size", 50)))
    HDBSCAN(**options).fit(X)
    ours, labels = timed(partial(HDBSCAN(**options).fit_predict, X))
    print(f"{name:20} ours {ours:.4f}", end="", flush=True)
    for other in (other for other in peers.split() if other in chosen):
        if other == "fast_hdbscan":  # It compiles on its first call.
            peer(other, X[:1000], options)()
        seconds, found = timed(peer(other, X, options))
        agreement = "" if other == "quitefastmst" else f", {adjusted_rand_score(labels, found):.2f}"
        print(f"  {other} {seconds:.3f} ({seconds / ours:.1f}x{agreement})", end="", flush=True)
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this")
    parser.add_argument("--peers", nargs="*", default=ALL.split(), choices=ALL.split())
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("HDBSCAN: seconds (how many times ours, adjusted Rand index against our labels)")
    print("The hdbscan packages do not count a row among its own min_samples.")
    for workload in arguments.workloads or WORKLOADS:
        race(workload, arguments.shrink, arguments.peers)
