"""The one way in: a file of any format, standard input, a data frame or an array."""

import gzip
import io
import os
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from centroidal.tables.delimited import read_delimited
from centroidal.tables.table import MAX_FILE_BYTES, Table, TableError, builtin_errors
from centroidal.tables.typed import read_in_memory, read_npy, read_parquet
from centroidal.tables.workbook import read_workbook

_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK_BYTES = 2**24


@builtin_errors()
def read_table(
    source: Any,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    has_header: bool | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Read a path, "-" for standard input, a pandas or polars frame, or an array.

    A file's first bytes decide its format, never its name. Options left as None are found from
    the file. `sheet` is a name, or a position from 1.
    """
    if isinstance(source, str | os.PathLike):
        path = None if os.fspath(source) == "-" else Path(source)
        data = _read_bytes(path)
        if data.startswith(_WORKBOOKS):
            table = read_workbook(data, sheet, has_header)
        elif data.startswith(b"\x93NUMPY"):
            table = read_npy(data)
        elif data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
            table = read_parquet(data)
        else:
            table = read_delimited(
                data, encoding=encoding, separator=separator, has_header=has_header
            )
        name = "standard input" if path is None else str(path)
        table = replace(table, source=replace(table.source, name=name, path=path))
    else:
        table = read_in_memory(source)
    if sheet is not None and table.source.sheet is None:
        raise TableError("--sheet is for Excel workbooks, and this is not one")
    return table


def _read_bytes(path: Path | None) -> bytes:
    if path is None:
        if sys.stdin is None or sys.stdin.isatty():
            raise TableError("nothing is piped to standard input; name a file")
        data = _read_stream(sys.stdin.buffer)
    elif path.is_file():
        _check_length(path.stat().st_size)
        data = path.read_bytes()
    elif path.is_dir() or path.is_char_device() or path.is_block_device():
        raise TableError("this is a folder or a device; name a regular file")
    else:
        with path.open("rb") as pipe:
            data = _read_stream(pipe)
    if not data.startswith(_GZIP):
        return data
    try:
        return _read_stream(gzip.GzipFile(fileobj=io.BytesIO(data)))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"the gzip file is damaged ({error})") from None


def _read_stream(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    data = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        _check_length(data.tell() + len(block))
        data.write(block)
    return data.getvalue()


def _check_length(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise TableError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
