"""Text columns with few distinct values, as columns of ones and zeros."""

from collections.abc import Sequence

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.spelling import MISSING_MARKERS
from centroidal.tables.table import Table, builtin_errors

MAX_LEVELS = 100


def _text(column: int) -> str:
    return f"trim(coalesce(c{column}, ''))"


@builtin_errors()
def find_levels(table: Table, column: int) -> list[str] | None:
    """The column's values, commonest first, or None if there are more than `MAX_LEVELS`."""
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
            AS code FROM (SELECT {_text(column)} AS text FROM cells)"""
    found = table.database.execute(query, [list(levels), ["", *MISSING_MARKERS]]).fetchnumpy()
    return np.asarray(found["code"])


def indicator(codes: Array, code: int) -> Array:
    return np.where(codes == -1, np.nan, codes == code)
