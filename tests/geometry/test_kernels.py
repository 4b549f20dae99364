"""Every kernel against its naive version. test_vector_widths.py repeats this on narrower SIMD."""

import naive
import numpy as np
import pytest

from centroidal.geometry.assign import elkan as skipping
from centroidal.geometry.assign.assigner import Assigner, nearest_centers
from centroidal.geometry.assign.d2_sampling import D2Sampler
from centroidal.geometry.assign.ordering import sort_by_place
from centroidal.geometry.assign.second_nearest import SecondNearestFinder
from centroidal.geometry.checking import check_rows
from centroidal.geometry.pairwise.distances import distance_table, row_costs
from centroidal.geometry.screen import packing as packing_module
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.lloyd import LloydRules, lloyd
from centroidal.runtime.host import BYTE_DOT_LANES
from centroidal.runtime.threads import Team
from centroidal.scores.silhouette import silhouettes
from centroidal.sources.hartigan import HartiganSource
from centroidal.sources.memory import MemorySource
from centroidal.sources.running_sums import RunningSums

pytestmark = pytest.mark.usefixtures("eager_threads")

needs_bytes = pytest.mark.skipif(not BYTE_DOT_LANES, reason="no 8-bit dot product here")
every_kind = pytest.mark.parametrize("kind", naive.KINDS)
FEATURES = [1, 2, 3, 7, 8, 9, 16, 31, 33, 70]


@pytest.fixture(params=["float32", pytest.param("bytes", marks=needs_bytes)])
def _screen(request, monkeypatch):
    """Hold the screen to one type, however coarse it is on the data."""
    monkeypatch.setattr(packing_module, "suits_bytes", lambda _: request.param == "bytes")
    monkeypatch.setattr(Packing, "widen_if_coarse", lambda *_: False)


def problems(kind, count=20):
    for seed in range(count):
        random = np.random.default_rng(seed)
        n, d = random.choice([1, 63, 64, 65, 400, 900]), FEATURES[seed % len(FEATURES)]
        X = naive.awkward_rows(kind, random, n, d, random.choice([np.float32, np.float64]))
        weights = random.choice([0, 0.3, 1, 1e7], n) if seed % 3 == 0 else np.ones(n)
        weights[0] = 1
        centers = X[random.integers(n, size=random.choice([1, 2, 5, 16, 17, 40]))].astype(float)
        team = Team(1 + seed % 3)
        yield (
            random,
            check_rows(X, team, weights if seed % 3 == 0 else None),
            weights,
            centers,
            team,
        )


def disturb(random, X, centers, means):
    """The next centres: a Lloyd step for all or for some, a jump, a copy, or no change."""
    step = random.integers(6)
    if step < 2:
        return means
    moved, some = centers.copy(), random.random(len(centers)) < 0.3
    if step == 2:
        moved[some] = means[some]
    elif step == 3:
        moved[random.integers(len(centers))] = X[random.integers(len(X))]
    elif step == 4:
        moved[random.integers(len(centers))] = centers[random.integers(len(centers))]
    return moved


@pytest.mark.sampled
@every_kind
@pytest.mark.usefixtures("_screen")
@pytest.mark.parametrize("gap_bytes", [16, 1])
def test_passes_label_and_total_like_the_naive_version(kind, gap_bytes, monkeypatch):
    monkeypatch.setattr(skipping, "_GAP_BYTES_PER_ROW", gap_bytes)
    for random, rows, weights, centers, team in problems(kind):
        X, assigner = rows.values, Assigner(Packing(rows, team), len(centers))
        sums, before = RunningSums(assigner), np.full(len(X), -1)
        for step in range(12):
            assigner.assign(centers)
            labels, totals = assigner.labels(), sums.update(centers)
            naive.assert_nearest(X, centers, labels)
            mass, costs, means = naive.cluster_totals(X, weights, centers, labels)
            assert totals.moved == np.sum(labels != before)
            assert totals.n_empty == np.sum(mass == 0)
            np.testing.assert_allclose(totals.weights, mass, rtol=1e-11)
            np.testing.assert_allclose(totals.costs, costs, rtol=1e-10)
            radius = np.sqrt(costs / np.maximum(mass, 1e-9))[:, None]
            slack = np.finfo(X.dtype).eps * np.abs(means) + 1e-11 * radius
            assert np.all(np.abs(totals.centers - means) <= slack)
            np.testing.assert_allclose(totals.shift, ((totals.centers - centers) ** 2).sum())
            before, centers = labels, disturb(random, X, centers, totals.centers)
            if step in (1, 6):
                assigner.regroup()


