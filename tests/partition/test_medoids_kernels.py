import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.pairwise.precomputed import check_distances
from centroidal.geometry.pairwise.spaces import compiled_space
from centroidal.partition.medoids import search, swaps
from centroidal.runtime.arrays import read_only
from centroidal.runtime.threads import Team


def naive_loss(table, weights, columns):
    return weights @ table[:, columns].min(axis=1)


def naive_prices(table, weights, columns):
    """[slot, candidate]: how that swap changes the loss."""
    table = table.astype(np.float64)
    rests = [
        table[:, np.delete(columns, slot)].min(axis=1, initial=np.inf, keepdims=True)
        for slot in range(len(columns))
    ]
    after = np.array([weights @ np.minimum(table, rest) for rest in rests])
    return after - naive_loss(table, weights, columns)


def problem(seed, dtype=np.float64):
    """An asymmetric table, with many ties for odd seeds, and weights of which some are zero."""
    random = np.random.RandomState(seed)
    n_rows = random.randint(20, 600)
    table = random.randint(6, size=(n_rows, n_rows)) if seed % 2 else random.rand(n_rows, n_rows)
    weights = random.rand(n_rows) * (random.rand(n_rows) > 0.1)
    return read_only(table.astype(dtype)), read_only(weights), 1 + seed % 9, random


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(9))
def test_prices_are_right_and_stay_right_through_swaps(seed, dtype, eager_threads):
    table, weights, k, random = problem(seed, dtype)
    medoids = search.seeded(table, weights, random.rand(k))
    assert len(set(medoids.columns)) == k
    assert weights[medoids.columns].all()
    width = len(table) - 7
    block = swaps.priced(table, 3, np.zeros(width), medoids, Team(3))
    for _ in range(5):
        expected = naive_prices(table, weights, medoids.columns)[:, 3 : 3 + width]
        np.testing.assert_allclose((block.gains + block.losses)[:, :width], expected, atol=1e-9)
        swaps.swap(block, medoids, random.randint(k), random.randint(len(table)), np.True_)


@pytest.mark.parametrize("seed", range(18))
def test_no_single_swap_improves_the_result(seed):
    table, weights, k, random = problem(seed)
    columns, n_iter = search.find_medoids(table, weights, k, 300, random, Team(2))
    assert len(set(columns)) == k
    assert weights[columns].all()
    assert n_iter < 20
    assert naive_prices(table, weights, columns)[:, weights > 0].min() > -1e-9


@pytest.mark.parametrize("seed", range(4))
def test_reading_a_symmetric_table_by_rows_changes_nothing(seed):
    table, weights, k, _ = problem(seed)
    table = read_only(table + table.T)
    by_columns, by_rows = (
        search.find_medoids(table, weights, k + 5, 300, np.random.RandomState(0), Team(), mirrored)
        for mirrored in (False, True)
    )
    np.testing.assert_equal(by_rows, by_columns)


@pytest.mark.parametrize("seed", range(1, 9))
def test_shaking_never_raises_the_loss(seed):
    table, weights, k, random = problem(seed)
    medoids, prices = search.seeded(table, weights, random.rand(k)), np.empty(len(table))
    search.descend(table, medoids, 300, prices, Team(1))
    before = naive_loss(table, weights, medoids.columns)
    search.shake(table, medoids, prices, random, Team(1))
    assert naive_loss(table, weights, medoids.columns) <= before + 1e-9
    reach = table[:, medoids.columns].T
    np.testing.assert_array_equal(medoids.reach[:-1, : len(table)], reach)
    np.testing.assert_array_equal(medoids.distances[:, : len(table)], np.sort(reach, axis=0)[:2])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [1, 67, 150])
def test_pair_tables(metric, offset, form, n_rows, eager_threads):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 30)) * (random.random((n_rows, 30)) < 0.3)
    X[:, 4] += offset + 1
    rows = check_rows(form(X), Team(2), None, check_metric(metric))
    table = compiled_space(rows, Team(2)).square()
    np.testing.assert_allclose(table, cdist(X, X, metric), rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize(
    ("metric", "p", "dtype", "scale"),
    [
        ("euclidean", 2, np.float32, 1),
        ("euclidean", 2, np.float32, 1e30),
        ("euclidean", 2, np.float32, 1e-30),
        ("cosine", 2, np.float32, 1e30),
        ("minkowski", 1, np.float32, 1),
        ("minkowski", 2.5, np.float64, 1),
    ],
)
@pytest.mark.parametrize("n_rows", [3, 64, 101])
def test_pair_tables_of_wide_rows(metric, p, dtype, scale, n_rows, eager_threads):
    X = (np.random.default_rng(0).normal(size=(n_rows, 70)) * scale).astype(dtype)
    table = compiled_space(check_rows(X, Team(2), None, check_metric(metric, p)), Team(2)).square()
    expected = cdist(X.astype(float), X.astype(float), metric, **({} if p == 2 else {"p": p}))
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(table, expected, rtol=1e-5 if dtype == np.float32 else 1e-11)


@pytest.mark.parametrize("column", [0, 31, 32, 44])
@pytest.mark.parametrize(
    ("value", "message"), [(-1, "Negative"), (np.nan, "NaN"), (np.inf, "infinity")]
)
def test_a_bad_distance_is_found_anywhere(column, value, message):
    table = np.ones((5, 45))
    table[3, column] = value
    with pytest.raises(ValueError, match=f"{message}.*row 3, column {column}"):
        check_distances(table, Team(1))


def test_sparse_rows_without_a_direction_are_at_right_angles_to_all():
    X = sparse.csr_array([[0.0, 0], [3, 3], [5, 5], [0, 2]])
    table = compiled_space(check_rows(X, Team(), None, check_metric("cosine")), Team()).table
    np.testing.assert_allclose(table(np.array([2, 0])), [[1, 0, 0, 1 - 0.5**0.5], [1, 1, 1, 1]])
