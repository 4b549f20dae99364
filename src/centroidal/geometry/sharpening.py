"""A second look at 8-bit scores, for the few centres that the first leaves in contention.

With x = x8 + r and c = c8 + s, the fine words give x8.s and r.c8 to 8 bits. That narrows the
bounds about a hundredfold, with the rows still in their lanes.
"""

from typing import Any

import numpy as np

from centroidal.geometry.packed_centers import PackedCenters
from centroidal.geometry.screen import Scratch, byte_error, flat, group_at, row_terms
from centroidal.geometry.tiles import FINE_LEVELS, LENGTH, RESIDUAL, SIZE, TILE, UNIT, Frame, Tiles
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import add_product, convert, load, minimum, splat, store


@inline
def _sharper_bounds(
    tiles: Tiles,
    first: int,
    frame: Frame,
    packed: PackedCenters,
    center: int,
    floor: Any,
    sums: Any,
) -> tuple[Any, Any]:
    units, unit = row_terms(tiles, first, UNIT, sums), packed.terms[center, UNIT]
    residuals = row_terms(tiles, first, RESIDUAL, sums)
    score = floor + byte_error(tiles, first, frame, packed, center, sums)
    score = add_product(score, convert(sums, np.float32), units * (unit / np.float32(FINE_LEVELS)))
    # Left over: each side's rounding of its fine words, and the product of the two residuals.
    lost = np.sqrt(np.float32(4 * tiles.words.shape[1])) * np.float32(0.51 / FINE_LEVELS)
    lengths = row_terms(tiles, first, LENGTH, sums) + residuals
    error = splat(np.float32(frame.rounding) * packed.terms[center, SIZE], sums)
    error = add_product(error, units * packed.terms[center, LENGTH] - lengths * unit, lost)
    error = add_product(error, residuals, packed.terms[center, RESIDUAL])
    return score - error, score + error


@inline
def sharpen_strip(
    tiles: Tiles,
    first: int,
    frame: Frame,
    packed: PackedCenters,
    contender: int,
    scratch: Scratch,
    ceilings: Any,
) -> Any:
    """Raise the floors of GROUP contenders by the fine words. Gives the lowered ceilings."""
    slots, lanes = group_at(scratch.contenders, contender), scratch.floors.shape[1]
    listed, start, k = scratch.listed, packed.start, np.uint32(len(packed.words))
    a, b, c, d = listed[slots[0]], listed[slots[1]], listed[slots[2]], listed[slots[3]]
    sum_a, sum_b = splat(start[k + a], ceilings), splat(start[k + b], ceilings)
    sum_c, sum_d = splat(start[k + c], ceilings), splat(start[k + d], ceilings)
    at = flat(tiles.words, first)
    for word in range(tiles.words.shape[1]):
        x = load(tiles.words, at + word * TILE, ceilings)
        fine = load(tiles.fine, at + word * TILE, ceilings)
        sum_a = add_product(
            add_product(sum_a, x, packed.fine[a, word]), fine, packed.words[a, word]
        )
        sum_b = add_product(
            add_product(sum_b, x, packed.fine[b, word]), fine, packed.words[b, word]
        )
        sum_c = add_product(
            add_product(sum_c, x, packed.fine[c, word]), fine, packed.words[c, word]
        )
        sum_d = add_product(
            add_product(sum_d, x, packed.fine[d, word]), fine, packed.words[d, word]
        )
    floors, lane = scratch.floors, first & lanes - 1
    at_a, at_b = slots[0] * lanes + lane, slots[1] * lanes + lane
    at_c, at_d = slots[2] * lanes + lane, slots[3] * lanes + lane
    # All are read before any is written, as a slot may be repeated.
    low_a, top_a = _sharper_bounds(tiles, first, frame, packed, a, load(floors, at_a, sum_a), sum_a)
    low_b, top_b = _sharper_bounds(tiles, first, frame, packed, b, load(floors, at_b, sum_b), sum_b)
    low_c, top_c = _sharper_bounds(tiles, first, frame, packed, c, load(floors, at_c, sum_c), sum_c)
    low_d, top_d = _sharper_bounds(tiles, first, frame, packed, d, load(floors, at_d, sum_d), sum_d)
    store(floors, at_a, low_a)
    store(floors, at_b, low_b)
    store(floors, at_c, low_c)
    store(floors, at_d, low_d)
    return minimum(minimum(minimum(top_a, top_b), minimum(top_c, top_d)), ceilings)
