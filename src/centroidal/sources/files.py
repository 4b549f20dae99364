"""Numeric .npy and Parquet files, as matrices that are read a range of rows at a time."""

import itertools
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from centroidal.geometry.vector_columns import check_lengths, missing_value
from centroidal.runtime.arrays import Array
from centroidal.sources import parquet
from centroidal.sources.database import NUMBERS, VECTORS, connect
from centroidal.sources.parquet import ParquetFile

_READ_BYTES = 2**24


def _quoted(column: str) -> str:
    return '"{}"'.format(column.replace('"', '""'))


def _subject(file: ParquetFile, column: str) -> str:
    return f"Column {column!r} of {file.path}"


def _features(file: ParquetFile, index: list[object]) -> ParquetFile:
    """With only its column of vectors, if it has one. The `index` of a frame is no feature."""
    types = {column: kind for column, kind in file.types.items() if column not in index}
    vectors = [column for column, kind in types.items() if VECTORS.fullmatch(kind)]
    if len(vectors) > 1:
        raise ValueError(
            f"{file.path} has several columns of vectors, {vectors}. Choose one, as in "
            f"pandas.read_parquet(path)[{vectors[0]!r}] or segment(path, columns={vectors[0]!r})."
        )
    if vectors:
        return file._replace(types={vectors[0]: types[vectors[0]]})
    for column, kind in types.items():
        if not NUMBERS.fullmatch(kind):
            raise ValueError(
                f"{_subject(file, column)} holds {kind}, and k-means needs numbers. "
                "Leave it out, or use `centroidal cluster`, which prepares such columns."
            )
    return file._replace(types=types)


class ParquetRows:
    """Files with the same columns, in any order, as one matrix."""

    allows_gaps = False  # If set, a null in a column of numbers is read as NaN.

    def __init__(self, path: Path) -> None:
        self._database = connect(temp_directory="", threads=1)  # Each would buffer pages.
        found = parquet.open_parquet(path, self._database)
        sizes, indexes = zip(*map(self._size_and_index, found), strict=True)
        self._files = list(map(_features, found, indexes))
        parquet.check_same_columns(self._files)
        self._names, self._starts = list(self._files[0].types), [0, *itertools.accumulate(sizes)]
        kinds = {kind for file in self._files for kind in file.types.values()}
        single = {kind.partition("[")[0] for kind in kinds} == {"FLOAT"}
        self._kind = "FLOAT" if single else "DOUBLE"
        self.dtype = np.dtype(np.float32 if single else np.float64)
        # The entries of a vector have no names, like the columns of an array.
        self.columns = None if any(map(VECTORS.fullmatch, kinds)) else self._names
        width = len(self._names)
        if self.columns is None and any(sizes):
            file = next(itertools.compress(self._files, sizes))
            width = int((lengths := self._lengths(file, 0, 1))[0])
            check_lengths(lengths, width, _subject(file, self._names[0]))
        self.shape = (self._starts[-1], width)
        numbers = [column for column, kind in found[0].types.items() if NUMBERS.fullmatch(kind)]
        if unused := [name for name in numbers if name not in (*self._names, *indexes[0])]:
            warnings.warn(
                f"The features of {found[0].path} are the vectors in {self._names[0]!r}. "
                f"Its other columns of numbers, {unused}, are left out.",
                stacklevel=2,
            )

    def _size_and_index(self, file: ParquetFile) -> tuple[int, list[object]]:
        with parquet.reading(file.title):
            notes = parquet.pandas_notes(parquet.metadata(self._database, file))
            n_rows = len(self._database.sql(f"FROM {parquet.scan([file])}"))
        return n_rows, notes.get("index_columns", [])

    def _select(self, file: ParquetFile, what: str, first: int, n_rows: int) -> list[Array]:
        import duckdb

        query = f"""SELECT {what} FROM {parquet.scan([file], numbered=True)}
            WHERE file_row_number >= {first} AND file_row_number < {first + n_rows}"""
        try:
            with parquet.reading(file.title):
                return list(self._database.execute(query).fetchnumpy().values())
        except duckdb.OutOfMemoryException as error:
            raise MemoryError(f"Reading {file.path} takes more memory than there is.") from error

    def _lengths(self, file: ParquetFile, first: int, n_rows: int) -> Array:
        return self._select(file, f"coalesce(len({_quoted(self._names[0])}), 0)", first, n_rows)[0]

    def _read_vectors(self, file: ParquetFile, first: int, out: Array) -> None:
        name, subject = _quoted(self._names[0]), _subject(file, self._names[0])
        n_rows, width = out.shape
        fitting = f"CASE WHEN len({name}) = {width} THEN {name} END"
        (values,) = self._select(file, f"unnest({fitting})::{self._kind}", first, n_rows)
        if len(values) < out.size:
            check_lengths(self._lengths(file, first, n_rows), width, subject, first)
        if np.ma.is_masked(values):
            raise missing_value(subject, first + int(np.ma.getmaskarray(values).argmax()) // width)
        out[...] = values.reshape(out.shape)

    def _read_columns(self, file: ParquetFile, first: int, out: Array) -> None:
        what = (f"{_quoted(name)}::{self._kind} AS c{at}" for at, name in enumerate(self._names))
        found = self._select(file, ", ".join(what), first, len(out))
        for column, values in zip(self._names, found, strict=True):
            if np.ma.is_masked(values) and not self.allows_gaps:
                row = first + int(np.ma.getmaskarray(values).argmax())
                raise missing_value(_subject(file, column), row)
        out[...] = np.stack([np.ma.filled(values, np.nan) for values in found]).T

    def read_into(self, first: int, out: Array) -> Array:
        """Fill `out` with the rows from `first` on."""
        step = _READ_BYTES // (self.shape[1] * self.dtype.itemsize) + 1
        read = self._read_vectors if self.columns is None else self._read_columns
        for file, (start, stop) in zip(self._files, itertools.pairwise(self._starts), strict=True):
            end = min(stop, first + len(out))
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
    if path.is_dir() or parquet.starts_with(path, parquet.MAGIC):
        rows = ParquetRows(path)
    elif parquet.starts_with(path, b"\x93NUM"):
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
