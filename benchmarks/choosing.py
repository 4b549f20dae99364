"""How often `choose_k` finds the true k, and how fast it and the silhouette are."""

import time
from collections.abc import Iterator

import numpy as np
from public_data import folder, labelled
from sklearn import cluster, metrics
from timing import best_time
from workloads import overlapping_blobs

from centroidal import choose_k, silhouette_score

COMPACT = ("s1", "s3", "a1", "a3", "r15", "unbalance", "hepta")

Cases = Iterator[tuple[str, np.ndarray, int]]


def labelled_sets(compact: bool) -> Cases:
    for path in sorted((folder() / "labelled").glob("*.data.gz")):
        name = path.name.split(".")[0]
        if (name in COMPACT) == compact:
            X, labels = labelled(name)
            yield name, X, len(np.unique(labels))
    if compact:
        yield "testSet", np.loadtxt(folder() / "tables" / "testSet.txt"), 4


def blobs() -> Cases:
    """Of unequal size and spread; the closest two are 5 to 9 deviations apart, more if wide."""
    random = np.random.default_rng(7)
    for n in (60, 200, 1000, 10_000, 100_000):
        for d in (2, 3, 5, 10, 30, 100):
            k = random.integers(2, min(n // 10, 16) + 1)
            centers = random.normal(size=(k, d))
            closest = np.unique(metrics.pairwise_distances(centers))[1]
            centers *= random.uniform(5, 9) * max(d / 10, 1) ** 0.25 / closest
            shares = random.uniform(1, 3, k)
            labels = np.repeat(np.arange(k), np.rint(n * shares / shares.sum()).astype(int))
            noise = random.normal(size=(len(labels), d)) * random.uniform(0.7, 1.2, k)[labels, None]
            yield f"{n}x{d}", centers[labels] + noise, k


def noise() -> Cases:
    random = np.random.default_rng(8)
    for n, d in ((60, 2), (300, 1), (300, 20), (1000, 2), (3000, 5), (20_000, 3)):
        mixing = random.normal(size=(d, d)) * np.logspace(0, -1, d)
        yield f"uniform {n}x{d}", random.random((n, d)), 1
        yield f"gaussian {n}x{d}", random.normal(size=(n, d)), 1
        yield f"correlated {n}x{d}", random.normal(size=(n, d)) @ mixing, 1
        yield f"skewed {n}x{d}", random.exponential(size=(n, d)), 1


def report(title: str, cases: Cases) -> None:
    outcomes = [(name, k, choose_k(X).k) for name, X, k in cases]
    missed = [f"{name} {found} for {k}" for name, k, found in outcomes if found != k]
    print(f"{title}: {len(outcomes) - len(missed)} of {len(outcomes)} right.", "; ".join(missed))


def speed() -> None:
    X = overlapping_blobs(100_000, 16, 8, np.float64)
    choose_k(X, 20)
    ours, began = best_time(lambda: choose_k(X, 20)), time.perf_counter()
    for k in range(1, 21):
        labels = cluster.KMeans(k, random_state=0).fit_predict(X)
        if k > 1:
            metrics.silhouette_score(X, labels, sample_size=10_000, random_state=0)
    print(f"sweep to 20: {ours:.2f} s against scikit-learn's {time.perf_counter() - began:.2f} s")
    X, labels = X[:20_000], labels[:20_000]
    ours = best_time(lambda: silhouette_score(X, labels))
    theirs = best_time(lambda: metrics.silhouette_score(X, labels))
    print(f"silhouette: {ours:.3f} s against scikit-learn's {theirs:.3f} s")


if __name__ == "__main__":
    speed()
    report("generated blobs", blobs())
    report("noise", noise())
    report("compact labelled sets", labelled_sets(compact=True))
    report("other labelled sets", labelled_sets(compact=False))
