"""What a failed fit leaves behind, and centres that are set by hand."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from centroidal import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, KMedoids, MiniBatchKMeans

X = np.random.default_rng(0).normal(size=(60, 3)) + 5 * np.eye(3)[np.arange(60) % 3]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
WIDER = np.hstack([X, X])
CENTERS = [[9, 1, 0], [0, 2, 0], [1, 0, 30], [-3, -3, -3]]

MODELS = [KMeans(3), MiniBatchKMeans(3), KMedoids(3), DBSCAN(1.5), AgglomerativeClustering(3)]
MODELS += [HDBSCAN()]
BAD_ROWS = [WIDER * np.nan, pd.DataFrame({"x": ["u", "v"]}), X[:, 0], X[:0], WIDER * 1e200]


def interrupt(*args, **kwargs):
    raise KeyboardInterrupt


@pytest.mark.parametrize("rows", BAD_ROWS)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_refused_fit_changes_nothing(model, rows):
    unfitted, fitted = clone(model), clone(model).fit(FRAME)
    for each in (unfitted, fitted):
        before = pickle.dumps(each)
        for method in ("fit", "fit_predict", "fit_transform", "partial_fit"):
            if hasattr(each, method):
                with (
                    warnings.catch_warnings(action="ignore"),
                    pytest.raises(ValueError, match=r"\w"),
                ):
                    getattr(each, method)(rows)
                assert pickle.dumps(each) == before
    with pytest.raises(NotFittedError):
        check_is_fitted(unfitted)


@pytest.mark.parametrize(
    ("model", "options", "error"),
    [
        (KMeans(3), {"init": interrupt}, KeyboardInterrupt),
        (KMeans(3), {"metric": "nearness"}, ValueError),
        (KMeans(3), {"n_clusters": 99}, ValueError),
        (MiniBatchKMeans(3), {"init": interrupt}, KeyboardInterrupt),
        (KMedoids(3), {"metric": interrupt}, KeyboardInterrupt),
        (KMedoids(3), {"metric": "precomputed"}, ValueError),
        (DBSCAN(1.5), {"metric": interrupt}, KeyboardInterrupt),
        (DBSCAN(1.5), {"metric": "precomputed"}, ValueError),
        (DBSCAN(1.5), {"metric": "minkowski", "p": -1}, ValueError),
    ],
)
def test_a_model_predicts_as_before_when_a_fit_with_other_options_fails(model, options, error):
    labels = model.fit(FRAME).predict(FRAME)
    with pytest.raises(error):
        model.set_params(**options).fit(WIDER)
    np.testing.assert_array_equal(model.predict(FRAME), labels)


@pytest.mark.parametrize("batch_size", [1, 1024])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_interrupted_batch_is_not_half_absorbed(monkeypatch, batch_size, form):
    model = MiniBatchKMeans(3, batch_size=batch_size, random_state=0).partial_fit(form(X))
    before = pickle.dumps(model)
    monkeypatch.setattr(
        "centroidal.estimators.minibatch.labels_and_cost", interrupt
    )  # The last step.
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(form(X + 1))
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("earlier", [None, X, WIDER], ids=["unfitted", "fitted", "wider"])
@pytest.mark.parametrize("form", [list, np.array, np.float32, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("model", "options", "power"),
    [
        (KMeans(2), {}, 2),
        (KMeans(2, metric="cosine"), {"metric": "cosine"}, 1),
        (KMeans(2, metric="manhattan"), {"metric": "cityblock"}, 1),
        (KMeans(2, metric="minkowski", p=3), {"metric": "minkowski", "p": 3}, 3),
        (MiniBatchKMeans(2), {}, 2),
        (KMedoids(2), {}, 1),
        (KMedoids(2, metric="cosine"), {"metric": "cosine"}, 1),
        (KMedoids(2, metric=lambda a, b: abs(a - b).max()), {"metric": "chebyshev"}, 1),
    ],
)
def test_centres_set_by_hand_are_used(model, options, power, form, earlier):
    model = clone(model) if earlier is None else clone(model).fit(earlier)
    model.cluster_centers_ = form(CENTERS)
    distances = cdist(X, CENTERS, **options)
    for rows in (X, X.tolist()):
        np.testing.assert_array_equal(model.predict(rows), distances.argmin(axis=1))
    np.testing.assert_allclose(model.transform(X), distances)
    assert model.score(X) == pytest.approx(-(distances.min(axis=1) ** power).sum())
    assert len(model.get_feature_names_out()) == len(CENTERS)
    with pytest.raises(ValueError, match="X has 6 features"):
        model.predict(WIDER)


def test_centres_in_a_frame_bring_their_column_names():
    model = KMeans()
    model.cluster_centers_ = pd.DataFrame(CENTERS, columns=FRAME.columns)
    model = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(model.predict(FRAME), cdist(X, CENTERS).argmin(axis=1))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(FRAME[["c", "b", "a"]])


@pytest.mark.parametrize("kind", [KMeans, KMedoids])
def test_under_cosine_a_centre_needs_a_direction(kind):
    model = kind(metric="cosine")
    model.cluster_centers_ = [[0, 0, 0], [1, 0, 0]]
    with pytest.raises(ValueError, match="all zeros"):
        model.predict(X)


def test_medoids_set_by_hand_may_be_words():
    model = KMedoids(metric=lambda a, b: len(set(a) ^ set(b)))
    model.cluster_centers_ = ["cat", "mouse"]
    assert model.predict(["house", "cart"]).tolist() == [1, 0]


@pytest.mark.parametrize(("centers", "message"), [([1, 2], "2D"), ([["a"]], "real numbers")])
def test_what_cannot_be_centres_is_refused(centers, message):
    model = KMeans()
    with pytest.raises(ValueError, match=f"cluster_centers_ must .*{message}"):
        model.cluster_centers_ = centers
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("earlier", [False, True])
def test_partial_fit_goes_on_from_centres_set_by_hand(earlier):
    model = MiniBatchKMeans(2).partial_fit(X) if earlier else MiniBatchKMeans()
    model.set_params(n_clusters=4).cluster_centers_ = given = np.array(CENTERS, float)
    wanted = MiniBatchKMeans(4, init=CENTERS).partial_fit(X).cluster_centers_
    np.testing.assert_array_equal(model.partial_fit(X).cluster_centers_, wanted)
    assert given.tolist() == CENTERS
