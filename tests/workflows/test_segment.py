import csv
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from centroidal.workflows.segment import segment


@pytest.fixture
def customers():
    random = np.random.default_rng(0)
    group = random.permutation(np.repeat([0, 1, 2], [120, 80, 40]))
    frame = pd.DataFrame(
        {
            "income": np.array([30, 90, 90])[group] + random.normal(0, 4, 240),
            "spending": np.array([50, 90, 10])[group] + random.normal(0, 4, 240),
            "region": np.where(group == 2, "north", "south"),
        },
        index=random.permutation(240),
    )
    return frame, group


def records(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_paths_and_frames_give_the_same_clusters_numbered_by_size(customers, tmp_path):
    frame, group = customers
    before = frame.copy()
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for data in (frame, pl.DataFrame(frame.to_dict("list")), tmp_path / "rows.csv"):
        result = segment(data)
        np.testing.assert_array_equal(result.labels, group)
        assert result.inertia_history[-1] == pytest.approx(result.inertia)
    pd.testing.assert_frame_equal(frame, before)


def test_the_profile_is_in_original_units_and_in_words(customers, tmp_path):
    frame, group = customers
    frame["loan"] = np.where(group == 2, np.exp(np.linspace(0, 6, 240)), 0)
    frame.iloc[0, 0] = np.nan
    result = segment(frame, 3, ignore="region", show="region").named(["=steady", "big", "savers"])
    assert result.descriptions[0].startswith("income under 34, spending from 47 to 5")
    assert re.match(r"100% with loan, spending under \d+, income over", result.descriptions[2])
    assert result.descriptions[2].endswith("(100% north region)")

    result.save(tmp_path)
    clusters = pd.read_csv(tmp_path / "clusters.csv")
    numeric = ["income", "spending", "loan"]
    np.testing.assert_allclose(clusters[numeric], frame[numeric].groupby(result.labels).mean())
    assert clusters["share with loan"].tolist() == [0, 0, 1]
    assert clusters["segment"].tolist() == ["'=steady", "big", "savers"]
    rows = pd.read_csv(tmp_path / "labels.csv")
    np.testing.assert_allclose(
        clusters["sse"], (rows.distance**2).groupby(rows.cluster).sum(), 1e-5
    )
    assert rows.note[0] == "filled with the median: income"
    assert set(rows.segment[rows.cluster == 2]) == {"savers"}


@pytest.mark.parametrize("extreme", [1e4, -1e9, 1e300])
def test_outliers_are_flagged_and_pull_nothing(customers, tmp_path, extreme):
    frame, group = customers
    frame.iloc[:3, 0] = extreme
    result = segment(frame, columns=["income", "spending"])
    assert np.flatnonzero(result.outliers).tolist() == [0, 1, 2]
    np.testing.assert_array_equal(result.labels[3:], group[3:])
    means = frame[3:].groupby(group[3:])[["income", "spending"]].mean()
    np.testing.assert_allclose(result.centers, means)
    total = np.dot(result.sizes, result.clusters()["income"])
    assert total == pytest.approx(frame["income"].sum())
    assert result.descriptions[0].startswith("income under 34, spending from 47 to 5")
    result.save(tmp_path)
    assert [row["note"] for row in records(tmp_path / "labels.csv")[2:4]] == ["outlier: income", ""]
    assert segment(frame, 3, method="kmeans", keep_outliers=True, scale="standard").sizes[-1] == 3


def test_shares_count_blanks(customers):
    frame, group = customers
    frame["card"] = np.where(np.cumsum(group == 0) <= 24, "gold", None)
    frame["loan"] = np.where(np.arange(240) % 4 == 0, np.nan, 1.0 * (np.arange(240) % 8 == 1))
    for options in ({"ignore": "loan"}, {"columns": list(frame)}):
        clusters = segment(frame, 3, **options).clusters()
        assert clusters["share card = gold"][0] == pytest.approx(0.2)
        assert clusters["share card = (blank)"][0] == pytest.approx(0.8)
    present = np.multiply(clusters["size"], np.subtract(1, clusters["share loan = (blank)"]))
    assert np.dot(present, clusters["loan"]) == pytest.approx(30)
    clusters = segment(frame, 3, method="kmeans").clusters()
    assert np.dot(clusters["size"], clusters["share with loan"]) == pytest.approx(30)
    zeros = segment(frame, 3, missing="zero").clusters()
    assert np.dot(zeros["size"], zeros["loan"]) == pytest.approx(30)


@pytest.mark.parametrize("seed", range(3))
def test_spending_data_has_no_cluster_of_a_few_rows(seed):
    random = np.random.default_rng(seed)
    spending = random.lognormal(4, 1.8, (600, 4)) * (random.random((600, 4)) < [1, 1, 0.6, 0.2])
    assert segment(spending, 6).sizes.min() > 10
    assert segment(spending, 6, method="kmeans").sizes.min() > 10
    plain = segment(spending, 6, method="kmeans", scale="standard", keep_outliers=True)
    assert plain.sizes.min() < 5


def test_a_column_that_marks_one_row_does_not_get_a_cluster(customers):
    frame, group = customers
    frame["flag"] = np.arange(240) == 7
    np.testing.assert_array_equal(segment(frame.astype({"flag": int})).labels, group)


def test_rows_in_proportion_stay_together_under_cosine():
    lengths = np.exp(np.random.default_rng(0).normal(0, 1, 90))[:, None]
    result = segment(np.tile([[1, 4], [1, 4], [3, 1]], (30, 1)) * lengths, 2, metric="cosine")
    assert result.labels.tolist() == [0, 0, 1] * 30
    assert np.max(result.distances) < 1e-12


def test_the_notebook_summary_keeps_text_as_text(customers):
    frame, _ = customers
    result = segment(frame.rename(columns={"income": "<script>收入"}), 3)
    page = result._repr_html_()
    assert "&lt;script&gt;收入 under" in page
    assert "<script>" not in page
    assert "240 rows, k=3" in repr(result)


def test_saving_never_overwrites_the_input(customers, tmp_path):
    customers[0].to_csv(tmp_path / "clusters.csv")
    with pytest.raises(ValueError, match="would overwrite"):
        segment(tmp_path / "clusters.csv", 2).save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["clusters.csv"]


@pytest.mark.skipif("CENTROIDAL_DATA" not in os.environ, reason="needs the public tables")
def test_public_tables():
    folder = Path(os.environ["CENTROIDAL_DATA"], "tables")
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        result = segment(folder / name)
        assert len(result.labels) == expected["rows"], name
        assert result.sizes.min() > 1, name
        np.testing.assert_array_equal(result.predict(folder / name), result.labels, name)


def test_a_long_table_has_its_k_chosen_on_a_summary_that_keeps_a_rare_cluster():
    rows = np.random.default_rng(0).normal(size=(101_000, 2))
    rows[:40_000, 0] += 12
    rows[-40:, 1] += 300
    result = segment(rows, method="kmeans", max_clusters=5, scale="none", keep_outliers=True)
    assert result.sizes.tolist() == [60_960, 40_000, 40]
    assert "weighted sample" in result.notes[-1]
    table, total = result.choice.table, rows.var(axis=0).sum() * len(rows)
    assert table["sse"][2] == pytest.approx(result.inertia, rel=0.02)
    spread = (total - result.inertia) / 2 / (result.inertia / (len(rows) - 3))
    assert table["calinski_harabasz"][2] == pytest.approx(spread, rel=0.05)
