"""Clusters as points with sizes, which is all that Ward's, centroid and median linkage need."""

import math
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, read_chunk
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline
from centroidal.runtime.memory import require_memory
from centroidal.runtime.simd import splat, total

BY_POINTS = ("ward", "centroid", "median")


class Points(NamedTuple):
    """A cluster goes by one of its rows. Its point is that row plus an offset, so that being far
    from the origin costs no digits."""

    anchors: Array
    offsets: Array
    sizes: Array
    doublings: int  # from the rows to the anchors, so that squares stay in range
    is_ward: bool
    is_median: bool

    @classmethod
    def of(cls, values: Array, method: str, weights: Array | None = None) -> "Points":
        require_memory(21 * values.size, f"{method.capitalize()} linkage", "Use fewer features.")
        doublings = 20 - math.frexp(max(values.max(initial=0), -values.min(initial=0)))[1]
        return cls(
            np.ldexp(values, doublings, dtype=np.float64),
            np.zeros(values.shape),
            np.ones(len(values)) if weights is None else weights.astype(np.float64),
            doublings,
            method == "ward",
            method == "median",
        )

    def heights(self, costs: Array) -> Array:
        return np.asarray(np.ldexp(np.sqrt(costs), -self.doublings))


@inline
def span_of(points: Points, row: int) -> Any:
    """Two clusters' cost is their squared distance over the sum of their spans."""
    return 0.5 / points.sizes[row] if points.is_ward else 0.5


@inline
def cost_between(points: Points, a: int, b: int) -> Any:
    squares = splat(0.0, CHUNK)
    for at in range(0, points.anchors.shape[1], CHUNK):
        gap = read_chunk(points.anchors, a, at) - read_chunk(points.anchors, b, at)
        gap += read_chunk(points.offsets, a, at) - read_chunk(points.offsets, b, at)
        squares += gap * gap
    return total(squares) / (span_of(points, a) + span_of(points, b))


@inline
def absorb(points: Points, a: int, b: int) -> None:
    """Make `a` the union of the two."""
    points.sizes[a] += points.sizes[b]
    share = 0.5 if points.is_median else points.sizes[b] / points.sizes[a]
    for feature in range(points.anchors.shape[1]):
        gap = points.anchors[b, feature] - points.anchors[a, feature]
        gap += points.offsets[b, feature] - points.offsets[a, feature]
        points.offsets[a, feature] += share * gap
