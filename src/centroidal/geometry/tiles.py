"""Rows and centres packed for the screen, in a narrow type.

Both are moved to a common origin and scaled by a power of two, so that float32 neither overflows
nor spends its digits on an offset. A tile holds TILE rows feature by feature, a row to a lane.
Its words are float32 values, or int32 words of four 8-bit values.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, Rows, prefetch_row, read_chunk, rows_ahead
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.host import BYTE_DOT_LANES
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    absolute,
    add_product,
    convert,
    largest,
    load,
    load_some,
    maximum,
    rint,
    splat,
    store,
    total,
)
from centroidal.runtime.threads import START, Team, next_item

TILE = 64
LINE = 16  # float32 values in a cache line

# Terms of a row or centre. Only 8-bit words have those after SQUARE.
SQUARE, UNIT, RESIDUAL, LENGTH = range(4)

_MIN_BYTE_FEATURES = 32  # On fewer, the wider error bound costs more than the 8-bit product saves.
_MAX_BYTE_FEATURES = 32_768  # On more, int32 sums could overflow.
_ORIGIN_SAMPLE = 128
_BYTE_BIAS = 128  # The instruction wants the rows' bytes unsigned.


class Frame(NamedTuple):
    origin: Array  # (1, features)
    scale: float
    rounding: float  # bounds a score's float32 error, relative to |row|^2 + |centre|^2


class Tiles(NamedTuple):
    words: Array  # (tiles, depth, TILE)
    terms: Array  # (tiles, terms, TILE)
    order: Array  # the row at each position; the last tile is filled up with repeats


class PackedCenters(NamedTuple):
    exact: Array  # (k, features), float64, outside the frame
    words: Array  # (k, depth)
    start: Array  # what each centre's sum of products starts from
    terms: Array  # (k, terms)
    drift: Array  # at least how far each has just moved; padded to whole LINEs


def suits_bytes(n_features: int) -> bool:
    return BYTE_DOT_LANES > 0 and _MIN_BYTE_FEATURES <= n_features <= _MAX_BYTE_FEATURES


def choose_frame(rows: Rows, reach: float) -> Frame:
    """A frame for the rows and for centres up to `reach` in size. Any origin would be right."""
    sample = np.sort(rows.values[:: -(-len(rows.values) // _ORIGIN_SAMPLE)], axis=0)
    trim = len(sample) // 32  # An outlier must not drag the origin away.
    kept = sample[trim : len(sample) - trim]
    origin = np.add.reduce(kept, axis=0, dtype=np.float64, keepdims=True) / len(kept)
    exponent = math.frexp(max(rows.magnitude, reach))[1]
    rounding = 1.15 * (2 * sample.shape[1] + 32) * 2.0**-24
    return Frame(origin, 2.0 ** min(30 - exponent, 500), rounding)


@inline
def _stage(matrix: Array, row: int, frame: Frame, staged: Array) -> None:
    """Write one row into `staged` as float32 within the frame, with zeros after it."""
    width = matrix.shape[1]
    for at in range(0, width, LINE):
        value = convert(load_some(matrix, row * width + at, width - at, LINE), np.float64)
        shifted = value - load_some(frame.origin, at, width - at, LINE)
        store(staged, at, convert(shifted * frame.scale, np.float32))


@inline
def _quantize(staged: Array, bias: int, frame: Frame, codes: Array) -> tuple[Any, Any, Any, Any]:
    """Round to 8 bits. Gives the squared norm, the step, the residual's norm, the codes' sum."""
    zero = splat(np.float32(0), LINE)
    peak, squares, residuals, levels = zero + 2.0**-40, zero, zero, zero
    for at in range(0, staged.size, LINE):
        value = load(staged, at, LINE)
        peak = maximum(peak, absolute(value))
        squares = add_product(squares, value, value)
    unit = largest(peak) / np.float32(127)
    inverse = np.float32(1) / unit
    for at in range(0, staged.size, LINE):
        value = load(staged, at, LINE)
        level = rint(value * inverse)
        lost = add_product(value, level, -unit)
        residuals = add_product(residuals, lost, lost)
        levels += level
        store(codes, at // 4, convert(convert(level, np.int32) + bias, np.int8))
    return total(squares), unit, np.sqrt(total(residuals)) * (1 + frame.rounding), total(levels)


@kernel
def _pack_floats(queue: Array, rows: Rows, frame: Frame, tiles: Tiles) -> None:
    ahead, tile = rows_ahead(rows), next_item(queue, START)
    while tile >= 0:
        for lane in range(TILE):
            position = tile * TILE + lane
            prefetch_row(rows, tiles.order[min(position + ahead, tiles.order.size - 1)])
            row = np.uintp(tiles.order[position])
            for feature in range(rows.values.shape[1]):
                shifted = rows.values[row, feature] - frame.origin[0, feature]
                tiles.words[tile, feature, lane] = shifted * frame.scale
        squares = splat(np.float32(0), TILE)
        for feature in range(rows.values.shape[1]):
            value = load(tiles.words, (tile * rows.values.shape[1] + feature) * TILE, TILE)
            squares = add_product(squares, value, value)
        store(tiles.terms, tile * TILE, squares)
        tile = next_item(queue, tile)


@kernel
def _pack_bytes(
    queue: Array, rows: Rows, frame: Frame, tiles: Tiles, staged: Array, codes: Array
) -> None:
    ahead, tile = rows_ahead(rows), next_item(queue, START)
    while tile >= 0:
        for lane in range(TILE):
            position = tile * TILE + lane
            prefetch_row(rows, tiles.order[min(position + ahead, tiles.order.size - 1)])
            _stage(rows.values, tiles.order[position], frame, staged)
            square, unit, residual, _ = _quantize(staged, _BYTE_BIAS, frame, codes)
            for word in range(tiles.words.shape[1]):
                tiles.words[tile, word, lane] = codes[word]
            tiles.terms[tile, SQUARE, lane] = square
            tiles.terms[tile, UNIT, lane] = unit
            tiles.terms[tile, RESIDUAL, lane] = residual
            tiles.terms[tile, LENGTH, lane] = np.sqrt(square) * (1 + frame.rounding)
        tile = next_item(queue, tile)


def _staging(n_features: int) -> tuple[Array, Array]:
    padded = round_up(n_features, LINE)
    return aligned((padded,), np.float32), np.empty(padded // 4, np.int32)


def empty_tiles(n_rows: int, n_features: int, as_bytes: bool) -> Tiles:
    count = -(-n_rows // TILE)
    order = np.arange(count * TILE, dtype=np.int32)
    order[n_rows:] = n_rows - 1
    if as_bytes:
        words = aligned((count, -(-n_features // 4), TILE), np.int32)
    else:
        words = aligned((count, n_features, TILE), np.float32)
    return Tiles(words, aligned((count, 4 if as_bytes else 1, TILE), np.float32), order)


def pack_rows(rows: Rows, frame: Frame, tiles: Tiles, team: Team) -> None:
    """Fill the tiles with the rows that `tiles.order` names."""
    n_features = rows.values.shape[1]

    def pack(queue: Array, _: int) -> None:
        if tiles.words.dtype == np.int32:
            _pack_bytes(queue, rows, frame, tiles, *_staging(n_features))
        else:
            _pack_floats(queue, rows, frame, tiles)

    team.run(pack, len(tiles.words), TILE * (2 * n_features + 10))


@inline
def _track(centers: Array, center: int, frame: Frame, packed: PackedCenters) -> bool:
    """Take over one centre and note its drift. Tells whether it moved."""
    squares, moved = splat(0.0, CHUNK), 0
    for at in range(0, centers.shape[1], CHUNK):
        new, old = read_chunk(centers, center, at), read_chunk(packed.exact, center, at)
        step = (new - old) * frame.scale
        squares = add_product(squares, step, step)
        moved |= new != old
    packed.drift[center] = np.sqrt(total(squares)) * 1.00001 + 1e-30 if moved else 0.0
    if moved:
        for feature in range(centers.shape[1]):
            packed.exact[center, feature] = centers[center, feature]
    return moved != 0


@kernel
def _pack_float_centers(centers: Array, frame: Frame, packed: PackedCenters) -> None:
    for center in range(len(centers)):
        if _track(centers, center, frame, packed):
            square = 0.0
            for feature in range(centers.shape[1]):
                value = (centers[center, feature] - frame.origin[0, feature]) * frame.scale
                packed.words[center, feature] = -2 * value
                square += value * value
            packed.start[center] = square * (1 - frame.rounding)
            packed.terms[center, SQUARE] = square


@kernel
def _pack_byte_centers(
    centers: Array, frame: Frame, packed: PackedCenters, staged: Array, codes: Array
) -> None:
    for center in range(len(centers)):
        if _track(centers, center, frame, packed):
            _stage(centers, center, frame, staged)
            square, unit, residual, levels = _quantize(staged, 0, frame, codes)
            for word in range(packed.words.shape[1]):
                packed.words[center, word] = codes[word]
            packed.start[center] = -_BYTE_BIAS * np.int64(levels)
            # The factors of 2 are those of the score's -2 x.c.
            packed.terms[center, SQUARE] = square
            packed.terms[center, UNIT] = -2 * unit
            packed.terms[center, RESIDUAL] = 2 * residual
            packed.terms[center, LENGTH] = 2 * (np.sqrt(square) * (1 + frame.rounding) + residual)


def empty_centers(n_centers: int, n_features: int, tiles: Tiles) -> PackedCenters:
    exact = aligned((n_centers, n_features), np.float64)
    exact.fill(np.inf)  # Whatever comes first has moved.
    return PackedCenters(
        exact,
        np.empty((n_centers, tiles.words.shape[1]), tiles.words.dtype),
        np.empty(n_centers, tiles.words.dtype),
        np.empty((n_centers, tiles.terms.shape[1]), np.float32),
        np.zeros(round_up(n_centers, LINE), np.float32),
    )


def pack_centers(centers: Array, frame: Frame, packed: PackedCenters) -> None:
    """Bring `packed` up to date with float64 `centers`, and note how far each has moved."""
    if packed.words.dtype == np.int32:
        _pack_byte_centers(centers, frame, packed, *_staging(centers.shape[1]))
    else:
        _pack_float_centers(centers, frame, packed)
