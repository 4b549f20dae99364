"""Missing numbers, integrated out (Ghahramani and Jordan, 1994).

With its gaps at their conditional means, a row is as far from a Gaussian's mean as its other
features are under their marginal. So the gaps are filled for each component in turn, and the usual
arithmetic follows. What remains depends on the precision's block among the gaps: its determinant
corrects the density, and its inverse, the conditional covariance, adds to the scatter.
"""

import math
from typing import Any

from centroidal.mixture.model import DIAGONAL, TIED, Mixture
from centroidal.mixture.terms import HALF_LOG_TAU, MixtureTerms
from centroidal.mixture.tile import CHUNK, MixtureTile
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import add_product, load, splat, total, where


@inline
def find_gaps(tile: MixtureTile, count: int, n_features: int) -> None:
    for lane in range(count):
        n_gaps = 0
        for feature in range(n_features):
            value = tile.by_row[lane, feature] = tile.values[feature, lane]
            if math.isnan(value):
                n_gaps += 1
                tile.gaps[lane, n_gaps], tile.values[feature, lane] = feature, 0.0
        tile.gaps[lane, 0] = n_gaps


@inline
def _is_same_pattern(gaps: Array, lane: int, other: int) -> Any:
    is_same = other >= 0
    for at in range(1 + gaps[lane, 0]):
        is_same &= gaps[lane, at] == gaps[max(other, 0), at]
    return is_same


@inline
def _invert_block(precision: Array, covariance: Array, gaps: Array, inverse: Array) -> Any:
    """By Gauss-Jordan elimination. Gives the log of the block's determinant."""
    log_determinant, size = 0.0, gaps.size
    for row in range(size):
        for column in range(size):
            inverse[row, column] = precision[gaps[row], gaps[column]]
    for step in range(size):
        # Knowing other features never adds variance, but rounding might.
        variance = min(1 / max(inverse[step, step], 0.0), covariance[gaps[step], gaps[step]])
        log_determinant -= math.log(variance)
        inverse[step, step] = 1.0
        for column in range(size):
            inverse[step, column] *= variance
        for row in range(size):
            if row != step:
                multiple, inverse[row, step] = inverse[row, step], 0.0
                for column in range(size):
                    inverse[row, column] -= multiple * inverse[step, column]
    return log_determinant


@inline
def _pull(tile: MixtureTile, lane: int, mean: Array, precisions: Array) -> Any:
    """A row of the precision times the deviations of the features that are present."""
    products = splat(0.0, CHUNK)
    for at in range(0, mean.size, CHUNK):
        deviations = load(tile.by_row, lane * mean.size + at, CHUNK) - load(mean, at, CHUNK)
        present = where(deviations <= math.inf, deviations, 0.0)
        products = add_product(products, present, load(precisions, at, CHUNK))
    return total(products)


@inline
def fill_gaps(
    tile: MixtureTile, count: int, mixture: Mixture, terms: MixtureTerms, own: int, seconds: Array
) -> None:
    """Fill for one component. Add to `seconds`, or if that is empty correct the scores."""
    mean, scores, matrix = terms.means[own], tile.scores[own], 0 if mixture.kind == TIED else own
    inverted, correction = -1, 0.0
    for lane in range(count):
        if seconds.size and scores[lane] == 0:
            continue
        gaps = tile.gaps[lane, 1 : 1 + tile.gaps[lane, 0]]
        is_new = not _is_same_pattern(tile.gaps, lane, inverted)
        if is_new:
            inverted, correction = lane, gaps.size * HALF_LOG_TAU
        if mixture.kind >= DIAGONAL:
            for feature in gaps:
                tile.values[feature, lane] = mean[feature]
                if seconds.size:
                    seconds[feature] += scores[lane] * mixture.covariances[own, 0, feature]
                elif is_new:
                    correction -= math.log(terms.factors[own, 0, feature])
        else:
            precision, covariance = terms.precisions[matrix], mixture.covariances[matrix]
            if is_new:
                correction -= _invert_block(precision, covariance, gaps, tile.inverse) / 2
            for at in range(gaps.size):
                tile.spare[at] = _pull(tile, lane, mean, precision[gaps[at]])
            for row in range(gaps.size):
                shift = 0.0
                for column in range(gaps.size):
                    shift += tile.inverse[row, column] * tile.spare[column]
                    if seconds.size:
                        place = gaps[row] * mean.size + gaps[column]
                        seconds[place] += scores[lane] * tile.inverse[row, column]
                tile.values[gaps[row], lane] = mean[gaps[row]] - shift
        if not seconds.size:
            scores[lane] += correction
