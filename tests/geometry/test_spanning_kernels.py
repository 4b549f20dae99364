import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

from centroidal.geometry.metrics.resolver import resolve_metric
from centroidal.geometry.pairwise.spaces import as_space
from centroidal.geometry.trees import boruvka
from centroidal.geometry.trees.boruvka import minimum_spanning_tree
from centroidal.runtime.threads import Team


@pytest.fixture(params=[0, np.inf], ids=["Boruvka", "Prim"])
def both_routes(request, monkeypatch):
    monkeypatch.setattr(boruvka, "_FEW_PAIRS_WORK", request.param)


def span(X, metric="euclidean", p=2, n_threads=None):
    team = Team(n_threads)
    return minimum_spanning_tree(as_space(X, resolve_metric(metric, p), team).tree_rows, team)


def assert_minimal(X, metric="euclidean", p=2):
    edges, distances = span(X, metric, p)
    options = {"p": p} if metric == "minkowski" else {}
    pairs = np.nan_to_num(pdist(X.astype(np.float64), metric, **options), nan=1.0).clip(0)
    close = {"rtol": 1e-12, "atol": 1e-12 if metric == "cosine" else 0}
    graph = coo_matrix((np.ones(len(edges)), edges.T), (len(X), len(X)))
    assert edges.shape == (len(X) - 1, 2)
    assert connected_components(graph, directed=False)[0] == 1
    np.testing.assert_allclose(distances, squareform(pairs)[*edges.T], **close)
    np.testing.assert_allclose(np.sort(distances), linkage(pairs, "single")[:, 2], **close)


def samples(seed):
    random = np.random.default_rng(seed)
    for n_rows, n_features in [(2, 1), (32, 2), (33, 3), (700, 1), (1100, 2), (600, 9), (300, 40)]:
        X = random.normal(size=(n_rows, n_features))
        yield X
        yield X.round()
        yield X + 1e9
        yield X * 1e-3 + 1e3 * random.normal(size=(5, n_features))[random.integers(5, size=n_rows)]


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "minkowski", "chebyshev"])
def test_the_tree_is_minimal(metric, eager_threads, both_routes):
    for X in samples(0):
        assert_minimal(X, metric, 3)


def test_float32_rows_are_measured_in_float64(both_routes):
    for X in samples(1):
        assert_minimal(X.astype(np.float32))


def test_all_zero_rows_shorten_the_way_between_opposites(both_routes):
    assert_minimal(np.array([[1.0, 0], [0, 0], [-1, 0], [0, 0], [-2, 0.1]]), "cosine")
    assert_minimal(np.zeros((3, 2)), "cosine")


def test_one_row_has_no_edges(both_routes):
    edges, distances = span(np.ones((1, 3)))
    assert (edges.shape, distances.shape) == ((0, 2), (0,))


def test_ties_fall_the_same_way_on_any_number_of_threads(eager_threads):
    X = np.random.default_rng(2).integers(60, size=(9000, 2)).astype(float)
    alone = span(X, n_threads=1)
    for n_threads in (2, 5):
        np.testing.assert_equal(span(X, n_threads=n_threads), alone)


def test_many_duplicates():
    X = np.random.default_rng(3).integers(3, size=(300_000, 2)).astype(float)
    assert span(X)[1].sum() == 8
