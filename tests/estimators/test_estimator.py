import dataclasses
import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from centroidal import KMeans, MiniBatchKMeans, kmeans
from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.options import Options
from centroidal.partition.seeding import kmeans_plus_plus
from centroidal.runtime.threads import Team

X = make_blobs(6000, 6, centers=10, cluster_std=3, random_state=0)[0]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(X))


@parametrize_with_checks(
    [
        KMeans(n_clusters=3),
        KMeans(n_clusters=3, search="none"),
        KMeans(3, metric="manhattan"),
        MiniBatchKMeans(3),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "seeding draws depend on the rows' order"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_contract(estimator, check):
    check(estimator)


def test_has_every_parameter_of_scikit_learn_with_its_default():
    assert cluster.KMeans().get_params().items() <= KMeans().get_params().items()
    assert cluster.MiniBatchKMeans().get_params().items() <= MiniBatchKMeans().get_params().items()


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("options", [{"tol": 0}, {}, {"tol": 1e-2}, {"max_iter": 3}])
@pytest.mark.parametrize("stray", [0, 1])
def test_follows_scikit_learns_iterations(weights, options, stray):
    start = X[:14].copy()
    start[:stray] += 1000
    ours, theirs = (
        kind(14, init=start, **options).fit(X, sample_weight=weights)
        for kind in (KMeans, cluster.KMeans)
    )
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X, sample_weight=weights) == pytest.approx(-theirs.inertia_)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_a_seed_draws_scikit_learns_starting_rows(weights):
    packing = Packing(check_rows(X, Team(), weights), Team())
    for seed in range(3):
        wanted, _ = cluster.kmeans_plusplus(X, 25, sample_weight=weights, random_state=seed)
        found = kmeans_plus_plus(packing, 25, np.random.RandomState(seed))
        np.testing.assert_array_equal(found, wanted)


def test_restarts_without_search_give_scikit_learns_result():
    for rows in (X, X[:, :2]):
        ours = KMeans(20, n_init=4, random_state=0, search="none").fit(rows)
        theirs = cluster.KMeans(20, n_init=4, random_state=0).fit(rows)
        np.testing.assert_array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize(("frame", "output"), [(pd.DataFrame, "pandas"), (pl.DataFrame, "polars")])
def test_frames_in_and_out(frame, output):
    table = frame({"收入": X[:, 0], "age": X[:, 1]})
    model = KMeans(3, random_state=0).set_output(transform=output)
    assert list(model.fit_transform(table).columns) == ["kmeans0", "kmeans1", "kmeans2"]
    assert model.feature_names_in_.tolist() == ["收入", "age"]
    np.testing.assert_array_equal(model.predict(table), model.labels_)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["age", "收入"]])
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_pickles_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), KMeans(4, algorithm="elkan", random_state=0))
    labels = pipeline.fit_predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(X), labels)


def test_predict_follows_centres_set_by_hand():
    model = KMeans(3, random_state=0).fit(X)
    model.cluster_centers_[:] = model.cluster_centers_[::-1]
    np.testing.assert_array_equal(model.predict(X), 2 - model.labels_)


def test_warns_as_scikit_learn_does():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters.*\. Possibly due to duplicate"):
        KMeans(3).fit(np.ones((5, 2)))
    with pytest.warns(RuntimeWarning, match="only one init"):
        KMeans(3, init=X[:3], n_init=4).fit(X)


def test_float32_and_float64_rows_mostly_take_the_same_search():
    """Rounding may still decide a close call."""
    X = np.random.default_rng(0).normal(size=(100, 5)).astype(np.float32)
    models = [KMeans(8, random_state=seed) for seed in range(20)]
    same = [np.array_equal(m.fit_predict(X), m.fit_predict(X.astype(float))) for m in models]
    assert sum(same) >= 14


def test_both_signatures_have_every_option_with_its_default():
    for option in dataclasses.fields(Options)[1:]:
        for public in (kmeans, KMeans):
            assert inspect.signature(public).parameters[option.name].default == option.default
