"""Every format fills the same table."""

import gzip
import io
import shutil
import sys
from datetime import date
from decimal import Decimal

import dask.dataframe as dd
import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlwt

from centroidal.tables.numbers import read_numbers
from centroidal.tables.reading import read_table
from centroidal.tables.table import TableError
from centroidal.tables.writing import write_csv, write_records

NAMES = ["编号", "x'; --", "n"]
ROWS = [["0001", 1.234, 950], ["0002", None, 7], ["=1+1", -2.0, 12]]
CSV = "编号,x'; --,n\n0001,1.234,950\n0002,,7\n=1+1,-2,12\n".encode()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in sheet["A"]:
            if cell.data_type == "f":
                cell.data_type = "s"
    book.save(file := io.BytesIO())
    return file.getvalue()


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(file := io.BytesIO())
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        if isinstance(content, bytes):
            (tmp_path / "a[1]*.dat").write_bytes(content)
            content = tmp_path / "a[1]*.dat"
        return read_table(content, **options)

    return read


def values(table, **options):
    return np.array([column.values for column in read_numbers(table, **options)]).T


def frame():
    return pd.DataFrame(ROWS, columns=NAMES, index=[7, 3, 5])


def arrow():
    return pa.Table.from_pandas(frame(), preserve_index=False)


RECORDS = np.array(list(map(tuple, ROWS)), list(zip(NAMES, ["U4", ">f8", "i2"], strict=True)))
FORMATS = {
    "gzip": lambda: gzip.compress(CSV, mtime=0),
    "xlsx": lambda: xlsx(data=[NAMES, *ROWS]),
    "xlsx with remarks": lambda: xlsx(
        data=[["Survey"], [], NAMES, ROWS[0], [], *ROWS[1:], [], ["Source: our shop"]]
    ),
    "xls": lambda: xls([NAMES, *ROWS]),
    "parquet": lambda: frame().to_parquet(index=False),
    "npy": lambda: npy(RECORDS),
    "pandas": frame,
    "nullable pandas": lambda: frame().convert_dtypes(),
    "arrow pandas": lambda: frame().convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda: pl.DataFrame(ROWS, NAMES, orient="row"),
    "sparse pandas": lambda: frame().astype({"x'; --": "Sparse[float]", "n": "Sparse[int]"}),
    "categorical pandas": lambda: frame().astype("category"),
    "object pandas": lambda: frame().astype(object),
    "decimals": lambda: frame().assign(**{"x'; --": [Decimal("1.234"), None, Decimal(-2)]}),
    "dask": lambda: dd.from_pandas(frame(), 2, sort=False),
    "duckdb": lambda: duckdb.from_df(frame()),
    "arrow": arrow,
    "arrow batch": lambda: arrow().to_batches()[0],
    "arrow stream": lambda: arrow().to_reader(),
    "arrow dictionaries": lambda: pa.table([c.dictionary_encode() for c in arrow().columns], NAMES),
    "lazy polars": lambda: pl.LazyFrame(ROWS, NAMES, orient="row"),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", FORMATS)
def test_formats_give_the_same_numbers_and_cells(read, tmp_path, name):
    table = read(FORMATS[name]())
    assert table.names == NAMES
    np.testing.assert_equal(values(table)[:, 1:], [[1.234, 950], [np.nan, 7], [-2, 12]])
    assert (table.cell(2, 2), table.first_cells(0, 2)) == ("12", ["0001", "0002"])
    write_csv(tmp_path / "out.csv", table, lambda rows: {"k": np.arange(3)[rows]})
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[1:] == [
        "0001,1.234,950,0",
        "0002,,7,1",
        "'=1+1,-2,12,2",
    ]


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "gzip"])
def test_stored_numbers_have_no_doubtful_mark(read, name):
    assert values(read(FORMATS[name]()), decimal=",")[0, 1] == 1.234


@pytest.mark.parametrize("content", [CSV, gzip.compress(CSV, mtime=0), xlsx(data=[NAMES, *ROWS])])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    table = read_table("-")
    assert (table.names, table.source.name, table.source.path) == (NAMES, "standard input", None)


