"""The other methods beside their fastest peers, with default options, on drawn problems.

python benchmarks/methods.py [linkage] [dbscan] [silhouette] [medoids] [SEED [COUNT]]
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import fastcluster
import kmedoids
import numpy as np
from defaults import settle
from drawn import Limits, Problem, problems
from quitefastmst import mst_euclid
from scipy.cluster import hierarchy
from sklearn import cluster, metrics
from sklearn.neighbors import NearestNeighbors
from timing import best_time, once

import centroidal

Race = tuple[str, Callable[[], Any], dict[str, Callable[[], Any]]]  # a title, our call and theirs

_LINKAGES = ("ward", "average", "single", "complete", "ward", "centroid")
_DENSE = ("array", "array", "frame")
_SECONDS = 0.1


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


# Their work grows with the square of the rows, which `cells` keeps within seconds.
_PARTS = {
    linkage: Limits((100, 10_000), (1, 2000), (2, 100), cells=2e6, forms=_DENSE),
    dbscan: Limits((100, 200_000), (1, 2000), (2, 100), cells=2e6),
    silhouette: Limits((100, 20_000), (1, 4000), (2, 100), cells=8e6),
    medoids: Limits((100, 10_000), (1, 4000), (2, 100), cells=8e6),
}


def seconds_of(call: Callable[[], Any]) -> float:
    settle()
    first = once(call)[0]
    return first if first > 2 else min(first, best_time(call, _SECONDS))


def report(part: Callable[[Problem, int], Race], seed: int, count: int) -> None:
    ratios = []
    for number, problem in enumerate(problems(seed, count, _PARTS[part])):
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
    numbers = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    seed, count = numbers + [0, 30][len(numbers) :]
    named = [part for part in _PARTS if part.__name__ in sys.argv[1:]]
    for part in named or _PARTS:
        report(part, seed, count)
