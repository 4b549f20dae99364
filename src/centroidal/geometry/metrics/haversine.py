"""The angle between places on a sphere, given as latitude and longitude in radians.

The kd-tree holds unit vectors, whose chord grows with the angle. Where rounding leaves a chord too
close to call, the haversine formula (Sinnott, 1984) decides.
"""

import math
from typing import Any

import numpy as np

from centroidal.geometry.metrics.registry import DISTANCES, Distance
from centroidal.geometry.rows import NONE, Rows, out_of_reach
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.simd import pop_lane

_CHORD_ERROR = 2.0**-40  # Far more than rounding can put between a chord and the formula.


@inline
def _angle(A: Array, a: Any, B: Array, b: Any) -> Any:
    north, east = math.sin(0.5 * (A[a, 0] - B[b, 0])), math.sin(0.5 * (A[a, 1] - B[b, 1]))
    haversine = north * north + math.cos(A[a, 0]) * math.cos(B[b, 0]) * east * east
    return 2 * math.asin(math.sqrt(min(max(haversine, 0.0), 1.0)))


@kernel
def _fill_angles(A: Array, B: Array, step: int, out: Array) -> None:
    for row in range(len(out)):
        for column in range(out.shape[1]):
            out[row, column] = _angle(A, row, B, row * step + column)


def _as_places(values: Array) -> Array:
    if values.shape[1] != 2:
        raise ValueError(
            f"haversine needs 2 features, latitude and longitude in radians; got {values.shape[1]}."
        )
    return read_only(np.ascontiguousarray(values, np.float64))


def _table(A: Array, B: Array) -> Array:
    _fill_angles(_as_places(A), _as_places(B), 0, out := np.empty((len(A), len(B))))
    return out


class SphereRows(Rows):
    """For the kd-tree only."""

    def coordinates(self) -> Array:
        (cos_north, cos_east), (sin_north, sin_east) = np.cos(self.values).T, np.sin(self.values).T
        return np.column_stack((cos_north * cos_east, cos_north * sin_east, sin_north))

    def cost_limit(self, eps: float) -> float:
        return (2 * math.sin(eps / 2) + _CHORD_ERROR) ** 2 if eps < math.pi else math.inf

    def tree_metric(self, eps: float = math.inf) -> Rows:
        """It keeps the places, and holds `eps` as its magnitude."""
        doubt = 4 * _CHORD_ERROR * min(math.sqrt(self.cost_limit(eps)), 3)
        return SphereRows(self.values, NONE, eps, noise=doubt)

    def distances(self, costs: Array) -> Array:
        return np.asarray(2 * np.arcsin(np.minimum(np.sqrt(costs) / 2, 1)))

    def costs(self, distances: Array) -> Array:
        """They go on rising past the far side of the sphere."""
        angles = np.minimum(distances, np.pi)
        return np.asarray((2 * np.sin(angles / 2)) ** 2 + (distances - angles))

    def edge_lengths(self, edges: Array, costs: Array) -> Array:
        firsts, seconds = map(_as_places, self.values[edges.T])
        _fill_angles(firsts, seconds, 1, out := np.empty((len(edges), 1)))
        return out[:, 0]


@overrides(out_of_reach, SphereRows)
def _out_of_reach(rows: Rows, order: Array, first: int, lanes: int, asking: Rows, row: int) -> Any:
    beyond = 0
    while lanes:
        lane, lanes = pop_lane(lanes)
        angle = _angle(asking.values, row, rows.values, order[first + lane])
        beyond |= (angle > rows.magnitude) << lane
    return beyond


DISTANCES["haversine"] = Distance(
    _table, tree_rows=lambda rows: SphereRows(_as_places(rows.values), *rows[1:])
)
