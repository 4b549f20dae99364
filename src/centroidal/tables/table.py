"""A table as it was typed, whatever format it came from."""

import errno
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb
import numpy as np
from numpy.typing import NDArray

from centroidal.runtime.arrays import Array
from centroidal.runtime.wording import option
from centroidal.sources.database import system_errors
from centroidal.tables.blanks import trimmed
from centroidal.tables.notes import Note
from centroidal.tables.workspace import Workspace

MAX_COLUMNS = 10_000
_BYTES_A_CELL = 24  # at the least: as read, as a number and as a feature
_FETCHED_BYTES = 64  # for each row of a query's result, on its way into an array
GROUPING_BYTES = 100  # for each row, in the steps that follow too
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
            separator = {"\t": "tabs", "aligned": "blanks", "whitespace": "blanks", "tabs": "tabs"}
            shown = separator.get(self.separator, repr(self.separator))
            parts = [self.encoding.replace("_", "-"), f"separated by {shown}"]
        if self.sheet is not None:
            parts.append(f"sheet {self.sheet!r}")
        return ", ".join([*parts, "with a header" if self.has_header else "no header"])


@dataclass(frozen=True)
class Table:
    """Rows of text, in order, in the DuckDB table `cells` with columns `c0`, `c1`, ...

    The user's column names stay on this side, so they never become part of a query.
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

    @property
    def names(self) -> list[str]:
        """The header, with blank names filled in and repeated ones told apart."""
        taken: set[str] = set()
        return [
            claim_name(typed.strip() or f"column {position}", taken)
            for position, typed in enumerate(self.header, start=1)
        ]

    def cell(self, row: int, column: int) -> str:
        query = f"SELECT c{column} FROM cells WHERE rowid = {row}"
        return str(self.database.execute(query).fetchall()[0][0])

    def cells(self, rows: Sequence[int], column: int) -> list[str]:
        query = f"""SELECT coalesce(c{column}, '') FROM cells
            WHERE rowid IN (SELECT unnest(?::BIGINT[])) ORDER BY rowid"""
        return [cell for (cell,) in self.database.execute(query, [[*rows]]).fetchall()]

    def row(self, row: int) -> list[str]:
        cells = ", ".join(f"coalesce(c{column}, '')" for column in range(len(self.header)))
        query = f"SELECT {cells} FROM cells WHERE rowid = {row}"
        return list(self.database.execute(query).fetchall()[0])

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
        """The first cells of a column that are not blank."""
        query = f"SELECT {trimmed(f'c{column}')} AS text FROM cells WHERE text <> '' LIMIT {count}"
        return [text for (text,) in self.database.execute(query).fetchall()]

    def parts(self) -> Iterator[tuple[slice, str]]:
        """Rows that may be fetched at once, and the same rows as a query to select from."""
        for rows in self.space.spans(self.n_rows, _FETCHED_BYTES):
            yield rows, rows_of("cells", rows)

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> dict[str, Array]:
        found = self.database.execute(query, parameters).fetchnumpy()
        return {name: np.require(values, requirements="W") for name, values in found.items()}

    def distinct(self, expression: str) -> tuple[list[str], NDArray[np.int64]]:
        """The values of an expression over `cells` as they first appear, and each row's index."""
        rows = f"(SELECT rowid AS row, coalesce({expression}, '') AS text FROM cells)"
        self.database.execute(f"""
            CREATE OR REPLACE TEMP TABLE distinct_texts AS
            SELECT text, row_number() OVER (ORDER BY min(row)) - 1 AS code
            FROM {rows} GROUP BY text""")
        texts = self.database.execute("SELECT text FROM distinct_texts ORDER BY code").fetchall()
        query = f"SELECT row, code FROM {rows} JOIN distinct_texts USING (text)"
        found, codes = self.database.execute(query).fetchnumpy(), np.empty(self.n_rows, np.int64)
        codes[found["row"]] = found["code"]
        return [text for (text,) in texts], codes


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
