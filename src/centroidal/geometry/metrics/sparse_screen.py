"""The screen for sparse rows.

It holds the centres feature by feature, so that one stored value updates a row's products with all
of them at once. Tiles hold only the rows' sizes. There is no origin: a shift would fill rows in.
"""

from functools import partial
from typing import Any

import numpy as np

from centroidal.geometry.metrics.sparse import SparseRows, scale_of
from centroidal.geometry.rows import Rows, prefetch_row
from centroidal.geometry.screen import bounds as screen
from centroidal.geometry.screen import packed_centers, tiles
from centroidal.geometry.screen.bounds import Screen
from centroidal.geometry.screen.packed_centers import PackedCenters
from centroidal.geometry.screen.tiles import LINE, SIZE, TILE, Frame, Tiles
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.jit import kernel, overrides
from centroidal.runtime.simd import add_product, load, load_runs, prefetch, store
from centroidal.runtime.threads import Team, claimed

_AHEAD = 8
_FEATURE_BLOCK = 64


@tiles.choose_frame.register
def _choose_frame(rows: SparseRows, reach: float) -> Frame:
    longest = int(np.diff(rows.values.indptr).max())
    return tiles.make_frame(np.zeros((1, 0)), max(rows.magnitude, reach), longest)


@kernel
def _measure_rows(queue: Array, rows: Rows, frame: Frame, tiles: Tiles) -> None:
    for tile in claimed(queue):
        for lane in range(TILE):
            row, size = tiles.order[tile * TILE + lane], 0.0
            for at in range(rows.values.indptr[row], rows.values.indptr[row + 1]):
                value = rows.values.data[at] * scale_of(rows, row) * frame.scale
                size += value * value
            tiles.terms[tile, SIZE, lane] = size


@tiles.pack_rows.register
def _pack_rows(rows: SparseRows, frame: Frame, tiles: Tiles, team: Team) -> None:
    work = TILE * rows.cost_work
    team.run(lambda queue, _: _measure_rows(queue, rows, frame, tiles), len(tiles.terms), work)


@packed_centers.empty_centers.register
def _empty_centers(rows: SparseRows, n_centers: int, tiles: Tiles) -> PackedCenters:
    words = aligned((rows.n_features, round_up(n_centers, LINE)), np.float32)
    words.fill(0)
    return PackedCenters(
        np.full((n_centers, rows.n_features + 2), np.inf),
        words,
        words[:0],
        np.zeros(words.shape[1], np.float32),
        np.empty((n_centers, 1), np.float32),
        np.zeros(words.shape[1], np.float32),
    )


@kernel
def _track_centers(queue: Array, centers: Array, frame: Frame, packed: PackedCenters) -> None:
    for center in claimed(queue):
        squares, moved = 0.0, False
        for feature in range(centers.shape[1] - 2):
            new, old = centers[center, feature], packed.exact[center, feature]
            squares += ((new - old) * frame.scale) ** 2
            moved |= new != old
            packed.exact[center, feature] = new
        packed.exact[center, -2] = centers[center, -2]
        packed.exact[center, -1] = centers[center, -1]
        packed.drift[center] = np.sqrt(squares) * 1.00001 + 1e-30 if moved else 0.0
        packed.terms[center, SIZE] = centers[center, -2] * frame.cost_scale
        packed.start[center] = centers[center, -2] * frame.cost_scale * (1 - frame.rounding)


@kernel
def _transpose_centers(queue: Array, frame: Frame, packed: PackedCenters) -> None:
    for block in claimed(queue):
        last = min((block + 1) * _FEATURE_BLOCK, len(packed.words))
        for center in range(len(packed.exact)):
            if packed.drift[center] > 0:
                for feature in range(np.uintp(block * _FEATURE_BLOCK), np.uintp(last)):
                    packed.words[feature, center] = packed.exact[center, feature] * (
                        -2 * frame.scale
                    )


def _pack_centers(team: Team, centers: Array, frame: Frame, packed: PackedCenters) -> None:
    k, width = centers.shape
    team.run(lambda queue, _: _track_centers(queue, centers, frame, packed), k, 3 * width)
    n_blocks, work = -(-width // _FEATURE_BLOCK), 2 * k * _FEATURE_BLOCK
    team.run(lambda queue, _: _transpose_centers(queue, frame, packed), n_blocks, work)


@packed_centers.center_packer.register
def _center_packer(rows: SparseRows, tiles: Tiles, team: Team) -> packed_centers.CenterPacker:
    return partial(_pack_centers, team)


@overrides(screen.open_rows, SparseRows)
def _open_rows(rows: Rows, view: Screen, start: int, count: int) -> None:
    """Score all centres: with the centres in the lanes, a few would cost nearly as much."""
    _, frame, tiles, packed, scratch = view
    (data, indices, indptr, _), width = rows.values, packed.words.shape[1]
    for position in range(start, start + count):
        prefetch_row(rows, tiles.order[min(position + 1, tiles.order.size - 1)])
        row, out = tiles.order[position], (position & TILE - 1) * scratch.products.shape[1]
        for first in range(0, width, LINE):
            store(scratch.products, out + first, load(packed.start, first, LINE))
        scale = scale_of(rows, row)
        for at in range(indptr[row], indptr[row + 1]):
            value = np.float32(data[at] * scale * frame.scale)
            column, upcoming = indices[at] * width, indices[min(at + _AHEAD, data.size - 1)] * width
            for first in range(0, width, LINE):
                prefetch(packed.words, upcoming + first)
                sums = load(scratch.products, out + first, LINE)
                sums = add_product(sums, load(packed.words, column + first, LINE), value)
                store(scratch.products, out + first, sums)


@overrides(screen.score_bounds, SparseRows)
def _score_bounds(rows: Rows, view: Screen, first: int, center: int, sums: Any) -> tuple[Any, Any]:
    _, frame, _, packed, scratch = view
    step = scratch.products.shape[1]
    floor = load_runs(scratch.products, (first & TILE - 1) * step + center, 1, step, sums)
    return floor, floor + 2 * frame.rounding * packed.terms[center, SIZE]
