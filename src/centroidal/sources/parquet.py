"""The one reader of Parquet: a file, or a folder of them as Spark, Dask and pandas write it."""

import contextlib
import glob
import itertools
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from centroidal.sources.database import Database, sql_text, system_errors

MAGIC = b"PAR1"
# Formats in which a log says which of the Parquet files and rows are live, by their signs.
_LOGS = {
    "Delta Lake": "_delta_log",
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie",
    "Paimon": "snapshot/snapshot-[0-9]*",
    "DuckLake": "ducklake-*-*-*-*-*.parquet",
}


class ParquetError(ValueError):
    """The files are no table. The message is one line, meant for the user."""


class ParquetFile(NamedTuple):
    path: Path
    title: str  # in messages
    sql: str  # its name in a query
    types: dict[str, str]  # by column
    keys: list[str]  # the columns that its folders give, as their names spell them


def open_parquet(path: Path, database: Database, scratch: Path | None = None) -> list[ParquetFile]:
    """With a `scratch` folder, subfolders with names such as `year=2024` give a column each."""
    files = []
    for number, file in enumerate(_files_in(path) if path.is_dir() else [path]):
        file.open("rb").close()  # An unreadable file is not a damaged one.
        inner = file.relative_to(path)
        title = repr(str(inner)) if inner.name else "the Parquet file"
        folders = [part for part in inner.parent.parts if scratch and "=" in part]
        name = _link(file, scratch / str(number), folders) if scratch else file.resolve()
        sql = sql_text(glob.escape(str(name)))  # DuckDB would take it for a pattern.
        with reading(title):
            rows = database.sql(f"FROM read_parquet({sql}, hive_partitioning = false)")
        keys = [folder.partition("=")[0] for folder in folders]
        types = dict(zip(rows.columns, map(str, rows.types), strict=True))
        files.append(ParquetFile(file, title, sql, types | dict.fromkeys(keys, "VARCHAR"), keys))
    return files


def check_same_columns(files: Sequence[ParquetFile]) -> None:
    for file in files:
        if odd := files[0].types.keys() ^ file.types.keys():
            raise ParquetError(
                f"only one of {files[0].title} and {file.title} has the column {min(odd)!r}; "
                "the files must be parts of one table"
            )


def scan(files: Sequence[ParquetFile], numbered: bool = False) -> str:
    """Their rows, to select from. If `numbered`, they have the column `file_row_number`."""
    return f"""read_parquet([{", ".join(file.sql for file in files)}],
        union_by_name = {len(files) > 1}, hive_partitioning = {bool(files[0].keys)},
        hive_types_autocast = false, file_row_number = {numbered})"""


@contextlib.contextmanager
def reading(title: str) -> Iterator[None]:
    """What fails inside is the file's fault, unless it is the system's or the memory's."""
    import duckdb

    try:
        with system_errors():
            yield
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        raise ParquetError(
            f"{title} is damaged, cut short or encrypted, and cannot be read as Parquet"
        ) from error


def metadata(database: Database, file: ParquetFile) -> dict[bytes, bytes]:
    return dict(database.sql(f"SELECT key, value FROM parquet_kv_metadata({file.sql})").fetchall())


def pandas_notes(metadata: dict[bytes, bytes]) -> dict[str, Any]:
    return dict(json.loads(metadata.get(b"pandas", "{}")))


def starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def in_order(paths: Iterable[Path]) -> list[Path]:
    """By name, with part.2 before part.10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), str(path)))


def _files_in(folder: Path) -> list[Path]:
    """Less the side files, which writers mark with . or _"""
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        and (path.suffix.lower() == ".parquet" or starts_with(path, MAGIC))
    ]
    if not files:
        raise ParquetError("this folder holds no Parquet files; name a regular file")
    refuse_logged_table(folder, files)
    return in_order(files)


def refuse_logged_table(folder: Path, files: list[Path]) -> None:
    """Raise if any of the `files` lies under a table's log, however far above `folder` that is."""
    inner = {file.parent for file in files} | {f.resolve().parent for f in files if f.is_symlink()}
    places = {above for place in inner for above in (place.resolve() / "part").parents}
    for place, (kind, sign) in itertools.product(sorted(places), _LOGS.items()):
        # DuckLake's log is elsewhere, and only its files' names tell.
        near = kind != "DuckLake" or place.is_relative_to(folder.resolve())
        if near and any(place.glob(sign)):
            raise ParquetError(
                f"{place} is a table in {kind} format, whose files keep deleted rows too; "
                "read it with that format's library, and pass the frame or save it as Parquet"
            )


def _link(file: Path, place: Path, folders: list[str]) -> Path:
    """A name for `file` under only these folders, since DuckDB takes keys from the whole path."""
    plain = (re.sub(r"[*?\[\\]", lambda sign: quote(sign[0]), folder) for folder in folders)
    link = place.joinpath(*plain, "part")
    link.parent.mkdir(parents=True)
    try:
        link.symlink_to(file.resolve())
    except OSError:  # Windows reserves links for administrators.
        shutil.copyfile(file, link)
    return link
