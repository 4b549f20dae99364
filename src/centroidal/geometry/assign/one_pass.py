"""Nearest centres for dense Euclidean rows that are used once, in one pass over their memory.

A tile is packed, checked, labelled and costed while it is in the cache, and then forgotten.
"""

from typing import Any

import numpy as np

from centroidal.geometry.assign.direct import label_strip
from centroidal.geometry.columns import FLOATS, Columns, read_rows
from centroidal.geometry.rows import CHUNK, NONE, Rows, read_chunk, row_cost, weight_of
from centroidal.geometry.screen.bounds import GROUP, Scratch, Screen
from centroidal.geometry.screen.packed_centers import PackedCenters, pack_center
from centroidal.geometry.screen.tiles import HALF, LINE, TILE, Tiles, make_frame, pack_tile
from centroidal.geometry.values import MAX_FEATURES, MAX_MAGNITUDE, MAX_ROWS
from centroidal.runtime.arena import carve, new_arena
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.host import BYTE_DOT_LANES, STRIP
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    absolute,
    add_product,
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    splat,
    store,
    store_some,
    total,
)
from centroidal.runtime.threads import Team, claimed

_NO_OFFSETS, _NO_SUMS = np.empty(0, np.int64), np.empty(0)
_UNUSED: Any = 0
_MOST_REACH = MAX_MAGNITUDE * 2.0**-24  # of the centres; then rows of _MOST_SIZE are in range
_MOST_SIZE = 2.0**100
# Past these, 8-bit tiles, or boxes around sorted rows, repay a packing of their own.
_MOST_WIDE_CENTERS, _WIDE = 64, 32
_MOST_NARROW_CENTERS, _NARROW = 256, 4
_LITTLE_WORK = 2**25

_make_frame = inline(make_frame)


@inline
def _middle_center(centers: Array, mean: Array) -> tuple[int, float]:
    """The centre nearest to their mean, which no outlier drags off; and their reach, or NaN."""
    k, width = centers.shape
    peak = poison = splat(0.0, CHUNK)
    for at in range(0, width, CHUNK):
        sums = splat(0.0, CHUNK)
        for center in range(k):
            some = read_chunk(centers, center, at)
            sums, peak = sums + some, maximum(peak, absolute(some))
        poison = add_product(poison, sums, 0.0)
        store_some(mean, at, width - at, sums * (1 / k))
    as_rows, middle, least = Rows(centers, _UNUSED, 0.0, _UNUSED, 2.0, 0.0), 0, np.inf
    for center in range(k):
        cost = row_cost(as_rows, center, mean, 0)
        middle, least = center if cost < least else middle, min(cost, least)
    return middle, largest(peak) + total(poison)


@kernel
def _assign(
    queue: Array,
    values: Array,
    offsets: Array,
    weights: Array,
    centers: Array,
    arena: Array,
    labels: Array,
    sums: Array,
) -> bool:
    """With `offsets`, `values` is the first of some columns. Tells whether all was in range."""
    (k, width), n_rows = centers.shape, len(values)
    mean, words = carve(arena, (1, width), np.float64), carve(arena, (k, width), np.float32)
    start, terms = carve(arena, (k,), np.float32), carve(arena, (k, 1), np.float32)
    packed = PackedCenters(centers, words, words, start, terms, start)
    words = carve(arena, (2, width, HALF), np.float32)
    order, found = carve(arena, (TILE,), np.int32), carve(arena, (TILE,), np.int32)
    tiles = Tiles(words, words, carve(arena, (1, 1, TILE), np.float32), order)
    listed, contenders = carve(arena, (k + GROUP,), np.uint32), carve(arena, (k,), np.uint32)
    claims, pairs = carve(arena, (k,), np.int64), carve(arena, (8 * TILE,), np.int64)
    square, closest = carve(arena, (LINE, LINE), np.float32), carve(arena, (TILE,), np.float64)
    scratch = Scratch(
        listed, _UNUSED, _UNUSED, _UNUSED, contenders, _UNUSED, claims, pairs, closest, _UNUSED
    )
    block = carve(arena, (TILE if offsets.size else 0, width), values.dtype)
    if arena[0] > 8 * arena.size:
        return False
    middle, reach = _middle_center(centers, mean)
    if not reach <= _MOST_REACH:
        return False
    frame = _make_frame(centers[middle : middle + 1], reach, width)
    rows = Rows(values, weights, 0.0, weights[:0], 2.0, 0.0)
    for center in range(k):
        pack_center(tiles, (rows, frame, packed), center, _UNUSED)
    for slot in range(k + GROUP):
        listed[slot] = min(slot, k - 1)
    for tile in claimed(queue):
        first = tile * TILE
        count = min(TILE, n_rows - first)
        store(order, 0, minimum(lane_numbers(TILE), count - 1))
        if offsets.size:
            read_rows(values, offsets, first, count, block, 0)
        # The rows that follow are included, so that reads may run on into them.
        some = block if offsets.size else values[first:]
        rows = Rows(some, weights[first:], 0.0, weights[:0], 2.0, 0.0)
        if (pack_tile(rows, frame, tiles, 0, square, 0) < _MOST_SIZE) != -1:
            return False
        for lane in range(0, TILE, STRIP):
            label_strip(Screen(rows, frame, tiles, packed, scratch), lane, k, found)
        store_some(labels, first, count, load(found, 0, TILE))
        if sums.size:
            cost = 0.0
            for lane in range(count):
                cost += weight_of(rows, lane) * row_cost(rows, lane, centers, found[lane])
            sums[tile] = cost
    return True


def _suits(n_rows: int, k: int, width: int) -> bool:
    if not (0 < n_rows <= MAX_ROWS and 0 < width <= MAX_FEATURES and k):
        return False
    if width <= _NARROW:
        return k < _MOST_NARROW_CENTERS or n_rows * k < _LITTLE_WORK // 16
    has_bytes = BYTE_DOT_LANES > 0 and width >= _WIDE
    return not has_bytes or k <= _MOST_WIDE_CENTERS or n_rows * k * width < _LITTLE_WORK


def assign_once(
    X: Any, centers: Array, team: Team, weights: Array | None = None
) -> tuple[Array, float] | None:
    """The labels of unchecked rows, and given checked `weights` (or NONE) their cost.

    None where the general route must work, or give its error. `centers` are a float64 matrix.
    """
    is_array = type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOATS
    if is_array and X.flags.c_contiguous and X.flags.aligned:
        values, offsets = read_only(X), _NO_OFFSETS
    elif columns := Columns.of(X):
        values, offsets = columns.first, columns.offsets
    else:
        return None
    (n_rows, width), k = X.shape, len(centers)
    if width != centers.shape[1] or not _suits(n_rows, k, width):
        return None
    n_tiles, centers = -(-n_rows // TILE), read_only(centers)
    labels, sums = np.empty(n_rows, np.int32), _NO_SUMS if weights is None else np.empty(n_tiles)
    given = (values, offsets, NONE if weights is None else weights, centers)
    room = width * (4 * k + 8 + TILE * (12 if offsets.size else 4)) + 24 * k + 8192
    in_range = team.run(
        lambda queue, _: _assign(queue, *given, new_arena(room), labels, sums),
        n_tiles,
        (k + 32) * (2 * width + 8),
    )
    return (labels, float(sums.sum()) if sums.size else 0.0) if all(in_range) else None
