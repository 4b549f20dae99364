"""What each cluster is like, in the table's own units and in a few words."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.table import Table
from centroidal.tables.workspace import Workspace, blocks, count
from centroidal.workflows.prepare.categories import BLANK, OTHER, POOL, Levels, read_codes
from centroidal.workflows.prepare.columns import Column, Prepared
from centroidal.workflows.prepare.features import Feature, unit_of
from centroidal.workflows.prepare.rows import PreparedRows, cluster_sizes, globe_axes

# In standard deviations of all rows.
_SLIGHT, _MARKED, _EXTREME = 0.2, 0.5, 1.5
_USUAL_TRAITS, _MOST_TRAITS = 3, 5
_MOST_LEVELS = 8

_Reading: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Trait:
    """A line of the profile: for each cluster a share of its rows, or a mean of its cells present.

    `effects` say how far each cluster is from all rows, in standard deviations, outliers aside. A
    trait that is not `used` took no part in the clustering.
    """

    name: str
    column: str
    is_share: bool
    used: bool
    values: Array
    overall: float
    effects: Array
    least_decimals: int = 0

    def show(self, value: float) -> str:
        """`value` to the digits that tell the clusters apart."""
        if math.isnan(value):
            return ""
        if self.is_share:
            return f"{value:.0%}"
        size = min(float(np.nanmax(self.values)) - float(np.nanmin(self.values)), abs(self.overall))
        decimals = 2 - math.floor(math.log10(size or abs(value) or 1))
        if decimals > 9 or abs(value) >= 1e15:
            return f"{value:.10g}"
        return f"{value:z,.{max(decimals, self.least_decimals)}f}"


class _Averager:
    """Means by cluster. Rows labelled -1 do not count."""

    def __init__(self, labels: Array, k: int) -> None:
        self._labels, self._k = labels, k
        self._counts = cluster_sizes(labels, k)

    def __call__(self, values: Array, read: _Reading = np.asarray) -> tuple[Array, float, Array]:
        """The clusters' means of `read(values)`, the overall mean, and their gaps in deviations."""
        size, counts, parts = self._k + 1, self._counts.copy(), []
        for rows in blocks(len(values)):
            block, bins = read(values[rows]), self._labels[rows] + 1
            if (gaps := np.isnan(block)).any():
                counts -= np.bincount(bins[gaps], minlength=size)[1:]
            if (unused := gaps | (bins == 0)).any():
                block, bins = block[~unused], bins[~unused]
            if len(block):
                unit = unit_of(np.array([block.min(), block.max()]))
                block = block / unit
                mean, sums = block.mean(), np.bincount(bins, block, size)[1:]
                parts.append((unit, len(block), mean, np.square(block - mean).sum(), sums))
        if not parts:
            return np.full(self._k, np.nan), 0.0, np.zeros(self._k)
        # Each block was measured in its own unit, and about its own mean.
        units, lengths, centers, squares, sums = map(np.array, zip(*parts, strict=True))
        unit = units.max()
        factors = units / unit
        sums = (sums * factors[:, None]).sum(axis=0)
        means, overall = sums / np.where(counts, counts, np.nan), sums.sum() / counts.sum()
        squares = squares * factors**2 + lengths * np.square(centers * factors - overall)
        spread = math.sqrt(squares.sum() / counts.sum()) or 1.0
        return means * unit, float(overall * unit), np.nan_to_num((means - overall) / spread)


class _Profiler:
    """Means count every row of a cluster, so that they add up. Effects count the `fitted` ones."""

    def __init__(self, labels: Array, fitted: Array, k: int, space: Workspace) -> None:
        self._labels, self._k, self._space = labels, k, space
        self._all = self._typical = _Averager(labels, k)
        if count(lambda own, used: (own >= 0) & ~used, labels, fitted):
            self._typical = _Averager(space.map(_where_kept, labels, fitted), k)

    def _measure(
        self, values: Array, read: _Reading = np.asarray, judge: _Reading | None = None
    ) -> tuple[Array, float, Array]:
        means, overall, effects = self._all(values, read)
        if judge or self._typical is not self._all:
            effects = self._typical(values, judge or read)[2]
        return means, overall, effects

    def _share(self, name: str, column: str, used: bool, values: Array, test: _Reading) -> Trait:
        return Trait(name, column, True, used, *self._measure(values, lambda x: 1.0 * test(x)))

    def _blanks(self, column: str, values: Array, test: _Reading) -> list[Trait]:
        # Under a column of its own, so that it never speaks for the values in a description.
        name = f"{column} = (blank)"
        if not count(lambda part, own: test(part) & (own >= 0), values, self._labels):
            return []
        return [self._share(name, name, False, values, test)]

    def of_features(self, rows: PreparedRows) -> Iterator[Trait]:
        places = self._of_places(rows)
        for index, (feature, values) in enumerate(zip(rows.features, rows.values, strict=True)):
            if index in places:
                yield Trait(
                    feature.name, feature.column, False, True, *places[index], least_decimals=2
                )
            elif feature.entry is not None:  # As its own column, so that several may be named.
                yield Trait(feature.name, feature.name, False, True, *self._measure(values))
            elif feature.level is None:
                yield from self._of_numbers(feature, values, gaps_are_zero=rows.missing == "zero")
            else:
                yield self._share(feature.name, feature.column, True, values, _is_nonzero)
            if [f.column for f in rows.features[index + 1 : index + 2]] != [feature.column]:
                yield from self._blanks(feature.column, values, np.isnan)

    def _of_numbers(self, feature: Feature, values: Array, gaps_are_zero: bool) -> Iterator[Trait]:
        read: _Reading = np.nan_to_num if gaps_are_zero else np.asarray
        judge = (lambda part: feature.logged(read(part))) if feature.log_unit else None
        yield Trait(feature.name, feature.column, False, True, *self._measure(values, read, judge))
        if count(lambda part: read(part) == 0, values) > count(_is_nonzero, values):
            yield self._share(f"with {feature.name}", feature.column, True, values, _is_nonzero)

    def _of_places(self, rows: PreparedRows) -> dict[int, tuple[Array, float, Array]]:
        """By feature: the mean place on the globe. Degrees do not average across 180° or a pole."""
        found = {}
        for globe, axes in globe_axes(rows.globes, len(rows.features)):
            pair = rows.values[globe.north], rows.values[globe.east]
            known = self._space.map(lambda north, east: ~np.isnan(north + east), *pair)
            average = _Averager(self._space.map(_where_kept, self._labels, known), self._k)
            means = [np.append(*average(rows.matrix[:, axis])[:2]) for axis in axes]
            places = globe.degrees(np.column_stack(means))
            effects = self._typical(pair[0])[2], self._typical(pair[1], globe.unwrapped)[2]
            for axis, degrees, effect in zip(axes, places, effects, strict=False):
                found[axis] = degrees[:-1], float(degrees[-1]), effect
        return found

    def of_category(self, column: Column, levels: Levels, codes: Array) -> list[Trait]:
        shown = levels.common[:_MOST_LEVELS]
        named = dict(enumerate(shown))
        if len(levels.common) + levels.n_rare > len(shown):
            named[OTHER] = POOL
        traits = [
            self._share(
                f"{column.name} = {text}", column.name, False, codes, partial(np.equal, code)
            )
            for code, text in named.items()
        ]
        traits += self._blanks(column.name, codes, partial(np.equal, BLANK))
        return traits if len(traits) > 1 else []


