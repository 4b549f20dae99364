import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from centroidal import GaussianMixture, KMeans, KMeansConstrained, KMedoids, MiniBatchKMeans, kmeans

X = blobs(300, 6, 20)


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


@pytest.mark.parametrize(
    "model",
    [
        KMeans(20),
        KMeans(20, metric="cosine"),
        KMeans(20, metric="manhattan", search="none"),
        MiniBatchKMeans(20, metric="cosine"),
        KMedoids(20),
        KMedoids(20, metric="canberra"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("n_rows", [1, 300])
def test_agrees_with_predict_and_transform(model, n_rows):
    model, rows = clone(model).set_params(random_state=0).fit(X), X[:n_rows]
    (distances, indices), table = model.nearest_centers(rows, 4), model.transform(rows)
    np.testing.assert_array_equal(indices[:, 0], model.predict(rows), strict=True)
    np.testing.assert_array_equal(indices, table.argsort(axis=1)[:, :4])
    np.testing.assert_allclose(distances, np.sort(table)[:, :4], 1e-12, 1e-15, strict=True)


def test_rows_that_belong_to_no_centre():
    trimmed = kmeans(X, 5, trim=0.1, random_state=0)
    distances, indices = trimmed.nearest_centers(X, 2)
    np.testing.assert_array_equal(indices[:, 0], trimmed.labels)
    np.testing.assert_array_equal(
        indices[:, 1] < 0, distances[:, 0] ** 2 > trimmed.cutoff * (1 + 1e-15)
    )
    model = KMeans.from_centers(np.eye(2), metric="cosine")
    distances, indices = model.nearest_centers([[0, 0], [0, 3]], 2)
    assert (distances.tolist(), indices.tolist()) == ([[1, 1], [0, 1]], [[-1, -1], [1, 0]])


def test_every_kind_of_input(tmp_path):
    rows = np.rint(blobs(20_000, 6, 20))
    result = kmeans(X, 20, random_state=0)
    expected = result.nearest_centers(rows, 3)
    np.save(tmp_path / "rows.npy", rows)
    for given in (rows.tolist(), rows.astype(int), pd.DataFrame(rows), tmp_path / "rows.npy"):
        assert_same(result.nearest_centers(given, 3), expected)
    assert_same(result.nearest_centers(rows, 3, memory_limit="1MB", n_threads=1), expected)
    model = KMeans.from_centers(result.cluster_centers)
    assert_same(model.nearest_centers(pd.DataFrame(rows), 3), expected)
    np.testing.assert_array_equal(model.nearest_centers(sparse.csr_array(rows), 3)[1], expected[1])
    assert model.nearest_centers(rows[:2].astype(np.float32))[0].dtype == np.float32


def test_dask_rows_get_lazy_answers():
    array = pytest.importorskip("dask.array")
    result = kmeans(X, 20, random_state=0)
    found = result.nearest_centers(array.from_array(X, ((100, 0, 200), 6)), 3)
    assert all(isinstance(part, array.Array) for part in found)
    assert_same(found, result.nearest_centers(X, 3))


def test_bad_input():
    model = KMeans.from_centers(X[:3])
    for n, message in ((0, "n must"), (1.5, "n must"), (4, "only 3 centres")):
        with pytest.raises(ValueError, match=message):
            model.nearest_centers(X, n)
    with pytest.raises(ValueError, match="2 features"):
        kmeans(X, 2).nearest_centers(X[:1, :2])
    with pytest.raises(ValueError, match="NaN at row 0"):
        model.nearest_centers(X[:1] * np.nan)
    with pytest.raises(NotFittedError):
        KMeans().nearest_centers(X)
    model.cluster_centers_[1, 2] = np.nan
    with pytest.raises(ValueError, match="cluster_centers contains NaN"):
        model.nearest_centers(X[:1])


def test_from_centers_predicts_pickles_and_starts_a_fit():
    fitted, frame = KMeans(4, random_state=0).fit(X), pd.DataFrame(X, columns=list("abcdef"))
    centers = fitted.cluster_centers_.copy()
    model = KMeans.from_centers(centers)
    centers[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), fitted.labels_)
    np.testing.assert_array_equal(clone(model).fit(X).labels_, fitted.labels_)
    named = KMeans.from_centers(frame[:3])
    assert (named.feature_names_in_.tolist(), named.n_clusters) == (list("abcdef"), 3)
    assert named.predict(frame[:3]).tolist() == [0, 1, 2]
    np.testing.assert_array_equal(clone(named).fit(frame).labels_, kmeans(X, 3, init=X[:3]).labels)
    assert b"pandas" not in pickle.dumps(named)
    for fit in (
        named.fit,
        lambda rows: kmeans(rows, 3, init=frame[:3]),
        MiniBatchKMeans(3, init=frame[:3]).fit,
        MiniBatchKMeans(3, init=frame[:3]).partial_fit,
        KMeansConstrained(3, init=frame[:3], n_init=1).fit,
        GaussianMixture(3, means_init=frame[:3]).fit,
    ):
        with pytest.raises(ValueError, match=r"another order.*init has"):
            fit(frame[list("bacdef")])


@pytest.mark.parametrize(
    ("centers", "parameters", "message"),
    [
        ([1, 2], {}, "2D"),
        ([[np.inf]], {}, "infinity"),
        ([[0, 0]], {"metric": "cosine"}, "no direction"),
        ([[1]], {"metric": "nearest"}, "metric"),
        ([[1]], {"n_clusters": 2}, "takes no n_clusters"),
    ],
)
def test_from_centers_refuses(centers, parameters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        KMeans.from_centers(centers, **parameters)
