"""Swaps that touch only what they change: drop a cluster, grow another from a row, and descend.

This is random swap (Fränti, 2018) with informed draws, and with Hartigan's moves as the descent.
"""

from typing import Any

import numpy as np

from centroidal.partition.search.budget import Budget, renewed_in_kernel
from centroidal.partition.search.compiled.state import (
    ACTIVE,
    ALL_LANES,
    COST,
    COUNT,
    KEPT_MERIT,
    LANES,
    LOSS,
    MERIT,
    UNRANKED,
    Partition,
    force,
    keep,
    settle,
    sweep,
    undo,
)
from centroidal.runtime.arrays import Array, unsigned
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, pop_lane, store, where

# What a search carries from one call of the kernel to the next.
WORK, _COST, _STOP_AT, _REVIEW_AT, _IS_REVIEWED, _FAILURES = range(6)

_LEAST_GAIN, _LEAST_SUCCESS = 5e-5, 1e-4  # of the cost: for another sweep, and to renew patience
_HOPE = 4  # A trial is dropped if so many more sweeps like the last would not win.
_REVIEW_GAP = 4  # times as much work goes into swaps as into reviews
_DOUBLE_SWAPS = 0.4  # their share, once single ones keep failing


@inline
def _uniform(seed: Array) -> Any:
    """Above 0 and up to 1, from Knuth's linear congruential generator for MMIX."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (np.int64(seed[0] >> np.uint64(11)) + 1) * 2.0**-53


@inline
def _draw_clusters(state: Partition, seed: Array) -> tuple[int, int]:
    """One to drop, by the inverse square of its loss, and one about by its cost."""
    clusters, least, most, dropped, target = state.clusters, np.inf, 0.0, 0, 0
    for cluster in range(clusters.shape[1] - 1):
        loss = clusters[LOSS, cluster] ** 2 * _uniform(seed)
        cost = clusters[COST, cluster] / _uniform(seed)
        dropped, least = cluster if loss < least else dropped, min(least, loss)
        target, most = cluster if cost > most else target, max(most, cost)
    return dropped, target


@inline
def _draw_row(state: Partition, cluster: int, seed: Array) -> Any:
    """In proportion to its cost."""
    left, drawn = _uniform(seed) * state.clusters[COST, cluster], 0
    for first in range(0, state.weights.size, LANES):
        lanes = ALL_LANES ^ (load(state.labels, first, LANES) != np.int32(cluster))
        while lanes:
            lane, lanes = pop_lane(lanes)
            drawn = first + lane
            left -= state.weights[drawn] * state.costs[0, drawn]
            if left <= 0:
                return drawn
    return drawn


@inline
def _swap(points: Any, state: Partition, dropped: int, position: int) -> Any:
    """Send a cluster's rows to their second centres, and start it anew from one row."""
    work = 8 * state.touched.size
    for tile in range(state.touched.size):
        first = tile * LANES
        lanes = ALL_LANES ^ (load(state.labels, first, LANES) != np.int32(dropped))
        while lanes:
            lane, lanes = pop_lane(lanes)
            at = unsigned(first + lane)
            work += force(points, state, at, np.uint32(state.seconds[0, at]))
        lanes = ALL_LANES ^ (load(state.seconds, first, LANES) != np.int32(dropped))
        if lanes:
            costs = load(state.second_costs, first, LANES)
            store(state.second_costs, first, where(lanes, UNRANKED, costs))
            state.touched[tile] = True
    work += force(points, state, unsigned(position), np.uint32(dropped))
    settle(points, state)
    return work


@inline
def _gain(state: Partition) -> tuple[Any, Any]:
    """Since the trial began, and its rounding error. A cluster that did not change adds none."""
    gain = size = 0.0
    for cluster in range(state.clusters.shape[1] - 1):
        step = state.clusters[MERIT, cluster] - state.clusters[KEPT_MERIT, cluster]
        gain, size = gain + step, size + (state.clusters[KEPT_MERIT, cluster] if step else 0.0)
    return gain, 1e-13 * size


def new_progress(cost: float, budget: Budget) -> Array:
    progress = np.zeros(6)
    progress[_COST], progress[_STOP_AT] = cost, budget.allowance
    return progress


@kernel
def search(
    points: Any, state: Partition, progress: Array, seed: Array, budget: Budget, patience: int
) -> bool:
    """Go on until the budget is spent or `patience` swaps in a row fail. Tells if more may pay.

    A swap leaves distant rows with stale ranks, so now and then a review descends with all of them.
    """
    clusters, work, cost = state.clusters, progress[WORK], progress[_COST]
    k = clusters.shape[1] - 1
    while True:
        work += undo(points, state)
        may_pay = work < progress[_STOP_AT] and progress[_FAILURES] < patience
        if work >= budget.most or not may_pay:
            progress[WORK], progress[_COST] = work, cost
            return bool(may_pay)
        is_review = work >= progress[_REVIEW_AT] and not progress[_IS_REVIEWED]
        began, focus = work, (-1, -1)
        for cluster in range(k):
            clusters[ACTIVE, cluster] = is_review
            clusters[KEPT_MERIT, cluster] = clusters[MERIT, cluster]
        is_double = progress[_FAILURES] > 4 * k and _uniform(seed) < _DOUBLE_SWAPS
        for _ in range(0 if is_review else 1 + is_double):
            focus = dropped, target = _draw_clusters(state, seed)
            if clusters[COUNT, target] > 1:
                work += _swap(points, state, dropped, _draw_row(state, target, seed)) + 20 * k
        is_greedy = is_review
        gain, blur = _gain(state)
        while work < budget.most:
            work += sweep(points, state, focus, is_greedy) + 4 * k + 100
            if not is_greedy and clusters[COUNT, focus[0]] == 1:
                is_greedy = clusters[ACTIVE, focus[0]] = True
                continue
            before = gain
            gain, blur = _gain(state)
            if not gain - before > _LEAST_GAIN * cost or gain + _HOPE * (gain - before) < 0:
                break
        share = gain / cost if gain > blur else 0.0
        if is_review or share > 1e-9:
            work += keep(state)
            progress[_STOP_AT] = renewed_in_kernel(
                progress[_STOP_AT], work, budget.allowance, share
            )
            cost, progress[_IS_REVIEWED] = 1e-300, is_review
            for cluster in range(k):
                cost += clusters[COST, cluster]
        if is_review:
            progress[_REVIEW_AT] = work + _REVIEW_GAP * (work - began)
        else:
            progress[_FAILURES] = (progress[_FAILURES] + 1) * (share <= _LEAST_SUCCESS)
