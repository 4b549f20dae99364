"""The compiled search against Hartigan's rule worked out from the definition."""

import naive
import numpy as np
import pytest
from scipy import sparse

from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent
from centroidal.partition.search.budget import Budget
from centroidal.partition.search.compiled.run import compiled_search
from centroidal.runtime.threads import Team

every_space = pytest.mark.parametrize(
    ("metric", "storage"),
    [
        (metric, form)
        for metric in ("euclidean", "cosine")
        for form in (np.asarray, sparse.csr_array)
    ],
)


def searched(X, k, weights, metric, storage, seed, patience=40):
    rows = check_rows(storage(X), Team(), weights, check_metric(metric))
    descent, random = Descent(Packing(rows, Team()), k), np.random.RandomState(seed)
    run = descent.run(rows.points(np.flatnonzero(rows.all_weights())[:k]))
    assert not run.totals.n_empty
    centers = compiled_search(descent, run.totals, random, patience, Budget(1e8, 1e8))
    return run.totals.cost * rows.cost_factor, centers


def partition_cost(X, weights, labels, metric):
    cost = 0.0
    for label in np.unique(labels[weights > 0]):
        members = (labels == label) & (weights > 0)
        center = naive.best_center(X[members], weights[members], metric)
        cost += weights[members] @ naive.costs(X[members], center[None], metric)[:, 0]
    return cost


@every_space
def test_its_centres_are_those_of_their_rows_and_no_worse_than_the_start(metric, storage):
    for seed in range(12):
        random = np.random.default_rng(seed)
        n, d, k = (int(random.choice(some)) for some in ([40, 65, 1100], [2, 9, 40], [2, 5, 17]))
        X = naive.awkward_rows(["blobs", "uniform"][seed % 2], random, n, d)
        weights = random.choice([0, 0.3, 1, 5], n) if seed % 3 == 0 else None
        before, centers = searched(X, k, weights, metric, storage, seed)
        table = naive.costs(X, centers, metric)
        costs, labels = table.min(axis=1), table.argmin(axis=1)
        cost = costs.sum() if weights is None else weights @ costs
        assert cost <= before * (1 + 1e-6)
        means = partition_cost(X, np.ones(n) if weights is None else weights, labels, metric)
        assert cost == pytest.approx(means, rel=0.01)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_no_single_move_is_left_that_pays(storage):
    for seed in range(4):
        X, weights = np.random.default_rng(seed).normal(size=(40, 12)), np.ones(40)
        _, centers = searched(X, 4, None, "euclidean", storage, seed)
        labels = naive.squared_distances(X, centers).argmin(axis=1)
        cost = partition_cost(X, weights, labels, "euclidean")
        for row, label in np.ndindex(40, 4):
            moved = np.where(np.arange(40) == row, label, labels)
            assert partition_cost(X, weights, moved, "euclidean") >= cost * (1 - 1e-4)


@every_space
def test_swaps_reach_groups_that_the_start_missed(metric, storage):
    """All centres start in the first group."""
    random, truth = np.random.default_rng(0), np.repeat(np.arange(12), 100)
    X = 30 * np.eye(12)[truth] + random.normal(size=(len(truth), 12))
    _, centers = searched(X, 12, None, metric, storage, 0, patience=150)
    labels = naive.costs(X, centers, metric).argmin(axis=1)
    assert len(set(zip(truth, labels, strict=True))) == len(set(labels)) == 12


def test_remote_rows_do_not_drag_every_new_centre_to_themselves():
    random = np.random.default_rng(0)
    crowds = random.normal(size=(200, 2)) + np.repeat([[-3, 0], [3, 0]], 100, axis=0)
    X = np.vstack([random.normal([0, 15], 0.5, (4, 2)), crowds])[[0, 4, 1, 2, 3, *range(5, 204)]]
    before, centers = searched(X, 2, None, "euclidean", np.asarray, 0)
    assert naive.squared_distances(X, centers).min(axis=1).sum() < 0.7 * before


def test_a_new_centre_grows_among_many_features():
    """Every row is nearer to the mean of two groups than to any other row."""
    random, truth = np.random.default_rng(0), np.repeat([0, 1, 2], 60)
    X = np.array([30, 8, 8])[truth, None] * np.eye(200)[truth] + random.normal(size=(180, 200))
    _, centers = searched(X, 3, None, "euclidean", np.asarray, 0)
    labels = naive.squared_distances(X, centers).argmin(axis=1)
    assert len(set(zip(truth, labels, strict=True))) == len(set(labels)) == 3
