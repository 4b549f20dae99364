import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import numpy as np
import pytest

from centroidal import rfm, segment
from centroidal.cli import main
from centroidal.cli.terminal import grid, status_line

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
SHOPS = """id,城市,x,y
0001,北京,100,50
0002,上海,1,2
0003,天津,2,3
0004,重庆,3,1
0005,西安,102,52
"""


@pytest.fixture(autouse=True)
def shops(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shops.csv").write_text(SHOPS, encoding="utf-8")


def labels(folder):
    with Path(folder, "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_json_and_labels_describe_the_same_clusters(capsys):
    assert main(["cluster", "shops.csv", "-k", "2", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["rows"], result["k"], result["sizes"]) == (5, 2, [3, 2])
    np.testing.assert_allclose(result["centers"], [[2, 2], [101, 51]])
    assert [c["reason"] for c in result["columns"]] == ["identifier", "text", "numeric", "numeric"]
    assert result["columns"][2]["mean"] == pytest.approx(41.6)

    rows = labels("shops-clusters")
    assert [(row["id"], row["cluster"]) for row in rows] == [
        ("0001", "1"),
        ("0002", "0"),
        ("0003", "0"),
        ("0004", "0"),
        ("0005", "1"),
    ]
    points = np.array([[float(row["x"]), float(row["y"])] for row in rows])
    offsets = (points - np.array(result["centers"])[[1, 0, 0, 0, 1]]) / points.std(axis=0)
    distances = [float(row["distance"]) for row in rows]
    np.testing.assert_allclose(distances, np.hypot(*offsets.T), atol=1e-6)
    assert result["inertia"] == pytest.approx((offsets**2).sum())


def test_the_demo_table(capsys):
    measured = ["--columns", "3,4,5,6", "--show", "species"]
    assert main(["cluster", str(PENGUINS), "-k", "2", "--out", "new/folder", *measured]) == 0
    text = capsys.readouterr().out
    assert "344 rows, 8 columns" in text
    assert "2 rows in no cluster (no measurements)" in text
    assert "100% Gentoo species" in text
    rows = labels("new/folder")
    assert [number for number, row in enumerate(rows) if row["note"]] == [3, 271]
    assert (rows[3]["cluster"], rows[3]["note"]) == ("-1", "left out: no measurements")
    gentoo = [row["cluster"] for row in rows if row["species"] == "Gentoo" and not row["note"]]
    assert set(gentoo) == {"1"}


def test_too_few_distinct_rows_is_a_note(capsys):
    Path("two.csv").write_text("x\n1\n1\n5\n5\n")
    assert main(["cluster", "two.csv", "-k", "3", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["sizes"] == [2, 2, 0]
    assert "distinct" in result["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv -k 2", "absent.csv: No such file"),
        (". -k 2", "folder"),
        ("shops.csv -k 6", "there are 5"),
        ("shops.csv -k 0", "whole number"),
        ("shops.csv -k 2 --ignore z", "no column 'z'"),
        ("shops.csv -k 2 --encoding nonsense", "not a known"),
        ("shops.csv -k 2 --encoding ascii", "not ascii"),
        ("shops.csv -k 2 --separator ab", "one character"),
        ("shops.csv -k 2 --sheet 1", "Excel"),
        ("shops.csv -k 2 --scale big", "invalid choice"),
        ("shops.csv -k 2 --out shops.csv", "is a file"),
    ],
)
def test_a_mistake_gets_one_line(capsys, arguments, message):
    with pytest.raises(SystemExit) as stopped:
        sys.exit(main(["cluster", *arguments.split()]))
    out, err = capsys.readouterr()
    assert stopped.value.code in (1, 2)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


@pytest.mark.parametrize(
    ("command", "flags", "keywords", "said"),
    [
        (
            "cluster",
            "--method kmeans --eps 1",
            {"method": "kmeans", "eps": 1},
            "`eps` does not apply to method='kmeans'",
        ),
        ("cluster", "--eps 1 --trim 0.1", {"eps": 1, "trim": 0.1}, "belong to different methods"),
        ("rfm", "--eps 1", {"eps": 1}, "`eps` does not apply to method='kmeans'"),
        (
            "cluster",
            "--method hierarchical --linkage ward --metric cosine",
            {"method": "hierarchical", "linkage": "ward", "metric": "cosine"},
            "for Euclidean distances only",
        ),
        ("cluster", "--trim 2", {"trim": 2}, "`trim` must be"),
        ("cluster", "--metric minkowski", {"metric": "minkowski"}, "metric='minkowski' and `p`"),
        ("cluster", "--method dbscan --eps -1", {"method": "dbscan", "eps": -1}, "`eps` must be"),
    ],
)
def test_an_impossible_request_is_refused_before_reading_in_the_callers_words(
    capsys, command, flags, keywords, said
):
    assert main([command, "absent.csv", *flags.split()]) == 1
    error = capsys.readouterr().err
    assert not any(text in error for text in ("absent.csv", "`", "='"))
    with pytest.raises(ValueError, match=said):
        (segment if command == "cluster" else rfm)("absent.csv", **keywords)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_input_is_never_overwritten(capsys, link):
    before = Path("shops.csv").read_bytes()
    Path("shops.csv").rename("labels.csv")
    link("labels.csv", "linked.csv")
    for name in ("labels.csv", "linked.csv"):
        assert main(["cluster", name, "-k", "2", "--out", "."]) == 1
        assert "would overwrite the input" in capsys.readouterr().err
    assert Path("labels.csv").read_bytes() == before


def test_ctrl_c_exits_quietly_even_when_disguised(capsys, monkeypatch):
    def interrupt(*_, **__):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("as a C extension reports it") from None

    monkeypatch.setattr("centroidal.workflows.segment.fit_within", interrupt)
    # A test run in the background inherits an ignored SIGINT.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert main(["cluster", "shops.csv", "-k", "2"]) == 130
    finally:
        signal.signal(signal.SIGINT, usual)
    assert capsys.readouterr() == ("", "")
    assert not Path("shops-clusters").exists()


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], stderr=subprocess.PIPE, **options)


@pytest.mark.slow
def test_a_closed_pipe_exits_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = python("-m", "centroidal", "cluster", "shops.csv", "-k", "2", stdout=writer)
    os.close(writer)
    assert done.returncode == 141
    assert all(b"compiling" in line for line in done.stderr.splitlines())
    assert len(labels("shops-clusters")) == 5


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("cluster --help", {"numba", "duckdb", "numpy"}),
        ("cluster shops.csv -k 2", {"sklearn"}),
        pytest.param(
            "cluster shops.csv -k 2",
            {"pandas"},
            marks=pytest.mark.xfail(duckdb.__version__[:4] == "1.3.", reason="DuckDB imports it"),
        ),
    ],
)
def test_slow_imports_are_avoided(arguments, unwanted):
    command = ("-X", "importtime", "-m", "centroidal", *arguments.split())
    done = python(*command, stdout=subprocess.DEVNULL, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "centroidal.cli" in imported
    assert not imported & unwanted


def test_chinese_text_lines_up():
    assert grid([["收入", "1"], ["e\u0301\x1b", "20"]], left={0}) == [
        "  收入   1",
        "  e\u0301     20",
    ]


@pytest.mark.parametrize("name", ["clusters.csv", "model.json", "report.html"])
def test_no_result_takes_the_place_of_the_input(capsys, name):
    Path("shops.csv").rename(name)
    assert main(["cluster", name, "-k", "2", "--out", "."]) == 1
    assert "would overwrite the input" in capsys.readouterr().err
    assert Path(name).read_text(encoding="utf-8") == SHOPS


def test_predict_labels_piped_rows_by_column_name(capsys, monkeypatch):
    assert main(["cluster", "shops.csv", "-k", "2"]) == 0
    capsys.readouterr()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"y,x,who\n49,99,a\n?,1,b\n")))
    assert main(["predict", "shops-clusters/model.json", "-", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["sizes"] == [1, 1]
    assert [(row["who"], row["cluster"], row["note"]) for row in labels("stdin-predicted")] == [
        ("a", "1", ""),
        ("b", "0", "filled with the median: y"),
    ]


def test_predict_names_what_is_wrong(capsys):
    assert main(["cluster", "shops.csv", "-k", "2", "--out", "."]) == 0
    Path("other.csv").write_text("x,z\n1,2\n")
    for arguments, message in [
        ("model.json other.csv", "needs the column 'y'"),
        ("shops.csv model.json", "not a centroidal model"),
        ("absent.json shops.csv", "No such file"),
    ]:
        capsys.readouterr()
        assert main(["predict", *arguments.split()]) == 1
        out, err = capsys.readouterr()
        assert (out, err.count("\n"), message in err) == ("", 1, True)


def test_a_terminal_shows_the_stage_and_is_left_clean(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    with status_line() as progress:
        progress("reading")
        for _ in range(1000):
            time.sleep(0 if "reading" in screen.getvalue() else 0.02)
    assert "centroidal: reading" in screen.getvalue()
    assert screen.getvalue().endswith(" \r")