def test_the_first_sheet_with_measurements_is_read(read):
    people = [["id", "name", "born"], *([i, f"n{i}", date(2000, 1, i)] for i in range(1, 30))]
    book = xlsx(empty=[], people=people, data=[NAMES, *ROWS], more=[NAMES, *ROWS, *ROWS])
    table = read(book)
    assert "sheet 'data'" in table.source.description
    assert "`sheet` picks" in table.notes[0]
    assert read(book, sheet="MORE").n_rows == read(book, sheet="4").n_rows == 6
    assert read(book, sheet=2).cell(0, 2) == "2000-01-01"
    with pytest.raises(TableError, match=r"no sheet 'x'.*people"):
        read(book, sheet="x")
    with pytest.raises(TableError, match="empty"):
        read(book, sheet="empty")


def test_side_notes_are_no_measurements(read):
    rows = [[i * 1.5, i % 3, None, {1: 4.5, 2: 7}.get(i)] for i in range(9)]
    columns = read_numbers(read(xlsx(data=[["x", "y"], *rows])))
    assert [column.n_numbers for column in columns] == [9, 9, 0, 0]


def test_an_error_cell_is_stray_text(read):
    table = read(xlsx(data=[[1.5, 2], [2.5, "#DIV/0!"], [3.5, "1,5"], [4.5, 7]]))
    column = read_numbers(table)[1]
    assert (table.source.has_header, [*column.strays], column.n_text) == (False, [1], 1)
    np.testing.assert_equal(column.values, [2, np.nan, 1.5, 7])


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "u8", "?", object, str])
def test_arrays_keep_every_row(read, dtype):
    array = np.asfortranarray([[1, 0], [0, 0], [1, 1]]).astype(dtype)
    assert values(read(array)).tolist() == [[1, 0], [0, 0], [1, 1]]
    assert read(array[:, 0]).names == ["column 1"]


def test_gaps_and_long_identifiers_in_frames(read):
    ids = [2**60 + 1, None]
    frames = [pd.DataFrame({"id": pd.array(ids, "Int64")}), pl.DataFrame({"id": ids})]
    for given in *frames, pa.table({"id": ids}), duckdb.from_arrow(pa.table({"id": ids})):
        assert [read(given).cell(row, 0) for row in (0, 1)] == [str(ids[0]), ""]
    sparse = pd.Series([np.nan, 4], dtype=pd.SparseDtype(int, np.nan))
    np.testing.assert_equal(values(read(sparse)), [[np.nan], [4]])
    assert read(pl.Series([2**70], dtype=pl.Int128)).cell(0, 0) == str(2**70)
    masked = np.ma.masked_equal([[1.0, 9], [9, 9]], 9)
    np.testing.assert_equal(values(read(masked)), [[1, np.nan], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: gzip.compress(CSV, mtime=0)[:-9], "gzip file is damaged"),
        (lambda: FORMATS["xlsx"]()[:900], "damaged"),
        (lambda: FORMATS["xls"]()[:700], "damaged"),
        (lambda: FORMATS["parquet"]()[:-20], "damaged"),
        (lambda: npy(np.ones((9, 2)))[:-5], "damaged"),
        (lambda: npy(np.array([{}, {}])), "Python objects"),
        (lambda: np.ones((2, 2, 2)), "3 dimensions"),
        (lambda: frame()[:0], "no rows"),
    ],
)
def test_unreadable_input_says_why(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content())


def test_what_the_disk_cannot_hold_is_refused(read, monkeypatch):
    with pytest.raises(OSError, match="set TMPDIR"):
        read(np.broadcast_to(1.0, (10**14, 3)))
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert read(gzip.compress(CSV, mtime=0)).n_rows == 3
    for content in (CSV * 100, gzip.compress(CSV * 100)):
        with pytest.raises(OSError, match="set TMPDIR"):
            read(content)


def test_records_are_safe_in_excel(tmp_path):
    write_records(tmp_path / "a.csv", ["=x", "名"], [[-1.5, "@a,b"], [None, np.nan]])
    assert (tmp_path / "a.csv").read_bytes().decode() == "\ufeff'=x,名\r\n-1.5,\"'@a,b\"\r\n,\r\n"
