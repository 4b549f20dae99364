import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

import centroidal
from centroidal import silhouette_score
from centroidal.runtime.threads import Team

GROUPS = np.arange(120) % 4
X = np.random.default_rng(0).normal(size=(120, 5)) + np.eye(5)[GROUPS]

both_scores = pytest.mark.parametrize("name", ["calinski_harabasz_score", "davies_bouldin_score"])


@both_scores
@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (X, GROUPS),
        (X.astype(np.float32), np.array(list("bdac"))[GROUPS]),
        (X, np.minimum(np.arange(120), 3) - 1),
        (np.eye(4)[GROUPS], GROUPS),
        (np.ones((120, 2)), GROUPS),
        ([[-1], [1], [-2], [2]], [0, 0, 1, 1]),
    ],
)
def test_the_scores_are_scikit_learns(name, rows, labels):
    wanted = getattr(metrics, name)(np.asarray(rows, float), labels)
    for form in (rows, sparse.csr_array(rows)):
        assert getattr(centroidal, name)(form, labels) == pytest.approx(wanted)


@both_scores
def test_a_unit_or_an_offset_changes_nothing(name):
    score = getattr(centroidal, name)
    for rows in (X * 1e-30, X + 1e8):
        assert score(rows, GROUPS) == pytest.approx(score(X, GROUPS))


@both_scores
@pytest.mark.parametrize("labels", [GROUPS * 0, np.arange(120), GROUPS[1:]])
def test_unusable_labels_are_refused(name, labels):
    with pytest.raises(ValueError, match="labels"):
        getattr(centroidal, name)(X, labels)


@pytest.mark.parametrize(
    ("rows", "metric"),
    [(X, "euclidean"), (X, "seuclidean"), (sparse.csr_array(cdist(X, X)), "precomputed")],
)
def test_a_sample_is_scikit_learns_and_never_of_one_cluster(rows, metric):
    labels, refused = np.arange(120) < 3, 0
    for seed in range(12):
        options = {"metric": metric, "sample_size": 20, "random_state": seed}
        score = silhouette_score(rows, labels, **options)
        if labels[np.random.RandomState(seed).permutation(120)[:20]].any():
            assert score == pytest.approx(metrics.silhouette_score(rows, labels, **options))
        else:
            refused += 1
            assert -1 < score < 1
    assert 0 < refused < 12


@pytest.mark.parametrize(("n_jobs", "asked"), [(1, 1), (-1, None)])
def test_n_jobs_limits_the_threads(n_jobs, asked, monkeypatch):
    teams = []
    monkeypatch.setattr("centroidal.scores.silhouette.Team", lambda n: teams.append(n) or Team(n))
    for score in (silhouette_score, centroidal.silhouette_samples):
        score(X, GROUPS, n_jobs=n_jobs)
    assert teams == [asked] * 2
