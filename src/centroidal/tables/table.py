"""A table as it was typed, whatever format it came from."""

import errno
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import duckdb
import numpy as np
from numpy.typing import DTypeLike, NDArray

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase
from centroidal.runtime.wording import option
from centroidal.sources.database import Database, new_cursor, system_errors
from centroidal.tables.blanks import trimmed
from centroidal.tables.notes import Note
from centroidal.tables.workspace import Workspace, n_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_COLUMNS = 10_000
RARE_MARKS = "_,"
_BYTES_A_CELL = 24  # at the least: as read, as a number and as a feature
_FETCHED_BYTES = 64  # for each row of a query's result, on its way into an array
_DISTINCT_BYTES = 400  # for each row, were its text a new one
_STACKED_CELLS = 2**17
_FIRST_CELLS = 100
_MOST_CURSORS, _MOST_FETCHED_ROWS = 8, 2**20
_DISK_FULL = "the disk for scratch files is full; set TMPDIR to a folder on a larger one"


class TableError(ValueError):
    """The input cannot be used as it is. The message is one line, meant for the user."""


@dataclass(frozen=True)
class Origin:
    """What was read, and how. Only text has an `encoding` and a `separator`."""

    format: str  # "text", "Excel", "Parquet", "NumPy", "pandas", "polars", "Arrow" or "DuckDB"
    has_header: bool
    encoding: str = ""
    separator: str = ""
    sheet: str | None = None
    # The path as given, "standard input", "data frame" or "array".
    name: str = ""
    path: Path | None = None

    @property
    def description(self) -> str:
        """Such as "utf-8, separated by ';', with a header"."""
        parts = [self.format]
        if self.format == "text":
            tabs, blanks = phrase("tabs"), phrase("blanks")
            separator = {"\t": tabs, "aligned": blanks, "whitespace": blanks, "tabs": tabs}
            shown = separator.get(self.separator, repr(self.separator))
            parts = [self.encoding.replace("_", "-"), phrase("separated by {mark}", mark=shown)]
        if self.sheet is not None:
            parts.append(phrase("sheet {name!r}", name=self.sheet))
        header = phrase("with a header") if self.has_header else phrase("no header")
        return joined(", ", [*parts, header])


