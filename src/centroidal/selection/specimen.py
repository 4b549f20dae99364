"""A bounded sample of the rows, in the form in which groupings of it are judged."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.selection.dependence import chances_of_independence
from centroidal.selection.ties import find_ties

FOLDS = 4
FEW_COLUMNS = 3  # In so few, a sample shows each cluster's own shape.

_MOST_AXES, _ROWS_PER_AXIS = 30, 5
_LEAST_VARIANCE = 1e-3  # of a column's own: any finer pattern is taken for rounding
_LEVEL_VARIANCE = 0.25  # the most that a column of ones and zeros can have
_TAIL = 3  # standard deviations
_SURELY_RELATED = 0.002  # the chance that any column of a table passes for it


def main_axes(matrix: Any, count: int, random: np.random.RandomState) -> Array:
    """By subspace iteration (Halko, Martinsson and Tropp, 2011). The matrix may be sparse."""
    axes: Array = random.standard_normal((matrix.shape[1], count))
    for _ in range(4):
        axes = np.linalg.qr(matrix.T @ (matrix @ axes))[0]
    return axes


class Specimen:
    """Numbers, and a column of codes for each of `n_levels`. There are no gaps.

    `points` are the rows as k-means sees them, with a column of ones and zeros for each level.
    """

    def __init__(
        self,
        numbers: Array,
        random: np.random.RandomState,
        codes: Array | None = None,
        n_levels: Sequence[int] = (),
        weights: Array | None = None,
    ) -> None:
        self.numbers, self.n_levels, self.random = numbers, tuple(n_levels), random
        self.n_rows, self.n_numbers = numbers.shape
        self.codes = np.empty((self.n_rows, 0), np.int32) if codes is None else codes
        self.points, self.ties = as_points(numbers, self.codes, n_levels), find_ties(numbers)
        self.folds = random.permutation(self.n_rows) % FOLDS
        # Unequal weights give less evidence than their sum (Kish, 1965).
        weights = np.ones(self.n_rows) if weights is None else weights / weights.max()
        self.weights = weights * (weights.sum() / np.square(weights).sum())

    def of_columns(self, kept: Array) -> "Specimen":
        """`kept` is a mask over the numbers, and then the categories."""
        numbers, categories = np.split(kept, [self.n_numbers])
        n_levels = np.compress(categories, self.n_levels).tolist()
        some = Specimen(self.numbers[:, numbers], self.random, self.codes[:, categories], n_levels)
        some.is_related = self.is_related[kept]  # They were picked from among more.
        return some

    @cached_property
    def independence(self) -> Array:
        """For each column, the p-value of its having nothing to do with the others."""
        return chances_of_independence(self.numbers, self.codes)

    @cached_property
    def is_related(self) -> Array:
        """For each column, whether it surely has to do with another."""
        return np.asarray(self.independence * len(self.independence) < _SURELY_RELATED)

    @cached_property
    def steps(self) -> Array:
        """For each column of `points`, the widest gap that is no sign of groups.

        A common value of a column that is unrelated to all others never makes a group.
        """
        steps = np.maximum(self.ties.steps, self.ties.spans * ~self.is_related[: self.n_numbers])
        # Two levels differ in two columns.
        return np.append(steps, np.full(sum(self.n_levels), 2.0))

    @cached_property
    def floors(self) -> Array:
        """For each column of `points`, a variance that keeps a group from sitting on one value.

        It grows with the steps between values, and with the share of the commonest.
        """
        variances = (self.numbers - self.numbers[0]).var(axis=0)
        variances[variances == 0] = variances.max(initial=0) or 1
        shares = np.maximum(np.square(self.ties.shares / 2), _LEAST_VARIANCE)
        floors = shares * variances + np.square(self.ties.usual_steps / 2)
        return np.append(floors, np.full(sum(self.n_levels), _LEVEL_VARIANCE))

    @cached_property
    def axes(self) -> Array:
        """The columns themselves, or in a wide table its main axes."""
        count = min(_MOST_AXES, max(self.n_rows // _ROWS_PER_AXIS, 2))
        if self.points.shape[1] <= count:
            return np.eye(self.points.shape[1])
        centered = self.points - self.points.mean(axis=0)
        return main_axes(centered / (np.abs(centered).max() or 1), count, self.random)

    @cached_property
    def projected(self) -> Array:
        """The centred `points` along the `axes`."""
        return np.asarray((self.points - self.points.mean(axis=0)) @ self.axes)


def as_points(numbers: Array, codes: Array, n_levels: Sequence[int]) -> Array:
    ones = (column[:, None] == np.arange(n) for column, n in zip(codes.T, n_levels, strict=True))
    return np.ascontiguousarray(np.hstack([numbers, *ones]), np.float64)


def with_short_tails(numbers: Array) -> Array:
    """Far values drawn in by a logarithm, so that a few rows do not claim a cluster each."""
    middle, reach = numbers.mean(axis=0), _TAIL * numbers.std(axis=0)
    inside = numbers.clip(middle - reach, middle + reach)
    unit = np.where(reach, reach / _TAIL, 1)
    beyond = (numbers - inside) / unit
    return np.asarray(inside + np.copysign(np.log1p(np.abs(beyond)), beyond) * unit)
