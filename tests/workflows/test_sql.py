"""score.sql gives the labels of `predict` in SQLite, DuckDB and (slow) PostgreSQL."""

import csv
import io
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from centroidal import segment
from centroidal.workflows.explain.sql.dialects import DIALECTS, PORTABLE, check_dialect
from centroidal.workflows.explain.sql.scoring import scoring_sql
from centroidal.workflows.explain.sql.syntax import name

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SQL_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN"}
ODD_NAME, ODD_LEVEL = 'it\'s "x"; */ --\n\\', "it's'); -- \\"


def created(frame):
    types = (f"{name(c)} {SQL_TYPES.get(frame[c].dtype.kind, 'TEXT')}" for c in frame)
    return f"CREATE TABLE data ({', '.join(types)})"


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def in_sqlite(query, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(created(frame))
        marks = ", ".join("?" * frame.shape[1])
        database.executemany(f"INSERT INTO data VALUES ({marks})", records(frame))
        found = database.execute(query)
        return [column[0] for column in found.description], found.fetchall()


def in_duckdb(query, frame):
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(created(frame))
        database.from_df(frame).insert_into("data")
        found = database.execute(query)
        return [column[0] for column in found.description], found.fetchall()


def in_postgres(psql, query, frame):
    rows = frame.to_csv(index=False, header=False, na_rep="NULL!")
    load = f"{created(frame)}; COPY data FROM STDIN (FORMAT csv, NULL 'NULL!');\n{rows}\\.\n"
    script = f"BEGIN; SET jit = off; {load}{query}ROLLBACK;".encode()
    done = subprocess.run(psql, input=script, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[:1000]
    header, *found = csv.reader(io.StringIO(done.stdout.decode(), newline=""))
    return header, found


@pytest.fixture(scope="session")
def psql():
    """The command that talks to a server of our own."""
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    programs = on_path or sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    tools, user = programs[-1].parent, "nobody" if os.geteuid() == 0 else None  # It refuses root.
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, check=True, user=user, cwd=folder, capture_output=True)
        run([tools / "initdb", "-D", "db", "-U", "test", "-A", "trust", "-E", "UTF8", "-N"])
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run([tools / "pg_ctl", "-D", "db", "-l", "log", "-o", options, "-w", "start"])
        address = f"host=127.0.0.1 port={port} user=test dbname=postgres client_encoding=UTF8"
        yield [tools / "psql", "-Xq", "--csv", "-v", "ON_ERROR_STOP=1", address]
        run([tools / "pg_ctl", "-D", "db", "-m", "immediate", "stop"])


@pytest.fixture(params=["sqlite", "duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
def score(request):
    """From a query and a frame to the frame's labels."""
    run = {"sqlite": in_sqlite, "duckdb": in_duckdb}.get(request.param)
    run = run or partial(in_postgres, request.getfixturevalue("psql"))

    def labels(query, frame, added="cluster"):
        frame = frame.assign(position=np.arange(len(frame)))
        header, rows = run(query, frame)
        assert header == [*frame.columns, added]
        return [label for _, label in sorted((int(row[-2]), int(row[-1])) for row in rows)]

    return labels


def clean(seed, n=240):
    """Groups that overlap, so that a small error changes a label."""
    random = np.random.default_rng(seed)
    group, shared = random.integers(3, size=n), random.normal(size=n)

    def pick(*values):
        drawn = np.where(random.random(n) < 0.5, group, random.integers(len(values), size=n))
        return np.array(values)[drawn % len(values)]

    return pd.DataFrame(
        {
            "age": (40 + 6 * group + 5 * shared + random.normal(0, 3, n)).round().astype(int),
            ODD_NAME: (shared * (1 + group) + random.normal(size=n)).round(3),
            "income": random.lognormal(8 + group / 2 + shared / 2, 1).round(2),
            "label": (random.normal(size=n) - group - shared).round(2),
            "member": pick(0, 1),
            "active": pick(True, False),
            "size": pick("Small", "Large", "Medium", ODD_LEVEL),
            "city": pick("Zürich", "Москва", "Évry"),
            "brew": pick("zorblat", "quixling", "ßärgrün", "鑫淼"),
            "mood": pick("1 - Glum", "2 - Meh", "3 - Perky", "4 - Elated"),
        }
    )


def dirty(seed, strays=()):
    """As text. The first row is empty, and the last rows are copies."""
    random, frame = np.random.default_rng(seed), clean(seed).astype(str).astype(object)
    gaps = ["", " ", None, "N/A", " null ", "?", "-77", "refused"]
    changes = [str.upper, str.lower, " {}\t".format, "\xa0{}".format]
    for column in frame:
        for row in np.flatnonzero(random.random(len(frame)) < 0.15):
            frame.loc[row, column] = random.choice(changes)(frame.loc[row, column])
        rows = np.flatnonzero(random.random(len(frame)) < (0.25 if strays else 0.04))
        frame.loc[rows, column] = random.choice(np.array([*gaps, *strays], object), len(rows))
    frame.loc[0], frame.loc[1:2, "size"], frame.loc[3:9, "age"] = "", "Tiny", "999"
    return pd.concat([frame, frame[-5:]], ignore_index=True)


STRAYS = (
    "other",
    "zorblta",
    "1.2.3",
    "e5",
    "1e",
    ".",
    "+-3",
    "2.5e1",
    "5",
    "-.5",
    "1e-400",
    "x" * 99,
)
METHODS = {
    "kmeans": {"method": "kmeans"},
    "cosine": {"metric": "cosine", "trim": 0.05},
    "manhattan": {"metric": "manhattan", "missing": "zero"},
    "minkowski": {"metric": "minkowski", "p": 3.5, "scale": "minmax"},
    "trimmed": {"trim": 0.1, "missing": "drop"},
    "kmedoids": {"method": "kmedoids"},
    **{kind: {"covariance": kind} for kind in ("tied", "full", "diag", "spherical")},
    "filled": {"covariance": "full", "missing": "median"},
}


@cache
def fitted(method):
    columns = {"columns": list(range(1, 11)), "show": ["size"]}
    return segment(dirty(0), 4, na=["-77", "Refused"], **columns, **METHODS[method])


def check(score, result, frame):
    expected = result.predict(frame).tolist()
    assert len(set(expected)) > 1
    assert score(scoring_sql(result), frame) == expected


def test_the_dirty_table_needs_every_kind_of_preparation():
    features = fitted("tied").model.features
    for trait in ("log_unit", "codes", "na", "pair", "answers", "digest", "is_pool"):
        assert any(getattr(feature, trait) for feature in features), trait


@pytest.mark.sampled
@pytest.mark.parametrize("method", METHODS)
def test_labels_are_those_of_predict(score, method):
    check(score, fitted(method), pd.concat([dirty(0), dirty(1, STRAYS)], ignore_index=True))


def test_columns_may_be_stored_as_numbers_and_booleans(score):
    frame = clean(2)
    frame.loc[::7, "income"], frame.loc[5, "age"] = np.nan, 2**32
    check(score, fitted("tied"), frame)


def test_booleans_stand_for_yes_and_no_and_for_flags(score):
    frame = clean(3)[["age", "member", "active"]]
    result = segment(frame.assign(active=np.where(frame.active, "Yes", "No")), 5, method="kmeans")
    assert score(scoring_sql(result), frame.astype({"member": bool})) == result.labels.tolist()


def test_numbers_may_be_categories(score):
    codes = np.random.default_rng(0).choice(["007", "1.50", "12"], 240)
    frame = clean(3)[["age"]].assign(grade=codes)
    result = segment(frame, 4, method="kmeans", categorical=["grade"])
    assert score(scoring_sql(result), frame.astype({"grade": float})) == result.labels.tolist()


@pytest.mark.sampled
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("width", [6, 43])
def test_ties_fall_as_in_predict(score, metric, width):
    cells = np.random.default_rng(0).integers(1, 4, (200, 1)).repeat(width, axis=1)
    frame = pd.DataFrame(np.random.default_rng(1).permuted(cells, axis=0)).add_prefix("q")
    check(score, segment(frame, 6, method="kmedoids", metric=metric), frame)


@pytest.mark.parametrize("method", ["kmeans", "mixture"])
def test_coordinates(score, method):
    random = np.random.default_rng(0)
    places = {"latitude": random.normal(55, 8, 200), "longitude": random.normal(0, 15, 200) % 360}
    frame = pd.DataFrame(places | {"age": random.normal(40, 9, 200)})
    frame["longitude"] -= 180
    result = segment(frame, 4, method=method)
    assert result.model.globes
    check(score, result, frame.mask(random.random(frame.shape) < 0.2))


def test_marks_and_units(score):
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.uniform(-900, 4000, (200, 3)).round(2), columns=list("abc"))
    european = str.maketrans(",.", ".,")
    frame = pd.DataFrame(
        {
            "a": [f"${x:,.0f}" if x > 0 else f"(${-x:,.2f})" for x in numbers.a],
            "b": [f"{x:,.{i % 3}f} EUR".translate(european) for i, x in enumerate(numbers.b)],
            "c": [f"{x / 1000:.{2 + i % 2}f}".translate(european) for i, x in enumerate(numbers.c)],
        }
    )
    result = segment(frame, 6, method="kmeans")
    check(score, result, frame)
    check(score, result, numbers.assign(c=(numbers.c / 1000).round(3)))


def test_floors(score):
    frame = clean(0)[["age", "label"]]
    result = segment(frame, 5, method="kmeans")
    features = tuple(replace(f, floor=f.center) for f in result.model.features)
    check(score, replace(result, model=replace(result.model, features=features)), frame)


def test_a_mixture_of_categories_alone(score):
    frame = dirty(0)[["size", "city", "active"]]
    check(score, segment(frame, 3, method="mixture"), frame)


def test_other_methods_apply_the_rules_and_say_how_well_they_agree(score):
    result = segment(dirty(0), 4, method="hierarchical")
    query = scoring_sql(result)
    stated = float(re.search(r"([\d.]+)%", query)[1])
    assert 50 < stated <= 100 * np.mean(score(query, dirty(0)) == result.labels) < stated + 0.1


def test_a_fitted_column_named_cluster_stays(score):
    frame = clean(0)[["age", "income"]].set_axis(["Cluster", "row_key"], axis=1).assign(id=1)
    result = segment(frame, 3, method="kmeans")
    assert score(scoring_sql(result), frame, "cluster_2") == result.labels.tolist()


def test_withheld_and_rare_texts_stay_out():
    query = scoring_sql(fitted("kmeans")).casefold()
    assert "'small'" in query
    for text in ("zorblat", "quixling", "ärgrün", "鑫淼", "perky", "tiny"):
        assert text not in query


def test_a_vector_is_read_from_a_column_for_each_entry(score):
    vectors = np.random.default_rng(0).normal(size=(60, 5))
    result = segment(pd.DataFrame({"e": list(vectors)}), 3, columns=["e"], method="kmeans")
    frame = pd.DataFrame(vectors, columns=[f"e[{i}]" for i in range(5)])
    assert score(scoring_sql(result), frame) == result.labels.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["kmeans", "mixture"])
def test_wide_tables(score, method):
    random = np.random.default_rng(0)
    cells = random.normal(size=(16, 160))[np.arange(800) % 16] + random.normal(size=(800, 160))
    result = segment(pd.DataFrame(cells).add_prefix("c"), 16, method=method)
    frame = pd.DataFrame(random.normal(size=(30, 160))).add_prefix("c")
    check(score, result, frame.mask(random.random(frame.shape) < 0.01))


@pytest.mark.slow
def test_a_model_too_wide_for_a_query_gets_its_rules(score):
    cells = np.random.default_rng(0).normal(size=(40, 1550)) + 9 * (np.arange(40) % 2)[:, None]
    result = segment(frame := pd.DataFrame(cells).add_prefix("c"), 2, method="kmeans")
    query = scoring_sql(result)
    assert "too large" in query
    assert score(query, frame[re.findall(r'"(c\d+)"', query)[:1]]) == result.labels.tolist()


@cache
def with_odd_texts():
    return segment(clean(0)[[ODD_NAME, "size", "mood"]], 2, method="mixture", show=["size"])


@pytest.mark.sampled
@pytest.mark.parametrize("dialect", sorted({*DIALECTS} - {*PORTABLE}))
def test_a_translation_parses_and_keeps_names_whole(dialect):
    import sqlglot

    (tree,) = sqlglot.parse(scoring_sql(with_odd_texts(), dialect), read=dialect)
    assert ODD_LEVEL in {text.name for text in tree.find_all(sqlglot.exp.Literal)}
    assert ODD_NAME[:-1] in "".join(c.name for c in tree.find_all(sqlglot.exp.Column))


@pytest.mark.parametrize("dialect", ["bigquery", "mysql"])
def test_a_translation_gives_the_same_labels_once_translated_back(dialect):
    import sqlglot

    frame = dirty(0)[["age", "income", "city"]]
    result = segment(frame, 3, method="mixture")
    (query,) = sqlglot.transpile(scoring_sql(result, dialect), read=dialect, write="duckdb")
    _, rows = in_duckdb(query, frame.reset_index())
    assert [row[-1] for row in sorted(rows)] == result.labels.tolist()


def test_dialects_are_checked_by_name():
    assert [check_dialect(x) for x in (None, "SQLite", "BigQuery")] == [None, None, "bigquery"]
    with pytest.raises(ValueError, match=r"must be one of .*snowflake.*'excel'"):
        scoring_sql(fitted("kmeans"), "excel")


def test_sqlglot_is_imported_only_to_translate(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert scoring_sql(fitted("kmeans"), "postgres") == scoring_sql(fitted("kmeans"))


def test_none_as_an_answer_is_scored_like_any_other():
    frame = pd.DataFrame({"q": ["有"] * 30 + ["无"] * 20, "r": ["mild"] * 30 + ["None"] * 20})
    result = segment(frame, 2, method="kmeans")
    header, rows = in_sqlite(result.sql(), frame)
    scored = {(row[0], row[header.index("cluster")]) for row in rows}
    assert scored == {("有", 0), ("无", 1)}
    assert result.model.predict(frame).tolist() == [0] * 30 + [1] * 20
