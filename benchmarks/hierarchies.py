"""Time hierarchies beside fastcluster, distances included, and check that the trees agree.

python benchmarks/hierarchies.py [METHOD ... | pairwise-median | large]
"""

import sys
import tracemalloc

import fastcluster
import numpy as np
from contenders import THREADS
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import cdist
from timing import best_time, once
from workloads import overlapping_blobs

from centroidal.hierarchy.cutting import cut
from centroidal.hierarchy.linkage import linkage

BY_POINTS = ("ward", "centroid", "median")


def ours(X: np.ndarray, method: str) -> np.ndarray:
    return linkage(X, method, n_threads=THREADS)


def beside_fastcluster(method: str) -> bool:
    X = overlapping_blobs(15_000, 16, 32, np.float64)
    tree, seconds = ours(X, method), best_time(lambda: ours(X, method))
    routes = [fastcluster.linkage] + [fastcluster.linkage_vector] * (method in BY_POINTS)
    peer, expected = min((once(route, X, method) for route in routes * 2), key=lambda run: run[0])
    same = np.allclose(tree, expected, rtol=1e-10, atol=0)
    print(
        f"{method:15} 15,000 x 16 {seconds:7.3f} s   fastcluster {peer:6.3f} s   "
        f"{peer / seconds:4.1f}x   same tree: {same}",
        flush=True,
    )
    return same


def pairwise_median() -> bool:
    X = overlapping_blobs(5000, 16, 32, np.float64)
    ours(X[:100], "pairwise-median")
    seconds, tree = once(ours, X, "pairwise-median")
    halves = cut(tree, 2) == 0
    right = bool(np.isclose(tree[-1, 2], np.median(cdist(X[halves], X[~halves]))))
    print(f"pairwise-median  5,000 x 16 {seconds:7.3f} s   last height as defined: {right}")
    return right


def large() -> bool:
    X, valid = overlapping_blobs(100_000, 16, 32, np.float64), True
    for method in BY_POINTS:
        ours(X[:100], method)
        tracemalloc.start()
        seconds, tree = once(ours, X, method)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        valid &= is_valid_linkage(tree)
        print(f"{method:14} 100,000 x 16 {seconds:7.3f} s   {peak / 1e6:.0f} MB", flush=True)
    return valid


if __name__ == "__main__":
    alone = {"pairwise-median": pairwise_median, "large": large}
    names = sys.argv[1:] or ["complete", "average", "weighted", *BY_POINTS, *alone]
    right = [alone[name]() if name in alone else beside_fastcluster(name) for name in names]
    sys.exit(0 if all(right) else "centroidal gave a wrong tree")