@pytest.mark.usefixtures("_screen")
def test_exact_ties_go_to_the_lowest_index():
    for _, rows, _, centers, team in problems("ties", 20):
        wanted = naive.squared_distances(rows.values, centers).argmin(axis=1)
        np.testing.assert_array_equal(nearest_centers(rows, centers, team), wanted)


@pytest.mark.usefixtures("_screen")
def test_rows_a_hair_from_the_boundary():
    random = np.random.default_rng(0)
    for d in FEATURES:
        centers = random.normal(size=(2, d))
        side = random.choice([-1, 1], 500) * 10.0 ** random.uniform(-12, -1, 500)
        X = centers.mean(axis=0) + side[:, None] * (centers[1] - centers[0])
        labels = nearest_centers(check_rows(X, Team()), centers, Team())
        np.testing.assert_array_equal(labels, side > 0)


@pytest.mark.usefixtures("_screen")
def test_settled_clusters_skip_most_distances():
    random = np.random.default_rng(0)
    centers = random.normal(size=(40, 12)) * 10
    X = centers[random.integers(40, size=20_000)] + random.normal(size=(20_000, 12))
    assigner = Assigner(Packing(check_rows(X, Team()), Team()), 40)
    assigner.assign(centers)
    assigner.regroup()
    assigner.assign(centers + 0.01)
    before = assigner.screened
    assigner.assign(centers + 0.02)
    assert assigner.screened - before < 0.05 * len(X) * 40
    naive.assert_nearest(X, centers + 0.02, assigner.labels())


