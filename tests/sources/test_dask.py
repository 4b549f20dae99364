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
from helpers import blobs

from centroidal import (
    DBSCAN,
    AgglomerativeClustering,
    GaussianMixture,
    KMeans,
    KMedoids,
    MiniBatchKMeans,
    choose_k,
    kmeans,
    segment,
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


def people(n=3000):
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.permutation(blobs(n, 2, 3, 9.0)), columns=["x", "y"])
    return table.assign(id=random.permutation(n), w=np.exp(table.x / 4), town="北京")


def merged():
    table = people()
    weights = table[["id", "w"]].sort_values("id", ignore_index=True)
    return dd.from_pandas(table.drop(columns="w"), 6).merge(dd.from_pandas(weights, 5), on="id")


def parquet(folder):
    dd.from_pandas(people(), 8).to_parquet(folder, write_index=False)
    return dd.read_parquet(folder)


def assert_labelled(labelled, model):
    found = labelled.compute()
    assert found.label.dtype == np.int32
    np.testing.assert_array_equal(found.label, model.predict(found[["x", "y"]]))


def check_that_rows_keep_their_weights_and_labels(folder):
    plain, start = dd.from_pandas(people(), 6), people()[["x", "y"]].to_numpy()[:3]
    for frame in (
        merged(),
        plain.groupby("id")[["x", "y", "w"]].mean(split_out=4),
        plain[plain.index.to_series() > 1200].shuffle("id").clear_divisions(),
        plain[plain.index.to_series() > 1200],
        parquet(folder),
    ):
        rows, whole = frame[["x", "y"]], frame.compute()
        model = KMeans(3, init=start).fit(rows, sample_weight=frame.w)
        wanted = KMeans(3, init=start).fit(whole[["x", "y"]], sample_weight=whole.w)
        np.testing.assert_allclose(model.cluster_centers_, wanted.cluster_centers_, 1e-9)
        assert model.score(rows, sample_weight=frame.w) == pytest.approx(-wanted.inertia_, 1e-9)
        assert model.labels_.shape == (len(whole),)
        assert sorted(model.labels_.compute()) == sorted(wanted.labels_)
        assert_labelled(frame.assign(label=model.labels_), model)
        assert_labelled(frame.assign(label=model.predict(rows))[["label", "x", "y"]], model)


def check_that_masks_are_refused():
    hidden = np.ma.masked_array(X)
    hidden[8123, 3] = np.ma.masked
    fitted = KMeans(6, **START).fit(X)
    for rows, weights, name in (
        (uneven(hidden), None, "X"),
        (uneven(X), da.from_array(abs(hidden[:, 3]), 777), "sample_weight"),
        (uneven(X), abs(hidden[:, 3]), "sample_weight"),
    ):
        for action in (KMeans(3).fit, fitted.score):
            with pytest.raises(ValueError, match=f"{name} has masked"):
                action(rows, sample_weight=weights)
    with pytest.raises(ValueError, match="X has masked"):
        fitted.predict(uneven(hidden)).compute()


def check_that_two_runs_of_a_shuffle_are_not_matched():
    frame = merged()
    with pytest.raises(ValueError, match="do not share their shuffle"):
        kmeans(frame[["x", "y"]].to_dask_array(), 3, sample_weight=frame.w.to_dask_array())
    with pytest.raises(ValueError, match="do not share their shuffle"):
        frame.assign(label=kmeans(frame[["x", "y"]].persist(), 3).labels)
    both = frame[["x", "y", "w"]].to_dask_array()
    start, whole = people()[["x", "y"]].to_numpy()[:3], people()
    assert kmeans(both[:, :2], 3, init=start, sample_weight=both[:, 2]).inertia == pytest.approx(
        kmeans(whole[["x", "y"]], 3, init=start, sample_weight=whole.w).inertia, 1e-9
    )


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


@pytest.mark.slow
def test_on_a_cluster(client, cluster, monkeypatch, tmp_path):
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
    check_that_rows_keep_their_weights_and_labels(tmp_path)
    check_that_masks_are_refused()
    check_that_two_runs_of_a_shuffle_are_not_matched()


