"""Distances between all pairs of wide rows: each pair once, by differences in the table's dtype."""

from typing import Any

import numpy as np

from centroidal.geometry.rows import Rows, add_gaps_fused, as_distances
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import load, load_some, store_some
from centroidal.runtime.threads import START, Team, next_item

_TILE = 32
_LEAST_FEATURES = 48  # With fewer, mirroring a distance takes as long as computing it.


@kernel
def _fill(queue: Array, rows: Rows, tiles: Array, table: Array) -> None:
    n_rows, n_features, tile = len(table), tiles.shape[1], next_item(queue, START)
    while tile >= 0:
        column = tile * _TILE
        width = min(_TILE, n_rows - column)
        for other in range(tile, len(tiles)):
            first, last = other * _TILE, min((other + 1) * _TILE, n_rows)
            for lane in range(0, last - first, 4):
                a = b = c = d = load_some(tiles, 0, 0, _TILE)
                for feature in range(n_features):
                    values = load(tiles, (tile * n_features + feature) * _TILE, _TILE)
                    a = add_gaps_fused(rows, a, values - tiles[other, feature, lane])
                    b = add_gaps_fused(rows, b, values - tiles[other, feature, lane + 1])
                    c = add_gaps_fused(rows, c, values - tiles[other, feature, lane + 2])
                    d = add_gaps_fused(rows, d, values - tiles[other, feature, lane + 3])
                four = (a, b, c, d)
                for row in range(first + lane, min(first + lane + 4, last)):
                    distances = as_distances(rows, four[row - first - lane])
                    store_some(table, row * n_rows + column, width, distances)
            if other > tile:
                for mirrored in range(column, column + width):
                    for row in range(first, last):
                        table[mirrored, row] = table[row, mirrored]
        tile = next_item(queue, tile)


def is_wide(rows: Rows, dtype: Any) -> bool:
    """Whether `wide_pair_table` is faster, and its dtype has room for the squares."""
    in_range = dtype == np.float64 or (rows.power in (1, 2) and 1e-6 < rows.magnitude < 1e15)
    return in_range and rows.n_features >= _LEAST_FEATURES


def wide_pair_table(rows: Rows, dtype: Any, team: Team) -> Array:
    """Under cosine, entries for a row of zeros are finite and mean nothing."""
    tiles = aligned((round_up(rows.n_rows, _TILE) // _TILE, rows.n_features, _TILE), dtype)
    tiles[-1] = 0
    for at, tile in enumerate(tiles):
        points = rows.points(slice(at * _TILE, (at + 1) * _TILE))
        tile[:, : len(points)] = points.T
    table = np.empty((rows.n_rows, rows.n_rows), dtype)
    work = rows.n_rows * rows.cost_work * 2
    team.run(lambda queue, _: _fill(queue, rows, tiles, table), len(tiles), work)
    return table
