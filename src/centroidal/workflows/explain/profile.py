"""What each cluster is like in the table's own units, and which columns tell clusters apart."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.tables.workspace import blocks, count
from centroidal.workflows.explain.places import find_places
from centroidal.workflows.explain.rounding import with_digits
from centroidal.workflows.explain.summaries import Clustering, Means, Reading
from centroidal.workflows.prepare.categories import POOL, yes_among
from centroidal.workflows.prepare.columns import Prepared
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.rows import PreparedRows

MOST_LEVELS = 8
_WORDS = re.compile(r"[A-Za-z][a-z][A-Za-z /'()-]*|[A-Z]{3,}")


@dataclass(frozen=True, eq=False)
class Trait:
    """A line of the profile: for each cluster a share of its rows, or a mean of its cells present.

    `effects` say how far each cluster is from all rows, in standard deviations, outliers aside. A
    trait that is not `used` took no part in the clustering. `importance` is that of its column.
    """

    name: str
    column: str
    is_share: bool
    used: bool
    values: Array
    overall: float
    effects: Array
    importance: float
    quartiles: Array | None = None  # of a number: three for each cluster, then for all rows
    unit: str | None = None
    wording: str = ""  # what follows its percentage in a description, if it is read as a share
    absence: str = ""  # what a description says where that share is none
    places: tuple[str, ...] = ()  # of a latitude or a longitude: where each cluster lies

    def show(self, value: float) -> str:
        """`value` to the digits that tell the clusters apart."""
        if self.wording and not math.isnan(value):
            return f"{value:.0%}"
        return with_digits(value, self.values, self.overall, 2 * bool(self.places))


class _Profiler:
    """Means count every row of a cluster, so that they add up. Effects count the `fitted` ones."""

    def __init__(self, rows: Clustering, fitted: Array) -> None:
        self._all = self._typical = rows
        if count(lambda own, used: (own >= 0) & ~used, rows.labels, fitted):
            kept = rows.space.map(lambda own, used: np.where(used, own, -1), rows.labels, fitted)
            self._typical = Clustering(kept, rows.k, rows.weights, rows.space)

    def _measure(
        self, values: Array, read: Reading = np.asarray, judge: Reading | None = None
    ) -> Means:
        means = self._all.means(values, read)
        if judge or self._typical is not self._all:
            return Means(*means[:2], *self._typical.means(values, judge or read)[2:])
        return means

    def of_columns(self, rows: PreparedRows, used: bool) -> Iterator[list[Trait]]:
        """The lines of each column, and of each entry of a vector."""
        places = self._of_places(rows, used)
        for column, own in rows.columns.items():
            feature, values = rows.features[own[0]], rows.values[own[0]]
            if own[0] in places:
                lines = [places[own[0]]]
            elif feature.level is None:
                zeros = rows.missing == "zero" and feature.entry is None
                lines, *others = (
                    self._of_numbers(rows.features[i], rows.values[i], used, zeros) for i in own
                )
                yield from others
            else:
                lines = self._of_levels([rows.features[index] for index in own], values, used)
            if count(lambda part, own: np.isnan(part) & (own >= 0), values, self._all.labels):
                # Under a column of its own, so that it never speaks for the values.
                name = phrase("{column} = (blank)", column=column)
                shares = self._measure(values, lambda part: 1.0 * np.isnan(part))[:3]
                lines += [
                    Trait(name, name, True, False, *shares, lines[0].importance, wording=name)
                ]
            elif not used and len(own) == 1 and feature.level is not None:
                continue
            yield lines

    def _of_numbers(
        self, feature: Feature, values: Array, used: bool, gaps_are_zero: bool
    ) -> list[Trait]:
        read: Reading = np.nan_to_num if gaps_are_zero else np.asarray
        judge = (lambda part: feature.logged(read(part))) if feature.log_unit else None
        name, means = feature.name, self._measure(values, read, judge)
        mean, absence = Trait(name, name, False, used, *means), phrase("no {column}", column=name)
        if feature.pair == (0, 1):
            return [replace(mean, wording=name, absence=absence)]
        mean = replace(mean, quartiles=self._all.quartiles(values, read), unit=feature.unit)
        if feature.answers or feature.pair or feature.entry is not None:
            return [mean]
        if count(lambda part: read(part) == 0, values) <= count(_is_nonzero, values):
            return [mean]
        shares = self._measure(values, lambda part: 1.0 * _is_nonzero(part))
        title, importance = phrase("with {column}", column=name), max(means[3], shares[3])
        share = Trait(title, name, True, used, *shares[:3], importance, None, None, title, absence)
        return [replace(mean, importance=importance), share]

    def _of_places(self, rows: PreparedRows, used: bool) -> dict[int, Trait]:
        found = {}
        for globe in rows.globes:
            north, east = rows.values[globe.north], rows.values[globe.east]
            places = find_places(globe, north, east, self._all)
            for axis, degrees, judged in (
                (globe.north, places.latitudes, self._typical.means(north)),
                (globe.east, places.longitudes, self._typical.means(east, globe.unwrapped)),
            ):
                name = rows.features[axis].name
                means = Means(degrees[:-1], float(degrees[-1]), judged.effects, judged.explained)
                found[axis] = Trait(name, name, False, used, *means, places=places.wordings)
        return found

    def _of_levels(self, levels: Sequence[Feature], codes: Array, used: bool) -> list[Trait]:
        every = typical = _crosstab(self._all, codes, len(levels))
        if self._typical is not self._all:
            typical = _crosstab(self._typical, codes, len(levels))
        column, importance = levels[0].column, _squared_cramers_v(typical[:, :-1])
        importance *= float(typical[:, :-1].sum() / (typical.sum() or 1))
        texts, absence = [f.level or "" for f in levels], phrase("no {column}", column=column)

        def line(level: str, members: list[int]) -> Trait:
            shares, overall = _shares(every, members)
            judged, usual = _shares(typical, members)
            effects = np.nan_to_num((judged - usual) / (math.sqrt(usual * (1 - usual)) or 1))
            wording = name = phrase("{column} = {value}", column=column, value=level)
            # "Two year Contract" reads well, and "B grade" or "Agree How likely are you" does not.
            if _WORDS.fullmatch(level) and _is_noun(column):
                plain = {"No": absence, "Yes": phrase("with {column}", column=column)}
                wording = plain.get(level, phrase("{level} {column}", level=level, column=column))
            figures = shares, overall, effects, importance
            return Trait(name, column, True, used, *figures, wording=wording)

        if len(texts) == 2 and (yes := yes_among(texts)) is not None:
            trait = line(texts[yes], [yes])
            return [replace(trait, wording=column, absence=absence) if _is_noun(column) else trait]
        # The commonest, but first any that most of a cluster's rows have.
        leads = (2 * every > every.sum(axis=1, keepdims=True)).any(axis=0)
        named = [code for code, feature in enumerate(levels) if not feature.is_pool]
        shown = sorted(sorted(named, key=lambda code: not leads[code])[:MOST_LEVELS])
        others = [code for code in range(len(levels)) if code not in shown]
        return [line(texts[code], [code]) for code in shown] + [line(POOL, others)] * bool(others)


def _crosstab(rows: Clustering, codes: Array, n_levels: int) -> Array:
    """The rows' weight by cluster and level. The last place is for the gaps."""
    counts = np.zeros((rows.k + 1, n_levels + 1))
    for block in blocks(len(codes)):
        places = np.fmin(codes[block], n_levels).astype(np.intp)
        bins = (rows.labels[block] + 1) * (n_levels + 1) + places
        counts += np.bincount(bins, rows.weights_of(block), counts.size).reshape(counts.shape)
    return counts[1:]


