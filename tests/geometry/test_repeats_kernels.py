import numpy as np
import pytest

from centroidal import kmeans
from centroidal.geometry import repeats
from centroidal.geometry.checking import check_rows
from centroidal.runtime.arrays import aligned
from centroidal.runtime.threads import Team


def naive_numbers(X):
    seen = {}
    return [seen.setdefault(tuple(row), len(seen)) for row in X.tolist()]


@pytest.mark.parametrize("seed", range(12))
def test_distinct_rows_are_numbered_as_they_first_occur(seed, eager_threads):
    random = np.random.default_rng(seed)
    n_rows, n_features, step = random.integers((1, 1, 1), (4000, 9, 4))
    X = random.integers(3, size=(n_rows, n_features)).astype(("f4", "f8")[seed % 2])
    X = np.hstack([np.ones((n_rows, 7 * (seed % 3)), X.dtype), X])
    X[:, 0] *= 1e15  # A large column must not hide the others.
    weights = random.integers(4, size=n_rows) + 0.5 if seed % 3 else None
    rows, expected = check_rows(X, Team(), weights), naive_numbers(X[::step])
    count = max(expected) + 1
    found = repeats.distinct_rows(rows, int(step), count, Team(2), aligned)
    assert found.numbers.tolist() == expected
    assert found.firsts.tolist() == [step * expected.index(number) for number in range(count)]
    assert np.array_equal(found.weights, np.bincount(expected, rows.all_weights()[::step]))
    assert repeats.distinct_rows(rows, int(step), count - 1, Team(2), aligned) is None


def colours(n_rows=40_000):
    return np.random.default_rng(0).binomial(30, 0.5, (n_rows, 3)).astype(np.float64)


def test_only_many_repeats_are_merged():
    def merged(X, least=1):
        return repeats.find_repeats(check_rows(X, Team()), least, Team(), aligned)

    firsts, _, numbers = merged(X := colours())
    assert np.array_equal(X[firsts][numbers], X)
    assert len(firsts) == len(np.unique(X, axis=0))
    assert merged(X, len(firsts) + 1) is None
    X[::3] += np.random.default_rng(1).random(X[::3].shape)
    X[1::3] += np.random.default_rng(2).random(X[1::3].shape)
    assert merged(X) is None


@pytest.mark.parametrize("weighted", [False, True])
def test_merging_changes_no_iteration(weighted, monkeypatch):
    X = colours()
    options = {"init": X[:6] + np.random.default_rng(1).random((6, 3)), "tol": 0, "max_iter": 10}
    options["sample_weight"] = np.arange(len(X)) % 3 if weighted else None
    merged = kmeans(X, 6, **options)
    monkeypatch.setattr(repeats, "_LEAST_ROWS", np.inf)
    plain = kmeans(X, 6, **options)
    assert np.array_equal(merged.labels, plain.labels)
    np.testing.assert_allclose(merged.cluster_centers, plain.cluster_centers, rtol=1e-12)
    np.testing.assert_allclose(merged.inertia_history, plain.inertia_history, rtol=1e-12)
