"""Rigorous bounds on the distances from a tile's rows to a list of centres, in a narrow type.

A centre's score for a row is |c|^2 - 2 x.c: their squared distance less |x|^2. The true score lies
between `floor - row_slack` and `floor + score_width + row_slack`. The widths cover float32 rounding
and, for 8-bit words, the two rounding residuals by Cauchy-Schwarz:

    |x.c - x8.c8| <= |x - x8| |c8| + |x| |c - c8|

Other metrics score their distance less the row's size, with the same two bounds.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packed_centers import PackedCenters
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.prefetching import Prefetch, next_stretch, walk_over
from centroidal.geometry.screen.tiles import (
    HALF,
    LENGTH,
    LINE,
    RESIDUAL,
    SIZE,
    TILE,
    UNIT,
    Frame,
    Tiles,
    load_word,
)
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import generic, inline
from centroidal.runtime.simd import (
    add_product,
    convert,
    folded,
    holds_integers,
    lane_count,
    load,
    load_pair,
    maximum,
    minimum,
    prefetch_far,
    splat,
    sqrt,
    store,
    widened,
)

GROUP = 4  # Centres scored at once. A list is filled up to whole groups with repeats.


class Scratch(NamedTuple):
    """One thread's working space. A slot is a place in `listed`."""

    listed: Array
    floors: Array  # (slots, lanes)
    limits: Array  # by lane: a centre whose floor is higher is not the nearest
    margins: Array  # (2, slots): the least floor above a row's limit, in a half tile and in a span
    contenders: Array  # slots that may be nearest to some row
    refined: Array  # the contenders for some of the rows, whose scores are being refined
    claims: Array  # by contender: a mask of those rows
    pairs: Array  # centre * TILE + lane, waiting to be measured
    closest: Array  # by lane: the least exact cost so far
    products: Array  # (TILE, centres), for sparse rows only


class Screen(NamedTuple):
    """All that one thread needs to score some centres on the rows."""

    rows: Rows
    frame: Frame
    tiles: Tiles
    packed: PackedCenters
    scratch: Scratch


class Scratches(dict[int, Scratch]):
    """By the thread's slot, made on first use."""

    def __init__(self, packing: Packing, n_listed: int, n_centers: int, lanes: int = TILE) -> None:
        self._slots, self._lanes = round_up(n_listed + GROUP, LINE) + LINE, lanes
        self._products = 0 if packing.rows.n_packed_features else round_up(n_centers, LINE)
        self._packing = packing

    def screen(self, packed: PackedCenters, thread: int) -> Screen:
        packing = self._packing
        return Screen(packing.rows, packing.frame, packing.tiles, packed, self[thread])

    def __missing__(self, thread: int) -> Scratch:
        slots = self._slots
        self[thread] = Scratch(
            np.empty(slots, np.uint32),
            aligned((slots, self._lanes), np.float32),
            np.empty(TILE, np.float32),
            np.zeros((2, slots), np.float32),
            np.empty(slots, np.uint32),
            np.empty(slots, np.uint32),
            np.empty(slots, np.int64),
            np.empty(8 * TILE, np.int64),
            np.empty(TILE),
            np.empty((TILE, self._products), np.float32),
        )
        return self[thread]


@generic
def cost_to_score(rows: Rows, frame: Frame, cost: float) -> float:
    """An exact cost in the screen's terms, with the row's size."""
    return cost * frame.cost_scale


@generic
def scores_to_costs(rows: Rows, scores: Any) -> Any:
    """From the screen's terms, with the rows' sizes, to costs within the frame."""
    return scores


@generic
def scores_to_lengths(rows: Rows, scores: Any) -> Any:
    """From the screen's terms, with the rows' sizes, to what the triangle bound holds for."""
    return sqrt(scores)


@generic
def least_gaps(rows: Rows, margins: Any, remotest: Any) -> Any:
    """How much farther a centre is that scores `margins` more: least, for the remotest row."""
    return margins / (sqrt(maximum(margins, 0.0) + remotest * remotest) + remotest)


@generic
def open_rows(rows: Rows, screen: Screen, first: int, count: int) -> None:
    """Call this before scoring `count` positions of one tile."""


@inline
def row_terms(tiles: Tiles, first: int, term: int, width: Any) -> Any:
    at = (first & -TILE) * tiles.terms.shape[1] + (first & TILE - 1)
    return load(tiles.terms, at + term * TILE, width)


@inline
def row_sizes(tiles: Tiles, tile: int) -> Any:
    return load(tiles.terms, tile * tiles.terms.shape[1] * TILE + SIZE * TILE, TILE)


@inline
def row_slack(sizes: Any, frame: Frame) -> Any:
    return sizes * frame.rounding + frame.underflow


@generic
def first_sum(rows: Rows, packed: PackedCenters, center: int) -> Any:
    return packed.start[center]


@generic
def add_word(rows: Rows, sums: Any, words: Any, center_word: Any) -> Any:
    return add_product(sums, words, center_word)


@inline
def byte_error(screen: Screen, first: int, center: int, width: Any) -> Any:
    tiles, terms = screen.tiles, screen.packed.terms
    error = splat(np.float32(screen.frame.rounding) * terms[center, SIZE], width)
    error = add_product(error, row_terms(tiles, first, RESIDUAL, width), terms[center, LENGTH])
    return add_product(error, row_terms(tiles, first, LENGTH, width), terms[center, RESIDUAL])


