import numpy as np
import pytest

from centroidal.tables.reading import read_table
from centroidal.tables.table import TableError
from centroidal.workflows.prepare import Feature, prepare

MEASURED = [3, 14, 15, 92, 65, 35, 89, 79, 32, 38, 46, 26]


@pytest.fixture
def prepared(tmp_path):
    def prepared(table, **options):
        rows = [table.keys(), *zip(*table.values(), strict=True)]
        path = tmp_path / "table.csv"
        path.write_text("".join(";".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
        return prepare(read_table(path), **options)

    return prepared


def role(column):
    return "used" if isinstance(column, Feature) else column.why.reason


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("town", list("abcdefghijkl"), "text"),
        ("mixed", [*MEASURED[:8], *"abcd"], "text"),
        ("seen", [f"2024-01-{day:02}" for day in range(1, 13)], "date"),
        ("seen", [f"{day}.1.2024" for day in range(1, 13)], "date"),
        ("seen", [19970101 + 100 * month for month in range(12)], "date"),
        ("year", [2007, 2008] * 6, "date"),
        ("blank", ["", "NA"] * 6, "empty"),
        ("same", [5, ""] * 6, "constant"),
        ("n", range(101, 113), "identifier"),
        ("n", [5, 3, 12, 1, 8, 7, 2, 11, 4, 10, 6, 9], "identifier"),
        ("", sorted(MEASURED), "identifier"),
        *[
            (name, MEASURED, "identifier")
            for name in ("CustomerID", "CUSTOMERID", "cust_id", "InvoiceNo", "客户编号", "用户id")
        ],
        *[(name, MEASURED, "used") for name in ("paid", "acid", "number of rooms", "尺码")],
        ("NO", [value / 7 for value in MEASURED], "used"),
    ],
)
def test_roles(prepared, name, cells, expected):
    assert role(prepared({name: cells, "x": MEASURED}).columns[0]) == expected


def test_gaps_get_the_median_and_columns_are_standardised(prepared):
    result = prepared({"x": [1, "?", 2, 9], "y": [4, 3, 8, 1]})
    filled = np.array([[1, 4], [2, 3], [2, 8], [9, 1]])
    np.testing.assert_allclose(result.matrix, (filled - filled.mean(0)) / filled.std(0))
    np.testing.assert_allclose(result.in_original_units(result.matrix), filled)
    x = result.features[0]
    assert (x.missing_rows.tolist(), x.mean, x.median) == ([1], 4, 2)


@pytest.mark.parametrize("unit", [1e-300, 1e307])
def test_extreme_magnitudes_standardise(prepared, unit):
    np.testing.assert_allclose(prepared({"x": [unit, 9 * unit]}).matrix, [[-1], [1]])


def test_a_stray_cell_is_reported_with_its_row(prepared):
    result = prepared({"x": [1, 5, "about 3", 7], "y": [4, 3, 8, 1]})
    assert result.features[0].missing_rows.tolist() == [2]
    assert "'about 3' in data row 3" in result.notes[0]


def test_a_decimal_mark_taken_from_other_columns_is_pointed_out(prepared):
    result = prepared({"x": ["4,227", "6,493"], "y": ["0,5", "2"]})
    assert result.features[0].mean == pytest.approx(5.36)
    assert "'4,227' in data row 1 was read as a decimal; --decimal ." in result.notes[0]


def test_a_total_row_is_pointed_out(prepared):
    assert "'Total'" in prepared({"who": ["a", "b", "Total"], "x": [1, 5, 6]}).notes[0]


def test_columns_are_chosen_by_name_or_position(prepared):
    table = {"id": MEASURED, "a, b": MEASURED, "Size": MEASURED, "d": MEASURED}

    def used(**options):
        return [feature.name for feature in prepared(table, **options).features]

    assert used(columns=["1,size"]) == ["id", "Size"]
    assert used(ignore=["a, b", "4"]) == ["Size"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"x": [1, 5]}, {"columns": ["2"]}, "no column '2'"),
        ({"x": [1, 5], "t": "ab"}, {"columns": ["t"]}, "'t' is not numeric"),
        ({"x": [1, 1], "t": "ab"}, {}, "'x': constant, 't': text"),
        ({"x": ["1,234", "2,500"], "y": [1, 5]}, {}, "'1,234' in data row 1.*--decimal"),
    ],
)
def test_mistakes_are_explained(prepared, table, options, message):
    with pytest.raises(TableError, match=message):
        prepared(table, **options)
