"""The groupings that compete: k-means, and mixtures started from it or from the density's peaks."""

import functools
import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.mixture.em import EMRules, em
from centroidal.mixture.model import COVARIANCES, Mixture
from centroidal.mixture.sample import Sample
from centroidal.mixture.spread import measure_spread
from centroidal.mixture.starts import from_groups
from centroidal.partition.descent import Descent
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.selection.specimen import FEW_COLUMNS, Specimen
from centroidal.selection.sweep import quick_labels

Start: TypeAlias = Literal["plain", "flattened", "peaks"]

ALL_ROWS = -1  # in place of a fold

_MOST_NUMBERS = {"tied": 64, "full": 16}  # A covariance has half their square in parameters.
_ROWS_PER_NUMBER = 3
_ITERATIONS, _TOLERANCE = 30, 5e-4


class Recipe(NamedTuple):
    family: str  # "kmeans", the covariance of a mixture, or "density"
    start: Start
    k: int


def compacted(labels: Array) -> Array:
    """Without the numbers of empty clusters."""
    return np.asarray(np.cumsum(np.bincount(labels) > 0)[labels] - 1)


def means_of(points: Array, labels: Array) -> Array:
    members = labels == np.arange(labels.max() + 1)[:, None]
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def lloyd_from(points: Array, labels: Array, team: Team) -> Array:
    centers, rows = means_of(points, compacted(labels)), check_rows(points, team)
    descent = Descent(Packing(rows, team), len(centers))
    descent.run(centers)
    return descent.source.public_labels()


class Candidates:
    """Each recipe's labels, for all rows of a specimen or for those outside a fold."""

    def __init__(self, specimen: Specimen, team: Team, peaks: Array | None = None) -> None:
        self.specimen, self.team, self._peaks = specimen, team, peaks
        self.known: dict[tuple[Recipe, int], Array] = {}
        self._sample = functools.cache(self._outside)
        self.rules = EMRules(specimen.floors[: specimen.n_numbers], _ITERATIONS, _TOLERANCE, 0.5)
        self._spread = measure_spread(self._sample(ALL_ROWS))

    def allows(self, family: str) -> bool:
        """Whether the rows are enough for its covariances, and it differs from simpler ones."""
        n_numbers, n_rows = self.specimen.n_numbers, self.specimen.n_rows
        if family not in _MOST_NUMBERS:
            return True
        most = min(_MOST_NUMBERS[family], n_rows // _ROWS_PER_NUMBER)
        return bool((family == "full") <= n_numbers <= most)

    def _outside(self, fold: int) -> Sample:
        own, rows = self.specimen, self.specimen.folds != fold
        return Sample(own.numbers[rows], own.codes[rows], own.n_levels, None, self.team, False)

    @functools.cached_property
    def _flattened(self) -> Array:
        """With the two main axes shrunk to the third, so that size cannot hide proportions."""
        numbers, levels = np.hsplit(self.specimen.points, [self.specimen.n_numbers])
        centered = numbers - numbers.mean(axis=0)
        covariance = centered.T @ centered / len(centered) + np.diag(self.rules.floors)
        variances, axes = np.linalg.eigh(covariance)
        third = variances[-3:][0]
        return np.hstack([centered @ axes / np.sqrt(np.maximum(variances, third)), levels])

    def _start(self, labels: Array, family: str, fold: int) -> Mixture:
        k, kind = int(labels.max()) + 1, COVARIANCES.index(family)
        return from_groups(self._sample(fold), labels, k, kind, self.rules, self._spread)

    def mixture_from(self, labels: Array, family: str, fold: int = ALL_ROWS) -> Array:
        sample, start = self._sample(fold), self._start(compacted(labels), family, fold)
        return sample.labels(em(sample, start, self.rules).mixture)

    @property
    def simplest_mixture(self) -> str:
        return "tied" if self.allows("tied") else "diag"

    def bic(self, labels: Array) -> float:
        """Of the mixture that has these clusters (Schwarz, 1978), whatever found them."""
        is_narrow = self.specimen.n_numbers <= FEW_COLUMNS and self.allows("full")
        mixture = self._start(labels, "full" if is_narrow else self.simplest_mixture, ALL_ROWS)
        sample = self._sample(ALL_ROWS)
        return mixture.n_parameters * math.log(sample.n_rows) - 2 * sample.log_likelihood(mixture)

    def labels(self, recipe: Recipe, fold: int = ALL_ROWS) -> Array:
        if (recipe, fold) not in self.known:
            self.known[recipe, fold] = compacted(self._fit(recipe, fold))
        return self.known[recipe, fold]

    def _fit(self, recipe: Recipe, fold: int) -> Array:
        (family, start, k), own, rows = recipe, self.specimen, self.specimen.folds != fold
        if start == "peaks":
            assert self._peaks is not None
            labels = self._peaks[rows]
            if family == "kmeans":
                return lloyd_from(own.projected[rows], labels, self.team)
            return self.mixture_from(labels, family, fold)
        if family == "kmeans":
            points = (own.projected if start == "plain" else self._flattened)[rows]
            return quick_labels(check_rows(points, self.team), k, self.team, own.random)
        return self.mixture_from(self.labels(Recipe("kmeans", start, k), fold), family, fold)
