import json

import numpy as np
import pytest

from centroidal.cli import main


@pytest.fixture
def cluster(tmp_path, capsys):
    def run(X, *options):
        np.savetxt(tmp_path / "rows.csv", X, "%.5f", ",", header="x,y", comments="")
        assert main(["cluster", str(tmp_path / "rows.csv"), "--out", str(tmp_path), *options]) == 0
        return capsys.readouterr().out

    return run


def test_k_is_chosen_by_default(cluster):
    X = np.random.default_rng(0).normal(size=(300, 2)) + np.tile([[0, 0], [9, 0], [4, 9]], (100, 1))
    assert "k=3 is a clear choice" in cluster(X)
    answer = json.loads(cluster(X, "-k", "auto", "--max-clusters", "5", "--json"))
    assert (answer["k"], answer["sizes"]) == (3, [100, 100, 100])
    assert answer["choice"]["natural_clusters"]
    assert [row["k"] for row in answer["choice"]["table"]] == [1, 2, 3, 4, 5]


def test_noise_is_segmented_and_marked(cluster):
    X = np.random.default_rng(0).random((500, 2))
    assert "No natural clusters" in cluster(X)
    answer = json.loads(cluster(X, "--json"))
    assert (answer["choice"]["k"], answer["choice"]["natural_clusters"]) == (1, False)
    assert answer["k"] == answer["choice"]["runner_up"] > 1
