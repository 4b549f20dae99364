"""The other methods beside their fastest peers, with default options, on drawn problems.

python benchmarks/methods.py [METHOD ...] [tenfold] [SEED [COUNT]]

With "tenfold", the same problems have ten times the rows.
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import fastcluster
import kmedoids
import numpy as np
import pandas as pd
from defaults import settle
from drawn import Limits, Problem, problems
from notebook import notebook
from quitefastmst import mst_euclid
from scipy.cluster import hierarchy
from sklearn import cluster, metrics, mixture
from sklearn.neighbors import NearestNeighbors
from timing import best_time, once

import centroidal

Race = tuple[str, Callable[[], Any], dict[str, Callable[[], Any]]]  # a title, our call and theirs

_LINKAGES = ("ward", "average", "single", "complete", "ward", "centroid")
_DENSE = ("array", "array", "frame")
_SECONDS, _LONG = 0.1, 1.0
_SCRATCH = tempfile.TemporaryDirectory()


def linkage(problem: Problem, number: int) -> Race:
    X, method = problem.X, _LINKAGES[number % len(_LINKAGES)]
    peers = {"SciPy": hierarchy.linkage, "fastcluster": fastcluster.linkage}
    if method in ("ward", "single", "centroid"):
        peers["fastcluster's vector"] = fastcluster.linkage_vector
    calls = {name: partial(peer, X, method) for name, peer in peers.items()}
    if method == "single":
        calls["quitefastmst"] = lambda: mst_euclid(np.ascontiguousarray(X))
    return method, partial(centroidal.linkage, X, method), calls


def dbscan(problem: Problem, number: int) -> Race:
    """With the eps that makes about four rows in five core rows."""
    import dbscan as package

    X = problem.X
    eps = float(np.quantile(NearestNeighbors().fit(X).kneighbors(X[:200])[0][:, -1], 0.8))
    calls = {"scikit-learn": partial(cluster.DBSCAN(eps).fit, X)}
    if 2 <= X.shape[1] <= 8 and "text" not in problem.kind:  # Its grid is hopeless on more.
        calls["dbscan"] = lambda: package.DBSCAN(np.ascontiguousarray(X, np.float64), eps, 5)
    return "", partial(centroidal.DBSCAN(eps).fit, X), calls


def silhouette(problem: Problem, number: int) -> Race:
    X, labels = problem.X, centroidal.kmeans(problem.X, problem.k, search="none").labels
    calls = {"scikit-learn": partial(metrics.silhouette_score, X, labels)}
    return "", partial(centroidal.silhouette_score, X, labels), calls


def medoids(problem: Problem, number: int) -> Race:
    X, k, _ = problem
    calls = {"kmedoids": lambda: kmedoids.fasterpam(metrics.pairwise_distances(X), k)}
    return "", partial(centroidal.KMedoids(k, random_state=0).fit, X), calls


def hdbscan(problem: Problem, number: int) -> Race:
    import fast_hdbscan

    X = problem.X
    calls = {"scikit-learn": partial(cluster.HDBSCAN(copy=True).fit, X)}
    if X.shape[1] <= 20:  # Its tree is made for few features.
        fast_hdbscan.HDBSCAN().fit(np.array(X, order="C")[:100])  # It compiles.
        calls = calls if len(X) < 2000 else {}
        calls["fast_hdbscan"] = lambda: fast_hdbscan.HDBSCAN().fit(np.array(X, order="C"))
    return "", partial(centroidal.HDBSCAN().fit, X), calls


def mixtures(problem: Problem, number: int) -> Race:
    X, k = problem.X.astype(np.float64), problem.k  # In float32 the peer's covariances collapse.
    kind = ("full", "tied", "full", "diag")[number % 4]
    ours, theirs = (
        library.GaussianMixture(k, covariance_type=kind, random_state=0)
        for library in (centroidal, mixture)
    )
    return kind, partial(ours.fit, X), {"scikit-learn": partial(theirs.fit, X)}


def constrained(problem: Problem, number: int) -> Race:
    import k_means_constrained as package

    (X, k, _), play = problem, (0.0, 0.1, 0.5)[number % 3]
    sizes = int(len(X) / k * (1 - play)), int(np.ceil(len(X) / k * (1 + play)))
    ours, theirs = (
        library.KMeansConstrained(k, *sizes, random_state=0) for library in (centroidal, package)
    )
    calls = {"k-means-constrained": partial(theirs.fit, np.array(X, np.float64))}
    return f"±{play:.0%}", partial(ours.fit, X), calls


def univariate(problem: Problem, number: int) -> Race:
    from ckmeans import ckmeans

    X, k, _ = problem
    calls = {"ckmeans": partial(ckmeans, X[:, 0].astype(np.float64), k)}
    return "", partial(centroidal.kmeans, X, k), calls


def index(problem: Problem, number: int) -> Race:
    """Centres for an index, and every row's label."""
    import faiss

    X, k = problem.X.astype(np.float32), problem.k

    def train() -> Any:
        model = faiss.Kmeans(X.shape[1], k, min_points_per_centroid=1)
        model.train(X)
        return model.index.search(X, 1)

    return "", partial(centroidal.kmeans, X, k, random_state=0), {"faiss": train}


