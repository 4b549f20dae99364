"""Near-optimal solutions for k = 1, 2, ..., each grown from the last, and their scores."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from centroidal.geometry.packing import Packing
from centroidal.geometry.rows import Rows
from centroidal.partition.lloyd import Rules, lloyd
from centroidal.partition.search.descent import Descent, Solution
from centroidal.partition.search.summary import summarize
from centroidal.partition.search.swaps import Proposer, swap_search
from centroidal.partition.seeding import kmeans_plus_plus
from centroidal.runtime.arrays import Array, read_only
from centroidal.scores.dispersion import calinski_harabasz, davies_bouldin
from centroidal.scores.silhouette import silhouettes
from centroidal.sources.memory import MemorySource

SILHOUETTE_ROWS = 10_000

_SUMMARY_ROWS, _SUMMARY_CLUSTERS = 20_000, 32
_SWAPS, _PASSES, _LEAST_WORK = 12, 60, 4e7  # for each k; see `Effort`
_LEAST_GAIN = 1e-4


class Step(NamedTuple):
    k: int
    sse: float
    calinski_harabasz: float
    davies_bouldin: float
    silhouette: float
    centers: Array


def sample_of(rows: Rows, size: int, random: np.random.RandomState) -> tuple[Array, Rows]:
    """At most `size` rows of positive weight, and where they are."""
    weights = rows.weights
    chosen = np.flatnonzero(weights) if weights.size else np.arange(len(rows.values))
    if len(chosen) > size and weights.size:
        chosen, counts = np.unique(
            random.choice(len(weights), size, p=weights / weights.sum()), return_counts=True
        )
        weights = counts.astype(np.float64)
    elif len(chosen) > size:
        chosen = np.sort(random.choice(chosen, size, replace=False))
    elif weights.size:
        weights = weights[chosen]
    return chosen, rows._replace(values=read_only(rows.values[chosen]), weights=read_only(weights))


def quick_search(descent: Descent, start: Array, random: np.random.RandomState) -> Solution:
    budget = max(_PASSES * descent.full_pass_work, _LEAST_WORK)
    return swap_search(descent, descent.descend(start), random, _SWAPS, budget)


def _rows_to_search(packing: Packing, rules: Rules, random: np.random.RandomState) -> Packing:
    if packing.n_rows <= 2 * _SUMMARY_ROWS:
        return packing
    seeds = kmeans_plus_plus(packing, _SUMMARY_CLUSTERS, random).astype(np.float64)
    source = MemorySource(packing, len(seeds))
    run = lloyd(source, seeds, rules._replace(max_iter=2))
    return Packing(summarize(source, run.totals, _SUMMARY_ROWS, random), packing.team)


def sweep(packing: Packing, rules: Rules, random: np.random.RandomState) -> Iterator[Step]:
    """Ends when every row is on a centre. Only the silhouette is taken on a sample."""
    rows, team = packing.rows, packing.team
    searched = _rows_to_search(packing, rules, random)
    sampled, sample = sample_of(rows, SILHOUETTE_ROWS, random)
    start, total_cost = sample.values[:1].astype(np.float64), math.nan
    while True:
        k = len(start)
        descent = Descent(MemorySource(searched, k), rules)
        centers = (
            quick_search(descent, start, random) if k > 1 else descent.descend(start)
        ).centers
        source = descent.source if searched is packing else MemorySource(packing, k)
        run = lloyd(source, centers, rules._replace(least_gain=_LEAST_GAIN))
        totals, labels = run.totals, source.labels()
        if totals.n_empty:
            return
        if k == 1:
            total_cost = totals.cost
            yield Step(k, total_cost, math.nan, math.nan, math.nan, run.centers)
        else:
            distances = np.sqrt(source.row_costs(labels))
            spreads = np.bincount(
                labels, distances * rows.weights if rows.weights.size else distances
            )
            scores = silhouettes(sample, labels[sampled], team)
            yield Step(
                k,
                totals.cost,
                calinski_harabasz(totals.cost, total_cost, int(totals.counts.sum()), k),
                davies_bouldin(run.centers, spreads / totals.weights, team),
                float(np.average(scores, weights=sample.weights if rows.weights.size else None)),
                run.centers,
            )
        if totals.cost == 0:
            return
        start = Proposer(descent, centers, random).grown()
