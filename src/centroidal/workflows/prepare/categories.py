"""Text columns with few distinct values, as columns of ones and zeros."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.blanks import trimmed
from centroidal.tables.spelling import MISSING_MARKERS
from centroidal.tables.table import Table, builtin_errors
from centroidal.tables.workspace import blocks
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.privacy import FEWEST_SHARING

MAX_LEVELS = 100
BLANK, OTHER = -1, -2  # codes
POOL = "(other)"
_FIRST_ROWS, _SURELY_TOO_MANY = 10_000, 1000  # with the spellings of "missing"
_SALT = "centroidal level:"


class Levels(NamedTuple):
    common: list[str]  # the values that enough rows share, commonest first
    n_rare: int  # values


def _text(column: int) -> str:
    return f"coalesce({trimmed(f'c{column}')}, '')"


@builtin_errors()
def find_levels(table: Table, column: int) -> Levels | None:
    """The column's values, or None if there are more than `MAX_LEVELS`."""
    # Grouping a column of millions of names costs far more than seeing that its start has many.
    start = f"SELECT count(DISTINCT c{column}) FROM (FROM cells LIMIT {_FIRST_ROWS})"
    if table.database.execute(start).fetchall()[0][0] > _SURELY_TOO_MANY:
        return None
    query = f"""
        SELECT {_text(column)} AS text, sum(n) AS total FROM (
            SELECT c{column}, count(*) AS n FROM cells
            WHERE rowid NOT IN (SELECT unnest(?::BIGINT[])) GROUP BY 1)
        WHERE NOT list_contains(?, lower(text))
        GROUP BY text ORDER BY total DESC, text LIMIT {MAX_LEVELS + 1}"""
    found = table.database.execute(query, [[*table.summary_rows], [*MISSING_MARKERS]]).fetchall()
    common = [text for text, n_rows in found if n_rows >= FEWEST_SHARING]
    return Levels(common, len(found) - len(common)) if len(found) <= MAX_LEVELS else None


@builtin_errors()
def read_codes(table: Table, column: int, levels: Sequence[str]) -> Array:
    """Each row's place in `levels`, or `BLANK` or `OTHER`."""
    query = f"""
        SELECT coalesce(list_position($1::VARCHAR[], text) - 1,
                -- labels.csv guards what looks like a formula with an apostrophe.
                list_position($1::VARCHAR[], regexp_replace(text, '^''', '')) - 1,
                if(list_contains($2, lower(text)), {BLANK}, {OTHER}))
            AS code FROM (SELECT {_text(column)} AS text FROM {{}})"""
    codes, known = table.space.empty((table.n_rows,), np.int32), [[*levels], [*MISSING_MARKERS]]
    for rows, cells in table.parts():
        codes[rows] = table.fetch(query.format(cells), known)["code"]
    codes[list(table.summary_rows)] = BLANK
    return codes


def level_features(name: str, levels: Levels, withheld: bool, fills: bool) -> list[Feature]:
    """A feature for each common value, and one for all others. The first `fills` the gaps."""
    features = [
        Feature(name, f"(value {n})", digest=_digest(text)) if withheld else Feature(name, text)
        for n, text in enumerate(levels.common, start=1)
    ]
    features += [Feature(name, POOL, is_pool=True)] * bool(levels.n_rare)
    return [replace(features[0], fill=float(fills)), *features[1:]]


def _digest(text: str) -> str:
    return hashlib.sha256((_SALT + text).encode()).hexdigest()


@builtin_errors()
def read_levels(
    table: Table, column: int, features: Sequence[Feature]
) -> tuple[list[Array], Array]:
    """The ones and zeros of each of a column's `features`, and the codes that they come from."""
    known = [feature for feature in features if not feature.is_pool]
    texts: dict[str, str] = {}
    if digests := [feature.digest for feature in known if feature.digest]:
        query = f"""
            SELECT sha256(? || text) AS digest, text FROM (
                SELECT unnest([cell, regexp_replace(cell, '^''', '')]) AS text
                FROM (SELECT {_text(column)} AS cell FROM (SELECT DISTINCT c{column} FROM cells)))
            WHERE list_contains(?, digest)"""
        texts = dict(table.database.execute(query, [_SALT, digests]).fetchall())
    levels = [texts.get(f.digest, f.digest) if f.digest else str(f.level) for f in known]
    codes = read_codes(table, column, levels)
    columns = table.space.empty((len(features), table.n_rows))
    for rows in blocks(table.n_rows):
        for code, (feature, ones) in enumerate(zip(features, columns, strict=True)):
            is_level = codes[rows] == (OTHER if feature.is_pool else code)
            ones[rows] = np.where(codes[rows] == BLANK, np.nan, is_level)
    return list(columns), codes
