import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from centroidal.workflows.model import load
from centroidal.workflows.segment import segment

# Written by the first release. Never regenerate it: later releases must still open it.
SAVED = Path(__file__).with_name("model_version_1.json")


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


def test_a_model_from_the_first_release_still_opens():
    model = load(SAVED)
    new = {"年龄": [24, 44, 67, 25], "spending": [20, 50, 150, None]}
    labels = model.predict(pd.DataFrame(new | {"plan": ["basic", "plus", "it's; pro", "basic"]}))
    assert [model.names[label] for label in labels] == ["young", "middle", "old", "young"]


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
        ({"format_version": 3}, "newer format version 3"),
        ({"format": "other"}, "not a centroidal model"),
        ({"centers": [[1, 2]]}, "'centers' is not valid"),
        ({"anchors": [[float("nan")] * 5] * 3}, "'anchors' is not valid"),
        ({"anchor_labels": [0, 1, 7]}, "'anchor_labels' is not valid"),
        ({"features": [{"column": "x"}]}, "'level' is missing"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(SAVED.read_bytes()) | change))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model.json")


def test_any_field_of_the_wrong_kind_and_any_cut_is_refused(tmp_path):
    path, document = tmp_path / "model.json", json.loads(SAVED.read_bytes())
    texts = [json.dumps(document | {key: odd}) for key in document for odd in ("odd", [[]], {})]
    for text in [*texts, *(json.dumps(document)[:length] for length in range(0, 900, 50))]:
        path.write_text(text)
        with pytest.raises(ValueError, match=r"damaged|not a centroidal model"):
            load(path)
