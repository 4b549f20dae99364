"""A fit within size limits: search on a sample, then run the loop on all rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.partition.fit import check_centers, solve
from centroidal.partition.lloyd import Run, lloyd
from centroidal.partition.options import Options
from centroidal.partition.progress import iteration_bar
from centroidal.partition.sized.limits import SizeLimits
from centroidal.partition.sized.source import SizedSource
from centroidal.runtime.arrays import Array

N_STARTS = 10  # by default

_SAMPLE_PER_CLUSTER, _LEAST_SAMPLE = 256, 2**15  # rows
_LEAST_GAIN = 1e-4  # of the cost, for a trial to go on
_CLOSE = 1.01  # A start that nears the best cost by this factor is run to its end.


class _Trial(NamedTuple):
    centers: Array
    cost: float
    prices: Array
    row_costs: Array


def _starts(rows: Rows, options: Options) -> Iterator[Array]:
    """The first is the best of plain k-means, which is the answer where the limits do not bind."""
    once = replace(options, n_init=1, random_state=options.random)
    yield solve(rows, once)[1].centers
    for _ in range(options.n_starts - 1):
        yield solve(rows, replace(once, max_iter=1, search="none"))[1].centers


def _search(rows: Rows, limits: SizeLimits, options: Options) -> _Trial:
    """Try the starts, then as many swaps (Fränti, Efficiency of random swap clustering, 2018)."""
    k, random, best = int(options.n_clusters), options.random, None
    source = SizedSource(rows, k, limits, options.team)
    transport, rules = source.transport, options.rules._replace(least_gain=_LEAST_GAIN)

    def better(best: _Trial | None, start: Array, prices: Array, to_beat: float | None) -> _Trial:
        transport.prices = prices
        run = lloyd(source, start, rules._replace(to_beat=to_beat))
        if best and best.cost <= run.totals.cost:
            return best
        return _Trial(run.centers, run.totals.cost, transport.prices, transport.costs.copy())

    for start in _starts(rows, options):
        best = better(best, start, np.zeros(k), best.cost * _CLOSE if best else None)
    assert best is not None
    for _ in range(options.n_starts):
        # A centre of low price is short of rows, and a costly row is short of a centre.
        spare = min(random.randint(k, size=3), key=best.prices.__getitem__)
        running, start = best.row_costs.cumsum(), best.centers.copy()
        start[spare] = rows.points([running.searchsorted(random.random_sample() * running[-1])])
        best = better(best, start, best.prices, best.cost)
    return best


def fit_sized(rows: Rows, limits: SizeLimits, options: Options) -> tuple[Run, Array]:
    """The last run on all rows, and its prices."""
    k = int(options.n_clusters)
    if options.has_fixed_start:
        start, prices = check_centers(options.init, rows, k, options.team)[0], np.zeros(k)
    else:
        sample = rows
        if rows.n_rows > (size := max(_SAMPLE_PER_CLUSTER * k, _LEAST_SAMPLE)):
            sample = rows.subset(np.sort(options.random.choice(rows.n_rows, size, replace=False)))
        start, _, prices, _ = _search(sample, limits.scaled(sample.n_rows, rows.n_rows), options)
    source = SizedSource(rows, k, limits, options.team)
    source.transport.prices = prices
    with iteration_bar(options.verbose, "k-means within limits", options.max_iter) as observe:
        return lloyd(source, start, options.rules, observe), source.transport.prices
