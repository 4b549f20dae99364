"""The leaves of a kd-tree in a narrow type, for ruling out pairs of wide Euclidean rows.

Rows a and b are out of reach if `dot(a, b) + half_squares[b] < offsets[a] - reach**2 / 2`, where
the reach is the scaled distance plus `slack`. All rounding errors count in favour of the pair.
"""

from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import NONE, Rows
from centroidal.geometry.screen.tiles import (
    Frame,
    central_point,
    make_frame,
    suits_bytes,
)
from centroidal.runtime.arrays import Array, aligned
from centroidal.runtime.host import BYTE_BIAS, HAS_DOT_INSTRUCTION
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import (
    add_product,
    convert,
    largest,
    load,
    maximum,
    minimum,
    rint,
    splat,
    store,
)
from centroidal.runtime.threads import Team, claimed

LEAF = 32

_MIN_FEATURES = 8
_SIGN_BIT = 128
_SAMPLED_LEAVES = 1024
# The most that features times step may be, in radii. Past it, 8 bits let too many pairs through.
_MAX_BLUR = 0.6


class LeafScreen(NamedTuple):
    words: Array  # (leaves, depth, LEAF): float32, or int32 words of four biased bytes
    signed: Array  # the same for the asking side, whose bytes are signed
    half_squares: Array  # by position, in the words' type
    offsets: Array  # by position, float64
    scale: float
    slack: float


class NoScreen(NamedTuple):
    """Where screening would not pay. As a class of its own, it leaves that code uncompiled."""

    is_absent: bool = True


def _empty(n_leaves: int, depth: int, dtype: type, scale: float, slack: float) -> LeafScreen:
    words, size = aligned((n_leaves, depth, LEAF), dtype), (n_leaves * LEAF,)
    return LeafScreen(words, words, aligned(size, dtype), aligned(size, np.float64), scale, slack)


@kernel
def _pack_floats(queue: Array, points: Array, frame: Frame, screen: LeafScreen) -> None:
    width = points.shape[1]
    for leaf in claimed(queue):
        squares = splat(0.0, LEAF)
        for feature in range(width):
            at = (leaf * width + feature) * LEAF
            lanes = (load(points, at, LEAF) - frame.origin[0, feature]) * frame.scale
            store(screen.words, at, convert(lanes, np.float32))
            squares = add_product(squares, lanes, lanes)
        squares *= (1 - frame.rounding) / 2
        store(screen.offsets, leaf * LEAF, squares)
        store(screen.half_squares, leaf * LEAF, convert(squares * -1.0, np.float32))


@kernel
def _pack_bytes(queue: Array, points: Array, origin: Array, screen: LeafScreen) -> float:
    """Gives the largest squared rounding error. Clipping only shortens distances, so is free."""
    width, depth, worst = points.shape[1], screen.words.shape[1], 0.0
    for leaf in claimed(queue):
        squares = levels = errors = splat(0.0, LEAF)
        for word in range(depth):
            codes = splat(np.int32(0), LEAF)
            for feature in range(4 * word, 4 * word + 4):
                value = splat(0.0, LEAF)
                if feature < width:
                    value = load(points, (leaf * width + feature) * LEAF, LEAF) - origin[feature]
                value = minimum(maximum(value * screen.scale, -127.0), 127.0)
                level = rint(value)
                squares, levels = add_product(squares, level, level), levels + level
                errors = add_product(errors, value - level, value - level)
                codes += (convert(level, np.int32) + _SIGN_BIT) * (1 << feature % 4 * 8)
            store(screen.words, (leaf * depth + word) * LEAF, codes)
        store(screen.offsets, leaf * LEAF, add_product(squares * 0.5, levels, BYTE_BIAS))
        store(screen.half_squares, leaf * LEAF, convert(squares * -0.5, np.int32))
        worst = max(worst, largest(errors))
    return worst


def reach_of(*arrays: Array) -> float:
    return max(max(float(array.max()), -float(array.min())) for array in arrays)


def frame_around(points: Array, reach: float) -> Frame:
    """For values up to `reach` in size. Trees that search each other must share one."""
    return make_frame(central_point(Rows(points, NONE, reach)), reach, points.shape[1])


def suits_screen(metric: Rows, n_features: int) -> bool:
    return metric.has_dot_product_form and n_features >= _MIN_FEATURES


def float_screen(points: Array, frame: Frame, team: Team) -> LeafScreen:
    n_leaves, width, _ = points.shape
    scale, slack = frame.scale * (1 + frame.rounding), frame.underflow**0.5
    screen = _empty(n_leaves, width, np.float32, scale, slack)
    team.run(lambda queue, _: _pack_floats(queue, points, frame, screen), n_leaves, LEAF * width)
    return screen


def byte_screen(points: Array, metric: Rows, radius: float, team: Team) -> LeafScreen | None:
    """A faster screen for searches within `radius`, if 8 bits are fine enough for that."""
    n_leaves, width, _ = points.shape
    if not HAS_DOT_INSTRUCTION or not suits_bytes(metric._replace(values=points[:, :, 0])):
        return None
    low, high = np.quantile(points[:: n_leaves // _SAMPLED_LEAVES + 1, :, 0], (0.01, 0.99), axis=0)
    step, origin = float((high - low).max()) / 200, (low + high) / 2
    if not 1e-150 < step < _MAX_BLUR * radius / width:
        return None
    screen = _empty(n_leaves, -(-width // 4), np.int32, 1 / step, 0.0)
    errors = team.run(
        lambda queue, _: _pack_bytes(queue, points, origin, screen), n_leaves, LEAF * width
    )
    signed = (screen.words.view(np.uint8) ^ _SIGN_BIT).view(np.int32)
    words = screen.words if BYTE_BIAS else signed
    return screen._replace(words=words, signed=signed, slack=2 * max(errors) ** 0.5 + 1e-3)
