"""The pass that remembers nothing, for dense Euclidean rows in float32 tiles.

It keeps only each row's two best scores, in registers. That beats skipping until rows are grouped
and centres have slowed down, and for good where boxes leave few centres to score.
"""

from typing import Any

import numpy as np

from centroidal.geometry.boxes import TILES_IN_BOX, Boxes, list_inside
from centroidal.geometry.fetching import fetch_lines, fetch_rows
from centroidal.geometry.nearest import Labelling, label_half
from centroidal.geometry.packed_centers import PackedCenters
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen import (
    GROUP,
    Scratch,
    fill_group,
    group_at,
    row_slack,
    row_terms,
    sum_words,
)
from centroidal.geometry.tiles import HALF, SIZE, TILE, Frame, Tiles
from centroidal.runtime.arrays import Array
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    add_product,
    load,
    maximum,
    minimum,
    reinterpret,
    splat,
    store,
    where,
)
from centroidal.runtime.threads import START, next_item

_AHEAD = 2 * TILE  # positions


@inline
def _rank(costs: Any, center: Any, ranking: Any) -> tuple[Any, Any, Any]:
    """Positive floats sort as their bits do, and comparing those leaves the multipliers free."""
    keys, (best, second, winner) = reinterpret(costs, np.int32), ranking
    winner = where(keys < best, center, winner)
    return minimum(keys, best), minimum(maximum(keys, best), second), winner


@inline
def _label_strip(
    rows: Rows,
    frame: Frame,
    tiles: Tiles,
    packed: PackedCenters,
    first: int,
    count: int,
    listed: Array,
    labels: Array,
) -> Any:
    """Give STRIP rows to their best-scoring centres. Gives the lanes in doubt."""
    never = np.float32(np.inf)
    highest = reinterpret(splat(never, STRIP), np.int32)
    sizes, ranking = row_terms(tiles, first, SIZE, highest), (highest, highest, highest)
    slack = row_slack(sizes, frame) * 2.0
    lift = sizes + slack  # It makes every score positive.
    fetch = fetch_rows(tiles, first + _AHEAD, STRIP, (count + GROUP - 1) // GROUP)
    for slot in range(0, count, GROUP):
        a, b, c, d = group = group_at(listed, slot)
        sums = (
            lift + packed.start[a],
            lift + (packed.start[b] if slot + 1 < count else never),
            lift + (packed.start[c] if slot + 2 < count else never),
            lift + (packed.start[d] if slot + 3 < count else never),
        )
        sums, fetch = sum_words(rows, tiles, first, packed, group, sums, fetch)
        ranking = _rank(sums[1], b, _rank(sums[0], a, ranking))
        ranking = _rank(sums[3], d, _rank(sums[2], c, ranking))
    store(labels, first, ranking[2])
    best, second = reinterpret(ranking[0], np.float32), reinterpret(ranking[1], np.float32)
    # The winner's score is as wide as its size is large, and |c|^2 <= 2 |x|^2 + 2 |x - c|^2.
    width = 4.5 * frame.rounding / (1 - 4 * frame.rounding)
    return second <= add_product(best + slack, best + sizes, width)


@kernel
def label_tiles(
    queue: Array,
    rows: Rows,
    frame: Frame,
    tiles: Tiles,
    packed: PackedCenters,
    state: Labelling,
    boxes: Boxes,
    scratch: Scratch,
) -> tuple[int, int, int]:
    """Label the rows of the queued tiles. Gives the distances screened, sharpened, measured."""
    (count, depth), listed = packed.words.shape, scratch.listed
    for center in range(count):
        listed[center] = center
    fill_group(listed, count)
    screened = measured = 0
    box, tile = -1, next_item(queue, START)
    while tile >= 0:
        first, doubtful = tile * TILE, 0
        fetch_lines(state.labels, first + _AHEAD, first + _AHEAD + TILE)
        before = load(state.labels, first, TILE)
        if boxes.shapes.size and box != tile // TILES_IN_BOX:
            box = tile // TILES_IN_BOX
            count = list_inside(boxes, box, frame, packed, scratch)
        if count == 1:
            store(state.labels, first, splat(np.int32(listed[0]), TILE))
        else:
            fetch_lines(tiles.terms, first + _AHEAD, first + _AHEAD + TILE)
            if boxes.shapes.size:  # Too little is scored to spread this over.
                fetch_lines(tiles.words, (first + _AHEAD) * depth, (first + _AHEAD + TILE) * depth)
            else:
                fetch_lines(state.previous, first + _AHEAD, first + _AHEAD + TILE)
            for lane in range(0, TILE, STRIP):
                lanes = _label_strip(
                    rows, frame, tiles, packed, first + lane, count, listed, state.labels
                )
                doubtful |= lanes << lane
            screened += count * TILE
        for lane in range(0, TILE if doubtful else 0, HALF):
            if doubtful >> lane & (1 << HALF) - 1:
                measured += label_half(
                    rows, frame, tiles, packed, first + lane, count, scratch, state.labels
                )[3]
        state.moved[tile] = load(state.labels, first, TILE) != before
        if state.moved[tile]:
            store(state.previous, first, before)
        tile = next_item(queue, tile)
    return screened, 0, measured
