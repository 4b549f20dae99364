"""The different texts of a column: few enough for Python to read each, and then to number them."""

from collections.abc import Iterable, Mapping
from unicodedata import normalize

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.blanks import BLANKS
from centroidal.tables.table import Table, builtin_errors

MOST_TEXTS = 10_000
_FIRST_ROWS, _MOST_AT_FIRST = 10_000, 1000


def folded(cell: str) -> str:
    """The same for cells that differ only in letter case, width or outer spaces."""
    return normalize("NFKC", cell).strip(BLANKS).casefold()


@builtin_errors()
def with_few_texts(table: Table, columns: Iterable[int]) -> list[int]:
    """Grouping a column of millions of names costs far more than seeing that its start has many."""
    few = []
    for group in table.groups(columns):
        query = f"""SELECT place FROM {table.stacked(group, slice(0, _FIRST_ROWS))}
            GROUP BY place HAVING count(DISTINCT cell) <= {_MOST_AT_FIRST} ORDER BY place"""
        few += [group[place] for (place,) in table.database.execute(query).fetchall()]
    return few


@builtin_errors()
def count_texts(table: Table, columns: Iterable[int]) -> dict[int, dict[str, int]]:
    """By column, how many rows have each cell as typed: the `MOST_TEXTS` commonest, in order."""
    found: dict[int, dict[str, int]] = {column: {} for column in columns}
    kept = f"row NOT IN {list(table.summary_rows)}" if table.summary_rows else "true"
    for group in table.groups(found):
        query = f"""
            SELECT place, cell, count(*) AS n FROM {table.stacked(group)}
            WHERE {kept} GROUP BY place, cell
            QUALIFY row_number() OVER (PARTITION BY place ORDER BY n DESC, cell) <= {MOST_TEXTS}
            ORDER BY n DESC, cell"""
        for place, cell, n_rows in table.database.execute(query).fetchall():
            found[group[place]][cell] = n_rows
    return found


@builtin_errors()
def number_texts(
    table: Table, numbers: Mapping[int, Mapping[str, float]], otherwise: float
) -> dict[int, Array]:
    """By column, the small whole number or NaN that its `numbers` give each row's cell."""
    found: dict[int, Array] = {}
    for group in table.groups(numbers):
        known = {
            "place": np.repeat(np.arange(len(group)), [len(numbers[c]) for c in group]),
            "cell": np.array([cell for column in group for cell in numbers[column]], object),
        }
        meanings = [number for column in group for number in numbers[column].values()]
        lookup = np.array([*meanings, otherwise], np.float32)
        table.database.register("known", known | {"entry": np.arange(len(meanings), dtype="i4")})
        values = table.space.empty((len(group), table.n_rows), np.float32)
        for _, rows in table.parts(group):
            part = table.fetch(f"""
                SELECT (place * {table.n_rows}::BIGINT + row) AS at, coalesce(entry, -1) AS entry
                FROM {table.stacked(group, rows)} LEFT JOIN known USING (place, cell)""")
            values.reshape(-1)[part["at"]] = lookup[part["entry"]]
        table.database.unregister("known")
        values[:, list(table.summary_rows)] = np.nan
        found |= zip(group, values, strict=True)
    return found
