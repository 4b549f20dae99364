"""Rows packed for the screen, in a narrow type.

They are moved to a central origin and scaled by a power of two, so that float32 neither overflows
nor spends its digits on an offset. Each half of a tile holds its rows feature by feature, a row
to a lane.
Its words are float32 values, or int32 words of four 8-bit values. What those lose in rounding is
kept beside them in 8 more bits, the fine words, which are read only for close calls.
"""

import math
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows, prefetch_factors, prefetch_row, rows_ahead, scaled
from centroidal.runtime.arrays import Allocate, Array, aligned, round_up
from centroidal.runtime.host import BYTE_BIAS, BYTE_DOT_LANES, MAX_SIGNED_BYTE
from centroidal.runtime.jit import generic, inline, kernel
from centroidal.runtime.simd import (
    absolute,
    add_product,
    convert,
    largest,
    load,
    load_runs,
    load_some,
    maximum,
    per_cache_line,
    prefetch_far,
    rint,
    splat,
    sqrt,
    store,
    total,
)
from centroidal.runtime.squares import transpose
from centroidal.runtime.threads import Team, claimed

TILE = 64
HALF = TILE // 2
LINE = 16  # float32 values in a cache line

# Terms of a row or centre. SIZE is its distance from the origin, in the screen's terms.
# Only 8-bit words have the others.
SIZE, UNIT, RESIDUAL, LENGTH = range(4)

_MIN_BYTE_FEATURES = 32  # On fewer, the wider error bound costs more than the 8-bit product saves.
_MAX_BYTE_FEATURES = 32_768  # On more, int32 sums could overflow.
_ORIGIN_SAMPLE = 128
# Scaling moves a row by up to 2^-53, and so a cost by up to this plus 2^-26 of itself.
_SCALING_BLUR = 2.0**-80
FINE_LEVELS = 2 * MAX_SIGNED_BYTE  # to one 8-bit step

Staging = tuple[Array, Array]


class Frame(NamedTuple):
    origin: Array  # (1, features)
    scale: float
    cost_scale: float  # what `scale` does to a cost
    rounding: float  # bounds a score's float32 error, relative to the row's and centre's sizes
    underflow: float  # more than a score can lose near zero


class Tiles(NamedTuple):
    words: Array  # (half tiles, depth, HALF)
    fine: Array  # like 8-bit words; empty beside float32 ones
    terms: Array  # (tiles, terms, TILE)
    order: Array  # the row at each position; the last tile is filled up with repeats


class ByteTiles(Tiles):
    """With 8-bit words."""


def suits_bytes(rows: Rows) -> bool:
    wide = _MIN_BYTE_FEATURES <= rows.n_features <= _MAX_BYTE_FEATURES
    return BYTE_DOT_LANES > 0 and wide and rows.has_dot_product_form


