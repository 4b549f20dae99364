"""The rows of Parquet as a table."""

import re
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import duckdb

from centroidal.runtime.language import phrase
from centroidal.sources import parquet
from centroidal.sources.database import Database
from centroidal.tables.notes import Note, excerpt
from centroidal.tables.parquet_times import ordered_columns, with_times_as_saved
from centroidal.tables.table import Origin, Table, TableError, check_size
from centroidal.tables.typed import arrow_order, as_text_table
from centroidal.tables.workspace import Workspace


def read_parquet(path: Path, space: Workspace) -> Table:
    """A file, or a folder whose subfolders with names such as `year=2024` give a column each."""
    database = space.open_database(n_columns=1)
    database.execute("SET disable_parquet_prefetching = true")  # It takes whole row groups.
    try:
        files = parquet.open_parquet(path, database, space.folder)
        parquet.check_same_columns(files)
        with parquet.reading(files[0].title if len(files) == 1 else "a Parquet file"):
            rows = database.sql(f"FROM {parquet.scan(files)}")
            cells, notes = with_times_as_saved(database, files, rows)
            orders = _orders(database, files[0], rows, notes)
            check_size(len(rows), len(cells), space)
            space.allow_for(database, len(cells))
            selected = ", ".join(f"{cell} AS c{i}" for i, cell in enumerate(cells))
            database.execute(f"CREATE TABLE typed AS SELECT {selected} FROM {parquet.scan(files)}")
    except parquet.ParquetError as error:
        raise TableError(str(error)) from None
    names = [unquote(name) if name in files[0].keys else name for name in rows.columns]
    # pandas and Dask store an index that has no name under these.
    header = [
        "" if re.match("__index_level_|__null_dask_index__", name) else name for name in names
    ]
    table = as_text_table(database, space, header, Origin("Parquet", has_header=True))
    return replace(table, notes=tuple(notes), orders=orders)


def _orders(
    database: Database, file: parquet.ParquetFile, rows: duckdb.DuckDBPyRelation, notes: list[Note]
) -> dict[int, list[str]]:
    """Of the ordered categoricals. They are in dictionary pages, which DuckDB does not show."""
    ordered = ordered_columns(parquet.metadata(database, file))
    names = [name for name in rows.columns if name in ordered]
    if not names:
        return {}
    if find_spec("pyarrow") is None:
        notes += [
            Note(phrase("column {name} has an order; install pyarrow to use it", name=excerpt(n)))
            for n in names
        ]
        return {}
    import pyarrow.parquet  # type: ignore[import-untyped]

    try:
        with file.path.open("rb") as stream:
            first = islice(pyarrow.parquet.ParquetFile(stream).iter_batches(1, columns=names), 1)
            starts = [pyarrow.table(batch) for batch in first]
    except pyarrow.ArrowException as error:
        raise duckdb.InvalidInputException("damaged dictionary") from error
    return {rows.columns.index(n): arrow_order(start[n]) for start in starts for n in names}
