"""Rigorous bounds on the distances from a tile's rows to a list of centres, in a narrow type.

A centre's score for a row is |c|^2 - 2 x.c: their squared distance less |x|^2. The true score lies
between `floor - row_slack` and `floor + score_width + row_slack`. The widths cover float32 rounding
and, for 8-bit words, the two rounding residuals by Cauchy-Schwarz:

    |x.c - x8.c8| <= |x - x8| |c8| + |x| |c - c8|
"""

from typing import Any

import numpy as np

from centroidal.geometry.tiles import (
    LENGTH,
    LINE,
    RESIDUAL,
    SQUARE,
    TILE,
    UNIT,
    Frame,
    PackedCenters,
    Tiles,
)
from centroidal.runtime.arrays import Array
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import (
    add_product,
    convert,
    holds_integers,
    load,
    minimum,
    prefetch,
    splat,
    store,
)

GROUP = 4  # Centres scored at once. A list is filled up to whole groups with repeats.

_UNDERFLOW = 2.0**-90  # More than float32 can lose near zero, within a frame.


@inline
def row_squares(tiles: Tiles, tile: int) -> Any:
    return load(tiles.terms, (tile * tiles.terms.shape[1] + SQUARE) * TILE, TILE)


@inline
def row_slack(tiles: Tiles, tile: int, frame: Frame) -> Any:
    return row_squares(tiles, tile) * frame.rounding + _UNDERFLOW


@inline
def _bounds(
    tiles: Tiles, terms_at: int, packed: PackedCenters, center: int, rounding: Any, products: Any
) -> tuple[Any, Any]:
    """The floor and the ceiling of one centre's scores on one strip of rows."""
    floor = convert(products, np.float32)
    square = packed.terms[center, SQUARE]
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
    error = splat(np.float32(frame.rounding) * packed.terms[center, SQUARE], TILE)
    if holds_integers(tiles.words):
        at = tile * tiles.terms.shape[1] * TILE
        error += load(tiles.terms, at + RESIDUAL * TILE, TILE) * packed.terms[center, LENGTH]
        error += load(tiles.terms, at + LENGTH * TILE, TILE) * packed.terms[center, RESIDUAL]
    return error + error


@inline
def score_group(
    tiles: Tiles,
    tile: int,
    frame: Frame,
    packed: PackedCenters,
    listed: Array,
    slot: int,
    floors: Array,
    ceilings: Array,
) -> None:
    """Write the floors of GROUP listed centres from `slot` on, and lower the rows' ceilings."""
    depth, rounding = tiles.words.shape[1], np.float32(frame.rounding)
    at = np.uintp(slot)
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
