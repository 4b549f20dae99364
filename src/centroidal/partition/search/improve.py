"""From Lloyd's result to a better one: what each level of search does, and what it may spend."""

import math
from typing import NamedTuple

import numpy as np

from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent, Solution
from centroidal.partition.lloyd import Run
from centroidal.partition.search.budget import Budget, share_of_plain_fit
from centroidal.partition.search.compiled.run import (
    compiled_search,
    is_resolved,
    suits_compiled_search,
)
from centroidal.partition.search.coreset import is_worth_summarizing, summarize
from centroidal.partition.search.population import evolve
from centroidal.partition.search.swaps import swap_search
from centroidal.runtime.arrays import Array
from centroidal.sources.source import Totals


class Effort(NamedTuple):
    rows_per_cluster: int  # in a summary
    least_rows: int
    swaps: int  # failures in a row that end the swaps by descents; fewer below ten clusters
    children: int  # the same for the population; 0 for none
    least_gain: float  # the share of the cost below which a polishing pass is the last
    scale: float = 1  # of the budget
    may_compile: bool = True  # whether swaps may be made in one kernel, in float32


EFFORTS = {
    "auto": Effort(100, 1000, 60, 0, 1e-5),
    "thorough": Effort(2000, 50_000, 200, 600, 0, may_compile=False),
}

_FULL_EFFORT_ITERATIONS = 50  # A lower max_iter asks for a quick answer, so budgets shrink too.
_SUMMARY_SHARE = 64  # A summary has at least one in so many rows.
_PATIENCE, _PATIENCE_PER_CLUSTER = 60, 20  # compiled swaps that may fail in a row


def _budget(whole: Descent, searched: Descent, effort: Effort, n_iter: int) -> Budget:
    pass_work, packing = searched.source.full_pass_work, whole.packing
    if effort.children:
        budget = Budget(max(6000 * pass_work, 3e9), math.inf)
    elif effort.may_compile and packing.rows.has_mean_center and not whole.source.trim:
        return share_of_plain_fit(packing.rows, whole.k, n_iter).times(effort.scale)
    else:  # Each trial is slow Python.
        budget = Budget(min(max(150 * pass_work, 1e8), max(3e9, packing.work / 2)), math.inf)
    return budget.times(min(whole.rules.max_iter / _FULL_EFFORT_ITERATIONS, 1))


def _search_by_descents(
    descent: Descent, centers: Array, effort: Effort, random: np.random.RandomState, budget: Budget
) -> Solution:
    k, most = descent.k, budget.most
    trials = effort.swaps * min(k, 10) // 10
    descent.deadline = descent.packing.work + most if budget.allowance < math.inf else math.inf
    best = descent.descend(centers)
    if effort.children:
        best = swap_search(descent, best, random, trials, most / 10)
        best = evolve(descent, best, random, min(effort.children, 50 * k), most)
        most /= 4
    return swap_search(descent, best, random, trials, most, budget.allowance)


def _searched(
    whole: Descent, start: Run, effort: Effort, random: np.random.RandomState
) -> tuple[Descent, Totals]:
    """The rows to search, and the totals of their pass with the start's centres."""
    packing, k = whole.packing, whole.k
    usual, share = effort.rows_per_cluster * k, packing.n_rows // _SUMMARY_SHARE
    size = max(usual, effort.least_rows, share, 4 * min(usual, share))
    # A sample of sparse rows shares too few features to stand for them.
    by_all_rows = packing.rows.is_sparse and effort.may_compile and suits_compiled_search(whole)
    if by_all_rows or not is_worth_summarizing(packing, size):
        return whole, start.totals
    rows = summarize(whole, start.totals, size, random)
    sample = Packing(rows, packing.team, packing.reach, allocate=packing.allocate)
    descent = Descent(sample, k, whole.source.trim, whole.rules)
    return descent, descent.source.assign(start.centers)


def _search(
    whole: Descent, start: Run, effort: Effort, random: np.random.RandomState
) -> tuple[Run, bool]:
    """The last run, which may be no better, and whether the swaps were compiled."""
    descent, totals = _searched(whole, start, effort, random)
    budget, is_whole = _budget(whole, descent, effort, start.n_iter), descent is whole
    is_compiled = effort.may_compile and not totals.n_empty and suits_compiled_search(descent)
    if is_compiled:
        patience = _PATIENCE + _PATIENCE_PER_CLUSTER * whole.k
        centers = compiled_search(descent, totals, random, patience, budget)
    else:
        centers = _search_by_descents(descent, start.centers, effort, random, budget).centers
    del descent
    if not is_whole:
        found = whole.descend(centers, start.totals.cost)
        centers = found.centers if found.cost < start.totals.cost else start.centers
    if not (is_compiled and is_whole):  # That search has moved single rows already.
        whole.deadline = whole.packing.work + budget.allowance
        centers = whole.polish(centers, effort.least_gain)
    return whole.run(centers), is_compiled


def improve(whole: Descent, start: Run, effort: Effort, random: np.random.RandomState) -> Run:
    """Search on from the descent's last run. The result is a plain Lloyd run on all rows."""
    best = start
    while whole.k > 1 and best.totals.cost > 0:
        before, (run, is_compiled) = best.history[-1], _search(whole, best, effort, random)
        if run.totals.cost < before * (1 - 1e-12):
            best = run._replace(history=[*start.history, run.totals.cost], n_iter=start.n_iter)
        else:
            whole.source.assign(best.centers)
        if is_compiled and not is_resolved(whole, best.totals):
            effort = effort._replace(may_compile=False)
        elif 2 * best.history[-1] > before:  # Or else the start's worst faults hid others.
            break
        whole.deadline = math.inf
    return best
