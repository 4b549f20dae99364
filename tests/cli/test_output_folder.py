"""A run's files replace those of the last all together, or not at all."""

import os
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from centroidal import rfm, segment
from centroidal.cli import main
from centroidal.report import write_report
from centroidal.tables.replacing import all_or_nothing

FRAME = pd.DataFrame({"x": [1, 2, 3, 50, 51, 52, 90, 91], "y": [5, 3, 4, 9, 8, 9, 1, 2]})
RUN = ["clusters.csv", "labels.csv", "model.json", "score.sql"]


@pytest.fixture
def out(tmp_path):
    segment(FRAME, 3, method="hierarchical").save(tmp_path / "out")
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("locked", [*RUN, "model-rows.npy"])
def test_a_locked_file_leaves_the_earlier_run_whole(out, monkeypatch, locked, has_links):
    def refusing(function):
        def call(*paths, **options):
            if out / locked in map(Path, paths):
                raise PermissionError(13, "Permission denied")
            return function(*paths, **options)

        return call

    def no_links(*_, **__):
        raise OSError(95, "Operation not supported")

    before, result = contents(out), segment(FRAME, 2)
    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    if not has_links:
        monkeypatch.setattr(os, "link", no_links)
    with pytest.raises(PermissionError, match=f"close it.*{locked}"):
        result.save(out)
    assert contents(out) == before


@pytest.mark.parametrize("moves", range(1, 5))
def test_ctrl_c_at_any_step_leaves_the_earlier_run_whole(out, monkeypatch, moves):
    (out / "clusters.csv").unlink()
    before, result, replace = contents(out), segment(FRAME, 2, method="hierarchical"), os.replace
    calls = iter(range(1, 99))

    def interrupted(*paths):
        replace(*paths)
        if next(calls) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), all_or_nothing():
        result.save(out)
    assert contents(out) == before


def test_what_an_earlier_run_left_goes(out):
    days = np.datetime64("2024-01-01") + np.arange(8)
    earlier = rfm(FRAME.assign(customer=list("aabcdeff"), date=days), 2, amount="x")
    earlier.save(out)
    write_report(earlier, out / "report.html")
    assert sorted(contents(out)) == sorted([*RUN, "reconciliation.csv", "report.html"])
    earlier.save(out)
    assert len(contents(out)) == 6
    segment(FRAME, 2).save(out)
    assert sorted(contents(out)) == RUN


def test_the_users_own_files_stay(out):
    for name in ("report.html", "reconciliation.csv", "notes.txt"):
        (out / name).write_text("mine")
    segment(FRAME, 2).save(out)
    assert list(contents(out).values()).count(b"mine") == 3


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_replaced_file_keeps_its_permissions(out):
    (out / "labels.csv").chmod(0o600)
    segment(FRAME, 2).save(out)
    assert stat.S_IMODE((out / "labels.csv").stat().st_mode) == 0o600


def test_predict_replaces_its_own_labels_but_never_a_fits(out, tmp_path, capsys):
    FRAME[:3].to_csv(new := tmp_path / "new.csv", index=False)
    before, command = contents(out), ["predict", str(out / "model.json"), str(new), "--out"]
    assert main([*command, str(out)]) == 1
    assert "labels of a fit" in capsys.readouterr().err
    assert contents(out) == before
    assert [main([*command, str(tmp_path / "other")]) for _ in range(2)] == [0, 0]
