"""A run's own output, handed back to the command."""

import subprocess
import sys

import numpy as np
import pytest

from centroidal import load, rfm, segment


@pytest.fixture
def first(tmp_path):
    random = np.random.default_rng(0)
    lines = [f"{['+VIP', 'basic'][i % 2]},{9 * (i % 2) + random.normal():.3f}" for i in range(40)]
    (tmp_path / "rows.csv").write_text("\n".join(["group,=x", *lines]))
    result = segment(tmp_path / "rows.csv", 2, columns=["group", "=x"])
    result.save(tmp_path)
    return result


def test_the_model_reads_its_guarded_labels_file(first, tmp_path):
    labels = load(tmp_path / "model.json").predict(tmp_path / "labels.csv")
    np.testing.assert_array_equal(labels, first.labels)


@pytest.mark.usefixtures("first")
def test_earlier_results_are_not_features(tmp_path):
    assert list(segment(tmp_path / "labels.csv", 2).rows.columns) == ["group", "'=x"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdin")
@pytest.mark.usefixtures("first")
def test_redirected_input_is_not_overwritten(tmp_path):
    command = [sys.executable, "-m", "centroidal", "cluster", "-", "--out", tmp_path]
    with (tmp_path / "labels.csv").open() as file:
        done = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert "would overwrite the input" in done.stderr


def test_an_rfm_model_takes_monetary_despite_a_refund(tmp_path):
    random = np.random.default_rng(0)
    lines = [
        f"c{random.integers(60)},2024-03-{random.integers(1, 29):02},{random.lognormal(3, 2):.2f}"
        for _ in range(300)
    ]
    lines += ["owed,2024-03-01,5", "owed,2024-03-02,-90"]
    (tmp_path / "sales.csv").write_text("\n".join(["customer,date,amount", *lines]))
    result = rfm(tmp_path / "sales.csv", 3)
    result.save(tmp_path)
    names = ["recency", "frequency", "monetary"]
    table = np.column_stack([result.customers[name] for name in names])
    np.savetxt(tmp_path / "new.csv", table, "%.2f", ",", header=",".join(names), comments="")
    labels = load(tmp_path / "model.json").predict(tmp_path / "new.csv")
    np.testing.assert_array_equal(labels, result.labels)
