"""The command under a memory limit, on a Dask cluster, and when it is stopped."""

import errno
import gc
import json
import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from centroidal import load, segment
from centroidal.cli import main, results
from centroidal.runtime import memory
from centroidal.sources import plan
from centroidal.tables.reading import read_table
from centroidal.workflows import scheduler

N_ROWS = 140_000  # More than two blocks, and than one of DuckDB's row groups.
SMALL = "x,y\n1,2\n2,1\n50,60\n51,61\n52,59\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setattr("tempfile.tempdir", None)
    Path("small.csv").write_text(SMALL)
    return tmp_path / "scratch"


@pytest.fixture(scope="module")
def frame():
    """Sorted by cluster, with all that the preparation deals with."""
    random = np.random.default_rng(0)
    group = np.sort(random.choice(3, N_ROWS, p=[0.5, 0.3, 0.2]))
    frame = pd.DataFrame({"ticket": random.permutation(N_ROWS) + 7})
    frame["x"] = (20 * group + random.normal(size=N_ROWS)).round(2)
    frame["y"] = (20 * (group == 1) + random.normal(size=N_ROWS)).round(2)
    frame["spend"] = np.exp(2 * group + random.normal(3, 0.5, N_ROWS)).round(2)
    frame["rare"] = np.where(random.random(N_ROWS) < 0.02, 1.5, 0)
    frame["城市"] = np.array(["北京", "上海", "西安"])[group]
    frame.loc[::1001, "spend"], frame.loc[99_999, "x"] = np.nan, 1e6
    frame.loc[70_000, ["x", "y", "spend", "rare", "城市"]] = np.nan
    return frame


@pytest.fixture(scope="module")
def large(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.csv"
    text = frame.to_csv(sep=";", decimal=",", index=False).replace("\n7;", "\n7,0;")
    path.write_text(f"Sales\n\n{text}Source: the shop\n", encoding="gb18030")
    return path


def written(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "mixture"])
def test_a_limit_changes_nothing_but_where_the_rows_are(large, frame, method):
    whole, streamed = (segment(large, 3, method=method, memory_limit=x) for x in (None, "2MB"))
    assert streamed.columns == whole.columns
    assert streamed.model.features == whole.model.features
    assert np.array_equal(streamed.matrix, whole.matrix)
    assert np.array_equal(streamed.labels, whole.labels)
    assert np.array_equal(streamed.centers, whole.centers)
    assert streamed.descriptions == whole.descriptions
    assert streamed.findings == whole.findings
    assert streamed.notes == whole.notes

    assert streamed.columns[0].detail == "a running number"
    assert (streamed.labels[70_000], streamed.outliers.sum()) == (-1, 1)
    fitted = frame[streamed.fitted].assign(label=streamed.labels[streamed.fitted])
    for trait in (trait for trait in streamed.profile if not trait.is_share):
        means, column = fitted.groupby("label")[trait.name].mean(), fitted[trait.name]
        every = frame.groupby(streamed.labels)[trait.name].mean().drop(-1)
        np.testing.assert_allclose(trait.values, every, rtol=1e-9)
        if trait.name != "spend":
            np.testing.assert_allclose(trait.effects, (means - column.mean()) / column.std(ddof=0))
    y = streamed.model.features[1]
    filled = frame["y"].drop(70_000)
    np.testing.assert_allclose([y.center, y.scale], [filled.mean(), filled.std(ddof=0)])

    whole.save("whole"), streamed.save("streamed")
    assert written("streamed")["labels.csv"] == written("whole")["labels.csv"]
    assert main(["predict", "whole/model.json", str(large), "--memory-limit", "2MB"]) == 0
    assert written("large-predicted")["labels.csv"] == written("whole")["labels.csv"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "note"), [("kmeans", "come from a weighted sample"), ("auto", "were chosen on")]
)
def test_the_command_streams_a_folder_of_parquet(frame, scratch, capsys, monkeypatch, method, note):
    monkeypatch.setattr(plan, "MOST_WHOLE_ROWS", N_ROWS // 2)
    Path("parts").mkdir()
    for number, start in enumerate(range(0, N_ROWS, 12_000)):
        frame[start : start + 12_000].to_parquet(f"parts/part.{number}.parquet", index=False)
    columns = ["x", "y", "城市"]
    options = ["--method", method, "--memory-limit", "2MB", "--json"]
    assert main(["cluster", "parts", "--columns", *columns, *options]) == 0
    answer, whole = json.loads(capsys.readouterr().out), segment(frame, 3, columns=columns)
    assert answer["sizes"] == whole.sizes.tolist()
    assert note in answer["notes"][-1]
    assert pd.read_csv(answer["labels_file"], usecols=["cluster"])["cluster"].tolist() == [
        *whole.labels
    ]
    assert note in Path(answer["report_file"]).read_text("utf-8")
    predicted = load(answer["model_file"]).predict("parts", memory_limit="2MB")
    assert np.array_equal(predicted, whole.labels)
    del whole
    gc.collect()
    assert not list(scratch.iterdir())


@pytest.mark.slow
def test_the_command_writes_the_same_whatever_is_free(monkeypatch):
    np.save("rows.npy", np.random.default_rng(0).random((600_000, 2)))
    command = ["cluster", "rows.npy", "--max-clusters", "5"]
    assert main(command) == 0
    roomy = written("rows-clusters")
    monkeypatch.setattr(memory, "available_memory", lambda: 2**26)
    assert main(command) == 0
    assert written("rows-clusters") == roomy


def test_an_array_is_read_in_parts():
    rows = np.random.default_rng(0).normal(size=(20_000, 3))
    np.save("rows.npy", rows)
    table = read_table("rows.npy", memory_limit="1MB")
    assert np.array_equal(np.transpose(list(table.stored_numbers.values())), rows)


@pytest.mark.parametrize(
    "option", ["--method dbscan", "--method kmedoids", "--metric manhattan", "--trim 0.1"]
)
def test_what_cannot_stream_says_so(option, capsys):
    np.save("rows.npy", np.random.default_rng(0).normal(size=(20_000, 2)))
    assert main(["cluster", "rows.npy", *option.split(), "--memory-limit", "1MB"]) == 1
    assert f"{option} cannot work through" in capsys.readouterr().err
    assert main(["cluster", "absent.csv", *option.split(), "--scheduler", "127.0.0.1:1"]) == 1
    assert "cannot use --scheduler" in capsys.readouterr().err


def test_the_limit_that_a_refusal_names_is_enough():
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    with pytest.raises(ValueError, match=r"of \d+MB or more") as refusal:
        segment(rows, 2, trim=0.1, memory_limit="1MB")
    limit = str(refusal.value).split("`memory_limit` of ")[1].split()[0]
    assert segment(rows, 2, trim=0.1, memory_limit=limit).left_out == {"trimmed": 2000}


def test_a_size_without_a_unit_is_bad_usage(capsys):
    with pytest.raises(SystemExit):
        main(["cluster", "small.csv", "--memory-limit", "256"])
    assert "such as 256MB" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space"), 1)]
)
def test_a_run_that_fails_at_its_last_file_leaves_all_earlier_ones(monkeypatch, fault, status):
    segment("small.csv", 2).save("small-clusters")
    before = written("small-clusters")

    def fail(*_):
        raise fault

    monkeypatch.setattr(results, "write_for_readers", fail)
    assert main(["cluster", "small.csv", "-k", "3"]) == status
    assert written("small-clusters") == before


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_no_scratch_file(scratch, name):
    command = [sys.executable, "-m", "centroidal", "cluster", "-"]
    # A job in the background starts with Ctrl-C ignored.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=listen) as process:
        while process.poll() is None and not list(scratch.glob("*/*")):
            time.sleep(0.02)
        process.send_signal(signal.Signals[name])
        assert process.wait(60) == 128 + signal.Signals[name]
    assert not list(scratch.iterdir())


