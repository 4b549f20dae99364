"""Each route to a hierarchy, against SciPy and against the definitions."""

import itertools

import numpy as np
import pytest
from helpers import BY_POINTS, assert_same_tree, rows_of
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from centroidal.geometry.checking import check_rows
from centroidal.geometry.pairwise.spaces import compiled_space
from centroidal.hierarchy.centroids import merge_points
from centroidal.hierarchy.linkage import METHODS, linkage
from centroidal.runtime.threads import Team

SHAPES = [(2, 1), (3, 2), (17, 1), (64, 3), (65, 8), (130, 37), (400, 5)]


@pytest.fixture(params=[0, np.inf], ids=["points", "table"])
def both_routes(request, monkeypatch):
    monkeypatch.setattr("centroidal.hierarchy.linkage._ROWS_PER_FEATURE", request.param)


def assert_merges_closest(Z, distance):
    """Replay the tree: each merge is of a closest pair, whichever way ties went."""
    clusters = {row: [row] for row in range(len(Z) + 1)}
    costs = {pair: distance([pair[0]], [pair[1]]) for pair in itertools.combinations(clusters, 2)}
    for new, (a, b, height, size) in enumerate(Z, len(Z) + 1):
        assert costs[a, b] == pytest.approx(height, abs=1e-12)
        assert min(costs.values()) == pytest.approx(height, abs=1e-12)
        union = clusters.pop(a) + clusters.pop(b)
        assert len(union) == size
        costs = {pair: cost for pair, cost in costs.items() if a not in pair and b not in pair}
        costs |= {(old, new): distance(members, union) for old, members in clusters.items()}
        clusters[new] = union


@pytest.mark.parametrize("shape", [*SHAPES, (70, 2100)])
def test_pair_distances(shape, eager_threads):
    X, team = rows_of(shape), Team(3)
    np.testing.assert_allclose(
        compiled_space(check_rows(X, team), team).condensed(), pdist(X), rtol=1e-13
    )


@pytest.mark.parametrize("method", METHODS[:-1])
@pytest.mark.parametrize("shape", SHAPES)
def test_condensed_distances_give_scipys_tree(method, shape, eager_threads):
    distances = pdist(rows_of(shape))
    assert_same_tree(linkage(distances, method), hierarchy.linkage(distances, method))


@pytest.mark.parametrize("method", BY_POINTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_points_give_scipys_tree(method, shape, eager_threads, both_routes):
    X = rows_of(shape)
    assert_same_tree(linkage(X, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", BY_POINTS)
@pytest.mark.parametrize("gap", [1e3, 1e5, 1e7, 1e10])
def test_points_far_from_the_origin_and_from_each_other(method, gap):
    X = rows_of((300, 3)) + gap * np.random.default_rng(0).standard_normal((3, 3)).repeat(100, 0)
    assert_same_tree(linkage(X, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", ["single", "average", *BY_POINTS])
@pytest.mark.parametrize("gap", [0, 5, 1e3, 1e10])
def test_wide_rows_far_from_the_origin_and_from_each_other(method, gap):
    X = rows_of((90, 140)) + gap * np.random.default_rng(0).standard_normal((3, 140)).repeat(30, 0)
    assert_same_tree(linkage(X, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("tied", [False, True])
def test_pairwise_median_by_its_definition(seed, tied, eager_threads):
    X = np.random.default_rng(seed).standard_normal((30 + 7 * seed, 1 + seed**2))
    X = X.round() if tied else X
    table = squareform(pdist(X))
    Z = linkage(X, "pairwise-median")
    assert_merges_closest(Z, lambda a, b: np.median(table[np.ix_(a, b)]))


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward", "centroid"])
@pytest.mark.parametrize("width", [3, 100])
def test_ties_and_duplicates(method, width):
    X = np.random.default_rng(0).integers(4, size=(80, 3)) @ np.eye(3, width)
    table = squareform(pdist(X))

    def distance(a, b):
        if method in BY_POINTS:
            factor = 2 / (1 / len(a) + 1 / len(b)) if method == "ward" else 1
            return np.sqrt(factor) * np.linalg.norm(X[a].mean(axis=0) - X[b].mean(axis=0))
        reduce = {"single": np.min, "complete": np.max, "average": np.mean}[method]
        return reduce(table[np.ix_(a, b)])

    assert_merges_closest(linkage(pdist(X), method), distance)
    if method in BY_POINTS:
        assert_merges_closest(linkage(X, method), distance)


def test_weights_count_as_repeated_rows():
    X, counts = rows_of((150, 4)), np.random.default_rng(0).integers(1, 5, 150)
    heights = hierarchy.linkage(X.repeat(counts, axis=0), "ward")[-149:, 2]
    np.testing.assert_allclose(merge_points(X, "ward", Team(), counts).costs, heights)
