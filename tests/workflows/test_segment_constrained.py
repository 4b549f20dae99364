import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from centroidal import load, segment
from centroidal.cli import main
from centroidal.workflows.explain.stability import measure_stability

X = make_blobs([140, 60, 40], centers=[[0, 0], [12, 0], [0, 12]], random_state=0)[0]
TABLE = pd.DataFrame(X, columns=["east", "north"])


def test_the_command_keeps_the_limits_with_outliers_and_predicts_the_same(tmp_path):
    table = TABLE.copy()
    table.loc[:4, "east"] = 1e5 + np.arange(5)
    table.to_csv(path := tmp_path / "rows.csv", index=False)
    options = ["-k", "4", "--min-size", "60", "--max-size", "60", "--out", str(tmp_path / "out")]
    assert main(["cluster", str(path), *options]) == 0
    labels = pd.read_csv(tmp_path / "out" / "labels.csv")["cluster"]
    assert labels.value_counts().tolist() == [60] * 4
    assert (load(tmp_path / "out" / "model.json").predict(path) == labels).all()


def test_outliers_count_but_move_no_centre():
    table = pd.concat([TABLE, pd.DataFrame({"east": [1e6] * 6, "north": [1.5] * 6})])
    result = segment(table, 3, max_size=82)
    assert (result.outliers.sum(), result.sizes.tolist()) == (6, [82] * 3)
    assert np.abs(result.model.centers).max() < 5


def test_loose_limits_give_plain_k_means():
    result = segment(TABLE, min_size=10)
    assert (result.method.name, result.sizes.tolist()) == ("constrained", [140, 60, 40])
    assert result.choice.k == 3
    assert not result.model.parameters["prices"].any()


@pytest.mark.parametrize(
    ("least", "most", "k"), [(100, None, 2), (None, 50, 5), (40, 40, 6), (200, None, 1)]
)
def test_k_is_one_that_the_limits_allow(least, most, k):
    result = segment(TABLE, min_size=least, max_size=most)
    assert result.k == k
    assert (least or 1) <= result.sizes.min() <= result.sizes.max() <= (most or 240)
    assert (result.model.predict(TABLE) == result.labels).all()


def test_stability_scales_the_limits():
    assert measure_stability(segment(TABLE, 3, min_size=38, max_size=142)).scores.min() > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 3, "min_size": 81}, "Lower `min_size` to 80"),
        ({"min_size": 90, "max_size": 110}, "clusters of 90 to 110 rows"),
        ({"min_size": 241}, "clusters of 241 or more rows"),
        ({"max_size": 20, "max_clusters": 5}, "needs 12 clusters"),
        ({"max_size": 0}, "number of rows"),
        ({"max_size": 99, "metric": "cosine"}, "euclidean"),
        ({"max_size": 99, "trim": 0.1}, "different methods"),
    ],
)
def test_impossible_limits_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        segment(TABLE, **options)


def test_a_model_with_wrong_prices_is_refused(tmp_path):
    segment(TABLE, 3, max_size=90).model.save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"parameters": {"prices": [0]}}))
    with pytest.raises(ValueError, match="a price for each centre"):
        load(path)
