"""A pass: the E step and the sums for the M step, fused on each tile while it is in the cache."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.mixture.categories import count_levels, score_levels
from centroidal.mixture.gaps import fill_gaps, find_gaps
from centroidal.mixture.model import DIAGONAL, TIED, Mixture
from centroidal.mixture.terms import MixtureTerms, sections_in_kernel
from centroidal.mixture.tile import (
    CHUNK,
    LANES,
    PITCH,
    ROWS,
    MixtureTile,
    add_moments,
    add_scatter,
    score_by_axes,
    sum_of_lanes,
    whiten,
)
from centroidal.runtime.arrays import Array, unsigned
from centroidal.runtime.exponentials import exp, log
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    add_product,
    load,
    maximum,
    splat,
    store,
    store_some,
    total,
    where,
)
from centroidal.runtime.threads import claimed


class MixtureRows(NamedTuple):
    """Read-only. An array that does not apply is empty."""

    doubles: Array  # The numbers are in one of these two, so that one kernel serves both.
    singles: Array
    levels: Array  # int32: each category's place among the levels of all columns
    weights: Array
    order: Array  # complete rows first, then the others by their pattern of gaps
    n_complete: int


class RowAnswers(NamedTuple):
    """Arrays over the rows, of which a pass fills those that are not empty."""

    labels: Array = np.empty(0, np.int64)
    confidences: Array = np.empty(0)  # the probability of that label
    log_densities: Array = np.empty(0)
    probabilities: Array = np.empty((0, 0))
    are_given: bool = False  # The labels or the probabilities are read, in place of an E step.


@inline
def _read(rows: MixtureRows, first: int, count: int, n_features: int, tile: MixtureTile) -> None:
    for lane in range(unsigned(count)):
        place = unsigned(first) + lane
        row = unsigned(rows.order[place]) if rows.order.size else place
        tile.rows[lane], tile.weights[lane] = row, rows.weights[row] if rows.weights.size else 1.0
        if rows.singles.size:
            for feature in range(unsigned(n_features)):
                tile.values[feature, lane] = rows.singles[row, feature]
        else:
            for feature in range(unsigned(n_features)):
                tile.values[feature, lane] = rows.doubles[row, feature]
    for idle in range(count, (count + LANES - 1) & -LANES):
        tile.weights[idle] = 0.0
        for column in range(n_features):
            tile.values[column, idle] = 0.0


@inline
def _score(
    tile: MixtureTile,
    count: int,
    mixture: Mixture,
    terms: MixtureTerms,
    has_gaps: bool,
    is_shared: bool,
) -> None:
    """Each component's weighted log density, of the numbers."""
    (k, d), nothing = mixture.means.shape, tile.spare[:0]
    for own in range(k):
        scores, mean = tile.scores[own], terms.means[own]
        factor = terms.factors[0 if mixture.kind == TIED else own]
        for lane in range(0, count, LANES):
            store(scores, lane, splat(terms.constants[own], LANES))
        if has_gaps:
            fill_gaps(tile, count, mixture, terms, own, nothing)
        if mixture.kind < DIAGONAL and not (is_shared and own):
            whiten(tile, count, mean, factor, nothing if is_shared else scores)
        if is_shared:
            score_by_axes(tile.work, count, terms.whitened[own], terms.ones, scores)
        elif mixture.kind >= DIAGONAL:
            score_by_axes(tile.values, count, mean, factor[0, :d], scores)


@inline
def _normalize(tile: MixtureTile, count: int, answers: RowAnswers, is_weighted: bool) -> Any:
    """From log densities to responsibilities. Gives the tile's log-likelihood."""
    scores, likelihoods = tile.scores, splat(0.0, LANES)
    for lane in range(0, count, LANES):
        best, label = load(scores, lane, LANES), splat(0.0, LANES)
        for own in range(1, scores.shape[0]):
            score = load(scores, own * PITCH + lane, LANES)
            label, best = where(score > best, float(own), label), maximum(score, best)
        sums = splat(0.0, LANES)
        for at in range(lane, scores.size, PITCH):
            ratios = exp(load(scores, at, LANES) - best)
            store(scores, at, ratios)
            sums += ratios
        weights, densities = load(tile.weights, lane, LANES), best + log(sums)
        likelihoods = add_product(likelihoods, weights, densities)
        highest = (weights if is_weighted else splat(1.0, LANES)) / sums
        for at in range(lane, scores.size, PITCH):
            store(scores, at, load(scores, at, LANES) * highest)
        store(tile.densities, lane, densities)
        if answers.labels.size:
            store(tile.spare, 0, label)
            for at in range(min(LANES, count - lane)):
                answers.labels[tile.rows[lane + at]] = tile.spare[at]
        if answers.confidences.size:
            store(tile.spare, 0, highest)
            for at in range(min(LANES, count - lane)):
                answers.confidences[tile.rows[lane + at]] = tile.spare[at]
    for at in range(count if answers.log_densities.size else 0):
        answers.log_densities[tile.rows[at]] = tile.densities[at]
    for at in range(count if answers.probabilities.size else 0):
        for own in range(scores.shape[0]):
            answers.probabilities[tile.rows[at], own] = scores[own, at]
    return total(likelihoods)


