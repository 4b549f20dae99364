"""Numeric .npy and Parquet files, as matrices that are read a range of rows at a time."""

import contextlib
import glob
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array

_NPY, _PARQUET = b"\x93NUM", b"PAR1"
_NUMERIC = re.compile(r"FLOAT|DOUBLE|BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\(.*\)")
_READ_BYTES = 2**24


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _parquet_files(folder: Path) -> list[Path]:
    """In the order of their names, with part.2 before part.10. Writers mark side files . or _"""
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        and (path.suffix.lower() == ".parquet" or _magic(path) == _PARQUET)
    ]
    if not files:
        raise ValueError(f"The folder {folder} holds no Parquet files.")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), str(path)))


class _File(NamedTuple):
    path: Path
    n_rows: int
    types: dict[str, str]  # by column


class ParquetRows:
    """Files with the same columns, in any order, as one matrix."""

    def __init__(self, paths: list[Path]) -> None:
        import duckdb

        # No extension is loaded, so it cannot reach the network. Each thread would buffer pages.
        offline = dict.fromkeys(("autoinstall_known_extensions", "autoload_known_extensions"), "0")
        self._database = duckdb.connect(config={**offline, "temp_directory": "", "threads": 1})
        self._database.execute("SET enable_progress_bar = false")
        self._database.execute("SET enable_external_file_cache = false")
        self._files = [self._describe(path) for path in paths]
        first = self._files[0]
        for file in self._files:
            if odd := sorted(file.types.keys() ^ first.types.keys()):
                raise ValueError(
                    f"{file.path} and {first.path} differ in their columns: "
                    f"only one has {odd[0]!r}."
                )
        self.columns = list(first.types)
        single = {kind for file in self._files for kind in file.types.values()} == {"FLOAT"}
        self.dtype = np.dtype(np.float32 if single else np.float64)
        self._starts = [0, *itertools.accumulate(file.n_rows for file in self._files)]
        self.shape = (self._starts[-1], len(self.columns))

    @contextlib.contextmanager
    def _reading(self, path: Path) -> Iterator[str]:
        """Gives the path as DuckDB must see it, to take it for no pattern and no address."""
        import duckdb

        try:
            yield glob.escape(str(path.resolve()))
        except duckdb.OutOfMemoryException as error:
            raise MemoryError(f"Reading {path}: {error}") from None
        except (duckdb.Error, RuntimeError) as error:
            if "interrupted" in str(error).lower():
                raise KeyboardInterrupt from None
            raise ValueError(f"{path} cannot be read as Parquet: {error}") from None

    def _describe(self, path: Path) -> _File:
        with self._reading(path) as name:
            table = self._database.read_parquet(name, hive_partitioning=False)
            types, n_rows = dict(zip(table.columns, map(str, table.types), strict=True)), len(table)
            query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
            notes = self._database.execute(query, [name]).fetchall()
        for (note,) in notes:  # The index of a pandas frame is no feature.
            for index in json.loads(note).get("index_columns", ()):
                types.pop(str(index), None)
        for column, kind in types.items():
            if not _NUMERIC.fullmatch(kind):
                raise ValueError(
                    f"Column {column!r} of {path} holds {kind}, and k-means needs numbers. "
                    "Leave it out, or use `centroidal cluster`, which prepares such columns."
                )
        return _File(path, n_rows, types)

    def _read(self, file: _File, first: int, out: Array) -> None:
        kind = "FLOAT" if self.dtype == np.float32 else "DOUBLE"
        names = ", ".join(
            '"{}"::{} AS c{}'.format(column.replace('"', '""'), kind, at)
            for at, column in enumerate(self.columns)
        )
        query = (
            f"SELECT {names} FROM read_parquet(?, hive_partitioning = false, "
            "file_row_number = true) WHERE file_row_number >= ? AND file_row_number < ?"
        )
        with self._reading(file.path) as name:
            found = self._database.execute(query, [name, first, first + len(out)]).fetchnumpy()
        for column, values in zip(self.columns, found.values(), strict=True):
            if np.ma.is_masked(values):
                row = first + int(np.ma.getmaskarray(values).argmax())
                raise ValueError(
                    f"Column {column!r} of {file.path} has a missing value at row {row}. "
                    "Fill such values, or drop their rows."
                )
        out[...] = np.stack([np.asarray(values) for values in found.values()]).T

    def read_into(self, first: int, out: Array) -> Array:
        """Fill `out` with the rows from `first` on."""
        step = _READ_BYTES // (self.shape[1] * self.dtype.itemsize) + 1
        for file, start in zip(self._files, self._starts, strict=False):
            end = min(start + file.n_rows, first + len(out))
            for at in range(max(start, first), end, step):
                self._read(file, at - start, out[at - first : min(at + step, end) - first])
        return out

    def __getitem__(self, span: slice) -> Array:
        first, end, _ = span.indices(self.shape[0])
        return self.read_into(first, np.empty((end - first, self.shape[1]), self.dtype))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self[:]


def open_file(path: Path) -> Array | ParquetRows:
    """A .npy file, a Parquet file or a folder of Parquet files. No row is read yet."""
    rows: Array | ParquetRows
    if path.is_dir():
        rows = ParquetRows(_parquet_files(path))
    elif (magic := _magic(path)) == _PARQUET:
        rows = ParquetRows([path])
    elif magic == _NPY:
        try:
            rows = np.load(path, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise ValueError(f"{path} is cut short, or holds Python objects: {error}") from None
    else:
        raise ValueError(
            f"{path} is neither a .npy nor a Parquet file. For CSV and other tables use "
            "`centroidal.segment` or the command `centroidal cluster`."
        )
    if rows.dtype.kind not in "biuf" or len(rows.shape) != 2 or 0 in rows.shape:
        raise ValueError(
            f"{path} must hold real numbers, as rows by features, but its shape is {rows.shape} "
            f"and its dtype {rows.dtype}."
        )
    return rows
