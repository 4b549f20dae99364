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
    model.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert again.predict(STORED / table).tolist() == labels
    stored = json.loads((STORED / f"{name}.json").read_bytes())
    assert list(again.descriptions) == stored["descriptions"]
    assert list(again.names or ()) == (stored["names"] or [])
