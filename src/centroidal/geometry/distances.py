"""Distances by direct differences in float64, for results that hold the distances themselves."""

import numpy as np

from centroidal.geometry.rows import Rows, squared_distance
from centroidal.runtime.arrays import Array, aligned, read_only, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import add_product, convert, load, splat, sqrt, store_some
from centroidal.runtime.threads import START, Team, next_item

_BATCH = 64  # rows in a queued item
_CENTER_LANES = 16


@kernel
def _own_costs(queue: Array, rows: Rows, centers: Array, labels: Array, costs: Array) -> None:
    batch = next_item(queue, START)
    while batch >= 0:
        for row in range(batch * _BATCH, min((batch + 1) * _BATCH, costs.size)):
            costs[row] = squared_distance(rows, row, centers, labels[row])
        batch = next_item(queue, batch)


def row_costs(rows: Rows, centers: Array, labels: Array, team: Team) -> Array:
    """Each row's squared distance to the float64 centre that its label names, unweighted."""
    costs, centers, labels = np.empty(len(labels)), read_only(centers), read_only(labels)
    team.run(
        lambda queue, _: _own_costs(queue, rows, centers, labels, costs),
        -(-len(labels) // _BATCH),
        _BATCH * (centers.shape[1] + 10),
    )
    return costs


@inline
def _store_roots(table: Array, row: int, first: int, squares: object) -> None:
    width = table.shape[1]
    store_some(table, row * width + first, width - first, convert(sqrt(squares), table.dtype))


@kernel
def _distance_table(queue: Array, rows: Rows, columns: Array, table: Array) -> None:
    values, last = rows.values, len(table) - 1
    batch = next_item(queue, START)
    while batch >= 0:
        for group in range(len(columns)):
            for a in range(batch * _BATCH, min((batch + 1) * _BATCH, len(table)), 4):
                b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
                sum_a = sum_b = sum_c = sum_d = splat(0.0, _CENTER_LANES)
                for feature in range(values.shape[1]):
                    at = (group * values.shape[1] + feature) * _CENTER_LANES
                    center = load(columns, at, _CENTER_LANES)
                    gap = center - values[a, feature]
                    sum_a = add_product(sum_a, gap, gap)
                    gap = center - values[b, feature]
                    sum_b = add_product(sum_b, gap, gap)
                    gap = center - values[c, feature]
                    sum_c = add_product(sum_c, gap, gap)
                    gap = center - values[d, feature]
                    sum_d = add_product(sum_d, gap, gap)
                _store_roots(table, a, group * _CENTER_LANES, sum_a)
                _store_roots(table, b, group * _CENTER_LANES, sum_b)
                _store_roots(table, c, group * _CENTER_LANES, sum_c)
                _store_roots(table, d, group * _CENTER_LANES, sum_d)
        batch = next_item(queue, batch)


def distance_table(rows: Rows, centers: Array, team: Team) -> Array:
    """The distance from every row to every centre, in the rows' dtype."""
    n_centers, n_features = centers.shape
    padded = np.zeros((round_up(n_centers, _CENTER_LANES), n_features))
    padded[:n_centers] = centers
    columns = aligned((len(padded) // _CENTER_LANES, n_features, _CENTER_LANES), np.float64)
    columns[:] = padded.reshape(-1, _CENTER_LANES, n_features).transpose(0, 2, 1)
    table = np.empty((len(rows.values), n_centers), rows.values.dtype)
    team.run(
        lambda queue, _: _distance_table(queue, rows, columns, table),
        -(-len(table) // _BATCH),
        _BATCH * len(padded) * (n_features + 16) // 8,
    )
    return table
