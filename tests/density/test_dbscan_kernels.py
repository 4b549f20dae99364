import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

from centroidal.density import indexed, pairwise
from centroidal.density.dbscan import dbscan
from centroidal.density.prediction import nearest_core
from centroidal.geometry.checking import check_rows
from centroidal.geometry.pairwise import pairs
from centroidal.geometry.trees.neighbors import NeighborIndex
from centroidal.runtime.threads import Team

METRICS = ["euclidean", "cityblock", "cosine", "chebyshev", "minkowski"]


@pytest.fixture(params=["tree", "pairs", "pairs that are not kept"])
def every_route(request, monkeypatch):
    if request.param == "tree":
        monkeypatch.setattr(indexed, "_MOST_ROWS", 0)
    elif request.param != "pairs":
        monkeypatch.setattr(pairwise, "SURELY_FREE", 0)
        monkeypatch.setattr(pairs, "_BAND_VALUES", 0)


def table(A, B, metric):
    options = {"p": 3} if metric == "minkowski" else {}
    return np.nan_to_num(cdist(A, B, metric, **options), nan=1.0).clip(0)


def samples(seed):
    random = np.random.default_rng(seed)
    for n_rows, n_features in [(33, 3), (900, 2), (500, 9), (400, 37)]:
        X = random.normal(size=(n_rows, n_features))
        yield X
        yield X.round()
        yield X + 4 * random.normal(size=(6, n_features))[random.integers(6, size=n_rows)]


def radii(distances):
    """Just past some of the distances, so that rounding decides nothing."""
    return np.quantile(distances[distances > 1e-13 * distances.max()], [0.003, 0.02, 0.3, 0.9]) * (
        1 + 1e-7
    )


def assert_as_defined(X, eps, distances, min_samples=5, sample_weight=None, **options):
    result = dbscan(X, eps, min_samples=min_samples, sample_weight=sample_weight, **options)
    np.fill_diagonal(distances, 0)
    naive = DBSCAN(eps, min_samples=min_samples, metric="precomputed")
    naive.fit(distances, sample_weight=sample_weight)
    np.testing.assert_array_equal(result.core_sample_indices, naive.core_sample_indices_)
    np.testing.assert_array_equal(result.labels, naive.labels_)


@pytest.mark.sampled
@pytest.mark.parametrize("metric", METRICS)
def test_labels_follow_the_definition(metric, eager_threads, every_route):
    for X in samples(0):
        distances = table(X, X, metric)
        for eps, min_samples in zip(radii(distances), (3, 8, 150, 1), strict=True):
            assert_as_defined(X, eps, distances, min_samples, metric=metric, p=3, n_threads=3)


@pytest.mark.sampled
@pytest.mark.parametrize("lightest", [0, -2])
def test_weights(lightest, every_route):
    for X in samples(1):
        distances = cdist(X, X)
        weights = np.random.default_rng(1).integers(lightest, 5, len(X)) / 2
        for eps, min_samples in zip(radii(distances), (3, 8, 100, 300), strict=True):
            assert_as_defined(X, eps, distances, min_samples, weights)


def test_rows_far_from_the_origin_and_from_each_other(every_route):
    for X in samples(2):
        far = X + 1e9
        far[::3] *= -1
        for rows in (X + 1e9, far, X * 1e-100):
            distances = cdist(rows, rows)
            assert_as_defined(rows, radii(distances)[1], distances)


def test_a_distance_of_exactly_eps_counts(every_route):
    for n_features in (2, 9, 40):
        X = np.arange(100.0)[:, None] * np.eye(n_features)[0] * 3
        for metric in ("euclidean", "manhattan", "minkowski", "chebyshev"):
            assert not dbscan(X, 3, min_samples=3, metric=metric, p=3).labels.any()


@pytest.mark.parametrize("width", [3, 40])
def test_both_routes_agree_where_rounding_decides(width, monkeypatch):
    X = np.random.default_rng(0).integers(7, size=(300, 3)) / 10 @ np.eye(3, width) + 0.3
    radii = [0.1, 0.02**0.5, 0.03**0.5]
    by_pairs = [dbscan(X, eps, min_samples=6).labels for eps in radii]
    monkeypatch.setattr(indexed, "_MOST_ROWS", 0)
    np.testing.assert_equal(by_pairs, [dbscan(X, eps, min_samples=6).labels for eps in radii])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows(metric, eager_threads, every_route):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 50)) * (random.random((300, 50)) < 0.06)
    X[200:] = X[:100]
    distances = table(X, X, metric)
    for eps, min_samples in zip(radii(distances), (3, 8, 100, 1), strict=True):
        assert_as_defined(csr_array(X), eps, distances, min_samples, metric=metric)


@pytest.mark.parametrize("metric", METRICS[:4])
def test_new_rows_take_the_nearest_core(metric):
    for X in samples(3):
        cores, new = X[::2], X[1::2]
        distances = table(new, cores, metric)
        least = distances.min(axis=1)
        for eps in (radii(distances)[0], np.inf):
            found = nearest_core(new, cores, np.arange(len(cores)), eps, metric=metric)
            np.testing.assert_array_equal(found >= 0, least <= eps)
            taken = distances[np.arange(len(new)), found]
            np.testing.assert_allclose(taken[found >= 0], least[found >= 0], atol=1e-12)


def test_nearest_rows_break_ties_by_index(eager_threads):
    for X in samples(4):
        costs = cdist(X[::3], X, "sqeuclidean")
        for k in (1, 12):
            rows = check_rows(X, Team())
            found = NeighborIndex(X, rows, Team(3)).nearest(X[::3].copy(), rows, k, Team(3))[1]
            np.testing.assert_array_equal(found, costs.argsort(axis=1, kind="stable")[:, :k])
