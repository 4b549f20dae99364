import csv
import shutil

import numpy as np
import pytest

from centroidal.tables.reading import read_table
from centroidal.tables.writing import write_csv


def round_trip(tmp_path, content, **added):
    source, target = tmp_path / "in.csv", tmp_path / "out [1]" / "labels.csv"
    source.write_text(content, encoding="utf-8")
    write_csv(target, read_table(source), lambda rows: {n: v[rows] for n, v in added.items()})
    assert target.read_bytes().startswith(b"\xef\xbb\xbf")
    with target.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_cells_stay_as_typed(tmp_path):
    content = '编号;"a, ""b""";x\n0001;北京;1,50\n0002;"two\nlines";NA\n0003;;2\n'
    assert round_trip(tmp_path, content, cluster=np.array([2, 0, 1])) == [
        ["编号", 'a, "b"', "x", "cluster"],
        ["0001", "北京", "1,50", "2"],
        ["0002", "two\nlines", "NA", "0"],
        ["0003", "", "2", "1"],
    ]


def test_formulas_become_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-inf"]
    harmless = ["-1.5", "+2", "-1e-3", "-1,5", "-5%", "-", "a=b"]
    content = "x;=name\n" + "".join(f'1;"{cell}"\n' for cell in formulas + harmless)
    rows = round_trip(tmp_path, content, note=np.full(14, "=x", dtype=object))
    assert [row[1] for row in rows] == ["'=name", *("'" + cell for cell in formulas), *harmless]
    assert rows[1][2] == "'=x"


def test_added_names_do_not_collide(tmp_path):
    rows = round_trip(tmp_path, "Cluster,cluster_2\n1,2\n3,4\n", cluster=np.arange(2))
    assert rows[0] == ["Cluster", "cluster_2", "cluster_3"]


def test_rows_keep_their_order_across_blocks(tmp_path):
    n = 130_000
    content = "x,y\n" + "".join(f"{i},0\n" if i % 999 else f",\n{i},0\n" for i in range(n))
    rows = round_trip(tmp_path, content, row=np.arange(n))
    assert rows[1:] == [[str(i), "0", str(i)] for i in range(n)]


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    before = round_trip(tmp_path, "x\n1\n2\n", cluster=np.arange(2))

    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        round_trip(tmp_path, "x\n3\n4\n", cluster=np.arange(2))
    (left,) = (tmp_path / "out [1]").iterdir()
    assert list(csv.reader(left.read_text(encoding="utf-8-sig").splitlines())) == before
