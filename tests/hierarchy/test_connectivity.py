"""Linkage along a graph, against a naive version and against scikit-learn."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cityblock, pdist, squareform
from sklearn import cluster
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph

from centroidal import AgglomerativeClustering, linkage

X = np.random.default_rng(0).standard_normal((150, 5))
NEIGHBORS = kneighbors_graph(X, 6)


def naive_cost(rows, touching, method, a, b):
    lengths = squareform(pdist(rows))[np.ix_(a, b)][touching[np.ix_(a, b)]]
    if not lengths.size:
        return np.inf
    if method in ("single", "complete"):
        return lengths.min() if method == "single" else lengths.max()
    factor = 2 / (1 / len(a) + 1 / len(b)) if method == "ward" else 1
    return np.sqrt(factor) * np.linalg.norm(rows[a].mean(axis=0) - rows[b].mean(axis=0))


@pytest.mark.parametrize("method", ["single", "complete", "ward", "centroid"])
@pytest.mark.parametrize("seed", range(6))
def test_each_merge_is_of_the_closest_neighbours(method, seed, eager_threads):
    random = np.random.default_rng(seed)
    rows = random.standard_normal((2 + 4 * seed, 1 + 2 * seed)).round(seed % 2 * 9)
    graph = (random.random((len(rows),) * 2) < 0.1) | np.eye(len(rows), k=1, dtype=bool)
    cost = partial(naive_cost, rows, graph | graph.T, method)
    clusters = {row: [row] for row in range(len(rows))}
    for new, (a, b, height, _) in enumerate(linkage(rows, method, connectivity=graph), len(rows)):
        least = min(cost(clusters[i], clusters[j]) for i in clusters for j in clusters if i < j)
        assert cost(clusters[a], clusters[b]) == pytest.approx(least, abs=1e-12)
        assert height == pytest.approx(least, abs=1e-12)
        clusters[new] = clusters.pop(a) + clusters.pop(b)


@pytest.mark.parametrize("method", ["average", "weighted", "ward", "median"])
def test_a_full_graph_constrains_nothing(method):
    rows = X + 1e8
    tree = linkage(rows, method, connectivity=np.ones((150, 150)))
    np.testing.assert_allclose(tree, hierarchy.linkage(rows, method), rtol=1e-11)


@pytest.mark.filterwarnings("ignore:.*Completing it")
@pytest.mark.parametrize("n_neighbors", [1, 6])
@pytest.mark.parametrize(
    ("method", "metric"),
    [("ward", "euclidean"), ("single", "l1"), ("complete", "cosine"), ("average", "euclidean")],
)
def test_the_tree_is_scikit_learns(method, metric, n_neighbors):
    graph = partial(kneighbors_graph, n_neighbors=n_neighbors)
    options = {"linkage": method, "metric": metric, "connectivity": graph}
    ours = AgglomerativeClustering(7, **options).fit(X)
    theirs = cluster.AgglomerativeClustering(7, compute_distances=True, **options).fit(X)
    np.testing.assert_array_equal(ours.children_, np.sort(theirs.children_))
    np.testing.assert_allclose(ours.distances_, theirs.distances_)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert ours.n_connected_components_ == theirs.n_connected_components_


@pytest.mark.parametrize(
    ("data", "metric"),
    [
        (X, cityblock),
        (X, lambda rows: pairwise_distances(rows, metric="l1")),
        (squareform(pdist(X, "cityblock")), "precomputed"),
    ],
)
def test_every_form_of_a_metric_gives_one_tree(data, metric):
    graph = kneighbors_graph(X, 1)
    with pytest.warns(UserWarning, match="separate parts"):
        expected = linkage(X, "average", "manhattan", connectivity=graph)
    model = AgglomerativeClustering(linkage="average", metric=metric, connectivity=graph)
    with pytest.warns(UserWarning, match="separate parts"):
        np.testing.assert_allclose(model.fit(data).linkage_matrix_, expected)


@pytest.mark.parametrize(("method", "metric"), [("ward", "euclidean"), ("average", "cosine")])
def test_sparse_rows_and_an_untouched_graph(method, metric):
    graph = sparse.coo_array(NEIGHBORS - 3 * sparse.eye_array(150))
    before = graph.copy()
    tree = linkage(sparse.csr_array(X), method, metric, connectivity=graph)
    np.testing.assert_allclose(tree, linkage(X, method, metric, connectivity=NEIGHBORS))
    np.testing.assert_array_equal(graph.data, before.data)


@pytest.mark.parametrize("method", ["ward", "average"])
def test_a_flat_region_merges_evenly(method):
    """Row by row, the mean union would hold a fifth of the rows, and time would be quadratic."""
    image = np.arange(10_000)[:, None] // 4000
    tree = linkage(image, method, connectivity=grid_to_graph(100, 100))
    assert np.count_nonzero(tree[:, 2]) == 2
    assert tree[:, 3].mean() < 2 * np.log2(10_000)


def test_a_threshold_is_never_crossed_where_heights_fall():
    """0 and 10 must merge first, after which -1 is near."""
    chain = np.eye(3, k=1)
    model = AgglomerativeClustering(None, connectivity=chain, distance_threshold=9)
    assert model.fit([[0], [10], [-1]]).labels_.tolist() == [0, 1, 2]
    assert model.distances_[1] < 9 < model.distances_[0]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X, {"connectivity": np.ones(150)}, r"shape \(150,\), but X has 150 rows"),
        (X, {"connectivity": NEIGHBORS * np.nan}, "connectivity contains NaN"),
        (X, {"connectivity": "knn"}, "connectivity must hold real numbers"),
        (X, {"method": "pairwise-median"}, "edges alone"),
        (pdist(X), {"method": "ward"}, "edges alone"),
        (X, {"metric": lambda a, b: -1}, "metric gave -1"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        linkage(data, **{"connectivity": NEIGHBORS, **options})
