"""A second look at 8-bit scores, for the few centres that the first leaves in contention.

With x = x8 + r and c = c8 + s, the fine words give x8.s and r.c8 to 8 bits. That narrows the
bounds about a hundredfold, with the rows still in their lanes.
"""

from typing import Any

import numpy as np

from centroidal.geometry.screen.bounds import (
    GROUP,
    Screen,
    byte_error,
    fill_group,
    group_at,
    row_terms,
)
from centroidal.geometry.screen.prefetching import Prefetch, next_stretch
from centroidal.geometry.screen.tiles import (
    FINE_LEVELS,
    HALF,
    LENGTH,
    LINE,
    RESIDUAL,
    SIZE,
    UNIT,
    ByteTiles,
    Tiles,
    load_word,
)
from centroidal.runtime.jit import generic, inline, overrides
from centroidal.runtime.simd import add_product, convert, load, minimum, prefetch_far, splat, store


@inline
def _refined_bounds(
    screen: Screen, first: int, center: int, floor: Any, sums: Any
) -> tuple[Any, Any]:
    tiles, frame, packed = screen.tiles, screen.frame, screen.packed
    units, unit = row_terms(tiles, first, UNIT, sums), packed.terms[center, UNIT]
    residuals = row_terms(tiles, first, RESIDUAL, sums)
    score = floor + byte_error(screen, first, center, sums)
    score = add_product(score, convert(sums, np.float32), units * (unit / np.float32(FINE_LEVELS)))
    # Left over: each side's rounding of its fine words, and the product of the two residuals.
    lost = np.sqrt(np.float32(4 * tiles.words.shape[1])) * np.float32(0.51 / FINE_LEVELS)
    lengths = row_terms(tiles, first, LENGTH, sums) + residuals
    error = splat(np.float32(frame.rounding) * packed.terms[center, SIZE], sums)
    error = add_product(error, units * packed.terms[center, LENGTH] - lengths * unit, lost)
    error = add_product(error, residuals, packed.terms[center, RESIDUAL])
    return score - error, score + error


@inline
def _refine_group(
    screen: Screen, first: int, member: int, ceilings: Any, walk: Prefetch
) -> tuple[Any, Prefetch]:
    """Raise the floors of GROUP contenders. Gives the lowered ceilings, and `walk`."""
    tiles, packed, scratch = screen.tiles, screen.packed, screen.scratch
    slots, floors, lane = group_at(scratch.refined, member), scratch.floors, first & HALF - 1
    listed, start, k = scratch.listed, packed.start, np.uint32(len(packed.words))
    a, b, c, d = listed[slots[0]], listed[slots[1]], listed[slots[2]], listed[slots[3]]
    sum_a, sum_b = splat(start[k + a], LINE), splat(start[k + b], LINE)
    sum_c, sum_d = splat(start[k + c], LINE), splat(start[k + d], LINE)
    more_a = more_b = more_c = more_d = splat(np.int32(0), LINE)
    ahead, at, step, walk = next_stretch(tiles, walk)
    for word in range(tiles.words.shape[1]):
        prefetch_far(ahead, at + word * step)
        x = load_word(tiles.words, first, word, sum_a)
        sum_a = add_product(sum_a, x, packed.fine[a, word])
        sum_b = add_product(sum_b, x, packed.fine[b, word])
        sum_c = add_product(sum_c, x, packed.fine[c, word])
        sum_d = add_product(sum_d, x, packed.fine[d, word])
        x = load_word(tiles.fine, first, word, sum_a)
        more_a = add_product(more_a, x, packed.words[a, word])
        more_b = add_product(more_b, x, packed.words[b, word])
        more_c = add_product(more_c, x, packed.words[c, word])
        more_d = add_product(more_d, x, packed.words[d, word])
    sum_a, sum_b, sum_c, sum_d = sum_a + more_a, sum_b + more_b, sum_c + more_c, sum_d + more_d
    at_a, at_b = slots[0] * HALF + lane, slots[1] * HALF + lane
    at_c, at_d = slots[2] * HALF + lane, slots[3] * HALF + lane
    # All are read before any is written, as a slot may be repeated.
    low_a, top_a = _refined_bounds(screen, first, a, load(floors, at_a, sum_a), sum_a)
    low_b, top_b = _refined_bounds(screen, first, b, load(floors, at_b, sum_b), sum_b)
    low_c, top_c = _refined_bounds(screen, first, c, load(floors, at_c, sum_c), sum_c)
    low_d, top_d = _refined_bounds(screen, first, d, load(floors, at_d, sum_d), sum_d)
    store(floors, at_a, low_a)
    store(floors, at_b, low_b)
    store(floors, at_c, low_c)
    store(floors, at_d, low_d)
    return minimum(minimum(minimum(top_a, top_b), minimum(top_c, top_d)), ceilings), walk


@generic
def refine(
    tiles: Tiles, screen: Screen, first: int, n_contenders: int, doubtful: int, walk: Prefetch
) -> int:
    """Narrow the contenders' floors and the limits, in each LINE of a half that has doubts.

    Gives how many scores that took.
    """
    return 0


@overrides(refine, ByteTiles)
def _refine(
    tiles: Tiles, screen: Screen, first: int, n_contenders: int, doubtful: int, walk: Prefetch
) -> int:
    scratch, refined = screen.scratch, 0
    walk = Prefetch(max(walk.at, walk.turn), walk.turn, walk.end, LINE // 2)
    for lane in range(0, HALF, LINE):
        lanes = ((1 << LINE) - 1) << lane
        if doubtful & lanes:
            count = 0
            for contender in range(n_contenders):
                scratch.refined[np.uintp(count)] = scratch.contenders[contender]
                count += scratch.claims[contender] & lanes & doubtful != 0
            fill_group(scratch.refined, count)
            ceilings = load(scratch.limits, lane, LINE)
            for member in range(0, count, GROUP):
                ceilings, walk = _refine_group(screen, first + lane, member, ceilings, walk)
            store(scratch.limits, lane, ceilings)
            refined += count * LINE
    return refined
