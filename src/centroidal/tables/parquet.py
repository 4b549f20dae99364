"""The rows of Parquet as a table."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from centroidal.sources import parquet
from centroidal.tables.parquet_times import with_times_as_saved
from centroidal.tables.table import Origin, Table, TableError, check_size
from centroidal.tables.typed import as_text_table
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
    return replace(table, notes=tuple(notes))
