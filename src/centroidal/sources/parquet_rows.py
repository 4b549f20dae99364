"""Parquet files of numbers or of vectors, as one matrix."""

import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from centroidal.geometry.vector_columns import check_lengths, missing_value
from centroidal.runtime.arrays import Array
from centroidal.sources import parquet
from centroidal.sources.arrow_stream import fetch_into
from centroidal.sources.database import NUMBERS, VECTORS, connect
from centroidal.sources.file_rows import FileRows
from centroidal.sources.parquet import ParquetFile

_READ_VALUES = 2**22
# DuckDB's types that need no widening. It reads float16 as FLOAT.
_DTYPES = {"FLOAT": np.float32, "TINYINT": np.int8, "UTINYINT": np.uint8}


def _quoted(column: str) -> str:
    return '"{}"'.format(column.replace('"', '""'))


def _subject(file: ParquetFile, column: str) -> str:
    return f"Column {column!r} of {file.path}"


def _query(file: ParquetFile, what: str, first: int, n_rows: int) -> str:
    return f"""SELECT {what} FROM {parquet.scan([file], numbered=True)}
        WHERE file_row_number >= {first} AND file_row_number < {first + n_rows}"""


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


class ParquetRows(FileRows):
    """Files with the same columns, in any order."""

    allows_gaps = False  # If set, a null in a column of numbers is read as NaN.

    def __init__(self, paths: Sequence[Path]) -> None:
        self._database = connect(temp_directory="", threads=1)  # Each would buffer pages.
        found = [file for path in paths for file in parquet.open_parquet(path, self._database)]
        if len(paths) > 1:
            found = [file._replace(title=str(file.path)) for file in found]
        sizes, indexes = zip(*map(self._size_and_index, found), strict=True)
        self._files = list(map(_features, found, indexes))
        parquet.check_same_columns(self._files)
        self._names, self._starts = list(self._files[0].types), [0, *itertools.accumulate(sizes)]
        kinds = {kind for file in self._files for kind in file.types.values()}
        # The entries of a vector have no names, like the columns of an array.
        self.columns = None if any(map(VECTORS.fullmatch, kinds)) else self._names
        self._kind, *others = {kind.partition("[")[0] for kind in kinds} or {"DOUBLE"}
        # A column may have gaps, which need NaN.
        if others or self._kind not in (_DTYPES if self.columns is None else ["FLOAT"]):
            self._kind = "DOUBLE"
        self.dtype = np.dtype(_DTYPES.get(self._kind, np.float64))
        if self.columns is None and self._kind == "FLOAT" and all(map(self._has_halves, found)):
            self.dtype = np.dtype(np.float16)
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

    def _has_halves(self, file: ParquetFile) -> bool:
        """Whether its vectors are float16, the one kind of FLOAT that is stored as bytes."""
        query = f"""SELECT bool_and(type = 'FIXED_LEN_BYTE_ARRAY') FROM parquet_metadata({file.sql})
            WHERE starts_with(path_in_schema, $name || ', ')"""
        with parquet.reading(file.title):
            return self._database.execute(query, {"name": self._names[0]}).fetchall() != [(False,)]

    def _select(self, file: ParquetFile, what: str, first: int, n_rows: int) -> list[Array]:
        import duckdb

        query = _query(file, what, first, n_rows)
        try:
            with parquet.reading(file.title):
                return list(self._database.execute(query).fetchnumpy().values())
        except duckdb.OutOfMemoryException as error:
            raise MemoryError(f"Reading {file.path} takes more memory than there is.") from error

    def _lengths(self, file: ParquetFile, first: int, n_rows: int) -> Array:
        return self._select(file, f"coalesce(len({_quoted(self._names[0])}), 0)", first, n_rows)[0]

    @property
    def _entries(self) -> str:
        """Those of the vectors that have the right length."""
        name = _quoted(self._names[0])
        return f"unnest(CASE WHEN len({name}) = {self.shape[1]} THEN {name} END)::{self._kind}"

    def _stream_vectors(self, file: ParquetFile, first: int, out: Array) -> bool:
        """In one query, since each decodes its row group from the start. False at any fault."""
        with parquet.reading(file.title):
            entries = self._database.sql(_query(file, self._entries, first, len(out)))
            dtype = _DTYPES.get(self._kind, np.float64)
            return fetch_into(entries, dtype, out.reshape(-1)) == out.size

    def _read_vectors(self, file: ParquetFile, first: int, out: Array) -> None:
        """Slower, but it names a fault."""
        subject, (n_rows, width) = _subject(file, self._names[0]), out.shape
        (values,) = self._select(file, self._entries, first, n_rows)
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

    def _read(self, number: int, first: int, out: Array) -> None:
        file, step = self._files[number], _READ_VALUES // self.shape[1] + 1
        if self.columns is None and self._stream_vectors(file, first, out):
            return
        read = self._read_vectors if self.columns is None else self._read_columns
        for at in range(0, len(out), step):
            read(file, first + at, out[at : at + step])
