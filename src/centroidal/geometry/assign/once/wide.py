"""Wide rows: features lie in the lanes, so nothing is transposed.

Products are summed in float32 over a stretch of features and in float64 beyond, so the error bound
does not grow with the width.
"""

from typing import Any

import numpy as np

from centroidal.geometry.assign.once.job import MOST_SIZE, Job, frame_about, rows_from
from centroidal.geometry.rows import CHUNK, row_cost, weight_of
from centroidal.geometry.screen.tiles import LINE, Frame
from centroidal.runtime.arena import carve
from centroidal.runtime.arrays import Array, round_up
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    load_some,
    minimum,
    per_cache_line,
    pop_lane,
    prefetch_far,
    smallest,
    splat,
    store,
    total,
)
from centroidal.runtime.threads import claimed

ROWS = 16  # in a queued item

_LANES, _PADDING = STRIP // 2, 32
_STRETCH = 512  # features of all ROWS that stay in the first-level cache


def arena_bytes(k: int, width: int, by_column: bool) -> int:
    rows = ROWS * (4 * _STRETCH + 8 * (k + CHUNK) + 8 * width * by_column)
    return rows + (k + CHUNK) * 16 + (k + 1) * 4 * round_up(width, _PADDING) + 1024


@inline
def _stage(matrix: Array, row: int, span: Any, frame: Frame, out: Array, to: int) -> Any:
    """Write a span of a row as float32 within the frame, and give its squared length."""
    width, squares = matrix.shape[1], splat(np.float32(0), LINE)
    for at in range(span[0], span[1], LINE):
        some = convert(load_some(matrix, row * width + at, width - at, LINE), np.float64)
        some = (some - load_some(frame.origin, at, width - at, LINE)) * frame.scale
        framed = convert(some, np.float32)
        store(out, to + at - span[0], framed)
        squares = add_product(squares, framed, framed)
    return np.float64(total(squares))


@inline
def _place(words: Array, center: int, span: Any) -> Any:
    """Where a stretch of a centre lies: beside that of the others, in the order of their use."""
    return span[0] * len(words) + center * (span[1] - span[0])


