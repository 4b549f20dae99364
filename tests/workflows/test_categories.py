"""Categories, yes/no answers and scales as features."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from centroidal import load, segment
from centroidal.cli import main
from centroidal.tables import parquet
from centroidal.tables.numbers import read_numbers
from centroidal.tables.reading import read_table
from centroidal.workflows.explain.profile import profile
from centroidal.workflows.prepare.columns import Preparation, prepare
from centroidal.workflows.prepare.mixed import MixedColumns

N = 120
GROUP = np.arange(N) % 2
X = (np.random.default_rng(0).normal(size=N) + 9 * GROUP).round(3)


def repeated(cells):
    return np.resize(np.array(cells, object), N)


def prepared(others, **options):
    how = Preparation(**{"uses_categories": True} | options)
    return prepare(read_table(pd.DataFrame({"x": X} | others)), how)


def names(result):
    return [feature.name for feature in result.rows.features]


def view(result):
    rows = result.rows
    return MixedColumns.of(rows.features, rows.globes).view(rows, slice(None))


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("heading", "cells", "is_used"),
    [
        ("plan", ["basic", "gold"], True),
        ("cp", ["typ_angina", "asympt"], True),
        ("产品线", ["翡翠手镯", "紫砂茶具"], True),
        ("doors", ["2", "3", "4", "more"], True),
        ("owner", ["yes", "no"], True),
        ("是否会员", ["是", "否"], True),
        ("history", ["A121", "A124"], True),
        ("wear", ["Men's", "Women's"], True),
        ("plan", ["basic"], False),
        ("plan", ["basic", "gold", None, None, None], False),
        ("remark", [f"remark {i}" if i % 3 else "ab"[i % 2] for i in range(N)], False),
        ("amount", [*range(10, 28), "ask", "ask"], False),
        ("seen", ["2024-01-01", "2024-02-01"], False),
        ("store id", ["S1", "S2"], False),
        ("sales rep", ["annika", "bogdan"], False),
        ("approved by", ["Tove", "Kwame"], False),
        ("销售员", ["欧阳明", "司马青"], False),
        ("c", ["Ann Lee", "José Núñez"], False),
        ("c", ["王小芳", "李伟"], False),
        ("c", ["ann@example.org", "bo@example.org"], False),
        ("c", ["u48213", "k.okafor"], False),
        ("annika", ["annika", "bogdan"], False),
    ],
)
def test_a_column_is_used_if_it_describes_groups_of_rows(heading, cells, is_used):
    assert (prepared({heading: repeated(cells)}).columns[1].role == "feature") == is_used


def test_categories_wait_to_be_named_beside_numbers_that_keep_their_units():
    frame = pd.DataFrame({"x": X, "plan": repeated(["basic", "gold"])})
    for options in ({"scale": "none"}, {"method": "dbscan"}):
        result = segment(frame, **options)
        assert result.feature_names == ["x"]
        assert "plan = gold" in [trait.name for trait in result.profile]
        assert segment(frame[["plan"]], **options).k == 2
    assert segment(frame, method="hierarchical", threshold=9).feature_names == ["x"]


def test_twenty_values_are_kept_and_any_number_pooled():
    cities = [f"c{i % 25}" for i in range(500)] + [f"rare{i}" for i in range(150)]
    result = segment(frame := pd.DataFrame({"city": cities}), 2)
    assert len(result.feature_names) == 21
    assert result.matrix[:, -1].sum() == 250
    assert len(result.profile) == 9
    assert_allclose(sum(trait.values for trait in result.profile), 1)
    with pytest.warns(UserWarning, match="rare values"):
        assert_array_equal(result.predict(frame), result.labels)


def test_case_width_and_outer_spaces_make_no_level():
    result = prepared({"plan": repeated(["VIP", "VIP", "vip ", "ＶＩＰ", "basic"])})
    assert names(result) == ["x", "plan = VIP", "plan = basic"]
    assert_array_equal(result.rows.matrix[:, 2], np.arange(N) % 5 == 4)


def test_a_model_of_format_2_tells_letter_cases_apart(tmp_path):
    segment(pd.DataFrame({"plan": repeated(["gold", "basic", "basic"])}), 2).save(tmp_path)
    saved = json.loads((path := tmp_path / "model.json").read_bytes())
    new = pd.DataFrame({"plan": ["gold", "GOLD"]})
    assert load(path).predict(new).tolist() == [1, 1]
    saved["features"][0]["level"] = "GOLD"
    path.write_text(json.dumps(saved | {"format_version": 2}))
    assert load(path).predict(new).tolist() == [1, 0]


@pytest.mark.slow
def test_every_format_gives_the_same_features(tmp_path):
    frame = pd.DataFrame(
        {
            "x": X,
            "paid": GROUP == 1,
            "城市": repeated(["北京", "上海", None, "北京"]),
            "rating": repeated(["1 - Poor", "2", "3 - Good"]),
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    kinds = [frame.astype({"paid": kind, "城市": kind}) for kind in (object, "category", "string")]
    first = segment(frame, 2)
    assert first.feature_names[1:] == [
        "paid = False",
        "paid = True",
        "城市 = 北京",
        "城市 = 上海",
        "rating",
    ]
    for data in (*tmp_path.iterdir(), *kinds, pl.from_pandas(frame), pa.table(frame)):
        result = segment(data, 2)
        assert result.feature_names == first.feature_names
        assert_array_equal(result.matrix, first.matrix)
        assert_array_equal(first.predict(data), first.labels)


@pytest.mark.parametrize("has_header", [True, False])
def test_a_table_of_text_alone_keeps_every_row(tmp_path, has_header):
    frame = pd.DataFrame({"vote": repeated([*"yn"]), "size": repeated(["small", "big", "huge"])})
    frame.to_csv(tmp_path / "t.csv", index=False, header=has_header)
    result = segment(tmp_path / "t.csv", 2)
    assert (result.table.source.has_header, len(result.labels)) == (has_header, N)


def test_a_long_category_is_read_as_numbers_just_as_a_short_one():
    cells = ["red", "NA", " n/a", "", "5 kg", "１２", "inf", "USD 3", "7", "无", "e5"]
    short, long = (read_numbers(read_table(pd.DataFrame({"c": cells * n})))[0] for n in (1, 1000))
    assert_array_equal(long.values, np.tile(short.values, 1000))
    assert (long.n_text, long.n_numbers) == (1000 * short.n_text, 1000 * short.n_numbers)


def test_what_an_earlier_run_added_is_not_used(tmp_path):
    frame = pd.DataFrame({"x": X, "y": np.where(GROUP, X, None), "segment": repeated([*"abc"])})
    first = segment(frame, 2, method="mixture").named(["low", "high"])
    first.save(tmp_path)
    assert segment(tmp_path / "labels.csv", 2).feature_names == first.feature_names


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1 - Poor", "2 - Fair", "5 - Very good"], [1, 2, 5]),
        (["1=Poor", "3", "5=Excellent"], [1, 3, 5]),
        (["Poor (1)", "Fair (2)", "Good (3)"], [1, 2, 3]),
        (["(1) Poor", "2) Fair", "3 Good", "Great: 4", "Best - 5"], [1, 2, 3, 4, 5]),
        (["1.很不满意", "２、不满意", "3一般", "满意（4）", "5分（很满意）"], [1, 2, 3, 4, 5]),
        (["1分", "2分", "5分"], [1, 2, 5]),
        (["1 star", "2 stars", "3 stars"], [1, 2, 3]),
        (["I hate it!-5", "-3", "0", "+2", "I love it!+5"], [-5, -3, 0, 2, 5]),
        (["1 - Poor", *["2", "3", "4"] * 13], [1, *[2, 3, 4] * 13]),
        (["1 - Bad", "2", "3 - Good", "9 - Refused", "Unsure"], [1, 2, 3, np.nan, np.nan]),
        (["1 - Never", "2 - 1 or 2 times", "3 - Often"], [1, 2, 3]),
        ([*["1 - Low", "2", "3"] * 39, "see p. 4"], [*[1, 2, 3] * 39, np.nan]),
        (["1 - Never", "2", "3", "4 or more"], None),
        (["Type-1", "Type-2", "Type-3"], None),
        (["1 - Red", "1 - Blue", "2 - Green", "3 - Pink"], None),
        (["1 month", "2 weeks", "3 days"], None),
        (["1号店", "2号店", "3号店"], None),
        (["1 - Yes", "2 - No"], None),
        (["Agree", "Neutral", "Disagree"], None),
    ],
)
def test_numbered_answers_are_a_scale(cells, numbers):
    result = prepared({"q": repeated(cells)})
    assert result.columns[1].role == "feature"
    assert (names(result) == ["x", "q"]) == bool(numbers)
    if numbers:
        assert_array_equal(result.rows.values[1], np.resize(numbers, N))
        assert result.rows.matrix[:, 1].std() == pytest.approx(1)


def test_a_model_reads_new_answers_on_its_scale(tmp_path):
    frame = pd.DataFrame({"q": repeated(["-2 - Bad", "-1 - Poor", "2 - Great"])})
    (result := segment(frame, 2)).save(tmp_path)
    model = load(tmp_path / "model.json")
    assert_array_equal(model.predict(tmp_path / "labels.csv"), result.labels)
    with pytest.warns(UserWarning, match="'what' in data row 4 is not on the model's scale"):
        labels = model.predict(pd.DataFrame({"q": ["1 - Good", "-2", "2 - GREAT", "what"]}))
    assert labels.tolist() == [1, 0, 1, -1]


def test_an_ordered_categorical_counts_by_position(tmp_path, monkeypatch):
    order = ["None", "mild", "unseen", "severe"]
    pain = pd.Categorical(repeated(["severe", "None", "mild", None]), order, ordered=True)
    frame = pd.DataFrame({"x": X, "pain": pain})
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=2)
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in (frame, pa.table(frame), tmp_path / "t.parquet"):
        result = segment(data, 3)
        assert_array_equal(result.rows.values[1], np.resize([4, 1, 2, np.nan], N))
        result.model.save(tmp_path / "model.json")
        assert_array_equal(load(tmp_path / "model.json").predict(tmp_path / "t.csv"), result.labels)
    assert "unseen" not in (tmp_path / "model.json").read_text()
    monkeypatch.setattr(parquet, "find_spec", lambda name: None)
    assert "install pyarrow" in segment(tmp_path / "t.parquet", 3).notes[0]


@pytest.mark.parametrize("pair", [(0, 1), (1, 2), (0, 5000)])
def test_a_flag_counts_as_the_same_column_in_words(pair, tmp_path):
    is_yes, is_gap = np.arange(N) % 20 == 1, np.arange(N) == 6
    flags = np.where(is_gap, np.nan, np.array(pair)[1 * is_yes])
    words = np.where(is_gap, None, np.where(is_yes, "Yes", "No"))
    frames = [pd.DataFrame({"paid": cells, "x": X}) for cells in (flags, words)]
    flagged, spelt = (segment(frame, 2, method="mixture") for frame in frames)
    assert_array_equal(view(flagged), view(spelt))
    assert_allclose(flagged.distances, spelt.distances)
    assert_allclose(sorted(flagged.centers[:, 0]), sorted(spelt.centers[:, :2] @ pair))
    assert_allclose(flagged.clusters()["paid"], frames[0].paid.groupby(flagged.labels).mean())
    flagged.save(tmp_path)
    again, _ = load(tmp_path / "model.json").label(read_table(frames[0]))
    assert_array_equal(again.probabilities, flagged.probabilities)


GAPPY = {
    "far": np.where(np.arange(N) == 3, 1e9, np.where(np.arange(N) == 4, np.nan, X[::-1])),
    "plan": repeated(["basic", "gold", None, "basic"]),
    "cp": repeated(["typ_angina", "asympt"]),
    "lat": 40 + X / 10,
    "lon": 10 + X[::-1] / 7,
}


@pytest.mark.parametrize("gone", [["far"], ["x", "cp"], ["lat", "lon"], ["x", "far", "plan", "cp"]])
def test_leaving_columns_out_afterwards_is_like_ignoring_them(gone):
    less = prepared(GAPPY).without(gone[:1] if "lat" in gone else gone, "noise", "why")
    ignored = prepared(GAPPY, ignore=gone)
    for name in ("matrix", "outliers", "dropped"):
        assert_array_equal(getattr(less.rows, name), getattr(ignored.rows, name))
    assert_array_equal(less.rows.matrix_of(np.array([2, 9])), ignored.rows.matrix[[2, 9]])
    for ours, theirs in zip(less.columns, ignored.columns, strict=True):
        assert (
            (ours.reason, ours.detail) == ("noise", "why") if ours.name in gone else ours == theirs
        )
    assert any("most of the table" in note for note in less.notes) == (len(gone) > 3)
    traits = profile(less, GROUP, np.ones(N, bool), 2)
    assert {t.column for t in traits if not t.used and "blank" not in t.name} == set(gone)
    assert "cp = (value 1)" in [trait.name for trait in traits]


def test_a_column_that_is_left_out_drops_no_row():
    assert not prepared(GAPPY, missing="drop").without(["far", "plan"], "a", "").rows.dropped.any()


def test_gaps_can_be_filled_afterwards():
    integrated, median = prepared(GAPPY, missing="integrate"), prepared(GAPPY)
    matrix, filled = integrated.rows.matrix, integrated.with_filled_gaps()
    assert filled.rows.matrix is matrix
    assert (filled.columns, filled.rows.features) == (median.columns, median.rows.features)
    assert_array_equal(view(filled), view(median))
    assert np.isnan(view(integrated)).sum() == 1 + N // 4


def test_a_note_says_when_most_columns_were_not_used():
    unique = {name: [f"{name}{i}" for i in range(N)] for name in "ab"}
    assert "rest on 1 of its 3 columns" in prepared(unique).notes[0]
    assert not prepared(unique, columns="x").notes
    assert not prepared(unique, ignore="a").notes


def test_descriptions_say_each_fact_once():
    extra = np.where(GROUP, "No internet service", repeated(["Yes", "Yes", "No", "No"]))
    frame = pd.DataFrame({"Backup": extra, "Support": extra})
    frame["Internet"] = np.where(GROUP, "No", "Fiber optic")
    frame["Partner"] = np.where(np.arange(N) % 10 == 0, "No", np.where(GROUP, "No", "Yes"))
    result = segment(frame, 2)
    assert sorted(result.descriptions) == [
        "100% Fiber optic Internet, 80% Partner, 50% no Backup",
        "100% no Internet, no Partner",
    ]
    assert [t.name for t in result.profile if t.column == "Partner"] == ["Partner = Yes"]


def test_only_the_terminal_says_what_a_withheld_value_is(tmp_path, capsys):
    frame = pd.DataFrame({"x": X, "cp": repeated(["typ_angina", "asympt"])})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert main(["cluster", str(tmp_path / "t.csv"), "-k", "2", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "cp = (value 1) is 'asympt'" in printed
    assert "--show cp" in printed
    for name in ("report.html", "clusters.csv", "model.json"):
        assert "asympt" not in (tmp_path / name).read_text("utf-8")


@pytest.mark.parametrize("cells", [["有", "无"], ["None", "mild", "severe"]])
def test_none_is_an_answer_among_words(cells):
    assert {*names(prepared({"q": repeated(cells)}))} == {"x", *(f"q = {cell}" for cell in cells)}


def test_a_rare_none_is_missing():
    cells = repeated(["mild", "severe"])
    cells[:4] = "None"
    assert names(prepared({"q": cells})) == ["x", "q = mild", "q = severe"]
