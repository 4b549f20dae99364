"""A fit of many centres in stages: rough passes over growing samples, and an exact one to end.

Only the last pass must be exact, and only the last means must come from every row.
"""

import math
from typing import NamedTuple

import numpy as np

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.lloyd import LloydRules, Observe, Run, lloyd
from centroidal.partition.options import Options
from centroidal.partition.search.coreset import rough_fit, subset_in
from centroidal.partition.search.split_merge import split_and_merge
from centroidal.runtime.arrays import Allocate, Array, aligned
from centroidal.sources.rough import RoughSource
from centroidal.sources.source import Totals, representable


class Stage(NamedTuple):
    """Rounds of passes, each followed by swaps. They end early where they no longer pay."""

    rows_per_cluster: float
    rounds: int
    passes: int  # in a round
    tries_all: bool = True  # whether a round's first pass lists every centre
    swaps: bool = True

    def is_sample(self, k: int, rows: Rows) -> bool:
        return _WORTH_SAMPLING * self.rows_per_cluster * k <= rows.n_counted


class Pace(NamedTuple):
    stages: tuple[Stage, ...]
    last: Stage  # on all rows, if they are too many for the others
    patience: float  # the share of the cost that a pass must gain, in units of `tol`
    reach: float  # of the way from a coarse centre to a row, where a centre starts


PACES = {
    "auto": Pace((Stage(32, 4, 4), Stage(256, 4, 6)), Stage(math.inf, 1, 3), 2, 1.0),
    "fast": Pace(
        (Stage(32, 3, 3, False), Stage(192, 3, 3, False)),
        Stage(math.inf, 1, 1, swaps=False),
        10,
        0.4,
    ),
}
_ROWS_PER_COARSE = 64
_WORTH_SAMPLING = 2.5  # times the rows of a stage
_TELLING_SWAPS, _MOST_EXTRA_ROUNDS = 0.01, 8  # Swaps that save this share earn another round.
_SURPRISE = 1.05  # All rows cost so many times more than a sample only if it missed far ones.


def least_gain(options: Options) -> float:
    """The share of the cost that a pass must gain for another to follow."""
    return PACES[options.search].patience * options.tol


def _sample(rows: Rows, size: int, random: np.random.RandomState, allocate: Allocate) -> Rows:
    """Of the rows that have weight, one from each of `size` even stretches."""
    if not rows.weights.size:
        bounds = np.linspace(0, rows.n_rows, size + 1).astype(int)
        chosen = bounds[:-1] + (random.random_sample(size) * np.diff(bounds)).astype(int)
        return subset_in(allocate, rows, chosen)
    # Half of the draws go by weight and half by row, so that a few heavy rows cannot take all.
    mean = rows.weights.sum() / rows.n_counted
    ends = np.add(rows.weights, mean, out=np.zeros(rows.n_rows), where=rows.weights > 0)
    stretch = ends.cumsum(out=ends)[-1] / size
    chosen = ends[:-1].searchsorted((np.arange(size) + random.random_sample(size)) * stretch)
    weights = rows.weights[chosen]
    return subset_in(allocate, rows, chosen, weights * (stretch / (weights + mean)))


def _placed(centers: Array, rows: Rows) -> Array:
    return normalized(centers) if rows.by_direction else centers


def _two_level_start(rows: Rows, k: int, reach: float, options: Options) -> Array:
    """Random rows, numbered by their coarse cluster and drawn towards its centre.

    On wide rows a centre that starts on a row is far from all others, and is slow to leave it.
    """
    team, random, n_coarse = options.team, options.random, math.isqrt(k)
    some = _sample(rows, min(_ROWS_PER_COARSE * n_coarse, rows.n_counted), random, aligned)
    coarse = rough_fit(Packing(some, team), n_coarse, 0, random)[1].centers
    seeds = _sample(rows, k, random, aligned)
    labels = nearest_centers(seeds, coarse, team)
    order = labels.argsort(kind="stable")
    homes = coarse[labels[order]]
    return _placed(homes + reach * (seeds.points(order) - homes), rows)


def _settled(
    source: RoughSource, centers: Array, stage: Stage, rules: LloydRules, observe: Observe | None
) -> tuple[Array, float]:
    """The means of the last pass, and its cost for a unit of weight."""

    def descend(start: Array, passes: int) -> Totals:
        return lloyd(source, start, rules._replace(max_iter=passes - 1), observe).totals

    assert rules.least_gain is not None
    cost, is_telling = math.inf, False
    for number in range(stage.rounds + _MOST_EXTRA_ROUNDS):
        passes, before = min(stage.passes, rules.max_iter), cost
        if stage.tries_all and not source.lists_all:
            source.list_all()
            totals, passes = descend(centers, 1), passes - 1
            centers = totals.centers
        if passes:
            source.list_neighbors(centers)
            totals = descend(centers, passes)
        centers, cost = totals.centers, totals.cost
        is_last = (
            number + 1 >= stage.rounds or before - cost < stage.passes * rules.least_gain * cost
        )
        if not stage.swaps or (is_last and number and not is_telling):
            break
        swapped, changed, saving = split_and_merge(source, totals)
        is_telling = saving > _TELLING_SWAPS * cost
        if is_last and not is_telling:
            break
        centers = _placed(swapped, source.packing.rows)
        source.forget_sizes(changed)
    return centers, cost / float(totals.weights.sum())


def solve_in_stages(
    rows: Rows, options: Options, allocate: Allocate, observe: Observe | None
) -> tuple[RoughSource, Run]:
    k, pace, random = int(options.n_clusters), PACES[options.search], options.random

    def source_of(some: Rows) -> RoughSource:
        return RoughSource(Packing(some, options.team, rows.magnitude, allocate=allocate), k)

    # Swaps refill empty clusters, and far sooner.
    rules = LloydRules(options.max_iter, 0, lambda *_: (), least_gain(options))
    centers = _two_level_start(rows, k, pace.reach, options)
    stages = [stage for stage in pace.stages if stage.is_sample(k, rows)]
    expected = math.inf
    for stage in stages:
        some = _sample(rows, int(stage.rows_per_cluster * k), random, allocate)
        centers, expected = _settled(source_of(some), centers, stage, rules, observe)
        del some  # Never hold two.
    source, last = source_of(rows), pace.last if stages == [*pace.stages] else pace.stages[-1]
    centers, cost = _settled(source, centers, last, rules, observe)
    if not last.swaps and cost > _SURPRISE * expected:
        centers, _ = _settled(source, centers, last._replace(swaps=True), rules, observe)
    source.is_exact, centers = True, representable(centers, source)
    if options.tol and not (totals := source.assign(centers)).n_empty:
        return source, Run(centers, totals, [totals.cost], 1, "small_gain")
    rules = options.rules._replace(least_gain=rules.least_gain or None)
    return source, lloyd(source, centers, rules, observe)
