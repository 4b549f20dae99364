"""The screen for sparse rows.

It holds the centres feature by feature, so that one stored value updates a row's products with all
of them at once. Tiles hold only the rows' sizes. There is no origin: a shift would fill rows in.
"""

from functools import partial
from typing import Any

import numpy as np

from centroidal.geometry.metrics.sparse import (
    SparseRows,
    add_exactly,
    add_products,
    scale_of,
    stored,
)
from centroidal.geometry.rows import CHUNK, Rows, prefetch_row
from centroidal.geometry.screen import bounds as screen
from centroidal.geometry.screen import packed_centers, tiles
from centroidal.geometry.screen.bounds import Screen
from centroidal.geometry.screen.packed_centers import PackedCenters
from centroidal.geometry.screen.tiles import LINE, SIZE, TILE, Frame, Tiles
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    load_runs,
    load_some,
    splat,
    store,
    store_some,
    total,
)
from centroidal.runtime.squares import transpose
from centroidal.runtime.threads import Team, claimed

_FEATURE_BLOCK = 128


@tiles.choose_frame.register
def _choose_frame(rows: SparseRows, reach: float) -> Frame:
    longest = int(np.diff(rows.values.indptr).max())
    return tiles.make_frame(np.zeros((1, 0)), max(rows.magnitude, reach), longest)


@kernel
def _measure_rows(queue: Array, rows: Rows, frame: Frame, tiles: Tiles) -> None:
    for tile in claimed(queue):
        for lane in range(TILE):
            row, size = tiles.order[tile * TILE + lane], 0.0
            for at in stored(rows, row):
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


@inline
def _note_length(frame: Frame, packed: PackedCenters, center: int, high: float, low: float) -> None:
    packed.exact[center, -2], packed.exact[center, -1] = high, low
    packed.terms[center, SIZE] = high * frame.cost_scale
    packed.start[center] = high * frame.cost_scale * (1 - frame.rounding)


@overrides(packed_centers.center_on_row, SparseRows)
def _center_on_row(rows: Rows, view: Screen, center: int, old: int, row: int, room: Any) -> None:
    (data, indices, _, _), packed, high, low = rows.values, view.packed, 0.0, 0.0
    for at in stored(rows, old):
        packed.exact[center, indices[at]] = packed.words[indices[at], center] = 0
    for at in stored(rows, row):
        value = data[at] * scale_of(rows, row)
        packed.exact[center, indices[at]] = value
        packed.words[indices[at], center] = value * (-2 * view.frame.scale)
        high, low = add_exactly(high, low, value * value)
    _note_length(view.frame, packed, center, high, low)


@kernel
def _track_centers(queue: Array, centers: Array, frame: Frame, packed: PackedCenters) -> None:
    for center in claimed(queue):
        width, squares, moved = centers.shape[1] - 2, splat(0.0, CHUNK), 0
        for at in range(center * (width + 2), center * (width + 2) + width, CHUNK):
            left = center * (width + 2) + width - at
            new, old = load_some(centers, at, left, CHUNK), load_some(packed.exact, at, left, CHUNK)
            step = (new - old) * frame.scale
            squares, moved = add_product(squares, step, step), moved | (new != old)
            store_some(packed.exact, at, left, new)
        packed.drift[center] = np.sqrt(total(squares)) * 1.00001 + 1e-30 if moved else 0.0
        _note_length(frame, packed, center, centers[center, -2], centers[center, -1])


@kernel
def _transpose(queue: Array, placed: Array, factor: float, square: Array, words: Array) -> None:
    (k, step), (n_features, width) = placed.shape, words.shape
    for block in claimed(queue):
        last = min((block + 1) * _FEATURE_BLOCK, n_features)
        for first in range(0, k, LINE):
            for at in range(block * _FEATURE_BLOCK, last, LINE):
                for lane in range(LINE):
                    count = n_features - at if first + lane < k else 0
                    some = splat(0.0, LINE)
                    if count:
                        some = load_some(placed, (first + lane) * step + at, count, LINE) * factor
                    store(square, lane * LINE, convert(some, square.dtype))
                transpose(square, 0, LINE, words, at * width + first, width, n_features - at)


def transpose_centers(placed: Array, factor: float, words: Array, team: Team) -> None:
    """Write placed centres times a factor, feature by feature and in whole LINEs."""
    team.run(
        lambda queue, _: _transpose(
            queue, placed, factor, np.empty((LINE, LINE), words.dtype), words
        ),
        -(-len(words) // _FEATURE_BLOCK),
        _FEATURE_BLOCK * words.shape[1],
    )


def _pack_centers(team: Team, centers: Array, frame: Frame, packed: PackedCenters) -> None:
    team.run(lambda queue, _: _track_centers(queue, centers, frame, packed), *centers.shape)
    transpose_centers(centers, -2 * frame.scale, packed.words, team)


@packed_centers.center_packer.register
def _center_packer(rows: SparseRows, tiles: Tiles, team: Team) -> packed_centers.CenterPacker:
    return partial(_pack_centers, team)


@overrides(screen.open_rows, SparseRows)
def _open_rows(rows: Rows, view: Screen, start: int, count: int) -> None:
    """Score all centres: with the centres in the lanes, a few would cost nearly as much."""
    _, frame, tiles, packed, scratch = view
    for position in range(start, start + count):
        prefetch_row(rows, tiles.order[min(position + 1, tiles.order.size - 1)])
        row, out = tiles.order[position], (position & TILE - 1) * scratch.products.shape[1]
        for first in range(0, packed.words.shape[1], LINE):
            sums = load(packed.start, first, LINE)
            sums = add_products(rows, row, frame.scale, packed.words, first, sums)
            store(scratch.products, out + first, sums)


@overrides(screen.score_bounds, SparseRows)
def _score_bounds(rows: Rows, view: Screen, first: int, center: int, sums: Any) -> tuple[Any, Any]:
    _, frame, _, packed, scratch = view
    step = scratch.products.shape[1]
    floor = load_runs(scratch.products, (first & TILE - 1) * step + center, 1, step, sums)
    return floor, floor + 2 * frame.rounding * packed.terms[center, SIZE]
