"""The distances between all pairs of one set of dense rows, each pair measured once.

A condensed table is in SciPy's order: (0, 1), (0, 2), ..., (1, 2), ...
"""

import math
from typing import Any

import numpy as np

from centroidal.geometry.pairwise.distances import (
    COLUMN_LANES,
    as_columns,
    distance_table,
    four_distances,
    plain_points,
)
from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import store_some, total, where
from centroidal.runtime.threads import Team, claimed

_BATCH = 32  # rows in a queued item
_PANEL_VALUES = 2**15  # Columns stay in the cache while a batch passes over them.
_LEAST_MIRRORED = 48  # With fewer features, mirroring a distance takes as long as computing it.


def count_pairs(n_rows: Any) -> Any:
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
def _fill_condensed(queue: Array, metric: Rows, rows: Rows, columns: Array, table: Array) -> None:
    n_rows, width = rows.values.shape
    groups = max(_PANEL_VALUES // (width * COLUMN_LANES), 1)
    for batch in claimed(queue):
        top = batch * _BATCH
        for panel in range(top // COLUMN_LANES, len(columns), groups):
            for first in range(top, min(top + _BATCH, n_rows), 4):
                for group in range(panel, min(panel + groups, len(columns))):
                    four = four_distances(metric, rows, first, columns, group, COLUMN_LANES)
                    column = group * COLUMN_LANES
                    for step in range(4):
                        # The groups at the diagonal would spill into the row before.
                        if column > first + step:
                            at = row_start(n_rows, first + step) + column
                            store_some(table, at, n_rows - column, four[step])
                        elif column + COLUMN_LANES > first + step + 1:
                            _store_past_diagonal(table, n_rows, first + step, column, four[step])


@inline
def _store_past_diagonal(table: Array, n_rows: int, row: int, column: int, lanes: Any) -> None:
    for other in range(row + 1, min(column + COLUMN_LANES, n_rows)):
        table[row_start(n_rows, row) + other] = total(where(1 << other - column, lanes, 0.0))


def empty_condensed(n_rows: int) -> tuple[Array, list[Array]]:
    """A table, and for each row a view of its distances to the later rows."""
    table = np.empty(count_pairs(n_rows))
    return table, np.split(table, np.arange(n_rows - 1, 0, -1).cumsum())


def condensed_table(rows: Rows, team: Team) -> Array:
    n_rows, table = rows.n_rows, np.empty(count_pairs(rows.n_rows))
    points = plain_points(rows)
    columns = as_columns(points.values)
    team.run(
        lambda queue, _: _fill_condensed(queue, rows, points, columns, table),
        -(-n_rows // _BATCH),
        _BATCH * len(columns) * 2 * rows.cost_work,
    )
    return table


@kernel
def _fill_mirrored(queue: Array, metric: Rows, rows: Rows, columns: Array, table: Array) -> None:
    n_rows = len(table)
    for group in claimed(queue):
        column = group * _BATCH
        width = min(_BATCH, n_rows - column)
        for top in range(column, n_rows, _BATCH):
            bottom = min(top + _BATCH, n_rows)
            for first in range(top, bottom, 4):
                four = four_distances(metric, rows, first, columns, group, _BATCH)
                for row in range(first, min(first + 4, bottom)):
                    store_some(table, row * n_rows + column, width, four[row - first])
            if top > column:
                for mirrored in range(column, column + width):
                    for row in range(top, bottom):
                        table[mirrored, row] = table[row, mirrored]


def square_table(rows: Rows, dtype: Any, team: Team) -> Array:
    """Wide rows are measured in `dtype` too. Under cosine, a row of zeros gets any finite value."""
    in_range = dtype == np.float64 or rows.fits_float32
    if rows.n_features < _LEAST_MIRRORED or not in_range:
        return distance_table(rows, rows.values.astype(np.float64), team, dtype)
    points, table = plain_points(rows, dtype), np.empty((rows.n_rows, rows.n_rows), dtype)
    columns = as_columns(points.values, _BATCH, dtype)
    team.run(
        lambda queue, _: _fill_mirrored(queue, rows, points, columns, table),
        len(columns),
        rows.n_rows * rows.cost_work * 2,
    )
    return table
