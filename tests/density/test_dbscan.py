import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from centroidal.density.dbscan import dbscan
from centroidal.density.prediction import nearest_core
from centroidal.estimators.dbscan import DBSCAN
from centroidal.runtime.threads import Team

X = make_blobs(150, 2, centers=4, random_state=0)[0]
WIDE = csr_matrix(np.hstack((X, np.zeros((len(X), 40)))))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("eps", [0.5, "auto"])
def test_check_estimator(eps):
    check_estimator(DBSCAN(eps))


@pytest.mark.filterwarnings("ignore:Mind that")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (X, {}),
        (X.round(1), {"eps": 0.5, "min_samples": 3}),
        (X.astype(np.float32), {"algorithm": "kd_tree", "leaf_size": 5, "n_jobs": 2}),
        (X, {"metric": "minkowski", "p": 1.5}),
        (X, {"metric": "minkowski", "p": 0.5, "eps": 1}),
        (X, {"metric": "minkowski", "p": 2, "metric_params": {"w": np.array([1.0, 2])}}),
        (X, {"metric": "chebyshev"}),
        (X / 10, {"metric": "haversine", "eps": 0.05}),
        (X, {"metric": lambda a, b, by: by * abs(a - b).sum(), "metric_params": {"by": 0.7}}),
        (csr_matrix(X), {}),
        (WIDE, {}),
        (WIDE, {"metric": "cosine", "eps": 1e-3}),
        (WIDE, {"metric": "manhattan"}),
        (cdist(X, X), {"metric": "precomputed"}),
        (kneighbors_graph(X, 5, mode="distance"), {"metric": "precomputed", "eps": 0.7}),
    ],
)
def test_it_replaces_scikit_learns_class(rows, options):
    weights = np.arange(len(X)) % 3
    ours = DBSCAN(**options).fit(rows, sample_weight=weights)
    theirs = cluster.DBSCAN(**options).fit(rows, sample_weight=weights)
    cores = ours.core_sample_indices_
    assert ours.labels_.max() > 0
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(cores, theirs.core_sample_indices_)
    assert ours.components_.shape == theirs.components_.shape
    if not hasattr(rows, "toarray") or options.get("metric") != "precomputed":
        np.testing.assert_array_equal(ours.predict(rows)[cores], ours.labels_[cores])
        np.testing.assert_array_equal(ours.predict(rows) < 0, ours.labels_ < 0)
    assert DBSCAN(**options | {"eps": "auto"}).fit(rows).labels_.max() >= 0


def test_without_core_rows_everything_is_noise():
    model = DBSCAN(1e-6).fit(X)
    assert (model.labels_ == -1).all()
    assert (model.predict(X) == -1).all()


def test_duplicates_and_a_vast_eps_stay_cheap():
    rows = np.random.default_rng(0).integers(3, size=(400_000, 2)).astype(float)
    assert dbscan(rows, 0.5).labels.max() == 8
    assert dbscan(rows, 0.5, min_samples=100_000).labels.max() == -1
    assert not dbscan(rows, np.inf).labels.any()
    np.testing.assert_array_equal(nearest_core(rows, rows, rows[:, 0], np.inf), rows[:, 0])
    assert dbscan(rows, "auto").labels.max() == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eps": 0}, "eps must be"),
        ({"eps": "knee"}, 'or "auto"'),
        ({"min_samples": 0}, "min_samples must be"),
        ({"metric": "nearness"}, "metric must be one of"),
        ({"metric": "minkowski", "p": -1}, "p must be"),
        ({"metric": "precomputed"}, "must be square"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**options).fit(abs(X))


@pytest.mark.parametrize("n_rows", [600, 50_000])
def test_auto_finds_moons_and_rings(n_rows):
    options = {"noise": 0.05, "random_state": 7}
    for rows, truth in make_moons(n_rows, **options), make_circles(n_rows, factor=0.5, **options):
        result = dbscan(rows, "auto")
        assert adjusted_rand_score(truth, result.labels) > 0.9
        np.testing.assert_array_equal(dbscan(rows, result.eps).labels, result.labels)


def test_auto_reports_the_distances_to_the_kth_neighbour():
    expected = np.sort(np.sort(cdist(X, X))[:, 6])
    np.testing.assert_allclose(dbscan(X, "auto", min_samples=7).neighbor_distances, expected)
    assert dbscan(X).neighbor_distances is None


def test_auto_does_not_cut_one_feature_at_chance_gaps():
    rows = np.random.default_rng(0).normal(size=(200, 1)) + np.tile([[0], [20]], (100, 1))
    assert dbscan(rows, "auto").labels.max() == 1


@pytest.mark.parametrize("n_rows", [300, 1000, 10_000])
def test_auto_does_not_cut_clean_rings_at_chance_gaps(n_rows):
    angles, truth = np.random.default_rng(0).uniform(0, 2 * np.pi, n_rows), np.arange(n_rows) % 2
    rows = np.column_stack((np.cos(angles), np.sin(angles))) * (1 + truth[:, None])
    np.testing.assert_array_equal(dbscan(rows, "auto").labels, truth)


