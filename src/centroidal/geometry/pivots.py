"""Pivots for quickselect, from a generator of their own so that no seed changes a selection."""

from typing import Any

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline


@inline
def draw_below(count: int, state: Any) -> tuple[Any, Any]:
    """A position below `count`, and the next uint64 state (Knuth's MMIX generator)."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64((state >> np.uint64(32)) * np.uint64(count) >> np.uint64(32)), state


@inline
def draw_pivot(values: Array, line: int, count: int, state: Any) -> tuple[Any, Any]:
    """The middle one of three of a line's first `count` values, and the next state."""
    at, state = draw_below(count, state)
    a, b, c = values[line, at], values[line, at // 2], values[line, (at + count) // 2]
    return max(min(a, b), min(max(a, b), c)), state
