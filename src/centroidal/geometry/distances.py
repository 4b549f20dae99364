"""Distances by direct differences in float64, for results that hold the distances themselves."""

from functools import singledispatch
from typing import Any

import numpy as np

from centroidal.geometry.grouping import sort_by_key
from centroidal.geometry.rows import Rows, add_gaps_fused, as_distances, row_cost, scaled
from centroidal.runtime.arrays import Array, aligned, read_only
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import convert, load, splat, store_some
from centroidal.runtime.threads import START, Team, next_item

_BATCH = 64  # rows in a queued item
COLUMN_LANES = 16


@kernel
def _own_costs(
    queue: Array, rows: Rows, centers: Array, labels: Array, order: Array, costs: Array
) -> None:
    batch = next_item(queue, START)
    while batch >= 0:
        for at in range(batch * _BATCH, min((batch + 1) * _BATCH, costs.size)):
            row = order[at] if order.size else at
            costs[row] = row_cost(rows, row, centers, labels[row])
        batch = next_item(queue, batch)


def row_costs(rows: Rows, centers: Array, labels: Array, team: Team) -> Array:
    """Each row's cost about the placed centre that its label names, unweighted."""
    costs, centers, labels = np.empty(len(labels)), read_only(centers), read_only(labels)
    order = np.empty(0, np.int32)
    if rows.is_sparse:  # Cluster by cluster, so that the centre stays in the cache.
        order, _ = sort_by_key(
            labels.copy(), np.arange(len(labels), dtype=np.int32), len(labels), len(centers)
        )
    team.run(
        lambda queue, _: _own_costs(queue, rows, centers, labels, order, costs),
        -(-len(labels) // _BATCH),
        _BATCH * rows.cost_work,
    )
    return costs


def as_columns(matrix: Array) -> Array:
    """Rows in float64 groups of COLUMN_LANES, feature by feature and a row to a lane."""
    (n_rows, n_features), whole = matrix.shape, len(matrix) // COLUMN_LANES
    columns = aligned((-(-n_rows // COLUMN_LANES), n_features, COLUMN_LANES), np.float64)
    by_row, rest = columns.transpose(0, 2, 1), matrix[whole * COLUMN_LANES :]
    by_row[:whole] = matrix[: whole * COLUMN_LANES].reshape(whole, COLUMN_LANES, n_features)
    by_row[whole:] = 0
    by_row[whole:, : len(rest)] = rest
    return columns


@inline
def four_distances(rows: Rows, first: int, columns: Array, group: int) -> tuple[Any, Any, Any, Any]:
    """From four rows to one group of columns. Past the end, the last row is repeated."""
    values, last = rows.values, len(rows.values) - 1
    b, c, d = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    sum_a = sum_b = sum_c = sum_d = splat(0.0, COLUMN_LANES)
    for feature in range(values.shape[1]):
        column = load(columns, (group * values.shape[1] + feature) * COLUMN_LANES, COLUMN_LANES)
        gap = column - scaled(rows, first, values[first, feature])
        sum_a = add_gaps_fused(rows, sum_a, gap)
        gap = column - scaled(rows, b, values[b, feature])
        sum_b = add_gaps_fused(rows, sum_b, gap)
        gap = column - scaled(rows, c, values[c, feature])
        sum_c = add_gaps_fused(rows, sum_c, gap)
        gap = column - scaled(rows, d, values[d, feature])
        sum_d = add_gaps_fused(rows, sum_d, gap)
    return (
        as_distances(rows, sum_a),
        as_distances(rows, sum_b),
        as_distances(rows, sum_c),
        as_distances(rows, sum_d),
    )


@kernel
def _distance_table(queue: Array, rows: Rows, columns: Array, table: Array) -> None:
    n_rows, width = table.shape
    batch = next_item(queue, START)
    while batch >= 0:
        for group in range(len(columns)):
            column = group * COLUMN_LANES
            for first in range(batch * _BATCH, min((batch + 1) * _BATCH, n_rows), 4):
                four = four_distances(rows, first, columns, group)
                for row in range(first, min(first + 4, n_rows)):
                    distances = convert(four[row - first], table.dtype)
                    store_some(table, row * width + column, width - column, distances)
        batch = next_item(queue, batch)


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
    if rows.scales.size:  # What has no direction is at right angles to everything.
        table[rows.scales == 0] = table[:, ~centers.any(axis=1)] = 1
    return table
