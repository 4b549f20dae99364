"""Numeric .npy and Parquet files, as matrices that are read a range of rows at a time."""

import contextlib
import glob
import itertools
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array

_NPY, _PARQUET = b"\x93NUM", b"PAR1"
_NUMERIC = re.compile(r"FLOAT|DOUBLE|BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\(.*\)")
_VECTORS = re.compile(rf"({_NUMERIC.pattern})\[\d*\]")
_READ_BYTES = 2**24
# Formats in which a log says which of the Parquet files and rows are live, by their signs.
_LOGS = {
    "Delta Lake": "_delta_log",
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie",
    "Paimon": "snapshot/snapshot-[0-9]*",
    "DuckLake": "ducklake-*-*-*-*-*.parquet",
}


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def parquet_files(folder: Path) -> list[Path]:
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


def refuse_logged_table(folder: Path, files: list[Path]) -> None:
    """Raise if any of the `files` lies under a table's log, however far above `folder` that is."""
    inner = {file.parent for file in files} | {f.resolve().parent for f in files if f.is_symlink()}
    places = {above for place in inner for above in (place.resolve() / "part").parents}
    for place, (kind, sign) in itertools.product(sorted(places), _LOGS.items()):
        # DuckLake's log is elsewhere, and only its files' names tell.
        near = kind != "DuckLake" or place.is_relative_to(folder.resolve())
        if near and any(place.glob(sign)):
            raise ValueError(
                f"{place} is a table in {kind} format, whose files keep deleted rows too; "
                "read it with that format's library, and pass the frame or save it as Parquet"
            )


class _File(NamedTuple):
    path: Path
    n_rows: int
    types: dict[str, str]  # by column, of the features
    unused: list[str]  # columns of numbers beside a column of vectors


def _missing(column: str, file: _File, row: int) -> ValueError:
    return ValueError(
        f"Column {column!r} of {file.path} has a missing value at row {row}. "
        "Fill such values, or drop their rows."
    )


def _quoted(column: str) -> str:
    return '"{}"'.format(column.replace('"', '""'))


def _holds_vectors(kind: str) -> bool:
    return bool(_VECTORS.fullmatch(kind))


def _features(path: Path, types: dict[str, str]) -> dict[str, str]:
    """The column of vectors, if there is one. Beside it stand identifiers and the like."""
    vectors = [column for column, kind in types.items() if _holds_vectors(kind)]
    if len(vectors) > 1:
        raise ValueError(
            f"{path} has several columns of vectors, {vectors}. Keep only the one to cluster."
        )
    if vectors:
        return {vectors[0]: types[vectors[0]]}
    for column, kind in types.items():
        if not _NUMERIC.fullmatch(kind):
            raise ValueError(
                f"Column {column!r} of {path} holds {kind}, and k-means needs numbers. "
                "Leave it out, or use `centroidal cluster`, which prepares such columns."
            )
    return types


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
        self._names = list(first.types)
        kinds = {kind for file in self._files for kind in file.types.values()}
        single = {kind.partition("[")[0] for kind in kinds} == {"FLOAT"}
        self._kind = "FLOAT" if single else "DOUBLE"
        self.dtype = np.dtype(np.float32 if single else np.float64)
        # The entries of a vector have no names, like the columns of an array.
        self.columns = None if any(map(_holds_vectors, kinds)) else self._names
        width = self._width_of_vectors() if self.columns is None else len(self.columns)
        if first.unused:
            warnings.warn(
                f"The features of {first.path} are the vectors in {self._names[0]!r}. "
                f"Its other columns of numbers, {first.unused}, are left out.",
                stacklevel=2,
            )
        self._starts = [0, *itertools.accumulate(file.n_rows for file in self._files)]
        self.shape = (self._starts[-1], width)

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
        features = _features(path, types)
        numbers = [column for column, kind in types.items() if _NUMERIC.fullmatch(kind)]
        return _File(path, n_rows, features, [name for name in numbers if name not in features])

    def _select(self, file: _File, what: str, first: int, n_rows: int) -> list[Array]:
        query = (
            f"SELECT {what} FROM read_parquet(?, hive_partitioning = false, "
            "file_row_number = true) WHERE file_row_number >= ? AND file_row_number < ?"
        )
        with self._reading(file.path) as name:
            found = self._database.execute(query, [name, first, first + n_rows]).fetchnumpy()
        return list(found.values())

    def _lengths(self, file: _File, first: int, n_rows: int) -> Array:
        """Of the vectors in these rows. A missing one has none."""
        return self._select(file, f"coalesce(len({_quoted(self._names[0])}), 0)", first, n_rows)[0]

    def _width_of_vectors(self) -> int:
        file = next((file for file in self._files if file.n_rows), None)
        width = int(self._lengths(file, 0, 1)[0]) if file else 0
        if file and not width:
            raise _missing(self._names[0], file, 0)
        return width

    def _read_vectors(self, file: _File, first: int, out: Array) -> None:
        column, (n_rows, width) = self._names[0], out.shape
        name = _quoted(column)
        fitting = f"CASE WHEN len({name}) = {width} THEN {name} END"
        (values,) = self._select(file, f"unnest({fitting})::{self._kind}", first, n_rows)
        if len(values) < out.size:
            lengths = self._lengths(file, first, n_rows)
            at = int((lengths != width).argmax())
            if not lengths[at]:
                raise _missing(column, file, first + at)
            raise ValueError(
                f"Column {column!r} of {file.path} has a vector of length {lengths[at]} at row "
                f"{first + at}, but the first has length {width}."
            )
        if np.ma.is_masked(values):
            raise _missing(column, file, first + int(np.ma.getmaskarray(values).argmax()) // width)
        out[...] = values.reshape(out.shape)

    def _read_columns(self, file: _File, first: int, out: Array) -> None:
        what = (f"{_quoted(name)}::{self._kind} AS c{at}" for at, name in enumerate(self._names))
        found = self._select(file, ", ".join(what), first, len(out))
        for column, values in zip(self._names, found, strict=True):
            if np.ma.is_masked(values):
                raise _missing(column, file, first + int(np.ma.getmaskarray(values).argmax()))
        out[...] = np.stack([np.asarray(values) for values in found]).T

    def read_into(self, first: int, out: Array) -> Array:
        """Fill `out` with the rows from `first` on."""
        step = _READ_BYTES // (self.shape[1] * self.dtype.itemsize) + 1
        read = self._read_vectors if self.columns is None else self._read_columns
        for file, start in zip(self._files, self._starts, strict=False):
            end = min(start + file.n_rows, first + len(out))
            for at in range(max(start, first), end, step):
                read(file, at - start, out[at - first : min(at + step, end) - first])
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
        refuse_logged_table(path, files := parquet_files(path))
        rows = ParquetRows(files)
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
