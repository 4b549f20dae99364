"""Centres packed to match the tiles, and how far each has moved since it was last packed."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, Rows, read_chunk, read_value, scaled
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import (
    LENGTH,
    LINE,
    RESIDUAL,
    SIZE,
    UNIT,
    ByteTiles,
    Frame,
    Staging,
    Tiles,
    add_sizes,
    quantize,
    size_to_length,
    stage,
    staging,
)
from centroidal.runtime.arrays import Array, aligned, kept_in, read_only, round_up
from centroidal.runtime.host import BYTE_BIAS, MAX_SIGNED_BYTE
from centroidal.runtime.jit import Pinned, generic, inline, kernel, overrides
from centroidal.runtime.simd import convert, splat, store_some, total
from centroidal.runtime.threads import Team


class PackedCenters(NamedTuple):
    exact: Array  # as `Rows.placed` gives them
    words: Array  # (k, depth)
    fine: Array  # like 8-bit words; empty beside float32 ones
    start: Array  # what each centre's sum of products starts from; then the same for fine words
    terms: Array  # (k, terms)
    drift: Array  # at least how far each has just moved; padded to whole LINEs


_NO_STAGING = staging(0, 0)

# Brings packed centres up to date with placed ones, and notes how far each has moved.
CenterPacker = Callable[[Array, Frame, PackedCenters], None]


@inline
def track(rows: Rows, centers: Array, center: int, frame: Frame, packed: PackedCenters) -> bool:
    """Take over one centre and note its drift. Tells whether it moved."""
    squares, moved = splat(0.0, CHUNK), 0
    for at in range(0, centers.shape[1], CHUNK):
        new, old = read_chunk(centers, center, at), read_chunk(packed.exact, center, at)
        step = (new - old) * frame.scale
        squares = add_sizes(rows, squares, step)
        moved |= new != old
    packed.drift[center] = size_to_length(rows, total(squares)) * 1.00001 + 1e-30 if moved else 0.0
    if moved:
        for feature in range(centers.shape[1]):
            packed.exact[center, feature] = centers[center, feature]
    return moved != 0


@generic
def pack_center(tiles: Tiles, screened: Any, center: int, room: Staging) -> None:
    """Make the words of an exact centre. `screened` is the rows, their frame and the centres."""
    rows, frame, packed = screened
    width, sizes = packed.exact.shape[1], splat(0.0, CHUNK)
    for at in range(0, width, CHUNK):
        value = read_chunk(packed.exact, center, at) - read_chunk(frame.origin, 0, at)
        value *= frame.scale
        store_some(packed.words, center * width + at, width - at, convert(value * -2.0, np.float32))
        sizes = add_sizes(rows, sizes, value)
    square = total(sizes)
    packed.start[center] = square * (1 - frame.rounding)
    packed.terms[center, SIZE] = square


@overrides(pack_center, ByteTiles)
def _pack_byte_center(tiles: Tiles, screened: Any, center: int, room: Staging) -> None:
    (_, frame, packed), (staged, codes) = screened, room
    unit = stage(packed.exact, center, 1.0, frame, staged) / np.float32(MAX_SIGNED_BYTE)
    squares, residuals, levels, fine_levels = quantize(staged, unit, 0, codes, 0)
    square, residual = total(squares), np.sqrt(total(residuals)) * (1 + frame.rounding)
    for word in range(packed.words.shape[1]):
        packed.words[center, word] = codes[0, 0, word]
        packed.fine[center, word] = codes[1, 0, word]
    packed.start[center] = -BYTE_BIAS * np.int64(total(levels))
    packed.start[len(packed.exact) + center] = -BYTE_BIAS * np.int64(total(levels + fine_levels))
    # The factors of 2 are those of the score's -2 x.c.
    packed.terms[center, SIZE] = square
    packed.terms[center, UNIT] = -2 * unit
    packed.terms[center, RESIDUAL] = 2 * residual
    packed.terms[center, LENGTH] = 2 * (np.sqrt(square) * (1 + frame.rounding) + residual)


@generic
def center_on_row(rows: Rows, screen: Any, center: int, old: int, row: int, room: Staging) -> None:
    """Put a centre on a row. It was all zeros, or on the `old` row."""
    for feature in range(rows.values.shape[1]):
        screen.packed.exact[center, feature] = scaled(
            rows, row, read_value(rows.values, row, feature)
        )
    pack_center(screen.tiles, (rows, screen.frame, screen.packed), center, room)


@kernel
def _pack_centers(
    rows: Rows, tiles: Tiles, room: Staging, centers: Array, frame: Frame, packed: PackedCenters
) -> None:
    for center in range(len(centers)):
        if track(rows, centers, center, frame, packed):
            pack_center(tiles, (rows, frame, packed), center, room)


def center_staging(tiles: Tiles) -> Staging:
    return staging(4 * tiles.words.shape[1], 1) if isinstance(tiles, ByteTiles) else _NO_STAGING


@singledispatch
def empty_centers(rows: Rows, n_centers: int, tiles: Tiles) -> PackedCenters:
    exact = aligned((n_centers, rows.n_features), np.float64)
    exact.fill(np.inf)  # Whatever comes first has moved.
    planes, depth = 2 if tiles.fine.size else 1, tiles.words.shape[1]
    words = np.empty((planes * n_centers, depth), tiles.words.dtype)
    return PackedCenters(
        exact,
        words[:n_centers],
        words[n_centers:],
        np.empty(len(words), words.dtype),
        np.empty((n_centers, tiles.terms.shape[1]), np.float32),
        np.zeros(round_up(n_centers, LINE), np.float32),
    )


@singledispatch
def center_packer(rows: Rows, tiles: Tiles, team: Team) -> CenterPacker:
    pack, room = Pinned(_pack_centers), center_staging(tiles)
    return lambda *given: pack.call(rows, tiles, room, *given)


class CenterSet:
    """A number of centres, packed like the tiles. It lasts until those change type or frame."""

    def __init__(self, packing: Packing, count: int) -> None:
        rows, tiles, self._packing = packing.rows, packing.tiles, packing
        parts = empty_centers(rows, count, tiles)
        self.packed = PackedCenters(*(kept_in(packing.allocate, part) for part in parts))
        self._pack = center_packer(rows, tiles, packing.team)

    def move_to(self, centers: Array) -> None:
        packing = self._packing
        placed = read_only(packing.rows.placed(np.ascontiguousarray(centers), packing.team))
        self._pack(placed, packing.frame, self.packed)
        packing.work += 4 * centers.size
