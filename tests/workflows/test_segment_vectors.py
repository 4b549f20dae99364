"""A column of vectors is one measurement of a table."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from centroidal import load, segment
from centroidal.cli import main
from centroidal.tables.table import TableError

TRUTH = (np.arange(60) % 3 == 0).astype(int)
RANDOM = np.random.default_rng(0)
# As columns, these would be an identifier, logged, fenced and constant.
ODD = [np.arange(60), RANDOM.lognormal(0, 1.5, 60), 150 * (np.arange(60) == 7), np.ones(60)]
E = np.column_stack([500 * TRUTH + RANDOM.normal(size=60), *ODD]).astype(np.float32)


@pytest.fixture
def frame():
    return pd.DataFrame({"title": [f"t{i}" for i in range(60)], "emb": list(E)})


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.emb,
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
        pl.from_pandas,
        lambda _: pl.DataFrame({"emb": E}),
        pa.table,
        lambda frame: pa.table(frame)["emb"],
        duckdb.from_df,
    ],
)
def test_alone_it_is_clustered_as_it_is(frame, form):
    result = segment(form(frame), 2)
    np.testing.assert_array_equal(result.matrix, E)
    np.testing.assert_array_equal(result.labels, TRUTH)
    assert not result.outliers.any()
    assert result.table.cell(0, len(result.columns) - 1) == f"[{', '.join(map(str, E[0]))}]"


def test_among_others_it_counts_as_one_column(frame):
    frame["age"] = RANDOM.normal(40, 9, 60)
    result = segment(frame, 2)
    assert result.feature_names == [*(f"emb[{i}]" for i in range(5)), "age"]
    assert result.matrix[:, :5].var(axis=0).sum() == pytest.approx(result.matrix[:, 5].var())
    assert len({feature.scale for feature in result.model.features[:5]}) == 1
    assert segment(frame, 2, ignore="emb").feature_names == ["age"]
    np.testing.assert_array_equal(segment(frame, 2, columns="emb").matrix, E)


def test_the_command_saves_a_model_that_predicts(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.assign(other=list(E[::-1, :2])).to_parquet("e.parquet")
    assert main(["cluster", "e.parquet", "-k", "2", "--columns", "emb", "--json"]) == 0
    assert "emb[0] over" in json.loads(capsys.readouterr().out)["descriptions"][1]
    labels = pd.read_csv("e-clusters/labels.csv")
    assert list(labels) == ["title", "emb", "other", "cluster", "distance", "note"]
    np.testing.assert_array_equal(np.float32(labels.emb.map(json.loads).tolist()), E)
    model = load("e-clusters/model.json")
    for data in (frame, "e.parquet", "e-clusters/labels.csv"):
        np.testing.assert_array_equal(model.predict(data), TRUTH)
    np.testing.assert_array_equal(segment("e-clusters/labels.csv", 2, columns="emb").labels, TRUTH)
    assert model.predict(pd.DataFrame({"emb": [None]})).tolist() == [-1]
    for cells, found in (([[1, 2]], "vectors of length 2"), (["a"], "no vectors")):
        with pytest.raises(TableError, match=f"holds {found}; the model needs vectors of length 5"):
            model.predict(pd.DataFrame({"emb": cells}))


def test_a_vector_with_a_gap_is_a_missing_cell():
    vectors = [None, [1.0, None, 1, 1, 1], [], *E[3:]]
    result = segment(pd.DataFrame({"emb": vectors}), 2)
    assert result.labels.tolist() == [-1, -1, -1, *TRUTH[3:]]
    filled = segment(pd.DataFrame({"emb": vectors, "x": E[:, 0]}), 2)
    assert filled.row_notes()[:4].tolist() == [*["filled with the median: emb"] * 3, ""]


def test_lists_of_unequal_length_are_no_measurement():
    frame = pd.DataFrame({"x": E[:, 0], "emb": [*E[:-1], [1.0]]})
    assert [column.reason for column in segment(frame, 2).columns] == ["numeric", "lists"]
    for options in ({"columns": ["x", "emb"]}, {"ignore": "x"}):
        with pytest.raises(TableError, match="length 1 in data row 60, but the first has length 5"):
            segment(frame, 2, **options)


def test_vectors_are_not_taken_for_missing_numbers(frame):
    with pytest.raises(TableError, match="the model needs numbers"):
        segment(pd.DataFrame({"emb": E[:, 0]}), 2).predict(frame)
