"""Where a table and everything made from it are held: in memory up to a limit, then on disk.

An array with an entry for each row comes from here and is worked on in blocks. A table of any
size then takes the same path, and gives the same numbers.
"""

import errno
import os
import shutil
import sys
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import duckdb
import numpy as np
from numpy.typing import DTypeLike

from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import MemoryLimit, check_memory_limit
from centroidal.runtime.wording import option
from centroidal.sources.database import connect
from centroidal.sources.plan import ARRAY_SHARE, DATABASE_SHARE, limit_needed, work_bytes
from centroidal.sources.store import Store, folder_on_disk

# What one of DuckDB's threads holds at once: buffers, and the open blocks of every column.
_THREAD_BYTES, _COLUMN_BYTES = 36 * 10**6, 700_000
_MOST_COMPARED = 256  # columns
# The same under any limit, so that sums are too.
BLOCK_ROWS = 2**16


class Workspace:
    """Its scratch `folder` is private to the user, and goes when the workspace does."""

    def __init__(self, memory_limit: MemoryLimit = None) -> None:
        self.limit = check_memory_limit(memory_limit)
        self.given_limit = memory_limit
        self.work_bytes = work_bytes(self.limit)
        self.folder = Path(mkdtemp(prefix="centroidal-", dir=folder_on_disk()))
        weakref.finalize(self, _remove, self.folder, os.getpid())
        self._store = Store(int(ARRAY_SHARE * self.limit))

    def open_database(self, n_columns: int) -> duckdb.DuckDBPyConnection:
        """A database that spills into the folder."""
        database = connect(temp_directory=str(self.folder / "cells"))
        self.allow_for(database, n_columns)
        return database

    def allow_for(self, database: duckdb.DuckDBPyConnection, n_columns: int) -> None:
        """Give `database` its share of the limit, but enough for a thread, and threads to match."""
        a_thread = _THREAD_BYTES + _COLUMN_BYTES * max(n_columns, 20)
        n_bytes = max(int(DATABASE_SHARE * self.limit), a_thread)
        database.execute(f"SET memory_limit = '{n_bytes}B'")
        if n_threads(database) > n_bytes // a_thread:
            database.execute(f"SET threads = {n_bytes // a_thread}")
        if n_columns > _MOST_COMPARED:  # This compares each column's expression with all others.
            database.execute("SET disabled_optimizers = 'common_subexpressions'")

    def shortfall(self, n_bytes: int) -> str | None:
        """None if a step that cannot stream fits. Otherwise what it needs, in words."""
        if not (least := limit_needed(n_bytes, self.given_limit, beside_table=True)):
            return None
        if self.given_limit is None:
            return f"{least / 1e3:,.1f} GB of free memory"
        return f"a {option('memory_limit')} of {least}MB or more"

    def require_disk(self, n_bytes: int) -> None:
        if n_bytes > (free := shutil.disk_usage(self.folder).free):
            raise OSError(
                errno.ENOSPC,
                f"the scratch files need at least {n_bytes / 1e6:,.0f} MB, and "
                f"{free / 1e6:,.0f} MB are free; set TMPDIR to a folder on a larger disk",
                str(self.folder.parent),
            )

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
        """An array in memory while their share of the limit lasts, or else a mapped file."""
        return self._store.allocate(shape, dtype)

    def spans(self, n_rows: int, bytes_a_row: int, most: int = sys.maxsize) -> Iterator[slice]:
        """The rows in as few parts as the limit allows a step that needs so much for each."""
        return blocks(n_rows, min(self.work_bytes // bytes_a_row or 1, most))

    def map(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """`function(*arrays)`, for a function that treats each row on its own."""
        mapped = None
        for rows in blocks(len(arrays[0])):
            part = function(*(array[rows] for array in arrays))
            if mapped is None:
                mapped = self.empty((len(arrays[0]), *part.shape[1:]), part.dtype)
            mapped[rows] = part
        return function(*arrays) if mapped is None else mapped

    def select(self, array: Array, keep: Array) -> Array:
        """`array[keep]`, for a mask over the rows."""
        chosen, start = self.empty((int(np.count_nonzero(keep)), *array.shape[1:]), array.dtype), 0
        for rows in self.spans(len(array), 2 * array[:1].nbytes or 1, BLOCK_ROWS):
            part = array[rows][keep[rows]]
            chosen[start : start + len(part)] = part
            start += len(part)
        return chosen

    def where(self, mask: Array) -> Array:
        """The numbers of the rows in `mask`."""
        found, start = self.empty((int(np.count_nonzero(mask)),), np.intp), 0
        for rows in blocks(len(mask)):
            part = rows.start + np.flatnonzero(mask[rows])
            found[start : start + len(part)] = part
            start += len(part)
        return found


def n_threads(database: duckdb.DuckDBPyConnection) -> int:
    return int(database.execute("SELECT current_setting('threads')").fetchall()[0][0])


def blocks(n_rows: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def total(function: Callable[..., Any], *arrays: Array) -> Any:
    """The sum of `function` over the blocks of `arrays`."""
    return sum(function(*(array[rows] for array in arrays)) for rows in blocks(len(arrays[0])))


def count(test: Callable[..., Array], *arrays: Array) -> int:
    return int(total(lambda *parts: np.count_nonzero(test(*parts)), *arrays))


def first_rows(test: Callable[[Array], Array], array: Array, most: int = 1) -> list[int]:
    found: list[int] = []
    for rows in blocks(len(array)):
        found += (rows.start + np.flatnonzero(test(array[rows]))[:most]).tolist()
        if len(found) >= most:
            break
    return found[:most]


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child has a copy of the workspace.
        shutil.rmtree(folder, ignore_errors=True)
