import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest

from centroidal import load, segment
from centroidal.cli import main


def customers(n, seed, shares=(0.5, 0.26, 0.24)):
    random = np.random.default_rng(seed)
    group = random.choice(3, n, p=shares)
    return pd.DataFrame(
        {
            "tenure": (12 + 30 * group + random.normal(0, 3, n)).round(),
            "spend": random.lognormal(3, 0.3, n),
            "claims": random.poisson(0.1, n),
            "active": (random.random(n) < 0.98).astype(int),
            "plan": random.choice(["basic", "plus", "pro"], n, p=[0.6, 0.3, 0.1]),
        }
    )


def drifts(model, data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(data)
    return [str(own.message) for own in caught if str(own.message).startswith("drift")]


@pytest.fixture(scope="module")
def fit():
    frame = customers(2000, 0)
    return segment(
        frame, 3, columns=list(frame), method="kmeans", scale="none", names=["A", "B", "C"]
    )


def test_the_fitted_population_gets_no_note(fit):
    assert drifts(fit.model, customers(2000, 0)) == []
    for seed, n in enumerate([1, 2, 5, 10, 30, 100, 1000, 30_000], start=1):
        assert drifts(fit.model, customers(n, seed)) == []


@pytest.mark.slow
@pytest.mark.parametrize(("n_fitted", "k"), [(60, 16), (1000, 4)])
def test_nor_do_many_columns_or_many_rare_values(n_fitted, k):
    def wide(n, seed):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(n, 150))).add_prefix("q")
        return frame.assign(city=[f"c{i}" for i in random.integers(n_fitted // 6, size=n)])

    frame = wide(n_fitted, 0)
    model = segment(frame, k, method="kmeans", columns=list(frame)).model
    for seed, n in enumerate([1, 6, 40, 3000], start=1):
        assert drifts(model, wide(n, seed)) == []


def test_a_segment_that_grew_is_named_with_both_shares(fit, tmp_path, capsys):
    fit.save(tmp_path)
    later = customers(500, 1, (0.27, 0.1, 0.63))
    later.to_csv(tmp_path / "new.csv", index=False)
    notes = drifts(load(tmp_path / "model.json"), later)
    grown = int(np.bincount(fit.labels[customers(2000, 0)["tenure"] > 60]).argmax())
    shares = f"from {fit.shares[grown]:.0%} to {(later['tenure'] > 57).mean():.0%}"
    assert len(notes) == 2
    assert any(f"shares: segment {fit.names[grown]!r} went {shares}" in note for note in notes)
    command = ["predict", *(str(tmp_path / name) for name in ("model.json", "new.csv"))]
    command += ["--out", str(tmp_path / "new")]
    assert main(command) == 0
    assert f"Note: {notes[0]}" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["notes"] == notes


@pytest.mark.parametrize(
    ("column", "cells", "told"),
    [
        ("spend", lambda own: own + 100, r"values of at least [\d.]+ went from \d+% to 100%"),
        ("spend", lambda own: own.where(own.index % 2 > 0), "blanks went from 0% to 50%"),
        ("claims", lambda own: own + own.index % 2, r"values of at least 1 went from \d+% to 5\d%"),
        ("active", lambda own: own.index % 2, "values under 1 went from 2% to 50%"),
        ("plan", lambda own: "pro", r"'pro' went from \d+% to 100%"),
        ("plan", lambda own: "gold", "values new to the model went from 0% to 100%"),
    ],
)
def test_a_column_is_named_with_what_changed(fit, column, cells, told):
    later = customers(400, 2)
    (note,) = drifts(fit.model, later.assign(**{column: cells(later[column])}))
    assert re.fullmatch(rf"drift in column '{column}': {told} of the rows \(PSI [\d.]+\)", note)


def test_shares_can_drift_although_no_column_does():
    random = np.random.default_rng(0)
    corners = 10 * random.integers(2, size=(800, 2))
    model = segment(corners + random.normal(size=(800, 2)), 4, method="kmeans").model
    (note,) = drifts(model, corners[:, [0, 0]] + random.normal(size=(800, 2)))
    assert note.startswith("drift in the segments' shares: segment ")


def test_only_the_worst_columns_get_a_line():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 8)), columns=[*"abcdefgh"])
    notes = drifts(segment(frame, 1).model, frame + np.array([0, 0.05, 0.6, 2, 0.8, 3, 1.3, 0]))
    assert [note.split("'")[1] for note in notes[:3]] == ["f", "d", "g"]
    assert notes[3:] == ["drift in 2 more columns: 'e', 'c'"]


def test_a_weighted_fit_is_compared_by_its_rows():
    frame = customers(600, 0).assign(w=lambda own: np.where(own["tenure"] > 60, 9, 1))
    model = segment(frame, 3, method="kmeans", scale="none", weight="w").model
    assert drifts(model, frame.drop(columns="w")) == []
    assert "unweighted shares" in " ".join(drifts(model, frame[frame["w"] > 1]))


def test_blank_lines_are_no_drift(tmp_path):
    lines = customers(200, 0).to_csv(index=False).splitlines()
    (tmp_path / "gaps.csv").write_text("\n,,,,\n".join(lines))
    for missing in ("median", "drop"):
        model = segment(tmp_path / "gaps.csv", 3, method="kmeans", missing=missing).model
        assert drifts(model, tmp_path / "gaps.csv") == []


def test_the_baseline_and_the_notes_hold_no_cell_and_no_withheld_text(tmp_path):
    frame = customers(40, 0)[["spend"]].assign(who=["Annika", "Bogdan"] * 20)
    segment(frame, 2, method="kmeans", columns=list(frame)).save(tmp_path)
    (edges, _), (no_edges, counts) = load(tmp_path / "model.json").baseline.histograms
    assert (len(edges), no_edges, counts) == (7, (), (0, 20, 20, 0))
    assert not {*edges} & {*frame["spend"]}
    notes = drifts(load(tmp_path / "model.json"), pd.concat([frame] * 5).assign(who="Annika"))
    assert "'(value 1)' went from 50% to 100%" in " ".join(notes)
    assert "Annika" not in " ".join(notes) + (tmp_path / "model.json").read_text()


@pytest.mark.parametrize(
    "change", [{"sizes": [1]}, {"histograms": []}, {"histograms": [[[2, 1], [1] * 4]] * 5}]
)
def test_a_damaged_baseline_is_refused(fit, tmp_path, change):
    fit.model.save(path := tmp_path / "model.json")
    document = json.loads(path.read_bytes())
    document["baseline"] |= change
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="'baseline' is not valid"):
        load(path)
