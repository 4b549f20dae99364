import tracemalloc

import numpy as np
import pytest
from helpers import BY_POINTS, assert_same_tree, rows_of
from scipy.cluster import hierarchy
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.hierarchy.cutting import cut
from centroidal.hierarchy.linkage import METHODS, linkage
from centroidal.partition.seeding.hierarchical import hierarchical
from centroidal.runtime import memory
from centroidal.runtime.threads import Team

X = rows_of((90, 5))


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "minkowski", "chebyshev"])
def test_metrics(method, metric):
    distances = pdist(X, metric, **({"p": 3} if metric == "minkowski" else {}))
    assert_same_tree(linkage(X, method, metric, p=3), hierarchy.linkage(distances, method))


@pytest.mark.parametrize("method", METHODS)
def test_every_form_of_input_gives_one_tree_and_is_left_alone(method):
    expected, condensed = linkage(X, method), pdist(X)
    assert hierarchy.is_valid_linkage(expected)
    assert_same_tree(linkage(condensed, method), expected)
    assert_same_tree(linkage(squareform(condensed), method, "precomputed"), expected)
    assert_same_tree(linkage(csr_array(X), method), expected)
    assert_same_tree(linkage(csr_array(np.pad(X, ((0, 0), (0, 99)))), method), expected)
    np.testing.assert_array_equal(condensed, pdist(rows_of(X.shape)))
    np.testing.assert_array_equal(X, rows_of(X.shape))


def test_a_callable_metric():
    Z = linkage(X, "average", lambda a, b: np.abs(a - b).sum())
    assert_same_tree(Z, linkage(X, "average", "manhattan"))


@pytest.mark.parametrize("method", ["complete", "ward"])
def test_float32_is_measured_in_float64(method):
    narrow = X.astype(np.float32)
    assert_same_tree(linkage(narrow, method), hierarchy.linkage(narrow.astype(float), method))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [2.0**-400, 2.0**400])
def test_extreme_scales(method, scale):
    assert_same_tree(linkage(X * scale, method), linkage(X, method) * [1, 1, scale, 1])


@pytest.mark.parametrize("method", METHODS)
def test_the_same_bits_on_any_number_of_threads(method, eager_threads):
    tied = rows_of((500, 3)).round(1)
    one, many = (linkage(tied, method, n_threads=count) for count in (1, 5))
    np.testing.assert_array_equal(one, many)


@pytest.mark.parametrize("method", METHODS)
def test_equal_rows(method):
    Z = linkage(np.full((200, 2), 0.1), method)
    assert hierarchy.is_valid_linkage(Z)
    assert not Z[:, 2].any()


@pytest.mark.parametrize("method", ["single", *BY_POINTS])
def test_memory_is_linear(method):
    many = rows_of((8000, 4))
    linkage(many[:1000], method)
    tracemalloc.start()
    linkage(many, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(many)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("method", ["average", "pairwise-median"])
def test_pairs_that_will_not_fit_are_refused(method, metric, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    with pytest.raises(MemoryError, match=r"20,000 rows.*single.*ward, centroid and median"):
        linkage(rows_of((20_000, 2)), method, metric)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X, {"method": "mean"}, "method must be one of"),
        (X, {"metric": "taxi"}, "metric must be one of"),
        (X, {"method": "ward", "metric": "cosine"}, "Euclidean distances only"),
        (X, {"metric": "precomputed"}, "must be square"),
        (X, {"metric": lambda a, b: np.nan}, "NaN at row 0, column 1"),
        (X[:1], {}, "at least 2 rows"),
        ([], {}, "at least 2 rows"),
        ([[1, np.inf], [1, 2]], {}, "infinity at row 0, column 1"),
        ([[1, 2], [0, 0]], {"metric": "cosine"}, "Row 1 of X is all zeros"),
        ([1, 2, 3, 4], {}, "reshape"),
        ([1, 2, 3, 4, np.nan, 6], {}, "NaN at row 1, column 3"),
        ([1, -2, 3], {}, r"negative distance, of rows \(0, 2\)"),
        ([[0, 1], [2, 0]], {"metric": "precomputed"}, "symmetric"),
        ([[1, 0.5], [0.5, 1]], {"metric": "precomputed"}, "zero on the diagonal"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        linkage(data, **options)


def test_cuts_are_scipys():
    Z = linkage(X, "average")
    for k in (1, 2, 7, 60):
        np.testing.assert_array_equal(cut(Z, k), hierarchy.cut_tree(Z, k).ravel())
        np.testing.assert_array_equal(cut(Z, distance_threshold=Z[-k, 2]), cut(Z, k + 1))


def test_cuts_where_heights_fall():
    Z = linkage(X, "centroid")
    assert not hierarchy.is_monotonic(Z)
    for k in range(1, len(X) + 1):
        assert set(cut(Z, k)) == set(range(k))
    for height in Z[:, 2] + 1e-9:
        ours, theirs = cut(Z, distance_threshold=height), hierarchy.fcluster(Z, height, "distance")
        np.testing.assert_array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


@pytest.mark.parametrize("Z", [[1, 2], [[0, 2, 1, 2]], [[0, 0, 1, 2]], [[0, 1, np.nan, 2]]])
def test_a_damaged_tree_is_refused(Z):
    with pytest.raises(ValueError, match="linkage matrix"):
        cut(Z, 1)


def seeds(data, k, weights=None, metric="euclidean"):
    rows = check_rows(data, Team(), weights, check_metric(metric, 3))
    return hierarchical(Packing(rows, Team()), k, np.random.RandomState(0))


def test_seeds_are_the_means_of_wards_clusters():
    labels = cut(hierarchy.linkage(X, "ward"), 6)
    np.testing.assert_allclose(seeds(X, 6), [X[labels == label].mean(axis=0) for label in range(6)])


def test_seeds_follow_weights():
    counts = np.random.default_rng(0).integers(4, size=len(X))
    np.testing.assert_allclose(seeds(X, 6, counts), seeds(X.repeat(counts, axis=0), 6))


@pytest.mark.parametrize(
    ("metric", "kind", "width"),
    [
        ("euclidean", np.asarray, 1500),
        ("cosine", np.asarray, 8),
        ("manhattan", np.asarray, 8),
        ("minkowski", np.asarray, 8),
        ("euclidean", csr_array, 8),
        ("cosine", csr_array, 1500),
    ],
)
def test_seeds_find_every_blob_from_a_sample(metric, kind, width):
    corners = np.eye(8, width)
    blobs = corners.repeat(300, axis=0)
    blobs[:, :8] += 0.02 * rows_of((2400, 8))
    centers = seeds(kind(blobs), 8, None, metric)
    np.testing.assert_allclose(centers, corners, atol=0.02)


def test_more_seeds_than_weighted_rows():
    np.testing.assert_array_equal(seeds(X, 3, np.arange(len(X)) < 2), X[[0, 1, 0]])
