import naive
import numpy as np
import pytest
from scipy import sparse

from centroidal import KMeans, kmeans
from centroidal.partition import least_weight, univariate
from centroidal.sources import plan

WEIGHTS = {
    "none": lambda random, n: np.ones(n),
    "counts": lambda random, n: np.append(1.0, random.integers(0, 4, n - 1)),
    "uneven": lambda random, n: 10 ** random.uniform(-6, 6, n),
}
KINDS = naive.KINDS | {
    "grid": lambda random, n, d: np.arange(n)[:, None] * 1.0,  # Many partitions tie.
    "repeats": lambda random, n, d: random.integers(0, 60, (n, 1)) * 1.0,
    "far_groups": lambda random, n, d: (
        random.integers(3, size=(n, 1)) * 1e9 + random.random((n, 1))
    ),
}


@pytest.mark.sampled
@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"ties"}))
def test_the_cost_is_the_least_possible(kind, weighting, monkeypatch):
    monkeypatch.setattr(univariate, "_COARSENING", 4)
    monkeypatch.setattr(least_weight, "_VALUES_PER_CALL", 50)
    random = np.random.default_rng(list(KINDS).index(kind))
    X, weights = KINDS[kind](random, 150, 1), WEIGHTS[weighting](random, 150)
    for k in (1, 2, 3, 7, 19, 41):
        result = kmeans(X, k, sample_weight=None if weighting == "none" else weights)
        least = naive.least_univariate_cost(X[:, 0], weights, k)
        assert result.inertia == pytest.approx(
            least, rel=1e-6 if kind == "far_groups" else 1e-9, abs=0
        )
        naive.assert_nearest(X, result.cluster_centers, result.labels)
        assert np.all(np.diff(result.cluster_centers[:, 0]) > 0)


def test_every_k_on_a_grid():
    X = np.arange(24.0)[:, None]
    for k in range(1, 25):
        least = naive.least_univariate_cost(X[:, 0], np.ones(24), k)
        assert kmeans(X, k).inertia == pytest.approx(least)


def test_more_clusters_than_distinct_values():
    with pytest.warns(UserWarning, match="distinct"):
        result = kmeans([[5], [1], [5], [1], [9]], 4, sample_weight=[1, 1, 1, 1, 0])
    assert (result.labels.tolist(), result.inertia) == ([1, 0, 1, 0, 1], 0)


def test_float32_sparse_and_automatic_k():
    X = np.random.default_rng(0).lognormal(size=(400, 1)).astype(np.float32)
    least = naive.least_univariate_cost(X[:, 0], np.ones(400), 12)
    for rows in (X, sparse.csr_array(X)):
        model = KMeans(12).fit(rows)
        assert model.inertia_ == pytest.approx(least)
        naive.assert_nearest(X, model.cluster_centers_, model.labels_)
    chosen = kmeans(X, "auto", random_state=0)
    np.testing.assert_array_equal(
        chosen.cluster_centers, kmeans(X, chosen.choice.k).cluster_centers
    )


def test_a_start_or_no_search_asks_for_lloyd():
    X, start = np.array([[0.0], [1], [10], [11], [20], [21]]), [[0], [1], [15]]
    assert kmeans(X, 3).inertia == 1.5
    assert kmeans(X, 3, init=start).inertia == 101
    assert kmeans(X, 3, init=lambda *_, **__: start, search="none").inertia == 101
    costs = {
        kmeans(X, 3, init="random", n_init=1, search="none", random_state=seed).inertia
        for seed in range(20)
    }
    assert costs == {1.5, 101}


@pytest.mark.parametrize("weighted", [False, True])
def test_blocks_are_exact_and_the_limit_changes_no_bit(weighted, monkeypatch):
    random = np.random.default_rng(0)
    X, weights = random.lognormal(size=(30_000, 1)), random.random(30_000) if weighted else None
    whole = kmeans(X, 30, sample_weight=weights)
    assert kmeans(X, 30, sample_weight=weights, memory_limit="1MB").inertia == whole.inertia
    monkeypatch.setattr(plan, "MOST_WHOLE_ROWS", 1000)
    monkeypatch.setattr(plan, "_NOMINAL_LIMIT", 2**21)
    free, tight = (
        kmeans(X, 30, sample_weight=weights, memory_limit=limit) for limit in (None, "1MB")
    )
    np.testing.assert_array_equal(free.labels, whole.labels)
    np.testing.assert_array_equal(free.cluster_centers, tight.cluster_centers)
    assert free.inertia == tight.inertia == pytest.approx(whole.inertia, rel=1e-12)
