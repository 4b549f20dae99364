"""Where EM starts: from a grouping of the rows, which k-means may supply."""

import numpy as np

from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.mixture.em import EMRules
from centroidal.mixture.expectation import RowAnswers
from centroidal.mixture.maximization import maximize
from centroidal.mixture.model import Mixture, uncorrelated
from centroidal.mixture.sample import Sample
from centroidal.mixture.spread import Spread, around
from centroidal.partition.descent import Descent
from centroidal.partition.lloyd import LloydRules, lloyd
from centroidal.partition.search.improve import EFFORTS, improve
from centroidal.partition.seeding.plus_plus import kmeans_plus_plus
from centroidal.runtime.arrays import Array

_FARTHEST = 1e50  # scales


def from_groups(
    sample: Sample, groups: Array, k: int, kind: int, rules: EMRules, spread: Spread
) -> Mixture:
    """One M step from labels below k (-1 for none), or from a probability for each component."""
    if groups.ndim == 1:
        given = RowAnswers(labels=groups.astype(np.int64), are_given=True)
    else:
        given = RowAnswers(probabilities=np.array(groups, np.float64, order="C"), are_given=True)
    # The first pass finds the means, about which the second takes its sums.
    rough = around(sample, k, spread.middle, spread.variances)
    rough = uncorrelated(kind, maximize(sample.totals(rough, given), rough, spread.floors, 0))
    # A level that a group lacks must stay possible.
    pseudo_count = max(rules.pseudo_count, sample.mass / sample.n_counted)
    return maximize(sample.totals(rough, given), rough, rules.floors, pseudo_count)


def as_points(sample: Sample, spread: Spread, by_feature: bool) -> Array:
    """The rows as k-means can take them: gaps at the middle, and a column for each level.

    Numbers are each in their own scale, or else all in the largest.
    """
    d, n_levels = sample.n_features, int(sample.level_starts[-1])
    points = np.zeros((sample.n_rows, d + n_levels + bool(n_levels)))
    numbers = np.subtract(sample.numbers, spread.middle, out=points[:, :d])
    numbers.clip(-_FARTHEST * spread.scales, _FARTHEST * spread.scales, out=numbers)
    numbers /= spread.scales if by_feature else spread.scales.max(initial=0)
    if sample.has_gaps:
        numbers[np.isnan(numbers)] = 0
    if n_levels:
        np.put_along_axis(points, d + sample.rows.levels, 1, axis=1)
        points[:, -1] = 0  # Gaps were marked here.
    return points


class Groupings:
    """Labels for a sample's rows, by k-means on `points`."""

    def __init__(self, sample: Sample, points: Array, k: int) -> None:
        self.points, self._k = points, k
        rows = check_rows(points, sample.team)._replace(weights=sample.rows.weights)
        self.packing = Packing(rows, sample.team)
        self._descent = Descent(self.packing, k)

    def draw(
        self, random: np.random.RandomState, max_iter: int = 300, searches: bool = False
    ) -> Array:
        """From a new seeding."""
        seeds = kmeans_plus_plus(self.packing, self._k, random)
        run = lloyd(self._descent.source, seeds, LloydRules(max_iter))
        if searches:
            improve(self._descent, run, EFFORTS["auto"], random)
        return self._descent.source.public_labels()
