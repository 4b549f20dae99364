"""Swap search: move centres from where they are least missed to where they would save most.

Single swaps follow random swap (Fränti, 2018), but are priced first. Many at once follow breathing
k-means (Fritzke, 2020), halving their number whenever a trial fails.
"""

import math

import numpy as np

from centroidal.geometry.assign.second_nearest import sum_costs
from centroidal.partition.descent import Descent, Solution
from centroidal.partition.search.budget import renewed
from centroidal.runtime.arrays import Array

_CANDIDATES = 4


class Proposer:
    """Draws changes to one solution."""

    def __init__(self, descent: Descent, centers: Array, random: np.random.RandomState) -> None:
        self._descent, self._centers, self._random = descent, centers, random
        packing, k = descent.packing, descent.k
        totals = descent.source.assign(centers)
        self._costs = totals.costs
        found = descent.finder.find(np.ones(k, np.float32))
        if descent.source.trim:  # A row that would cost more is trimmed instead.
            for costs in (found.own_costs, found.second_costs):
                np.minimum(costs, totals.cutoff * packing.frame.cost_scale, out=costs)
        found.seconds[:] = found.labels  # Trials change the labels; keep them in the spare array.
        self._found, self._sorts = found._replace(labels=found.seconds), packing.sorts
        self._running, self._losses = np.empty(packing.n_rows, np.float32), np.zeros(k)
        cost = max(float(self._costs.sum()) * packing.frame.cost_scale, 1e-300)
        sum_costs(packing.rows, packing.tiles.order, found, cost, self._running, self._losses)
        packing.work += 8 * packing.n_rows

    @property
    def is_stale(self) -> bool:
        """Whether a trial has reordered the rows since."""
        return self._sorts != self._descent.packing.sorts

    def _draw(self, count: int) -> tuple[Array, Array]:
        """Rows in proportion to their cost, and their clusters."""
        marks = self._random.random_sample(count).astype(np.float32) * self._running[-1]
        positions = self._running.searchsorted(marks)
        packing = self._descent.packing
        return packing.rows.points(packing.tiles.order[positions]), self._found.labels[positions]

    def _blur(self, prices: Array, amount: float = 0.3) -> Array:
        """Prices are rough, so the cheapest must not always win."""
        blurred: Array = prices * np.exp(amount * self._random.standard_normal(prices.shape))
        return blurred

    def jump(self) -> Array:
        """One centre moves onto a row."""
        rows, _ = self._draw(_CANDIDATES)
        gains, refunds = self._descent.finder.price(self._found, rows)
        losses = self._blur(np.maximum(self._losses - refunds, 0))
        row, dropped = divmod(int((losses - gains[:, None]).argmin()), len(self._centers))
        centers = self._centers.copy()
        centers[dropped] = rows[row]
        return centers

    def shaken(self, centers: Array) -> Array:
        """Any one centre also moves onto a row, for optima that no single swap leads out of."""
        centers[self._random.randint(len(centers))] = self._draw(1)[0][0]
        return centers

    def grown(self) -> Array:
        """One more centre, on a row."""
        rows, _ = self._draw(2 * _CANDIDATES)
        gains, _ = self._descent.finder.price(self._found, rows)
        return np.vstack([self._centers, rows[gains.argmax()]])

    def splits(self, count: int) -> Array:
        """Up to `count` centres, no two of them neighbours, go to share costly clusters."""
        rows, clusters = self._draw(8 * count)
        targets, first = np.unique(clusters, return_index=True)
        best = np.argsort(-self._blur(self._costs[targets], 0.2))[:count]
        old, centers = self._centers, self._centers.copy()
        losses = self._blur(self._losses)
        losses[targets[best]] = np.inf
        for target, row in zip(targets[best], rows[first[best]], strict=True):
            dropped = int(losses.argmin())
            if losses[dropped] == np.inf:
                break
            distances = np.square(old - old[dropped]).sum(axis=1)
            distances[dropped] = losses[dropped] = np.inf
            losses[distances.argmin()] = np.inf  # It takes over the dropped centre's rows.
            step = 0.1 * (row - old[target])
            centers[dropped], centers[target] = old[target] + step, old[target] - step
        return centers


def swap_search(
    descent: Descent,
    best: Solution,
    random: np.random.RandomState,
    trials: int,
    budget: float,
    allowance: float = math.inf,
) -> Solution:
    """Stop after `trials` failures in a row, `budget` cycles, or an `allowance` without gain."""
    packing, proposer = descent.packing, None
    deadline, at_once, failures = packing.work + budget, len(best.centers) // 10, 0
    stop_at = packing.work + allowance
    while failures < trials and packing.work < min(deadline, stop_at) and best.cost > 0:
        if proposer is None or proposer.is_stale:
            del proposer  # Never hold two.
            proposer = Proposer(descent, best.centers, random)
        if at_once > 1 or random.random_sample() < 0.5:
            start = proposer.splits(max(at_once, 1))
        else:
            start = proposer.jump()
        if failures > trials // 3 and random.random_sample() < 0.5:
            start = proposer.shaken(start)
        trial = descent.descend(start, best.cost)
        failures = 0 if trial.cost < best.cost * (1 - 1e-4) else failures + 1
        if trial.cost < best.cost * (1 - 1e-12):
            stop_at = renewed(stop_at, packing.work, allowance, 1 - trial.cost / best.cost)
            best, proposer = trial, None
        else:
            at_once //= 2
    return best