@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_sorting_by_place_follows_the_z_curve(d):
    side = 2 ** (8 // d)
    corners = np.indices([side] * d).reshape(d, -1).T
    X = np.random.default_rng(0).permutation(np.repeat(corners, 20, axis=0))
    X[:: 64 * 40] = 0
    X[64 :: 64 * 40] = side - 1  # The grid is laid over the tiles' first rows.
    packing = Packing(check_rows(X, Team()), Team())
    sort_by_place(packing)
    order = packing.tiles.order[: len(X)]
    np.testing.assert_array_equal(np.sort(order), np.arange(len(X)))
    bits = X[order, None, :] >> np.arange(8 // d)[::-1, None] & 1
    assert np.all(np.diff(bits.reshape(len(X), -1) @ 2 ** np.arange(bits[0].size)[::-1]) >= 0)


@needs_bytes
@pytest.mark.parametrize(("kind", "stays"), [("blobs", True), ("far_pairs", False)])
def test_a_coarse_byte_screen_steps_up(kind, stays):
    X = naive.awkward_rows(kind, np.random.default_rng(0), 3000, 64)
    packing = Packing(check_rows(X, Team()), Team())
    assigner = Assigner(packing, 30)
    assigner.assign(X[:30])
    assert packing.in_bytes == stays
    naive.assert_nearest(X, X[:30], assigner.labels())


@every_kind
@pytest.mark.usefixtures("_screen")
def test_d2_sampling_draws_and_prices_like_the_naive_version(kind):
    for random, rows, weights, _, team in problems(kind):
        X, sampler = rows.values, D2Sampler(Packing(rows, team), 0, 3)
        costs = naive.squared_distances(X, X[:1])[:, 0]
        for _ in range(6):
            uniforms, running = random.random(3), np.cumsum(costs * weights)
            (chosen,), drawn = sampler.add(uniforms[None]), sampler.candidates[0]
            if running[-1] == 0:
                assert costs[chosen] == 0 or weights[chosen] == 0
                break
            np.testing.assert_array_equal(drawn, running.searchsorted(uniforms * running[-1]))
            after = np.minimum(naive.squared_distances(X, X[drawn]), costs[:, None])
            best = drawn.tolist().index(chosen)
            savings = weights @ (costs[:, None] - after)
            assert savings[best] >= 0.9 * savings.max()
            costs = after[:, best]


@pytest.mark.sampled
@pytest.mark.parametrize("kind", ["blobs", "uniform", "offset", "tiny"])
@pytest.mark.usefixtures("_screen")
def test_second_nearest_and_swap_prices_are_close_to_the_naive_version(kind):
    for random, rows, weights, centers, team in problems(kind):
        if len(centers) == 1:
            continue
        X, assigner = rows.values, Assigner(Packing(rows, team), len(centers))
        assigner.assign(centers)
        finder, scale = SecondNearestFinder(assigner), assigner.packing.frame.scale**2
        found = finder.find(np.ones(len(centers), np.float32))
        table = naive.squared_distances(X, centers)
        slack = 0.05 * naive.squared_distances(X, assigner.packing.frame.origin).max() + 1e-60
        first, second = np.sort(table, axis=1)[:, :2].T
        np.testing.assert_allclose(found.own_costs[: len(X)] / np.float64(scale), first, atol=slack)
        np.testing.assert_allclose(
            table[np.arange(len(X)), found.seconds[: len(X)]], second, atol=slack
        )
        assert np.all(found.seconds != found.labels)

        newcomers = X[random.integers(len(X), size=5)].astype(float)
        gains, refunds = finder.price(found, newcomers)
        losses = np.bincount(
            assigner.labels(), weights * (second - first).astype(float), len(centers)
        )
        for new, old in zip(range(5), random.integers(len(centers), size=5), strict=True):
            swapped = np.vstack([np.delete(centers, old, axis=0), newcomers[new]])
            change = weights @ (naive.squared_distances(X, swapped).min(axis=1) - first)
            priced = losses[old] - (gains[new] + refunds[new, old]) / scale
            assert abs(priced - change) <= 0.2 * slack * weights.sum()


@pytest.mark.parametrize("kind", ["blobs", "uniform", "offset"])
def test_hartigan_leaves_no_single_move_that_pays(kind):
    for seed in range(10):
        X = naive.awkward_rows(kind, np.random.default_rng(seed), 60, FEATURES[seed % 7])
        source = MemorySource(Packing(check_rows(X, Team()), Team()), 12)
        rules = LloydRules(100, tol=0)
        run = lloyd(
            HartiganSource(source, SecondNearestFinder(source.assigner), np.inf),
            X[:12].copy(),
            rules,
        )
        labels, table = source.labels(), naive.squared_distances(X, run.centers)
        sizes, everyone = np.bincount(labels), np.arange(len(X))
        leaving = table[everyone, labels] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
        joining = table * sizes / (sizes + 1)
        joining[everyone, labels] = np.inf
        assert np.all(joining.min(axis=1) >= leaving * (1 - 1e-3))


@every_kind
def test_silhouettes_match_the_naive_version(kind):
    for seed, n in enumerate([3, 15, 16, 17, 70, 131]):
        random = np.random.default_rng(seed)
        X, weights = naive.awkward_rows(kind, random, n, FEATURES[seed]), random.uniform(0.1, 2, n)
        labels = np.append([0, 1], random.integers(random.choice([2, 3, n]), size=n - 2))
        wanted = naive.silhouettes(np.sqrt(naive.squared_distances(X, X)), labels, weights)
        found = silhouettes(check_rows(X, Team(), weights), labels, Team(3))
        np.testing.assert_allclose(found, wanted, atol=1e-12)


@every_kind
def test_distances_match_the_naive_version(kind):
    for random, rows, _, centers, team in problems(kind):
        table = naive.squared_distances(rows.values, centers)
        found = distance_table(rows, centers, team)
        assert found.dtype == rows.values.dtype
        np.testing.assert_allclose(found, np.sqrt(table), rtol=20 * np.finfo(found.dtype).eps)
        labels = random.integers(len(centers), size=len(table), dtype=np.int32)
        own = table[np.arange(len(table)), labels]
        np.testing.assert_allclose(row_costs(rows, centers, labels, team), own, rtol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_scan_sees_every_value(dtype):
    random = np.random.default_rng(0)
    for size in (1, 31, 33, 4096, 4097, 20_001):
        for at in {0, size - 1, int(random.integers(size))}:
            X = random.random((size, 1)).astype(dtype)
            X[at] = -7
            assert check_rows(X, Team(3)).magnitude == 7
            for value, word in ((np.nan, "NaN"), (-np.inf, "infinity")):
                X[at] = value
                with pytest.raises(ValueError, match=f"{word} at row {at},"):
                    check_rows(X, Team(3))
