"""Boxes around tiles of few features, and the centres that could be nearest inside them.

A centre is dropped if the one nearest to the box's middle beats it in every corner (Kanungo and
others, An efficient k-means clustering algorithm, 2002).
"""

from typing import NamedTuple

import numpy as np

from centroidal.geometry.screen.bounds import Scratch, fill_group
from centroidal.geometry.screen.packed_centers import PackedCenters
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import LINE, SIZE, TILE, Frame, load_word
from centroidal.runtime.arrays import Array, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    absolute,
    add_product,
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    pop_lane,
    smallest,
    splat,
    store,
    store_chosen,
    where,
)
from centroidal.runtime.threads import claimed

BOX_FEATURES = 4  # On more, a box is too loose around its rows. Fewer are filled up with zeros.
TILES_IN_BOX = 8
_SLACK = 2 * BOX_FEATURES


class Boxes(NamedTuple):
    shapes: Array  # by box: the middle, half of each side, and the slack for rounding
    columns: Array  # the centres' words, then their starts, with a centre to a lane


NO_BOXES = Boxes(np.empty((0, 0), np.float32), np.empty((0, 0), np.float32))


@kernel
def _measure(queue: Array, words: Array, frame: Frame, shapes: Array) -> None:
    for box in claimed(queue):
        first, size = box * TILES_IN_BOX, 0.0
        for feature in range(words.shape[1]):
            lows = highs = load_word(words, first * TILE, feature, splat(0, TILE))
            for other in range(first + 1, min(first + TILES_IN_BOX, len(words) // 2)):
                values = load_word(words, other * TILE, feature, lows)
                lows, highs = minimum(lows, values), maximum(highs, values)
            low, high = smallest(lows), largest(highs)
            middle = (low + high) * np.float32(0.5)
            side = max(high - middle, middle - low) * (1 + 2.0**-20)
            shapes[box, feature], shapes[box, BOX_FEATURES + feature] = middle, side
            size += (abs(middle) + side) ** 2
        shapes[box, _SLACK] = 4 * (size * frame.rounding + frame.underflow)


def box_tiles(packing: Packing, n_centers: int) -> Boxes:
    words, frame = packing.tiles.words, packing.frame
    shapes = packing.allocate((-(-packing.n_tiles // TILES_IN_BOX), _SLACK + 1), np.float32)
    shapes.fill(0)
    packing.team.run(lambda queue, _: _measure(queue, words, frame, shapes), len(shapes), 100)
    columns = packing.allocate((BOX_FEATURES + 1, round_up(n_centers, LINE)), np.float32)
    columns[:-1], columns[-1] = 0, np.inf
    return Boxes(shapes, columns)


def lay_out_centers(boxes: Boxes, packed: PackedCenters) -> None:
    count, depth = packed.words.shape
    boxes.columns[:depth, :count], boxes.columns[-1, :count] = packed.words.T, packed.start


@inline
def list_inside(
    boxes: Boxes, box: int, frame: Frame, packed: PackedCenters, scratch: Scratch
) -> int:
    (shapes, columns), width = boxes, boxes.columns.shape[1]
    least, nearest = splat(np.float32(np.inf), LINE), lane_numbers(LINE)
    for at in range(0, width, LINE):
        scores = load(columns, BOX_FEATURES * width + at, LINE)
        for feature in range(BOX_FEATURES):
            words = load(columns, feature * width + at, LINE)
            scores = add_product(scores, words, shapes[box, feature])
        store(scratch.margins, at, scores)
        nearest = where(scores < least, lane_numbers(LINE) + at, nearest)
        least = minimum(scores, least)
    store(scratch.contenders, 0, nearest)
    lowest = smallest(least)
    best = scratch.contenders[np.uintp(pop_lane(least <= lowest)[0])]
    slack = np.float32(2 * frame.rounding) * packed.terms[best, SIZE] + shapes[box, _SLACK]
    count = 0
    for at in range(0, width, LINE):
        scores = load(scratch.margins, at, LINE)
        for feature in range(BOX_FEATURES):
            slopes = absolute(load(columns, feature * width + at, LINE) - columns[feature, best])
            scores = add_product(scores, slopes, -shapes[box, BOX_FEATURES + feature])
        inside = scores <= lowest + slack
        count += store_chosen(scratch.listed, count, inside, lane_numbers(LINE) + at)
    fill_group(scratch.listed, count)
    return count
