"""`--method mixture`: categories, gaps, probabilities and the saved model."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from centroidal import load, report, segment
from centroidal.cli import main

ANSWERS = list("abcdef")


def people(n_rows=600):
    """Three groups, which differ in two numbers and six answers. A tenth of the cells are blank."""
    random, truth = np.random.default_rng(0), np.arange(n_rows) % 3
    numbers = random.normal(size=(n_rows, 2)) + np.array([[0, 0], [4, 0], [0, 4]])[truth]
    table = pd.DataFrame(numbers.round(3), columns=["x", "y"])
    for name in ANSWERS:
        codes = np.where(random.random(n_rows) < 0.8, truth, random.integers(3, size=n_rows))
        table[name] = np.array(["no", "maybe", "yes"])[codes]
    return table.mask(random.random(table.shape) < 0.1), truth


@pytest.mark.sampled
@pytest.mark.parametrize("columns", [ANSWERS, ["a", "x", "b", "y"], ["x", "y", *ANSWERS]])
@pytest.mark.parametrize("covariance", [None, "full", "spherical"])
def test_groups_are_found_and_the_model_gives_them_again(columns, covariance, tmp_path):
    table, truth = people()
    result = segment(table, columns=columns, method="mixture", covariance=covariance)
    assert result.k == 3
    assert adjusted_rand_score(result.labels, truth) > 0.9
    assert result.settings == {"covariance": covariance or "tied"}
    result.save(tmp_path)
    assert_array_equal(load(tmp_path / "model.json").predict(table), result.labels)
    shares = pd.DataFrame(result.centers, columns=result.feature_names).filter(like="a = ")
    assert_allclose(shares.sum(axis=1), 1)


def test_gaps_and_unseen_values_are_left_out_of_the_likelihood(tmp_path, capsys):
    table, _ = people()
    table.to_csv(file := tmp_path / "people.csv", index=False)
    options = ["--method", "mixture", "-k", "3", "--verbose", "--columns", "x", "y", "a"]
    assert main(["cluster", str(file), "--out", str(tmp_path / "fit"), *options]) == 0
    assert "missing cells not counted" in capsys.readouterr().out
    assert "How surely each row belongs" in (tmp_path / "fit/report.html").read_text("utf-8")
    fitted = pd.read_csv(tmp_path / "fit/labels.csv")
    assert list(fitted)[-4:] == ["cluster", "distance", "probability", "note"]
    assert set(fitted.note[table.x.isna() & table.y.notna() & table.a.notna()]) == {
        "missing, not counted: x"
    }

    new = pd.DataFrame(
        {"x": [2, 2, 2, None], "y": [0, 0, 0, 4], "a": [None, "perhaps", "no", None]}
    )
    pd.concat([table, new]).to_csv(file, index=False)
    model = tmp_path / "fit/model.json"
    assert main(["predict", str(model), str(file), "--out", str(tmp_path / "new")]) == 0
    found = pd.read_csv(tmp_path / "new/labels.csv").probability.to_numpy()
    assert_array_equal(found[:600], fitted.probability)
    assert found[600] == found[601] < found[602]

    saved = json.loads(model.read_text("utf-8"))
    y, own = saved["features"][1], saved["parameters"]
    apart = (4 - y["center"]) / y["scale"] - np.array(own["means"])[:, 1]
    joint = own["weights"] * np.exp(-(apart**2) / own["covariances"][0][1][1] / 2)
    assert_allclose(found[603], joint.max() / joint.sum(), atol=1e-6)
    assert segment(tmp_path / "fit/labels.csv", 2).feature_names == segment(table, 2).feature_names


def test_gaps_are_filled_on_request():
    table, _ = people()
    asked = segment(table, 3, method="mixture", missing="median", scale="none")
    filled = table[["x", "y"]].dropna(how="all").fillna(table[["x", "y"]].median())
    by_hand = segment(filled, 3, method="mixture", scale="none")
    assert_allclose(asked.probabilities[filled.index], by_hand.probabilities)


def test_a_small_limit_gives_the_same_segments():
    table, _ = people(20_000)
    options = {"columns": ["x", "y", "a"], "method": "mixture"}
    whole, streamed = (segment(table, 3, memory_limit=x, **options) for x in (None, "1MB"))
    assert_array_equal(whole.labels, streamed.labels)
    assert_allclose(whole.probabilities, streamed.probabilities, atol=1e-9)


def test_a_scale_of_few_steps_does_not_split_by_its_values():
    answers = np.random.default_rng(0).normal(3, 1, (1000, 3)).round()
    result = segment(answers, method="mixture", covariance="diag")
    assert result.choice.k == 1
    assert "No natural clusters" in report.render_report(result)


def test_the_curve_of_the_earth_makes_no_segments():
    random = np.random.default_rng(0)
    north, east = random.normal([40, 41] * 100, 0.1), random.normal(179.9, 0.3, 200)
    places = pd.DataFrame({"lat": north, "lon": (east + 180) % 360 - 180})
    places.loc[3, "lon"] = np.nan
    result = segment(places, method="mixture")
    assert_allclose(sorted(result.centers.tolist()), [[40, 179.9], [41, 179.9]], atol=0.06)


def test_a_component_without_rows_is_no_segment():
    result = segment(np.repeat([[0.5, 1], [7.5, 3]], 20, axis=0), 4, method="mixture")
    assert result.sizes.tolist() == [20, 20]
    assert any("left out 2 components" in note for note in result.notes)


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": 7},
        {"kind": [1]},
        {"weights": [1, 1, 1]},
        {"means": [[0]]},
        {"factors": [[[0] * 2] * 2]},
    ],
)
def test_damaged_parameters_are_refused(damage, tmp_path):
    segment(people()[0], 3, method="mixture").model.save(path := tmp_path / "model.json")
    saved = json.loads(path.read_text("utf-8"))
    path.write_text(json.dumps(saved | {"parameters": saved["parameters"] | damage}))
    with pytest.raises(ValueError, match="is damaged"):
        load(path)


@pytest.mark.parametrize("options", [{"metric": "cosine"}, {"covariance": "round"}, {"trim": 0.1}])
def test_options_that_do_not_apply_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        segment(people()[0], method="mixture", **options)
