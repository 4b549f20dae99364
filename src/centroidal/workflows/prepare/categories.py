"""Text columns with few distinct values, as columns of ones and zeros."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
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


@builtin_errors()
def find_levels(table: Table, columns: Iterable[int]) -> dict[int, Levels]:
    """The values of those `columns` that have no more than `MAX_LEVELS`."""
    # Grouping a column of millions of names costs far more than seeing that its start has many.
    few = []
    for group in table.groups(columns):
        query = f"""SELECT place FROM {table.stacked(group, slice(0, _FIRST_ROWS))}
            GROUP BY place HAVING count(DISTINCT cell) <= {_SURELY_TOO_MANY} ORDER BY place"""
        few += [group[place] for (place,) in table.database.execute(query).fetchall()]
    found: dict[int, list[tuple[str, int]]] = {column: [] for column in few}
    for group in table.groups(few):
        query = f"""
            SELECT place, {trimmed("cell")} AS text, sum(n) AS total FROM (
                SELECT place, cell, count(*) AS n FROM {table.stacked(group)}
                WHERE row NOT IN (SELECT unnest(?::BIGINT[])) GROUP BY place, cell)
            WHERE NOT list_contains(?, lower(text)) GROUP BY place, text
            QUALIFY row_number() OVER (PARTITION BY place) <= {MAX_LEVELS + 1}
            ORDER BY total DESC, text"""
        given = [[*table.summary_rows], [*MISSING_MARKERS]]
        for place, text, n_rows in table.database.execute(query, given).fetchall():
            found[group[place]].append((text, n_rows))
    levels = {}
    for column, counts in found.items():
        common = [text for text, n_rows in counts if n_rows >= FEWEST_SHARING]
        if len(counts) <= MAX_LEVELS:
            levels[column] = Levels(common, len(counts) - len(common))
    return levels


def read_codes(table: Table, levels: Mapping[int, Sequence[str]]) -> Iterator[tuple[int, Array]]:
    """For each column, each row's place in its `levels`, or `BLANK` or `OTHER`."""
    for group in table.groups(levels):
        # labels.csv guards what looks like a formula with an apostrophe.
        known = {
            (place, guard + text): code
            for guard in ("'", "")
            for place, column in enumerate(group)
            for code, text in enumerate(levels[column])
        }
        given = [
            [p for p, _ in known],
            [t for _, t in known],
            [*known.values()],
            [*MISSING_MARKERS],
        ]
        codes = table.space.empty((len(group), table.n_rows), np.int32)
        for _, rows in table.parts(group):
            query = f"""
                SELECT place, row,
                    coalesce(code, if(list_contains($4, lower(text)), {BLANK}, {OTHER})) AS code
                FROM (SELECT *, {trimmed("cell")} AS text FROM {table.stacked(group, rows)})
                LEFT JOIN (SELECT unnest($1::INT[]) AS place, unnest($2::VARCHAR[]) AS text,
                    unnest($3::INT[]) AS code) USING (place, text)"""
            found = table.fetch(query, given)
            codes[found["place"], found["row"]] = found["code"]
        codes[:, list(table.summary_rows)] = BLANK
        yield from zip(group, codes, strict=True)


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


def _withheld_texts(table: Table, features: Mapping[int, Sequence[Feature]]) -> dict[str, str]:
    """By digest, the texts in the table that withheld levels stand for."""
    texts: dict[str, str] = {}
    for group in table.groups(c for c, own in features.items() if any(f.digest for f in own)):
        query = f"""
            SELECT sha256(? || text) AS digest, text FROM (
                SELECT unnest([tidy, regexp_replace(tidy, '^''', '')]) AS text FROM (
                    SELECT {trimmed("cell")} AS tidy
                    FROM (SELECT DISTINCT cell FROM {table.stacked(group)})))
            WHERE digest IN (SELECT unnest(?))"""
        digests = [f.digest for column in group for f in features[column] if f.digest]
        texts.update(table.database.execute(query, [_SALT, digests]).fetchall())
    return texts


def read_levels(
    table: Table, features: Mapping[int, Sequence[Feature]]
) -> Iterator[tuple[int, list[Array], Array]]:
    """For each column, the ones and zeros of its `features`, and the codes that they come from."""
    texts = _withheld_texts(table, features)

    def text(feature: Feature) -> str:
        return texts.get(feature.digest, feature.digest) if feature.digest else str(feature.level)

    levels = {c: [text(f) for f in own if not f.is_pool] for c, own in features.items()}
    for column, codes in read_codes(table, levels):
        columns = table.space.empty((len(features[column]), table.n_rows))
        for rows in blocks(table.n_rows):
            for code, (feature, ones) in enumerate(zip(features[column], columns, strict=True)):
                is_level = codes[rows] == (OTHER if feature.is_pool else code)
                ones[rows] = np.where(codes[rows] == BLANK, np.nan, is_level)
        yield column, list(columns), codes
