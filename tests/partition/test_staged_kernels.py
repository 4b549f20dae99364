import numpy as np
import pytest
from scipy.spatial.distance import cdist

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.assign.shortlists import Shortlists
from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.search.split_merge import best_splits
from centroidal.runtime.threads import Team


@pytest.mark.parametrize("width", [5, 33, 70])
@pytest.mark.parametrize("depth", [0, 3])
def test_a_rough_pass_takes_the_best_listed_centre_by_hartigans_rule(width, depth):
    random, k = np.random.default_rng(width), 41
    X, centers = random.normal(size=(300, width)), random.normal(size=(k, width)) / 2
    neighbors = cdist(centers, centers).argsort()[:, :depth].astype(np.int32)
    factors = np.array([random.uniform(0.8, 1, k), random.uniform(1, 1.2, k)], np.float32)
    assigner = Assigner(Packing(check_rows(X, Team()), Team()), k)
    before = assigner.state.labels[:] = np.arange(320) // 25
    assigner.assign_roughly(centers, Shortlists(k, neighbors, factors))

    is_own = before[:300, None] == np.arange(k)
    costs = cdist(X, centers, "sqeuclidean") * np.where(is_own, factors[1], factors[0])
    for first in range(0, 300 if depth else 0, 64):
        costs[first : first + 64, ~np.isin(range(k), neighbors[before[first : first + 64]])] = (
            np.inf
        )
    found = assigner.labels()
    assert (costs[np.arange(300), found] <= 1.01 * costs.min(axis=1)).all()
    assert (found == costs.argmin(axis=1)).mean() > 0.95
    moved = np.unpackbits(assigner.state.moved.view(np.uint8), bitorder="little")[:300]
    assert (moved == (found != before[:300])).all()


def naive_split(points, weights):
    """The gain of the best cut: halfway to the costliest row, or of three steps of 2-means."""
    offsets = points - np.average(points, axis=0, weights=weights)
    axis = offsets[(np.square(offsets).sum(axis=1) * weights).argmax()]
    border, gains = axis @ axis / 2, []
    for attempt in range(4):
        sides = [offsets @ axis > border, offsets @ axis <= border]
        means = [np.average(offsets[side], axis=0, weights=weights[side]) for side in sides]
        gains.append(sum(weights[s].sum() * m @ m for s, m in zip(sides, means, strict=True)))
        axis = means[0] - means[1]
        border = axis @ (means[0] + means[1]) / 2 if attempt else 0
    return max(gains)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("width", "dtype"), [(5, np.float64), (43, np.float32)])
def test_splits_gain_what_a_naive_bisection_does(metric, width, dtype):
    random = np.random.default_rng(width)
    X, weights = random.normal(1, 1, (200, width)).astype(dtype), random.uniform(0.5, 2, 200)
    rows = check_rows(X, Team(), weights, check_metric(metric))
    labels, points = (
        np.append(random.integers(5, size=199), 5).astype(np.int32),
        rows.points(slice(None)),
    )
    members = [labels == cluster for cluster in range(6)]
    means = np.array([np.average(points[own], axis=0, weights=weights[own]) for own in members])
    splits = best_splits(rows, labels, means, np.bincount(labels, weights), Team())
    expected = [naive_split(points[own], weights[own]) for own in members[:5]]
    assert splits.gains == pytest.approx([*expected, 0])
