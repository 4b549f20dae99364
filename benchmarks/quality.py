"""How near the optimum the search gets, and what that costs.

python benchmarks/quality.py [classic | thorough | seedings | planted ...]
"""

import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
from public_data import classic_instances, labelled
from scipy.spatial.distance import cdist
from sklearn import cluster

from centroidal import KMeans

REACHED = 1e-4  # The best known values are rounded.

Maker = Callable[[int, int], cluster.KMeans]


def timed_fit(model: cluster.KMeans, X: np.ndarray) -> tuple[float, float]:
    began = time.perf_counter()
    model.fit(X)
    return model.inertia_, time.perf_counter() - began


def report_gaps(title: str, make: Maker, seeds: int = 1) -> None:
    instances = classic_instances()
    for instance in {instance.name: instance for instance in instances}.values():
        KMeans(instance.k).fit(instance.rows)  # Compile whatever they need.
    gaps, seconds = np.empty((2, seeds, len(instances)))
    for seed, at in np.ndindex(gaps.shape):
        np.random.seed(seed)  # noqa: NPY002 - bkmeans draws from the global state.
        sse, seconds[seed, at] = timed_fit(make(instances[at].k, seed), instances[at].rows)
        gaps[seed, at] = max(sse / instances[at].best_sse - 1, 0)
    reached = gaps[:, [instance.proven for instance in instances]] <= REACHED
    print(
        f"{title:32} mean gap {gaps.mean():8.4%}  worst {gaps.max():8.2%}  "
        f"proven optima {reached.sum()}/{reached.size}  {seconds.sum() / seeds:6.1f} s a seed",
        flush=True,
    )


def ours(**options: object) -> Maker:
    return lambda k, seed: KMeans(k, random_state=seed, **options)


def classic() -> None:
    from bkmeans import BKMeans

    report_gaps("centroidal", ours(), 10)
    report_gaps("scikit-learn", lambda k, seed: cluster.KMeans(k, random_state=seed))
    report_gaps(
        "scikit-learn, n_init=10", lambda k, s: cluster.KMeans(k, n_init=10, random_state=s)
    )
    report_gaps("bkmeans", lambda k, seed: BKMeans(n_clusters=k, random_state=seed))


def thorough() -> None:
    report_gaps("centroidal, thorough", ours(search="thorough"))


def seedings() -> None:
    for init in ("k-means++", "random", "uniform", "farthest", "hierarchical"):
        for search in ("none", "auto"):
            report_gaps(f"{init}, search={search}", ours(init=init, n_init=1, search=search), 3)


def finds_every_cluster(found: np.ndarray, true: np.ndarray) -> bool:
    """Whether the centroid index (Fränti, Rezaei and Zhao, 2014) is 0."""
    table = cdist(found, true)
    return all(len(set(table.argmin(axis))) == len(true) for axis in (0, 1))


def planted() -> None:
    for name in ("s1", "s3", "a1", "a3", "unbalance", "birch1", "birch2"):
        X, labels = labelled(name)
        true = np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])
        models = (KMeans(len(true), random_state=seed).fit(X) for seed in range(20))
        count = sum(finds_every_cluster(model.cluster_centers_, true) for model in models)
        print(f"{name}: every cluster found on {count} of 20 seeds", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (classic, thorough, seedings, planted)}
    for name in sys.argv[1:] or parts:
        parts[name]()
