"""Whether clusters are real: fewer rows lie between them than on either side.

Each pair of clusters is viewed along its discriminant (Fisher, 1936), where the rows' histogram is
smoothed and searched for a dip, much as in ISO-SPLIT (Magland and Barnett, 2015). Skew, heavy tails
and correlation make no dip. A search can find one in any noise, so the test that counts is on rows
that the clustering has not seen.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.selection.agreement import adjusted_rand_index, overlaps
from centroidal.selection.specimen import FOLDS, Specimen

CLEAR = 3.0  # the depth of a valley that chance rarely makes, in standard errors

# Lengths are shares of the way from one cluster's mean to the other's.
_BANDWIDTH, _BINS_PER_WAY, _BINS = 0.11, 32, 128
_FIRST, _LAST = 40, 88  # the bins searched: from a quarter before one mean to as far past the other
_POISSON = (2 * 2**0.5) ** 0.5  # from a difference of smoothed counts' roots to standard errors
_COLUMN_BANDWIDTHS = (0.2, 0.05)  # of a column's standard deviation
_SURE = 4.0  # standard errors, for a valley anywhere in any column
_LIKELY_RELATED = 0.04  # a p-value
_NECK, _RUNNERS_UP = 0.18, 3  # This widens the face between hexagons to their full width.
_FAR = 6  # standard deviations
_SHALLOW = 0.9  # A dip that keeps this share of its rim is none, however many rows show it.

Refit: TypeAlias = Callable[[int], Array]  # labels for the rows outside a fold, from those alone


class Discriminants(NamedTuple):
    """Linear scores for each cluster: the rule for Gaussians with one shared covariance."""

    slopes: Array
    offsets: Array
    apart: Array  # squared Mahalanobis distances between the means

    def scores(self, points: Array) -> Array:
        return np.asarray(points @ self.slopes.T + self.offsets)


class CrossCheck(NamedTuple):
    depths: Array  # on held-out rows: each cluster's shallowest valley
    deepest: float  # of those
    stability: float  # the mean adjusted Rand index of the refits


def discriminants(specimen: Specimen, labels: Array, k: int, rows: Array | slice) -> Discriminants:
    points, weights, axes = specimen.projected[rows], specimen.weights[rows], specimen.axes
    members = (labels == np.arange(k)[:, None]) * weights
    masses, (n_rows, n_axes) = members.sum(axis=1), points.shape
    means = members @ points / np.where(masses, masses, 1)[:, None]
    gaps = points - means[labels]
    within = (gaps.T * weights) @ gaps / weights.sum() + (axes.T * specimen.floors) @ axes
    # The fewer the rows, the less the correlations can be trusted.
    within[np.diag_indices(n_axes)] *= 1 + n_axes / n_rows
    slopes = np.linalg.solve(within, means.T).T
    products = means @ slopes.T
    own = products.diagonal()
    apart = np.maximum(own[:, None] + own - 2 * products, 1e-12)
    offsets = np.where(masses, -own / 2, -1e300)
    return Discriminants(slopes, offsets, apart)


def dips(histograms: Array, bandwidths: Array, searched: slice = slice(None)) -> Array:
    """The depth of each histogram's deepest valley, under a Gaussian kernel so many bins wide."""
    frequencies = 2 * np.pi * np.fft.rfftfreq(histograms.shape[1])
    kernels = np.exp(-np.square(bandwidths[:, None] * frequencies) / 2)
    smooth = np.fft.irfft(np.fft.rfft(histograms) * kernels)[:, searched].clip(0)
    counts = smooth * (np.sqrt(2 * np.pi) * bandwidths[:, None])
    left, right = (np.maximum.accumulate(counts[:, ::way], axis=1)[:, ::way] for way in (1, -1))
    rims = np.minimum(left, right)
    depths = np.sqrt(rims + 3 / 8) - np.sqrt(counts + 3 / 8)  # Anscombe (1948)
    return np.asarray(_POISSON * np.where(counts < _SHALLOW * rims, depths, 0).max(axis=1))


def structured_columns(specimen: Specimen) -> Array:
    """Those that depend on another, or have a valley of their own. The rest can hold no groups.

    Slight dependence counts only in a table that has some sure sign.
    """
    is_structured = specimen.is_related.copy()
    for column in np.flatnonzero(~is_structured[: specimen.n_numbers]):
        values = specimen.numbers[:, column] - specimen.numbers[0, column]
        if width := values.std() / _BINS_PER_WAY:
            # So many bins leave the ends empty, where the smoothing wraps around.
            places, half = (values - values.mean()) / width, 4 * _BINS
            counts = np.histogram(places, 2 * half, (-half, half), weights=specimen.weights)[0]
            least = specimen.steps[column] / 2 / width
            bandwidths = np.maximum(_BINS_PER_WAY * np.array(_COLUMN_BANDWIDTHS), least)
            is_structured[column] = dips(np.array([counts, counts]), bandwidths).max() >= _SURE
    return np.asarray(
        is_structured | (is_structured.any() & (specimen.independence < _LIKELY_RELATED))
    )


