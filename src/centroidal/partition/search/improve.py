"""From Lloyd's result to a better one: what each level of search does, and what it may spend."""

import math
from typing import NamedTuple

import numpy as np

from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent
from centroidal.partition.lloyd import Run
from centroidal.partition.search.coreset import is_worth_summarizing, summarize
from centroidal.partition.search.population import evolve
from centroidal.partition.search.swaps import swap_search
from centroidal.runtime.arrays import Array


class Effort(NamedTuple):
    rows_per_cluster: int  # in a summary
    least_rows: int
    swaps: int  # failures in a row that end the swap search; fewer below ten clusters
    children: int  # the same for the population; 0 for none
    passes: int  # the budget, in full passes over the rows searched
    least_work: float  # cycles that even the smallest problem may take
    most_work: float  # cycles, unless that is less than half of what the first run took
    least_gain: float  # the share of the cost below which a polishing pass is the last


EFFORTS = {
    "auto": Effort(400, 10_000, 60, 0, passes=150, least_work=1e8, most_work=3e9, least_gain=1e-5),
    "thorough": Effort(2000, 50_000, 200, 600, 6000, 3e9, most_work=math.inf, least_gain=0),
}

_FULL_EFFORT_ITERATIONS = 50  # A lower max_iter asks for a quick answer, so budgets shrink too.


def _search(
    descent: Descent, centers: Array, effort: Effort, random: np.random.RandomState
) -> Array:
    k = descent.k
    budget = max(effort.passes * descent.source.full_pass_work, effort.least_work)
    budget = min(budget, effort.most_work)
    budget *= min(descent.rules.max_iter / _FULL_EFFORT_ITERATIONS, 1)
    trials = effort.swaps * min(k, 10) // 10
    best = descent.descend(centers)
    if effort.children:
        best = swap_search(descent, best, random, trials, budget / 10)
        best = evolve(descent, best, random, min(effort.children, 50 * k), budget)
        budget /= 4
    return swap_search(descent, best, random, trials, budget).centers


def improve(whole: Descent, start: Run, effort: Effort, random: np.random.RandomState) -> Run:
    """Search on from the descent's last run. The result is a plain Lloyd run on all rows."""
    packing, k = whole.packing, whole.k
    if k == 1 or start.totals.cost == 0:
        return start
    effort = effort._replace(most_work=max(effort.most_work, packing.work / 2))
    size = max(effort.rows_per_cluster * k, effort.least_rows)
    if is_worth_summarizing(packing, size):
        rows = summarize(whole, start.totals, size, random)
        sample = Packing(rows, packing.team, packing.reach, allocate=packing.allocate)
        trim = whole.source.trim
        centers = _search(Descent(sample, k, trim, whole.rules), start.centers, effort, random)
        del rows, sample
        found = whole.descend(centers, start.totals.cost)
        centers = found.centers if found.cost < start.totals.cost else start.centers
    else:
        centers = _search(whole, start.centers, effort, random)
    run = whole.run(whole.polish(centers, effort.least_gain))
    if run.totals.cost < start.history[-1] * (1 - 1e-12):
        return run._replace(history=[*start.history, run.totals.cost], n_iter=start.n_iter)
    whole.source.assign(start.centers)
    return start
