"""Distances by direct differences in float64, for results that hold the distances themselves."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

import numpy as np

from centroidal.geometry.assign.ordering import group_by_key
from centroidal.geometry.rows import Rows, add_gaps_fused, as_distances, row_cost, scaled
from centroidal.runtime.arrays import Array, aligned, read_only
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import convert, load, splat, store_some
from centroidal.runtime.threads import Team, claimed

_BATCH = 64  # rows in a queued item
_BLOCK_VALUES = 2**22
COLUMN_LANES = 16


def blocks(chosen: Array, width: int, most: int = _BLOCK_VALUES) -> Iterator[Array]:
    """Parts of `chosen` that are small enough to hold at `width` values each."""
    step = min(max(_BLOCK_VALUES // width, 1), most)
    return (chosen[first : first + step] for first in range(0, len(chosen), step))


@kernel
def _own_costs(
    queue: Array, rows: Rows, centers: Array, labels: Array, order: Array, costs: Array
) -> None:
    for batch in claimed(queue):
        for at in range(batch * _BATCH, min((batch + 1) * _BATCH, costs.size)):
            row = order[at] if order.size else at
            costs[row] = row_cost(rows, row, centers, labels[row])


def row_costs(rows: Rows, centers: Array, labels: Array, team: Team) -> Array:
    """Each row's cost about the placed centre that its label names, unweighted."""
    costs, centers, labels = np.empty(len(labels)), read_only(centers), read_only(labels)
    order = np.empty(0, np.int32)
    if rows.is_sparse:  # Cluster by cluster, so that the centre stays in the cache.
        order, _ = group_by_key(labels.copy(), len(centers))
    team.run(
        lambda queue, _: _own_costs(queue, rows, centers, labels, order, costs),
        -(-len(labels) // _BATCH),
        _BATCH * rows.cost_work,
    )
    return costs


def as_columns(matrix: Array, lanes: int = COLUMN_LANES, dtype: Any = np.float64) -> Array:
    """Rows in groups of `lanes`, feature by feature and a row to a lane."""
    (n_rows, n_features), whole = matrix.shape, len(matrix) // lanes
    columns = aligned((-(-n_rows // lanes), n_features, lanes), dtype)
    by_row, rest = columns.transpose(0, 2, 1), matrix[whole * lanes :]
    by_row[:whole] = matrix[: whole * lanes].reshape(whole, lanes, n_features)
    by_row[whole:] = 0
    by_row[whole:, : len(rest)] = rest
    return columns


@inline
def four_distances(
    metric: Rows, rows: Rows, first: int, columns: Array, group: int, lanes: int
) -> tuple[Any, Any, Any, Any]:
    """From four rows to one group of columns, in the columns' dtype.

    `lanes` is a constant. Past the end, the last row is repeated.
    """
    values, last = rows.values, len(rows.values) - 1
    b, c, d = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    sum_a = sum_b = sum_c = sum_d = convert(splat(0.0, lanes), columns.dtype)
    for feature in range(values.shape[1]):
        column = load(columns, (group * values.shape[1] + feature) * lanes, lanes)
        sum_a = add_gaps_fused(metric, sum_a, column - scaled(rows, first, values[first, feature]))
        sum_b = add_gaps_fused(metric, sum_b, column - scaled(rows, b, values[b, feature]))
        sum_c = add_gaps_fused(metric, sum_c, column - scaled(rows, c, values[c, feature]))
        sum_d = add_gaps_fused(metric, sum_d, column - scaled(rows, d, values[d, feature]))
    return (
        as_distances(metric, sum_a),
        as_distances(metric, sum_b),
        as_distances(metric, sum_c),
        as_distances(metric, sum_d),
    )


def plain_points(rows: Rows, dtype: Any = np.float64) -> Rows:
    """Dense rows scaled and converted once, so that `four_distances` need do neither."""
    points = rows.coordinates().astype(dtype, copy=False)
    return Rows(read_only(points), rows.weights, rows.magnitude)


@kernel
def _distance_table(queue: Array, rows: Rows, columns: Array, table: Array) -> None:
    n_rows, width = table.shape
    for batch in claimed(queue):
        for group in range(len(columns)):
            column = group * COLUMN_LANES
            for first in range(batch * _BATCH, min((batch + 1) * _BATCH, n_rows), 4):
                four = four_distances(rows, rows, first, columns, group, COLUMN_LANES)
                for row in range(first, min(first + 4, n_rows)):
                    distances = convert(four[row - first], table.dtype)
                    store_some(table, row * width + column, width - column, distances)


@singledispatch
def fill_table(rows: Rows, centers: Array, table: Array, team: Team) -> None:
    columns = as_columns(centers)
    team.run(
        lambda queue, _: _distance_table(queue, rows, columns, table),
        -(-len(table) // _BATCH),
        _BATCH * len(columns) * 2 * rows.cost_work,
    )


def distance_table(rows: Rows, centers: Array, team: Team, dtype: Any = None) -> Array:
    """The distance from every row to every float64 centre, by default in the rows' dtype."""
    table = np.empty((rows.n_rows, len(centers)), dtype or rows.values.dtype)
    fill_table(rows, rows.placed(np.ascontiguousarray(centers), team), table, team)
    if rows.by_direction:  # What has no direction is at right angles to everything.
        table[rows.zero_rows] = table[:, ~centers.any(axis=1)] = 1
    return table
