import numpy as np
import pytest

from centroidal.tables.reading import read_table
from centroidal.workflows.prepare.columns import Preparation, prepare

MEASURED = [3, 14, 15, 92, 65, 35, 89, 79, 32, 38, 46, 26]
MONTHS = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 12, 8]


@pytest.fixture
def prepared(tmp_path):
    def prepared(table, **options):
        rows = [table.keys(), *zip(*table.values(), strict=True)]
        path = tmp_path / "table.csv"
        path.write_text("".join(";".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
        return prepare(read_table(path), Preparation(**options))

    return prepared


def role(column):
    return "used" if column.role == "feature" else column.reason


@pytest.mark.sampled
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
        *[(name, MEASURED, "used") for name in ("NO", "COD", "votes no", "Index", "key", "phone")],
        ("No.", sorted(MEASURED), "identifier"),
        ("cod", [310000 + 97 * value for value in MEASURED], "identifier"),
        ("account", [40_000_000 + 977 * value for value in MEASURED], "identifier"),
        ("Postal Code", [1013 * value for value in MEASURED], "identifier"),
        ("Tel", [2_000_000 + 9013 * value for value in MEASURED], "identifier"),
        ("c7", [13_800_000_000 + 90_137 * value for value in MEASURED], "identifier"),
        ("revenue", [13_800_000_000 + 90_137 * value for value in MEASURED], "used"),
        ("branch", [f"{value:04}" for value in MEASURED], "identifier"),
        ("slip", ["03", *MEASURED[1:-1], 7], "used"),
        *[
            (name, [45300 + v for v in MEASURED], "date")
            for name in ("opened", "注册日期", "入职时间", "DOB")
        ],
        *[(name, [45300 + v for v in MEASURED], "used") for name in ("salary", "x")],
        ("response time", [20000 + value for value in MEASURED], "used"),
        ("created_at", [1_700_000_000 + 977 * value for value in MEASURED], "date"),
        *[(name, MONTHS, "date") for name in ("Month", "order_month", "月份", "day of month")],
        *[
            (name, MONTHS, "used")
            for name in ("months", "visits per month", "days", "tenure month")
        ],
        ("order_num", [value % 9 for value in MEASURED], "used"),
        ("month", MEASURED, "used"),
        *[(name, MONTHS, "date") for name in ("pickup_month", "Month (1-12)")],
        *[
            (name, [45300 + value for value in MEASURED], "used")
            for name in ("Amount Due", "Close", "steps per day", "candidates", "sales to date")
        ],
        *[
            (name, [3_100_000 + 9013 * value for value in MEASURED], "used")
            for name in ("mobile revenue", "Votes No", "手机销量")
        ],
        *[
            (name, [20_000 + 97 * value for value in MEASURED], "identifier")
            for name in ("Account", "Loan No", "Customer #", "Kundennummer", "会员号")
        ],
        ("c8", [610_000_000 + 901_373 * value for value in MEASURED], "identifier"),
        ("score", [f"{value:02}" for value in MEASURED], "used"),
    ],
)
def test_roles(prepared, name, cells, expected):
    assert role(prepared({name: cells, "x": MEASURED}).columns[0]) == expected


def test_gaps_get_the_median_and_columns_are_standardised(prepared):
    result = prepared({"x": [1, "?", 2, 9], "y": [4, 3, 8, 1]})
    filled = np.array([[1, 4], [2, 3], [2, 8], [9, 1]])
    np.testing.assert_allclose(result.rows.matrix, (filled - filled.mean(0)) / filled.std(0))
    np.testing.assert_allclose(result.rows.in_original_units(result.rows.matrix), filled)
    x = result.columns[0]
    assert (x.missing, x.mean, x.median) == (1, 4, 2)


@pytest.mark.parametrize("unit", [1e-300, 1e307])
def test_extreme_magnitudes_standardise(prepared, unit):
    np.testing.assert_allclose(prepared({"x": [unit, 9 * unit]}).rows.matrix, [[-1], [1]])


def test_a_stray_cell_is_reported_with_its_row(prepared):
    result = prepared({"x": [1, 5, "about 3", 7], "y": [4, 3, 8, 1]})
    assert np.isnan(result.rows.values[0]).tolist() == [False, False, True, False]
    assert "'about 3' in data row 3" in result.notes[0]


def test_a_decimal_mark_taken_from_other_columns_is_pointed_out(prepared):
    result = prepared({"x": ["4,227", "6,493"], "y": ["0,5", "2"]})
    assert result.columns[0].mean == pytest.approx(5.36)
    assert "'4,227' in data row 1 was read as a decimal; decimal='.'" in result.notes[0]


def test_columns_are_chosen_by_name_or_position(prepared):
    table = {"id": MEASURED, "a, b": MEASURED, "Size": MEASURED, "d": MEASURED}

    def used(**options):
        return [feature.name for feature in prepared(table, **options).rows.features]

    assert used(columns=["1,size"]) == ["id", "Size"]
    assert used(ignore=["a, b", "4"]) == ["Size"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"x": [1, 5]}, {"columns": ["2"]}, "no column '2'"),
        ({"x": [1, 5], "t": ["2024-01-01"] * 2}, {"columns": ["t"]}, "'t' is not numeric"),
        ({"x": range(200), "t": [f"a{i}" for i in range(200)]}, {"columns": ["t"]}, "too many"),
        ({"x": [1, 5, "", ""], "y": ["", "", 2, 3]}, {"missing": "drop"}, "every row"),
        ({"x": ["15.700 €", "1.799 €"], "y": [1, 5]}, {}, "decimal or thousands"),
        ({"x": [1, 5]}, {"scale": "huge"}, "scale"),
        ({"x": [1, 1], "t": "ab"}, {}, "'x': constant, 't': text"),
        ({"x": ["1,234", "2,500"], "y": [1, 5]}, {}, "'1,234' in data row 1.*decimal=','"),
    ],
)
def test_mistakes_are_explained(prepared, table, options, message):
    with pytest.raises(ValueError, match=message):
        prepared(table, **options)


