import pickle

import naive
import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs

from centroidal import MiniBatchKMeans, kmeans

X = make_blobs(20_000, 5, centers=12, random_state=0)[0]


@pytest.mark.parametrize("batch_size", [1, 20, 1024])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_comes_close_to_kmeans_with_exact_labels(batch_size, storage):
    model = MiniBatchKMeans(12, batch_size=batch_size, random_state=0).fit(storage(X))
    assert model.inertia_ <= 1.001 * kmeans(X, 12, random_state=0).inertia
    naive.assert_nearest(X, model.cluster_centers_, model.labels_)
    assert model.score(storage(X)) == pytest.approx(-model.inertia_)


def test_partial_fit_follows_scikit_learn():
    ours, theirs = (
        kind(12, init=X[:12], n_init=1, reassignment_ratio=0)
        for kind in (MiniBatchKMeans, cluster.MiniBatchKMeans)
    )
    for batch in np.split(X[:3000], 6):
        weights = np.abs(batch[:, 0])
        ours.partial_fit(batch, sample_weight=weights)
        theirs.partial_fit(batch, sample_weight=weights)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert (ours.inertia_, ours.n_steps_) == (pytest.approx(theirs.inertia_), 6)


def test_batch_size_one_is_macqueens_update():
    """After 4 the first centre is nearer to 6 than the second is; as one batch, it would not be."""
    model = MiniBatchKMeans(2, init=[[0], [10]], batch_size=1).partial_fit([[4], [6], [12]])
    assert model.cluster_centers_.tolist() == [[5], [12]]
    singly = MiniBatchKMeans(2, init=[[0], [10]])
    for value in (4, 6, 12):
        singly.partial_fit([[value]])
    assert singly.cluster_centers_.tolist() == [[5], [12]]


@pytest.mark.parametrize("batch_size", [100, 1024])
def test_a_small_remote_cluster_survives(batch_size):
    rows = X.copy()
    rows[::500] = 40 + np.random.default_rng(0).normal(size=(40, 5))
    for seed in range(5):
        model = MiniBatchKMeans(13, batch_size=batch_size, random_state=seed).fit(rows)
        assert np.sum(model.labels_ == model.labels_[0]) == 40
    for batch in np.split(rows, 200):
        model.partial_fit(batch)
    assert np.sum(model.predict(rows) == model.predict(rows[:1])) == 40


def test_all_clusters_are_used():
    assert len(set(MiniBatchKMeans(500, random_state=0).fit(X.round()).labels_)) == 500
    streamed = MiniBatchKMeans(4, init=[[0] * 5, [0] * 5, [1] * 5, [999] * 5])
    for batch in np.split(X, 20):
        streamed.partial_fit(batch)
    assert len(set(streamed.predict(X))) == 4


def test_float32_coordinates_in_batches_of_mixed_dtypes():
    sites = np.array([[39.9042, 116.4074], [39.9052, 116.4074], [39.9042, 116.4084]])
    rows = np.tile(sites, (3000, 1)) + np.random.default_rng(0).normal(0, 5e-5, (9000, 2))
    fitted = MiniBatchKMeans(3, random_state=0).fit(rows.astype(np.float32))
    streamed = MiniBatchKMeans(3, random_state=0)
    for number, batch in enumerate(np.split(rows, 30)):
        streamed.partial_fit(batch.astype([np.float32, np.float64][number % 2]))
    for model in (fitted, streamed):
        assert naive.squared_distances(sites, model.cluster_centers_).min(axis=1).max() < 1e-10


@pytest.mark.usefixtures("eager_threads")
def test_same_bits_on_any_number_of_threads():
    fits = [MiniBatchKMeans(12, random_state=0, n_threads=n).fit(X) for n in (1, 3)]
    assert fits[0].cluster_centers_.tobytes() == fits[1].cluster_centers_.tobytes()


def test_stopping_rules():
    def steps(**options):
        return MiniBatchKMeans(12, random_state=0, max_iter=3, **options).fit(X).n_steps_

    assert steps(max_no_improvement=None) == 3 * len(X) // 1024
    assert steps(max_no_improvement=None, tol=1) == 1
    assert steps(max_no_improvement=0) > 0


def test_tol_is_for_one_batch_however_small():
    options = {"init": X[:12], "batch_size": 16, "max_no_improvement": None, "random_state": 0}
    steps = [MiniBatchKMeans(12, tol=tol, **options).fit(X).n_steps_ for tol in (10, 1e-4)]
    assert steps[0] == 1024 // 16 < steps[1] < len(X) // 16


def test_an_init_size_below_n_clusters_is_raised():
    with pytest.warns(RuntimeWarning, match="init_size=10 should be larger than n_clusters=20"):
        raised = MiniBatchKMeans(20, init_size=10, random_state=0).fit(X)
    assert raised.inertia_ == MiniBatchKMeans(20, init_size=60, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("batch_size", [1, 20, 1024])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_cosine_comes_close_to_kmeans(batch_size, storage):
    rows = X * np.random.default_rng(0).lognormal(0, 3, (len(X), 1))
    rows[7] = 0
    model = MiniBatchKMeans(12, metric="cosine", batch_size=batch_size, random_state=0)
    model.fit(storage(rows))
    assert model.inertia_ <= 1.01 * kmeans(rows, 12, metric="cosine", random_state=0).inertia
    assert model.labels_[7] == -1
    np.testing.assert_array_equal(model.labels_, model.predict(storage(rows)))
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert model.score(storage(rows)) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_cosine_centres_follow_the_sum_of_all_directions_so_far(storage):
    model = MiniBatchKMeans(4, metric="cosine", init=X[:4], reassignment_ratio=0)
    sums, centers, weights = np.zeros((4, 5)), X[:4], np.arange(100) % 3
    for batch in X[:500].copy().reshape(5, 100, 5):
        batch[1] = 0
        labels = naive.costs(batch, centers, "cosine").argmin(axis=1)
        np.add.at(sums, labels, naive.unit(batch) * weights[:, None])
        model = pickle.loads(pickle.dumps(model.partial_fit(storage(batch), None, weights)))
        np.testing.assert_allclose(model.cluster_centers_, centers := naive.unit(sums), atol=1e-13)
        np.testing.assert_array_equal(model.labels_, model.predict(storage(batch)))
        assert model.score(storage(batch), None, weights) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("batch_size", [1, 100])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_batch_of_zeros_does_not_end_a_cosine_stream(batch_size, storage):
    model = MiniBatchKMeans(2, metric="cosine", init=np.eye(2), batch_size=batch_size)
    model.partial_fit([[3, 0]]).partial_fit(storage(np.zeros((300, 2))))
    assert ({*model.labels_}, model.inertia_) == ({-1}, 0)
    assert model.cluster_centers_.tolist() == [[1, 0], [0, 1]]


def test_cosine_rows_that_cancel_leave_a_direction():
    model = MiniBatchKMeans(1, metric="cosine", init=[[0, 1]]).partial_fit([[2, 0], [-1, 0]])
    assert model.cluster_centers_.tolist() == [[1, 0]]


def test_only_metrics_with_running_centres():
    with pytest.raises(ValueError, match="metric"):
        MiniBatchKMeans(2, metric="manhattan").fit(X)
