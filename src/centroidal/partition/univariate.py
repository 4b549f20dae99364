"""The optimal centres of one feature, whose clusters are runs of the sorted values.

With a penalty for each cluster, the best partition takes one dynamic programme, whatever k is. The
penalty is then varied until that partition has k clusters (Aggarwal, Schieber and Tokuyama, 1994;
Grønlund et al., 2017, "Fast exact k-means, k-medians and Bregman divergence clustering in 1D").
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.partition.least_weight import Values, penalized_breaks, prefixes_for
from centroidal.runtime.arrays import Allocate, Array
from centroidal.runtime.jit import kernel

MOST_VALUES = 2**27  # More are not sorted, whatever the memory, so that it changes no bit.

Visit = Callable[[Callable[[Rows], None]], None]  # calls a function on each block of the rows

_COARSENING = 32  # values that count as one in the first guess at the penalty


class _Partition(NamedTuple):
    breaks: Array  # where each cluster starts, and the end
    cost: float
    penalty: float  # at which it is the best

    @property
    def k(self) -> int:
        return len(self.breaks) - 1


@kernel
def _merge_repeats(ordered: Array, step: int, distinct: Values) -> int:
    """`ordered` holds values, each followed by its weight if `step` is 2. Gives how many remain."""
    count = 0
    for at in range(0, ordered.size, step):
        weight = ordered[at + 1] if step == 2 else 1.0
        if count and ordered[at] == distinct.points[count - 1]:
            distinct.weights[count - 1] += weight
        elif weight > 0:
            distinct.points[count], distinct.weights[count] = ordered[at], weight
            count += 1
    return count


@kernel
def _merge_runs(values: Values, breaks: Array, means: Values) -> float:
    """Write the mean and the weight of each run, and give their cost."""
    (points, weights), cost = values, 0.0
    for run in range(breaks.size - 1):
        first, last = np.uintp(breaks[run]), np.uintp(breaks[run + 1])
        mean, mass = points[first], 0.0
        for _ in range(2):  # The second is about the first's mean, and restores its digits.
            mass = offset = squares = 0.0
            for at in range(first, last):
                gap = points[at] - mean
                mass, offset = mass + weights[at], offset + weights[at] * gap
                squares += weights[at] * gap * gap
            mean += offset / mass
        means.points[run], means.weights[run] = mean, mass
        cost += max(squares - offset * (offset / mass), 0.0)
    return cost


def _distinct_values(visit: Visit, n_rows: int, is_weighted: bool, allocate: Allocate) -> Values:
    """In rising order, without those of weight zero."""
    step = 2 if is_weighted else 1
    ordered, first = allocate((n_rows, step), np.float64), 0

    def take(rows: Rows) -> None:
        nonlocal first
        block = ordered[first : first + rows.n_rows]
        block[:, :1] = rows.as_given().toarray() if rows.is_sparse else rows.stored
        block[:, 1:] = rows.weights[:, None] if rows.weights.size else 1
        first += rows.n_rows

    visit(take)
    # Complex numbers sort by their real parts, so the weights follow with no array of indices.
    ordered.view(np.complex128 if step == 2 else np.float64).reshape(-1).sort()
    points, weights = ordered.reshape(-1), allocate((len(ordered),), np.float64)
    count = _merge_repeats(points, step, Values(points, weights))
    return Values(points[:count], weights[:count])


def _merged(values: Values, breaks: Array) -> tuple[Values, float]:
    means = Values(*np.empty((2, len(breaks) - 1)))
    return means, _merge_runs(values, breaks, means)


def _spliced(few: Array, many: Array, k: int) -> Array:
    """From two partitions that are best at one penalty, one with k clusters that is as good.

    It follows `many`, and changes over at a cluster that lies inside one of `few`.
    """
    extra = k + 1 - len(few)
    inside = int(np.argmax(many[extra + 1 : k + 1] <= few[1:]))
    return np.concatenate((many[: inside + extra + 1], few[inside + 1 :]))


def _optimal_partition(values: Values, k: int, allocate: Allocate) -> tuple[Array, float]:
    """The breaks of k clusters, fewer than the values, and a penalty at which they are best."""
    count = len(values.points)
    whole = np.array([0, count], np.int32)
    few = _Partition(whole, _merged(values, whole)[1], math.inf)
    if k == 1:
        return whole, math.inf
    # On a smooth density the cost falls as 1 / k², and so the penalty as 1 / k³.
    guess = 2 * few.cost / k**3
    if count > _COARSENING**2 * k // 4:
        runs = np.append(np.arange(0, count, _COARSENING), count).astype(np.int32)
        guess = _optimal_partition(_merged(values, runs)[0], k, allocate)[1]
    prefixes = prefixes_for(count, allocate)
    many = _Partition(prefixes.positions, 0.0, 0.0)
    while True:
        is_guess = many.penalty < guess < few.penalty
        penalty = guess if is_guess else (few.cost - many.cost) / (many.k - few.k)
        breaks = penalized_breaks(values, penalty, prefixes)
        if len(breaks) == k + 1:
            return breaks, penalty
        found = _Partition(breaks, _merged(values, breaks)[1], penalty)
        is_between = few.k < found.k < many.k
        if not (is_between or is_guess):  # Nothing beats the two at the penalty where they tie.
            return _spliced(few.breaks, many.breaks, k), penalty
        if few.k <= found.k <= many.k:
            few, many = (found, many) if found.k < k else (few, found)
        guess = penalty * (found.k / k) ** 3 if is_between else math.nan


def optimal_centers(
    visit: Visit, n_rows: int, is_weighted: bool, k: int, allocate: Allocate
) -> Array:
    """In rising order. Spare centres repeat the last."""
    values = _distinct_values(visit, n_rows, is_weighted, allocate)
    if k < len(values.points):
        values, _ = _merged(values, _optimal_partition(values, k, allocate)[0])
    return values.points.take(np.arange(k), mode="clip")[:, None]
