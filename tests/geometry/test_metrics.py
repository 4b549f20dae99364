"""Other distances, trimming and sparse rows, as users meet them."""

import tracemalloc

import naive
import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

from centroidal import KMeans, choose_k, kmeans, silhouette_samples
from centroidal.partition.seeding import SEEDINGS

CORNERS = 12 * np.eye(4)
TRUTH = np.arange(600) % 4
BLOBS = CORNERS[TRUTH] + np.random.default_rng(0).normal(size=(600, 4))
every_metric = pytest.mark.parametrize("options", naive.METRICS.values(), ids=naive.METRICS)


def assert_the_four_blobs(labels):
    kept = labels[:600] >= 0
    assert len(set(zip(labels[:600][kept], TRUTH[kept], strict=True))) == 4
    assert len(set(labels[:600][kept])) == 4


@every_metric
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("trim", [0, 0.05])
def test_a_fit_keeps_the_promises(options, dtype, trim):
    random = np.random.default_rng(1)
    X, weights = random.standard_t(3, (900, 5)).astype(dtype), random.random(900)
    model = KMeans(7, trim=trim, random_state=0, n_threads=1, **options).fit(
        X, sample_weight=weights
    )
    table, kept = naive.costs(X, model.cluster_centers_, **options), model.labels_ >= 0
    np.testing.assert_array_equal(model.labels_[kept], table.argmin(axis=1)[kept])
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.transform(X).argmin(axis=1), table.argmin(axis=1))
    assert model.inertia_ == pytest.approx(weights[kept] @ table.min(axis=1)[kept], rel=1e-9)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-9)
    assert trim * weights.sum() - 1 < weights[~kept].sum() <= trim * weights.sum()
    assert np.all(np.diff(model.inertia_history_) <= 0)
    for count in range(1, 5):  # The history is the true cost, not just its running minimum.
        short = kmeans(X, 7, init=X[:7], max_iter=count, trim=trim, **options)
        true = naive.costs(X, short.cluster_centers, **options).min(axis=1)[short.labels >= 0].sum()
        assert short.inertia_history[-1] == pytest.approx(true, rel=1e-9)
    plain = kmeans(X, 7, sample_weight=weights, trim=trim, random_state=0, search="none", **options)
    assert model.inertia_ <= plain.inertia


@every_metric
@pytest.mark.usefixtures("eager_threads")
def test_same_bits_on_any_number_of_threads(options):
    fits = [kmeans(BLOBS, 6, random_state=0, max_iter=9, n_threads=n, **options) for n in (1, 3)]
    assert fits[0].cluster_centers.tobytes() == fits[1].cluster_centers.tobytes()


@every_metric
def test_every_seeding_and_choose_k_find_the_blobs(options):
    for init in SEEDINGS:
        assert_the_four_blobs(
            kmeans(BLOBS, 4, init=init, n_init=1, random_state=0, **options).labels
        )
    assert choose_k(BLOBS, 8, **options).k == 4


@every_metric
def test_silhouettes_equal_scikit_learns(options):
    X = np.vstack([BLOBS[:99], np.zeros((1, 4))])
    for rows in (X, X[:99]):
        wanted = metrics.silhouette_samples(rows, TRUTH[: len(rows)], **options)
        found = silhouette_samples(rows, TRUTH[: len(rows)], **options)
        np.testing.assert_allclose(found, wanted, atol=1e-9)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_cosine_sees_only_direction(storage):
    X = storage(np.array([[3.0, 3], [5, 5], [0, 0], [2e-200, 0], [7, 0]]))
    model = KMeans(2, metric="cosine", random_state=0).fit(X)
    diagonal = model.labels_[0]
    assert model.labels_.tolist() == [diagonal, diagonal, -1, 1 - diagonal, 1 - diagonal]
    np.testing.assert_allclose(model.cluster_centers_[diagonal], [0.5**0.5] * 2)
    np.testing.assert_allclose(model.transform(X)[1:4, diagonal], [0, 1, 1 - 0.5**0.5], atol=1e-15)
    with pytest.warns(UserWarning, match="too few distinct"):
        assert len(set(kmeans(X, 3, metric="cosine").labels[:2])) == 1


