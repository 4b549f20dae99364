import json
import pickle

import naive_hdbscan as naive
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.cluster._hdbscan import _tree
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from centroidal import DBSCAN, HDBSCAN, load, plot, segment

X, TRUTH = make_blobs(240, 2, centers=5, cluster_std=[0.3, 1, 0.6, 1.5, 0.8], random_state=0)
PADDED = np.hstack((X, np.zeros((len(X), 40))))
TABLE = cdist(X, X)
GRAPH = kneighbors_graph(X, 120, mode="distance")


def by_first_row(labels):
    found = list(dict.fromkeys(labels[labels >= 0]))
    return np.array([found.index(label) if label >= 0 else label for label in labels])


def fit_both(rows, **options):
    return HDBSCAN(**options).fit(rows), cluster.HDBSCAN(copy=True, **options).fit(rows)


def assert_selected_as_by_scikit_learn(model):
    """On our hierarchy, since tied edges may be taken in any order."""
    tree = np.array(list(map(tuple, model.linkage_matrix_)), _tree.HIERARCHY_dtype)
    method, single = model.cluster_selection_method, model.allow_single_cluster
    labels, probabilities = _tree.tree_to_labels(tree, model.min_cluster_size, method, single)
    np.testing.assert_array_equal(model.labels_, by_first_row(labels))
    np.testing.assert_allclose(model.probabilities_, probabilities)


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    check_estimator(HDBSCAN())


@pytest.mark.parametrize("seed", range(6))
def test_it_equals_the_naive_version(seed):
    random = np.random.default_rng(seed)
    rows = make_blobs(300, 1 + seed % 3, centers=6, random_state=seed)[0].round(seed)
    size, samples = random.integers(2, 20, size=2)
    model = HDBSCAN(size, samples).fit(rows)
    labels, probabilities, scores = naive.hdbscan(model.linkage_matrix_, size)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.probabilities_, np.minimum(probabilities, 1))
    np.testing.assert_allclose(model.outlier_scores_, scores)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_cluster_size": 3},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 30},
        {"min_cluster_size": 200},
        {"min_cluster_size": 200, "allow_single_cluster": True},
        {"min_cluster_size": 200, "allow_single_cluster": True, "cluster_selection_epsilon": 0.5},
        {"alpha": 1.7},
    ],
)
def test_without_ties_it_gives_scikit_learns_results(options):
    ours, theirs = fit_both(X, min_samples=1, store_centers="both", **options)
    np.testing.assert_array_equal(ours.labels_, by_first_row(theirs.labels_))
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_)
    order = list(dict.fromkeys(theirs.labels_[theirs.labels_ >= 0]))
    np.testing.assert_allclose(ours.centroids_, theirs.centroids_[order])
    np.testing.assert_allclose(ours.medoids_, theirs.medoids_[order])


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_epsilon_undoes_the_splits_below_it(method):
    rows = np.concatenate([start + np.arange(5) * 0.01 for start in (0, 1, 10, 13, 100)])[:, None]
    for epsilon, single, count in ((0.5, 0, 5), (2, 0, 4), (5, 0, 3), (1e3, 0, 2), (1e3, 1, 1)):
        options = {"cluster_selection_method": method, "allow_single_cluster": bool(single)}
        assert HDBSCAN(5, 2, epsilon, **options).fit(rows).n_clusters_ == count


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (X, {}),
        (X, {"alpha": 0.6}),
        (X + 1e9, {"min_samples": 20}),
        (X, {"metric": "minkowski", "metric_params": {"p": 1.5}, "alpha": 2.0}),
        (X, {"metric": "chebyshev"}),
        (X, {"metric": "canberra"}),
        (X, {"metric": "seuclidean", "metric_params": {"V": np.array([1.0, 3])}}),
        (X / 10, {"metric": "haversine", "alpha": 0.8}),
        (X, {"metric": lambda a, b: abs(a[0] - b[0]) + 2 * abs(a[1] - b[1])}),
        (np.vstack((X, [0, 0])), {"metric": "cosine"}),
        (csr_matrix(X), {}),
        (csr_matrix(PADDED), {}),
        (csr_matrix(PADDED), {"metric": "manhattan"}),
        (make_blobs(600, 200, centers=7, random_state=0)[0], {}),
        (make_blobs(600, 200, centers=7, random_state=0)[0], {"metric": "cosine"}),
        (TABLE, {"metric": "precomputed"}),
        (np.where(TABLE < 9, TABLE, np.inf), {"metric": "precomputed"}),
        (GRAPH.maximum(GRAPH.T), {"metric": "precomputed"}),
    ],
)
def test_its_hierarchy_is_scikit_learns(rows, options):
    ours, theirs = fit_both(rows, **options)
    heights = theirs._single_linkage_tree_["value"]
    np.testing.assert_allclose(ours.linkage_matrix_[:, 2], heights, 1e-6, 1e-12)
    assert_selected_as_by_scikit_learn(ours)
    level = np.median(heights) * 1.0001
    cuts = [model.dbscan_clustering(level, 4) for model in (ours, theirs)]
    np.testing.assert_array_equal(cuts[0], by_first_row(cuts[1]))
    if options.get("metric") != "precomputed" or rows is TABLE:
        np.testing.assert_array_equal(ours.predict(rows), ours.labels_)


