"""How far each feature spreads, and so how narrow a component may be."""

from typing import NamedTuple

import numpy as np

from centroidal.mixture.model import DIAGONAL, Mixture
from centroidal.mixture.sample import Sample
from centroidal.mixture.terms import sections
from centroidal.runtime.arrays import Array

_SHARE = 1e-6  # On standardised features, this is scikit-learn's floor.
_MOST_SORTED = 1024  # rows
_LEAST_FLOOR, _ROUNDING = 1e-300, 1e-15


class Spread(NamedTuple):
    """Arrays over the features."""

    middle: Array  # one of its values
    variances: Array  # positive: a constant feature has the least of the others
    scales: Array  # the deviation, or the range without its empty stretches if that is less
    floors: Array  # a millionth of the squared scale
    steps: Array  # between neighbouring values, typically; zero for a constant

    @property
    def rounding_floors(self) -> Array:
        """With the variance of rounding to the steps, so that no component can sit on one value."""
        return np.asarray(np.maximum(self.floors, self.steps**2 / 12))


def around(sample: Sample, k: int, middle: Array, variances: Array) -> Mixture:
    """Equal diagonal components. Sums can be taken about them, and gaps filled from them."""
    variances = np.repeat(variances[None, None], k, axis=0)
    scales = np.where(variances > 0, variances, 1) ** -0.5
    chances, means = np.ones((k, sample.level_starts[-1])), np.repeat(middle[None], k, axis=0)
    return Mixture(
        DIAGONAL, np.full(k, 1 / k), means, variances, scales, chances, sample.level_starts
    )


def _median_of_first(ordered: Array, counts: Array) -> Array:
    """Of the first `counts` entries in each row, or zero if there are none."""
    return np.where(counts > 0, ordered[np.arange(len(ordered)), counts // 2], 0.0)


def measure_spread(sample: Sample) -> Spread:
    d, some = sample.n_features, sample.numbers
    step = sample.n_counted // _MOST_SORTED + 1
    some = some[np.flatnonzero(sample.weights)[::step]] if sample.weights.size else some[::step]
    ordered = np.full((d, len(some) + 1), np.nan)
    ordered[:, :-1] = some.T
    ordered.sort()
    middle = _median_of_first(ordered, (ordered == ordered).sum(axis=1))
    steps = ordered[:, 1:] - ordered[:, :-1]
    steps[steps == 0] = np.nan
    steps.sort()
    n_steps = (steps == steps).sum(axis=1)
    steps = _median_of_first(steps, n_steps)

    whole = around(sample, 1, middle, np.zeros(d))
    moments, (firsts, seconds, *_) = sample.totals(whole) / sample.mass, sections(whole)
    variances = moments[seconds : seconds + d] - moments[firsts : firsts + d] ** 2
    varies = variances > 0
    usual = np.where(n_steps > 0, np.minimum((steps * n_steps) ** 2, variances), variances)
    if not varies.all():
        least = usual[varies].min() if varies.any() else 1.0
        variances, usual = np.where(varies, variances, least), np.where(varies, usual, least)
    floors = np.maximum(_SHARE * usual, (_ROUNDING * middle * varies) ** 2 + _LEAST_FLOOR)
    return Spread(middle, variances, np.sqrt(usual), floors, steps)