def central_point(rows: Rows) -> Array:
    """Near most of the rows, however far off some outliers are."""
    sample = np.sort(rows.points(slice(None, None, -(-rows.n_rows // _ORIGIN_SAMPLE))), axis=0)
    trim = len(sample) // 32
    middle: Array = np.add.reduce(sample[trim : len(sample) - trim], axis=0, keepdims=True)
    return middle / (len(sample) - 2 * trim)


def make_frame(origin: Array, reach: float, terms: int) -> Frame:
    """A frame for products of `terms` values up to `reach` in size. Any origin would be right."""
    scale = math.ldexp(1.0, min(30 - math.frexp(reach)[1], 500))
    return Frame(origin, scale, scale * scale, 1.15 * (2 * terms + 32) * 2.0**-24, 2.0**-90)


@singledispatch
def choose_frame(rows: Rows, reach: float) -> Frame:
    """A frame for the rows and for centres up to `reach` in size."""
    frame = make_frame(central_point(rows), max(rows.magnitude, reach), rows.n_features)
    # Nearly parallel rows lie so near the origin that the screen would be finer than exact costs.
    blur = rows.noise + _SCALING_BLUR if rows.by_direction else 0.0
    return frame._replace(underflow=frame.underflow + blur * frame.cost_scale)


@generic
def add_sizes(rows: Rows, sizes: Any, values: Any) -> Any:
    return add_product(sizes, values, values)


@generic
def size_to_length(rows: Rows, size: Any) -> Any:
    """At least the distance from the origin, in a norm that the triangle bound holds for."""
    return np.sqrt(size)


@inline
def load_word(words: Array, first: int, word: int, width: Any) -> Any:
    """One word of the rows from position `first` on, which lie within a half or fill a tile."""
    size = words.shape[1] * HALF
    at = (first & -HALF) * words.shape[1] + (first & HALF - 1) + word * HALF
    return load_runs(words, at, HALF, size, width)


@inline
def stage(matrix: Array, row: int, factor: float, frame: Frame, staged: Array) -> Any:
    """Write one row times `factor` into `staged`, as float32 within the frame and then zeros.

    Gives the largest magnitude.
    """
    width, peak = matrix.shape[1], splat(np.float32(2.0**-40), LINE)
    for at in range(0, width, LINE):
        value = convert(load_some(matrix, row * width + at, width - at, LINE), np.float64)
        shifted = value * factor - load_some(frame.origin, at, width - at, LINE)
        framed = convert(shifted * frame.scale, np.float32)
        peak = maximum(peak, absolute(framed))
        store(staged, at, framed)
    return largest(peak)


@inline
def quantize(
    staged: Array, unit: Any, bias: int, codes: Array, line: int
) -> tuple[Any, Any, Any, Any]:
    """Write 8-bit words and fine words into a line of `codes[0]` and of `codes[1]`.

    Gives the squares of the values and of their residuals, and both kinds of level, lane by lane.
    """
    squares = residuals = levels = fine_levels = splat(np.float32(0), LINE)
    inverse, (_, n_lines, width) = np.float32(1) / unit, codes.shape
    for at in range(0, staged.size, LINE):
        value = load(staged, at, LINE)
        level = rint(value * inverse)
        lost = add_product(value, level, -unit)
        fine = rint(lost * (inverse * np.float32(FINE_LEVELS)))
        squares, residuals = add_product(squares, value, value), add_product(residuals, lost, lost)
        levels, fine_levels = levels + level, fine_levels + fine
        out = line * width + (at >> 2)
        store(codes, out, convert(convert(level, np.int32) + bias, np.int8))
        store(codes, out + n_lines * width, convert(convert(fine, np.int32) + bias, np.int8))
    return squares, residuals, levels, fine_levels


@inline
def pack_tile(rows: Rows, frame: Frame, tiles: Tiles, tile: int, square: Array, ahead: int) -> Any:
    """In float32, by way of a `square` of LINE x LINE. Gives the rows' sizes.

    It prefetches the rows so many positions `ahead`, or with 0 the tile of rows that follows.
    """
    values, order, width = rows.values, tiles.order, rows.values.shape[1]
    for first in range(tile * TILE, (tile + 1) * TILE, LINE):
        to = (first & -HALF) * width + first % HALF
        for position in range(first + ahead, min(first + ahead + LINE, order.size) if ahead else 0):
            prefetch_factors(rows, order[np.uintp(position)])
        for at in range(0, width, LINE):
            origin = load_some(frame.origin, at, width - at, LINE)
            for lane in range(LINE):
                row = np.intp(order[np.uintp(first + lane)])
                upcoming = order[np.uintp(min(first + lane + ahead, order.size - 1))]
                upcoming = (upcoming if ahead else row + TILE) * width + at
                for step in range(0, LINE, per_cache_line(values)):
                    prefetch_far(values, upcoming + step)
                # Reading on into the next row is faster than a masked load.
                some = load_some(values, row * width + at, values.size - row * width - at, LINE)
                shifted = scaled(rows, row, convert(some, np.float64)) - origin
                store(square, lane * LINE, convert(shifted * frame.scale, np.float32))
            transpose(square, 0, LINE, tiles.words, to + at * HALF, HALF, width - at)
    sizes = splat(np.float32(0), TILE)
    for feature in range(width):
        sizes = add_sizes(rows, sizes, load_word(tiles.words, tile * TILE, feature, sizes))
    store(tiles.terms, tile * TILE, sizes)
    return sizes


@kernel
def _pack_floats(queue: Array, rows: Rows, frame: Frame, tiles: Tiles, square: Array) -> None:
    for tile in claimed(queue):
        pack_tile(rows, frame, tiles, tile, square, 2 * LINE)


@kernel
def _pack_bytes(
    queue: Array, rows: Rows, frame: Frame, tiles: Tiles, staged: Array, codes: Array
) -> None:
    depth, width, grown = tiles.words.shape[1], codes.shape[2], np.float32(1 + frame.rounding)
    ahead = rows_ahead(rows)
    for tile in claimed(queue):
        for first in range(0, TILE, LINE):
            for lane in range(first, first + LINE):
                position = tile * TILE + lane
                prefetch_row(rows, tiles.order[min(position + ahead, tiles.order.size - 1)])
                row = tiles.order[position]
                peak = stage(rows.values, row, scaled(rows, row, 1.0), frame, staged)
                unit = peak / np.float32(127)
                squares, residuals, _, _ = quantize(staged, unit, BYTE_BIAS, codes, lane - first)
                tiles.terms[tile, SIZE, lane] = total(squares)
                tiles.terms[tile, UNIT, lane] = unit
                tiles.terms[tile, RESIDUAL, lane] = total(residuals)
            for word in range(0, depth, LINE):
                to = ((2 * tile + first // HALF) * depth + word) * HALF + first % HALF
                transpose(codes, word, width, tiles.words, to, HALF, depth - word)
                transpose(codes, LINE * width + word, width, tiles.fine, to, HALF, depth - word)
        at = tile * tiles.terms.shape[1] * TILE
        for squared, term in ((SIZE, LENGTH), (RESIDUAL, RESIDUAL)):
            norms = sqrt(load(tiles.terms, at + squared * TILE, TILE)) * grown
            store(tiles.terms, at + term * TILE, norms)


def staging(n_features: int, n_lines: int) -> Staging:
    """Room for `stage` and `quantize` to write in."""
    padded = round_up(n_features, LINE)
    codes = aligned((2, n_lines, round_up(padded // 4, LINE)), np.int32)
    return aligned((padded,), np.float32), codes


def empty_tiles(order: Array, n_features: int, as_bytes: bool, allocate: Allocate) -> Tiles:
    count = len(order) // TILE
    if as_bytes:
        words, fine = allocate((2, 2 * count, -(-n_features // 4), HALF), np.int32)
        return ByteTiles(words, fine, allocate((count, 4, TILE), np.float32), order)
    both = allocate((2 * count * (n_features + 1), HALF), np.float32)  # for larger memory pages
    words = both[2 * count :].reshape(2 * count, n_features, HALF)
    return Tiles(words, words[:0], both[: 2 * count].reshape(count, 1, TILE), order)


@singledispatch
def pack_rows(rows: Rows, frame: Frame, tiles: Tiles, team: Team) -> None:
    """Fill the tiles with the rows that `tiles.order` names."""
    n_features = rows.values.shape[1]

    def pack(queue: Array, _: int) -> None:
        if isinstance(tiles, ByteTiles):
            _pack_bytes(queue, rows, frame, tiles, *staging(n_features, LINE))
        else:
            _pack_floats(queue, rows, frame, tiles, np.empty((LINE, LINE), np.float32))

    team.run(pack, len(tiles.terms), TILE * (2 * n_features + 10))
