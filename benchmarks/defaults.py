"""KMeans and MiniBatchKMeans beside scikit-learn's, both with no options, on drawn problems.

python benchmarks/defaults.py [fit] [predict] [transform] [score] [partial_fit] [SEED [COUNT]]
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from drawn import Limits, Problem, problems
from scipy.sparse import issparse
from sklearn import cluster
from timing import best_time, once

import centroidal

_SEEDS, _FIT_SECONDS, _CALL_SECONDS = 8, 0.5, 0.15
_MOST_TABLE_CELLS = 1e8
_BATCHES = Limits(rows=(100, 10_000))


def sse(X: Any, model: Any) -> float:
    """In float64, whatever the model's own sum was in."""
    centers, labels = model.cluster_centers_.astype(np.float64), model.labels_
    if issparse(X):
        X = X.astype(np.float64)
        products = (X @ centers.T)[np.arange(len(labels)), labels].sum()
        return float(X.power(2).sum() - 2 * products + np.square(centers).sum(axis=1)[labels].sum())
    return float(np.square(np.asarray(X) - centers[labels]).sum())


def settle() -> None:
    """OpenMP's and OpenBLAS's threads spin for a while after a call, and would slow the next."""
    time.sleep(0.15)


def fit(problem: Problem) -> tuple[float, float, float]:
    """Mean seconds on each side, and our SSE over theirs. Quick fits take several seeds."""
    X, k, _ = problem
    centroidal.KMeans(k, random_state=0).fit(X)  # Load or compile its kernels.
    seconds, costs, n_seeds = [], [], _SEEDS
    for kind in (cluster.KMeans, centroidal.KMeans):
        settle()
        runs = []
        while len(runs) < n_seeds:
            runs.append(once(kind(k, random_state=len(runs)).fit, X))
            if kind is cluster.KMeans and sum(run[0] for run in runs) > _FIT_SECONDS:
                n_seeds = len(runs)
        seconds.append(np.mean([run[0] for run in runs]))
        costs.append(np.mean([sse(X, run[1]) for run in runs]))
    return seconds[1], seconds[0], costs[1] / costs[0]


def call(name: str, problem: Problem) -> tuple[float, float, float]:
    """The best seconds on each side, from the same centres."""
    X, k, _ = problem
    if name == "transform":
        X = X[: int(_MOST_TABLE_CELLS / k)]
    first, seconds = X[: max(4 * k, 100)], []
    start = cluster.KMeans(k, max_iter=1, init="random", n_init=1, random_state=0).fit(first)
    for library in (centroidal, cluster):
        kind = library.MiniBatchKMeans if name == "partial_fit" else library.KMeans
        model = kind(k, init=start.cluster_centers_, max_iter=1).fit(first)
        settle()
        seconds.append(best_time(partial(getattr(model, name), X), _CALL_SECONDS))
    return seconds[0], seconds[1], np.nan


def report(name: str, measure: Callable[[Problem], Any], seed: int, count: int) -> None:
    ratios, excesses = [], []
    for problem in problems(seed, count, _BATCHES if name == "partial_fit" else Limits()):
        ours, theirs, cost = measure(problem)
        ratios.append(theirs / ours)
        excesses.append(cost - 1)
        line = f"{len(ratios) - 1:3} {problem} {ours * 1e3:9.2f} ms {theirs * 1e3:9.2f} ms"
        print(f"{line} {ratios[-1]:6.2f}x", f"SSE {cost - 1:+.4%}" * (name == "fit"), flush=True)
    mean = np.exp(np.log(ratios).mean())
    print(f"{name}, seed {seed}: {mean:.2f}x in the geometric mean, {min(ratios):.2f}x at worst")
    if name == "fit":
        print(f"SSE {np.mean(excesses):+.3%} in the mean, {max(excesses):+.4%} at worst")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    calls = ("predict", "transform", "score", "partial_fit")
    parts = {"fit": fit} | {name: partial(call, name) for name in calls}
    numbers = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    seed, count = numbers + [0, 60][len(numbers) :]
    for name in [word for word in sys.argv[1:] if not word.isdecimal()] or parts:
        report(name, parts[name], seed, count)