def _squared_cramers_v(counts: Array) -> float:
    """For two levels it equals the share of the variance that lies between the clusters."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return 0.0
    phi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    return float(np.clip(phi_squared / (min(counts.shape) - 1), 0, 1))


def _is_noun(heading: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]{3,}(?: [A-Za-z]+)?", heading))


def _shares(counts: Array, members: list[int]) -> tuple[Array, float]:
    """Of the levels in `members`, from rows by cluster and level: in each cluster, and in all."""
    own, sizes = counts[:, members].sum(axis=1), counts.sum(axis=1)
    return own / np.where(sizes, sizes, np.nan), min(float(own.sum() / (sizes.sum() or 1)), 1.0)


def _is_nonzero(values: Array) -> Array:
    return np.asarray(np.abs(values) > 0)


def profile(prepared: Prepared, labels: Array, fitted: Array, k: int) -> tuple[Trait, ...]:
    """The most important column first."""
    profiler = _Profiler(Clustering(labels, k, prepared.rows.weights, prepared.rows.space), fitted)
    columns = list(profiler.of_columns(prepared.rows, used=True))
    for rows in prepared.unused:
        columns += profiler.of_columns(rows, used=False)
    columns.sort(key=lambda lines: -round(lines[0].importance, 9))
    return tuple(trait for lines in columns for trait in lines)