@pytest.mark.slow
def test_kmeans_runs_on_the_workers_of_a_scheduler(large):
    distributed = pytest.importorskip("distributed")
    place = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        with distributed.get_task_stream(client) as tasks:
            result = segment(large, 3, scheduler=cluster.scheduler_address)
        assert len({task["worker"] for task in tasks.data if "pass" in str(task["key"])}) == 2
    whole = segment(large, 3)
    assert np.array_equal(result.labels, whole.labels)
    np.testing.assert_allclose(result.centers, whole.centers, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["kmeans", "mixture"])
def test_a_weighted_fit_outlives_a_lost_worker(monkeypatch, method):
    distributed = pytest.importorskip("distributed")
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 3)) + 9 * random.integers(3, size=(20_000, 1))
    rows[:, 2] = random.uniform(1, 3, len(rows))
    place = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    send, sent = scheduler._scattered, []

    def send_then_lose(matrix, client):
        sent.append(send(matrix, client))
        if len(sent) == 1:
            os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
        return sent[-1]

    monkeypatch.setattr(scheduler, "_scattered", send_then_lose)
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster:
        result = segment(rows, 3, method=method, weight=3, scheduler=cluster.scheduler_address)
    assert len(sent) == 2
    whole = segment(rows, 3, method=method, weight=3)
    np.testing.assert_allclose(result.centers, whole.centers, atol=1e-6)


def test_a_scheduler_that_cannot_be_used_says_why(monkeypatch, capsys):
    pytest.importorskip("distributed")
    monkeypatch.setattr(scheduler, "_TIMEOUT", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        command = ["cluster", "small.csv", "--scheduler", f"127.0.0.1:{closed.getsockname()[1]}"]
        assert main(command) == 1
        assert "no Dask scheduler answered" in capsys.readouterr().err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert main(command) == 1
        assert "centroidal[dask]" in capsys.readouterr().err
