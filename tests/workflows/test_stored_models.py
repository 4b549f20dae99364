"""Models saved by release 9e0edf7, with the labels that it gave. Never regenerate them."""

import json
from pathlib import Path

import pytest

from centroidal import load

STORED = Path(__file__).parents[1] / "stored" / "models"
LABELS = json.loads((STORED / "labels.json").read_bytes())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", LABELS)
def test_a_released_model_gives_its_labels_also_when_saved_again(name, tmp_path):
    (table, labels), model = LABELS[name], load(STORED / f"{name}.json")
    assert model.predict(STORED / table).tolist() == labels
    assert (model.baseline, model.recipe) == (None, None)
    model.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert again.predict(STORED / table).tolist() == labels
    stored = json.loads((STORED / f"{name}.json").read_bytes())
    assert list(again.descriptions) == stored["descriptions"]
    assert list(again.names or ()) == (stored["names"] or [])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_released_model_reads_euros_as_the_release_did(tmp_path):
    model = load(STORED / "kmeans.json")
    for name, unit in (("plain.csv", ""), ("euros.csv", " €")):
        (tmp_path / name).write_text(f"年龄,spending\n25,16.918{unit}\n65,150.250{unit}\n", "utf-8")
    assert (
        model.predict(tmp_path / "euros.csv").tolist()
        == model.predict(tmp_path / "plain.csv").tolist()
    )
