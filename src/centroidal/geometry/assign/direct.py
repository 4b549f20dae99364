"""The pass that remembers nothing, for dense Euclidean rows in float32 tiles.

It keeps only each row's two best scores, in registers. That beats skipping until rows are grouped
and centres have slowed down, and for good where boxes leave few centres to score.
"""

from typing import Any

import numpy as np

from centroidal.geometry.assign.boxes import TILES_IN_BOX, Boxes, list_inside
from centroidal.geometry.assign.nearest import Labelling, settle
from centroidal.geometry.screen.bounds import (
    GROUP,
    Screen,
    fill_group,
    group_at,
    row_slack,
    row_terms,
    sum_words,
)
from centroidal.geometry.screen.prefetching import Prefetch, prefetch_lines, walk_over
from centroidal.geometry.screen.tiles import SIZE, TILE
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
from centroidal.runtime.threads import claimed

_AHEAD = 2 * TILE  # positions


@inline
def _rank(costs: Any, center: Any, ranking: Any) -> tuple[Any, Any, Any]:
    """Positive floats sort as their bits do, and comparing those leaves the multipliers free."""
    keys, (best, second, winner) = reinterpret(costs, np.int32), ranking
    winner = where(keys < best, center, winner)
    return minimum(keys, best), minimum(maximum(keys, best), second), winner


@inline
def _group_costs(
    screen: Screen, first: int, group: Any, left: int, lift: Any, walk: Prefetch
) -> tuple[Any, Prefetch]:
    """Floors plus `lift`. Past the `left` centres that the list still has, they are infinite."""
    rows, tiles, packed = screen.rows, screen.tiles, screen.packed
    (a, b, c, d), never = group, np.float32(np.inf)
    sums = (
        lift + packed.start[a],
        lift + (packed.start[b] if left > 1 else never),
        lift + (packed.start[c] if left > 2 else never),
        lift + (packed.start[d] if left > 3 else never),
    )
    return sum_words(rows, tiles, first, packed, group, sums, walk)


@inline
def label_strip(screen: Screen, first: int, count: int, labels: Array) -> int:
    """Label STRIP rows with the nearest listed centres. Gives the exact distances measured."""
    frame, tiles, scratch = screen.frame, screen.tiles, screen.scratch
    highest = reinterpret(splat(np.float32(np.inf), STRIP), np.int32)
    sizes, ranking = row_terms(tiles, first, SIZE, highest), (highest, highest, highest)
    slack = row_slack(sizes, frame) * 2.0
    lift = sizes + slack  # It makes every score positive.
    walk = walk_over(tiles, first + _AHEAD, STRIP, (count + GROUP - 1) // GROUP)
    for slot in range(0, count, GROUP):
        a, b, c, d = group = group_at(scratch.listed, slot)
        costs, walk = _group_costs(screen, first, group, count - slot, lift, walk)
        ranking = _rank(costs[1], b, _rank(costs[0], a, ranking))
        ranking = _rank(costs[3], d, _rank(costs[2], c, ranking))
    store(labels, first, ranking[2])
    best, second = reinterpret(ranking[0], np.float32), reinterpret(ranking[1], np.float32)
    # The winner's score is as wide as its size is large, and |c|^2 <= 2 |x|^2 + 2 |x - c|^2.
    width = 4.5 * frame.rounding / (1 - 4 * frame.rounding)
    limit = add_product(best + slack, best + sizes, width)
    doubtful, n_contenders = second <= limit, 0
    if not doubtful:
        return 0

    for slot in range(0, count, GROUP):
        group = group_at(scratch.listed, slot)
        costs, _ = _group_costs(screen, first, group, count - slot, lift, walk)
        for member in range(GROUP):
            claims = (costs[member] <= limit) & doubtful
            if claims:
                scratch.contenders[n_contenders] = slot + member
                scratch.claims[n_contenders] = claims
                n_contenders += 1
    return settle(screen, first, doubtful, n_contenders, labels)


@kernel
def label_tiles(
    queue: Array, screen: Screen, state: Labelling, boxes: Boxes
) -> tuple[int, int, int]:
    """Label the rows of the queued tiles. Gives the distances screened, refined, measured."""
    _, frame, tiles, packed, scratch = screen
    (count, depth), listed = packed.words.shape, scratch.listed
    for center in range(count):
        listed[center] = center
    fill_group(listed, count)
    screened = measured = 0
    box = -1
    for tile in claimed(queue):
        first = tile * TILE
        prefetch_lines(state.labels, first + _AHEAD, first + _AHEAD + TILE)
        before = load(state.labels, first, TILE)
        if boxes.shapes.size and box != tile // TILES_IN_BOX:
            box = tile // TILES_IN_BOX
            count = list_inside(boxes, box, frame, packed, scratch)
        if count == 1:
            store(state.labels, first, splat(np.int32(listed[0]), TILE))
        else:
            prefetch_lines(tiles.terms, first + _AHEAD, first + _AHEAD + TILE)
            if boxes.shapes.size:  # Too little is scored to spread this over.
                prefetch_lines(
                    tiles.words, (first + _AHEAD) * depth, (first + _AHEAD + TILE) * depth
                )
            else:
                prefetch_lines(state.previous, first + _AHEAD, first + _AHEAD + TILE)
            for lane in range(0, TILE, STRIP):
                measured += label_strip(screen, first + lane, count, state.labels)
            screened += count * TILE
        state.moved[tile] = load(state.labels, first, TILE) != before
        if state.moved[tile]:
            store(state.previous, first, before)
    return screened, 0, measured
