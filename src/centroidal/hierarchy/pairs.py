"""All pair distances in SciPy's condensed order: (0, 1), (0, 2), ..., (1, 2), ..."""

import math
from typing import Any

import numpy as np

from centroidal.geometry.distances import COLUMN_LANES, as_columns, distance_table, four_distances
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import check_magnitude
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import store_some, total, where
from centroidal.runtime.threads import START, Team, next_item

_BATCH = 32  # rows in a queued item
_PANEL_VALUES = 2**15  # Columns stay in the cache while a batch passes over them.
_BLOCK_VALUES = 2**22


def count_pairs(n_rows: int) -> int:
    return n_rows * (n_rows - 1) // 2


def count_rows(n_pairs: int) -> int:
    n_rows = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    if count_pairs(n_rows) != n_pairs:
        raise ValueError(
            f"A 1D X holds condensed distances, n(n - 1)/2 for n rows, which {n_pairs:,} is not. "
            "For a single feature use X.reshape(-1, 1)."
        )
    return n_rows


@inline
def row_start(n_rows: int, row: int) -> int:
    """The pair of `row` and a later row is at this position plus the later row."""
    return (row * (2 * n_rows - row - 3) >> 1) - 1


@kernel
def _fill_pairs(queue: Array, rows: Rows, columns: Array, table: Array) -> None:
    n_rows, width = rows.values.shape
    groups = max(_PANEL_VALUES // (width * COLUMN_LANES), 1)
    batch = next_item(queue, START)
    while batch >= 0:
        top = batch * _BATCH
        for panel in range(top // COLUMN_LANES, len(columns), groups):
            for first in range(top, min(top + _BATCH, n_rows), 4):
                for group in range(panel, min(panel + groups, len(columns))):
                    four, column = four_distances(rows, first, columns, group), group * COLUMN_LANES
                    for step in range(4):
                        # The groups at the diagonal would spill into the row before.
                        if column > first + step:
                            at = row_start(n_rows, first + step) + column
                            store_some(table, at, n_rows - column, four[step])
                        elif column + COLUMN_LANES > first + step + 1:
                            _store_past_diagonal(table, n_rows, first + step, column, four[step])
        batch = next_item(queue, batch)


@inline
def _store_past_diagonal(table: Array, n_rows: int, row: int, column: int, lanes: Any) -> None:
    for other in range(row + 1, min(column + COLUMN_LANES, n_rows)):
        table[row_start(n_rows, row) + other] = total(where(1 << other - column, lanes, 0.0))


def _later_parts(table: Array, n_rows: int) -> list[Array]:
    """For each row, a view of its distances to the later rows."""
    return np.split(table, np.arange(n_rows - 1, 0, -1).cumsum())


def pairs_of_rows(rows: Rows, team: Team, out: Array | None = None) -> Array:
    n_rows, table = rows.n_rows, np.empty(count_pairs(rows.n_rows)) if out is None else out
    if rows.is_sparse:
        parts, step = _later_parts(table, n_rows), _BLOCK_VALUES // max(rows.values.shape) + 1
        for first in range(0, n_rows, step):
            block, later = range(first, min(first + step, n_rows)), rows.subset(slice(first, None))
            distances = distance_table(later, rows.points(block), team, np.float64)
            for at, row in enumerate(block):
                parts[row][:] = distances[at + 1 :, at]
        return table
    columns = as_columns(rows.points(slice(None)))
    team.run(
        lambda queue, _: _fill_pairs(queue, rows, columns, table),
        -(-n_rows // _BATCH),
        _BATCH * len(columns) * 2 * rows.cost_work,
    )
    return table


def pairs_of_square(square: Array) -> Array:
    """The upper triangle. The lower must mirror it but for rounding."""
    n_rows, table = len(square), np.empty(count_pairs(len(square)))
    tolerance = 1e-5 * float(square.max())
    if np.abs(square.diagonal()).max() > 100 * tolerance:
        raise ValueError("Precomputed distances must be zero on the diagonal.")
    for first in range(0, n_rows, _BATCH):
        band = slice(first, first + _BATCH)
        if np.abs(square[first:, band] - square[band, first:].T).max() > tolerance:
            raise ValueError("Precomputed distances must be symmetric. Try (X + X.T) / 2.")
    for row, part in enumerate(_later_parts(table, n_rows)):
        part[:] = square[row, row + 1 :]
    return table


def check_pairs(table: Array, name: str, team: Team) -> Array:
    def locate(at: int) -> tuple[int, int]:
        ends = np.arange(count_rows(table.size) - 1, 0, -1).cumsum()
        row = int(ends.searchsorted(at, "right"))
        return row, len(ends) + 1 - int(ends[row] - at)

    check_magnitude(read_only(table), name, team, locate)
    if table.min() < 0:
        raise ValueError(f"{name} has a negative distance, of rows {locate(int(table.argmin()))}.")
    return table