@dataclass(frozen=True)
class Table:
    """Rows of text, in order, in the DuckDB table `cells` with columns `c0`, `c1`, ...

    The user's column names stay on this side, so they never become part of a query. Any query takes
    time for every column of the table, so work on many columns goes by `groups` of them.
    """

    database: duckdb.DuckDBPyConnection
    space: Workspace
    header: tuple[str, ...]
    n_rows: int
    source: Origin
    notes: tuple[Note, ...]
    # By column, the cells that the format stores as numbers, and NaN for the others.
    stored_numbers: Mapping[int, NDArray[np.float64]] = field(default_factory=dict)
    # Columns that `read_numbers` found to hold only numbers and blanks, and so no formula.
    plain_columns: set[int] = field(default_factory=set)
    # By column, the rows that only repeat a merged cell above, and that a sum must pass over.
    merged_copies: Mapping[int, Sequence[int]] = field(default_factory=dict)
    # Totals that keep their place in the table, and count as blank.
    summary_rows: tuple[int, ...] = ()
    # Those of `RARE_MARKS` that a cell may hold. Looking for one takes a third as long as a cast.
    marks: str = RARE_MARKS
    # Where `cells` is a view of the table `typed`: the SQL that spells each of its columns.
    spellings: tuple[str, ...] = ()
    # By column, the texts of an ordered categorical, from the lowest.
    orders: Mapping[int, Sequence[str]] = field(default_factory=dict)
    # By column, the SQL test of a `cell` that stands for a missing value.
    blank_where: Mapping[int, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        """The header, with blank names filled in and repeated ones told apart."""
        taken: set[str] = set()
        return [
            claim_name(typed.strip() or f"column {position}", taken)
            for position, typed in enumerate(self.header, start=1)
        ]

    def cell(self, row: int, column: int) -> str:
        return self.cells([row], column)[0]

    def cells(self, rows: Sequence[int], column: int) -> list[str]:
        return list(self.cells_at({column: rows})[column].values())

    def cells_at(self, rows: Mapping[int, Sequence[int]]) -> dict[int, dict[int, str]]:
        """By column, the cells in its `rows`, in order."""
        found: dict[int, dict[int, str]] = {column: {} for column in rows}
        for group in self.groups(column for column in rows if len(rows[column])):
            keys = [row * len(group) + i for i, column in enumerate(group) for row in rows[column]]
            span = slice(min(keys) // len(group), max(keys) // len(group) + 1)
            query = f"""SELECT place, row, cell FROM {self.stacked(group, span)}
                WHERE row * {len(group)} + place IN (SELECT unnest(?::BIGINT[])) ORDER BY row"""
            for place, row, cell in self.database.execute(query, [keys]).fetchall():
                found[group[place]][row] = cell
        return found

    def row(self, row: int) -> list[str]:
        return self.rows(range(row, row + 1))[0]

    def rows(self, rows: range) -> list[list[str]]:
        cells = ", ".join(f"c{column}" for column in range(len(self.header)))
        query = f"SELECT {cells} FROM {rows_of('cells', slice(rows.start, rows.stop))}"
        return [[cell or "" for cell in row] for row in self.database.execute(query).fetchall()]

    def without_rows(self, rows: Sequence[int]) -> "Table":
        """For text and sheets, and ascending `rows`. This table is of no use afterwards."""
        if not rows:
            return self
        n_rows = self.n_rows - len(rows)
        if min(rows) == n_rows:
            self.database.execute(f"DELETE FROM cells WHERE rowid >= {n_rows}")
        else:  # Deleting would leave gaps in the row numbers.
            kept = f"FROM cells WHERE rowid NOT IN {list(rows)}"
            self.database.execute(f"CREATE OR REPLACE TABLE cells AS {kept}")
        numbers = {column: np.delete(cells, rows) for column, cells in self.stored_numbers.items()}
        copies = {
            column: [row - bisect_left(rows, row) for row in merged if row not in rows]
            for column, merged in self.merged_copies.items()
        }
        return replace(self, n_rows=n_rows, stored_numbers=numbers, merged_copies=copies)

    def first_cells(self, column: int, count: int) -> list[str]:
        """The first cells of a column that are not blank, up to a hundred."""
        return self._first_cells[column][:count]

    @cached_property
    def _first_cells(self) -> list[list[str]]:
        found: list[list[str]] = [[] for _ in self.header]
        rows = slice(0, 2 * _FIRST_CELLS)
        while rows.start < self.n_rows:
            lacking = (column for column, cells in enumerate(found) if len(cells) < _FIRST_CELLS)
            for group in self.groups(lacking):
                query = f"""SELECT place, min_by(text, row, {_FIRST_CELLS}) FROM (
                        SELECT place, row, {trimmed("cell")} AS text
                        FROM {self.stacked(group, rows)} WHERE cell <> '')
                    WHERE text <> '' GROUP BY place"""
                for place, cells in self.database.execute(query).fetchall():
                    found[group[place]] += cells
            rows = slice(rows.stop, 64 * rows.stop)
        return [cells[:_FIRST_CELLS] for cells in found]

    def groups(self, columns: Iterable[int]) -> list[list[int]]:
        """As many columns at a time as are worth a query. A long one is so alone."""
        listed, size = list(columns), max(_STACKED_CELLS // self.n_rows, 1)
        return [listed[start : start + size] for start in range(0, len(listed), size)]

    def parts(self, columns: Iterable[int]) -> Iterator[tuple[list[int], slice]]:
        """Groups of the `columns`, with rows that may be fetched at once."""
        n_bytes = _FETCHED_BYTES * self.n_cursors
        for group in self.groups(columns):
            for rows in self.space.spans(self.n_rows, n_bytes * len(group), _MOST_FETCHED_ROWS):
                yield group, rows

    @cached_property
    def n_cursors(self) -> int:
        with new_cursor(self.database) as cursor:  # Another thread may be reading the table.
            return min(n_threads(cursor), _MOST_CURSORS)

    @contextmanager
    def side_by_side(
        self, work: Callable[[Database, Item], Result], items: Iterable[Item]
    ) -> Iterator[Iterator[Result]]:
        """The results of `work` in order. It runs on several threads, each with its own cursor."""

        def with_cursor(item: Item) -> Result:
            with new_cursor(self.database) as cursor:
                return work(cursor, item)

        pool = ThreadPoolExecutor(self.n_cursors)
        try:
            yield pool.map(with_cursor, items)
        finally:
            pool.shutdown(cancel_futures=True)

    def stacked(self, group: Sequence[int], rows: slice | None = None) -> str:
        """A relation of each `cell`, row by row, with its `row` and its `place` in the `group`."""
        texts = [self.spellings[column] if self.spellings else f"c{column}" for column in group]
        place, cell = "0", texts[0]
        if len(group) > 1:
            place, cell = f"unnest(range({len(group)}))", f"unnest([{', '.join(texts)}])"
        stored = rows_of("typed" if self.spellings else "cells", rows or slice(0, self.n_rows))
        cells = f"SELECT {place} AS place, rowid AS row, coalesce({cell}, '') AS cell FROM {stored}"
        places: dict[str, list[int]] = {}
        for index, column in enumerate(group):
            if column in self.blank_where:
                places.setdefault(self.blank_where[column], []).append(index)
        if not places:
            return f"({cells})"
        is_code = " OR ".join(f"place IN {own} AND ({test})" for test, own in places.items())
        return f"(SELECT place, row, if({is_code}, '', cell) AS cell FROM ({cells}))"

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> dict[str, Array]:
        found = self.database.execute(query, parameters).fetchnumpy()
        return {name: np.require(values, requirements="W") for name, values in found.items()}

    def recode(
        self, column: int, text: str, translate: Callable[[list[str]], Array], dtype: DTypeLike
    ) -> Array:
        """A number for each row, from the SQL expression `text` of its `cell`.

        For each part of the rows, `translate` gets the distinct texts as they first appear.
        """
        numbers = self.space.empty((self.n_rows,), dtype)
        for rows in self.space.spans(self.n_rows, _DISTINCT_BYTES):
            cells = f"(SELECT row, {text} AS text FROM {self.stacked([column], rows)})"
            self.database.execute(f"""
                CREATE OR REPLACE TEMP TABLE distinct_texts AS
                SELECT text, row_number() OVER (ORDER BY min(row)) - 1 AS code
                FROM {cells} GROUP BY text""")
            texts = self.fetch("SELECT text FROM distinct_texts ORDER BY code")["text"].tolist()
            found = self.fetch(f"SELECT row, code FROM {cells} JOIN distinct_texts USING (text)")
            numbers[found["row"]] = translate(texts)[found["code"]]
        return numbers


def rows_of(relation: str, rows: slice) -> str:
    return f"{relation} WHERE rowid >= {rows.start} AND rowid < {rows.stop}"


def check_size(n_rows: int, n_columns: int, space: Workspace) -> None:
    if n_columns > MAX_COLUMNS:
        raise TableError(f"the table has more than the limit of {MAX_COLUMNS:,} columns")
    space.require_disk(_BYTES_A_CELL * n_rows * n_columns - space.limit)


def claim_name(name: str, taken: set[str]) -> str:
    """Return `name`, numbered if `taken` has it in any letter case, and add it to `taken`."""
    free, number = name, 1
    while free.casefold() in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free.casefold())
    return free


@contextmanager
def builtin_errors() -> Iterator[None]:
    """Raise Python's own exceptions where DuckDB meets Ctrl-C, full memory or a full disk."""
    try:
        with system_errors():
            yield
    except duckdb.OutOfMemoryException as error:
        if "temp_directory" in str(error):  # Only the name of this setting tells disk from memory.
            raise OSError(errno.ENOSPC, _DISK_FULL) from error
        advice = f"raise {option('memory_limit')}"
        raise MemoryError(f"The table's rows are too wide for it; {advice}.") from error
    except duckdb.IOException as error:
        raise OSError(str(error)) from error
    except OSError as error:
        if error.errno == errno.ENOSPC and error.filename is None:
            raise OSError(errno.ENOSPC, _DISK_FULL) from error
        raise