@pytest.mark.parametrize(
    ("missing", "expected"), [("median", [1, 2, 2, 9]), ("zero", [1, 0, 2, 9]), ("drop", [1, 2, 9])]
)
def test_ways_with_missing_cells(prepared, missing, expected):
    result = prepared({"x": [1, "?", 2, 9, "?"], "y": [4, 3, 8, 1, "?"]}, missing=missing)
    kept = result.rows.matrix[~result.rows.dropped]
    np.testing.assert_allclose(result.rows.in_original_units(kept)[:, 0], expected, atol=1e-12)
    np.testing.assert_allclose([kept.mean(axis=0), kept.std(axis=0)], [[0, 0], [1, 1]], atol=1e-12)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"scale": "none"}, [2, 4, 4, 10]),
        ({"scale": "minmax"}, [0, 0.25, 0.25, 1]),
        ({"scale": "standard"}, [-1, -1 / 3, -1 / 3, 5 / 3]),
        ({"centered": False}, [2 / 3, 4 / 3, 4 / 3, 10 / 3]),
    ],
)
def test_scales(prepared, options, expected):
    np.testing.assert_allclose(
        prepared({"x": [2, 4, 4, 10]}, **options).rows.matrix[:, 0], expected
    )


def test_only_a_long_non_negative_tail_gets_a_log(prepared):
    noise = np.random.default_rng(0).normal(size=400)
    spending = np.exp(1.3 * noise)
    table = {
        "spending": spending,
        "in cents": 100 * spending,
        "often zero": spending * (np.arange(400) % 3 == 0),
        "signed": spending - 1,
        "one typo": np.append(noise[1:] + 10, 1e6),
        "distant group": noise + np.where(np.arange(400) % 10, 20, 60),
        "flag": (np.arange(400) % 15 == 0) * 1,
    }
    result = prepared(table)
    assert [f.name for f in result.rows.features if f.log_unit] == list(table)[:3]
    np.testing.assert_allclose(result.rows.matrix[:, 0], result.rows.matrix[:, 1], atol=1e-9)
    restored = result.rows.in_original_units(result.rows.matrix)
    np.testing.assert_allclose(restored.T, list(table.values()), atol=1e-9)
    for options in ({"scale": "standard"}, {"centered": False}):
        assert not any(feature.log_unit for feature in prepared(table, **options).rows.features)


def test_a_named_text_column_is_one_hot_with_its_rare_values_pooled(prepared):
    cells = ["b", "a", "b\t", "NA", "c", "d", *"bbbb", *"aaaa"]
    result = prepared({"t": cells, "x": [*MEASURED, 1, 2]}, columns=["t", "x"])
    assert [feature.name for feature in result.rows.features] == [
        "t = b",
        "t = a",
        "t = (other)",
        "x",
    ]
    assert result.rows.matrix[:6, :3].argmax(axis=1).tolist() == [0, 1, 0, 0, 2, 2]
    assert result.rows.matrix[:, :3].sum(axis=1).tolist() == [1] * 14
    assert result.columns[0].missing == 1


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ([*MEASURED, *[999] * 30], (999,)),
        ([*MEASURED, *[9999.9] * 5], (9999.9,)),
        ([*MONTHS, *[98, 99] * 9], (98, 99)),
        ([*MEASURED, *[-999] * 5], (-999,)),
        ([*MEASURED, *[-1] * 30], (-1,)),
        ([*MEASURED, *[99] * 30], ()),
        ([*MEASURED, *[500] * 30], ()),
        ([199, 299, 399, *[999] * 30], ()),
        ([0, 1, 1, *[-1] * 30], ()),
        ([0, 0, *[999] * 30], (999,)),
        ([19, 25, 700, *[999] * 30], (999,)),
        ([10, 20, 30, 99] * 9, ()),
        ([128, 268, 388, 999] * 9, ()),
        ([1, 2, 3, 4, 5, -3, -2] * 9, (-3, -2)),
        ([-2, -1, 1, 2] * 9, ()),
        ([-2, 0, 1, 2, 3] * 9, ()),
        ([-3, 1.5, 1, 2] * 9, ()),
        ([-3, 3, 6] * 9, ()),
    ],
)
def test_a_code_for_no_value_is_not_averaged(prepared, cells, codes):
    table = {"x": cells, "y": np.arange(len(cells)) / 7}
    result = prepared(table)
    assert result.rows.features[0].codes == codes
    assert result.columns[0].mean == pytest.approx(np.mean([c for c in cells if c not in codes]))
    assert ["code" in note for note in result.notes] == [True] * bool(codes)
    assert prepared(table, keep_outliers=True).columns[0].mean == pytest.approx(np.mean(cells))


@pytest.mark.parametrize("share", [0.02, 0.06, 0.3])
def test_amounts_in_a_mostly_zero_column_are_not_outliers(prepared, share):
    random = np.random.default_rng(0)
    amounts = random.lognormal(4, 1, 1000) * (random.random(1000) < share)
    # Among twenty amounts, the largest may stand alone.
    assert prepared({"x": amounts, "y": random.random(1000)}).rows.outliers.sum() <= 1
