import numpy as np
import pytest
from scipy.spatial.distance import cityblock, pdist, squareform
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.utils.estimator_checks import check_estimator

from centroidal.estimators.agglomerative import AgglomerativeClustering

X = np.random.default_rng(0).standard_normal((120, 4))


@pytest.mark.parametrize("linkage", ["ward", "average"])
def test_scikit_learns_contract(linkage):
    results = check_estimator(AgglomerativeClustering(linkage=linkage), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("linkage", ["ward", "single", "complete", "average"])
@pytest.mark.parametrize("stop", [{"n_clusters": 5}, {"n_clusters": None, "distance_threshold": 1}])
def test_the_attributes_are_scikit_learns(linkage, stop):
    options = {"linkage": linkage, "compute_distances": True, **stop}
    ours = AgglomerativeClustering(**options).fit(X)
    theirs = cluster.AgglomerativeClustering(**options).fit(X)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    np.testing.assert_array_equal(ours.children_, np.sort(theirs.children_))
    np.testing.assert_allclose(ours.distances_, theirs.distances_)
    for name in ("n_clusters_", "n_leaves_", "n_connected_components_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert theirs.get_params().items() <= ours.get_params().items()


def test_precomputed_distances():
    model = AgglomerativeClustering(4, linkage="pairwise-median", metric="precomputed")
    labels = model.fit_predict(squareform(pdist(X, "minkowski", p=3)))
    np.testing.assert_array_equal(labels, model.set_params(metric="minkowski", p=3).fit_predict(X))


def test_memory_keeps_the_tree(tmp_path):
    for k in (2, 5):
        assert AgglomerativeClustering(k, memory=str(tmp_path)).fit(X).n_clusters_ == k
    assert len(list(tmp_path.rglob("output.pkl"))) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connectivity": np.eye(12)}, "X has 120 rows"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": None}, "Exactly one"),
        ({"n_clusters": 0}, "positive integer"),
        ({"n_clusters": 121}, "more than n_samples=120"),
        ({"n_clusters": None, "distance_threshold": np.nan}, "zero or more"),
        ({"linkage": "mean"}, "linkage must be one of"),
        ({"metric": "manhattan"}, "Euclidean distances only"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**options).fit(X)


def test_a_callable_metric_takes_two_rows_or_all():
    expected = AgglomerativeClustering(4, linkage="average", metric="l1").fit(X).linkage_matrix_
    for metric in (cityblock, manhattan_distances, lambda rows: manhattan_distances(rows)):
        model = AgglomerativeClustering(4, linkage="average", metric=metric).fit(X)
        np.testing.assert_allclose(model.linkage_matrix_, expected)
    with pytest.raises(ValueError, match="Euclidean distances only"):
        AgglomerativeClustering(metric=manhattan_distances).fit(X)
