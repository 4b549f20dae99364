"""Rows that are used once, dense and sparse, against the naive distances."""

import naive
import numpy as np
import pytest
from scipy import sparse

from centroidal import KMeans, silhouette_samples
from centroidal.geometry import columns
from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.assign.once.route import assign_once
from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.columns import Columns, copy_rows
from centroidal.geometry.pairwise.dense_pairs import product_table
from centroidal.runtime.threads import Team

pytestmark = pytest.mark.usefixtures("eager_threads")

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "sliced columns": lambda X: np.asfortranarray(np.vstack([X, X]))[: len(X)],
    "separate columns": lambda X: Columns([column.copy() for column in X.T]),
}


def problems(kind):
    for seed, d in enumerate([1, 2, 5, 15, 16, 17, 33, 70, 256, 301, 1030, 1100]):
        random = np.random.default_rng(seed)
        n, k = random.choice([1, 63, 64, 65, 300]), random.choice([1, 2, 5, 17, 70])
        X = naive.awkward_rows(kind, random, n + k, d, [np.float32, np.float64][seed % 2])
        centers = X[random.integers(len(X), size=k)].astype(np.float64)
        yield random, X[:n], centers, Team(1 + seed % 3)


@pytest.mark.sampled
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", naive.KINDS)
def test_one_pass_gives_the_nearest_centres_and_their_cost(kind, layout):
    for random, X, centers, team in problems(kind):
        weights = check_rows(X, team, random.random(len(X))).weights
        found = assign_once(LAYOUTS[layout](X), centers, team, weights)
        if found is None:
            assert kind in ("outliers", "scales")  # Some row lies far beyond the centres.
            continue
        naive.assert_nearest(X, centers, found[0])
        cost = weights @ naive.squared_distances(X, centers).min(axis=1)
        assert found[1] == pytest.approx(float(cost), rel=1e-12, abs=1e-300)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e200])
@pytest.mark.parametrize("width", [19, 600])
def test_bad_values_are_left_to_the_general_route(value, layout, width):
    for row, column in [(0, 0), (63, -1), (64, 3), (129, -1)]:
        X, bad = np.ones((130, width)), np.ones((130, width))
        bad[row, column] = value
        assert assign_once(LAYOUTS[layout](bad), X[:3], Team()) is None
        assert assign_once(LAYOUTS[layout](X), bad, Team()) is None


@pytest.mark.parametrize("layout", ["columns", "sliced columns", "separate columns"])
def test_columns_are_copied_into_rows(layout, monkeypatch):
    monkeypatch.setattr(columns, "_LEAST_CELLS", 0)
    for _, X, _, team in problems("uniform"):
        np.testing.assert_array_equal(copy_rows(LAYOUTS[layout](X), np.empty_like(X), team), X)


@pytest.mark.parametrize("kind", naive.KINDS)
def test_distances_by_products_keep_their_digits(kind):
    for seed, (n, d, k) in enumerate([(17, 32, 17), (65, 45, 64), (130, 300, 70), (66, 129, 33)]):
        dtype, random = [np.float32, np.float64][seed % 2], np.random.default_rng(seed)
        X = naive.awkward_rows(kind, random, n, d, dtype)
        centers = X[random.integers(n, size=k)].astype(np.float64)
        table = product_table(check_rows(X, Team()), centers, Team(1 + seed))
        wanted = np.sqrt(naive.squared_distances(X, centers)).astype(dtype)
        assert table.dtype == dtype
        np.testing.assert_allclose(table, wanted, rtol=5e-6 if dtype == np.float32 else 1e-12)


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_a_rows_distances_depend_on_no_other_row(scale):
    X = (scale * np.random.default_rng(0).normal(size=(100, 64))).astype(np.float32)
    model = KMeans(33)
    model.cluster_centers_ = np.vstack([np.ones(64), X[:32]]).astype(np.float32)
    table = model.transform(X)
    np.testing.assert_array_equal(model.transform(X[-5:]), table[-5:])
    wanted = np.sqrt(naive.squared_distances(X, model.cluster_centers_)).astype(float)
    np.testing.assert_allclose(table, wanted, rtol=5e-6)


def shuffled(X, random):
    """As a vectoriser leaves them: the columns of a row in any order."""
    matrix = sparse.csr_array(X)
    rows = np.repeat(np.arange(len(X)), np.diff(matrix.indptr))
    order = np.lexsort((random.random(matrix.nnz), rows))
    return sparse.csr_array((matrix.data[order], matrix.indices[order], matrix.indptr), X.shape)


@pytest.mark.sampled
@pytest.mark.parametrize("kind", naive.KINDS)
def test_sparse_rows_get_the_nearest_centres_in_any_order_of_columns(kind):
    for random, X, centers, team in problems(kind):
        X[random.random(X.shape) < 0.6] = centers[random.random(centers.shape) < 0.5] = 0
        matrix, costs = shuffled(X, random), np.empty(len(X))
        rows = check_rows(matrix, team, None, check_metric("euclidean"))
        assert np.shares_memory(rows.values.data, matrix.data) or not matrix.nnz
        labels = nearest_centers(rows, centers, team)
        naive.assert_nearest(X, centers, labels)
        np.testing.assert_array_equal(nearest_centers(rows, centers, team, costs), labels)
        wanted = naive.squared_distances(X, centers).min(axis=1).astype(float)
        np.testing.assert_allclose(costs, wanted, rtol=1e-12)


def test_pairs_of_sparse_rows_do_not_depend_on_the_order_of_columns():
    random = np.random.default_rng(0)
    X = (random.random((6, 30)) * (random.random((6, 30)) < 0.5))[random.integers(6, size=50)]
    X *= 1 + 1e-4 * random.random(X.shape)
    matrix, labels = shuffled(X, random), np.arange(50) % 3
    before = matrix.indices.copy()
    for metric in ("euclidean", "cosine", "manhattan"):
        np.testing.assert_allclose(
            silhouette_samples(matrix, labels, metric=metric),
            silhouette_samples(X, labels, metric=metric),
            atol=1e-12,
        )
    np.testing.assert_array_equal(matrix.indices, before)


@pytest.mark.parametrize("width", [5, 2**23])
def test_a_column_stored_twice_is_summed(width):
    matrix = sparse.csr_array(([1.0, 2, 3, 4], [3, 0, 3, 3], [0, 3, 4]), (2, width))
    values = check_rows(matrix, Team()).values
    assert (values.data.tolist(), values.indices.tolist()) == ([2, 4, 4], [0, 3, 3])
    assert matrix.data.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(("part", "value"), [("indices", -1), ("indices", 3), ("indptr", 9)])
def test_a_damaged_matrix_is_refused(part, value):
    matrix = sparse.csr_array(np.eye(3))
    getattr(matrix, part)[1] = value
    with pytest.raises(ValueError, match="damaged"):
        check_rows(matrix, Team())
