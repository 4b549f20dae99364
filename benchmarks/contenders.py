"""Each library's Lloyd iterations on all rows, timed in a process of its own.

python benchmarks/contenders.py NAME FOLDER ITERATIONS
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import best_time

ITERATIONS = 20
THREADS = int(os.environ.get("BENCH_THREADS", "2"))
_LONG_FIT = 2.0  # seconds

# A fit gives the centres and a way to label rows. Only an estimator's includes its own labels.
Model = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray], np.ndarray | None]
Fit = Callable[[], Model]


def _estimator(kind: type, X: np.ndarray, start: np.ndarray, n_iter: int, **options: str) -> Fit:
    def fit() -> Model:
        model = kind(len(start), init=start, n_init=1, max_iter=n_iter, tol=0, **options).fit(X)
        return model.cluster_centers_, model.predict, model.labels_

    return fit


def centroidal(X: np.ndarray, start: np.ndarray, n_iter: int) -> Fit:
    from centroidal import KMeans

    return _estimator(KMeans, X, start, n_iter)


def sklearn_lloyd(X: np.ndarray, start: np.ndarray, n_iter: int) -> Fit:
    from sklearn.cluster import KMeans

    return _estimator(KMeans, X, start, n_iter)


def sklearn_elkan(X: np.ndarray, start: np.ndarray, n_iter: int) -> Fit:
    from sklearn.cluster import KMeans

    return _estimator(KMeans, X, start, n_iter, algorithm="elkan")


def intelex(X: np.ndarray, start: np.ndarray, n_iter: int) -> Fit:
    from sklearnex.cluster import KMeans

    return _estimator(KMeans, X, start, n_iter)


def faiss(X: np.ndarray, start: np.ndarray, n_iter: int) -> Fit:
    import faiss

    def fit() -> Model:
        model = faiss.Kmeans(
            X.shape[1],
            len(start),
            niter=n_iter,
            min_points_per_centroid=1,
            max_points_per_centroid=len(X),
        )
        model.train(X, init_centroids=start)
        return model.centroids, lambda rows: model.index.search(rows, 1)[1], None

    return fit


def superkmeans(X: np.ndarray, start: np.ndarray, n_iter: int) -> Fit:
    """It takes no starting centres, and draws random rows of its own."""
    from superkmeans import SuperKMeans

    def fit() -> Model:
        model = SuperKMeans(
            len(start),
            X.shape[1],
            hierarchical=False,
            iters=n_iter,
            sampling_fraction=1.0,
            max_points_per_cluster=len(X),
            n_threads=THREADS,
            early_termination=False,
        )
        centers = model.train(X)
        return centers, lambda rows: model.assign(rows, centers), None

    return fit


SINGLE_PRECISION = ("faiss", "superkmeans")  # They are not charged for the conversion.
CONTENDERS = {
    function.__name__: function
    for function in (centroidal, sklearn_lloyd, sklearn_elkan, intelex, faiss, superkmeans)
}


def _main(name: str, folder: Path, n_iter: int) -> float:
    dtype = np.float32 if name in SINGLE_PRECISION else None
    X, start = (np.asarray(np.load(folder / file), dtype) for file in ("rows.npy", "start.npy"))
    fit, began = CONTENDERS[name](X, start, n_iter), time.perf_counter()
    centers, predict, labels = fit()
    first_time = time.perf_counter() - began
    labels = predict(X) if labels is None else labels
    np.savez(folder / "outcome.npz", centers=centers, labels=np.ravel(labels))
    # Peers have nothing to compile, and warming up is a trifle beside so long a fit.
    return first_time if first_time > _LONG_FIT and name != "centroidal" else best_time(fit, 1)


if __name__ == "__main__":
    print(_main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))
