"""The runs of sorted values whose costs, plus a penalty for each, sum to the least.

This is the concave least-weight subsequence problem: the longer a prefix, the later its last run
starts. As in Wilber's method (1988), a window of prefixes is solved from the starts already known,
and is kept as far as no start inside the window does better.

Sums run outward from a value that lies in every run they serve. None is the difference of two
longer sums, so offsets, outliers and uneven weights cost no digits.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK
from centroidal.runtime.arrays import Allocate, Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import lane_numbers, load, smallest, splat, where

_VALUES_PER_CALL = 2**22  # Kernels ignore Ctrl-C.


class Values(NamedTuple):
    points: Array  # rising
    weights: Array  # positive


class Prefixes(NamedTuple):
    """By the length of a prefix. The three sums run from its end to the window's start."""

    costs: Array  # the least, with the penalties
    starts: Array  # of its last run
    masses: Array
    offsets: Array
    squares: Array  # before the window, with the prefix's cost
    positions: Array


def prefixes_for(n_values: int, allocate: Allocate) -> Prefixes:
    costs, masses, offsets, squares = sums = allocate((4, n_values + CHUNK), np.float64)
    starts, positions = allocate((2, n_values + 1), np.int32)
    sums[:, 0], starts[0], positions[0], positions[1:] = 0, 0, 0, 1
    np.cumsum(positions, out=positions)
    return Prefixes(costs, starts, masses, offsets, squares, positions)


@inline
def _add(sums: Any, values: Values, at: int, origin: float) -> Any:
    weight, gap = values.weights[np.uintp(at)], values.points[np.uintp(at)] - origin
    return sums[0] + weight, sums[1] + weight * gap, sums[2] + weight * gap * gap


@inline
def _sum_outward(values: Values, prefixes: Prefixes, known: int, end: int) -> None:
    costs, starts, masses, offsets, squares, _ = prefixes
    origin, sums = values.points[known], (0.0, 0.0, 0.0)
    for start in range(known, starts[known] - 1, -1):
        at = np.uintp(start)
        masses[at], offsets[at], squares[at] = sums[0], sums[1], sums[2] + costs[at]
        sums = _add(sums, values, max(start - 1, 0), origin)
    sums = (0.0, 0.0, 0.0)
    for last in range(known, end):
        at, sums = np.uintp(last + 1), _add(sums, values, last, origin)
        masses[at], offsets[at], squares[at] = sums


@inline
def _solve_prefix(prefixes: Prefixes, end: int, low: int, high: int, penalty: float) -> None:
    """Give it the best start from `low` to `high`."""
    costs, starts, masses, offsets, squares, _ = prefixes
    own, least, best = np.uintp(end), splat(np.inf, CHUNK), splat(np.int32(low), CHUNK)
    for at in range(low, high + 1, CHUNK):
        offset, tried = load(offsets, at, CHUNK) + offsets[own], lane_numbers(CHUNK) + at
        mean = offset / (load(masses, at, CHUNK) + masses[own])
        cost = load(squares, at, CHUNK) - offset * mean
        better = (cost < least) & (tried <= high)
        least, best = where(better, cost, least), where(better, tried, best)
    cost = smallest(least)
    costs[own] = cost + squares[own] + penalty
    starts[own] = smallest(where(least <= cost, best, high))


@inline
def _is_beaten(values: Values, prefixes: Prefixes, known: int, end: int, penalty: float) -> bool:
    """Whether a start inside the window does better. If so, it does for all longer prefixes."""
    origin, sums = values.points[end - 1], (0.0, 0.0, 0.0)
    limit = prefixes.costs[end] - penalty
    for start in range(end - 1, known, -1):
        mass, offset, squares = sums = _add(sums, values, start, origin)
        if prefixes.costs[np.uintp(start)] + (squares - offset * (offset / mass)) < limit:
            return True
    return False


@kernel
def _extend(values: Values, prefixes: Prefixes, known: int, penalty: float, most: int) -> int:
    """Solve some prefixes longer than `known`, and give the longest."""
    starts, count, work = prefixes.starts, values.points.size, 0
    while known < count and work < most:
        low = starts[known]
        width = min((known - low) // 2 + CHUNK, count - known)
        work += known - low + width
        _sum_outward(values, prefixes, known, known + width)
        _solve_prefix(prefixes, known + width, low, known, penalty)
        step = 1
        while 2 * step < width:
            step *= 2
        while step:  # Divide and conquer: each start lies between those of its solved neighbours.
            for end in range(known + step, known + width, 2 * step):
                before, after = starts[end - step], starts[min(end + step, known + width)]
                _solve_prefix(prefixes, end, before, after, penalty)
            step //= 2
        while _is_beaten(values, prefixes, known, known + width, penalty):
            width //= 2
        known += width
    return known


@kernel
def _trace_back(starts: Array, breaks: Array) -> int:
    """Write the breaks from the last on, as many as there is room for. Gives their number."""
    end, count = starts.size - 1, 1
    while end:
        if count <= breaks.size:
            breaks[breaks.size - count] = end
        end, count = starts[end], count + 1
    return count


def penalized_breaks(values: Values, penalty: float, prefixes: Prefixes) -> Array:
    """Where each run starts, and the end."""
    known = 0
    while known < len(values.points):
        known = _extend(values, prefixes, known, penalty, _VALUES_PER_CALL)
    breaks = np.zeros(_trace_back(prefixes.starts, np.empty(0, np.int32)), np.int32)
    _trace_back(prefixes.starts, breaks)
    return breaks
