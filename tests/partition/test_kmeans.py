import dataclasses
import pickle
import tracemalloc

import naive
import numpy as np
import pytest
from sklearn.datasets import make_blobs

from centroidal import kmeans
from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent
from centroidal.partition.lloyd import LloydRules
from centroidal.runtime.threads import Team


def noise(n=3000, d=5, dtype=np.float64):
    return np.random.default_rng(0).normal(size=(n, d)).astype(dtype)


def test_known_answers():
    centers = [[-1, 1], [0, 0], [1, 1]]
    X, _ = make_blobs(300, centers=centers, cluster_std=[0.3] * 3, random_state=100)
    assert kmeans(X, 3, random_state=0).inertia == pytest.approx(57.71670209312117, rel=1e-13)
    result = kmeans([[1, 1], [2, 1], [4, 3], [5, 4]], 2, random_state=0)
    assert result.inertia == 1.5
    assert sorted(result.cluster_centers.tolist()) == [[1.5, 1], [4.5, 3.5]]


def test_the_result_is_frozen():
    result = kmeans(noise(), 3, random_state=0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.inertia = 0
    with pytest.raises(ValueError, match="read-only"):
        result.labels[0] = 1
    assert not pickle.loads(pickle.dumps(result)).labels.flags.writeable


@pytest.mark.sampled
@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize(("d", "dtype"), [(2, np.float32), (12, np.float64), (40, np.float32)])
@pytest.mark.parametrize("search", ["none", "auto"])
def test_a_fit_is_exact_and_accounts_for_itself(kind, d, dtype, search):
    random = np.random.default_rng(d)
    X, weights = naive.awkward_rows(kind, random, 5000, d, dtype), random.random(5000)
    k = 8 if kind == "ties" else 20
    result = kmeans(X, k, sample_weight=weights, random_state=0, max_iter=30, search=search)
    naive.assert_nearest(X, result.cluster_centers, result.labels)
    np.testing.assert_array_equal(result.predict(X), result.labels)
    costs = naive.cluster_totals(X, weights, result.cluster_centers, result.labels)[1]
    np.testing.assert_allclose(result.cluster_inertia, costs, rtol=1e-10)
    assert result.inertia == pytest.approx(costs.sum(), rel=1e-10, abs=0)
    assert np.all(np.diff(result.inertia_history) <= 0)
    assert result.inertia_history[-1] == result.inertia
    assert len(result.inertia_history) - result.n_iter in (0, search == "auto")


@pytest.mark.parametrize("empty", ["farthest", "split"])
def test_history_is_the_true_cost_of_each_iteration(empty):
    X = noise(500)
    start = np.vstack([X[:5], X[:3] + 100])
    history = kmeans(X, 8, init=start, empty=empty).inertia_history
    for count, cost in enumerate(history[:8], 1):
        centers = kmeans(X, 8, init=start, empty=empty, max_iter=count).cluster_centers
        assert cost == pytest.approx(naive.squared_distances(X, centers).min(axis=1).sum())


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"tol": 0}, "labels_unchanged"), ({"tol": 0.01}, "tolerance"), ({"max_iter": 2}, "max_iter")],
)
def test_says_why_it_stopped(options, reason):
    X = noise()
    assert kmeans(X, 8, init=X[:8], **options).stop_reason == reason


def test_an_iteration_that_raises_the_cost_is_undone_and_named():
    X, weights = np.array([[10.0], [4], [18], [14], [13], [13], [17]]), [3, 2, 3, 3, 1, 3, 1]
    result = kmeans(X, 1, init=X[:1], sample_weight=weights, trim=0.3)
    assert (result.stop_reason, result.cluster_centers.tolist()) == ("cost_increased", [[10]])
    assert result.inertia_history.tolist() == [156]


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ({"least_gain": 1}, "small_gain"),
        ({"to_beat": -1e9}, "gave_up"),
        ({"until_filled": True}, "filled"),
    ],
)
def test_each_rule_of_the_loop_has_its_own_reason(rule, reason):
    X = noise()
    run = Descent(Packing(check_rows(X, Team()), Team()), 8, rules=LloydRules(**rule)).run(X[:8])
    assert (run.stop_reason, run.n_iter) == (reason, 1)


@pytest.mark.parametrize(("empty", "wanted"), [("farthest", 109), ("split", 5.5)])
def test_empty_cluster_policies(empty, wanted):
    """The second cluster has the farthest row, and the first has the largest SSE."""
    X = np.array([-6, -5, 5, 6] * 3 + [100] * 8 + [109], float)[:, None]
    result = kmeans(X, 3, init=[[0], [101], [999]], empty=empty, max_iter=1)
    assert abs(result.cluster_centers[2, 0]) == wanted


@pytest.mark.parametrize("empty", ["farthest", "split"])
def test_many_empty_clusters_are_all_refilled(empty):
    X = np.repeat(noise(40, 2), 5, axis=0)
    result = kmeans(X, 30, init=np.full((30, 2), 50.0), empty=empty)
    assert len(np.unique(result.labels)) == 30


