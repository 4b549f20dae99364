"""Manhattan distance: Minkowski's at p = 1, whose centre is each feature's weighted median."""

from typing import Any

import numpy as np

from centroidal.geometry.centers import Task, fit_center
from centroidal.geometry.metrics.minkowski import PowerRows
from centroidal.geometry.rows import Rows, add_gaps, add_gaps_fused, as_distances, weight_of
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, overrides
from centroidal.runtime.simd import absolute, load_some, prefetch, splat, total, where

_LANES = 16
_AHEAD = 16


class ManhattanRows(PowerRows):
    @property
    def cost_work(self) -> int:
        return self.n_features + 20

    @property
    def fitting_work(self) -> int:
        return 12 * self.n_features

    def scoring_work(self, depth: int) -> int:
        return 4 * depth + 16


@overrides(add_gaps, ManhattanRows)
@overrides(add_gaps_fused, ManhattanRows)
def _add_gaps(rows: Rows, costs: Any, gaps: Any) -> Any:
    return costs + absolute(gaps)


@overrides(as_distances, ManhattanRows)
def _as_distances(rows: Rows, costs: Any) -> Any:
    return costs


@inline
def _weigh(column: Array, count: int, pivot: float) -> tuple[Any, Any, Any]:
    """The weight below, at and above the pivot."""
    below = equal = above = splat(0.0, _LANES)
    for at in range(0, count, _LANES):
        values = load_some(column, at, count - at, _LANES)
        weights = load_some(column, column.shape[1] + at, count - at, _LANES)
        below += where(values < pivot, weights, 0.0)
        above += where(values > pivot, weights, 0.0)
        equal += where(values != pivot, 0.0, weights)
    return total(below), total(equal), total(above)


@inline
def _median(column: Array, count: int) -> Any:
    """Quickselect on values and their weights, without branches in its loops.

    Where a whole interval is best, its midpoint is taken, as NumPy does.
    """
    before = after = 0.0
    next_above, state = np.inf, np.uint64(count)
    while True:
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        first = np.int64((state >> np.uint64(32)) * np.uint64(count) >> np.uint64(32))
        a, b, c = column[0, first], column[0, first // 2], column[0, (first + count) // 2]
        pivot = max(min(a, b), min(max(a, b), c))
        below, equal, above = _weigh(column, count, pivot)
        if below > 0 and before + below >= equal + above + after:
            after, next_above, side = after + equal + above, pivot, -1.0
        elif above > 0 and before + below + equal < above + after:
            before, side = before + below + equal, 1.0
        else:
            if before + below + equal != above + after:
                return pivot
            for at in range(count):
                next_above = min(next_above, column[0, at] if column[0, at] > pivot else np.inf)
            return (pivot + next_above) / 2
        kept = 0
        for at in range(count):
            value = column[0, at]
            column[0, np.uintp(kept)], column[1, np.uintp(kept)] = value, column[1, at]
            kept += value * side > pivot * side
        count = kept


@overrides(fit_center, ManhattanRows)
def _fit_center(rows: Rows, members: Array, task: Task, centers: Array, spare: Array) -> None:
    for feature in range(task.low, task.high):
        for at in range(task.last - task.first):
            upcoming = members[min(task.first + at + _AHEAD, task.last - 1)]
            prefetch(rows.values, upcoming * centers.shape[1] + feature)
            row = np.uintp(members[task.first + at])
            spare[0, at], spare[1, at] = rows.values[row, feature], weight_of(rows, row)
        centers[task.cluster, feature] = _median(spare, task.last - task.first)
