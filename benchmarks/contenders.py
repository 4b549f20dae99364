"""Each library's 20 Lloyd iterations on all rows, timed in a process of its own.

python benchmarks/contenders.py NAME FOLDER
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

ITERATIONS = 20
THREADS = int(os.environ.get("BENCH_THREADS", "2"))

# A fit is timed. What it returns gives the centres and labels afterwards, untimed.
Fit = Callable[[], Callable[[], tuple[np.ndarray, np.ndarray]]]


def _estimator(kind: type, X: np.ndarray, start: np.ndarray, **options: str) -> Fit:
    def fit() -> Callable[[], tuple[np.ndarray, np.ndarray]]:
        model = kind(len(start), init=start, n_init=1, max_iter=ITERATIONS, tol=0, **options).fit(X)
        return lambda: (model.cluster_centers_, model.labels_)

    return fit


def centroidal(X: np.ndarray, start: np.ndarray) -> Fit:
    from centroidal import KMeans

    return _estimator(KMeans, X, start)


def sklearn_lloyd(X: np.ndarray, start: np.ndarray) -> Fit:
    from sklearn.cluster import KMeans

    return _estimator(KMeans, X, start)


def sklearn_elkan(X: np.ndarray, start: np.ndarray) -> Fit:
    from sklearn.cluster import KMeans

    return _estimator(KMeans, X, start, algorithm="elkan")


def intelex(X: np.ndarray, start: np.ndarray) -> Fit:
    from sklearnex.cluster import KMeans

    return _estimator(KMeans, X, start)


def faiss(X: np.ndarray, start: np.ndarray) -> Fit:
    import faiss

    X, start = X.astype(np.float32), start.astype(np.float32)

    def fit() -> Callable[[], tuple[np.ndarray, np.ndarray]]:
        model = faiss.Kmeans(
            X.shape[1],
            len(start),
            niter=ITERATIONS,
            min_points_per_centroid=1,
            max_points_per_centroid=len(X),
        )
        model.train(X, init_centroids=start)
        return lambda: (model.centroids, model.assign(X)[1])

    return fit


def superkmeans(X: np.ndarray, start: np.ndarray) -> Fit:
    """It takes no starting centres, and draws random rows of its own."""
    from superkmeans import SuperKMeans

    def fit() -> Callable[[], tuple[np.ndarray, np.ndarray]]:
        model = SuperKMeans(
            len(start),
            X.shape[1],
            hierarchical=False,
            iters=ITERATIONS,
            sampling_fraction=1.0,
            max_points_per_cluster=len(X),
            n_threads=THREADS,
            early_termination=False,
        )
        centers = model.train(X)
        return lambda: (centers, model.assign(X, centers))

    return fit


CONTENDERS = {
    function.__name__: function
    for function in (centroidal, sklearn_lloyd, sklearn_elkan, intelex, faiss, superkmeans)
}


def best_time(action: Callable[[], object], seconds: float = 2.0) -> float:
    """The fastest of at least three calls, and of as many more as fit into `seconds`."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    fit = CONTENDERS[name](np.load(folder / "rows.npy"), np.load(folder / "start.npy"))
    centers, labels = fit()()
    np.savez(folder / "outcome.npz", centers=centers, labels=labels)
    print(json.dumps(best_time(fit)))