def nearest(problem: Problem, number: int) -> Race:
    import faiss

    X, n = problem.X.astype(np.float32), (1, 8, 32)[number % 3]
    model = centroidal.KMeans(problem.k, init=X[: problem.k], max_iter=2).fit(X[: 8 * problem.k])
    (flat := faiss.IndexFlatL2(X.shape[1])).add(model.cluster_centers_)
    return f"n={n}", partial(model.nearest_centers, X, n), {"faiss": partial(flat.search, X, n)}


def _table(problem: Problem, number: int) -> tuple[str, pd.DataFrame]:
    """In every other table, a third of the columns are categories."""
    table = problem.X.round(4)
    for name in table.columns[2::3] if number % 2 else ():
        table[name] = pd.qcut(table[name], 4, [*"wxyz"]).astype(str)
    return "mixed" * (number % 2), table


def segment(problem: Problem, number: int) -> Race:
    title, table = _table(problem, number)
    return title, partial(centroidal.segment, table), {"a notebook": partial(notebook, table)}


def command(problem: Problem, number: int) -> Race:
    (title, table), folder = _table(problem, number), Path(_SCRATCH.name)
    table.to_csv(file := folder / "table.csv", index=False)
    run = partial(subprocess.run, check=True, capture_output=True)
    ours = [sys.executable, "-m", "centroidal", "cluster", file, "--out", folder / "out"]
    theirs = [sys.executable, Path(__file__).with_name("notebook.py"), file, folder]
    return title, partial(run, ours), {"a notebook": partial(run, theirs)}


# The limits keep the peers within seconds. For several, work grows with the square of the rows.
_TABLES = Limits((100, 5000), (2, 40), (2, 12), forms=("frame",))
_VECTORS = Limits((2000, 100_000), (32, 1024), (64, 4096), products=3e9, forms=("array",))
_PARTS = {
    linkage: Limits((100, 10_000), (1, 2000), (2, 100), cells=2e6, forms=_DENSE),
    dbscan: Limits((100, 200_000), (1, 2000), (2, 100), cells=2e6),
    silhouette: Limits((100, 20_000), (1, 4000), (2, 100), cells=8e6),
    medoids: Limits((100, 10_000), (1, 4000), (2, 100), cells=8e6),
    hdbscan: Limits((100, 20_000), (1, 500), (2, 100), cells=1e5, forms=_DENSE),
    mixtures: Limits((100, 50_000), (1, 50), (2, 20), products=2e6, forms=_DENSE),
    constrained: Limits((100, 1000), (1, 100), (2, 10), forms=_DENSE),
    univariate: Limits((100, 300_000), (1, 1), (2, 50), forms=("array",)),
    index: _VECTORS,
    nearest: _VECTORS,
    segment: _TABLES,
    command: _TABLES,
}
_TENFOLD = (*_PARTS,)[4:]  # On the others, the peers would run out of memory or take minutes.


def seconds_of(call: Callable[[], Any]) -> float:
    settle()
    first = once(call)[0]
    return first if first > _LONG else min(first, best_time(call, _SECONDS))


def report(part: Callable[[Problem, int], Race], seed: int, count: int, factor: int) -> None:
    ratios = []
    for number, problem in enumerate(problems(seed, count, _PARTS[part], factor)):
        title, call, peers = part(problem, number)
        call()  # Load or compile its kernels.
        ours = seconds_of(call)
        theirs, name = min((seconds_of(peer), name) for name, peer in peers.items())
        ratios.append(theirs / ours)
        print(
            f"{number:3} {problem} {title:9} {ours * 1e3:9.2f} ms {theirs * 1e3:9.2f} ms "
            f"{ratios[-1]:6.2f}x  {name}",
            flush=True,
        )
    mean, name = np.exp(np.log(ratios).mean()), part.__name__
    print(f"{name}, seed {seed}: {mean:.2f}x in the geometric mean, {min(ratios):.2f}x at worst")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tenfold, numbers = "tenfold" in sys.argv, [int(w) for w in sys.argv[1:] if w.isdecimal()]
    seed, count = numbers + [0, 3 if tenfold else 8][len(numbers) :]
    named = [part for part in _PARTS if part.__name__ in sys.argv[1:]]
    for part in named or (_TENFOLD if tenfold else _PARTS):
        report(part, seed, count, 10 if tenfold else 1)
