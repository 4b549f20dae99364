"""The other metrics, sparse rows and trimming against their naive versions, on every width."""

import naive
import numpy as np
import pytest
from scipy import sparse

from centroidal.geometry.assign.d2_sampling import D2Sampler
from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.pairwise.distances import distance_table
from centroidal.geometry.running import Running, absorb_in_turn, absorb_labelled
from centroidal.geometry.screen.packing import Packing
from centroidal.runtime.threads import Team
from centroidal.sources.memory import MemorySource
from centroidal.sources.recomputed_totals import find_cutoff
from centroidal.sources.source import representable

pytestmark = pytest.mark.usefixtures("eager_threads")

SPACES = [(name, np.asarray) for name in naive.METRICS]
SPACES += [("euclidean", sparse.csr_array), ("cosine", sparse.csr_array)]
every_space = pytest.mark.parametrize(("name", "storage"), SPACES)


def problems(name, storage):
    options = naive.METRICS[name]
    metric = check_metric(options.get("metric", "euclidean"), options.get("p"))
    for seed, kind in enumerate(2 * [*naive.KINDS]):
        random = np.random.default_rng(seed)
        n, d = random.choice([5, 64, 65, 300]), random.choice([2, 3, 8, 13, 41])
        X = naive.awkward_rows(kind, random, n, d, [np.float32, np.float64][seed % 2])
        if storage is not np.asarray:
            X[random.random(X.shape) < 0.7] = 0
        X[~X.any(axis=1), 0] = X.max() or 1
        weights = random.choice([0, 0.3, 1, 50], n) if seed % 3 == 0 else np.ones(n)
        weights[0], team = 1, Team(1 + seed % 3)
        rows = check_rows(storage(X), team, weights if seed % 3 == 0 else None, metric)
        yield random, X, weights, Packing(rows, team), options


@pytest.mark.sampled
@every_space
@pytest.mark.parametrize("trim", [0, 0.1])
def test_passes_match_the_naive_version(name, storage, trim):
    for random, X, weights, packing, options in problems(name, storage):
        k, factor = random.choice([1, 3, 5, 19]), packing.rows.cost_factor
        source = MemorySource(packing, k, trim)
        centers = representable(packing.rows.points(random.integers(len(X), size=k)), source)
        noise = 4 * packing.rows.noise
        for step in range(5):
            totals, labels = source.assign(centers), source.labels()
            table = naive.costs(X, centers, **options)
            own = table[np.arange(len(X)), labels]
            blur = noise + 1e-14 * np.sqrt(own) * (name == "cosine")
            assert np.all(own <= table.min(axis=1) * (1 + 1e-12) + blur)
            kept = weights * (source.public_labels() >= 0)
            assert kept.sum() >= (1 - trim) * weights.sum() * (1 - 1e-9)
            assert abs(totals.cost * factor - kept @ own) <= 1e-10 * (kept @ own) + kept @ blur
            for cluster in np.unique(labels[kept > 0])[:4]:
                members = (labels == cluster) & (kept > 0)
                best = naive.best_center(X[members], kept[members], **options).astype(X.dtype)
                pair = np.array([totals.centers[cluster], best])
                ours, least = kept[members] @ naive.costs(X[members], pair, **options)
                assert ours <= least * (1 + 1e-9) + noise * kept.sum() + 1e-24 * totals.cost
            centers = totals.centers.copy()
            if step == 2:
                source.assigner.regroup()
                centers[0] = representable(packing.rows.points([0]), source)


@every_space
def test_seeding_draws_match_the_naive_version(name, storage):
    for random, X, weights, packing, options in problems(name, storage):
        sampler, costs = D2Sampler(packing, 0, 3), naive.costs(X, X[:1], **options)[:, 0]
        for _ in range(4):
            if costs @ weights <= 1e4 * packing.rows.noise * weights.sum():
                break
            uniforms, running = random.random(3), np.cumsum(costs * weights)
            (chosen,), drawn = sampler.add(uniforms[None]), sampler.candidates[0]
            np.testing.assert_array_equal(drawn, running.searchsorted(uniforms * running[-1]))
            after = np.minimum(naive.costs(X, X[drawn], **options), costs[:, None])
            best = drawn.tolist().index(chosen)
            savings = weights @ (costs[:, None] - after)
            assert savings[best] >= 0.9 * savings.max()
            costs = after[:, best]


@every_space
def test_distances_match_the_naive_version(name, storage):
    for _, X, _, packing, options in problems(name, storage):
        centers = X[:20].astype(np.float64)
        root = {"euclidean": 2, "cosine": 1, "manhattan": 1}.get(name) or options["p"]
        np.testing.assert_allclose(
            distance_table(packing.rows, centers, packing.team, np.float64),
            naive.costs(X, centers, **options) ** (1 / root),
            rtol=1e-12,
            atol=1e-13 * (name == "cosine"),
        )


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("size", [1, 7])
def test_online_updates_match_the_naive_version(storage, size):
    for seed, d in enumerate([1, 5, 8, 37]):
        random = np.random.default_rng(seed)
        X, weights = (
            random.normal(size=(90, d)) * (random.random((90, d)) < 0.6),
            random.integers(0, 3, 90),
        )
        rows, batch = check_rows(storage(X), Team(), weights), np.arange(90, dtype=np.int32)
        centers, taken, cost = random.normal(size=(4, d)), np.zeros(4), 0
        stepwise, in_turn = (
            Running(rows.placed(centers, Team()).copy(), taken.copy(), np.zeros(4, bool))
            for _ in range(2)
        )
        found = absorb_in_turn(rows, batch, np.empty(size, np.int32), in_turn)
        for some in np.split(batch, range(size, 90, size)):
            table = naive.squared_distances(X[some], centers)
            labels = table.argmin(axis=1).astype(np.int32)
            cost += weights[some] @ table.min(axis=1)
            absorb_labelled(rows, some, labels, stepwise, True)
            for row, label in zip(some, labels, strict=True):
                taken[label] += weights[row]
                centers[label] += (X[row] - centers[label]) * weights[row] / (taken[label] or 1)
        assert found == pytest.approx(cost)
        for running in (stepwise, in_turn):
            np.testing.assert_allclose(running.centers[:, :d], centers, atol=1e-12)
            np.testing.assert_array_equal(running.weights, taken)


def test_medians_are_numpys_and_weights_are_repeats():
    for seed in range(60):
        random = np.random.default_rng(seed)
        X = random.integers(0, random.choice([3, 1000]), (random.integers(1, 90), 9)).astype(float)
        weights = random.integers(1, 4, len(X))
        rows = check_rows(X, Team(), weights, check_metric("manhattan"))
        center = MemorySource(Packing(rows, Team()), 1).assign(X[:1]).centers[0]
        np.testing.assert_array_equal(center, np.median(np.repeat(X, weights, axis=0), axis=0))


def test_the_cutoff_trims_as_much_weight_as_it_may():
    for seed in range(60):
        random = np.random.default_rng(seed)
        costs, trim = random.integers(0, 50, 200).astype(float), random.uniform(0, 0.9)
        weights = random.random(200) ** 8 if seed % 2 else np.ones(200)
        allowed = [cost for cost in costs if weights[costs > cost].sum() <= trim * weights.sum()]
        assert find_cutoff(costs, weights if seed % 2 else np.empty(0), trim) == min(allowed)
