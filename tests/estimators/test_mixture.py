"""GaussianMixture beside scikit-learn's, and on data that breaks that one."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import mixture
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from centroidal import GaussianMixture

KINDS = ("full", "tied", "diag", "spherical")
ATTRIBUTES = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_")


def groups(n_rows=600, d=3, k=3, apart=8.0, seed=0):
    random, labels = np.random.default_rng(seed), np.arange(n_rows) % k
    X = random.normal(size=(n_rows, d)) @ (np.eye(d) + random.normal(0, 0.3, (d, d)))
    return X + random.normal(0, apart, (k, d))[labels], labels


def with_gaps(X, share=0.15):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


def assert_same(ours, theirs, rtol=1e-8):
    for name in (*ATTRIBUTES, "lower_bound_", "n_iter_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol, rtol, err_msg=name)


@parametrize_with_checks([GaussianMixture()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_start_gives_the_same_model(kind):
    X, _ = groups(apart=1.5)
    options = {"covariance_type": kind, "reg_covar": 1e-3, "random_state": 0}
    start = mixture.GaussianMixture(3, init_params="random", tol=1, **options).fit(X)
    options |= {"weights_init": start.weights_, "precisions_init": start.precisions_}
    options |= {"means_init": X[:3], "warm_start": True}
    ours, theirs = GaussianMixture(3, **options), mixture.GaussianMixture(3, **options)
    for rows in (X, X[:400]):
        assert_array_equal(ours.fit_predict(rows), theirs.fit_predict(rows))
        assert_same(ours, theirs)
        if hasattr(theirs, "lower_bounds_"):  # Not in scikit-learn 1.6.
            assert_allclose(ours.lower_bounds_, theirs.lower_bounds_)
    for name in ("predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), 1e-7, 1e-12)
    rows, labels = ours.sample(20_000)
    assert_array_equal(labels, theirs.sample(20_000)[1])
    assert_allclose(np.cov(rows.T), np.cov(theirs.sample(20_000)[0].T), atol=0.2)


@pytest.mark.parametrize("init", ["kmeans", "k-means++", "random", "random_from_data"])
def test_a_seed_draws_scikit_learns_starts(init):
    X, options = groups(apart=2)[0], {"init_params": init, "reg_covar": 0.1, "random_state": 3}
    ours = GaussianMixture(3, search="none", **options).fit(X)
    assert_same(ours, mixture.GaussianMixture(3, **options).fit(X))


@pytest.mark.sampled
@pytest.mark.parametrize("kind", KINDS)
def test_the_search_reaches_ten_restarts(kind):
    for seed in range(3):
        X, _ = groups(500, 2, 8, 9, seed)
        theirs = mixture.GaussianMixture(8, covariance_type=kind, n_init=10, random_state=0)
        ours = GaussianMixture(8, covariance_type=kind, random_state=0)
        assert ours.fit(X).score(X) > theirs.fit(X).score(X) - 1e-3


def test_the_search_gets_past_the_k_means_start():
    """Long parallel groups, which k-means cuts across."""
    random, labels = np.random.default_rng(0), np.arange(9000) % 2
    X = random.normal(size=(9000, 1)) * [10, 10] + random.normal(size=(9000, 2)) * 0.3
    X[:, 0] += 4 * labels
    assert adjusted_rand_score(GaussianMixture(2, random_state=0).fit_predict(X), labels) > 0.99


@pytest.mark.parametrize("kind", KINDS)
def test_weights_count_as_repeats(kind):
    (X, _), weights = groups(), np.arange(600) % 4
    options = {"covariance_type": kind, "random_state": 0}
    weighted = GaussianMixture(3, **options).fit(X, sample_weight=weights)
    repeated = GaussianMixture(3, **options).fit(X.repeat(weights, axis=0))
    assert_allclose(np.sort(weighted.means_, 0), np.sort(repeated.means_, 0), 1e-6)
    assert_allclose(weighted.bic(X, weights), repeated.bic(X.repeat(weights, axis=0)), 1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e12, 0), (1, 1.7e9), (1e-100, 0)])
def test_units_and_offsets_change_nothing(kind, unit, offset):
    X = with_gaps(groups()[0], 0.05)
    plain = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    moved = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X * unit + offset)
    assert_array_equal(plain.predict(X), moved.predict(X * unit + offset))
    assert_allclose(moved.covariances_ / unit**2, plain.covariances_, atol=1e-5)


def test_a_remote_value_does_not_widen_the_others():
    X, _ = groups()
    model = GaussianMixture(4, random_state=0).fit(np.vstack([X, [1e9, 0, 0]]))
    assert model.covariances_.max() < 5
    assert_allclose(model.predict_proba([[1e150, 0, 0]]).sum(), 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "X",
    [
        np.ones((20, 3)),
        np.repeat([[0.0, 1], [5, 1e9]], 30, axis=0),
        np.column_stack([groups()[0], np.full(600, 1.7e9)]),
        groups()[0][:, [0, 0, 1]] * 1e8,
        groups(8, 30)[0],
        np.column_stack([groups()[0], np.full(600, np.nan)]),
        np.random.default_rng(0).integers(0, 2, (200, 5)),
    ],
    ids=["same", "two", "constant", "copied", "wide", "empty", "binary"],
)
def test_nothing_collapses(kind, X):
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    assert all(np.isfinite(getattr(model, name)).all() for name in ATTRIBUTES)
    assert np.isfinite(model.score_samples(X)).all()
    spreads = np.linalg.cholesky(model.covariances_) if kind in KINDS[:2] else model.covariances_
    assert spreads.any()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_floor_of_zero_can_collapse_and_says_so():
    with pytest.raises(ValueError, match="ill-defined"):
        GaussianMixture(2, reg_covar=0).fit(np.ones((20, 3)))


def test_gaps_that_depend_on_another_column_leave_no_bias():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 5000)
    X[X[:, 0] > 0.3, 1] = np.nan
    model = GaussianMixture(tol=1e-8).fit(X)
    assert_allclose(model.means_, 0, atol=0.05)
    assert_allclose(model.covariances_[0], [[1, 0.9], [0.9, 1]], atol=0.07)
    assert_allclose(model.score_samples([[np.nan, np.nan]]), 0, atol=1e-12)


@pytest.mark.parametrize("k", [1, 4])
def test_auto_takes_the_lowest_bic(k):
    X, _ = groups(800, 3, k)
    model = GaussianMixture("auto", random_state=0).fit(X)
    assert model.n_components_ == k == min(model.bics_, key=model.bics_.get)
    assert_allclose(model.bics_[k], model.bic(X), 1e-4)
    assert GaussianMixture("auto", random_state=0).fit(X, sample_weight=1 / 800).n_components_ == k
    assert GaussianMixture("auto", max_components=2, random_state=0).fit(X).n_components_ == min(
        k, 2
    )


def test_auto_spends_no_component_on_rounding():
    assert GaussianMixture("auto", random_state=0).fit(load_iris().data).n_components_ == 2


def test_files_blocks_and_partitions_give_the_model_of_an_array(tmp_path):
    X, weights = with_gaps(groups(9000)[0]), np.arange(9000) % 3
    np.save(tmp_path / "rows.npy", X)
    pd.DataFrame(X).rename(columns=str).to_parquet(tmp_path / "rows.parquet")
    whole = GaussianMixture(3, random_state=0).fit(X, sample_weight=weights)
    for rows in (tmp_path / "rows.npy", tmp_path / "rows.parquet", da.from_array(X, (2000, 3))):
        model = GaussianMixture(3, random_state=0, memory_limit="200kB")
        assert_same(model.fit(rows, sample_weight=weights), whole)
        assert_allclose(model.predict_proba(rows), whole.predict_proba(X), atol=1e-8)
        assert_allclose(model.bic(rows, weights), whole.bic(X, weights))


def test_threads_change_no_bit(eager_threads):
    X = with_gaps(groups(5000, 4, 5, 2)[0], 0.02)
    one, three = (GaussianMixture(5, random_state=0, n_threads=n).fit(X) for n in (1, 3))
    assert_same(one, three, 0)
    assert_array_equal(pickle.loads(pickle.dumps(one)).score_samples(X), three.score_samples(X))


def test_memory_does_not_grow_with_rows_times_components():
    X, k = groups(100_000, 2)[0], 100
    start = {"weights_init": np.full(k, 1 / k), "precisions_init": np.ones(k), "means_init": X[:k]}
    model = GaussianMixture(k, covariance_type="spherical", tol=1, n_threads=2, **start).fit(X[:k])
    tracemalloc.start()
    model.fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes


def test_too_few_iterations_warn():
    X, _ = groups(apart=1)
    with pytest.warns(ConvergenceWarning):
        model = GaussianMixture(3, max_iter=1).fit(X)
    assert (model.n_iter_, model.converged_) == (1, False)
    assert GaussianMixture(3, max_iter=0).fit(X).n_iter_ == 0


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, [[0, np.nan], [1, np.inf]], "infinity at row 1, column 1"),
        ({}, [[0, 1e200], [1, 2]], "too large"),
        ({}, sparse.eye_array(3), "sparse"),
        ({"n_components": 3}, np.eye(2), "n_samples >= n_components"),
        ({"n_components": 0}, np.eye(2), "n_components must be"),
        ({"covariance_type": "round"}, np.eye(2), "covariance_type must be"),
        ({"reg_covar": -1}, np.eye(2), "reg_covar must be"),
        ({"weights_init": [0.5]}, np.eye(2), "normalized"),
        ({"means_init": [[0]]}, np.eye(2), "should have the shape"),
        ({"precisions_init": [[[1, 2], [2, 1]]]}, np.eye(2), "positive-definite"),
        ({"n_components": "auto", "means_init": [[0, 0]]}, np.eye(2), "no given start"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(options, X, message):
    model = GaussianMixture(**options)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X)
    assert not hasattr(model, "n_features_in_")