@generic
def score_bounds(rows: Rows, screen: Screen, first: int, center: int, sums: Any) -> tuple[Any, Any]:
    """The floor and the ceiling of one centre's scores, from its sums over the words."""
    tiles, frame, packed = screen.tiles, screen.frame, screen.packed
    floor, square = convert(sums, np.float32), packed.terms[center, SIZE]
    if not holds_integers(tiles.words):
        return floor, floor + np.float32(2 * frame.rounding) * square
    units = row_terms(tiles, first, UNIT, sums) * packed.terms[center, UNIT]
    score = add_product(splat(square, sums), floor, units)
    error = byte_error(screen, first, center, sums)
    return score - error, score + error


@inline
def score_width(screen: Screen, tile: int, center: int) -> Any:
    """From one centre's floors to its ceilings, on a whole tile."""
    error = splat(np.float32(screen.frame.rounding) * screen.packed.terms[center, SIZE], TILE)
    if holds_integers(screen.tiles.words):
        error = byte_error(screen, tile * TILE, center, error)
    return error + error


@inline
def fill_group(listed: Array, count: int) -> None:
    for slot in range(GROUP - 1):
        listed[np.uintp(count + slot)] = listed[np.uintp(count - 1)]


@inline
def group_at(listed: Array, slot: int) -> tuple[Any, Any, Any, Any]:
    at, one = np.uintp(slot), np.uintp(1)
    return listed[at], listed[at + one], listed[at + one + one], listed[at + one + one + one]


@inline
def _sum_pairs(
    rows: Rows,
    tiles: Tiles,
    first: int,
    packed: PackedCenters,
    group: Any,
    sums: Any,
    walk: Prefetch,
) -> tuple[Any, Any, Any, Any]:
    """Half a tile fills too few registers to hide the latency, so take two words at a time."""
    (a, b, c, d), depth = group, tiles.words.shape[1]
    sum_a, sum_b = widened(sums[0]), widened(sums[1])
    sum_c, sum_d = widened(sums[2]), widened(sums[3])
    ahead, at, step, _ = next_stretch(tiles, walk)
    for word in range(0, depth - 1, 2):
        prefetch_far(ahead, at + word * step)
        x = load(tiles.words, first * depth + word * HALF, sum_a)
        sum_a = add_word(rows, sum_a, x, load_pair(packed.words, a * depth + word, x))
        sum_b = add_word(rows, sum_b, x, load_pair(packed.words, b * depth + word, x))
        sum_c = add_word(rows, sum_c, x, load_pair(packed.words, c * depth + word, x))
        sum_d = add_word(rows, sum_d, x, load_pair(packed.words, d * depth + word, x))
    return folded(sum_a), folded(sum_b), folded(sum_c), folded(sum_d)


@inline
def sum_words(
    rows: Rows,
    tiles: Tiles,
    first: int,
    packed: PackedCenters,
    group: Any,
    sums: Any,
    walk: Prefetch,
) -> tuple[Any, Prefetch]:
    """Add the words of a strip of rows and a group of centres to `sums`. Gives `walk` onward."""
    (a, b, c, d), (sum_a, sum_b, sum_c, sum_d) = group, sums
    depth = tiles.words.shape[1]
    paired = depth & -2 if lane_count(sum_a) < STRIP else 0
    if paired:
        sum_a, sum_b, sum_c, sum_d = _sum_pairs(rows, tiles, first, packed, group, sums, walk)
    ahead, at, step, walk = next_stretch(tiles, walk)
    for word in range(paired, depth):
        prefetch_far(ahead, at + word * step)
        x = load_word(tiles.words, first, word, sum_a)
        sum_a = add_word(rows, sum_a, x, packed.words[a, word])
        sum_b = add_word(rows, sum_b, x, packed.words[b, word])
        sum_c = add_word(rows, sum_c, x, packed.words[c, word])
        sum_d = add_word(rows, sum_d, x, packed.words[d, word])
    return (sum_a, sum_b, sum_c, sum_d), walk


@inline
def score_strip(
    screen: Screen, first: int, slot: int, ceilings: Any, walk: Prefetch
) -> tuple[Any, Prefetch]:
    """Write the floors of GROUP listed centres, for as many rows as `ceilings` has lanes.

    Gives the lowered ceilings, and `walk` onward.
    """
    rows, _, tiles, packed, scratch = screen
    a, b, c, d = group = group_at(scratch.listed, slot)
    sums = (
        splat(first_sum(rows, packed, a), ceilings),
        splat(first_sum(rows, packed, b), ceilings),
        splat(first_sum(rows, packed, c), ceilings),
        splat(first_sum(rows, packed, d), ceilings),
    )
    sums, walk = sum_words(rows, tiles, first, packed, group, sums, walk)
    floor_a, top_a = score_bounds(rows, screen, first, a, sums[0])
    floor_b, top_b = score_bounds(rows, screen, first, b, sums[1])
    floor_c, top_c = score_bounds(rows, screen, first, c, sums[2])
    floor_d, top_d = score_bounds(rows, screen, first, d, sums[3])
    lanes = scratch.floors.shape[1]
    out = slot * lanes + (first & lanes - 1)
    store(scratch.floors, out, floor_a)
    store(scratch.floors, out + lanes, floor_b)
    store(scratch.floors, out + 2 * lanes, floor_c)
    store(scratch.floors, out + 3 * lanes, floor_d)
    return minimum(minimum(minimum(top_a, top_b), minimum(top_c, top_d)), ceilings), walk


@inline
def score_group(screen: Screen, tile: int, slot: int) -> None:
    """Write the floors of GROUP listed centres from `slot` on, for a whole tile."""
    unused, turn = splat(np.float32(0), STRIP), slot // GROUP & 3
    # Groups take turns to prefetch a quarter of the next tile.
    walk = walk_over(screen.tiles, (tile + 1) * TILE + turn * LINE, LINE, 1)
    for first in range(tile * TILE, (tile + 1) * TILE, STRIP):
        _, walk = score_strip(screen, first, slot, unused, walk)
