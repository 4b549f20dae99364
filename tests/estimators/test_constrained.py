import pickle

import naive_sized as naive
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from centroidal import KMeans, KMeansConstrained

X = make_blobs([150, 50, 25, 15], 3, random_state=0)[0]


@parametrize_with_checks([KMeansConstrained(3, n_init=2)])
def test_estimator_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rows", [X, X.astype(np.float32), (X / 4).round()])
@pytest.mark.parametrize(("least", "most"), [(60, 60), (40, None), (None, 70), (30, 90)])
def test_labels_are_the_cheapest_within_the_limits(rows, least, most):
    model = KMeansConstrained(4, least, most, random_state=0).fit(rows)
    sizes, centers = np.bincount(model.labels_), model.cluster_centers_
    assert (least or 0) <= sizes.min() <= sizes.max() <= (most or len(X))
    assert centers.dtype == rows.dtype
    best = naive.least_cost(rows, centers, least or 0, most or 120)
    assert model.inertia_ == pytest.approx(best)
    assert ((rows - centers[model.labels_]) ** 2).sum() == pytest.approx(best, rel=1e-5)
    assert (pickle.loads(pickle.dumps(model)).predict(rows) == model.labels_).all()


def test_a_given_start_goes_to_the_means():
    model = KMeansConstrained(4, 60, 60, init=X[:4], tol=0).fit(X)
    means = [X[model.labels_ == cluster].mean(axis=0) for cluster in range(4)]
    np.testing.assert_allclose(model.cluster_centers_, means)


def test_limits_that_do_not_bind_cost_nothing():
    plain = KMeans(4, random_state=0).fit(X).inertia_
    assert KMeansConstrained(4, 5, 1000, random_state=0).fit(X).inertia_ <= plain * (1 + 1e-12)


def test_the_search_beats_one_start():
    rows = make_blobs([200, 100, 40, 20, 20, 10, 5, 5], 6, random_state=1)[0]
    start = KMeans(10, random_state=0).fit(rows).cluster_centers_
    once = KMeansConstrained(10, 30, 50, init=start).fit(rows)
    assert KMeansConstrained(10, 30, 50, random_state=0).fit(rows).inertia_ < once.inertia_


def test_a_sampled_fit_has_the_same_bits_on_any_threads():
    rows = np.random.default_rng(0).lognormal(size=(40_000, 3))
    one, three = (
        KMeansConstrained(8, 5000, 5000, n_init=1, max_iter=8, random_state=0, n_threads=n).fit(
            rows
        )
        for n in (1, 3)
    )
    assert (np.bincount(one.labels_) == 5000).all()
    assert (one.labels_ == three.labels_).all()
    assert (one.cluster_centers_ == three.cluster_centers_).all()


def test_equal_rows_are_shared_out_only_if_they_must_be():
    same = np.ones((12, 2))
    assert np.bincount(KMeansConstrained(3, 4).fit_predict(same)).tolist() == [4, 4, 4]
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        KMeansConstrained(3).fit(same)


def test_predict_takes_other_limits():
    model, new = KMeansConstrained(4, 60, 60, random_state=0).fit(X), X[:20] + 0.1
    table = naive.costs(new, model.cluster_centers_)
    assert (model.predict(new, size_min=None, size_max=None) == table.argmin(axis=1)).all()
    cost = table[np.arange(20), model.predict(new, size_min=4, size_max=6)].sum()
    assert cost == pytest.approx(naive.least_cost(new, model.cluster_centers_, 4, 6))
    with pytest.raises(ValueError, match="need 240 rows, and there are 20"):
        model.predict(new)
    model.cluster_centers_ = X[:2]
    assert np.bincount(model.predict(new, 10)).tolist() == [10, 10]
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_in_a_pipeline_of_frames():
    frame = pd.DataFrame(X, columns=list("abc"))
    steps = make_pipeline(StandardScaler(), KMeansConstrained(4, size_max=60, random_state=0))
    steps = clone(steps).set_output(transform="pandas")
    assert np.bincount(steps.fit_predict(frame)).tolist() == [60] * 4
    assert (steps.predict(frame) == steps[-1].labels_).all()
    assert steps.fit_transform(frame).shape == (240, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size_min": 61}, "Lower size_min to 60"),
        ({"size_max": 59}, "Raise size_max to 60"),
        ({"size_min": 9, "size_max": 8}, "more than size_max"),
        ({"size_min": 0.2}, "size_min must be a number of rows"),
        ({"size_min": -1}, "size_min must be a number of rows"),
        ({"size_max": 0}, "size_max must be a number of rows"),
        ({"n_clusters": "auto"}, "n_clusters must be a positive integer"),
        ({"n_clusters": 241}, "should be >= n_clusters"),
    ],
)
def test_impossible_options_are_refused(options, message):
    model = KMeansConstrained(**{"n_clusters": 4, **options})
    with pytest.raises(ValueError, match=message):
        model.fit(X)
    assert not hasattr(model, "n_features_in_")


def test_rows_that_it_cannot_take_are_refused():
    with pytest.raises(TypeError, match="sparse"):
        KMeansConstrained(2, 5).fit(sparse.csr_array(X))
    with pytest.raises(ValueError, match=r"overflow|too large"):
        KMeansConstrained(2, 5).fit(X * 1e160)
