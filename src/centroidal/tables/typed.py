"""Read tables whose columns have types: NumPy arrays, and the frames of other libraries."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from centroidal.geometry.vector_columns import is_vector, unmasked
from centroidal.sources.database import VECTORS, Database
from centroidal.tables.table import Origin, Table, TableError, check_size, rows_of
from centroidal.tables.workspace import Workspace

_FLOATS = ("float", "double")
_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_NUMERIC = {*_FLOATS, *_INTEGERS, *("u" + name for name in _INTEGERS), "decimal"}
_NUMBER_TYPES = {int, float, Decimal, np.int64, np.float32, np.float64}
_CELL_BYTES = 64  # on the way into the database, as text at worst


def read_npy(path: Path, space: Workspace) -> Table:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise TableError(f"the .npy file is damaged or holds Python objects ({error})") from None
    return _read_array(array, space)


def read_in_memory(source: Any, space: Workspace) -> Table:
    """A frame or an array. Every row is kept, so results line up with it by position."""
    # None of these is a dependency, and whoever holds a frame has imported its library.
    pandas, polars, arrow, dask = map(
        sys.modules.get, ("pandas", "polars", "pyarrow", "dask.dataframe")
    )
    if dask and isinstance(source, dask.DataFrame | dask.Series):
        source = source.compute()
    named, orders = True, list[list[str]]()
    if pandas and isinstance(source, pandas.DataFrame | pandas.Series):
        frame = pandas.DataFrame(source)
        check_size(len(frame), frame.shape[1], space)
        named = not isinstance(frame.columns, pandas.RangeIndex)
        header = [
            " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
            for name in (frame.columns if named else [""] * frame.shape[1])
        ]
        library, columns = "pandas", [_from_pandas(series) for _, series in frame.items()]
        orders = [
            _labels(t.categories) if getattr(t, "ordered", False) else [] for t in frame.dtypes
        ]
    elif polars and isinstance(source, polars.DataFrame | polars.Series | polars.LazyFrame):
        is_lazy = isinstance(source, polars.LazyFrame)
        frame = source.collect() if is_lazy else polars.DataFrame(source)
        check_size(len(frame), frame.shape[1], space)
        library, header, columns = "polars", frame.columns, list(map(_from_polars, frame))
    elif isinstance(source, duckdb.DuckDBPyRelation):
        library, header, columns = "DuckDB", source.columns, _from_duckdb(source)
    elif arrow and isinstance(source, arrow.Table | arrow.RecordBatch | arrow.RecordBatchReader):
        frame = arrow.table(source)
        check_size(len(frame), frame.num_columns, space)
        library, header = "Arrow", frame.column_names
        columns = [_from_arrow(column, arrow.types) for column in frame.columns]
        orders = list(map(arrow_order, frame.columns))
    else:
        return _read_array(np.asanyarray(source), space)
    table = from_columns(columns, header, Origin(library, named, name="data frame"), space)
    return replace(table, orders=dict(enumerate(orders)))


def arrow_order(column: Any) -> list[str]:
    """The texts of an ordered dictionary from the lowest. Other columns have none."""
    if not (getattr(column.type, "ordered", False) and column.num_chunks):
        return []
    return _labels(column.unify_dictionaries().chunk(0).dictionary.to_pylist())


def _labels(categories: Iterable[object]) -> list[str]:
    return [str(category) for category in categories]


def _read_array(array: NDArray[Any], space: Workspace) -> Table:
    names = array.dtype.names
    if array.ndim not in ((1,) if names else (1, 2)):
        raise TableError(
            "a table is a path, a data frame, or an array of rows and columns; "
            f"this has {array.ndim} dimensions"
        )
    width = len(names or ()) or (array.shape[1] if array.ndim == 2 else 1)
    check_size(len(array), width, space)

    def columns(part: NDArray[Any]) -> list[NDArray[Any]]:
        fields = [part[name] for name in names] if names else np.atleast_2d(part.T)
        return [_from_numpy(field) for field in fields]

    parts = (columns(array[rows]) for rows in space.spans(len(array), _CELL_BYTES * max(width, 1)))
    source = Origin("NumPy", bool(names), name="array")
    return _from_parts(parts if array.size else (), names or [""] * width, source, space)


def _from_numpy(column: NDArray[Any]) -> NDArray[Any]:
    if np.ma.isMaskedArray(column):
        if column.dtype.kind == "f":
            return _from_numpy(np.ma.filled(column, np.nan))
        return (_from_objects if column.dtype == object else _texts)(column.tolist())
    column = np.asarray(column)
    kind = column.dtype.kind
    if column.ndim == 2 and column.shape[0] == 1:  # A row of an np.matrix.
        column = column[0]
    if kind == "O" and column.ndim == 1:
        return _from_objects(column)
    if kind not in "biuf" or column.ndim != 1:
        return _texts(column.astype(str) if kind in "SM" else column)
    if kind == "f":
        return np.ascontiguousarray(column, np.float32 if column.itemsize <= 4 else np.float64)
    return np.ascontiguousarray(column, np.uint64 if kind == "u" else np.int64)


def _from_pandas(series: Any) -> NDArray[Any]:
    if isinstance(series.dtype, sys.modules["pandas"].SparseDtype):
        # `to_dense` would cast the gaps of whole numbers to huge ones.
        series = type(series)(np.asarray(series.array))
    kind = series.dtype.kind
    if kind == "f":
        return _from_numpy(series.to_numpy(f"f{series.dtype.itemsize}", na_value=np.nan))
    if kind in "iu" and not series.hasnans:
        return _from_numpy(series.to_numpy(f"{kind}8"))
    # Whole numbers with gaps go as text too, since floats would round long identifiers.
    is_plain_time = kind == "M" and isinstance(series.dtype, np.dtype)
    cells = series.astype(str) if is_plain_time else series.astype(object)
    return _from_objects(np.where(series.isna(), None, cells.to_numpy(object)))


def _from_polars(series: Any) -> NDArray[Any]:
    fits = series.dtype.is_integer() and "128" not in str(series.dtype)
    if series.dtype.is_float() or (fits and not series.null_count()):
        return _from_numpy(series.to_numpy())
    if (inner := getattr(series.dtype, "inner", None)) and inner.is_float():
        return _from_objects(series.cast(sys.modules["polars"].List(inner)).to_numpy())
    return _from_objects(series.to_list())


def _from_arrow(column: Any, types: Any) -> NDArray[Any]:
    if getattr(column.type, "extension_name", "").startswith("pandas."):  # such as periods
        return _from_pandas(column.to_pandas())
    if types.is_floating(column.type) or (types.is_integer(column.type) and not column.null_count):
        return _from_numpy(column.to_numpy())
    if hasattr(column.type, "value_field") and types.is_floating(column.type.value_type):
        return _from_objects(column.to_numpy())  # Python's lists would widen float32.
    return _from_objects(column.to_pylist())


def _from_duckdb(relation: duckdb.DuckDBPyRelation) -> list[NDArray[Any]]:
    """Its own connection spells the text, so times are in the zone that it shows."""
    as_is = [t.id in (*_FLOATS, "decimal") or VECTORS.fullmatch(str(t)) for t in relation.types]
    cells = (f"#{i + 1}{'' if kept else '::VARCHAR'} AS c{i}" for i, kept in enumerate(as_is))
    columns: list[Any] = list(relation.project(", ".join(cells)).fetchnumpy().values())
    return [_from_numpy(column) for column in columns]


def _from_objects(cells: Any) -> NDArray[Any]:
    """Numbers with a point stay numbers, since as text 1.234 might be taken for thousands."""
    if (vectors := _from_vectors(cells)) is not None:
        return vectors
    texts = _texts(cells)
    are_numbers = all(cell is None or type(cell) in _NUMBER_TYPES for cell in cells)
    if are_numbers and any("." in text for text in texts):
        return np.where(texts == "", "nan", texts).astype(np.float64)
    return texts


def _from_vectors(cells: Any) -> NDArray[np.object_] | None:
    """If all are lists of numbers: arrays of one type, since DuckDB takes it from a sample."""
    if not all(cell is None or is_vector(cell) for cell in cells):
        return None
    try:
        vectors = [cell if cell is None else unmasked(cell) for cell in cells]
    except ValueError:  # Lists of lists.
        return None
    forms = {(v.dtype, v.ndim) for v in vectors if v is not None and v.size}
    if not forms or any(dtype.kind not in "iuf" or ndim > 1 for dtype, ndim in forms):
        return None
    common = np.result_type(*(dtype for dtype, _ in forms))
    return np.fromiter((v if v is None else np.asarray(v, common) for v in vectors), object)


def _texts(cells: Any) -> NDArray[np.object_]:
    return np.array(["" if cell is None else str(cell) for cell in cells], dtype=object)


def from_columns(
    columns: list[NDArray[Any]], header: Sequence[str], source: Origin, space: Workspace
) -> Table:
    parts = [columns] if columns and len(columns[0]) else []
    return _from_parts(parts, header, source, space)


def _from_parts(
    parts: Iterable[list[NDArray[Any]]], header: Sequence[str], source: Origin, space: Workspace
) -> Table:
    database, statement = space.open_database(len(header)), None
    for columns in parts:
        statement = "INSERT INTO typed" if statement else "CREATE TABLE typed AS"
        database.register("given", {f"c{i}": column for i, column in enumerate(columns)})
        database.execute(f"{statement} FROM given")
        database.unregister("given")
    if not statement:
        raise TableError("the table has no rows of data")
    return as_text_table(database, space, header, source)


def as_text_table(
    database: Database, space: Workspace, header: Sequence[str], source: Origin
) -> Table:
    """Show the table `typed` as text through a view, so numbers are spelt only when written."""
    typed = database.table("typed")
    if not (n_rows := len(typed)):
        raise TableError("the table has no rows of data")
    texts = []
    for column, kind in enumerate(typed.types):
        text = f"c{column}::VARCHAR"
        if kind.id in _FLOATS:
            # An identifier that pandas made a float because of a gap is still 17850.
            text = f"if(suffix({text}, '.0'), left({text}, -2), nullif({text}, 'nan'))"
        texts.append(f"coalesce({text}, '')")
    numeric = [column for column, kind in enumerate(typed.types) if kind.id in _NUMERIC]
    numbers = dict(zip(numeric, space.empty((len(numeric), n_rows)), strict=True))
    table = Table(database, space, tuple(header), n_rows, source, (), numbers, spellings=(*texts,))
    for group, rows in table.parts(numeric):
        cells = ", ".join(f"coalesce(c{column}::DOUBLE, 'NaN') AS c{column}" for column in group)
        found = database.execute(f"SELECT {cells} FROM {rows_of('typed', rows)}").fetchnumpy()
        for column in group:
            numbers[column][rows] = found[f"c{column}"]
    # Like a vector, infinity counts as no number. This spares spelling the vectors to find out.
    lists = [column for column, kind in enumerate(typed.types) if VECTORS.fullmatch(str(kind))]
    numbers |= dict.fromkeys(lists, np.broadcast_to(np.inf, n_rows))
    named = ", ".join(f"{text} AS c{column}" for column, text in enumerate(texts))
    database.execute(f"CREATE VIEW cells AS SELECT rowid, {named} FROM typed")
    return table