@pytest.mark.filterwarnings("ignore:.*too few distinct")
@pytest.mark.parametrize(("dtype", "spread"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_a_cosine_label_does_not_depend_on_the_other_rows(dtype, spread):
    X = (1 + spread * np.random.default_rng(0).normal(size=(3000, 2))).astype(dtype)
    result = kmeans(X, 8, metric="cosine", init=X[:8], search="none", max_iter=5)
    among_others = result.predict(np.vstack([X, X * np.array([1, -1], dtype)]))
    np.testing.assert_array_equal(among_others[: len(X)], result.labels)


@pytest.mark.parametrize("search", ["none", "auto"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_trimming_spends_no_centre_on_outliers(search, metric):
    for seed in range(15):
        X = np.vstack([BLOBS, np.random.default_rng(seed).uniform(-1200, 1200, (12, 4))])
        result = kmeans(X, 4, trim=0.02, metric=metric, search=search, random_state=seed)
        assert np.flatnonzero(result.labels < 0).tolist() == list(range(600, 612))
        if search == "auto" or metric == "euclidean":
            assert_the_four_blobs(result.labels)
    assert result.predict([CORNERS[0], [50] * 4]).tolist() == [result.labels[0], -1]
    assert choose_k(X, trim=0.02, metric=metric).k == 4


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_rounding_does_not_keep_cosine_centres_moving(storage):
    for seed in range(30):
        X = storage(np.random.default_rng(seed).normal(size=(3, 33)))
        assert kmeans(X, 3, metric="cosine", trim=0.4, tol=0, random_state=0).n_iter < 5


def scattered(n, d, density):
    return sparse.random_array((n, d), density=density, format="csr", random_state=0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, sparse.csc_array, "int64"])
def test_sparse_rows_give_the_dense_result(metric, form):
    X = scattered(500, 40, 0.3)
    if form == "int64":
        X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    given = X if form == "int64" else form(X)
    ours, dense = (
        KMeans(6, metric=metric, search="none", random_state=0).fit(rows)
        for rows in (given, X.toarray())
    )
    np.testing.assert_array_equal(ours.labels_, dense.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, dense.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(ours.transform(given), dense.transform(X.toarray()))
    assert ours.inertia_ == pytest.approx(dense.inertia_)


def test_duplicate_sparse_entries_add_up_and_stay_as_given():
    X = sparse.csr_array(([1, 2, 9, 3], [1, 1, 0, 1], [0, 2, 3, 4]), (3, 2))
    assert kmeans(X, 2, random_state=0).inertia == 0
    assert X.data.tolist() == [1, 2, 9, 3]


@pytest.mark.slow
@pytest.mark.parametrize("init", SEEDINGS)
def test_sparse_rows_are_never_made_dense(init):
    X = scattered(4000, 20_000, 0.001)
    kmeans(X[:300], 3, init=init, n_init=1, max_iter=5)
    tracemalloc.start()
    kmeans(X, 3, init=init, n_init=1, max_iter=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.05 * 8 * 4000 * 20_000


def test_choose_k_on_sparse_topics():
    X = sparse.block_diag([scattered(150, 60, 0.3)] * 3, "csr")
    assert choose_k(X, 6, metric="cosine").k == 3


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (BLOBS, {"metric": lambda a, b: 0}, "KMedoids"),
        (BLOBS, {"metric": "hamming"}, "metric must be one of"),
        (BLOBS, {"metric": "minkowski", "p": 0.5}, "p must be"),
        (BLOBS * 1e9, {"metric": "minkowski", "p": 50}, "overflow"),
        (BLOBS / 30, {"metric": "minkowski", "p": 300}, "lower p"),
        (BLOBS, {"trim": 1}, "trim must be"),
        (BLOBS * 0, {"metric": "cosine"}, "no direction"),
        (sparse.csr_array(BLOBS), {"metric": "manhattan"}, "Sparse rows take"),
        (sparse.csr_array([[0, 1], [0, np.nan]]), {}, "NaN at row 1, column 1"),
    ],
)
def test_bad_input_names_its_cause(X, options, message):
    with pytest.raises(ValueError, match=message):
        kmeans(X, 2, **options)


def test_centres_that_cannot_fit_are_refused_at_once():
    with pytest.raises(MemoryError, match="fewer clusters"):
        kmeans(sparse.eye_array(1000, 2**31, format="csr"), 1000)
