import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from centroidal.estimators.kmedoids import KMedoids
from centroidal.partition.medoids.fit import kmedoids

X = np.random.default_rng(0).normal(size=(300, 5))
WEIGHTS = np.random.default_rng(1).integers(4, size=len(X)).astype(float)


def uphill(row, medoid):
    return np.abs(row - medoid).sum() + 3 * max(medoid[0] - row[0], 0)


def expected_failures(model):
    failures = {
        f"check_sample_weight_equivalence_on_{kind}_data": "seeding draws depend on the rows' order"
        for kind in ("dense", "sparse")
    }
    if model.metric == "precomputed":
        for name in ("check_clustering", "check_estimators_nan_inf"):
            failures[name] = "the check passes rows where distances are due"
    return failures


@parametrize_with_checks(
    [KMedoids(3), KMedoids(3, metric="precomputed")],
    expected_failed_checks=expected_failures,
)
def test_estimator_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "metric", ["euclidean", "cosine", "manhattan", "minkowski", "precomputed", uphill]
)
def test_results_agree_with_the_distances(metric):
    reference = {"manhattan": "cityblock", "precomputed": uphill}.get(metric, metric)
    table = cdist(X, X, reference, **({"p": 3} if metric == "minkowski" else {}))
    given = table if metric == "precomputed" else X
    model = KMedoids(6, metric=metric, p=3, random_state=0).fit(given, sample_weight=WEIGHTS)
    near = table[:, model.medoid_indices_]
    costs = WEIGHTS * near.min(axis=1)
    assert WEIGHTS[model.medoid_indices_].all()
    np.testing.assert_array_equal(model.labels_, near.argmin(axis=1))
    np.testing.assert_array_equal(model.predict(given[:50]), model.labels_[:50])
    np.testing.assert_allclose(model.transform(given), near, atol=1e-12)
    np.testing.assert_allclose(model.cluster_inertia_, np.bincount(model.labels_, costs))
    assert model.inertia_ == pytest.approx(costs.sum())
    assert model.score(given, sample_weight=WEIGHTS) == -model.inertia_
    if metric != "precomputed":
        np.testing.assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])
    for slot in range(6):
        rest = np.delete(near, slot, axis=1).min(axis=1, keepdims=True)
        assert (WEIGHTS @ np.minimum(table, rest))[WEIGHTS > 0].min() > model.inertia_ - 1e-9


@pytest.mark.parametrize("k", [1, 2, 3, 14])
def test_finds_the_optimum_of_a_small_problem(k):
    table = cdist(X[:14], X[:14], uphill)
    best = min(table[:, some].min(axis=1).sum() for some in itertools.combinations(range(14), k))
    assert kmedoids(table, k, metric="precomputed", random_state=0).inertia == pytest.approx(best)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_ties_go_to_the_lowest_index_far_from_the_origin(metric):
    grid = np.random.default_rng(0).integers(7, size=(400, 2)) + 1e12
    result = kmedoids(grid, 5, metric=metric, random_state=0)
    near = cdist(grid, grid[result.medoid_indices], metric.replace("manhattan", "cityblock"))
    np.testing.assert_array_equal(result.labels, near.argmin(axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_give_the_dense_result(metric):
    rows = X * (np.abs(X) > 0.3)
    dense, other = (
        kmedoids(form(rows), 4, metric=metric, random_state=0)
        for form in (np.asarray, sparse.csc_matrix)
    )
    np.testing.assert_array_equal(dense.medoid_indices, other.medoid_indices)
    np.testing.assert_array_equal(dense.labels, other.labels)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_zero_rows_have_no_direction(form):
    rows = form(X[:30] * (np.arange(30) >= 26)[:, None])
    model = KMedoids(4, metric="cosine", random_state=0).fit(rows)
    assert model.medoid_indices_.tolist() == [26, 27, 28, 29]
    assert model.labels_.tolist() == model.predict(rows).tolist() == [-1] * 26 + [0, 1, 2, 3]
    assert model.inertia_ == 0
    with pytest.raises(ValueError, match="only 4 rows can be medoids"):
        kmedoids(rows, 5, metric="cosine")


@pytest.mark.parametrize("form", [list, pd.Series, lambda words: [list(word) for word in words]])
def test_a_function_takes_any_objects(form):
    words = form(["cat", "cart", "cast", "mouse", "moose", "house"])
    model = KMedoids(2, metric=lambda a, b: len(set(a) ^ set(b)), random_state=0).fit(words)
    assert model.medoid_indices_.tolist() == [0, 3]
    assert model.predict(form(["louse", "at"])).tolist() == [1, 0]
    assert model.predict(form(["louse"])).tolist() == [1]


def test_a_function_takes_a_table_of_categories():
    frame = pd.DataFrame({"a": list("xxxyyy"), "b": list("ppqrrs"), "c": [1, 2, 1, 3, 4, 3]})
    model = KMedoids(2, metric=lambda a, b: (a != b).sum(), random_state=0).fit(frame)
    assert model.cluster_centers_.tolist() == [["x", "p", 1], ["y", "r", 3]]
    assert model.predict(frame).tolist() == [0, 0, 0, 1, 1, 1]


def test_threads_do_not_change_the_result(eager_threads):
    one, three = (kmedoids(X, 20, random_state=3, n_threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.medoid_indices, three.medoid_indices)
    assert (one.inertia, one.n_iter) == (three.inertia, three.n_iter)


def test_max_iter_limits_the_passes():
    assert [kmedoids(X, 20, max_iter=most, random_state=0).n_iter for most in (1, 2)] == [1, 2]


def test_too_few_distinct_rows_warn():
    with pytest.warns(ConvergenceWarning, match="too few distinct rows"):
        model = KMedoids(4, random_state=0).fit(np.repeat(X[:2], 5, axis=0))
    assert len(set(model.medoid_indices_)) == 4
    assert model.inertia_ == 0


@pytest.mark.parametrize(("metric", "advice"), [("cosine", "sample.*KMeans"), (uphill, "sample")])
def test_too_many_rows_are_refused(metric, advice):
    with pytest.raises(MemoryError, match=advice):
        kmedoids(np.ones((2_000_000, 1)), 3, metric=metric)


@pytest.mark.parametrize(
    ("given", "metric", "message"),
    [
        (X, "nearness", "'precomputed' or a function"),
        (np.abs(X), "precomputed", "square"),
        (np.eye(5), "precomputed", "similarities"),
        (X, lambda a, b: np.nan, "metric gave nan for row 0"),
        (X, lambda a, b: -1, "metric gave -1"),
        (X[:1], "euclidean", "n_samples=1"),
    ],
)
def test_bad_input_is_named(given, metric, message):
    with pytest.raises(ValueError, match=message):
        kmedoids(given, 2, metric=metric)


def test_the_function_does_not_import_scikit_learn(run_python):
    script = """
        import sys
        from centroidal.partition.medoids.fit import kmedoids
        print(kmedoids([[0.0], [1.0], [5.0]], 2).inertia, "sklearn" in sys.modules)
    """
    assert run_python(script) == "1.0 False"
