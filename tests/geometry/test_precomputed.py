"""Tables of distances as users compute them, everywhere that one is taken."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import cosine_similarity

from centroidal import DBSCAN, AgglomerativeClustering, KMedoids, linkage, silhouette_samples

GROUPS = np.arange(24) % 6
ROWS = np.random.default_rng(3).normal(size=(6, 200))[GROUPS]
GIVEN = {"metric": "precomputed"}
EVERY_PAIR = np.ones((24, 24))


def together(labels):
    return labels[:, None] == labels


USES = {
    "hierarchy": lambda D: AgglomerativeClustering(6, linkage="average", **GIVEN).fit_predict(D),
    "connected": lambda D: AgglomerativeClustering(
        6, linkage="single", connectivity=EVERY_PAIR, **GIVEN
    ).fit_predict(D),
    "medoids": lambda D: KMedoids(6, random_state=0, **GIVEN).fit(D).predict(D),
    "dbscan": lambda D: DBSCAN(D.max() / 9, min_samples=2, **GIVEN).fit(D).predict(D),
    "silhouette": lambda D: np.where(silhouette_samples(D, GROUPS, **GIVEN) > 0.99, GROUPS, -1),
}


def one_minus_cosine(dtype):
    """With rounding of both signs on the diagonal, between equal rows, and across the diagonal."""
    noise = np.random.default_rng(0).integers(-4, 5, (24, 24)) * np.finfo(dtype).eps
    return (1 - cosine_similarity(ROWS.astype(dtype)) + noise).astype(dtype)


@pytest.mark.parametrize(
    "table",
    [
        one_minus_cosine(np.float64),
        one_minus_cosine(np.float64) * 1e9,
        one_minus_cosine(np.float32),
        one_minus_cosine(np.float32).astype(np.float64),
    ],
    ids=["float64", "scaled", "float32", "widened"],
)
@pytest.mark.parametrize("use", USES)
def test_rounding_is_no_fault(use, table):
    given = table.copy()
    np.testing.assert_array_equal(together(USES[use](given)), together(GROUPS))
    np.testing.assert_array_equal(given, table)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_counts_as_zero(dtype):
    table = one_minus_cosine(dtype)
    condensed, graph = squareform(table, checks=False), sparse.csr_array(table - 1e-15)
    assert linkage(condensed, "single")[:, 2].min() == 0 > condensed.min()
    assert KMedoids(6, **GIVEN).fit(table).transform(table).min() >= 0
    labels = DBSCAN(0.1, min_samples=2, **GIVEN).fit_predict(graph)
    assert labels.tolist() == GROUPS.tolist()
    assert graph.data.min() < 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_table_of_equal_rows_is_nothing_but_rounding(dtype):
    table = one_minus_cosine(dtype)[::6, ::6]
    assert linkage(table, "complete", **GIVEN)[:, 2].max() < 1e-5
    assert KMedoids(1, **GIVEN).fit(table).inertia_ < 1e-5


def test_a_function_may_round_below_zero():
    def distance(a, b):
        return 1 - a @ b / np.sqrt((a @ a) * (b @ b)) - 3e-16

    for model in (
        KMedoids(6, metric=distance, random_state=0),
        AgglomerativeClustering(6, metric=distance, linkage="average"),
        AgglomerativeClustering(6, metric=distance, linkage="average", connectivity=EVERY_PAIR),
    ):
        np.testing.assert_array_equal(together(model.fit_predict(ROWS)), together(GROUPS))


@pytest.mark.parametrize(("scale", "negative"), [(1, -1e-3), (1e9, -1), (1e-9, -1e-10)])
@pytest.mark.parametrize("use", USES)
def test_a_real_negative_is_refused(use, scale, negative):
    table = one_minus_cosine(np.float64) * scale
    table[2, 5] = table[5, 2] = negative
    with pytest.raises(ValueError, match=r"[Nn]egative"):
        USES[use](table)


@pytest.mark.parametrize(("half", "side"), [(np.triu, "upper"), (np.tril, "lower")])
@pytest.mark.parametrize("use", USES)
def test_the_advice_for_a_triangle_keeps_its_distances(use, half, side):
    with pytest.raises(ValueError, match=rf"{side} triangle of X. Pass X \+ X.T,"):
        USES[use](half(one_minus_cosine(np.float64)))


def test_the_mean_is_advised_only_where_both_sides_are_given():
    with pytest.raises(ValueError, match=r"Try np.maximum\(X, X.T\)"):
        linkage([[0, 1, 0], [0, 0, 9], [10, 0, 0]], **GIVEN)
    with pytest.raises(ValueError, match=r"Try \(X \+ X.T\) / 2"):
        linkage([[0, 1, 8], [2, 0, 9], [10, 9, 0]], **GIVEN)
