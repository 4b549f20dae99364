"""DBSCAN and single linkage beside their peers, and how well eps="auto" does.

python benchmarks/density.py [speed] [gps] [single] [auto]
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from contenders import THREADS
from public_data import labelled
from sklearn import cluster
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from timing import best_time, once
from workloads import overlapping_blobs

from centroidal.density.dbscan import dbscan
from centroidal.estimators.dbscan import DBSCAN
from centroidal.hierarchy.linkage import linkage

SHAPES = ("atom", "target", "spiral", "aggregation", "jain", "compound", "flame", "wingnut")


def apart(n_rows: int, n_features: int) -> np.ndarray:
    return make_blobs(n_rows, n_features, centers=20, random_state=0)[0]


def speed() -> None:
    import dbscan as package

    print("DBSCAN, min_samples=5: seconds, and how many times ours")
    for name, X, eps in (
        ("1M x 2, overlapping", overlapping_blobs(1_000_000, 2, 20, np.float64), 0.01),
        ("1M x 2, apart", apart(1_000_000, 2), 0.03),
        ("50,000 x 64, overlapping", overlapping_blobs(50_000, 64, 20, np.float64), 8.5),
        ("50,000 x 64, apart", apart(50_000, 64), 8.5),
    ):
        model = DBSCAN(eps, n_threads=THREADS)
        ours = best_time(partial(model.fit, X), 1)
        seconds, peer = once(partial(cluster.DBSCAN(eps, n_jobs=THREADS).fit, X))
        assert np.array_equal(model.labels_, peer.labels_)
        assert np.array_equal(model.core_sample_indices_, peer.core_sample_indices_)
        line = f"{name:26} ours {ours:.3f}  scikit-learn {seconds:.2f} ({seconds / ours:.0f}x)"
        if X.shape[1] == 2:
            seconds = best_time(partial(package.DBSCAN, X, eps, 5), 1)
            line += f"  dbscan {seconds:.2f} ({seconds / ours:.1f}x)"
        print(line, flush=True)


def gps() -> None:
    print("DBSCAN on 20,000 GPS points, min_samples=5: seconds, and how many times ours")
    spread = np.random.default_rng(0).uniform([40, 0], [50, 15], (20_000, 2))
    towns = make_blobs(20_000, 2, centers=200, cluster_std=0.03, random_state=0)[0] / 2 + [45, 7]
    for name, degrees, km in (("evenly spread", spread, 8), ("200 towns", towns, 1)):
        X, options = np.radians(degrees), {"eps": km / 6371, "metric": "haversine"}
        model, peer = (
            DBSCAN(n_threads=THREADS, **options),
            cluster.DBSCAN(n_jobs=THREADS, **options),
        )
        ours, seconds = (best_time(partial(each.fit, X), 1) for each in (model, peer))
        assert np.array_equal(model.labels_, peer.labels_)
        print(f"{name:26} ours {ours:.4f}  scikit-learn {seconds:.3f} ({seconds / ours:.0f}x)")


def single() -> None:
    from quitefastmst import mst_euclid

    def heights(X: np.ndarray) -> np.ndarray:
        return linkage(X, "single", n_threads=THREADS)[:, 2]

    print("Single linkage: seconds, and how many times ours")
    for n_rows, n_features in ((15_000, 16), (1_000_000, 2)):
        overlapping = overlapping_blobs(n_rows, n_features, 20, np.float64)
        for name, X in (("overlapping", overlapping), ("apart", apart(n_rows, n_features))):
            np.testing.assert_allclose(heights(X), mst_euclid(X)[0], rtol=1e-12)
            ours, peer = (best_time(partial(action, X), 1) for action in (heights, mst_euclid))
            label = f"{n_rows:,} x {n_features}, {name}"
            print(f"{label:27} ours {ours:.3f}  quitefastmst {peer:.2f} ({peer / ours:.1f}x)")
    seconds, _ = once(partial(heights, overlapping_blobs(100_000, 16, 20, np.float64)))
    print(f"{'100,000 x 16, overlapping':27} ours {seconds:.3f}")


def generated(make: Callable[..., Any], stray: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Jittered shapes, and a share of rows spread evenly around them."""
    for seed in range(1000, 1012):
        n_rows, jitter = (300, 750, 1500, 3000)[seed % 4], (0.04, 0.06, 0.08)[seed % 3]
        X, truth = make(n_rows, noise=jitter, random_state=seed)
        box = X.min(axis=0) - 0.3, X.max(axis=0) + 0.3
        strays = np.random.default_rng(seed).uniform(*box, (int(stray * n_rows), 2))
        yield np.vstack((X, strays)), np.append(truth, np.full(len(strays), -1))


def auto_and_best(X: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    result = dbscan(X, "auto")
    trials = result.eps * np.geomspace(0.25, 4, 81)
    best = max(adjusted_rand_score(truth, dbscan(X, eps).labels) for eps in trials)
    return adjusted_rand_score(truth, result.labels), best


def auto() -> None:
    print('eps="auto": sets that reach an adjusted Rand index of 0.9, of those where some eps does')
    for name, make in (("moons", make_moons), ("rings", partial(make_circles, factor=0.5))):
        for stray in (0, 0.05, 0.1):
            scores = [auto_and_best(X, truth) for X, truth in generated(make, stray)]
            reached, possible = (np.array(scores) >= 0.9).sum(axis=0)
            print(f"{name}, {stray:.0%} stray rows: {reached} of {possible}", flush=True)
    for name in SHAPES:
        print("{:12} auto {:.3f}  best eps {:.3f}".format(name, *auto_and_best(*labelled(name))))


if __name__ == "__main__":
    for part in (speed, gps, single, auto):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
