"""Rigorous bounds on the distances from a tile's rows to a list of centres, in a narrow type.

A centre's score for a row is |c|^2 - 2 x.c: their squared distance less |x|^2. The true score lies
between `floor - row_slack` and `floor + score_width + row_slack`. The widths cover float32 rounding
and, for 8-bit words, the two rounding residuals by Cauchy-Schwarz:

    |x.c - x8.c8| <= |x - x8| |c8| + |x| |c - c8|

Other metrics score their distance less the row's size, with the same two bounds.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.packed_centers import PackedCenters
from centroidal.geometry.rows import Rows
from centroidal.geometry.tiles import (
    LENGTH,
    LINE,
    RESIDUAL,
    SIZE,
    TILE,
    UNIT,
    Frame,
    Tiles,
)
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import generic, inline
from centroidal.runtime.simd import (
    add_product,
    convert,
    holds_integers,
    load,
    maximum,
    minimum,
    prefetch,
    splat,
    sqrt,
    store,
)

GROUP = 4  # Centres scored at once. A list is filled up to whole groups with repeats.


class Scratch(NamedTuple):
    """One thread's working space. A slot is a place in `listed`."""

    listed: Array
    floors: Array  # (slots, TILE)
    ceilings: Array  # by lane: the lowest over the slots
    margins: Array  # by slot: the least floor above a row's limit, over the span
    contenders: Array  # slots that may be nearest to some row of the tile
    claims: Array  # by contender: a mask of those rows
    pairs: Array  # centre * TILE + lane, waiting to be measured
    closest: Array  # by lane: the least exact cost so far
    products: Array  # (TILE, centres), for sparse rows only


class Scratches(dict[int, Scratch]):
    """By the thread's slot, made on first use."""

    def __init__(self, rows: Rows, n_listed: int, n_centers: int) -> None:
        self._slots = round_up(n_listed + GROUP, LINE)
        self._products = round_up(n_centers, LINE) if rows.is_sparse else 0

    def __missing__(self, thread: int) -> Scratch:
        slots = self._slots
        floats = aligned((slots + 1 + self._products, TILE), np.float32)
        self[thread] = Scratch(
            np.empty(slots, np.uint32),
            floats[:slots],
            floats[slots],
            np.zeros(slots, np.float32),
            np.empty(slots, np.uint32),
            np.empty(slots, np.int64),
            np.empty(8 * TILE, np.int64),
            np.empty(TILE),
            floats[slots + 1 :].reshape(TILE, self._products),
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
def least_gaps(rows: Rows, margins: Any, remotest: Any) -> Any:
    """How much farther a centre is that scores `margins` more: least, for the remotest row."""
    return margins / (sqrt(maximum(margins, 0.0) + remotest) + np.sqrt(remotest))


@generic
def open_tile(
    rows: Rows, tiles: Tiles, tile: int, frame: Frame, packed: PackedCenters, scratch: Scratch
) -> None:
    """Call this before scoring a tile."""
    store(scratch.ceilings, 0, splat(np.float32(np.inf), TILE))


@inline
def row_sizes(tiles: Tiles, tile: int) -> Any:
    return load(tiles.terms, (tile * tiles.terms.shape[1] + SIZE) * TILE, TILE)


@inline
def row_slack(tiles: Tiles, tile: int, frame: Frame) -> Any:
    return row_sizes(tiles, tile) * frame.rounding + frame.underflow


@inline
def _bounds(
    tiles: Tiles, terms_at: int, packed: PackedCenters, center: int, rounding: Any, products: Any
) -> tuple[Any, Any]:
    """The floor and the ceiling of one centre's scores on one strip of rows."""
    floor = convert(products, np.float32)
    square = packed.terms[center, SIZE]
    if not holds_integers(tiles.words):
        return floor, floor + (rounding + rounding) * square
    units = load(tiles.terms, terms_at + UNIT * TILE, STRIP) * packed.terms[center, UNIT]
    score = add_product(splat(square, STRIP), floor, units)
    error = splat(rounding * square, STRIP)
    residuals = load(tiles.terms, terms_at + RESIDUAL * TILE, STRIP)
    error = add_product(error, residuals, packed.terms[center, LENGTH])
    lengths = load(tiles.terms, terms_at + LENGTH * TILE, STRIP)
    error = add_product(error, lengths, packed.terms[center, RESIDUAL])
    return score - error, score + error


@inline
def score_width(tiles: Tiles, tile: int, frame: Frame, packed: PackedCenters, center: int) -> Any:
    """From one centre's floors to its ceilings, on a whole tile."""
    error = splat(np.float32(frame.rounding) * packed.terms[center, SIZE], TILE)
    if holds_integers(tiles.words):
        at = tile * tiles.terms.shape[1] * TILE
        error += load(tiles.terms, at + RESIDUAL * TILE, TILE) * packed.terms[center, LENGTH]
        error += load(tiles.terms, at + LENGTH * TILE, TILE) * packed.terms[center, RESIDUAL]
    return error + error


@generic
def score_group(
    rows: Rows,
    tiles: Tiles,
    tile: int,
    frame: Frame,
    packed: PackedCenters,
    slot: int,
    scratch: Scratch,
) -> None:
    """Write the floors of GROUP listed centres from `slot` on, and lower the rows' ceilings."""
    depth, rounding = tiles.words.shape[1], np.float32(frame.rounding)
    at, listed, floors, ceilings = np.uintp(slot), scratch.listed, scratch.floors, scratch.ceilings
    a, b = listed[at], listed[at + np.uintp(1)]
    c, d = listed[at + np.uintp(2)], listed[at + np.uintp(3)]
    # Groups take turns to fetch a quarter of the next tile.
    upcoming = (tile + 1) * depth * TILE + (slot * (LINE // GROUP) & (TILE - 1))
    for strip in range(0, TILE, STRIP):
        words_at = tile * depth * TILE + strip
        terms_at = tile * tiles.terms.shape[1] * TILE + strip
        sum_a, sum_b = splat(packed.start[a], STRIP), splat(packed.start[b], STRIP)
        sum_c, sum_d = splat(packed.start[c], STRIP), splat(packed.start[d], STRIP)
        for word in range(depth):
            prefetch(tiles.words, upcoming + word * TILE)
            x = load(tiles.words, words_at + word * TILE, STRIP)
            sum_a = add_product(sum_a, x, packed.words[a, word])
            sum_b = add_product(sum_b, x, packed.words[b, word])
            sum_c = add_product(sum_c, x, packed.words[c, word])
            sum_d = add_product(sum_d, x, packed.words[d, word])
        floor, top_a = _bounds(tiles, terms_at, packed, a, rounding, sum_a)
        store(floors, slot * TILE + strip, floor)
        floor, top_b = _bounds(tiles, terms_at, packed, b, rounding, sum_b)
        store(floors, (slot + 1) * TILE + strip, floor)
        floor, top_c = _bounds(tiles, terms_at, packed, c, rounding, sum_c)
        store(floors, (slot + 2) * TILE + strip, floor)
        floor, top_d = _bounds(tiles, terms_at, packed, d, rounding, sum_d)
        store(floors, (slot + 3) * TILE + strip, floor)
        lowest = minimum(minimum(top_a, top_b), minimum(top_c, top_d))
        store(ceilings, strip, minimum(lowest, load(ceilings, strip, STRIP)))
