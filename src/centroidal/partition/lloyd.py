"""The one Lloyd loop (Least squares quantization in PCM, 1982): stopping, refills and history."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from centroidal.partition.empty import Policy, farthest_rows, refill_empty
from centroidal.runtime.arrays import Array
from centroidal.sources.source import Source, Totals, representable

# The last two come from rules that only our own intermediate runs have, so users never see them.
StopReason = Literal[
    "labels_unchanged", "tolerance", "max_iter", "cost_increased", "small_gain", "gave_up", "filled"
]
Observe = Callable[[float], None]  # is told each iteration's cost

_PATIENCE = 4  # iterations
_ROUNDING = 1e-11  # of a cost


class LloydRules(NamedTuple):
    """When a run stops, and how it refills empty clusters. A rule that is None does not apply."""

    max_iter: int = 300
    tol: float = 1e-4  # on the centres' squared shift, relative to the rows' variance
    empty: Policy = farthest_rows
    least_gain: float | None = None  # the share of the cost that an iteration must gain
    to_beat: float | None = None  # a cost that a few more iterations like the last must reach
    until_filled: bool = False  # Go on only while a cluster is empty.

    def converged(self, totals: Totals) -> StopReason | None:
        # With the same labels, centres still shift if they did not come from those labels' sums.
        if totals.moved == 0 and totals.shift <= 1e-20 * totals.variance:
            return "labels_unchanged"
        if totals.shift <= self.tol * totals.variance:
            return "tolerance"
        return "filled" if self.until_filled else None

    def reason_to_stop(self, before: Totals, after: Totals, refilled: bool) -> StopReason | None:
        if after.n_empty and after.moved:
            return None  # This pass may have emptied a cluster.
        if not refilled and (reason := self.converged(before)):
            return reason
        gain = before.cost - after.cost
        if self.least_gain is not None and gain < self.least_gain * after.cost:
            return "small_gain"
        if self.to_beat is not None and after.cost - _PATIENCE * gain > self.to_beat:
            return "gave_up"
        return None


class Run(NamedTuple):
    centers: Array
    totals: Totals  # of the pass with these centres, whose labels the source now holds
    history: list[float]  # the cost after each iteration
    n_iter: int
    stop_reason: StopReason


def lloyd(source: Source, start: Array, rules: LloydRules, observe: Observe | None = None) -> Run:
    history: list[float] = []
    reason: StopReason | None = None

    def record(cost: float) -> None:
        # The true cost cannot rise, but its last digit can.
        history.append(min(cost, history[-1]) if history else cost)
        if observe:
            observe(history[-1])

    centers, policy = representable(start, source), rules.empty
    totals = source.assign(centers)
    for _ in range(rules.max_iter):
        previous, before = centers, totals
        centers, refilled = refill_empty(previous, before, source, policy)
        totals = source.assign(centers)
        if totals.cost > before.cost * (1 + _ROUNDING):
            # Trimming whole rows, or rounding the centres, has outweighed what there was to gain.
            centers, totals, reason = previous, source.assign(previous), "cost_increased"
            record(totals.cost)
            break
        record(totals.cost)
        if reason := rules.reason_to_stop(before, totals, refilled):
            break
        if refilled and totals.cost >= before.cost:
            policy = farthest_rows  # A split can vanish in rounding; a row cannot.
    return Run(centers, totals, history, len(history), reason or "max_iter")