def test_a_cut_gives_the_core_rows_of_dbscan():
    plain, cut = DBSCAN(0.5).fit(X), HDBSCAN().fit(X).dbscan_clustering(0.5, 1)
    cores = plain.core_sample_indices_
    assert adjusted_rand_score(plain.labels_[cores], cut[cores]) == 1


@pytest.mark.parametrize("kind", [np.asarray, csr_matrix])
def test_rows_that_are_not_finite_are_labelled_apart(kind):
    rows = X.copy()
    rows[0, 0], rows[5, 1], rows[9] = np.inf, np.nan, (np.nan, -np.inf)
    given, kept = kind(rows), np.isfinite(rows).all(axis=1)
    model, clean = HDBSCAN(store_centers="both").fit(given), HDBSCAN().fit(rows[kept])
    for labels in (model.labels_, model.predict(given), model.dbscan_clustering(1)):
        assert labels[~kept].tolist() == [-2, -3, -3]
    np.testing.assert_array_equal(model.probabilities_[~kept], [0, np.nan, np.nan])
    np.testing.assert_array_equal(model.predict(given)[kept], clean.labels_)
    np.testing.assert_array_equal(model.labels_[kept], clean.labels_)
    assert np.isfinite(model.centroids_).all()


def test_what_is_out_of_reach_stays_apart():
    graph = kneighbors_graph(np.vstack((X[:50], X[:50] + 1e3)), 20, mode="distance")
    model = HDBSCAN(30, 5, metric="precomputed").fit(graph.maximum(graph.T))
    assert model.labels_.tolist() == [0] * 50 + [1] * 50
    rows = np.vstack((make_blobs(60, 5, centers=2, random_state=0)[0], np.ones(5)))
    assert HDBSCAN(metric="correlation").fit_predict(rows)[-1] == -1


def test_equal_rows_are_never_split():
    rows = np.random.default_rng(0).integers(3, size=(100_000, 2)).astype(float)
    for method in ("eom", "leaf"):
        model = HDBSCAN(cluster_selection_method=method).fit(rows)
        assert adjusted_rand_score(model.labels_, rows @ [3, 1]) == 1
        assert (model.probabilities_ == 1).all()
        assert not model.outlier_scores_.any()


def test_predict_refuses_what_is_beyond_a_clusters_reach():
    rows = np.r_[np.arange(10), 20 + np.arange(10), 200 + np.arange(10)][:, None] * 1.0
    model = HDBSCAN(6).fit(rows)
    rows[:] = 0
    new = [[-10], [-12], [31], [300], [400]]
    assert model.predict(new).tolist() == [0, -1, 1, 2, -1]
    assert pickle.loads(pickle.dumps(model)).predict(new).tolist() == [0, -1, 1, 2, -1]


