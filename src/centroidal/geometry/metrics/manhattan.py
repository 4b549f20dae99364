"""Manhattan distance: Minkowski's at p = 1, whose centre is each feature's weighted median."""

from typing import Any

import numpy as np

from centroidal.geometry.centers import Task, fit_center
from centroidal.geometry.metrics.minkowski import PowerRows
from centroidal.geometry.metrics.registry import Metric, metric
from centroidal.geometry.pivots import draw_pivot
from centroidal.geometry.rows import CHUNK, Rows, add_gaps, add_gaps_fused, as_distances, weight_of
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, overrides
from centroidal.runtime.simd import absolute, load_some, prefetch, splat, store_chosen, total, where
from centroidal.runtime.threads import Team

_AHEAD = 16


class ManhattanRows(PowerRows):
    @property
    def cost_work(self) -> int:
        return self.n_features + 20

    @property
    def fitting_work(self) -> int:
        return 8 * self.n_features

    def scoring_work(self, depth: int) -> int:
        return 4 * depth + 16


def _as_manhattan(rows: Rows, team: Team) -> Rows:
    return ManhattanRows(*rows)


@metric("manhattan", "cityblock", "l1")
def _manhattan(p: object) -> Metric:
    return Metric(power=1.0, convert=_as_manhattan)


@overrides(add_gaps, ManhattanRows)
@overrides(add_gaps_fused, ManhattanRows)
def _add_gaps(rows: Rows, costs: Any, gaps: Any) -> Any:
    return costs + absolute(gaps)


@overrides(as_distances, ManhattanRows)
def _as_distances(rows: Rows, costs: Any) -> Any:
    return costs


@inline
def _weigh(
    spare: Array, values_at: int, weights_at: int, count: int, pivot: float
) -> tuple[Any, Any, Any]:
    """The weight below, at and above the pivot."""
    below = equal = above = splat(0.0, CHUNK)
    for at in range(0, count, CHUNK):
        values = load_some(spare, values_at + at, count - at, CHUNK)
        weights = load_some(spare, weights_at + at, count - at, CHUNK)
        below += where(values < pivot, weights, 0.0)
        above += where(values > pivot, weights, 0.0)
        equal += where(values != pivot, 0.0, weights)
    return total(below), total(equal), total(above)


@inline
def _median(spare: Array, line: int, count: int) -> Any:
    """Quickselect on one line of values. Line 0 holds their weights, and line 1 is free.

    Where a whole interval is best, its midpoint is taken, as NumPy does.
    """
    before = after = 0.0
    next_above, state, values_at, weights_at = np.inf, np.uint64(count), line * spare.shape[1], 0
    while True:
        pivot, state = draw_pivot(spare, line, count, state)
        below, equal, above = _weigh(spare, values_at, weights_at, count, pivot)
        if below > 0 and before + below >= equal + above + after:
            after, next_above, side = after + equal + above, pivot, -1.0
        elif above > 0 and before + below + equal < above + after:
            before, side = before + below + equal, 1.0
        else:
            if before + below + equal != above + after:
                return pivot
            for at in range(count):
                next_above = min(next_above, spare[line, at] if spare[line, at] > pivot else np.inf)
            return (pivot + next_above) / 2
        kept = 0
        for at in range(0, count, CHUNK):
            values = load_some(spare, values_at + at, count - at, CHUNK)
            weights = load_some(spare, weights_at + at, count - at, CHUNK)
            chosen = (values * side > pivot * side) & (weights > 0.0)
            store_chosen(spare, values_at + kept, chosen, values)
            kept += store_chosen(spare, spare.shape[1] + kept, chosen, weights)
        count, weights_at = kept, spare.shape[1]


@overrides(fit_center, ManhattanRows)
def _fit_center(rows: Rows, members: Array, task: Task, centers: Array, spare: Array) -> None:
    count, at_once = task.last - task.first, len(spare) - 2
    for low in range(task.low, task.high, at_once):
        lines = min(at_once, task.high - low)
        for at in range(count):
            upcoming = members[min(task.first + at + _AHEAD, task.last - 1)]
            prefetch(rows.values, upcoming * centers.shape[1] + low)
            prefetch(rows.values, upcoming * centers.shape[1] + low + lines - 1)
            row = np.uintp(members[task.first + at])
            spare[0, at] = weight_of(rows, row)
            for line in range(lines):
                spare[2 + line, at] = rows.values[row, np.uintp(low + line)]
        for line in range(lines):
            centers[task.cluster, low + line] = _median(spare, 2 + line, count)
