"""The M step: from a pass's totals to the next mixture."""

import math
from typing import Any

import numpy as np

from centroidal.mixture.model import DIAGONAL, SPHERICAL, TIED, Mixture
from centroidal.mixture.terms import sections_in_kernel
from centroidal.mixture.tile import CHUNK
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import Pinned, inline, kernel
from centroidal.runtime.simd import add_product, folded, load, load_some, splat, store_some, total

_BULK = 4 * CHUNK
_LEAST_SHARE = 1e-200  # A component or a level that has less could never win a row back.
_ROUNDING = 1e-13  # of a variance; a floor below this would vanish in the sum


class CollapseError(ValueError):
    """Only a floor of zero lets this happen."""


@inline
def _dot(left: Array, right: Array, count: int) -> Any:
    bulk, many = count & -_BULK, splat(0.0, _BULK)
    for at in range(0, bulk, _BULK):
        many = add_product(many, load(left, at, _BULK), load(right, at, _BULK))
    products = folded(folded(many))
    for at in range(bulk, count, CHUNK):
        some = load_some(left, at, count - at, CHUNK)
        products = add_product(products, some, load_some(right, at, count - at, CHUNK))
    return total(products)


@inline
def _factorize(covariance: Array, floors: Array, factor: Array) -> Any:
    """The transposed inverse of the Cholesky factor. Gives whether there is one."""
    d = floors.size
    for row in range(d):
        for column in range(row):
            rest = covariance[row, column] - _dot(factor[row], factor[column], column)
            factor[row, column] = rest * factor[column, column]
        # No pivot is below the floor, but for rounding.
        pivot = max(covariance[row, row] - _dot(factor[row], factor[row], row), floors[row])
        if not pivot > 0:
            return False
        factor[row, row] = 1 / math.sqrt(pivot)
    # The inverse fills the upper triangle, and each row of the lower is cleared once it is used.
    for row in range(d):
        for column in range(row):
            known = _dot(factor[row, column:], factor[column, column:], row - column)
            factor[column, row] = -known * factor[row, row]
        for at in range(0, row, CHUNK):
            store_some(factor[row], at, row - at, splat(0.0, CHUNK))
    return True


@inline
def _floored(variance: float, floor: float) -> Any:
    return max(variance, 0.0) + (max(floor, _ROUNDING * variance) if floor else 0.0)


@inline
def _update_levels(counts: Array, stride: int, pseudo_count: float, new: Mixture) -> None:
    for own in range(new.weights.size):
        for column in range(new.level_starts.size - 1):
            first, end = new.level_starts[column], new.level_starts[column + 1]
            mass = 0.0
            for level in range(first, end):
                mass += counts[level * stride + own] + pseudo_count
            for level in range(first, end):
                count = counts[level * stride + own] + pseudo_count
                share = count / mass if mass else 1 / (end - first)
                new.probabilities[own, level] = max(share, _LEAST_SHARE)


@kernel
def _update(totals: Array, old: Mixture, floors: Array, pseudo_count: float, new: Mixture) -> Any:
    (k, d), is_tied = old.means.shape, old.kind == TIED
    firsts_at, seconds_at, counts_at, each, stride = sections_in_kernel(old)
    width, whole = (seconds_at - firsts_at) // k, 0.0
    for own in range(k):
        whole += totals[1 + own]
    _update_levels(totals[counts_at:], stride, pseudo_count, new)
    for own in range(k):
        mass = max(totals[1 + own], _LEAST_SHARE * whole)
        new.weights[own] = mass / whole
        firsts, matrix = totals[firsts_at + own * width :], 0 if is_tied else own
        seconds, covariance = totals[seconds_at + matrix * each :], new.covariances[matrix]
        divisor, pooled = whole if is_tied else mass, 0.0
        for row in range(d):
            shift = firsts[row] / mass
            new.means[own, row] = old.means[own, row] + shift
            if old.kind >= DIAGONAL:
                covariance[0, row] = _floored(seconds[row] / mass - shift * shift, floors[row])
                pooled += covariance[0, row] / d
                continue
            for column in range(row, d):
                if own == matrix:
                    covariance[row, column] = seconds[row * width + column] / divisor
                covariance[row, column] -= shift * (firsts[column] / divisor)
        if old.kind >= DIAGONAL:
            for row in range(d):
                covariance[0, row] = pooled if old.kind == SPHERICAL else covariance[0, row]
                if not covariance[0, row] > 0:
                    return False
                new.factors[own, 0, row] = 1 / math.sqrt(covariance[0, row])
        elif own == k - 1 or not is_tied:
            for row in range(d):
                covariance[row, row] = _floored(covariance[row, row], floors[row])
                for column in range(row):
                    covariance[row, column] = covariance[column, row]
            if not _factorize(covariance, floors, new.factors[matrix]):
                return False
    return True


_pinned = Pinned(_update)


def maximize(totals: Array, old: Mixture, floors: Array, pseudo_count: float) -> Mixture:
    """The most likely mixture, given the totals of a pass with `old`."""
    kind, weights, means, covariances, _, probabilities, level_starts = old
    empty, shape = np.empty, covariances.shape
    new = Mixture(
        kind,
        empty(weights.shape),
        empty(means.shape),
        empty(shape),
        empty(shape),
        empty(probabilities.shape),
        level_starts,
    )
    if not _pinned.call(totals, old, floors, float(pseudo_count), new):
        raise CollapseError(
            "Fitting the mixture model failed because some components have ill-defined empirical "
            "covariance: their rows do not vary in every direction. Raise reg_covar, or leave it "
            "at its default."
        )
    return new
