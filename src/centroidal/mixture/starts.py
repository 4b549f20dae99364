"""Where EM starts: from a grouping of the rows, which k-means may supply."""

import numpy as np

from centroidal.mixture.em import EMRules
from centroidal.mixture.expectation import RowAnswers
from centroidal.mixture.maximization import maximize
from centroidal.mixture.model import Mixture, uncorrelated
from centroidal.mixture.sample import Sample
from centroidal.mixture.spread import Spread, around
from centroidal.runtime.arrays import Array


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
