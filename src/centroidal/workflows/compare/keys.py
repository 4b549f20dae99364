"""The column that says who a row is, and the rows of two runs paired by it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from centroidal.runtime.wording import counted, option
from centroidal.sources.database import Database, new_cursor, sql_text
from centroidal.tables.blanks import trimmed
from centroidal.tables.notes import Note, excerpt
from centroidal.tables.spelling import MISSING_MARKERS, name_words
from centroidal.tables.table import Origin, Table, TableError, claim_name
from centroidal.tables.typed import as_text_table
from centroidal.tables.workspace import Workspace
from centroidal.workflows.compare.runs import Run, unguarded
from centroidal.workflows.prepare.non_measurements import is_named_as_identifier
from centroidal.workflows.prepare.roles import Names, find_one_column, listed
from centroidal.workflows.rfm.customers import MEASURES

# It says where a row stood, and next month somebody else stands there.
_POSITION = re.compile(r"unnamed \d+|index|idx|row(?: .*)?|序[号號]")


def find_key(old: Run, new: Run, request: str | int | None) -> tuple[int, int]:
    """Its column in each run. Without a `request`, the one identifier that has no repeats."""
    if request is not None:
        return _requested(old, request), _requested(new, request)
    find = Names(new.columns).find
    shared = {i: other for i, name in enumerate(old.columns) if (other := find(name)) is not None}
    if not shared:
        raise ValueError(f"{old.title} and {new.title} share no column to match their rows by")
    named = [i for i in shared if _is_identifier(old.columns, i)]
    rivals = named if len(named) > 1 else []
    unique = [i for i in rivals if not (_has_repeats(old, i) or _has_repeats(new, shared[i]))]
    if len(likely := unique or named) == 1:
        return likely[0], shared[likely[0]]
    choices = listed([old.columns[i] for i in likely or shared])
    raise ValueError(f"give {option('key')}, the column that says who a row is: one of {choices}")


def _requested(run: Run, request: str | int) -> int:
    try:
        return find_one_column(run.columns, "key", request)
    except TableError as error:
        raise ValueError(f"{run.title}: {error}") from error


def _is_identifier(columns: Sequence[str], index: int) -> bool:
    if tuple(columns[1:4]) == MEASURES:  # a run of `rfm`
        return index == 0
    words = name_words(columns[index])
    return is_named_as_identifier(words) and not _POSITION.fullmatch(words)


def _keys(run: Run, column: int) -> str:
    """A relation of each `row` and its `key`, which is NULL for a gap or a total."""
    texts = f"SELECT row, {trimmed(unguarded('cell'))} AS text FROM {run.table.stacked([column])}"
    gaps = ", ".join(map(sql_text, sorted(MISSING_MARKERS)))
    totals = [-1, *run.table.summary_rows]
    # A gap among whole numbers makes pandas write 17850 as 17850.0.
    return rf"""(SELECT row, CASE
        WHEN lower(text) IN ({gaps}) OR row IN {totals} THEN NULL
        WHEN suffix(text, '.0') THEN regexp_replace(text, '^([0-9]+)\.0$', '\1')
        ELSE text END AS key FROM ({texts}))"""


def _has_repeats(run: Run, column: int) -> bool:
    query = f"SELECT hash(key) AS code FROM {_keys(run, column)} WHERE key IS NOT NULL"
    (codes := run.table.fetch(query)["code"]).sort()
    return bool((codes[1:] == codes[:-1]).any())


def pair_rows(old: Run, new: Run, columns: tuple[int, int], space: Workspace) -> Table:
    """Each key with its old and its new cluster, or blank: in the old order, then the new keys."""
    database, name = space.open_database(3), old.columns[columns[0]]
    notes = [
        *_load(old, columns[0], database, "earlier", space),
        *_load(new, columns[1], database, "later", space),
    ]
    database.execute("""
        CREATE TABLE typed AS SELECT key AS c0, earlier.cluster AS c1, later.cluster AS c2
        FROM earlier FULL JOIN later USING (key) ORDER BY earlier.row NULLS LAST, later.row;
        DROP TABLE earlier; DROP TABLE later""")
    if not database.execute("SELECT count(c1 + c2) FROM typed").fetchall()[0][0]:
        raise ValueError(f"{old.title} and {new.title} share no value of {excerpt(name)}")
    taken = {name.casefold()}
    header = [name, *(claim_name(f"{side}_cluster", taken) for side in ("old", "new"))]
    table = as_text_table(database, space, header, Origin("DuckDB", True))
    return replace(table, notes=tuple(notes))


def _load(run: Run, column: int, database: Database, target: str, space: Workspace) -> list[Note]:
    """Copy its keys and clusters into the table `target`. Raises if a key is repeated."""
    name, file = excerpt(run.columns[column]), space.folder / f"{target}.parquet"
    with new_cursor(run.table.database) as cursor:  # Each table has a database of its own.
        cursor.register("labels", {"cluster": np.asarray(run.labels)})
        rows = f"FROM {_keys(run, column)} POSITIONAL JOIN labels WHERE key IS NOT NULL"
        cursor.execute(f"COPY ({rows}) TO {sql_text(str(file))} (FORMAT parquet)")
    database.execute(f"CREATE TABLE {target} AS FROM read_parquet(?)", [str(file)])
    file.unlink()
    repeats = f"SELECT key, count(*) FROM {target} GROUP BY key HAVING count(*) > 1"
    for key, count in database.execute(f"{repeats} ORDER BY min(row) LIMIT 1").fetchall():
        raise ValueError(
            f"{run.title}: {name} is {excerpt(key)} in {count:,} rows; "
            f"{option('key')} must be a column that has no repeats"
        )
    n_gaps = run.table.n_rows - len(database.table(target))
    return [Note(f"{run.title}: left out {counted(n_gaps, 'row')} with no {name}")] * bool(n_gaps)
