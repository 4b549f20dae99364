"""Other distances, sparse rows and mini-batches, each beside its yardstick.

python benchmarks/variants.py [cosine | manhattan | sparse | minibatch ...]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from contenders import ITERATIONS
from scipy.spatial.distance import cdist
from sklearn import cluster
from timing import best_time, once
from workloads import WORKLOADS, distinct_start, overlapping_blobs, tf_idf_like

from centroidal import MiniBatchKMeans, kmeans

LARGE = [name for name in WORKLOADS if name != "small"]


def lloyd(X: Any, start: np.ndarray, metric: str = "euclidean") -> Callable[[], Any]:
    return partial(kmeans, X, len(start), init=start, max_iter=ITERATIONS, tol=0, metric=metric)


def cosine() -> None:
    """Against Euclidean on the same rows, and on them normalised, which is the same problem."""
    for name in LARGE[1:]:  # Many pixels are black, and have no direction.
        X = WORKLOADS[name][0]()
        unit = X / np.linalg.norm(X, axis=1, keepdims=True)
        fits = [
            lloyd(rows, distinct_start(rows, WORKLOADS[name][1]), metric)
            for rows, metric in ((X, "cosine"), (X, "euclidean"), (unit, "euclidean"))
        ]
        ours, plain, normalised = np.min([[once(fit)[0] for fit in fits] for _ in range(7)], axis=0)
        print(
            f"cosine, {name}: {ours * 1e3:.0f} ms, {ours / plain - 1:+.0%} on Euclidean, "
            f"{ours / normalised - 1:+.0%} on Euclidean of the normalised rows",
            flush=True,
        )


def numpy_kmedians(X: np.ndarray, centers: np.ndarray) -> np.ndarray:
    for _ in range(ITERATIONS):
        labels = cdist(X, centers, "cityblock").argmin(axis=1)
        centers = np.array([np.median(X[labels == j], axis=0) for j in range(len(centers))])
    return centers


def manhattan() -> None:
    from pyclustering.cluster.kmedians import kmedians
    from pyclustering.utils.metric import distance_metric, type_metric

    X = overlapping_blobs(200_000, 16, 32, np.float64)
    start, metric = distinct_start(X, 32), distance_metric(type_metric.MANHATTAN)
    fit = lloyd(X, start, "manhattan")
    ours = best_time(fit)
    baseline, centers = once(partial(numpy_kmedians, X, start))
    np.testing.assert_allclose(fit().cluster_centers, centers)
    peer = kmedians(X.tolist(), start.tolist(), 0, metric=metric, itermax=ITERATIONS)
    print(
        f"manhattan, 200,000 x 16, k=32: {ours:.3f} s against NumPy's {baseline:.2f} s "
        f"and pyclustering's {once(peer.process)[0]:.2f} s",
        flush=True,
    )


def sparse() -> None:
    X = tf_idf_like()
    start = X[:100].toarray()
    kmeans(X[:1000], 5)
    ours, result = once(lloyd(X, start))
    theirs, peer = once(lambda: cluster.KMeans(100, init=start, max_iter=ITERATIONS, tol=0).fit(X))
    print(
        f"sparse, {X.nnz / X.shape[0]:.0f} a row: {ours:.1f} s against scikit-learn's "
        f"{theirs:.1f} s; SSE {result.inertia:.1f} and {peer.inertia_:.1f}",
        flush=True,
    )


def minibatch() -> None:
    for name in LARGE:
        X, k = WORKLOADS[name][0](), WORKLOADS[name][1]
        MiniBatchKMeans(k).fit(X)
        outcomes = np.empty((2, 3, 2))
        for side, kind in enumerate((MiniBatchKMeans, cluster.MiniBatchKMeans)):
            for seed in range(3):
                seconds, model = once(partial(kind(k, random_state=seed).fit, X))
                offsets = X - model.cluster_centers_[model.labels_]
                outcomes[side, seed] = (
                    seconds,
                    np.square(offsets, out=offsets).sum(dtype=np.float64),
                )
        (ours, sse), (theirs, peer_sse) = outcomes.mean(axis=1)
        print(
            f"mini-batch, {name}: {ours * 1e3:.0f} ms against {theirs * 1e3:.0f} ms, "
            f"{theirs / ours:.1f}x; SSE {sse / peer_sse - 1:+.2%}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cosine, manhattan, sparse, minibatch)}
    for part in sys.argv[1:] or parts:
        parts[part]()
