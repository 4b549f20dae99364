"""Files as people save or type them give the same numbers as the clean file."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from centroidal.tables.numbers import read_numbers
from centroidal.tables.reading import read_table
from centroidal.tables.spelling import is_number
from centroidal.tables.table import TableError

CLEAN = "name,x,y\nann,1.5,1200.25\nbob,-2.25,30\ncy,3,4.5\n"
X, Y = [1.5, -2.25, 3], [1200.25, 30, 4.5]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def values(table, **options):
    return [column.values.tolist() for column in read_numbers(table, **options)]


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "full-width commas": CLEAN.replace(",", "，"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "runs of blanks": "name  x  y\n ann   1.5\t\t1200.25 \nbob -2.25 30\ncy\t3 4.5\n",
    "quoted words": '"name" "x" "y"\n"ann b" 1.5 1200.25\n"bob" -2.25 30\n"cy" 3 4.5\n',
    "aligned words": "name   x      y\nann b  1.5    1200.25\nbob    -2.25  30\ncy d e  3  4.5\n",
    "comment header": "# " + CLEAN.replace(",", " "),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "title": "Survey, spring 2024\n\n" + CLEAN,
    "title with commas": "Sales, by region, in euros\n" + CLEAN,
    "title with a number": "Rows,40,2020\n\n" + CLEAN,
    "padded title": "Survey,,\nRows,3,\n,,\n" + CLEAN,
    "group names": ",size,size\n" + CLEAN,
    "units": CLEAN.replace("y\nann", "y\n,cm,kg\nann"),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "code fence": "```csv\n" + CLEAN + "```\n",
    "empty rows": "\n" + CLEAN.replace("bob", "\n  \n,,\nbob") + ",,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after data only": CLEAN.replace("\n", ",\n").replace("x,y,", "x,y"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'name,x,y\nann,"1,5","1200,25"\nbob,"-2,25",30\ncy,3,"4,5"\n',
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands points": "name;x;y\nann;1,5;1.200,25\nbob;-2,25;30\ncy;3;4,5\n",
    "thousands spaces": "name;x;y\nann;1,5;1\u00a0200,25\nbob;-2,25;30\ncy;3;4,5\n",
    "currency and percent": CLEAN.replace("-2.25", "-$2.25").replace("30", "30%"),
    "negatives in brackets": CLEAN.replace("-2.25", "($2.25)"),
    "trailing minus": CLEAN.replace("-2.25", "2.25-"),
    "full-width digits": CLEAN.replace("30", "３０").replace("-", "−"),
    "dashes": CLEAN.replace("-", "–"),
    "currency codes": CLEAN.replace("1200.25", "USD 1200.25").replace("30", "US$30"),
    "yuan": CLEAN.replace("1200.25", "0.120025万元").replace("30", "￥30").replace("4.5", "4.5元"),
    "thousands as k": CLEAN.replace("1200.25", "1.20025k"),
    "accounting": 'name,x,y\nann, $1.50 ," $  1,200.25 "\nbob, $ (2.25), $  30.00 \ncy,$3,$4.50\n',
    "a unit in each cell": CLEAN.replace("1.5", "1.5 kg").replace("25,3", "25kg,3"),
    "marks of direction": CLEAN.replace("30", "\u200e30\u200b"),
    "title as wide as the table": "Prepared by,Jo Lind,jo@example.org\n" + CLEAN,
    "wide title with a year": "Sales,March,2024\n" + CLEAN,
    "types below the names": CLEAN.replace("y\nann", "y\ntext,float,float\nann"),
    "thousands below the names": CLEAN.replace("y\nann", "y\n,£000,No.\nann"),
    "dashes for units": CLEAN.replace("y\nann", "y\n,-,-\nann"),
    "numeric title": "40,2,\n" + CLEAN,
    "numbers above the names": "1,2,3\n" + CLEAN,
    "numbers below the names": CLEAN.replace("y\nann", "y\n1,2,3\nann"),
    "bracketed numbers": CLEAN.replace("y\nann", "y\n甲,(1),(2)\nann"),
    "years below the names": CLEAN.replace("y\nann", "y\n,2023,2023\nann"),
    "names in two languages": CLEAN.replace("y\nann", "y\n姓名,甲,乙\nann"),
    "labelled units": CLEAN.replace("y\nann", "y\n单位,万元,万元\nann"),
    "repeated header": CLEAN.replace("bob", "name,x,y\nbob").replace("cy", '\ufeff"name",x,y\ncy'),
    "export details": CLEAN + "\nRows:,3,\nPrinted by:,admin,\n",
    "padded remark": CLEAN + "Source: a census,,\n",
    "line break in a cell": CLEAN.replace("bob", '"b\nob"'),
    "inch mark": CLEAN.replace("bob", 'bob 5" tall'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
}


@pytest.mark.sampled
@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_spelling_gives_the_same_table(read, content):
    table = read(content)
    assert table.names == ["name", "x", "y"]
    assert values(table)[1:] == [X, Y]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2\n3,4\n", [[1, 3], [2, 4]]),
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 3.5], [2.5, 4.5]]),
        ("1,5 2,5\n3,5 4,5\n", [[1.5, 3.5], [2.5, 4.5]]),
        ("Some plain points to try\n1\t2\n3\t\t4\n5\t6\n", [[1, 3, 5], [2, 4, 6]]),
        ("1\t\t2\n3\t4\t5\n6\t7\t8\n", [[1, 3, 6], [np.nan, 4, 7], [2, 5, 8]]),
        ("NA,?\n1,2\n3,4\n", [[np.nan, 1, 3], [np.nan, 2, 4]]),
        ("oops,9\n1,2\n3,4\n", [[np.nan, 1, 3], [9, 2, 4]]),
        ("7\n8\n", [[7, 8]]),
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(read, content, expected):
    table = read(content)
    assert not table.source.has_header
    np.testing.assert_array_equal(values(table), expected)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("land,2019,2020\na,1,2\nb,3,4\n", ["land", "2019", "2020"]),
        ("0,1\n" + "1.5,2.5\n" * 12, ["0", "1"]),
        ('"x" "y"\n"1" 5 6\n"2" 7 9\n', ["column 1", "x", "y"]),
        ("x,x,\n1,2,3\n4,5,6\n", ["x", "x_2", "column 3"]),
        ("who,5km,10km\na,25,52\nb,31,66\n", ["who", "5km", "10km"]),
        ("weight\n1,5\n2\n3,25\n", ["weight"]),
    ],
)
def test_unusual_headers(read, content, names):
    assert read(content).names == names


def test_options_override_the_layout(read):
    assert read("1,2\n3,4\n5,6\n", has_header=True).names == ["1", "2"]
    assert read("x,y\n3,4\n5,6\n", has_header=False).n_rows == 3
    assert values(read("1:2\n3:4\n", separator=":")) == [[1, 3], [2, 4]]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8", "big5"])
def test_chinese_text(read, encoding):
    content = "城市,收入\n北京,1\n上海,2\n天津,3\n".encode(encoding)
    table = read(content, encoding=encoding if encoding == "big5" else None)
    assert (table.names, table.cell(1, 0)) == (["城市", "收入"], "上海")


def test_lines_that_are_left_out_are_named(read):
    notes = read("Survey\n" + CLEAN + "Source: a census\n").notes
    assert len(notes) == 2
    assert "line 1 " in notes[0]
    assert "'Source: a census'" in notes[1]


def test_rows_that_may_be_damaged_are_named(read):
    short = read(CLEAN + "di,5\n")
    assert short.n_rows == 4
    assert "data row 4 has fewer" in short.notes[0]
    swallowed = read('x,y,z\n1,2,a\n3,4,"b\n5,c\n7,8,d"\n9,1,e\n')
    assert "data row 2 has a quoted cell" in swallowed.notes[0]


def test_missing_markers_differ_from_stray_text(read):
    cells = ["1", "NA", " ? ", "", "n/a", "NaN", "-", "oops", "inf", "2024_01", "1.2.3", "2e3"]
    column = read_numbers(read("a,b\n" + "".join(f"0,{cell}\n" for cell in cells)))[1]
    np.testing.assert_array_equal(column.values, [1, *[np.nan] * 10, 2000])
    assert (column.strays, column.n_text) == ({row: cells[row] for row in (7, 8, 9)}, 4)


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("a;b\n1.234;0,5\n2.500;1\n", None, [1234, 2500]),
        ("a;b\n1,234;0,5\n2,500;1\n", None, [1.234, 2.5]),
        ('a,b\n"1,234",0.5\n"2,500",1\n', None, [1234, 2500]),
        ('a,b\n"1,234",5\n950,1\n', None, [1234, 950]),
        ('a,b\n"$1,234",5\n"$2,500",1\n', None, [1234, 2500]),
        ("a,b\n1.234,5\n2.500,1\n", None, [1.234, 2.5]),
        ("a;b\n1.234;5\n1.234.567;1\n", None, [1234, 1234567]),
        ("a;b\n1,234;5\n2,500;1\n", ",", [1.234, 2.5]),
        ("a;b\n1,234;5\n2,500;1\n", ".", [1234, 2500]),
    ],
)
def test_the_rest_of_the_file_tells_decimals_from_thousands(read, content, decimal, expected):
    column = read_numbers(read(content), decimal)[0]
    assert (column.values.tolist(), column.ambiguity) == (expected, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("x,y\n", "no rows"),
        (bytes(range(256)) * 4, "not text"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1 has 2 names but line 2 has 4 cells"),
        (CLEAN + "di,5,6,7\n", "data row 4 has more"),
        ("x,y\n" + "1,2\n" * 500 + "1,2,3,4,5\n", "line 502 has more"),
        ("x y\n" + "1 2\n" * 500 + "1 2 3 4 5\n", "data row 501 has more"),
        ("x y z\n1 2 3\n4  6\n7 8 9\n", "data row 2 has fewer"),
        (CLEAN + '"di,5,6\ned,7,8\n', "line 5 has a quote"),
        ("1," * 20_000, "limit of 10,000 columns"),
        ("x" * 3_000_000, "limit of 2 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "long",
)
def test_a_file_that_cannot_be_read_says_why(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_names_are_neither_sql_nor_patterns(read):
    read("x,y\n8,8\n9,9\n", name="a1.csv")
    table = read("x'); DROP TABLE cells; --,*\n1,2\n3,4\n", name="a[1].csv")
    assert table.names == ["x'); DROP TABLE cells; --", "*"]
    assert values(table) == [[1, 3], [2, 4]]


def public_tables():
    if "CENTROIDAL_DATA" not in os.environ:
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="CENTROIDAL_DATA is unset"))]
    folder = Path(os.environ["CENTROIDAL_DATA"], "tables")
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    return [pytest.param(folder / n, e, id=n) for n, e in expected.items()]


@pytest.mark.parametrize(("path", "expected"), public_tables())
def test_public_tables(path, expected):
    table = read_table(path)
    assert (table.n_rows, table.source.has_header) == (expected["rows"], expected["has_header"])
    assert table.source.sheet == expected["sheet"]
    assert len(table.names) == len(expected["columns"])
    if expected["has_header"]:
        assert table.names == expected["columns"]
    columns = dict(zip(expected["columns"], values(table), strict=True))
    sums = {name: np.nansum(columns[name]) for name in expected["features"]}
    assert sums == pytest.approx(expected["feature_sums"])
    gaps = np.isnan([columns[name] for name in expected["features"]]).any(axis=0)
    assert gaps.sum() == expected["rows_with_missing_features"]


def test_words_beyond_the_last_column_are_a_side_note(read):
    table = read(CLEAN + "di,4,5\ned,6,7,see this\n")
    assert values(table)[1:3] == [[*X, 4, 6], [*Y, 5, 7]]
    assert table.cell(4, 3) == "see this"
    for slipped in ("ed, jr,6,7", "ed, jr,6,NA"):
        with pytest.raises(TableError, match="more than"):
            read(f"{CLEAN}di,4,5\n{slipped}\n")


def test_a_comma_and_a_space_separate_whole_numbers(read):
    table = read("a, b, c\n1, 2, 3\n4, 5, 6\n")
    assert (table.names, values(table)) == (["a", "b", "c"], [[1, 4], [2, 5], [3, 6]])


def test_rows_between_stray_quotes_are_not_lost(read):
    with pytest.raises(TableError, match="data row 1 has a stray quote"):
        read('a,b,c\n1,"x,2\n3,y,4\n5,z",6\n7,w,8\n')
    assert read('a,b,c\n1,"Flat 2, Elm St\nLeeds, UK",2\n3,y,4\n').n_rows == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n"])
def test_where_blocks_of_a_file_end_does_not_matter(tmp_path, monkeypatch, encoding, end):
    monkeypatch.setattr("centroidal.tables.decoding._BLOCK_BYTES", 251)
    monkeypatch.setattr("centroidal.tables.delimited._FOOTER_CHARACTERS", 100)
    rows = [(str(i), "plain" if i < 500 else "北京市的客户") for i in range(600)]
    lines = ["Sales", "", "x,who", *map(",".join, rows), "", "数据来源 统计局"]
    (tmp_path / "t.csv").write_bytes(end.join(lines).encode(encoding))
    table = read_table(tmp_path / "t.csv")
    assert (table.names, len(table.notes)) == (["x", "who"], 2)
    assert table.database.execute("SELECT c0, c1 FROM cells").fetchall() == rows


@pytest.mark.parametrize(
    ("line", "message"),
    [("2," + "y" * 5_000_000, "line 1002 is longer"), ('"2,y' + "\n3,z" * 1_200_000, "quote")],
    ids=["long", "unclosed"],
)
def test_a_fault_that_outruns_the_buffer_is_named(read, line, message):
    with pytest.raises(TableError, match=message):
        read("a,b\n" + "1,x\n" * 1000 + line + "\n4,w\n")


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1.57万", 15700),
        ("2.3亿元", 230_000_000),
        ("$1.8m", 1_800_000),
        ("3.2M", 3_200_000),
        ("$ -", 0),
        ("(2.6)%", -2.6),
        ("- 4", -4),
        ("'-$2.25", -2.25),
        ("Rs.500", 500),
        ("$.5", 0.5),
        ("1 234,50 kr", 1234.5),
        ("35岁", 35),
        ("€ 45,-", 45),
        ("CHF 1'045.–", 1045),
        ("15.700,- €", 15700),
        ("10万+", 100_000),
        ("US $15,700.00", 15700),
        *[(cell, None) for cell in ("1.8m", "Shop 1", "SKU 12", "10–20", "(5", "--5", "3班", "4G")],
    ],
)
def test_a_sample_and_the_whole_file_agree_on_what_is_a_number(read, cell, number):
    table = read(f'a,b\n1,"{cell}"\n2,"{cell}"\n')
    np.testing.assert_array_equal(values(table)[1], [np.nan if number is None else number] * 2)
    assert is_number(cell) == (number is not None)


def test_a_letter_after_whole_numbers_alone_is_a_label(read):
    columns = values(read("class,flat,cap,n\n5B,12,5B,3M\n6B,12B,1.5B,900k\n"))
    np.testing.assert_array_equal(columns, [[np.nan] * 2, [12, np.nan], [5e9, 1.5e9], [3e6, 9e5]])


def test_a_column_has_one_unit(read):
    column = read_numbers(read("a,b\n1,2kg\n2,500g\n3,1.5 公斤\n4,7\n"))[1]
    np.testing.assert_array_equal(column.values, [2, np.nan, 1.5, 7])
    assert (column.strays, column.n_text) == ({1: "500g"}, 1)


@pytest.mark.parametrize(
    "content",
    [
        "who,a,b,c\nann,1,2,3\nbob,1.5,2.5,30.5\ncy,7,8,9\n",
        "a,b,c\n1,2,3\n4,5,6\n7,8,9\n",
        "who,a,b\nann,absent,absent\nbob,1,2\ncy,3,4\n",
        "who,a,b\nann,<10,#DIV/0!\nbob,1,2\ncy,3,4\ndi,5,6\n",
        "who,born,died\nann,1901,1980\nbob,1,2\ncy,3,4\n",
        "ann,ann@example.org,late,sick\nbob,bob@example.org,1,2\ncy,cy@example.org,3,4\n",
        "ann,1,2\nbob,absent,absent\ncy,3,4\ndi,5,7\ned,6,1\n",
    ],
)
def test_an_odd_row_at_the_top_is_still_data(read, content):
    table = read(content)
    assert (table.cell(0, 0) in ("ann", "1"), table.notes) == (True, ())


def test_skipped_and_unanswered_questions_are_missing(read):
    _, score = read_numbers(read("序号,满意度\n1,4\n2,(跳过)\n3,(跳过)\n4,(空)\n5,2\n"))
    np.testing.assert_array_equal(score.values, [4, np.nan, np.nan, np.nan, 2])
    assert score.n_text == 0


@pytest.mark.parametrize(
    "above",
    [
        "ID,Q1,Q2,Q3\nResponse ID,Your age?,Taste,Your sex?\n"
        + ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(4)),
        "Respondent ID,Your age?,Taste,Your sex?\n,Open-Ended Response,Response,Response",
    ],
    ids=["Qualtrics", "SurveyMonkey"],
)
def test_the_further_header_rows_of_a_survey_are_no_respondents(read, above):
    table = read(above + "\n101,34,5,Male\n102,51,2,Female\n103,28,4,Male\n")
    assert values(table)[1:3] == [[34, 51, 28], [5, 2, 4]]
