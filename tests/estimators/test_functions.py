"""`k_means` and `kmeans_plusplus` stand in for scikit-learn's."""

import inspect

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster

import centroidal
from centroidal import KMeans, k_means, kmeans_plusplus

TRUTH = np.arange(300) % 5
X = 50 * np.eye(5)[TRUTH] + np.random.default_rng(0).normal(size=(300, 5))


@pytest.mark.parametrize("name", ["k_means", "kmeans_plusplus"])
def test_the_parameters_are_scikit_learns(name):
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]
        for function in (getattr(centroidal, name), getattr(sklearn.cluster, name))
    )
    assert ours == theirs


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_k_means_agrees_from_the_same_start(form):
    options = {"init": X[:5], "sample_weight": 1 + TRUTH + np.arange(300) % 2}
    ours = k_means(form(X), 5, return_n_iter=True, **options)
    theirs = sklearn.cluster.k_means(form(X), 5, **options)
    for found, expected in zip(ours[:3], theirs, strict=True):
        np.testing.assert_allclose(found, expected)
    assert ours[3] == KMeans(5, init=X[:5]).fit(X, sample_weight=options["sample_weight"]).n_iter_
    assert len(k_means(X, 5)) == 3


@pytest.mark.parametrize("n_trials", [None, 1, 20])
@pytest.mark.parametrize("form", [np.float64, np.float32, scipy.sparse.csr_matrix])
def test_seeds_are_rows_from_every_cluster(form, n_trials):
    centers, indices = kmeans_plusplus(form(X), 5, random_state=0, n_local_trials=n_trials)
    np.testing.assert_array_equal(centers, X[indices].astype(form(X).dtype), strict=True)
    assert sorted(TRUTH[indices]) == [0, 1, 2, 3, 4]


def test_the_seeds_are_those_of_a_fit():
    centers, _ = kmeans_plusplus(X, 8, random_state=3, x_squared_norms=np.square(X).sum(axis=1))
    seeded = KMeans(8, search="none", random_state=3).fit(X)
    np.testing.assert_array_equal(KMeans(8, init=centers).fit(X).labels_, seeded.labels_)


def test_more_trials_give_better_seeds():
    def cost(n_trials, seed):
        centers, _ = kmeans_plusplus(X, 20, random_state=seed, n_local_trials=n_trials)
        return np.square(X[:, None] - centers).sum(axis=2).min(axis=1).sum()

    assert all(cost(50, seed) < cost(1, seed) for seed in range(3))


def test_a_row_without_weight_is_no_seed():
    _, indices = kmeans_plusplus(X, 9, sample_weight=TRUTH < 2, random_state=0)
    assert set(TRUTH[indices]) == {0, 1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_clusters": 301}, "n_samples=300"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 2, "n_local_trials": 0}, "n_local_trials"),
        ({"n_clusters": 2, "x_squared_norms": [1.0]}, "The length of x_squared_norms"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        kmeans_plusplus(X, **options)
