"""The one way in: a file of any format, a folder, standard input, a data frame or an array."""

import gzip
import os
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.wording import option
from centroidal.sources import parquet
from centroidal.tables.delimited import read_delimited
from centroidal.tables.header import without_repeated_headers
from centroidal.tables.parquet import read_parquet
from centroidal.tables.table import Table, TableError, builtin_errors
from centroidal.tables.totals import without_totals
from centroidal.tables.typed import read_in_memory, read_npy
from centroidal.tables.workbook.sheets import read_workbook
from centroidal.tables.workspace import Workspace

_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK_BYTES = 2**20
_COPIES = 3  # of a stream that the later steps put on the same disk


@builtin_errors()
def read_table(
    data: Any,
    encoding: str | None = None,
    separator: str | None = None,
    has_header: bool | None = None,
    sheet: str | int | None = None,
    memory_limit: MemoryLimit = None,
    every_row: bool = False,
) -> Table:
    """Read a table of any kind. Options left as None are found from the file.

    Parameters
    ----------
    data : path, data frame, Arrow table or array
        It is never changed. A file's first bytes decide its format; "-" is standard input.
    encoding : str, optional
        Of a text file: any that Python knows.
    separator : str, optional
        One character, "tab", "whitespace", "tabs" or "aligned".
    has_header : bool, optional
        Whether a row of a text file or a sheet names the columns.
    sheet : name, or position from 1, optional
        Of a workbook; by default the first with measurements.
    memory_limit : str or int, optional
        Such as "256MB"; by default half of what is free. What does not fit goes to scratch files.
    every_row : bool
        Whatever may be a row keeps its place: closing totals, and rows with no values.
    """
    if isinstance(data, Table):
        return data
    space = Workspace(memory_limit)
    if isinstance(data, str | os.PathLike):
        path = None if os.fspath(data) == "-" else Path(data)
        if path and path.is_dir():
            table = read_parquet(path, space)
        else:
            file = _regular_file(path, space)
            table = _read_file(file, space, encoding, separator, has_header, sheet, every_row)
            if file != path:
                file.unlink()
        name = "standard input" if path is None else str(path)
        table = replace(table, source=replace(table.source, name=name, path=path))
    else:
        table = read_in_memory(data, space)
    if sheet is not None and table.source.sheet is None:
        raise TableError(f"{option('sheet')} is for Excel workbooks, and this is not one")
    if table.source.format not in ("text", "Excel"):  # Only people add rows that are not data.
        return table
    return without_totals(without_repeated_headers(table), keep_rows=every_row)


def _read_file(
    path: Path,
    space: Workspace,
    encoding: str | None,
    separator: str | None,
    has_header: bool | None,
    sheet: str | int | None,
    every_row: bool,
) -> Table:
    with path.open("rb") as file:
        head = file.read(100)
        file.seek(max(path.stat().st_size - len(parquet.MAGIC), 0))
        if head.startswith(parquet.MAGIC) and (b"\0" in head or file.read() == parquet.MAGIC):
            return read_parquet(path, space)
        if head.startswith(b"\x93NUMPY"):
            return read_npy(path, space)
        file.seek(0)
        if head.startswith(_WORKBOOKS):
            return read_workbook(file, space, sheet, has_header, every_row)
        space.require_disk(path.stat().st_size)
        return read_delimited(file, space, encoding, separator, has_header, every_row)


def _regular_file(path: Path | None, space: Workspace) -> Path:
    """`path`, or a scratch file with what a pipe gives or gzip holds."""
    piped = space.folder / "piped"
    if path is None:
        if sys.stdin is None or sys.stdin.isatty():
            raise TableError("nothing is piped to standard input; name a file")
        path = _spool(sys.stdin.buffer, piped, space)
    elif path.is_char_device() or path.is_block_device():
        raise TableError("this is a device; name a regular file")
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _spool(pipe, piped, space)
    if not parquet.starts_with(path, _GZIP):
        return path
    try:
        with gzip.open(path) as packed:
            return _spool(packed, space.folder / "unpacked", space)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"the gzip file is damaged ({error})") from None
    finally:
        piped.unlink(missing_ok=True)


def _spool(stream: IO[bytes] | gzip.GzipFile, target: Path, space: Workspace) -> Path:
    with target.open("wb") as file:
        while block := stream.read(_BLOCK_BYTES):
            # An endless stream stops well before it has filled the disk.
            space.require_disk(_COPIES * (file.tell() + len(block)))
            file.write(block)
    return target