def test_without_a_client_the_rows_are_clustered_here():
    check_uneven_partitions_and_weights()
    check_frames_of_unknown_length()
    check_refusals()
    assert_same(kmeans(uneven(X), 6, **START, memory_limit="200kB"), kmeans(X, 6, **START))


@pytest.mark.slow
def test_without_a_client_rows_keep_their_weights_and_labels(tmp_path):
    check_that_rows_keep_their_weights_and_labels(tmp_path)
    check_that_masks_are_refused()
    check_that_two_runs_of_a_shuffle_are_not_matched()


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_weights_go_by_position_only_after_the_shuffle_was_persisted(method):
    rows = (
        pd.DataFrame(blobs(400, 3, 2), columns=["x", "y", "w"]).abs().assign(id=np.arange(400) % 7)
    )
    shuffled = dd.from_pandas(rows, 4).shuffle("id", shuffle_method=method)
    with pytest.raises(ValueError, match="do not share their shuffle"):
        kmeans(shuffled[["x", "y"]], 1, sample_weight=rows["w"].to_numpy())
    kept = shuffled.persist()
    for weights in (kept["w"].compute().to_numpy(), kept["w"].values):
        center = kmeans(kept[["x", "y"]].values, 1, sample_weight=weights).cluster_centers[0]
        np.testing.assert_allclose(center, np.average(rows[["x", "y"]], 0, rows["w"]))


def test_without_a_client_a_fit_computes_its_rows_once():
    calls = []

    def stirred(part):
        calls.append(len(part))
        return part.sample(frac=1).reset_index(drop=True)

    table = people().drop(columns="town")
    frame = dd.from_pandas(table, 4).map_partitions(stirred, meta=table[:0]).clear_divisions()
    start = table[["x", "y"]].to_numpy()[:3]
    result = kmeans(frame[["x", "y"]], 3, init=start, sample_weight=frame.w, memory_limit="70kB")
    assert calls == [750] * 4
    wanted = kmeans(table[["x", "y"]], 3, init=start, sample_weight=table.w)
    assert result.inertia == pytest.approx(wanted.inertia, 1e-9)
    assert_labelled(frame.assign(label=result.labels), result)


def test_labels_are_assigned_to_frames_that_are_not_x_itself(tmp_path):
    frame, columns = parquet(tmp_path), ["x", "y"]
    model = KMeans(3).fit(dd.read_parquet(tmp_path, columns=columns))
    assert_labelled(frame.assign(label=model.labels_), model)
    np.testing.assert_array_equal(people().assign(label=model.labels_).label, model.labels_)
    frame = dd.from_pandas(people(), 5)
    late = frame[frame.index.to_series() >= 1300]
    assert_labelled(late.assign(label=model.fit(frame[columns]).labels_), model)
    assert len(late.assign(label=model.labels_).compute()) == 1700
    labels = frame.assign(label=model.fit(late[columns]).labels_).label.compute()
    assert labels.tolist() == [-1] * 1300 + model.labels_.compute().tolist()
    model.fit(frame[columns].persist())
    assert_labelled(frame.assign(label=model.labels_), model)
    with pytest.raises(ValueError, match="different partitions"):
        frame.repartition(npartitions=2).assign(label=model.labels_)
    frame = merged()
    frame["label"] = model.fit_predict((frame[columns] - frame[columns].mean()) / 2)
    found = frame.compute()
    scaled = (found[columns] - found[columns].mean()) / 2
    np.testing.assert_array_equal(found.label, model.predict(scaled))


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


@pytest.mark.slow
def test_a_mixture_on_workers_is_the_one_in_memory(client):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    whole, spread = (GaussianMixture(6, random_state=0).fit(each) for each in (rows, uneven(rows)))
    np.testing.assert_allclose(spread.covariances_, whole.covariances_, 0, 1e-9)
    np.testing.assert_array_equal(spread.predict(uneven(rows)), whole.predict(rows))

    table = pd.DataFrame(rows).assign(side=np.where(X[:, 0] > 0, "right", "left"))
    options = {"method": "mixture", "columns": [1, 2, 3, 6]}
    there = segment(table, 3, scheduler=client.scheduler.address, **options)
    np.testing.assert_array_equal(there.labels, segment(table, 3, **options).labels)
