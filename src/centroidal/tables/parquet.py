"""Read a Parquet file, or a folder of them as Spark, Dask and pandas write it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

import duckdb

from centroidal.sources.files import refuse_logged_table
from centroidal.tables.loading import sql_text
from centroidal.tables.notes import excerpt
from centroidal.tables.parquet_times import with_times_as_saved
from centroidal.tables.table import Origin, Table, TableError, check_size
from centroidal.tables.typed import as_text_table
from centroidal.tables.workspace import Workspace

MAGIC = b"PAR1"


def read_parquet(files: list[Path], folder: Path | None, space: Workspace) -> Table:
    """Subfolders of `folder` with names such as `year=2024` give a column each."""
    if folder:
        try:
            refuse_logged_table(folder, files)
        except ValueError as error:
            raise TableError(str(error)) from None
    database = space.open_database(n_columns=1)
    database.execute("SET disable_parquet_prefetching = true")  # It takes whole row groups.
    inner = [file.relative_to(folder) if folder else Path() for file in files]
    keys = [[part for part in path.parent.parts if "=" in part] for path in inner]
    links = [_link(file, space.folder / str(i), keys[i]) for i, file in enumerate(files)]
    subject = "the Parquet file"
    try:
        columns = []
        for link, path, parts in zip(links, inner, keys, strict=True):
            subject = excerpt(str(path)) if folder else subject
            names = database.sql(f"FROM read_parquet({link}, hive_partitioning = false)").columns
            columns.append({*names, *(part.split("=")[0] for part in parts)})
            if odd := columns[0] ^ columns[-1]:
                raise TableError(
                    f"only one of {excerpt(str(inner[0]))} and {subject} has the column "
                    f"{excerpt(min(odd))}; the files of a folder must be parts of one table"
                )
        subject = "a Parquet file" if folder else subject
        scan = f"""read_parquet([{", ".join(links)}], union_by_name = {len(links) > 1},
            hive_partitioning = {any(keys)}, hive_types_autocast = false)"""
        rows = database.sql(f"FROM {scan}")
        names = rows.columns
        cells, notes = with_times_as_saved(database, links, rows)
        check_size(len(rows), len(names), space)
        space.allow_for(database, len(names))
        selected = ", ".join(f"{cell} AS c{i}" for i, cell in enumerate(cells))
        database.execute(f"CREATE TABLE typed AS SELECT {selected} FROM {scan}")
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except duckdb.Error as error:
        if str(space.folder / "cells") in str(error):  # The scratch disk failed, not the file.
            raise
        raise TableError(f"{subject} is damaged, cut short or encrypted") from None
    folder_keys = {part.split("=")[0] for part in keys[0]}
    names = [unquote(name) if name in folder_keys else name for name in names]
    # pandas and Dask store an index that has no name under these.
    header = [
        "" if re.match("__index_level_|__null_dask_index__", name) else name for name in names
    ]
    table = as_text_table(database, space, header, Origin("Parquet", has_header=True))
    return replace(table, notes=tuple(notes))


def _link(file: Path, place: Path, keys: list[str]) -> str:
    """DuckDB only sees this name: it would take the user's for a pattern or an address."""
    link = place.joinpath(*(re.sub(r"[*?\[\\]", _escaped, key) for key in keys), "part")
    link.parent.mkdir(parents=True)
    file.open("rb").close()  # An unreadable file is not a damaged one.
    try:
        link.symlink_to(file.resolve())
    except OSError:  # Windows reserves links for administrators.
        shutil.copyfile(file, link)
    return sql_text(str(link))


def _escaped(match: re.Match[str]) -> str:
    return quote(match[0])
