import naive_hdbscan as naive
import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

from centroidal.geometry.metrics.resolver import resolve_metric
from centroidal.geometry.pairwise import spanning, table_spanning
from centroidal.geometry.pairwise.spaces import as_space
from centroidal.geometry.trees import kdspanning
from centroidal.runtime.threads import Team


@pytest.fixture(params=["Boruvka", "Prim", "table"])
def every_route(request, monkeypatch):
    monkeypatch.setattr(kdspanning, "_FEW_PAIRS_WORK", np.inf if request.param == "Prim" else 0)
    if request.param == "table":
        monkeypatch.setattr(spanning, "_WIDE_FEATURES", 0)
        monkeypatch.setattr(spanning, "KdSpanner", Tabled)
        monkeypatch.setattr(Tabled, "has_few_pairs", staticmethod(lambda _: False), raising=False)


class Tabled(table_spanning.TableSpanner):
    def __init__(self, rows, team):
        super().__init__(as_space(rows.values, Tabled.distance, team))


def span(X, metric="euclidean", p=2, n_threads=None, k=1):
    Tabled.distance = resolve_metric(metric, p)
    spanner = spanning.choose_spanner(as_space(X, Tabled.distance, Team(n_threads)))
    cores = spanner.core_distances(k)
    return *spanning.minimum_spanning_tree(spanner, cores), cores


def assert_minimal(X, metric="euclidean", p=2, k=1):
    edges, distances, cores = span(X, metric, p, k=k)
    options = {"p": p} if metric == "minkowski" else {}
    pairs = np.nan_to_num(pdist(X.astype(np.float64), metric, **options), nan=1.0).clip(0)
    expected_cores, table = naive.mutual_reachability(squareform(pairs), k)
    close = {"rtol": 1e-12, "atol": 1e-12 if metric == "cosine" else 0}
    graph = coo_matrix((np.ones(len(edges)), edges.T), (len(X), len(X)))
    assert edges.shape == (len(X) - 1, 2)
    assert connected_components(graph, directed=False)[0] == 1
    np.testing.assert_allclose(cores, expected_cores, **close)
    np.testing.assert_allclose(distances, table[*edges.T], **close)
    np.testing.assert_allclose(distances, linkage(squareform(table), "single")[:, 2], **close)


def samples(seed):
    random = np.random.default_rng(seed)
    for n_rows, n_features in [(2, 1), (32, 2), (33, 3), (700, 1), (1100, 2), (600, 9), (300, 40)]:
        X = random.normal(size=(n_rows, n_features))
        yield X
        yield X.round()
        yield X + 1e9
        yield X * 1e-3 + 1e3 * random.normal(size=(5, n_features))[random.integers(5, size=n_rows)]


@pytest.mark.sampled
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "minkowski", "chebyshev"])
def test_the_tree_is_minimal(metric, eager_threads, every_route):
    for number, X in enumerate(samples(0)):
        assert_minimal(X, metric, 3, k=min((1, 5, 1, 2, 37)[number % 5], len(X)))


def test_float32_rows_are_measured_in_float64(every_route):
    for X in samples(1):
        assert_minimal(X.astype(np.float32))


def test_all_zero_rows_shorten_the_way_between_opposites(every_route):
    assert_minimal(np.array([[1.0, 0], [0, 0], [-1, 0], [0, 0], [-2, 0.1]]), "cosine")
    assert_minimal(np.zeros((3, 2)), "cosine")


def test_one_row_has_no_edges(every_route):
    edges, distances, _ = span(np.ones((1, 3)))
    assert (edges.shape, distances.shape) == ((0, 2), (0,))


@pytest.mark.parametrize("k", [1, 6])
@pytest.mark.parametrize(("shape", "levels"), [((9000, 2), 60), ((700, 64), 2)])
def test_ties_fall_the_same_way_on_any_number_of_threads(eager_threads, shape, levels, k):
    X = np.random.default_rng(2).integers(levels, size=shape).astype(float)
    alone = span(X, n_threads=1, k=k)
    for n_threads in (2, 5):
        np.testing.assert_equal(span(X, n_threads=n_threads, k=k), alone)


@pytest.mark.parametrize("scale", [1, 1e-20, 1e20])
def test_wide_rows_are_exact_where_float32_cannot_tell_them_apart(scale):
    random = np.random.default_rng(4)
    X = np.tile(np.eye(100), (12, 1)) + 1e-9 * random.normal(size=(1200, 100))
    assert_minimal(X * scale, k=15)


def test_many_duplicates():
    X = np.random.default_rng(3).integers(3, size=(300_000, 2)).astype(float)
    assert span(X)[1].sum() == 8