def _largest_steps(specimen: Specimen, slopes: Array) -> Array:
    """By pair: the most that one step of one column moves a row along the discriminant."""
    stepped = np.flatnonzero(specimen.steps)
    moves = slopes @ specimen.axes[stepped].T * specimen.steps[stepped]
    return np.array([np.abs(moves - own).max(axis=1, initial=0) for own in moves])


def _rows_by_pair(scores: Array, labels: Array, apart: Array) -> Array:
    """Rows, each with a pair of clusters that it counts for: its own, and any other.

    Two cells among many narrow towards their shared face, and that neck would pass for a valley. So
    the rows of other cells that lie close to the face count too.
    """
    n_rows, k = scores.shape
    rows, ranked = np.arange(n_rows), np.argsort(-scores, axis=1)[:, : _RUNNERS_UP + 1].T
    found = [np.array([rows.repeat(k), labels.repeat(k), np.tile(np.arange(k), n_rows)])]
    for first, second in itertools.combinations(ranked[1:], 2):
        behind = scores[rows, ranked[0]] - (scores[rows, first] + scores[rows, second]) / 2
        is_near = (behind < _NECK * apart[first, second]) & (labels != first) & (labels != second)
        found.append(np.array([rows, first, second])[:, is_near])
    return np.hstack(found)


def valley_depths(specimen: Specimen, scores: Array, labels: Array, rule: Discriminants) -> Array:
    """For each pair of clusters. The diagonal is infinite."""
    k = len(rule.apart)
    rows, own, other = _rows_by_pair(scores, labels, rule.apart)
    with np.errstate(over="ignore"):
        ahead = (scores[rows, own] - scores[rows, other]) / rule.apart[own, other]
        places = (_BINS_PER_WAY * ahead + _BINS / 2).clip(0, _BINS - 1).astype(np.intp)
    cells = (own * k + other) * _BINS + places
    counts = np.bincount(cells, specimen.weights[rows], k * k * _BINS).reshape(k, k, -1)
    counts[..., [0, -1]] = 0  # What lay beyond.
    first, second = np.triu_indices(k, 1)
    # Smoothing over half a step hides the gaps between whole numbers, answers and categories.
    steps = (_largest_steps(specimen, rule.slopes) / rule.apart)[first, second]
    bandwidths = _BINS_PER_WAY * np.clip(steps / 2, _BANDWIDTH, 1)
    histograms = counts[first, second] + counts[second, first, ::-1]
    depths = np.full((k, k), np.inf)
    depths[first, second] = depths[second, first] = dips(
        histograms, bandwidths, slice(_FIRST, _LAST)
    )
    return depths


def _shallowest(depths: Array, rule: Discriminants, labels: Array) -> Array:
    """A small cluster has too few rows for a deep valley. Far off, it counts against no other."""
    sizes = np.bincount(labels)
    counts = (rule.apart < _FAR**2) | (sizes >= sizes[:, None])
    return np.asarray(depths.min(axis=1, where=counts, initial=np.inf))


def cross_check(specimen: Specimen, labels: Array, refit: Refit) -> CrossCheck:
    """Cluster afresh without each quarter of the rows, and then place that quarter."""
    k = int(labels.max()) + 1
    scores, agreements = np.empty((specimen.n_rows, k)), []
    for fold in range(FOLDS):
        seen, found = specimen.folds != fold, refit(fold)
        agreements.append(adjusted_rand_index(found, labels[seen]))
        matched = overlaps(found, labels[seen]).argmax(axis=1)[found]
        scores[~seen] = discriminants(specimen, matched, k, seen).scores(specimen.projected[~seen])
    rule = discriminants(specimen, labels, k, slice(None))
    depths = valley_depths(specimen, scores, scores.argmax(axis=1), rule)
    # A cluster that no refit found has no rows here, and so no valleys.
    found = np.unique(scores.argmax(axis=1))
    deepest = depths[np.ix_(found, found)].min(axis=1).max() if len(found) > 1 else 0.0
    return CrossCheck(_shallowest(depths, rule, labels), float(deepest), float(np.mean(agreements)))


def shallowest_valleys(specimen: Specimen, labels: Array) -> Array:
    """By cluster, on the rows that it was fitted to."""
    rule = discriminants(specimen, labels, int(labels.max()) + 1, slice(None))
    depths = valley_depths(specimen, rule.scores(specimen.projected), labels, rule)
    return _shallowest(depths, rule, labels)
