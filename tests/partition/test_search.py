import itertools

import naive
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris

from centroidal import kmeans
from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent
from centroidal.partition.search.coreset import summarize
from centroidal.partition.seeding import SEEDINGS
from centroidal.runtime.threads import Team

IRIS = load_iris().data


def grid_of_blobs(side, size):
    centers = 8.0 * np.indices((side, side)).reshape(2, -1).T
    noise = np.random.default_rng(0).normal(size=(side * side * size, 2))
    return np.repeat(centers, size, axis=0) + noise, centers


def best_by_enumeration(X, weights, k):
    members = np.array(list(itertools.product(range(k), repeat=len(X))))[:, None] == np.c_[:k]
    mass, sums = members @ weights, members @ (X * weights[:, None])
    explained = ((sums**2).sum(axis=2) / np.maximum(mass, 1e-300)).sum(axis=1)
    return weights @ (X**2).sum(axis=1) - explained.max()


@pytest.mark.parametrize("search", ["auto", "thorough"])
def test_reaches_the_optimum_of_small_weighted_problems(search):
    for seed in range(6):
        random = np.random.default_rng(seed)
        X, weights = random.normal(size=(9, 3)), random.uniform(0.2, 3, 9)
        result = kmeans(X, 3, sample_weight=weights, search=search, random_state=seed)
        assert result.inertia == pytest.approx(best_by_enumeration(X, weights, 3))


@pytest.mark.parametrize(("k", "optimum"), [(3, 78.8514), (6, 39.0400), (10, 25.8341)])
def test_thorough_reaches_the_proven_optima_of_iris(k, optimum):
    """The values are Aloise, Hansen and Liberti's (2012)."""
    assert kmeans(IRIS, k, search="thorough", random_state=0).inertia == pytest.approx(
        optimum, 1e-5
    )


@pytest.mark.parametrize("init", SEEDINGS)
@pytest.mark.parametrize("size", [30, 1000])
def test_finds_every_blob_from_any_seeding(init, size):
    X, centers = grid_of_blobs(7, size)
    found = kmeans(X, 49, init=init, n_init=1, random_state=0).cluster_centers
    assert naive.squared_distances(centers, found).min(axis=1).max() < 1


@pytest.mark.parametrize("case", ["far row", "farther row", "sparse offset"])
def test_finds_every_blob_where_float32_is_strained(case):
    X, centers = grid_of_blobs(5, 60)
    X, k = {
        "far row": (np.vstack([X, [999_999_999, 0]]), 26),
        "farther row": (np.vstack([X, [1e15, 0]]), 26),
        "sparse offset": (sparse.csr_array(X + 1e4), 25),
    }[case]
    for seed in range(3):
        found = kmeans(X, k, init="random", n_init=1, random_state=seed)
        assert found.inertia < 2.1 * 60 * len(centers)


def test_outliers_of_many_sizes_get_centres_from_a_random_start():
    X = np.random.default_rng(0).normal(size=(20_000, 4))
    X[:8, 0] = 1e3 * 3.0 ** np.arange(8)
    for seed in range(3):
        assert kmeans(X, 9, init="random", n_init=1, random_state=seed).inertia < 4.1 * len(X)


@pytest.mark.parametrize("kind", naive.KINDS)
def test_never_worse_than_its_start(kind):
    X = naive.awkward_rows(kind, np.random.default_rng(0), 700, 4, np.float32)
    for max_iter in (1, 5, 300):
        plain, searched = (
            kmeans(X, 9, search=search, max_iter=max_iter, random_state=0)
            for search in ("none", "auto")
        )
        assert searched.inertia <= plain.inertia
        assert searched.n_iter <= max_iter
        naive.assert_nearest(X, searched.cluster_centers, searched.labels)


def test_given_centres_mean_plain_lloyd_unless_thorough():
    X, start = np.array([[0.0, 0], [0, 1], [9, 0], [9, 1]]), [[4.5, 0], [4.5, 1]]
    assert kmeans(X, 2, init=start).inertia == 81
    assert kmeans(X, 2, init=start, search="thorough").inertia == 1


@pytest.mark.usefixtures("eager_threads")
def test_thorough_has_the_same_bits_on_any_number_of_threads():
    fits = [kmeans(IRIS, 4, search="thorough", random_state=1, n_threads=n) for n in (1, 3)]
    assert fits[0].cluster_centers.tobytes() == fits[1].cluster_centers.tobytes()


def test_a_summary_keeps_the_weight_the_cost_and_the_outliers():
    X, centers = grid_of_blobs(3, 5000)
    X[7] = 500
    weights = np.random.default_rng(0).integers(0, 3, len(X)) + (np.arange(len(X)) == 7)
    descent = Descent(Packing(check_rows(X, Team(), weights), Team()), 9)
    totals = descent.source.assign(centers)
    summary = summarize(descent, totals, 3000, np.random.RandomState(0))
    assert summary.weights.sum() == pytest.approx(weights.sum(), rel=0.03)
    cost = summary.weights @ naive.squared_distances(summary.values, centers).min(axis=1)
    assert cost == pytest.approx(totals.cost, rel=0.03)
    assert summary.weights[summary.values[:, 0] == 500].tolist() == [weights[7]]


def seeds(name, X, k, seed, weights=None):
    packing = Packing(check_rows(X, Team(), weights), Team())
    return SEEDINGS[name](packing, k, np.random.RandomState(seed))


def test_uniform_fills_the_box_of_the_weighted_rows():
    X = np.array([[0.0, 10], [1, 30]] * 200 + [[99, 99]])
    points = seeds("uniform", X, 400, 0, np.arange(401) < 400)
    np.testing.assert_allclose(
        [points.min(axis=0), points.max(axis=0)], X[:2], rtol=0.02, atol=0.02
    )


def test_farthest_starts_in_the_middle_and_spreads_out():
    X = np.array([[0.0], [3], [5], [6], [9], [12]])
    assert seeds("farthest", X, 4, 0).ravel().tolist()[:3] in ([6, 0, 12], [6, 12, 0])


def test_farthest_passes_outliers_by():
    X, _ = grid_of_blobs(2, 250)
    X[::50] = np.random.default_rng(0).uniform(100, 1000, (20, 2))
    for seed in range(10):
        assert np.abs(seeds("farthest", X, 4, seed)).max() < 20
