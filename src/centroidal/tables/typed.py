"""Read tables whose columns have types: Parquet, NumPy arrays, and pandas and polars frames."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from centroidal.tables.table import Source, Table, TableError, check_size, open_database

_FLOATS = ("float", "double")
_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_NUMERIC = {*_FLOATS, *_INTEGERS, *("u" + name for name in _INTEGERS), "decimal"}


def read_parquet(data: bytes) -> Table:
    database = open_database()
    with TemporaryDirectory(prefix="centroidal-") as folder:
        # DuckDB only sees this copy: it would take the user's path for a pattern or an address.
        copy = Path(folder, "table.parquet")
        copy.write_bytes(data)
        try:
            rows = database.read_parquet(str(copy), hive_partitioning=False)
            names = rows.columns
            check_size(len(rows), len(names))
            columns = ", ".join(f"#{i + 1} AS c{i}" for i in range(len(names)))
            rows.project(columns).create("typed")
        except (duckdb.OutOfMemoryException, duckdb.InterruptException):
            raise
        except duckdb.Error:
            raise TableError("the Parquet file is damaged, cut short or encrypted") from None
    # pandas stores an index that has no name under this one.
    header = ["" if name.startswith("__index_level_") else name for name in names]
    return _as_table(database, header, Source("Parquet", has_header=True))


def read_npy(data: bytes) -> Table:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise TableError(f"the .npy file is damaged or holds Python objects ({error})") from None
    return _read_array(array)


def read_in_memory(source: Any) -> Table:
    """A frame or an array. Every row is kept, so results line up with it by position."""
    # Neither library is a dependency, and whoever holds a frame has imported its library.
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(source, pandas.DataFrame | pandas.Series):
        frame = pandas.DataFrame(source)
        check_size(*frame.shape)
        named = not isinstance(frame.columns, pandas.RangeIndex)
        header = [
            " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
            for name in (frame.columns if named else [""] * frame.shape[1])
        ]
        columns = [_from_pandas(series) for _, series in frame.items()]
        return from_columns(columns, header, Source("pandas", named, name="data frame"))
    if polars and isinstance(source, polars.DataFrame | polars.Series | polars.LazyFrame):
        frame = (
            source.collect() if isinstance(source, polars.LazyFrame) else polars.DataFrame(source)
        )
        check_size(*frame.shape)
        columns = [_from_polars(series) for series in frame]
        return from_columns(columns, frame.columns, Source("polars", True, name="data frame"))
    return _read_array(np.asanyarray(source))


def _read_array(array: NDArray[Any]) -> Table:
    names = array.dtype.names
    if array.ndim not in ((1,) if names else (1, 2)):
        raise TableError(
            "a table is a path, a data frame, or an array of rows and columns; "
            f"this has {array.ndim} dimensions"
        )
    check_size(len(array), len(names or ()) or (array.shape[1] if array.ndim == 2 else 1))
    fields = [array[name] for name in names] if names else np.atleast_2d(array.T)
    columns = [_from_numpy(field) for field in fields]
    header = names or [""] * len(columns)
    return from_columns(columns, header, Source("NumPy", bool(names), name="array"))


def _from_numpy(column: NDArray[Any]) -> NDArray[Any]:
    if np.ma.isMaskedArray(column):
        if column.dtype.kind == "f":
            return _from_numpy(np.ma.filled(column, np.nan))
        return _texts(column.tolist())
    column = np.asarray(column)
    kind = column.dtype.kind
    if column.ndim == 2 and column.shape[0] == 1:  # A row of an np.matrix.
        column = column[0]
    if kind not in "biuf" or column.ndim != 1:
        return _texts(column.astype(str) if kind in "SM" else column)
    if kind == "f":
        return np.ascontiguousarray(column, np.float32 if column.itemsize <= 4 else np.float64)
    return np.ascontiguousarray(column, np.uint64 if kind == "u" else np.int64)


def _from_pandas(series: Any) -> NDArray[Any]:
    kind = series.dtype.kind
    if kind == "f":
        return _from_numpy(series.to_numpy(f"f{series.dtype.itemsize}", na_value=np.nan))
    if kind in "iu" and not series.hasnans:
        return _from_numpy(series.to_numpy(f"{kind}8"))
    # Whole numbers with gaps go as text too, since floats would round long identifiers.
    cells = series.astype(str) if kind == "M" else series.astype(object)
    return _texts(np.where(series.isna(), None, cells.to_numpy(object)))


def _from_polars(series: Any) -> NDArray[Any]:
    if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
        return _from_numpy(series.to_numpy())
    return _texts(series.to_list())


def _texts(cells: Any) -> NDArray[np.object_]:
    return np.array(["" if cell is None else str(cell) for cell in cells], dtype=object)


def from_columns(columns: list[NDArray[Any]], header: Sequence[str], source: Source) -> Table:
    if not columns or not len(columns[0]):
        raise TableError("the table has no rows of data")
    database = open_database()
    database.register("given", {f"c{i}": column for i, column in enumerate(columns)})
    database.execute("CREATE TABLE typed AS FROM given")
    database.unregister("given")
    return _as_table(database, header, source)


def _as_table(database: duckdb.DuckDBPyConnection, header: Sequence[str], source: Source) -> Table:
    """Show the table `typed` as text through a view, so numbers are spelt only when written."""
    typed = database.table("typed")
    if not len(typed):
        raise TableError("the table has no rows of data")
    texts, numbers = [], {}
    for column, kind in enumerate(typed.types):
        text = f"c{column}::VARCHAR"
        if kind.id in _FLOATS:
            # An identifier that pandas made a float because of a gap is still 17850.
            text = f"if(suffix({text}, '.0'), left({text}, -2), nullif({text}, 'nan'))"
        texts.append(f"coalesce({text}, '') AS c{column}")
        if kind.id in _NUMERIC:
            query = f"SELECT coalesce(c{column}::DOUBLE, 'NaN') AS value FROM typed"
            numbers[column] = np.asarray(database.execute(query).fetchnumpy()["value"], np.float64)
    database.execute(f"CREATE VIEW cells AS SELECT rowid, {', '.join(texts)} FROM typed")
    return Table(database, tuple(header), len(typed), source, (), numbers)
