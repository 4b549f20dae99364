import naive
import numpy as np
import pytest
from scipy import sparse

from centroidal.geometry.assign import ranking
from centroidal.geometry.checking import check_metric, check_rows
from centroidal.runtime.threads import Team


def ranked(X, centers, n, n_threads=1, **metric):
    team = Team(n_threads)
    rows = check_rows(
        X, team, None, check_metric(metric.get("metric", "euclidean"), metric.get("p", 2))
    )
    _, costs, indices = zip(*ranking.rank_centers(rows, centers, n, team), strict=True)
    table = ranking.all_costs(rows, rows.placed(centers, team), team)
    return np.concatenate(costs), np.concatenate(indices), table


def assert_as_sorted(costs, indices, table):
    expected = table.argsort(axis=1, kind="stable")[:, : indices.shape[1]]
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_array_equal(costs, np.take_along_axis(table, expected, 1))


@pytest.mark.sampled
@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize("metric", naive.METRICS)
def test_the_screen_loses_no_near_centre(kind, metric):
    random = np.random.default_rng(list(naive.KINDS).index(kind))
    for d, dtype in ((2, np.float64), (9, np.float32), (70, np.float32), (33, np.float64)):
        k = int(random.integers(60, 150))
        X = naive.awkward_rows(kind, random, 200 + k, d, dtype)
        X[:, 0] += ~X.any(axis=1)
        X, centers = X[:200], X[-k - 20 : -20].astype(np.float64)
        for n in (1, 2, 8, 9, k // 4, k // 4 + 1, k):
            assert_as_sorted(*ranked(X, centers, n, **naive.METRICS[metric]))


@pytest.mark.parametrize("metric", naive.METRICS)
@pytest.mark.parametrize("n_rows", [1, 17, 150])
def test_against_the_naive_table(metric, n_rows):
    random, options = np.random.default_rng(n_rows), naive.METRICS[metric]
    X, centers = random.normal(size=(n_rows, 40)), random.normal(size=(53, 40))
    naive.assert_ranked(naive.costs(X, centers, **options), ranked(X, centers, 7, **options)[1])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows(metric):
    random = np.random.default_rng(0)
    X = random.integers(1, 3, (300, 50)) * (random.random((300, 50)) < 0.1) + np.eye(1, 50)
    for n in (1, 6, 40):
        found = ranked(sparse.csr_array(X), X[:70].copy(), n, metric=metric)
        assert_as_sorted(*found)
        naive.assert_ranked(naive.costs(X, X[:70], metric), found[1])


@pytest.mark.parametrize("kind", ["blobs", "far_pairs"])  # 8 bits are too coarse for the second.
@pytest.mark.parametrize("n", [5, 30])
def test_many_blocks_on_many_threads(kind, n, eager_threads, monkeypatch):
    monkeypatch.setattr(ranking, "_BLOCK_BYTES", 2**16)
    X = naive.awkward_rows(kind, np.random.default_rng(0), 1501, 48, np.float32)
    assert_as_sorted(*ranked(X, X[:101].astype(np.float64), n, n_threads=3))
