"""Narrow rows: a tile is packed, checked, labelled and costed while it is in the cache."""

import numpy as np

from centroidal.geometry.assign.direct import label_strip
from centroidal.geometry.assign.once.job import MOST_SIZE, UNUSED, Job, frame_about, rows_from
from centroidal.geometry.rows import row_cost, weight_of
from centroidal.geometry.screen.bounds import GROUP, Scratch, Screen
from centroidal.geometry.screen.packed_centers import PackedCenters, pack_center
from centroidal.geometry.screen.tiles import HALF, LINE, TILE, Tiles, pack_tile
from centroidal.runtime.arena import carve
from centroidal.runtime.arrays import Array
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import lane_numbers, load, minimum, store, store_some
from centroidal.runtime.threads import claimed

ROWS = TILE  # in a queued item


def arena_bytes(k: int, width: int, by_column: bool) -> int:
    return width * (4 * k + ROWS * (12 if by_column else 4)) + 24 * k + 8192


@kernel
def label(queue: Array, job: Job, arena: Array) -> bool:
    """Tells whether all was in range."""
    centers, (k, width) = job.centers, job.centers.shape
    words, start = carve(arena, (k, width), np.float32), carve(arena, (k,), np.float32)
    packed = PackedCenters(centers, words, words, start, carve(arena, (k, 1), np.float32), start)
    words = carve(arena, (2, width, HALF), np.float32)
    order, found = carve(arena, (TILE,), np.int32), carve(arena, (TILE,), np.int32)
    tiles = Tiles(words, words, carve(arena, (1, 1, TILE), np.float32), order)
    listed, contenders = carve(arena, (k + GROUP,), np.uint32), carve(arena, (k,), np.uint32)
    claims, pairs = carve(arena, (k,), np.int64), carve(arena, (8 * TILE,), np.int64)
    square, closest = carve(arena, (LINE, LINE), np.float32), carve(arena, (TILE,), np.float64)
    scratch = Scratch(
        listed, UNUSED, UNUSED, UNUSED, contenders, UNUSED, claims, pairs, closest, UNUSED
    )
    block = carve(arena, (TILE if job.offsets.size else 0, width), job.values.dtype)
    if arena[0] > 8 * arena.size:
        return False
    frame = frame_about(centers, width)
    for center in range(k):
        pack_center(tiles, (job, frame, packed), center, UNUSED)
        if not start[center] < MOST_SIZE:
            return False
    for slot in range(k + GROUP):
        listed[slot] = min(slot, k - 1)
    for tile in claimed(queue):
        count = min(TILE, job.labels.size - tile * TILE)
        store(order, 0, minimum(lane_numbers(TILE), count - 1))
        rows = rows_from(job, tile * TILE, count, block)
        if (pack_tile(rows, frame, tiles, 0, square, 0) < MOST_SIZE) != -1:
            return False
        for lane in range(0, TILE, STRIP):
            label_strip(Screen(rows, frame, tiles, packed, scratch), lane, k, found)
        store_some(job.labels, tile * TILE, count, load(found, 0, TILE))
        if job.sums.size:
            cost = 0.0
            for lane in range(count):
                cost += weight_of(rows, lane) * row_cost(rows, lane, centers, found[lane])
            job.sums[tile] = cost
    return True
