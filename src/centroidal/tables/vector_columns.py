"""Read a column whose cells are lists of numbers, such as embeddings."""

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.sources.database import VECTORS
from centroidal.tables.notes import excerpt
from centroidal.tables.table import Table, TableError, check_size, rows_of

_ENTRY_BYTES = 64  # on the way out of the database


class UnequalVectors(TableError):
    """The lists of a column form no matrix."""


def stores_vectors(table: Table, column: int) -> bool:
    stored = table.stored_numbers.get(column)
    if stored is None or table.source.format == "Excel" or not np.isinf(stored[0]):
        return False
    return bool(VECTORS.fullmatch(str(table.database.table("typed").types[column])))


def read_vectors(table: Table, column: int) -> Array | None:
    """A row for each entry, or None unless the cells are vectors, stored or spelt as [1.5, 2].

    A vector that lacks any entry is missing as a whole, and so all NaN.
    """
    relation, vector, is_odd = "typed", f"c{column}::DOUBLE[]", "false"
    if not stores_vectors(table, column):
        if not any(cell.startswith("[") for cell in table.first_cells(column, 1)):
            return None
        relation, vector = "cells", f"try_cast(c{column} AS DOUBLE[])"
        is_odd = f"vector IS NULL AND trim(c{column}) <> ''"
    query = f"""SELECT len(vector), min(rowid), bool_or(is_odd)
        FROM (SELECT rowid, {vector} AS vector, {is_odd} AS is_odd FROM {relation})
        WHERE len(vector) > 0 OR is_odd GROUP BY 1 ORDER BY 2"""
    lengths = table.database.execute(query).fetchall()
    if not lengths or any(is_text for *_, is_text in lengths):
        return None
    width = lengths[0][0]
    for length, row, _ in lengths[1:]:
        raise UnequalVectors(
            phrase(
                "column {name} has a vector of length {length} in data row {row}, "
                "but the first has length {width}",
                name=excerpt(table.names[column]),
                length=length,
                row=row + 1,
                width=width,
            )
        )
    check_size(table.n_rows, width, table.space)
    entries = table.space.empty((width, table.n_rows))
    entry = f"coalesce(unnest(list_resize(coalesce({vector}, []), {width})), 'NaN')"
    for rows in table.space.spans(table.n_rows, _ENTRY_BYTES * width):
        query = f"SELECT {entry} AS x FROM {rows_of(relation, rows)}"
        block = table.fetch(query)["x"].reshape(-1, width)
        block[~np.isfinite(block).all(axis=1)] = np.nan
        entries[:, rows] = block.T
    return entries