def test_n_clusters_takes_the_weightiest_splits():
    rings, truth = make_circles(1000, noise=0.03, factor=0.5, random_state=0)
    speck = 5 + 0.1 * np.random.default_rng(0).normal(size=(6, 2))
    labels = HDBSCAN(n_clusters=2).fit_predict(np.vstack((rings, speck)))
    assert adjusted_rand_score(truth, labels[:1000]) == 1
    assert (labels[1000:] == -1).all()
    leaves = HDBSCAN(cluster_selection_method="leaf").fit(X)
    for count in range(1, leaves.n_clusters_ + 1):
        assert HDBSCAN(n_clusters=count).fit_predict(X).max() == count - 1
    with pytest.warns(ConvergenceWarning, match="the tree has only"):
        np.testing.assert_array_equal(HDBSCAN(n_clusters=99).fit_predict(X), leaves.labels_)


def test_noise_is_assigned_along_the_tree():
    plain, model = HDBSCAN(10).fit(X), HDBSCAN(10, assign_noise=True).fit(X)
    expected, (_, reach) = plain.labels_.copy(), naive.mutual_reachability(TABLE, 10)
    assert (expected < 0).any()
    np.testing.assert_array_equal(model.labels_[expected >= 0], expected[expected >= 0])
    for via in range(len(X)):  # The longest step on the best way between two rows.
        reach = np.minimum(reach, np.maximum.outer(reach[via], reach[via]))
    ways = np.array([reach[expected == label].min(axis=0) for label in range(plain.n_clusters_)])
    np.testing.assert_allclose(ways[model.labels_, np.arange(len(X))], ways.min(axis=0))
    assert model.predict([[1e6, 1e6]]) >= 0
    assert not HDBSCAN(200, assign_noise=True).fit_predict(X).any()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X, {"min_cluster_size": 1}, "min_cluster_size must be"),
        (X, {"min_samples": 999}, "at most the number of samples"),
        (X, {"alpha": 0}, "alpha must be"),
        (X, {"n_clusters": 0}, "n_clusters must be"),
        (X, {"cluster_selection_epsilon": -1}, "cluster_selection_epsilon must be"),
        (X, {"cluster_selection_method": "best"}, "cluster_selection_method must be"),
        (X, {"assign_noise": "no"}, "assign_noise must be"),
        (X * np.nan, {}, "Every row"),
        (X * 1e-200, {}, "Rescale"),
        (abs(X), {"metric": "precomputed"}, "must be square"),
        (np.triu(TABLE), {"metric": "precomputed"}, "triangle"),
        (GRAPH, {"metric": "precomputed"}, "symmetric"),
        (TABLE, {"metric": "precomputed", "store_centers": "both"}, "Cannot store"),
    ],
)
def test_bad_input_is_named(rows, options, message):
    with pytest.raises(ValueError, match=message):
        HDBSCAN(**options).fit(rows)


def test_the_plot_has_a_branch_for_each_cluster():
    model = HDBSCAN(15).fit(X)
    ax = plot.condensed_tree(model, ax=Figure().subplots())
    forks, branches = ax.collections
    assert len(branches.get_paths()) == 2 * len(forks.get_segments()) + 1
    assert len(np.unique(branches.get_facecolors(), axis=0)) == model.n_clusters_ + 1
    assert np.ptp(branches.get_paths()[0].vertices[:, 0]) == len(X)
    with pytest.raises(ValueError, match="count the rows"):
        plot.condensed_tree(model.linkage_matrix_ * [1, 1, 1, 9])


@pytest.mark.parametrize("options", [{}, {"k": 3}, {"metric": "manhattan", "min_cluster_size": 8}])
def test_a_saved_model_gives_the_fitted_rows_their_labels(tmp_path, options):
    strays = np.random.default_rng(0).uniform(-3, 4, (40, 2))
    rows = np.vstack((make_moons(500, noise=0.06, random_state=0)[0], strays)).round(1)
    result = segment(rows, method="hdbscan", **options)
    result.model.save(path := tmp_path / "model.json")
    assert result.labels.min() == -1
    np.testing.assert_array_equal(load(path).predict(rows), result.labels)
    assert load(path).predict([[50, 50]]).tolist() == [-1]
    document = json.loads(path.read_text())
    document["parameters"]["reaches"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_each_saved_cluster_keeps_its_own_reach():
    rows = np.r_[np.arange(10), 20 + np.arange(11), 200 + np.arange(12)][:, None]
    model = segment(rows, method="hdbscan", scale="none", min_cluster_size=7).model
    assert model.predict([[-10], [-12], [31], [300], [400]]).tolist() == [2, -1, 1, 0, -1]