def test_a_split_that_vanishes_in_rounding_still_refills():
    X = np.float32([[4], [2], [6]]) + np.float32(2**24)
    assert kmeans(X, 3, init=X[[0, 0, 0]], empty="split").inertia == 0


def test_mostly_tiny_values_are_not_refused():
    X = np.exp(-((np.linspace(0, 1000, 10_001) - 530) ** 2) / 2)[:, None]
    assert kmeans(X, 1).inertia == pytest.approx(X.var() * len(X))


def test_the_mean_is_reached_from_any_distance():
    X = noise(100, 2)
    np.testing.assert_allclose(kmeans(X, 1, init=[[1e35, 1e35]]).cluster_centers[0], X.mean(axis=0))


def test_too_few_distinct_rows_warns():
    with pytest.warns(UserWarning, match=r"\(2\).*too few distinct rows"):
        assert kmeans([[0.1], [0.1], [0.7], [0.7]], 3).inertia == 0


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize(("n", "d", "k"), [(40_000, 3, 30), (20_000, 48, 20), (300, 9, 4)])
def test_same_bits_on_any_number_of_threads(n, d, k):
    X, weights = noise(n, d), np.random.default_rng(1).random(n)
    results = [
        kmeans(X, k, sample_weight=weights, random_state=3, max_iter=15, n_threads=count)
        for count in (1, 2, 3, 7)
    ]
    bits = {
        (r.cluster_centers.tobytes(), r.labels.tobytes(), r.inertia_history.tobytes())
        for r in results
    }
    assert len(bits) == 1


def test_restarts_keep_the_lowest_cost():
    X = noise(400, 2)
    starts = [X[i : i + 9] for i in range(0, 45, 9)]
    each = [kmeans(X, 9, init=start).inertia for start in starts]
    pending = iter(starts)
    best = kmeans(X, 9, init=lambda *_, **__: next(pending), n_init=5, search="none")
    assert best.inertia == pytest.approx(min(each), rel=1e-13)


def test_a_start_far_outside_the_data():
    X = noise(200, 2)
    for init in (np.array([[1e30, 0], [0, 0]]), lambda *_, **__: [[1e30, 0], [0, 0]]):
        result = kmeans(X, 2, init=init)
        naive.assert_nearest(X, result.cluster_centers, result.labels)
        assert len(np.unique(result.labels)) == 2


def test_every_kind_of_seed_repeats():
    X = noise(300)
    for make in (lambda: 5, lambda: np.random.RandomState(5), lambda: np.random.default_rng(5)):
        first, second = (kmeans(X, 9, random_state=make()) for _ in range(2))
        np.testing.assert_array_equal(first.labels, second.labels)


@pytest.mark.sampled
@pytest.mark.parametrize(("d", "k"), [(2, 3000), (2, 150), (24, 100), (200, 100)])
def test_memory_is_linear_in_the_rows(d, k):
    X = noise(100_000, d, np.float32)
    kmeans(X[:5000], 20, max_iter=5)
    tracemalloc.start()
    kmeans(X, k, max_iter=5, random_state=0, n_threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= X.nbytes + 100 * len(X)


def test_verbose_shows_a_bar(capsys):
    result = kmeans(noise(), 4, verbose=1, random_state=0, search="none")
    shown = capsys.readouterr().err
    assert f"{result.n_iter}/{result.n_iter}" in shown
    assert f"inertia {result.inertia:.8g}" in shown


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([1, 2, 3], {}, "2D array.*reshape"),
        (np.empty((0, 2)), {}, "shape is"),
        ([["a", "b"]] * 3, {}, "real numbers"),
        ([[1j], [2], [3]], {}, "real numbers"),
        ([[1, 2], [3]], {}, "real numbers"),
        ([[1e200], [0], [1]], {}, "too large"),
        ([[1e-200], [0], [3e-200]], {}, "too small"),
        (np.eye(3), {"n_clusters": 2.5}, "n_clusters must be a positive integer"),
        (np.eye(3), {"init": "best"}, "init must be one of"),
        (np.eye(3), {"init": np.eye(3)}, "number of clusters 2"),
        (np.eye(3), {"init": np.eye(2)}, "number of features"),
        (np.eye(3), {"init": np.full((2, 3), np.nan)}, "init contains NaN"),
        (np.eye(3), {"search": "hard"}, "search must be one of"),
        (np.eye(3), {"n_clusters": "auto", "init": np.eye(3)}, "cannot start from an array"),
        (np.eye(3), {"max_clusters": 0}, "max_clusters"),
        (np.eye(3), {"n_init": 0}, "n_init"),
        (np.eye(3), {"max_iter": 0}, "max_iter"),
        (np.eye(3), {"tol": -1}, "tol"),
        (np.eye(3), {"empty": "drop"}, "empty must be one of"),
        (np.eye(3), {"n_threads": 0}, "n_threads"),
        (np.eye(3), {"random_state": "x"}, "random_state"),
        (np.eye(3), {"sample_weight": [1, 2]}, "sample_weight has shape"),
    ],
)
def test_bad_input_names_its_cause(X, options, message):
    with pytest.raises(ValueError, match=message):
        kmeans(X, **{"n_clusters": 2, **options})
