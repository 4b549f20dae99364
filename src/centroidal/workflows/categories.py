"""Text columns with few distinct values, as columns of ones and zeros."""

from collections.abc import Sequence

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.spelling import MISSING_MARKERS
from centroidal.tables.table import Table, builtin_errors
from centroidal.tables.workspace import blocks

MAX_LEVELS = 100
_FIRST_ROWS, _SURELY_TOO_MANY = 10_000, 1000  # with the spellings of "missing"


def _text(column: int) -> str:
    return f"trim(coalesce(c{column}, ''))"


@builtin_errors()
def find_levels(table: Table, column: int) -> list[str] | None:
    """The column's values, commonest first, or None if there are more than `MAX_LEVELS`."""
    # Grouping a column of millions of names costs far more than seeing that its start has many.
    start = f"SELECT count(DISTINCT {_text(column)}) FROM (FROM cells LIMIT {_FIRST_ROWS})"
    if table.database.execute(start).fetchall()[0][0] > _SURELY_TOO_MANY:
        return None
    query = f"""
        SELECT text FROM (SELECT {_text(column)} AS text, count(*) AS n FROM cells GROUP BY 1)
        WHERE NOT list_contains(?, lower(text)) ORDER BY n DESC, text LIMIT {MAX_LEVELS + 1}"""
    found = table.database.execute(query, [["", *MISSING_MARKERS]]).fetchall()
    return [text for (text,) in found] if len(found) <= MAX_LEVELS else None


@builtin_errors()
def read_codes(table: Table, column: int, levels: Sequence[str]) -> Array:
    """Each row's place in `levels`: -1 where the cell is missing, -2 where it is something else."""
    query = f"""
        SELECT coalesce(list_position($1, text) - 1,
                -- labels.csv guards what looks like a formula with an apostrophe.
                list_position($1, regexp_replace(text, '^''', '')) - 1,
                if(list_contains($2, lower(text)), -1, -2))
            AS code FROM (SELECT {_text(column)} AS text FROM {{}})"""
    codes, known = table.space.empty((table.n_rows,), np.int32), [[*levels], [*MISSING_MARKERS]]
    for rows, cells in table.parts():
        codes[rows] = table.fetch(query.format(cells), known)["code"]
    codes[list(table.summary_rows)] = -1
    return codes


def indicator(codes: Array, code: int) -> Array:
    return np.where(codes == -1, np.nan, codes == code)


def indicators(table: Table, codes: Array, n_levels: int) -> list[Array]:
    columns = table.space.empty((n_levels, table.n_rows))
    for rows in blocks(table.n_rows):
        for code, column in enumerate(columns):
            column[rows] = indicator(codes[rows], code)
    return list(columns)
