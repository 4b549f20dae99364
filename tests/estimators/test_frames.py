"""Frames go round scikit-learn's validation, and must give what their arrays give."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from centroidal import KMeans
from centroidal.estimators import validation
from centroidal.geometry.columns import Columns

RANDOM = np.random.default_rng(0)
CELLS = {"a": RANDOM.normal(size=300), "b": RANDOM.integers(9, size=300), "c": RANDOM.random(300)}
X = np.column_stack(list(CELLS.values()))


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_frame_gives_what_its_array_gives(make, is_long, monkeypatch):
    if is_long:
        monkeypatch.setattr(validation, "_LEAST_ROWS_BY_COLUMN", 0)
        monkeypatch.setattr(validation, "_MOST_TRIED_CELLS", 0)
    frame = make(CELLS)
    model, plain = KMeans(4, random_state=0).fit(frame), KMeans(4, random_state=0).fit(X)
    assert model.feature_names_in_.tolist() == list(CELLS)
    np.testing.assert_array_equal(model.predict(frame), plain.labels_)
    np.testing.assert_array_equal(model.transform(frame), plain.transform(X))
    assert model.score(frame) == plain.score(X)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        model.predict(make(CELLS | {"c": np.where(np.arange(300) == 7, np.nan, 1.0)}))


def test_the_float_columns_of_a_long_frame_are_not_copied(monkeypatch):
    monkeypatch.setattr(validation, "_LEAST_ROWS_BY_COLUMN", 0)
    frame = pd.DataFrame(CELLS)
    rows = validation.validate_rows(KMeans(), frame, reset=True, by_column=True)
    assert isinstance(rows, Columns)
    assert np.shares_memory(rows.first, frame["a"].to_numpy())


@pytest.mark.parametrize("kind", [pl.Int128, pl.Time, pl.Int8])
def test_a_long_polars_frame_that_fits_can_be_predicted(kind, monkeypatch):
    monkeypatch.setattr(validation, "_LEAST_ROWS_BY_COLUMN", 0)
    frame = pl.DataFrame(CELLS).with_columns(pl.col("b").cast(kind))
    model = KMeans(3, random_state=0).fit(frame)
    np.testing.assert_array_equal(model.predict(frame), model.labels_)
