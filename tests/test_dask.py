"""Dask collections, on a real cluster of worker processes that start with nothing compiled."""

import os
import pickle
import signal
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from test_streaming import blobs

from centroidal import (
    DBSCAN,
    AgglomerativeClustering,
    KMeans,
    KMedoids,
    MiniBatchKMeans,
    choose_k,
    kmeans,
)
from centroidal.sources.workers import Workers

X = blobs(12_000, 5, 6, 1.0)
START = {"init": X[:600:100], "max_iter": 5}
SIZES = (0, 5000, 1, 0, 63, 2936, *[400] * 10, 0)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    with LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        worker_dashboard_address="127.0.0.1:0",
        local_directory=folder,
        env={"NUMBA_CACHE_DIR": str(folder / "cache")},
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


def uneven(values):
    return da.from_array(values, (SIZES, 2)[: values.ndim])


def assert_same(spread, whole):
    np.testing.assert_allclose(spread.cluster_centers, whole.cluster_centers, 0, 1e-9)
    np.testing.assert_allclose(spread.inertia_history, whole.inertia_history, 1e-9)
    assert (spread.n_iter, spread.stop_reason) == (whole.n_iter, whole.stop_reason)
    assert isinstance(spread.labels, da.Array)
    np.testing.assert_array_equal(spread.labels.compute(), whole.labels)


def check_uneven_partitions_and_weights():
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weights[:5001] = 0
    settled = {"init": X[1000::2000], "tol": 1e-3}
    assert_same(kmeans(uneven(X), 6, **settled), kmeans(X, 6, **settled))
    whole = kmeans(X, 6, **START, sample_weight=weights)
    for given in (weights, uneven(weights), da.from_array(weights, 777)):
        assert_same(kmeans(uneven(X), 6, **START, sample_weight=given), whole)


def check_refills():
    for empty in ("farthest", "split"):
        options = {"init": X[[0, 0, 0, -1]], "empty": empty, "max_iter": 3}
        assert_same(kmeans(uneven(X), 4, **options), kmeans(X, 4, **options))


def check_frames_of_unknown_length():
    frame = pd.DataFrame(X, columns=list("年龄abc")).assign(c=lambda f: f.c.round().astype("Int64"))
    numbered = dd.from_pandas(frame.assign(n=frame.index), 5)
    lazy, kept = numbered[numbered.n > 3000].drop(columns="n"), frame.iloc[3001:]
    whole = KMeans(6, **START).fit(kept, sample_weight=kept.a.abs())
    model = KMeans(6, **START).fit(lazy, sample_weight=lazy.a.abs())
    assert list(model.feature_names_in_) == list(frame)
    assert model.labels_.shape == (len(kept),)
    np.testing.assert_allclose(model.cluster_centers_, whole.cluster_centers_, 0, 1e-9)
    for labels in (model.labels_, model.predict(lazy)):
        np.testing.assert_array_equal(lazy.assign(label=labels).compute().label, whole.labels_)
    np.testing.assert_allclose(model.transform(lazy).compute(), whole.transform(kept), 1e-9)
    assert model.score(lazy, sample_weight=lazy.a.abs()) == pytest.approx(-whole.inertia_, 1e-9)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(lazy[list(frame)[::-1]])
    with pytest.raises(ValueError, match="column 'city'"):
        model.fit(lazy.assign(city="北京"))


def check_refusals():
    spoilt = X.copy()
    spoilt[8123, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 8123, column 3"):
        kmeans(uneven(spoilt), 3)
    with pytest.raises(ValueError, match="NaN at row 8123, column 3"):
        kmeans(X, 6, **START).predict(uneven(spoilt)).compute()
    with pytest.raises(ValueError, match=r"expected \(12000,\)"):
        kmeans(uneven(X), 3, sample_weight=da.ones(5))
    with pytest.raises(ValueError, match="cannot run on Dask"):
        kmeans(uneven(X), 3, metric="manhattan")
    with pytest.raises(ValueError, match="rows"):
        kmeans(uneven(X)[uneven(X)[:, 0] > 1e9], 3)


def check_the_default_fit(monkeypatch):
    rows, fetched, fold = blobs(200_000, 5, 8, 6.0), [], Workers.fold

    def counting(*arguments):
        answer = fold(*arguments)
        fetched.append(dask.sizeof.sizeof(answer))
        return answer

    monkeypatch.setattr(Workers, "fold", counting)
    spread = da.from_array(rows, (30_000, -1))
    assert (
        kmeans(spread, 8, random_state=0).inertia <= 1.01 * kmeans(rows, 8, random_state=0).inertia
    )
    assert max(fetched) < rows.nbytes / 4  # the summary
    assert fetched[-1] < 5000  # a pass
    assert choose_k(spread, 10).k == 8


def check_losing_a_worker(client, monkeypatch):
    passes, share = [], Workers.share

    def killing(self, step):
        passes.append(step.number)
        if len(passes) == 4:
            holder = client.who_has(self._blocks[:1])[self._blocks[0].key][0]
            os.kill(client.run(os.getpid, workers=[holder])[holder], signal.SIGKILL)
        return share(self, step)

    monkeypatch.setattr(Workers, "share", killing)
    assert_same(kmeans(uneven(X), 6, **START), kmeans(X, 6, **START))
    assert len(passes) > 5


def check_that_nothing_is_left(client):
    result = kmeans(uneven(X), 6, **START)
    deadline = time.monotonic() + 30
    while (held := [key for keys in client.has_what().values() for key in keys]) and (
        time.monotonic() < deadline
    ):
        time.sleep(0.05)
    assert not held
    np.testing.assert_array_equal(result.labels.compute(), result.predict(X))


def test_on_a_cluster(client, cluster, monkeypatch):
    """One test, since each process of a parallel run would start and compile its own cluster."""
    check_uneven_partitions_and_weights()
    caches = client.run(os.getenv, "NUMBA_CACHE_DIR").values()
    assert all(os.listdir(cache) for cache in caches)  # noqa: PTH208
    check_refills()
    check_frames_of_unknown_length()
    check_the_default_fit(monkeypatch)
    check_losing_a_worker(client, monkeypatch)
    check_that_nothing_is_left(client)
    check_refusals()


def test_without_a_client_the_rows_are_clustered_here():
    check_uneven_partitions_and_weights()
    check_frames_of_unknown_length()
    check_refusals()
    assert_same(kmeans(uneven(X), 6, **START, memory_limit="200kB"), kmeans(X, 6, **START))


def test_a_pickled_model_holds_no_rows():
    X = np.random.default_rng(0).normal(size=(5000, 4))
    model, result = KMeans(2).fit(da.from_array(X, 2000)), kmeans(da.from_array(X, 2000), 2)
    for fitted in (model, result):
        saved = pickle.dumps(fitted)
        assert X[17].tobytes() not in saved
        np.testing.assert_array_equal(pickle.loads(saved).predict(X), fitted.predict(X))
    np.testing.assert_array_equal(model.labels_.compute(), model.predict(X))
    np.testing.assert_array_equal(result.labels.compute(), result.predict(X))


@pytest.mark.parametrize("kind", [AgglomerativeClustering, DBSCAN, KMedoids, MiniBatchKMeans])
def test_estimators_that_cannot_stream_say_so(kind, tmp_path):
    for X in (da.ones((20, 2)), "rows.npy", tmp_path):
        with pytest.raises(TypeError, match=f"{kind.__name__} needs its rows in memory"):
            kind().fit(X)
