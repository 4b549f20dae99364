"""The one Lloyd loop (Least squares quantization in PCM, 1982): stopping, refills and history."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from centroidal.partition.empty import Policy, farthest_rows, refill_empty
from centroidal.runtime.arrays import Array
from centroidal.sources.source import Source, Totals

StopReason = Literal["labels_unchanged", "tolerance", "max_iter"]


class Rules(NamedTuple):
    max_iter: int
    tol: float  # on the centres' squared shift, relative to the rows' variance
    empty: Policy
    observe: Callable[[float], object] | None = None  # is told each iteration's cost
    # The search also stops a run that gains too small a share of the cost, or that would still
    # miss `to_beat` after `patience` more iterations like the last.
    least_gain: float = -1
    to_beat: float = math.inf
    patience: float = 0

    def converged(self, totals: Totals) -> StopReason | None:
        # With the same labels, centres still shift if they did not come from those labels' sums.
        if totals.moved == 0 and totals.shift <= 1e-20 * totals.variance:
            return "labels_unchanged"
        return "tolerance" if totals.shift <= self.tol * totals.variance else None

    def gives_up(self, cost: float, gain: float) -> bool:
        return gain < self.least_gain * cost or cost - self.patience * gain > self.to_beat


class Run(NamedTuple):
    centers: Array
    totals: Totals  # of the pass with these centres, whose labels the source now holds
    history: list[float]  # the cost after each iteration
    n_iter: int
    stop_reason: StopReason


def lloyd(source: Source, centers: Array, rules: Rules) -> Run:
    totals = source.assign(centers)
    history: list[float] = []
    reason, policy = None, rules.empty
    while reason is None and len(history) < rules.max_iter:
        refilled = refill_empty(centers, totals, source, policy)
        reason = rules.converged(totals) if refilled is None else None
        previous, centers = centers, totals.centers if refilled is None else refilled
        before, totals = totals.cost, source.assign(centers)
        if totals.cost > before * (1 + 1e-11):
            # Trimming whole rows, or rounding the centres, has outweighed what there was to gain.
            centers, totals, reason = previous, source.assign(previous), "tolerance"
        if refilled is not None and totals.cost >= before:
            policy = farthest_rows  # A split can vanish in rounding; a row cannot.
        if totals.n_empty and totals.moved and centers is not previous:
            reason = None  # That pass may have emptied a cluster.
        elif reason is None and rules.gives_up(totals.cost, before - totals.cost):
            reason = "tolerance"
        # The true cost cannot rise, but its last digit can.
        history.append(min(totals.cost, history[-1]) if history else totals.cost)
        if rules.observe:
            rules.observe(history[-1])
    return Run(centers, totals, history, len(history), reason or "max_iter")
