"""The exact nearest of a list of centres, for half a tile: screen them, then settle close calls."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import prefetch_row, row_cost
from centroidal.geometry.screen.bounds import (
    GROUP,
    Scratch,
    Screen,
    open_rows,
    row_slack,
    row_terms,
    score_strip,
)
from centroidal.geometry.screen.prefetching import Prefetch
from centroidal.geometry.screen.residuals import refine
from centroidal.geometry.screen.tiles import HALF, LINE, SIZE, TILE, Tiles
from centroidal.runtime.arrays import Array
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import (
    holds_integers,
    lane_numbers,
    load,
    pop_lane,
    smallest,
    splat,
    store,
    store_chosen,
    where,
)
from centroidal.runtime.squares import least_excesses

UNCONTESTED = 2.0**100  # the margin of a centre that owns every row: more than any score
_STRIP = min(STRIP, HALF)


class Labelling(NamedTuple):
    """The outcome of a pass, by position in the tiles."""

    labels: Array
    previous: Array  # valid where `moved` says so
    moved: Array  # for each tile, a mask of the lanes that the pass relabelled


@inline
def _plan_walk(tiles: Tiles, first: int, count: int) -> Prefetch:
    """This half's fine words, unless so few centres will hardly need them; then the next half."""
    depth, n_groups = tiles.words.shape[1], (count + GROUP - 1) // GROUP * (HALF // _STRIP)
    n_rows = TILE if holds_integers(tiles.words) and count > GROUP else HALF
    step, end = min(n_rows // n_groups + 1, LINE // 2), (first + TILE) * depth
    return Prefetch(end - n_rows * depth, end - HALF * depth, end, step)


@inline
def _claim(scratch: Scratch, n_contenders: int, limit: Any, labels: Array, first: int) -> int:
    """Give each row to a centre that may be its nearest. Gives the lanes that have several."""
    after, claimed, doubtful = load(labels, first, HALF), 0, 0
    for contender in range(n_contenders):
        slot = scratch.contenders[contender]
        claims = load(scratch.floors, slot * HALF, HALF) <= limit
        after = where(claims, scratch.listed[slot], after)
        scratch.claims[contender] = claims
        doubtful |= claimed & claims
        claimed |= claims
    store(labels, first, after)
    return doubtful


@inline
def settle(screen: Screen, first: int, doubtful: int, n_contenders: int, labels: Array) -> int:
    """Label the doubtful lanes by exact distances to their contenders. Gives how many."""
    rows, order, scratch = screen.rows, screen.tiles.order, screen.scratch
    store(scratch.closest, 0, splat(np.inf, TILE))
    measured, count, upcoming = 0, 0, doubtful
    while upcoming:
        lane, upcoming = pop_lane(upcoming)
        prefetch_row(rows, order[first + lane])
    for contender in range(n_contenders):  # in ascending order, so a tie keeps the lowest
        pair = np.int64(scratch.listed[scratch.contenders[contender]]) * TILE
        waiting = scratch.claims[contender] & doubtful
        while waiting:
            lane, waiting = pop_lane(waiting)
            scratch.pairs[np.uintp(count)] = pair + lane
            count += 1
        if count >= scratch.pairs.size - TILE or contender == n_contenders - 1:
            for at in range(count):
                center, lane = scratch.pairs[at] // TILE, np.uintp(scratch.pairs[at] & TILE - 1)
                position = np.uintp(first) + lane
                distance = row_cost(rows, order[position], screen.packed.exact, center)
                closest, label = scratch.closest[lane], labels[position]
                labels[position] = center if distance < closest else label
                scratch.closest[lane] = min(distance, closest)
            measured, count = measured + count, 0
    return measured


@inline
def label_half(screen: Screen, first: int, count: int, labels: Array) -> tuple[Any, Any, int, int]:
    """Label HALF rows from position `first` on, with the nearest of `count` listed centres.

    Gives a ceiling on each row's cost in the screen's terms, a bonus, and how many distances were
    refined and measured. Each slot's margin plus the bonus is at most how far that centre's cost
    lies above the ceiling of any row that it does not own.
    """
    rows, frame, tiles, _, scratch = screen
    open_rows(rows, screen, first, HALF)
    walk = _plan_walk(tiles, first, count)
    for lane in range(0, HALF, _STRIP):
        ceilings = splat(np.float32(np.inf), _STRIP)
        for slot in range(0, count, GROUP):
            ceilings, walk = score_strip(screen, first + lane, slot, ceilings, walk)
        store(scratch.limits, lane, ceilings)
    sizes = row_terms(tiles, first, SIZE, splat(0, HALF))
    slack = row_slack(sizes, frame) * 2.0
    limit = load(scratch.limits, 0, HALF) + slack

    n_contenders, refined, bonus = 0, 0, np.float32(0)
    for at in range(0, count, LINE):
        margins, slots = least_excesses(scratch.floors, at * HALF, limit), lane_numbers(LINE) + at
        store(scratch.margins, at, margins)
        contending = (margins <= 0.0) & (slots < count)
        n_contenders += store_chosen(scratch.contenders, n_contenders, contending, slots)
    doubtful = _claim(scratch, n_contenders, limit, labels, first)

    if holds_integers(tiles.words) and doubtful:
        refined = refine(tiles, screen, first, n_contenders, doubtful, walk)
        coarse, limit = limit, load(scratch.limits, 0, HALF) + slack
        bonus = smallest(coarse - limit)
        doubtful = _claim(scratch, n_contenders, limit, labels, first)

    measured = settle(screen, first, doubtful, n_contenders, labels) if doubtful else 0
    owners = load(labels, first, HALF)
    for contender in range(n_contenders):
        slot = scratch.contenders[contender]
        excess = load(scratch.floors, slot * HALF, HALF) - limit
        margin = smallest(where(owners != scratch.listed[slot], excess, UNCONTESTED))
        scratch.margins[0, slot] = margin - bonus
    return limit + sizes, bonus, refined, measured
