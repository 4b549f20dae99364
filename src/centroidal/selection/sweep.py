"""Near-optimal solutions for k = 1, 2, ..., each grown from the last, and their scores."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from centroidal.geometry.centers import ClusterRows, fit_centers
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent, Solution
from centroidal.partition.lloyd import LloydRules, Run, lloyd
from centroidal.partition.search.budget import Budget
from centroidal.partition.search.compiled.run import (
    compiled_search,
    is_resolved,
    suits_compiled_search,
)
from centroidal.partition.search.coreset import rough_fit, summarize
from centroidal.partition.search.swaps import Proposer, swap_search
from centroidal.partition.seeding.outliers import costs_about
from centroidal.partition.seeding.plus_plus import kmeans_plus_plus
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.scores.dispersion import calinski_harabasz, davies_bouldin
from centroidal.selection.sweep_silhouettes import mean_silhouettes

_SUMMARY_ROWS, _SUMMARY_CLUSTERS = 20_000, 32
_SWAPS, _PASSES, _LEAST_WORK = 12, 60, 4e7  # for each k; see `Effort`
_LEAST_GAIN = 1e-4


class Candidate(NamedTuple):
    k: int
    sse: float
    calinski_harabasz: float
    davies_bouldin: float
    silhouette: float
    centers: Array


def silhouette_rows(rows: Rows) -> int:
    """Distances between sparse rows take far longer."""
    return 2000 if rows.is_sparse else 10_000


def sample_of(rows: Rows, size: int, random: np.random.RandomState) -> tuple[Array, Rows]:
    """At most `size` rows of positive weight, and where they are."""
    weights = rows.weights
    chosen = np.flatnonzero(weights) if weights.size else np.arange(rows.n_rows)
    if len(chosen) > size and weights.size:
        chosen, counts = np.unique(
            random.choice(len(weights), size, p=weights / weights.sum()), return_counts=True
        )
        weights = counts.astype(np.float64)
    elif len(chosen) > size:  # A RandomState would shuffle all the rows.
        chosen = np.sort(
            np.random.default_rng(random.randint(2**31)).choice(chosen, size, replace=False)
        )
    elif weights.size:
        weights = weights[chosen]
    return chosen, rows.subset(chosen, weights)


def quick_search(descent: Descent, start: Array, random: np.random.RandomState) -> Solution:
    budget = max(_PASSES * descent.source.full_pass_work, _LEAST_WORK)
    if suits_compiled_search(descent):
        run = lloyd(descent.source, start, LloydRules(max_iter=2))
        if run.totals.cost and not run.totals.n_empty and is_resolved(descent, run.totals):
            # Its trials cost less, and more of them are needed.
            limits = Budget(budget, budget / 8)
            return descent.descend(compiled_search(descent, run.totals, random, 2 * _SWAPS, limits))
    return swap_search(descent, descent.descend(start), random, _SWAPS, budget)


def quick_labels(rows: Rows, k: int, team: Team, random: np.random.RandomState) -> Array:
    """By k-means, from a new seeding."""
    descent = Descent(packing := Packing(rows, team), k := min(k, rows.n_rows))
    descent.source.assign(
        quick_search(descent, kmeans_plus_plus(packing, k, random), random).centers
    )
    return descent.source.public_labels()


def _rows_to_search(packing: Packing, trim: float, random: np.random.RandomState) -> Packing:
    if packing.n_rows <= 2 * _SUMMARY_ROWS:
        return packing
    descent, run = rough_fit(packing, _SUMMARY_CLUSTERS, trim, random)
    rows = summarize(descent, run.totals, _SUMMARY_ROWS, random)
    return Packing(rows, packing.team, allocate=packing.allocate)


def quick_summary(packing: Packing, trim: float, random: np.random.RandomState) -> Packing:
    """A coreset for one pass over the rows, since its rough centres come from a sample."""
    _, sample = sample_of(packing.rows, _SUMMARY_ROWS, random)
    _, rough = rough_fit(Packing(sample, packing.team), _SUMMARY_CLUSTERS, trim, random)
    descent = Descent(packing, _SUMMARY_CLUSTERS, trim)
    rows = summarize(descent, descent.source.assign(rough.centers), _SUMMARY_ROWS, random)
    return Packing(rows, packing.team, allocate=packing.allocate)


def _cost_as_one_cluster(rows: Rows, chosen: Array, team: Team) -> float:
    """Of the chosen rows, which have weight, about their own best centre."""
    center = rows.points(chosen[:1])
    members = ClusterRows(chosen.astype(np.int32), np.array([0, len(chosen)]))
    fit_centers(rows, members, np.array([0]), center, team)
    return float((costs_about(center[0], rows, team)[chosen] * rows.all_weights(chosen)).sum())


def _score(whole: Descent, run: Run, labels: Array, total_cost: float) -> Candidate:
    source, rows, team, k = whole.source, whole.packing.rows, whole.packing.team, whole.k
    totals = run.totals
    weighted = rows.distances(source.row_costs(np.maximum(labels, 0))) * rows.all_weights()
    radii = np.bincount(labels + 1, weighted)[1:] / totals.weights
    if source.trim:  # Each k trims other rows, and only those that it keeps are compared.
        counted = np.flatnonzero((labels >= 0) & (rows.all_weights() > 0))
        total_cost = _cost_as_one_cluster(rows, counted, team)
    return Candidate(
        k,
        totals.cost * rows.cost_factor,
        calinski_harabasz(totals.cost, total_cost, int(totals.counts.sum()), k),
        davies_bouldin(run.centers, radii, rows, team),
        math.nan,
        run.centers,
    )


def _grow(
    packing: Packing, searched: Packing, sampled: Array, trim: float, random: np.random.RandomState
) -> Iterator[tuple[Candidate, Array]]:
    """Each step, and the labels of the `sampled` rows."""
    start, total_cost = packing.rows.points(sampled[:1]), math.nan
    while True:
        k = len(start)
        descent = Descent(searched, k, trim)
        found = quick_search(descent, start, random) if k > 1 else descent.descend(start)
        whole = descent if searched is packing else Descent(packing, k, trim)
        run = lloyd(whole.source, found.centers, LloydRules(least_gain=_LEAST_GAIN))
        if run.totals.n_empty:
            return
        labels = whole.source.public_labels()
        if k == 1:
            total_cost = run.totals.cost
            sse = total_cost * packing.rows.cost_factor
            step = Candidate(k, sse, math.nan, math.nan, math.nan, run.centers)
        else:
            step = _score(whole, run, labels, total_cost)
        yield step, labels[sampled]
        if run.totals.cost == 0:
            return
        start = Proposer(descent, found.centers, random).grown()


class Sweep:
    """Ends when every row is on a centre. Only the silhouette is taken on a sample."""

    def __init__(
        self, packing: Packing, trim: float, random: np.random.RandomState, n_sampled: int = 0
    ) -> None:
        rows, searched = packing.rows, _rows_to_search(packing, trim, random)
        sampled, self._sample = sample_of(rows, n_sampled or silhouette_rows(rows), random)
        self._team, self._pending = packing.team, _grow(packing, searched, sampled, trim, random)

    def take(self, count: int) -> list[Candidate]:
        """The next steps. Their silhouettes cost little more together than one does alone."""
        steps = list(itertools.islice(self._pending, count))
        split = [labels for step, labels in steps if step.k > 1]
        means = iter(mean_silhouettes(self._sample, split, self._team))
        return [step._replace(silhouette=next(means)) if step.k > 1 else step for step, _ in steps]
