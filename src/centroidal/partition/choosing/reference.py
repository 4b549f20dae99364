"""Whether clusters are real: tighter than in shapeless data, and parted by thinner ground."""

import math

import numpy as np

from centroidal.geometry.distances import distance_table
from centroidal.geometry.packing import Packing
from centroidal.geometry.rows import Rows, check_rows
from centroidal.partition.choosing.sweep import quick_search, sample_of
from centroidal.partition.lloyd import Rules
from centroidal.partition.search.descent import Descent
from centroidal.partition.seeding import kmeans_plus_plus
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.sources.memory import MemorySource

_REFERENCE_ROWS, _VALLEY_ROWS = 3000, 30_000
_DRAWN_VALUES = 100_000  # A small sample varies more, and is cheap to draw more often.
_WINDOW = 1 / 6  # of the way between two centres, to either side of a point


class Reference:
    """Uniform and Gaussian data with exactly the covariance of a sample of the rows.

    The idea is the gap statistic's (Tibshirani, Walther and Hastie, 2001), asked at one k only.
    """

    def __init__(self, rows: Rows, rules: Rules, team: Team, random: np.random.RandomState) -> None:
        self._rules, self._team, self._random = rules, team, random
        _, self._sample = sample_of(rows, _REFERENCE_ROWS, random)
        weights = self._sample.weights
        self._weights = weights if weights.size else np.ones(len(self._sample.values))
        spreads = np.linalg.svd(self._weighted(self._sample.values), compute_uv=False)
        self._spreads = spreads[: len(self._weights) - 1]

    def _weighted(self, values: Array) -> Array:
        centered = values - np.average(values, axis=0, weights=self._weights)
        weighted: Array = centered * np.sqrt(self._weights)[:, None]
        return weighted

    def _cost(self, rows: Rows, k: int, start: Array | None = None) -> float:
        packing = Packing(rows, self._team, 0.0 if start is None else float(np.abs(start).max()))
        if start is None:
            start = kmeans_plus_plus(packing, k, self._random)
        descent = Descent(MemorySource(packing, k), self._rules)
        return quick_search(descent, start, self._random).cost

    def _null_cost(self, noise: Array, k: int) -> float:
        unit = np.linalg.qr(self._weighted(noise))[0] / np.sqrt(self._weights)[:, None]
        return self._cost(check_rows(unit * self._spreads, self._team, self._weights), k)

    def tightness(self, centers: Array) -> float:
        """Standard deviations by which the SSE is below that of the closer kind of reference."""
        k, shape = len(centers), (len(self._weights), len(self._spreads))
        if k >= len(self._weights) or self._spreads[0] == 0:
            return 0.0
        cost, scores = self._cost(self._sample, k, centers), []
        draws = min(max(_DRAWN_VALUES // math.prod(shape), 6), 20)
        for draw in (self._random.random_sample, self._random.standard_normal):
            costs = np.array([self._null_cost(draw(shape), k) for _ in range(draws)])
            scores.append((costs.mean() - cost) / max(costs.std(ddof=1), 1e-9 * costs.mean()))
        return float(min(scores))


def valley_depth(rows: Rows, centers: Array, team: Team, random: np.random.RandomState) -> float:
    """Standard deviations by which fewer rows lie midway between neighbours than at the thinner.

    Skewed or heavy-tailed data beats the references too, but has no such valleys.
    """
    _, sample = sample_of(rows, _VALLEY_ROWS, random)
    weights = sample.weights if sample.weights.size else np.ones(len(sample.values))
    weights = weights / weights.max()
    table = distance_table(sample, centers, team)
    labels, apart = table.argmin(axis=1), distance_table(check_rows(centers, team), centers, team)
    apart[apart == 0] = np.inf
    excess = variance = 0.0
    for first, second in {tuple(sorted(pair)) for pair in enumerate(apart.argmin(axis=1).tolist())}:
        members = (labels == first) | (labels == second)
        axis = (centers[second] - centers[first]) / apart[first, second]
        along = ((sample.values[members] - centers[first]) * axis).sum(axis=1) / apart[
            first, second
        ]
        near_first, middle, near_second = (
            weights[members][np.abs(along - point) < _WINDOW] for point in (0, 0.5, 1)
        )
        thinner = min(near_first, near_second, key=np.sum)
        # A centre is fitted to its rows, so one row near it is no evidence.
        excess += thinner.sum() - thinner.min(initial=1) * bool(thinner.size) - middle.sum()
        variance += np.square(thinner).sum() + np.square(middle).sum()
    return excess / math.sqrt(variance) if variance else 0.0
