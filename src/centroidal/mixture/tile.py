"""A tile of rows, a row to a SIMD lane, and the Gaussian arithmetic on it.

A nearby point is subtracted from the rows before any product, so an offset costs no digits.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import add_product, load, load_runs, minimum, splat, sqrt, store, total

ROWS = 128
PITCH = ROWS + 8  # With a power of two, a lane's features would share a few sets of the cache.
LANES = STRIP // 2  # rows that are worked on at once
CHUNK = 8  # features or components that are read at once; their arrays are padded to it

_BLOCK = 4  # features whose sums stay in registers together
_RUN = max(LANES // _BLOCK, 4)
_RUNS = _BLOCK * _RUN
_FARTHEST = 1e300  # A squared distance that overflows would leave its row in no component.


class MixtureTile(NamedTuple):
    """What one thread works in."""

    values: Array  # (features, PITCH)
    work: Array  # the same shape: whitened rows, or weighted deviations
    scores: Array  # (components, PITCH): log densities, and then weighted responsibilities
    weights: Array
    densities: Array  # each row's log density; later the square root of its share
    by_row: Array  # (ROWS, features), with NaN; only for rows with gaps
    by_component: Array  # (ROWS, components); only for categories
    inverse: Array  # the covariance of a row's gaps, given its other features
    spare: Array
    rows: Array  # which row each lane holds
    gaps: Array  # (ROWS, 1 + features): their number, then the features


def empty_tile(k: int, n_features: int, has_gaps: bool) -> MixtureTile:
    width, gappy = round_up(n_features, CHUNK), int(has_gaps)
    lanes = aligned((2 * width + k + 2, PITCH), np.float64)
    lanes.fill(0)
    return MixtureTile(
        lanes[:width],
        lanes[width : 2 * width],
        lanes[2 * width : -2],
        lanes[-2],
        lanes[-1],
        np.zeros((ROWS * gappy, width)),
        np.zeros((ROWS, round_up(k, CHUNK))),
        np.empty((n_features * gappy, n_features)),
        np.empty(max(_RUNS, n_features)),
        np.empty(ROWS, np.int64),
        np.empty((ROWS * gappy, 1 + n_features), np.int64),
    )


@inline
def _lower_scores(scores: Array, at: int, squares: Any) -> None:
    store(scores, at, add_product(load(scores, at, LANES), minimum(squares, _FARTHEST), -0.5))


@inline
def whiten(tile: MixtureTile, count: int, center: Array, factor: Array, scores: Array) -> None:
    """Multiply the deviations by a triangular factor, into `work` or else into the scores."""
    n_features = factor.shape[0]
    for lane in range(0, count, LANES):
        squares = splat(0.0, LANES)
        for first in range(0, n_features, _BLOCK):
            a = b = c = d = splat(0.0, LANES)
            for feature in range(min(first + _BLOCK, n_features)):
                deviations = load(tile.values, feature * PITCH + lane, LANES) - center[feature]
                a = add_product(a, deviations, factor[feature, first])
                b = add_product(b, deviations, factor[feature, first + 1])
                c = add_product(c, deviations, factor[feature, first + 2])
                d = add_product(d, deviations, factor[feature, first + 3])
            if scores.size:
                squares = add_product(add_product(squares, a, a), b, b)
                squares = add_product(add_product(squares, c, c), d, d)
            else:
                store(tile.work, first * PITCH + lane, a)
                store(tile.work, (first + 1) * PITCH + lane, b)
                store(tile.work, (first + 2) * PITCH + lane, c)
                store(tile.work, (first + 3) * PITCH + lane, d)
        if scores.size:
            _lower_scores(scores, lane, squares)


@inline
def score_by_axes(values: Array, count: int, center: Array, scales: Array, scores: Array) -> None:
    """Lower the scores by half the squared distance, where features are independent."""
    for lane in range(0, count, LANES):
        squares = splat(0.0, LANES)
        for feature in range(scales.size):
            apart = (load(values, feature * PITCH + lane, LANES) - center[feature]) * scales[
                feature
            ]
            squares = add_product(squares, apart, apart)
        _lower_scores(scores, lane, squares)


@inline
def sum_of_lanes(values: Array, count: int) -> Any:
    sums = splat(0.0, LANES)
    for lane in range(0, count, LANES):
        sums += load(values, lane, LANES)
    return total(sums)


@inline
def add_moments(
    tile: MixtureTile, count: int, center: Array, shares: Array, firsts: Array, seconds: Array
) -> None:
    """Add each feature's weighted deviations, and their squares unless `seconds` is empty."""
    for feature in range(firsts.size):
        first = second = splat(0.0, LANES)
        for lane in range(0, count, LANES):
            deviations = load(tile.values, feature * PITCH + lane, LANES) - center[feature]
            weighted = deviations * load(shares, lane, LANES)
            first += weighted
            second = add_product(second, weighted, deviations)
        firsts[feature] += total(first)
        if seconds.size:
            seconds[feature] += total(second)


@inline
def _add_runs(spare: Array, sums: Any, target: Array, at: int) -> None:
    store(spare, 0, sums)
    for run in range(_BLOCK):
        target[at + run] += total(load(spare, run * _RUN, _RUN))


@inline
def add_scatter(
    tile: MixtureTile, count: int, center: Array, shares: Array, firsts: Array, scatter: Array
) -> None:
    """Add the weighted deviations, and their products to the upper triangle of a padded matrix."""
    n_features, width, work, roots = firsts.size, center.size, tile.work, tile.densities
    for lane in range(0, count, LANES):
        store(roots, lane, sqrt(load(shares, lane, LANES)))
    for feature in range(n_features):
        first = splat(0.0, LANES)
        for lane in range(0, count, LANES):
            at, root = feature * PITCH + lane, load(roots, lane, LANES)
            weighted = (load(tile.values, at, LANES) - center[feature]) * root
            store(work, at, weighted)
            first = add_product(first, weighted, root)
        firsts[feature] += total(first)
    for top in range(0, n_features, _BLOCK):
        for left in range(top, n_features, _BLOCK):
            a = b = c = d = splat(0.0, _RUNS)
            for at in range(top * PITCH, top * PITCH + count, _RUN):
                across = load_runs(work, at + (left - top) * PITCH, _RUN, PITCH, _RUNS)
                a = add_product(a, across, load_runs(work, at, _RUN, 0, _RUNS))
                b = add_product(b, across, load_runs(work, at + PITCH, _RUN, 0, _RUNS))
                c = add_product(c, across, load_runs(work, at + 2 * PITCH, _RUN, 0, _RUNS))
                d = add_product(d, across, load_runs(work, at + 3 * PITCH, _RUN, 0, _RUNS))
            _add_runs(tile.spare, a, scatter, top * width + left)
            _add_runs(tile.spare, b, scatter, (top + 1) * width + left)
            _add_runs(tile.spare, c, scatter, (top + 2) * width + left)
            _add_runs(tile.spare, d, scatter, (top + 3) * width + left)
