"""Minkowski distance: a cost is the sum of the differences to a power p of at least 1.

The screen scores the distance itself, for which the triangle bound holds as it is. Sizes are in
the 1-norm, which is at least as large as every other.
"""

import math
import numbers
from typing import Any

import numpy as np

from centroidal.geometry import rows as exact
from centroidal.geometry.centers import Task, fit_center
from centroidal.geometry.metrics.registry import Metric, check_metric, metric
from centroidal.geometry.rows import CHUNK, Rows, add_gaps, as_distances, read_chunk, weight_of
from centroidal.geometry.screen import bounds as screen
from centroidal.geometry.screen import tiles
from centroidal.geometry.screen.bounds import Screen, row_terms
from centroidal.geometry.screen.packed_centers import PackedCenters
from centroidal.geometry.screen.tiles import SIZE, Frame
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, overrides
from centroidal.runtime.powers import power
from centroidal.runtime.simd import absolute, maximum, minimum, splat, store_some, where
from centroidal.runtime.threads import Team

_POWER_ERROR = 5e-5  # of a float32 distance, through both powers
_MAX_STEPS = 200


class PowerRows(Rows):
    @property
    def cost_work(self) -> int:
        return 4 * self.n_features + 80

    @property
    def fitting_work(self) -> int:
        return 40 * self.n_features + 200

    def scoring_work(self, depth: int) -> int:
        return 50 * depth + 60

    def cost_limit(self, eps: float) -> float:
        with np.errstate(over="ignore"):
            cost = float(np.float64(eps) ** self.power)
        if self.power > 1 and cost > 0:  # The kernels' powers are a few bits off.
            cost *= 1 + 2.0**-50 * (2 + abs(math.log2(cost)))
        return math.nextafter(cost, math.inf)


def _as_powers(rows: Rows, team: Team) -> Rows:
    return PowerRows(*rows)


@metric("minkowski")
def _minkowski(p: object) -> Metric:
    if not isinstance(p, numbers.Real) or not 1 <= float(p) < math.inf:
        raise ValueError(f"p must be a finite number, 1 or more; got {p!r}.")
    if p in (1, 2):
        return check_metric("manhattan" if p == 1 else "euclidean")
    return Metric(power=float(p), convert=_as_powers)


@tiles.choose_frame.register
def _choose_frame(rows: PowerRows, reach: float) -> Frame:
    """No difference, with room for centres a little outside the rows, may overflow its power."""
    doublings = (
        min(math.floor(100 / rows.power) - 2, 30) - math.frexp(max(rows.magnitude, reach))[1]
    )
    doublings = min(doublings, 500)
    cost_scale = 2.0 ** min(doublings * rows.power, 1000)
    rounding = 1.15 * (2 * rows.n_features + 32) * 2.0**-24 + _POWER_ERROR * (rows.power > 1)
    underflow = (rows.n_features * 2.0**-120) ** (1 / rows.power)
    return Frame(tiles.central_point(rows), 2.0**doublings, cost_scale, rounding, underflow)


@overrides(add_gaps, PowerRows)
@overrides(exact.add_gaps_fused, PowerRows)
def _add_gaps(rows: Rows, costs: Any, gaps: Any) -> Any:
    return costs + power(absolute(gaps), rows.power)


@overrides(as_distances, PowerRows)
def _as_distances(rows: Rows, costs: Any) -> Any:
    return power(costs, 1 / rows.power)


@overrides(tiles.add_sizes, PowerRows)
def _add_sizes(rows: Rows, sizes: Any, values: Any) -> Any:
    return sizes + absolute(values)


@overrides(tiles.size_to_length, PowerRows)
def _size_to_length(rows: Rows, size: Any) -> Any:
    return size


@overrides(screen.least_gaps, PowerRows)
def _least_gaps(rows: Rows, margins: Any, remotest: Any) -> Any:
    return margins


@overrides(screen.cost_to_score, PowerRows)
def _cost_to_score(rows: Rows, frame: Frame, cost: float) -> Any:
    return (cost if rows.power == 1 else cost ** (1 / rows.power)) * frame.scale


@overrides(screen.scores_to_costs, PowerRows)
def _scores_to_costs(rows: Rows, scores: Any) -> Any:
    return add_gaps(rows, scores * 0.0, scores)


@overrides(screen.scores_to_lengths, PowerRows)
def _scores_to_lengths(rows: Rows, scores: Any) -> Any:
    return scores


@overrides(screen.first_sum, PowerRows)
def _first_sum(rows: Rows, packed: PackedCenters, center: int) -> Any:
    return np.float32(0)


@overrides(screen.add_word, PowerRows)
def _add_word(rows: Rows, sums: Any, words: Any, center_word: Any) -> Any:
    # Centres are packed times -2, so these are twice the differences.
    return add_gaps(rows, sums, words * 2.0 + center_word)


@overrides(screen.score_bounds, PowerRows)
def _score_bounds(rows: Rows, view: Screen, first: int, center: int, sums: Any) -> tuple[Any, Any]:
    error = view.frame.rounding * view.packed.terms[center, SIZE]
    score = as_distances(rows, sums) * 0.5 - row_terms(view.tiles, first, SIZE, sums)
    return score - error, score + error


@inline
def _derivatives(rows: Rows, members: Array, task: Task, point: Any, unit: Any) -> tuple[Any, Any]:
    """The cost's slope and curvature at a point, but for constant factors."""
    slope = curvature = splat(0.0, CHUNK)
    for member in range(task.first, task.last):
        gap = (point - read_chunk(rows.values, members[member], task.low)) * unit
        pull = power(absolute(gap), rows.power - 1) * weight_of(rows, members[member])
        slope += where(gap < 0.0, pull * -1.0, pull)
        curvature += pull / maximum(absolute(gap), 1e-200)
    return slope, curvature * unit * (rows.power - 1)


@overrides(fit_center, PowerRows)
def _fit_center(rows: Rows, members: Array, task: Task, centers: Array, spare: Array) -> None:
    """Newton's method on each feature's slope, bisecting whenever it gains too little."""
    low = high = read_chunk(rows.values, members[task.first], task.low)
    for member in range(task.first, task.last):
        value = read_chunk(rows.values, members[member], task.low)
        low, high = minimum(low, value), maximum(high, value)
    unit = splat(1.0, CHUNK) / maximum(high - low, 1e-300)
    point = minimum(maximum(read_chunk(centers, task.cluster, task.low), low), high)
    step = older_step = high - low
    tolerance, moving = step * 1e-13 + absolute(point) * 2e-16, step > 0.0
    for _ in range(_MAX_STEPS):
        if not moving:
            break
        slope, curvature = _derivatives(rows, members, task, point, unit)
        low, high = where(slope <= 0.0, point, low), where(slope < 0.0, high, point)
        newton = point - slope / maximum(curvature, 1e-300)
        # Beside a row, the curvature is vast for p < 2. A short step then proves nothing.
        proven = absolute(slope) <= curvature * tolerance if rows.power >= 2 else 0
        past = newton + where(slope < 0.0, tolerance, tolerance * -1.0) * 0.5
        trusted = (low < past) & (past < high) & (absolute(past - point) * 2.0 < older_step)
        following = where(trusted, past, (low + high) * 0.5)
        moving &= (high - low > tolerance * 2.0) & ~proven
        older_step, step = step, absolute(following - point)
        point = where(moving, following, point)
    store_some(centers, task.cluster * centers.shape[1] + task.low, task.high - task.low, point)
