"""A mixture in the form that a pass reads, and the layout of the totals that a pass gives."""

import math
from typing import Any, NamedTuple

import numpy as np

from centroidal.mixture.model import DIAGONAL, TIED, Mixture
from centroidal.mixture.tile import CHUNK
from centroidal.runtime.arrays import Array, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import add_product, load, splat, total

HALF_LOG_TAU = math.log(math.tau) / 2

# Squared deviations between tied means, up to which the total scatter keeps ten digits of theirs.
_NEAR = 1e5


class MixtureTerms(NamedTuple):
    """Features and components are padded with zeros to a multiple of `CHUNK`."""

    constants: Array  # each component's log weight and log normaliser
    means: Array
    factors: Array
    precisions: Array  # only for rows with gaps, under full or tied covariances
    whitened: Array  # under a tied covariance, the means less the first, times the factor
    ones: Array
    log_probabilities: Array  # (levels + 1, components); the last row, of zeros, is for a gap


def empty_terms(mixture: Mixture, has_gaps: bool) -> MixtureTerms:
    (k, d), (n_matrices, height, _) = mixture.means.shape, mixture.factors.shape
    width = round_up(d, CHUNK)
    return MixtureTerms(
        np.empty(k),
        np.zeros((k, width)),
        np.zeros((n_matrices, height, width)),
        np.zeros((n_matrices * (has_gaps and mixture.kind <= TIED), height, width)),
        np.zeros((k, width)),
        np.ones(d),
        np.zeros((mixture.probabilities.shape[1] + 1, round_up(k, CHUNK))),
    )


def sections(mixture: Mixture) -> tuple[int, int, int, int, int]:
    """Totals are one array, so that merging is adding. Gives its places, and two strides.

    It holds the log-likelihood, the components' weights, their summed deviations from the present
    means, the products of those, and the weight of each level in each component.
    """
    k, d = mixture.means.shape
    width, padded_k = (d + CHUNK - 1) & -CHUNK, (k + CHUNK - 1) & -CHUNK
    firsts = 1 + k
    seconds, each = firsts + k * width, width * (width if mixture.kind < DIAGONAL else 1)
    counts = seconds + each * mixture.factors.shape[0]
    return firsts, seconds, counts, each, padded_k


sections_in_kernel = inline(sections)


@kernel
def fill_terms(mixture: Mixture, terms: MixtureTerms) -> Any:
    """Gives whether one whitening and one scatter can serve all components."""
    (k, d), factors, is_diagonal = mixture.means.shape, terms.factors, mixture.kind >= DIAGONAL
    height, width = factors.shape[1], factors.shape[2]
    for matrix in range(factors.shape[0]):
        for row in range(height):
            for column in range(row, d):
                factors[matrix, row, column] = mixture.factors[matrix, row, column]
    for matrix in range(terms.precisions.shape[0]):
        factor = factors[matrix]
        for row in range(d):
            for column in range(row + 1):
                products = splat(0.0, CHUNK)
                for at in range(row & -CHUNK, width, CHUNK):
                    own = load(factor, row * width + at, CHUNK)
                    products = add_product(products, own, load(factor, column * width + at, CHUNK))
                terms.precisions[matrix, row, column] = total(products)
                terms.precisions[matrix, column, row] = total(products)
    normalizer, is_shared = 0.0, mixture.kind == TIED
    for component in range(k):
        if component < factors.shape[0]:
            normalizer = -d * HALF_LOG_TAU
            for feature in range(d):
                normalizer += math.log(factors[component, 0 if is_diagonal else feature, feature])
        terms.constants[component] = normalizer + math.log(mixture.weights[component])
        for level in range(mixture.probabilities.shape[1]):
            chance = mixture.probabilities[component, level]
            terms.log_probabilities[level, component] = math.log(chance)
        for feature in range(d):
            terms.means[component, feature] = mixture.means[component, feature]
            if mixture.kind == TIED:
                whitened = 0.0
                for row in range(feature + 1):
                    apart = mixture.means[component, row] - mixture.means[0, row]
                    whitened += apart * factors[0, row, feature]
                terms.whitened[component, feature] = whitened
                is_shared &= whitened * whitened < _NEAR
    return is_shared