@inline
def _take_given(tile: MixtureTile, count: int, given: RowAnswers) -> None:
    for at in range(0, tile.scores.size, CHUNK):
        store(tile.scores, at, splat(0.0, CHUNK))
    for lane in range(count):
        row = tile.rows[lane]
        if not given.labels.size:
            for own in range(tile.scores.shape[0]):
                tile.scores[own, lane] = given.probabilities[row, own] * tile.weights[lane]
        elif given.labels[row] >= 0:
            tile.scores[given.labels[row], lane] = tile.weights[lane]
        else:
            tile.weights[lane] = 0.0


@inline
def _add_sums(
    tile: MixtureTile,
    count: int,
    mixture: Mixture,
    terms: MixtureTerms,
    has_gaps: bool,
    is_shared: bool,
    totals: Array,
) -> None:
    (k, d), width = mixture.means.shape, terms.means.shape[1]
    firsts_at, seconds_at, _, each, _ = sections_in_kernel(mixture)
    for own in range(k):
        shares, mean = tile.scores[own], terms.means[own]
        mass = sum_of_lanes(shares, count)
        totals[1 + own] += mass
        firsts = totals[firsts_at + own * width :][:d]
        seconds = totals[seconds_at + (0 if mixture.kind == TIED else own * each) :][:each]
        if has_gaps and mass:
            fill_gaps(tile, count, mixture, terms, own, seconds)
        if mass and (is_shared or mixture.kind >= DIAGONAL):
            add_moments(tile, count, mean, shares, firsts, seconds[: 0 if is_shared else d])
        if is_shared:  # One scatter of all rows, about the first mean.
            shares, firsts = tile.weights, tile.spare[:d]
        if own == 0 if is_shared else mass > 0 and mixture.kind < DIAGONAL:
            add_scatter(tile, count, mean, shares, firsts, seconds)


@inline
def _recenter(mixture: Mixture, terms: MixtureTerms, totals: Array) -> None:
    """From the scatter about the first mean to the summed scatter about each component's own."""
    (k, d), means, width = mixture.means.shape, terms.means, terms.means.shape[1]
    firsts_at, seconds_at, _, _, _ = sections_in_kernel(mixture)
    for own in range(1, k):
        firsts = totals[firsts_at + own * width :]
        for row in range(d):
            apart = means[own, row] - means[0, row]
            moment = firsts[row] + totals[1 + own] * apart
            for left in range(row & -CHUNK, width, CHUNK):
                at = seconds_at + row * width + left
                across = load(means, own * width + left, CHUNK) - load(means, left, CHUNK)
                between = add_product(across * moment, load(firsts, left, CHUNK), apart)
                store(totals, at, load(totals, at, CHUNK) - between)


@kernel
def run_pass(
    queue: Array,
    rows: MixtureRows,
    bounds: Array,
    mixture: Mixture,
    terms: MixtureTerms,
    may_share: bool,
    tile: MixtureTile,
    answers: RowAnswers,
    sums: Array,
) -> None:
    """Each part of the rows, between two `bounds`, has a row of `sums`, and gaps or none.

    A row of one number takes only the log-likelihood.
    """
    d, has_levels, is_fitting = mixture.means.shape[1], rows.levels.size > 0, sums.shape[1] > 1
    for part in claimed(queue):
        totals, has_gaps = sums[part], bounds[part] >= rows.n_complete
        is_shared = may_share and not has_gaps
        for at in range(0, totals.size, CHUNK):
            store_some(totals, at, totals.size - at, splat(0.0, CHUNK))
        for first in range(bounds[part], bounds[part + 1], ROWS):
            count = min(ROWS, bounds[part + 1] - first)
            _read(rows, first, count, d, tile)
            if has_gaps:
                find_gaps(tile, count, d)
            if answers.are_given:
                _take_given(tile, count, answers)
            else:
                _score(tile, count, mixture, terms, has_gaps, is_shared)
                if has_levels:
                    score_levels(tile, count, rows.levels, terms.log_probabilities)
                totals[0] += _normalize(tile, count, answers, is_fitting)
            if is_fitting:
                _add_sums(tile, count, mixture, terms, has_gaps, is_shared, totals)
                if has_levels:
                    count_levels(tile, count, rows.levels, totals[sections_in_kernel(mixture)[2] :])
        if is_fitting and is_shared:
            _recenter(mixture, terms, totals)
