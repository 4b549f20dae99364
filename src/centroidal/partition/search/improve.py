"""From Lloyd's result to a better one: what each level of search does, and what it may spend."""

import math
from typing import NamedTuple

import numpy as np

from centroidal.geometry.screen.packing import Packing
from centroidal.partition.lloyd import Rules, Run, lloyd
from centroidal.partition.search.coreset import is_worth_summarizing, summarize
from centroidal.partition.search.descent import Descent
from centroidal.partition.search.population import evolve
from centroidal.partition.search.swaps import swap_search
from centroidal.runtime.arrays import Array
from centroidal.sources.memory import MemorySource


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


def search_rows(
    descent: Descent, centers: Array, effort: Effort, random: np.random.RandomState
) -> Array:
    k = len(centers)
    budget = max(effort.passes * descent.full_pass_work, effort.least_work)
    budget = min(budget, effort.most_work)
    budget *= min(descent.max_iter / _FULL_EFFORT_ITERATIONS, 1)
    trials = effort.swaps * min(k, 10) // 10
    best = descent.descend(centers)
    if effort.children:
        best = swap_search(descent, best, random, trials, budget / 10)
        best = evolve(descent, best, random, min(effort.children, 50 * k), budget)
        budget /= 4
    return swap_search(descent, best, random, trials, budget).centers


def improve(
    source: MemorySource, start: Run, rules: Rules, effort: Effort, random: np.random.RandomState
) -> Run:
    """Search on from the source's last run. The result is a plain Lloyd run on all rows."""
    packing, k = source.assigner.packing, len(start.centers)
    if k == 1 or start.totals.cost == 0:
        return start
    effort = effort._replace(most_work=max(effort.most_work, packing.work / 2))
    whole, size = Descent(source, rules), max(effort.rows_per_cluster * k, effort.least_rows)
    if is_worth_summarizing(packing, size):
        rows = summarize(source, start.totals, size, random)
        sample = Packing(rows, packing.team, packing.reach, allocate=packing.allocate)
        centers = search_rows(
            Descent(MemorySource(sample, k, source.trim), rules), start.centers, effort, random
        )
        del rows, sample
        found = whole.descend(centers, start.totals.cost)
        centers = found.centers if found.cost < start.totals.cost else start.centers
    else:
        centers = search_rows(whole, start.centers, effort, random)
    polished = whole.polish(centers, effort.least_gain)
    run = lloyd(source, polished.centers, rules._replace(observe=None))
    if run.totals.cost < start.history[-1] * (1 - 1e-12):
        return run._replace(history=[*start.history, run.totals.cost], n_iter=start.n_iter)
    source.assign(start.centers)
    return start
