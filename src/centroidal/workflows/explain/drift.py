"""Whether new rows are spread over the segments and the columns as the fitted ones were.

The population stability index (PSI) says whether a change is large, and a test whether it is more
than chance: alone, the first cries wolf on few rows and the second on many. Rows are counted
without their weights, since a new table need not have any.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.wording import counted
from centroidal.tables.notes import Note, excerpt
from centroidal.workflows.explain.rounding import in_unit, roundest_above
from centroidal.workflows.prepare.categories import NO_LEVEL
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.privacy import FEWEST_SHARING
from centroidal.workflows.prepare.roles import listed
from centroidal.workflows.prepare.rows import PreparedRows

_LEAST_PSI = 0.1  # by convention a moderate shift, and 0.25 a major one
_FALSE_ALARMS = 1e-3  # the chance of any note on a sample of the fitted population
_LEAST_SHARE = 1e-3  # An empty bin would make the PSI infinite.
_SAMPLE_ROWS, _BINS = 20_000, 10
_MOST_NAMED = 3  # segments in their note, and columns with a note of their own


class Histogram(NamedTuple):
    """The rows in each bin, and then the blank ones.

    A number's bins start at its `edges`, and an edge that is there twice has a bin to itself. A
    category has no edges: a bin for texts that it does not know comes before those of its levels.
    """

    edges: tuple[float, ...]
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Baseline:
    """The fitted rows in each segment, and a histogram for each of `variables`."""

    sizes: tuple[int, ...]
    histograms: tuple[Histogram, ...]
    is_weighted: bool  # Then the report's shares are not those of `sizes`.


class _Drift(NamedTuple):
    psi: float
    column: str | None
    text: str


def variables(features: Sequence[Feature]) -> dict[int, list[Feature]]:
    """By the index of the first: a number, an entry of a vector, or the levels of a category."""
    found: dict[tuple[str, int | None], tuple[int, list[Feature]]] = {}
    for index, feature in enumerate(features):
        found.setdefault((feature.column, feature.entry), (index, []))[1].append(feature)
    return dict(found.values())


def n_bins(features: Sequence[Feature], edges: Sequence[float]) -> int:
    return 2 + len(edges if features[0].level is None else features)


def fit_baseline(rows: PreparedRows, sizes: Array) -> Baseline:
    histograms = []
    for features, ordered in _sampled(rows):
        edges = _deciles(ordered) if features[0].level is None else ()
        histograms.append(Histogram(edges, tuple(_count(features, edges, ordered).tolist())))
    return Baseline(tuple(sizes.tolist()), tuple(histograms), rows.weights is not None)


def drift_notes(
    baseline: Baseline,
    rows: PreparedRows,
    sizes: Array,
    names: Sequence[str] | None,
    n_parameters: int,
) -> list[Note]:
    """A note on the segments and one on each of the worst columns, the largest PSI first."""
    # Bonferroni's correction, for two sides of each bin and of each tail.
    n_tests = 2 * len(sizes) + 4 * sum(len(own.counts) for own in baseline.histograms)
    bar = math.log(n_tests / _FALSE_ALARMS)
    found = [
        drift
        for (features, ordered), fitted in zip(_sampled(rows), baseline.histograms, strict=True)
        for drift in _column_drift(features, fitted, _count(features, fitted.edges, ordered), bar)
    ]
    worst: dict[str | None, _Drift] = {}  # A vector is told by its worst entry.
    for drift in sorted(found, key=lambda drift: -drift.psi):
        worst.setdefault(drift.column, drift)
    told = [*worst.values()][:_MOST_NAMED]
    # A model with more parameters than rows follows those so closely that any others fall
    # differently. Then the shares alone show nothing.
    if told or sum(baseline.sizes) >= n_parameters:
        told += _segment_drift(baseline, sizes, names, bar)
    told.sort(key=lambda drift: -drift.psi)
    notes = [Note(f"drift in {drift.text} (PSI {drift.psi:.2f})") for drift in told]
    if others := [excerpt(str(column)) for column in worst][_MOST_NAMED:]:
        notes.append(Note(f"drift in {counted(len(others), 'more column')}: {listed(others, 6)}"))
    return notes


def _sampled(rows: PreparedRows) -> Iterator[tuple[list[Feature], Array]]:
    """Each variable with its cells in a seeded sample of the rows, ascending, NaN last."""
    chosen = np.arange(min(n_rows := len(rows.values[0]), _SAMPLE_ROWS))
    if n_rows > _SAMPLE_ROWS:
        chosen = np.sort(np.random.default_rng(0).choice(n_rows, _SAMPLE_ROWS, replace=False))
    # `predict` keeps the blank lines and the totals that a fit passes over.
    is_blank = (replace(rows, missing="median") if rows.missing == "drop" else rows).dropped
    chosen = chosen[~is_blank[chosen]]
    for first, features in variables(rows.features).items():
        cells, floor = np.asarray(rows.values[first][chosen]), features[0].floor
        for globe in rows.globes:  # The new file's longitudes may run from 0 to 360.
            cells = globe.as_in_file(cells) if first == globe.east else cells
        yield features, np.sort(cells if floor is None else np.maximum(cells, floor))


def _deciles(ordered: Array) -> tuple[float, ...]:
    """Round numbers near them, so that an edge is a cell's value only if many rows share it."""
    n = int(ordered.searchsorted(np.nan))
    if (count := min(_BINS, n // FEWEST_SHARING)) < 2:
        return ()
    ranks, slack = np.arange(1, count) * n // count, max(n // (4 * count), FEWEST_SHARING // 2)
    ranges = {*zip(ordered[ranks - slack].tolist(), ordered[ranks + slack].tolist(), strict=True)}
    shared = {low for low, high in ranges if low == high}
    rounded = {roundest_above(low, high) for low, high in ranges if low < high}
    return tuple(sorted([*shared, *(shared | rounded)]))


def _count(features: Sequence[Feature], edges: Sequence[float], ordered: Array) -> Array:
    starts: Sequence[float] = range(NO_LEVEL + 1, len(features))
    if features[0].level is None:
        starts = [
            math.nextafter(x, math.inf) if _repeats(edges, i) else x for i, x in enumerate(edges)
        ]
    bounds = np.array([0, *ordered.searchsorted([*starts, np.nan]).tolist(), len(ordered)])
    return np.asarray(bounds[1:] - bounds[:-1])


def _repeats(edges: Sequence[float], index: int) -> bool:
    return index > 0 and edges[index] == edges[index - 1]


def _psi(old: Array, new: Array) -> float:
    before, now = (np.maximum(counts / (counts.sum() or 1), _LEAST_SHARE) for counts in (old, new))
    return float((now - before) @ np.log(now / before))


def _changed(old: Array, n_old: int, new: Array, n_new: int, bar: float | Array) -> Array:
    """Which of these sets of rows changed their share beyond chance, most changed first.

    Half the G statistic of a set's 2 x 2 table is Chernoff's exponent for its p-value. Unlike
    chi-squared, that errs on the safe side with few rows. A handful of rows is never a drift.
    """
    gains = new / n_new - old / n_old
    observed = np.array([[old, n_old - old], [new, n_new - new]], float)
    expected = observed.sum(axis=0) * (np.array([n_old, n_new]) / (n_old + n_new))[:, None, None]
    ratios = np.divide(observed, expected, out=np.ones_like(observed), where=observed > 0)
    evidence = (observed * np.log(ratios)).sum(axis=(0, 1))
    found = np.flatnonzero((evidence > bar) & (np.abs(gains) * n_new >= FEWEST_SHARING))
    # Of two sets that mirror each other, the one that grew.
    return np.asarray(found[np.lexsort((gains[found] < 0, -np.abs(gains[found]).round(9)))])


def _figures(old: int, n_old: int, new: int, n_new: int) -> str:
    return f"from {old / n_old:.0%} to {new / n_new:.0%}"


def _segment_drift(
    baseline: Baseline, new: Array, names: Sequence[str] | None, bar: float
) -> Iterator[_Drift]:
    """Among the rows in a segment: a fitted row is noise less often than a new one like it."""
    old = np.array(baseline.sizes)
    n_old, n_new = int(old.sum()), int(new.sum())
    if not (n_old and n_new) or (psi := _psi(old, new)) < _LEAST_PSI:
        return
    if changes := [
        f"segment {repr(names[i]) if names else i} went {_figures(old[i], n_old, new[i], n_new)}"
        for i in _changed(old, n_old, new, n_new, bar)[:_MOST_NAMED]
    ]:
        shares = "unweighted shares" if baseline.is_weighted else "shares"
        yield _Drift(psi, None, f"the segments' {shares}: {', '.join(changes)}")


def _column_drift(
    features: Sequence[Feature], fitted: Histogram, new: Array, bar: float
) -> Iterator[_Drift]:
    first, old = features[0], np.array(fitted.counts)
    n_old, n_new = sum(fitted.counts), int(new.sum())
    if not n_old or n_new < FEWEST_SHARING or (psi := _psi(old, new)) < _LEAST_PSI:
        return
    spans = [*_spans(features, fitted.edges)]
    starts, stops = np.array(spans).T
    old, new = (
        total[stops] - total[starts] for total in (np.append(0, x.cumsum()) for x in (old, new))
    )
    bars = np.full(len(spans), bar)
    if features[-1].is_pool:
        # The levels were kept for being commonest, so the fit's pool is short by chance. This
        # allows for every way in which they could have been picked.
        n_kept = len(features) - 1
        bars[-2] += math.log(math.comb(n_kept + fitted.counts[-2], n_kept))
    for i in _changed(old, n_old, new, n_new, bars)[:1]:
        name = excerpt(first.name if first.level is None else first.column)
        which, figures = (
            _wording(features, fitted, *spans[i]),
            _figures(old[i], n_old, new[i], n_new),
        )
        yield _Drift(psi, first.column, f"column {name}: {which} went {figures} of the rows")


def _spans(features: Sequence[Feature], edges: Sequence[float]) -> Iterator[tuple[int, int]]:
    """The runs of bins that are tested: each bin alone, and a number's tails."""
    blank = n_bins(features, edges) - 1
    yield from ((index, index + 1) for index in range(0 if blank > 1 else blank, blank + 1))
    for cut in range(1, len(edges) + 1):
        yield from ((0, cut), (cut, blank))


def _wording(features: Sequence[Feature], fitted: Histogram, start: int, stop: int) -> str:
    first, edges = features[0], fitted.edges
    if stop == len(fitted.counts):
        return "blanks"
    if first.level is not None:
        return excerpt(str(features[start - 1].level)) if start else "values new to the model"
    if stop <= len(edges) and start == stop - 1 and _repeats(edges, start):
        return f"the value {in_unit(edges[start], first.unit)}"
    limits = []
    if start:
        word = "over" if _repeats(edges, start - 1) else "of at least"
        limits.append(f"{word} {in_unit(edges[start - 1], first.unit)}")
    if stop <= len(edges):
        word = "of at most" if _repeats(edges, stop - 1) else "under"
        limits.append(f"{word} {in_unit(edges[stop - 1], first.unit)}")
    return f"values {' and '.join(limits)}"
