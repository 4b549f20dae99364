"""The one Lloyd loop (Least squares quantization in PCM, 1982): stopping, refills and history."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from centroidal.partition.empty import Policy, refill_empty
from centroidal.runtime.arrays import Array
from centroidal.sources.source import Source, Totals

StopReason = Literal["labels_unchanged", "tolerance", "max_iter"]


class Rules(NamedTuple):
    max_iter: int
    tol: float  # on the centres' squared shift, relative to the rows' variance
    empty: Policy
    observe: Callable[[float], object] | None = None  # is told each iteration's cost

    def reached(self, totals: Totals) -> StopReason | None:
        if totals.moved == 0:
            return "labels_unchanged"
        return "tolerance" if totals.shift <= self.tol * totals.variance else None


class Run(NamedTuple):
    centers: Array
    totals: Totals  # of the pass with these centres, whose labels the source now holds
    history: list[float]  # the cost after each iteration
    stop_reason: StopReason


def lloyd(source: Source, centers: Array, rules: Rules) -> Run:
    totals = source.assign(centers)
    history: list[float] = []
    reason = None
    while reason is None and len(history) < rules.max_iter:
        refilled = refill_empty(centers, totals, source, rules.empty)
        reason = rules.reached(totals) if refilled is None else None
        centers = totals.centers if refilled is None else refilled
        totals = source.assign(centers)
        if totals.n_empty and totals.moved:
            reason = None  # That pass may have emptied a cluster.
        # The true cost cannot rise, but its last digit can.
        history.append(min(totals.cost, history[-1]) if history else totals.cost)
        if rules.observe:
            rules.observe(history[-1])
    return Run(centers, totals, history, reason or "max_iter")