@inline
def _add_products(
    staged: Array, line: int, words: Array, center: int, span: Any, dots: Array
) -> None:
    """Of four staged rows with two centres."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(np.float32(0), _LANES)
    own, other = line * _STRETCH - span[0], _place(words, center, span) - span[0]
    for at in range(span[0], span[1], _LANES):
        first = load(words, other + at, _LANES)
        second = load(words, other + span[1] - span[0] + at, _LANES)
        row = load(staged, own + at, _LANES)
        a0, a1 = add_product(a0, row, first), add_product(a1, row, second)
        row = load(staged, own + _STRETCH + at, _LANES)
        b0, b1 = add_product(b0, row, first), add_product(b1, row, second)
        row = load(staged, own + 2 * _STRETCH + at, _LANES)
        c0, c1 = add_product(c0, row, first), add_product(c1, row, second)
        row = load(staged, own + 3 * _STRETCH + at, _LANES)
        d0, d1 = add_product(d0, row, first), add_product(d1, row, second)
    at, step = line * dots.shape[1] + center, dots.shape[1]
    store(dots, at, load(dots, at, 1) + total(a0))
    store(dots, at + 1, load(dots, at + 1, 1) + total(a1))
    store(dots, at + step, load(dots, at + step, 1) + total(b0))
    store(dots, at + step + 1, load(dots, at + step + 1, 1) + total(b1))
    store(dots, at + 2 * step, load(dots, at + 2 * step, 1) + total(c0))
    store(dots, at + 2 * step + 1, load(dots, at + 2 * step + 1, 1) + total(c1))
    store(dots, at + 3 * step, load(dots, at + 3 * step, 1) + total(d0))
    store(dots, at + 3 * step + 1, load(dots, at + 3 * step + 1, 1) + total(d1))


@inline
def _nearest(job: Job, rows: Any, line: int, dots: Array, squares: Array, margins: Any) -> Any:
    """A row's label, and its cost if that is wanted. `margins` are relative, and the row's own."""
    step, least = dots.shape[1], splat(np.inf, CHUNK)
    for at in range(0, step, CHUNK):
        products, sizes = load(dots, line * step + at, CHUNK) * -2.0, load(squares, at, CHUNK)
        least = minimum(least, add_product(products, sizes, 1 + margins[0]))
        store(dots, line * step + at, add_product(products, sizes, 1 - margins[0]))
    limit, nearest, cost = smallest(least) + 2 * margins[1], -1, np.inf
    is_measured = job.sums.size > 0
    for measuring in range(2):
        for at in range(0, step, CHUNK):
            lanes = load(dots, line * step + at, CHUNK) <= limit
            while lanes:
                lane, lanes = pop_lane(lanes)
                if measuring:
                    exact = row_cost(rows, line, job.centers, at + lane)
                    nearest, cost = at + lane if exact < cost else nearest, min(exact, cost)
                else:
                    is_measured, nearest = is_measured or nearest >= 0, at + lane
        if not is_measured:
            break
    return nearest, cost


@kernel
def label(queue: Array, job: Job, arena: Array) -> bool:
    """Tells whether all was in range."""
    k, width = job.centers.shape
    padded, step = width + _PADDING - 1 & -_PADDING, k + CHUNK - 1 & -CHUNK
    words, staged = (
        carve(arena, (k + 1, padded), np.float32),
        carve(arena, (ROWS, _STRETCH), np.float32),
    )
    squares, sizes = carve(arena, (step,), np.float64), carve(arena, (ROWS,), np.float64)
    dots = carve(arena, (ROWS, step), np.float64)
    block = carve(arena, (ROWS if job.offsets.size else 0, width), job.values.dtype)
    if arena[0] > 8 * arena.size:
        return False
    frame = frame_about(job.centers, _STRETCH // _LANES)
    for center in range(step):
        squares[center] = np.inf
    for center in range(k + (k & 1)):
        real, square = min(center, k - 1), 0.0
        for start in range(0, padded, _STRETCH):
            span = start, min(start + _STRETCH, padded)
            square += _stage(job.centers, real, span, frame, words, _place(words, center, span))
        if not square < MOST_SIZE:
            return False
        squares[real] = square
    for item in claimed(queue):
        count = min(ROWS, job.labels.size - item * ROWS)
        rows, n_lines = rows_from(job, item * ROWS, count, block), count + 3 & -4
        for at in range(0, dots.size, CHUNK):
            store(dots, at, splat(0.0, CHUNK))
        store(sizes, 0, splat(0.0, ROWS))
        for start in range(0, padded, _STRETCH):
            span = start, min(start + _STRETCH, padded)
            for line in range(n_lines):
                sizes[line] += _stage(
                    rows.values, min(line, count - 1), span, frame, staged, line * _STRETCH
                )
            coming, line = ROWS * width if span[1] == padded else span[1], 0
            for center in range(0, k, 2):
                for first in range(0, n_lines, 4):
                    # The next stretch, a share at a time.
                    for _ in range(min(8 // k + 1, ROWS - line)):
                        for at in range(0, min(width, _STRETCH), per_cache_line(job.values)):
                            prefetch_far(rows.values, coming + line * width + at)
                        line += 1
                    _add_products(staged, first, words, center, span, dots)
        cost = 0.0
        for line in range(count):
            if not sizes[line] < MOST_SIZE:
                return False
            margins = frame.rounding, frame.rounding * sizes[line] + frame.underflow
            job.labels[item * ROWS + line], own = _nearest(job, rows, line, dots, squares, margins)
            cost += weight_of(rows, line) * own
        if job.sums.size:
            job.sums[item] = cost
    return True
