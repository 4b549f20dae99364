import csv
import json

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons

from centroidal.cli import main

NOISE = np.random.default_rng(0).normal(size=(200, 2))
TWO = NOISE + np.tile([[20, 0], [0, 20]], (100, 1))


@pytest.fixture
def cluster(tmp_path, capsys):
    def run(X, options):
        np.savetxt(tmp_path / "rows.csv", X, "%.5f", ",", header="x,y", comments="")
        command = ["cluster", str(tmp_path / "rows.csv"), "--out", str(tmp_path), "--json"]
        if main([*command, *options.split()]):
            return capsys.readouterr().err
        with (tmp_path / "labels.csv").open(encoding="utf-8-sig") as file:
            return json.loads(capsys.readouterr().out), list(csv.DictReader(file))

    return run


@pytest.mark.sampled
@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "hierarchical", "dbscan", "hdbscan"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "Manhattan", "minkowski -p 3"])
def test_every_method_and_metric_finds_two_groups(cluster, method, metric):
    answer, rows = cluster(TWO, f"--method {method} --metric {metric}")
    assert answer["k"] == 2
    assert len({(row["cluster"], i % 2) for i, row in enumerate(rows) if row["distance"]}) == 2
    np.testing.assert_allclose(sorted(answer["centers"]), [[0, 20], [20, 0]], atol=2.5)


def test_trimmed_rows_are_marked(cluster):
    answer, rows = cluster(np.vstack([TWO, [[90, 90], [-70, 60]]]), "-k 2 --trim 0.01")
    assert (answer["sizes"], answer["left_out"]) == ([100, 100], 2)
    assert [(row["cluster"], row["distance"]) for row in rows[-2:]] == [("-1", "")] * 2
    assert "trimmed" in rows[-1]["note"]


@pytest.mark.parametrize(
    "options",
    [
        "--method dbscan",
        "--method hdbscan",
        "--method hierarchical --linkage single --threshold 0.25",
        "--method hierarchical --linkage single",
    ],
)
def test_shapes(cluster, options):
    X, truth = make_moons(400, noise=0.03, random_state=0)
    _, rows = cluster(X, options)
    pairs = {
        (row["cluster"], side) for row, side in zip(rows, truth, strict=True) if row["distance"]
    }
    assert len(pairs) == len(dict(pairs)) == 2


def test_single_linkage_counts_rings_and_is_not_misled_by_strays(cluster):
    rings, _ = make_circles(400, noise=0.03, factor=0.4, random_state=0)
    single = "--method hierarchical --linkage single"
    assert cluster(rings, single)[0]["sizes"] == [200, 200]
    assert cluster(np.vstack([rings, [[3, 3], [-2, 2]]]), single)[0]["sizes"] == [200, 200, 1, 1]
    assert "no clear gap" in cluster(NOISE, single)[0]["notes"][0]
    assert cluster(rings, f"{single} --max-clusters 1")[0]["k"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method dbscan -k 2", "-k does not apply"),
        ("--method hdbscan --min-cluster-size 1", "--min-cluster-size must be"),
        ("--method hdbscan --min-cluster-size 150", "0 separate groups"),
        ("--method hdbscan --min-samples 999", "lower --min-samples"),
        ("--method kmeans --eps 1", "--eps does not apply"),
        ("--metric minkowski", "go together"),
        ("--trim 2", "trim must be a share"),
        ("--method hierarchical -k 2 --threshold 1", "not both"),
        ("--method dbscan --eps 1e-9", "all would be noise"),
    ],
)
def test_options_that_do_not_fit_are_named(cluster, options, message):
    assert message in cluster(TWO, options)
