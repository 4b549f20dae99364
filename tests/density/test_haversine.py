"""The kd-tree on a sphere, against the haversine formula."""

import tracemalloc

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn import cluster
from sklearn.metrics.pairwise import haversine_distances

from centroidal import DBSCAN, linkage

RANDOM = np.random.default_rng(0)
GRID = np.indices((25, 25)).reshape(2, -1).T[RANDOM.random(625) < 0.7]
PLACES = {
    "globe": RANDOM.uniform([-np.pi / 2, -np.pi], [np.pi / 2, np.pi], (400, 2)),
    "pole": RANDOM.uniform([1.57, -np.pi], [np.pi / 2, np.pi], (400, 2)),
    "date line": (RANDOM.normal([0.3, 0], 1e-3, (400, 2)) % (2 * np.pi)) - [0, np.pi],
    "grid of metres": np.add([0.9, 2.1], GRID * 1.6e-7),
    "repeats": (GRID // 6 * 0.01).astype(np.float32),
}


@pytest.mark.parametrize("name", PLACES)
def test_the_formula_decides_at_the_boundary(name, eager_threads):
    X = PLACES[name]
    table = haversine_distances(X.astype(float))
    ties = np.quantile(table[table > 0], [0.002, 0.01, 0.3, 1], method="lower")
    for eps in (*ties, *np.nextafter(ties, 0), 4):
        needed = int(np.median((table <= eps).sum(axis=1)))
        ours = DBSCAN(eps, min_samples=needed, metric="haversine").fit(X)
        theirs = cluster.DBSCAN(eps, min_samples=needed, metric="precomputed").fit(table)
        np.testing.assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
        np.testing.assert_array_equal(ours.labels_, theirs.labels_)
        np.testing.assert_array_equal(ours.predict(X) < 0, theirs.labels_ < 0)


@pytest.mark.parametrize("name", PLACES)
def test_single_linkage(name):
    pairs = squareform(haversine_distances(PLACES[name].astype(float)), checks=False)
    heights = linkage(PLACES[name], "single", "haversine")[:, 2]
    np.testing.assert_allclose(heights, hierarchy.linkage(pairs, "single")[:, 2], 1e-14, 1e-15)


@pytest.mark.parametrize("metric", ["haversine", "chebyshev"])
def test_no_table_of_pairs_is_made(metric):
    def use(X):
        DBSCAN(0.01, metric=metric).fit(X).predict(X)
        linkage(X, "single", metric)

    X = RANDOM.random((8000, 2))
    use(X)
    tracemalloc.start()
    use(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(X)
