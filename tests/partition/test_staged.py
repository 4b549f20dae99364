import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from centroidal import KMeans, kmeans
from centroidal.sources import plan


def vectors(n=12_000, d=48, dtype=np.float32):
    return (np.random.default_rng(0).normal(size=(n, d)) / np.arange(1, d + 1) ** 0.5).astype(dtype)


@pytest.mark.parametrize("search", ["auto", "fast"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_labels_are_exact_and_the_cost_is_below_lloyds(search, metric):
    X, k = vectors(), 500
    fit = kmeans(X, k, search=search, metric=metric, random_state=0)
    costs = cdist(X, fit.cluster_centers, metric.replace("euclidean", "sqeuclidean"))
    assert fit.stop_reason == "small_gain"
    assert (fit.labels == costs.argmin(axis=1)).all()
    assert fit.inertia == pytest.approx(costs.min(axis=1).sum()) == fit.inertia_history[-1]
    assert fit.inertia < kmeans(X, k, init=X[:k], metric=metric).inertia


@pytest.mark.parametrize(("n", "k"), [(6000, 300), (30_000, 20)])
def test_threads_and_memory_change_no_bit(n, k):
    X, options = vectors(n), {"search": "fast", "random_state": 3}
    one = kmeans(X, k, n_threads=1, **options)
    other = kmeans(X, k, n_threads=3, memory_limit="2MB", **options)
    assert (one.cluster_centers == other.cluster_centers).all()
    assert (one.labels == other.labels).all()


@pytest.mark.parametrize("search", ["auto", "fast"])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_every_group_gets_a_centre_and_so_do_a_few_far_rows(search, offset):
    X, truth = make_blobs(45_000, 64, centers=99, random_state=0)
    X[:3], truth[:3] = 40 + X[:3] / 100, 99
    fit = kmeans(X + offset, 100, search=search, random_state=0)
    assert len({*zip(truth, fit.labels, strict=True)}) == len({*fit.labels}) == 100


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("search", ["auto", "fast"])
@pytest.mark.parametrize(("n", "d", "k"), [(9000, 200, 90), (2000, 300, 500), (1200, 600, 500)])
def test_wide_rows_do_not_flock_to_tiny_clusters(n, d, k, search, seed):
    X = np.random.default_rng(seed).standard_normal((n, d), np.float32)
    fit = kmeans(X, k, search=search, random_state=seed)
    assert fit.stop_reason == "small_gain"
    assert fit.inertia < kmeans(X, k, init=X[:k]).inertia


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("noise", "metric"), [(0, "euclidean"), (0, "cosine"), (0.02, "euclidean")]
)
def test_rows_that_repeat_unevenly_cost_less_than_under_lloyd(noise, metric, seed):
    random, chances = np.random.default_rng(seed), 1 / np.arange(1, 131) ** 1.5
    X = random.normal(size=(130, 64))[random.choice(130, 20_000, p=chances / chances.sum())]
    X += noise * random.normal(size=X.shape)
    fit, plain = (
        kmeans(X, 100, metric=metric, search=search, random_state=seed)
        for search in ("auto", "none")
    )
    assert (fit.labels == fit.predict(X)).all()
    assert fit.inertia < 1.01 * plain.inertia


def test_fast_gives_centres_to_far_rows_that_its_samples_miss():
    X = vectors(40_000, 16)
    near = kmeans(X[5:], 15, search="none", random_state=0)
    X[:5] *= 1000
    fit = kmeans(X, 20, search="fast", random_state=0)
    assert np.bincount(fit.labels)[fit.labels[:5]].tolist() == [1] * 5
    assert fit.inertia == pytest.approx(near.inertia, rel=0.03)


@pytest.mark.parametrize("search", ["auto", "fast"])
def test_one_row_repeated_many_times_hides_no_group(search):
    X, groups = make_blobs(70_000, 64, centers=64, random_state=0)
    X[:63_000], groups[:63_000] = X[0], groups[0]
    labels = kmeans(X, 64, search=search, random_state=0).labels
    assert len({*zip(labels, groups, strict=True)}) == len({*labels}) == 64


def test_uneven_weights_cost_fast_no_more_than_lloyd():
    X, weights = vectors(40_000, 32), np.random.default_rng(0).lognormal(0, 2, 40_000)
    fast, plain = (
        kmeans(X, 40, sample_weight=weights, search=search, random_state=0).inertia
        for search in ("fast", "none")
    )
    assert fast < 1.015 * plain


def test_the_centres_come_from_every_row_with_its_weight():
    X, _ = make_blobs(40_000, 16, centers=8, random_state=0)
    weights = np.random.default_rng(0).integers(3, size=len(X))
    fit = kmeans(X, 8, sample_weight=weights, search="fast", random_state=0)
    means = [np.average(X, axis=0, weights=weights * (fit.labels == c)) for c in range(8)]
    assert fit.cluster_centers == pytest.approx(np.array(means))


def test_with_no_tolerance_it_goes_on_until_no_label_changes():
    assert kmeans(vectors(3000), 40, search="fast", tol=0).stop_reason == "labels_unchanged"


def test_fewer_distinct_rows_than_centres_get_a_warning():
    with pytest.warns(UserWarning, match="distinct"):
        fit = kmeans(np.tile(vectors(30), (100, 1)), 50, search="fast", random_state=0)
    assert (fit.inertia, len({*fit.labels})) == (0, 30)


@pytest.mark.parametrize(
    "options", [{"metric": "manhattan"}, {"trim": 0.1}, {"n_init": 2}, {"is_sparse": True}]
)
def test_where_stages_do_not_suit_fast_is_plain_lloyd(options):
    X, options = vectors(3000), {"random_state": 0, **options}
    X = sparse.csr_array(X) if options.pop("is_sparse", False) else X
    fast, plain = (kmeans(X, 40, search=search, **options) for search in ("fast", "none"))
    assert fast.inertia == plain.inertia


def test_rows_in_blocks_go_in_stages_too(monkeypatch):
    X = vectors(60_000, 8)
    whole = kmeans(X, 30, search="fast", random_state=0)
    for name in ("MOST_WHOLE_ROWS", "_MOST_STAGED_ROWS"):
        monkeypatch.setattr(plan, name, 50_000)
    model = KMeans(30, search="fast", random_state=0).fit(X)
    assert whole.inertia != model.inertia_ == pytest.approx(whole.inertia, rel=0.01)
    assert (model.labels_ == model.predict(X)).all()
    assert pickle.loads(pickle.dumps(model)).inertia_ == model.inertia_
