import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from centroidal.workflows.model.model import load
from centroidal.workflows.segment import segment

SAVED = Path(__file__).parents[1] / "stored" / "models" / "categories.json"


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    group = np.arange(300) % 3
    frame = pd.DataFrame(
        {
            "年龄": np.array([25, 45, 65])[group] + random.integers(-8, 9, 300),
            "spending": random.lognormal(3 + group, 0.8).round(2),
            "plan": np.array(["basic", "plus", "it's; pro"])[
                (group + (random.random(300) < 0.1)) % 3
            ],
        }
    ).astype({"年龄": float})
    frame.loc[::17, "spending"] = np.nan
    frame.loc[5, "plan"] = None
    frame.loc[9, "年龄"] = 9999
    return frame


@pytest.mark.sampled
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 7, "scale": "none", "missing": "zero"},
        {"k": 4, "scale": "minmax", "missing": "drop"},
        {"k": 4, "trim": 0.05},
        {"k": 4, "metric": "cosine"},
        {"k": 4, "metric": "cosine", "trim": 0.05},
        {"k": 4, "method": "kmedoids", "metric": "manhattan"},
        {"k": 4, "method": "kmedoids", "metric": "cosine"},
        {"k": 4, "method": "hierarchical"},
        {"k": 4, "method": "hierarchical", "metric": "cosine"},
        {"method": "dbscan", "eps": 0.3},
        {"method": "dbscan", "metric": "minkowski", "p": 3},
    ],
    ids=str,
)
def test_a_saved_model_reproduces_the_fitted_labels(frame, tmp_path, options):
    result = segment(frame, columns=list(frame), **options)
    result.save(tmp_path)
    model = load(tmp_path / "model.json")
    shuffled = frame[::-1][["plan", "spending", "年龄"]].assign(extra="x")
    np.testing.assert_array_equal(model.predict(shuffled), result.labels[::-1])
    np.testing.assert_array_equal(model.predict(tmp_path / "labels.csv"), result.labels)
    assert model.predict(frame[1:2]) == result.labels[1]


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "hierarchical"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_ties_and_rows_of_zeros_are_reproduced(method, metric):
    rows = np.random.default_rng(0).integers(0, 4, (200, 2))
    result = segment(rows, 5, method=method, metric=metric, scale="none")
    np.testing.assert_array_equal(result.predict(rows), result.labels)


@pytest.mark.parametrize("options", [{"method": "hierarchical", "k": 3}, {"method": "dbscan"}])
def test_fitted_rows_are_kept_out_of_the_model_file(frame, tmp_path, options):
    result, path = segment(frame, **options), tmp_path / "model.json"
    result.save(tmp_path)
    assert not any(repr(value) in path.read_text("utf-8") for value in result.matrix[:, 1].tolist())
    renamed = path.rename(tmp_path / "other.json")
    np.testing.assert_array_equal(load(renamed).predict(frame), result.labels)
    np.save(tmp_path / "model-rows.npy", result.model.anchors[::-1])
    with pytest.raises(ValueError, match="not the file that was saved"):
        load(renamed)
    (tmp_path / "model-rows.npy").unlink()
    with pytest.raises(FileNotFoundError, match=r"needs model-rows\.npy beside it"):
        load(renamed)


def test_a_border_row_gets_its_nearest_core_row_in_the_fit_too():
    rows = np.array([0, 0.1, 0.2, 0.3, 1.25, 2.1, 2.3, 2.4, 2.5])
    result = segment(rows, method="dbscan", eps=1, min_samples=4, scale="none")
    assert result.labels.tolist() == result.predict(rows).tolist() == [1] * 4 + [0] * 5


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("first", "cells", "respelt"),
    [
        ("900", [f"{n}.250" for n in range(1, 9)], "a,b\n8250,2.0\n1250,2.0\n"),
        ("0,5", [f"{n},250" for n in range(1, 9)], "a,b\n8.250,2.0\n1.250,2.0\n"),
    ],
)
def test_a_model_knows_how_its_numbers_were_spelt(tmp_path, first, cells, respelt):
    def predict(text):
        (tmp_path / "new.csv").write_text(text)
        return load(tmp_path / "model.json").predict(tmp_path / "new.csv").tolist()

    rows = [f"{a};{1 + (i > 4)},5\n" for i, a in enumerate([first, *cells])]
    (tmp_path / "fit.csv").write_text("a;b\n" + "".join(rows))
    result = segment(tmp_path / "fit.csv", 2)
    result.save(tmp_path)
    high_and_low = result.labels[[8, 1]].tolist()
    assert sorted(high_and_low) == [0, 1]
    assert predict((tmp_path / "labels.csv").read_text()) == result.labels.tolist()
    assert predict(f"a;b\n{cells[-1]};2\n{cells[0]};2\n") == high_and_low
    assert predict(respelt) == high_and_low


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_row_of_a_new_file_gets_a_label(tmp_path):
    result = segment(pd.DataFrame({"a": [1, 2, 1, 50, 52], "b": [1, 1, 2, 70, 72]}), 2)
    rows = "Ann,absent,sick\nBo,1,2\n,,\n\nCy,51,70\nDi,2,1\nEd,1,1\nFay\nSource: us\n,,\n"
    (tmp_path / "new.csv").write_text(f"who,a,b\n{rows}")
    assert result.predict(tmp_path / "new.csv").tolist() == [-1, 0, -1, 1, 0, 0, -1]


def test_a_model_keeps_its_codes_and_units(tmp_path):
    frame = pd.DataFrame({"w": [f"{n % 2 * 9 + n / 40}kg" for n in range(40)], "d": 999})
    frame.loc[:9, "d"] = np.arange(10) % 4
    result = segment(frame, 2)
    result.save(tmp_path)
    model = load(tmp_path / "model.json")
    assert model.predict(frame).tolist() == result.labels.tolist()
    with pytest.raises(ValueError, match="needs numbers in kg"):
        model.predict(frame.assign(w="500 g"))


def test_new_rows_that_do_not_fit_are_pointed_out(frame):
    model = load(SAVED)
    with pytest.raises(ValueError, match="needs the column 'spending'"):
        model.predict(frame.drop(columns="spending"))
    with pytest.raises(ValueError, match="'spending' holds text"):
        model.predict(frame.assign(spending="much"))
    with pytest.warns(UserWarning, match="'gold' in data row 1 is new"):
        model.predict(frame.assign(plan="gold"))
    assert model.predict(frame.assign(spending=-50.0)).min() >= 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4}, "newer format version 4"),
        ({"format_version": 1}, "'format_version' is not valid"),
        ({"format": "other"}, "not a centroidal model"),
        ({"centers": [[1, 2]]}, "'centers' is not valid"),
        ({"anchors": [[float("nan")] * 6] * 3}, "'anchors' is not valid"),
        ({"anchor_labels": [0, 1, 7]}, "'anchor_labels' is not valid"),
        ({"features": [{"column": "x"}]}, "'level' is missing"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(SAVED.read_bytes()) | change))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model.json")


def test_any_field_of_the_wrong_kind_and_any_cut_is_refused(tmp_path):
    load(SAVED).save(path := tmp_path / "model.json")
    document, odds = json.loads(path.read_bytes()), ("odd", [[]], {"odd": 1})
    texts = [json.dumps(document | {key: odd}) for key in document for odd in odds]
    for text in [*texts, *(json.dumps(document)[:length] for length in range(0, 900, 50))]:
        path.write_text(text)
        with pytest.raises(ValueError, match=r"damaged|not a centroidal model"):
            load(path)