def test_auto_finds_topics_among_wide_rows_with_outliers():
    random = np.random.default_rng(0)
    truth = np.arange(900) % 6
    rows = random.normal(size=(6, 384))[truth] * random.uniform(0.3, 1, (900, 1))
    rows = np.vstack((rows, np.zeros((100, 384)))) + random.normal(size=(1000, 384))
    assert adjusted_rand_score(truth, dbscan(rows, "auto", metric="cosine").labels[:900]) > 0.7


@pytest.mark.parametrize("n_features", [2, 5])
def test_auto_leaves_one_cloud_whole(n_features):
    rows = np.vstack((np.random.default_rng(0).normal(size=(2000, n_features)), [50] * n_features))
    labels = dbscan(rows, "auto").labels
    assert labels[-1] == -1
    assert (labels == 0).mean() > 0.98


def test_auto_mostly_leaves_one_cloud_on_a_line_whole():
    clouds = np.random.default_rng(0).normal(size=(20, 500, 1))
    assert sum((dbscan(rows, "auto").labels == 0).mean() > 0.9 for rows in clouds) >= 15


def test_auto_leaves_outliers_as_noise_however_far_apart_the_clusters_are():
    rows = np.random.default_rng(0).normal(size=(20_000, 2)) + np.tile([[0], [1e3]], (10_000, 1))
    labels = dbscan(np.vstack((rows, [30, 30])), "auto").labels
    assert (labels.max(), labels[-1]) == (1, -1)
    assert (labels >= 0).mean() > 0.99


def test_auto_counts_weights_in_the_core_distances():
    weights = 1 + np.arange(len(X)) % 3
    repeated = X.repeat(weights, axis=0)
    expected = np.sort(np.sort(cdist(X, repeated))[:, 4])
    np.testing.assert_allclose(
        dbscan(X, "auto", sample_weight=weights).neighbor_distances, expected
    )


TOUCHING = pytest.mark.xfail(reason="groups that touch last longer together", strict=True)


@pytest.mark.skipif("CENTROIDAL_DATA" not in os.environ, reason="CENTROIDAL_DATA is not set")
@pytest.mark.parametrize(
    "name",
    ["atom", "target", "spiral", "jain", "wingnut", "flame"]
    + [pytest.param(name, marks=TOUCHING) for name in ("aggregation", "compound")],
)
def test_auto_on_public_shapes(name):
    stem = Path(os.environ["CENTROIDAL_DATA"]) / "labelled" / name
    labels = dbscan(np.loadtxt(f"{stem}.data.gz"), "auto").labels
    assert adjusted_rand_score(np.loadtxt(f"{stem}.labels.gz"), labels) >= 0.9


def test_a_power_given_twice_is_that_of_metric_params():
    rows = [[0, 0], [0.7, 0.7]]
    model = DBSCAN(1, min_samples=2, metric="minkowski", p=2, metric_params={"p": 1})
    with pytest.warns(SyntaxWarning, match="p is found in metric_params"):
        assert model.fit_predict(rows).tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("options", "asked"),
    [({"n_jobs": 1}, 1), ({"n_jobs": -1}, None), ({"n_jobs": 1, "n_threads": 3}, 3)],
)
def test_n_jobs_limits_the_threads(options, asked, monkeypatch):
    teams = []
    monkeypatch.setattr("centroidal.density.dbscan.Team", lambda n: teams.append(n) or Team(n))
    DBSCAN(**options).fit([[0.0], [1.0]])
    assert teams == [asked]


def test_predict_keeps_its_index_until_the_next_fit(monkeypatch):
    model = DBSCAN().fit(X)
    saved, labels = pickle.dumps(model), model.predict(X)
    with monkeypatch.context() as patch:
        patch.delattr("centroidal.density.prediction.NeighborIndex")
        np.testing.assert_array_equal(model.predict(X), labels)
    assert pickle.dumps(model) == saved
    np.testing.assert_array_equal(model.fit(X + 50).predict(X + 50), labels)


@pytest.mark.parametrize("scale", [1, 1e3, 1e6, 1e40])
def test_new_rows_may_be_far_larger_than_the_core_rows(scale):
    cores, new = np.random.default_rng(0).normal(size=(2, 200, 12))
    new[::2] *= scale
    distances = cdist(new, cores)
    found = nearest_core(new, cores, np.arange(200), np.inf)
    np.testing.assert_allclose(distances[np.arange(200), found], distances.min(axis=1), 1e-14)


def test_a_stored_zero_in_a_graph_is_a_neighbour():
    graph = csr_matrix(([0.0, 0.0], ([0, 1], [1, 0])), (3, 3))
    model = DBSCAN(min_samples=2, metric="precomputed").fit(graph)
    assert model.labels_.tolist() == model.predict(graph).tolist() == [0, 0, -1]
