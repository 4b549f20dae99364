import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_blobs

from centroidal import KMeans, choose_k, kmeans, silhouette_samples, silhouette_score
from centroidal.selection.kmeans import kmeans_segments
from centroidal.sources import plan

FOUR = make_blobs(400, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)[0]


@pytest.mark.parametrize(
    ("n", "d", "k"), [(60, 100, 3), (300, 5, 2), (2000, 10, 27), (50_000, 8, 6)]
)
def test_finds_the_number_of_blobs(n, d, k):
    choice = choose_k(make_blobs(n, d, centers=k, random_state=1)[0])
    assert choice.k == k
    assert choice.runner_up != k
    assert 0.5 < choice.clarity <= 1


def test_prefers_the_finest_level_of_nested_clusters():
    assert choose_k(np.vstack([FOUR, FOUR + 200])).k == 8


@pytest.mark.parametrize("d", [1, 2, 10])
@pytest.mark.parametrize("draw", ["uniform", "normal", "exponential"])
def test_stretched_noise_has_one_cluster(draw, d):
    random = np.random.default_rng(0)
    choice = choose_k(getattr(random, draw)(size=(800, d)) @ random.normal(size=(d, d)))
    assert choice.k == 1
    assert 2 <= choice.runner_up <= 10
    assert "No natural clusters" in str(choice)


def test_the_table_holds_scikit_learns_scores():
    table, labels = choose_k(FOUR, 6).table, KMeans(4, random_state=0).fit_predict(FOUR)
    assert table["k"].tolist() == [1, 2, 3, 4, 5, 6]
    assert table["sse"][0] == pytest.approx(FOUR.var(axis=0).sum() * len(FOUR))
    for name in ("calinski_harabasz", "davies_bouldin", "silhouette"):
        assert table[name][3] == pytest.approx(getattr(metrics, f"{name}_score")(FOUR, labels))


def test_the_limit_is_kept_and_may_be_the_answer():
    assert [choose_k(FOUR, limit).k for limit in (1, 4)] == [1, 4]
    assert choose_k(FOUR, 3).k <= 3


def test_rows_without_weight_do_not_count():
    assert choose_k(FOUR, sample_weight=FOUR[:, 0] < 4.5).k == 2


@pytest.mark.parametrize(
    ("X", "k"), [([[1.0]], 1), (np.ones((30, 2)), 1), ([[0], [5], [9]] * 20, 3)]
)
def test_few_distinct_rows(X, k):
    assert choose_k(X).k == k


def test_the_estimator_chooses():
    model = KMeans("auto", max_clusters=8, random_state=0).fit(FOUR.astype(np.float32))
    assert (model.n_clusters_, model.choice_.k, model.n_clusters) == (4, 4, "auto")
    np.testing.assert_array_equal(model.predict(FOUR.astype(np.float32)), model.labels_)


def test_silhouettes_equal_scikit_learns():
    labels = np.random.default_rng(0).choice(["甲", "b", "c"], len(FOUR))
    labels[0] = "z"
    wanted = metrics.silhouette_samples(FOUR, labels)
    np.testing.assert_allclose(silhouette_samples(FOUR, labels), wanted, atol=1e-9)
    table = metrics.pairwise_distances(FOUR)
    np.testing.assert_allclose(silhouette_samples(table, labels, metric="precomputed"), wanted)
    options = {"sample_size": 90, "random_state": 3}
    wanted = metrics.silhouette_score(FOUR, labels, **options)
    assert silhouette_score(FOUR, labels, **options) == pytest.approx(wanted)


def test_silhouette_ignores_an_offset():
    X, labels = make_blobs(300, 1, centers=[[0], [4000]], cluster_std=200, random_state=0)
    X = X.round()
    assert silhouette_score(X + 1.7e12, labels) == silhouette_score(X, labels) > 0.9


@pytest.mark.parametrize("labels", [np.zeros(400), np.arange(400), [0, 1]])
def test_silhouette_refuses_unusable_labels(labels):
    with pytest.raises(ValueError, match="labels"):
        silhouette_score(FOUR, labels)


def test_a_small_table_is_not_crumbled_into_lone_rows():
    for seed in range(8):
        X = np.random.default_rng(seed).lognormal(size=(70, 14))
        result = kmeans(X, "auto", random_state=seed)
        assert np.count_nonzero(np.bincount(result.labels) == 1) <= 1


@pytest.mark.parametrize("most_whole_rows", [10**6, 100])
@pytest.mark.parametrize("apart", [0, 20])
def test_segments_finish_from_the_choice_of_k(monkeypatch, most_whole_rows, apart):
    monkeypatch.setattr(plan, "MOST_WHOLE_ROWS", most_whole_rows)
    X = np.random.default_rng(0).random((300, 2)) + apart * (np.arange(300) % 3)[:, None]
    options = {"max_clusters": 5, "random_state": 0}
    choice, natural = choose_k(X, **options), kmeans(X, "auto", **options)
    found = kmeans_segments(X, "auto", **options)
    assert str(found.choice) == str(choice)
    assert choice.k == len(natural.cluster_centers) == (3 if apart else 1)
    assert len(found.cluster_centers) == choice.n_segments == (3 if apart else choice.runner_up)
    assert found.inertia <= choice.table["sse"][choice.n_segments - 1] * (1 + 1e-9)
    np.testing.assert_array_equal(found.labels, found.predict(X))


@pytest.mark.parametrize("shape", [(300, 20), (100, 50)])
def test_noise_in_many_features_has_no_clusters(shape):
    for seed in range(4):
        assert choose_k(np.random.default_rng(seed).normal(size=shape), 5).k == 1


@pytest.mark.parametrize(("apart", "k"), [(0, 1), (0.6, 3)])
def test_very_wide_rows_are_examined_along_their_main_axes(apart, k):
    random = np.random.default_rng(0)
    X = random.normal(0, apart, (3, 300))[np.arange(240) % 3] + random.normal(1e3, 1, (240, 300))
    assert choose_k(X, 5).k == k
