"""Whether clusters are real: tighter than in shapeless data, and with fewer rows between them.

Both tests look at a sample in plain Euclidean space, whatever metric found the centres.
"""

import math
from typing import Any

import numpy as np

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.checking import check_rows
from centroidal.geometry.pairwise.distances import distance_table
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent
from centroidal.partition.search.coreset import subset_in, without_values
from centroidal.partition.seeding import kmeans_plus_plus
from centroidal.runtime.arrays import Array
from centroidal.selection.sweep import quick_search, sample_of
from centroidal.sources.recomputed_totals import find_cutoff

_REFERENCE_ROWS, _VALLEY_ROWS = 3000, 30_000
_DRAWN_VALUES = 100_000  # A small sample varies more, and is cheap to draw more often.
_WINDOW = 1 / 6  # of the way between two centres, to either side of a point
_SPARSE_AXES, _DENSE_AXES = 48, 128
_BATCH = 2**19  # values


class Examiner:
    def __init__(self, packing: Packing, trim: float, random: np.random.RandomState) -> None:
        self._rows, self._team, self._allocate = packing.rows, packing.team, packing.allocate
        self._trim, self._random = trim, random

    def _main_axes(self, matrix: Any, count: int) -> Array:
        axes: Array = self._random.standard_normal((matrix.shape[1], count))
        for _ in range(2):
            axes = np.linalg.qr(matrix.T @ (matrix @ axes))[0]
        return axes

    def _plain_sample(self, centers: Array, size: int) -> tuple[Rows, Array]:
        """Untrimmed rows and the centres; if sparse, along the sample's main axes."""
        chosen, drawn = sample_of(without_values(self._rows), size, self._random)
        sample = subset_in(self._allocate, self._rows, chosen, drawn.weights)
        costs = np.empty(sample.n_rows)
        labels = nearest_centers(sample, centers, self._team, costs)
        if self._trim:
            kept = np.flatnonzero(costs <= find_cutoff(costs, sample.weights, self._trim))
            sample, labels = sample.subset(kept), labels[kept]
        if sample.is_sparse:
            matrix = sample.values.as_scipy()
            if sample.by_direction:
                matrix = matrix.multiply(sample.scales[:, None]).tocsr()
            axes = self._main_axes(matrix, min(_SPARSE_AXES, sample.n_features))
            values, centers = matrix @ axes, centers @ axes
        else:
            values = sample.points(slice(None)) if sample.by_direction else sample.values
        weights = sample.all_weights()
        if sample.by_direction:  # A direction lies on the sphere, well outside its rows' mean.
            centers = centers.copy()
            for label in np.unique(labels):
                centers[label] = np.average(values[labels == label], 0, weights[labels == label])
        return check_rows(values, self._team, weights), centers

    def _cost(self, rows: Rows, k: int, start: Array | None = None) -> float:
        packing = Packing(rows, self._team, 0.0 if start is None else float(np.abs(start).max()))
        if start is None:
            start = kmeans_plus_plus(packing, k, self._random)
        return quick_search(Descent(packing, k), start, self._random).cost

    def tightness(self, centers: Array) -> float:
        """Standard deviations by which the SSE is below that of the closer kind of reference.

        The references are uniform and Gaussian data with exactly the sample's covariance. The idea
        is the gap statistic's (Tibshirani, Walther and Hastie, 2001), asked at one k only.
        """
        sample, centers = self._plain_sample(centers, _REFERENCE_ROWS)
        k, roots = len(centers), np.sqrt(sample.weights)[:, None]

        def weighted(values: Array) -> Array:
            centered: Array = values - np.average(values, axis=0, weights=sample.weights)
            return np.multiply(centered, roots, out=centered)

        if sample.n_features > _DENSE_AXES:  # A reference takes time for each pair of features.
            centered = weighted(sample.values)
            axes = self._main_axes(centered / (np.abs(centered).max() or 1), _DENSE_AXES)
            sample = check_rows(sample.values @ axes, self._team, sample.weights)
            centers = centers @ axes
        spreads = np.linalg.svd(weighted(sample.values), compute_uv=False)[: sample.n_rows - 1]
        if k >= sample.n_rows or spreads[0] == 0:
            return 0.0

        def null_cost(noise: Array) -> float:
            values = np.linalg.qr(weighted(noise))[0] / roots * spreads
            return self._cost(check_rows(values, self._team, sample.weights), k)

        cost, shape, scores = self._cost(sample, k, centers), (sample.n_rows, len(spreads)), []
        draws = min(max(_DRAWN_VALUES // math.prod(shape), 6), 20)
        for draw in (self._random.random_sample, self._random.standard_normal):
            costs = np.array([null_cost(draw(shape)) for _ in range(draws)])
            scores.append((costs.mean() - cost) / max(costs.std(ddof=1), 1e-9 * costs.mean()))
        return float(min(scores))

    def valley_depth(self, centers: Array) -> float:
        """Standard deviations by which fewer rows lie between neighbours than at the thinner one.

        Skewed or heavy-tailed data beats the references too, but has no such valleys.
        """
        sample, centers = self._plain_sample(centers, _VALLEY_ROWS)
        weights = sample.weights / sample.weights.max()
        labels = nearest_centers(sample, centers, self._team)
        apart = distance_table(check_rows(centers, self._team), centers, self._team)
        apart[apart == 0] = np.inf
        excess = variance = 0.0
        for first, second in {tuple(sorted(pair)) for pair in enumerate(apart.argmin(1).tolist())}:
            members = (labels == first) | (labels == second)
            axis = (centers[second] - centers[first]) / apart[first, second] ** 2
            batches = np.array_split(np.flatnonzero(members), sample.values.size // _BATCH + 1)
            along = np.concatenate(
                [((sample.values[some] - centers[first]) * axis).sum(axis=1) for some in batches]
            )
            near_first, middle, near_second = (
                weights[members][np.abs(along - point) < _WINDOW] for point in (0, 0.5, 1)
            )
            thinner = min(near_first, near_second, key=np.sum)
            # A centre is fitted to its rows, so one row near it is no evidence.
            excess += np.sort(thinner)[1:].sum() - middle.sum()
            variance += np.square(thinner).sum() + np.square(middle).sum()
        return excess / math.sqrt(variance) if variance else 0.0