def _is_nonzero(values: Array) -> Array:
    return np.asarray(np.abs(values) > 0)


def _where_kept(labels: Array, kept: Array) -> Array:
    return np.where(kept, labels, -1)


def profile(
    table: Table, prepared: Prepared, labels: Array, fitted: Array, k: int
) -> tuple[Trait, ...]:
    profiler = _Profiler(labels, fitted, k, table.space)
    traits = list(profiler.of_features(prepared.rows))
    categories = prepared.categories
    shown = {c.position - 1: levels.common[:_MOST_LEVELS] for c, levels in categories.items()}
    for index, codes in read_codes(table, shown):
        column = prepared.columns[index]
        traits += profiler.of_category(column, categories[column], codes)
    return tuple(traits)


def _phrase(trait: Trait, cluster: int) -> str:
    effect = trait.effects[cluster]
    if trait.is_share:
        # A bare share would not say on which side of the others it is.
        return f"{'only ' * int(effect < 0)}{trait.show(trait.values[cluster])} {trait.name}"
    degree = "very " if abs(effect) >= _EXTREME else "" if abs(effect) >= _MARKED else "slightly "
    return f"{degree}{'high' if effect > 0 else 'low'} {trait.name}"


def _telling(traits: tuple[Trait, ...], cluster: int) -> list[Trait]:
    """One trait for each column, the most striking first."""
    best: dict[str, Trait] = {}
    for trait in traits:
        rival = best.get(trait.column)
        # A share speaks for a mostly-zero column, unless the amounts differ far more.
        if rival and not rival.is_share:
            if 2 * abs(trait.effects[cluster]) >= abs(rival.effects[cluster]):
                best[trait.column] = trait
        elif not rival or trait.effects[cluster] > rival.effects[cluster]:
            best[trait.column] = trait
    distinct: dict[bytes | str, Trait] = {}
    for trait in sorted(best.values(), key=lambda t: -round(abs(t.effects[cluster]), 9)):
        # Columns that are zero in the same rows would say the same thing again.
        repeats = trait.is_share and trait.used
        distinct.setdefault(trait.values.tobytes() if repeats else trait.name, trait)
    return list(distinct.values())


def _description(traits: tuple[Trait, ...], cluster: int, length: int) -> str:
    telling = _telling(traits, cluster)
    marked = [trait for trait in telling if abs(trait.effects[cluster]) >= _MARKED]
    chosen = [trait for trait in marked if trait.used]
    if not chosen or length > _USUAL_TRAITS:
        chosen = [t for t in telling if t.used and abs(t.effects[cluster]) >= _SLIGHT]
    text = ", ".join(_phrase(trait, cluster) for trait in chosen[:length]) or "near the average"
    means = [t.effects[cluster] for t in traits if t.used and not t.is_share]
    # Naming a few columns would suggest that the others are ordinary.
    if chosen and len(means) > length and abs(np.sign(means).sum()) == len(means):
        text = f"{'above' if means[0] > 0 else 'below'} average throughout; {text}"
    aside = next(
        (t for t in marked if not t.used and t.values[cluster] > max(0.5, t.overall)), None
    )
    return f"{text} ({_phrase(aside, cluster)})" if aside else text


def describe(traits: tuple[Trait, ...], sizes: Array) -> tuple[str, ...]:
    """What sets each cluster apart, at more length where two would read the same."""
    texts = [_description(traits, cluster, _USUAL_TRAITS) for cluster in range(len(sizes))]
    n_alike = Counter(texts)
    for cluster, text in enumerate(texts):
        if not sizes[cluster]:
            texts[cluster] = "empty"
        elif n_alike[text] > 1:
            texts[cluster] = _description(traits, cluster, _MOST_TRAITS)
    return tuple(texts)
