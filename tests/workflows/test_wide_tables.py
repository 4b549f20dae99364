"""Many columns are queried together, and each still gets its own reading."""

import numpy as np
import pandas as pd
import pytest

from centroidal import segment
from centroidal.tables import table as table_module
from centroidal.tables import workspace
from centroidal.tables.reading import read_table


def wide_frame(n_sets):
    random, columns = np.random.default_rng(0), {}
    for i in range(n_sets):
        x = random.normal(20 * (np.arange(40) % 2) + 30)
        columns[f"x{i}"] = [*x[:-1].round(2), f"lost{i}"]
        columns[f"weight{i}"] = [f"{value:.1f} {'kg' if i % 2 else 'cm'}" for value in x]
        columns[f"price{i}"] = [f"1,{value * 10:03.0f}" if value > 40 else "950" for value in x]
        columns[f"ref{i}"] = [f"{value:04.0f}" for value in x]
        columns[f"colour{i}"] = np.roll(["red", "blue", "blue", "NA"] * 10, i)
        columns[f"seller{i}"] = np.roll(["Ann Lee", "Bob Ray"] * 20, i)
    return pd.DataFrame(columns)


def outcome(source, folder, **options):
    result = segment(source, 2, **options)
    result.save(folder)
    return result.columns, result.notes, {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("columns", [None, ["x0", "colour1", "seller0", "seller1", "weight1"]])
def test_a_column_is_read_the_same_alone_and_among_others(tmp_path, monkeypatch, columns):
    wide_frame(3).to_csv(path := tmp_path / "wide.csv", index=False)
    together = outcome(path, tmp_path / "a", columns=columns)
    monkeypatch.setattr(table_module, "_STACKED_CELLS", 1)
    assert outcome(path, tmp_path / "b", columns=columns) == together
    if not columns:
        reasons = [column.reason for column in together[0][:6]]
        assert reasons == ["numeric", "numeric", "numeric", "identifier", "text", "text"]


@pytest.mark.slow
@pytest.mark.parametrize("as_file", [True, False])
def test_more_columns_take_no_more_queries(tmp_path, monkeypatch, as_file):
    def logging(connect=workspace.connect, **settings):
        return connect(**settings).execute("CALL enable_logging('QueryLog')")

    def n_queries(table):
        return table.database.execute("SELECT count(*) FROM duckdb_logs").fetchone()[0]

    monkeypatch.setattr(workspace, "connect", logging)
    counts = []
    for n_sets in (2, 12):
        source = wide_frame(n_sets)
        if as_file:
            source.to_csv(source := tmp_path / "wide.csv", index=False)
        fitted, new = read_table(source), read_table(source)
        segment(fitted, 2).save(tmp_path / "out")
        segment(fitted, 2, columns=fitted.names).model.label(new)
        counts.append((n_queries(fitted), n_queries(new)))
    assert counts[0] == counts[1] > (0, 0)
