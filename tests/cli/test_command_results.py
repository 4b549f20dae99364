import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from centroidal import load, segment
from centroidal.cli import main

FILE = "examples/subscribers.csv"
NAMES = ["=1+1", "<b>new</b> & \\1", "老客户", 'say "hi", twice']


def run(capsys, *arguments):
    return main([*map(str, arguments)]), *capsys.readouterr()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def cells(path):
    return {sheet.title: [*sheet.values] for sheet in openpyxl.load_workbook(path)}


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    assert (
        main(["cluster", FILE, "--outcome", "churn", "--names", *NAMES, "--out", str(folder)]) == 0
    )
    return folder


def test_naming_later_gives_the_files_of_naming_at_once(named, tmp_path, capsys):
    run(capsys, "cluster", FILE, "--outcome", "churn", "--out", tmp_path)
    for names in (["a,b,c,d"], NAMES):
        assert run(capsys, "name", tmp_path, *names)[0] == 0
    later, at_once = contents(tmp_path), contents(named)
    assert cells(tmp_path / "segments.xlsx") == cells(named / "segments.xlsx")
    for name in ("labels.csv", "clusters.csv", "model.json"):
        assert later[name] == at_once[name]
    assert (
        later["report.html"].partition(b"<title")[2]
        == at_once["report.html"].partition(b"<title")[2]
    )
    assert b"&lt;b&gt;new" in later["report.html"]
    assert load(tmp_path / "model.json").names == tuple(NAMES)


def test_a_wrong_count_of_names_writes_nothing(named, tmp_path, capsys):
    before = contents(named)
    for command in (["name", named], ["cluster", FILE, "--out", tmp_path / "out", "--names"]):
        status, _, error = run(capsys, *command, "a", "b")
        assert (status, error.count("\n")) == (1, 1)
        assert "4 names" in error
    assert contents(named) == before
    assert not (tmp_path / "out").exists()


def test_the_workbook_has_the_figures_as_numbers_and_the_names_as_text(named):
    book = openpyxl.load_workbook(named / "segments.xlsx")
    assert book.sheetnames == ["Summary", "Profile", "Quartiles", "Rules"]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    with (named / "clusters.csv").open(encoding="utf-8-sig") as file:
        clusters = [*csv.DictReader(file)]
    sheets = cells(named / "segments.xlsx")
    for i, own in enumerate(clusters):
        figures = [float(own[key]) for key in ("size", "share", "rate churn = Yes")]
        assert sheets["Summary"][3 + i][1:5] == (NAMES[i], *map(pytest.approx, figures))
        assert sheets["Rules"][1 + i][2] == own["rule"]
        bills = next(row for row in sheets["Profile"] if row[0] == "bill")
        assert bills[2 + i] == pytest.approx(float(own["bill"]))
    assert "C0001" not in repr(sheets)


def test_saving_removes_our_stale_workbook_but_not_one_that_was_edited(named, tmp_path):
    path, result = tmp_path / "segments.xlsx", segment(FILE, 2, method="kmeans")
    path.write_bytes((named / path.name).read_bytes())
    result.save(tmp_path)
    assert not path.exists()
    openpyxl.load_workbook(named / path.name).save(path)
    result.save(tmp_path)
    assert path.exists()


@pytest.mark.slow
def test_a_wide_table_takes_one_screen(tmp_path, capsys):
    random = np.random.default_rng(0)
    wide = pd.DataFrame(random.normal(size=(16, 150)).repeat(12, 0) + random.random((192, 150)))
    wide.add_prefix("measure ").to_csv(path := tmp_path / "wide.csv", index=False)
    command = "cluster", path, "-k", 16, "--method", "kmeans", "--out", tmp_path / "out"
    assert run(capsys, *command)[1].count("\n") <= 30
    assert "measure 149" in run(capsys, *command, "--verbose")[1]


def test_the_outcome_leads_in_the_terminal_and_is_in_the_json(tmp_path, capsys):
    command = "cluster", FILE, "--outcome", "churn", "--na", "-1", "--out", tmp_path
    answer = json.loads(run(capsys, *command, "--json")[1])
    (churn,) = answer["outcomes"]
    assert sum(churn["shares_of_total"]) == pytest.approx(1)
    assert len(answer["rules"]) == len(churn["values"]) == 4
    assert f"{churn['low'][0]:.0%} to {churn['high'][0]:.0%}" in run(capsys, *command)[1]
