"""What each cluster is like, in the table's own units and in a few words."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.table import Table
from centroidal.tables.workspace import blocks, count
from centroidal.workflows.categories import find_levels, indicator, read_codes
from centroidal.workflows.features import Feature, unit_of
from centroidal.workflows.prepare import Prepared
from centroidal.workflows.privacy import is_personal
from centroidal.workflows.rows import cluster_sizes

# In standard deviations of all rows.
_SLIGHT, _MARKED, _EXTREME = 0.2, 0.5, 1.5
_USUAL_TRAITS, _MOST_TRAITS = 3, 5
_MOST_LEVELS = 8


@dataclass(frozen=True, eq=False)
class Trait:
    """A line of the profile: a mean or a share for each cluster, over the cells present.

    `effects` say how far each cluster is from all rows, in standard deviations. A trait that is
    not `used` comes from a text column that took no part in the clustering.
    """

    name: str
    column: str
    is_share: bool
    used: bool
    values: Array
    overall: float
    effects: Array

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
        return f"{value:z,.{max(decimals, 0)}f}"


class _Averager:
    """Means by cluster. Rows labelled -1 do not count."""

    def __init__(self, labels: Array, k: int) -> None:
        self._labels, self._k = labels, k
        self._counts = cluster_sizes(labels, k)

    def __call__(
        self, values: Array, read: Callable[[Array], Array] = np.asarray
    ) -> tuple[Array, float, Array]:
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


def _feature_traits(feature: Feature, values: Array, average: _Averager) -> Iterator[Trait]:
    if feature.level is not None:
        yield Trait(feature.name, feature.column, True, True, *average(values))
        return
    means, overall, effects = average(values)
    if feature.log_unit:
        effects = average(values, feature.logged)[2]
    yield Trait(feature.name, feature.column, False, True, means, overall, effects)
    if 2 * count(np.logical_not, values) > len(values) - count(np.isnan, values):
        shares = average(values, lambda part: np.abs(np.sign(part)))
        yield Trait(f"with {feature.name}", feature.column, True, True, *shares)


def profile(table: Table, prepared: Prepared, labels: Array, k: int) -> tuple[Trait, ...]:
    average = _Averager(labels, k)
    traits = [
        trait
        for feature, values in zip(prepared.features, prepared.rows.values, strict=True)
        for trait in _feature_traits(feature, values, average)
    ]
    for column in prepared.columns:
        if (column.role, column.reason) != ("skipped", "text"):
            continue
        levels = find_levels(table, column.position - 1)
        # Names, of which each row has its own, describe nothing.
        if levels and 1 < len(levels) <= table.n_rows // 3 and not is_personal(column.name, levels):
            codes = read_codes(table, column.position - 1, levels[:_MOST_LEVELS])
            for code, level in enumerate(levels[:_MOST_LEVELS]):
                shares = average(codes, partial(indicator, code=code))
                traits.append(Trait(f"{column.name} = {level}", column.name, True, False, *shares))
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
    means = [t.values[cluster] - t.overall for t in traits if t.used and not t.is_share]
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
    repeated = {
        text for text, n in zip(*np.unique(texts, return_counts=True), strict=True) if n > 1
    }
    return tuple(
        "empty" if not size else _description(traits, i, _MOST_TRAITS) if text in repeated else text
        for i, (text, size) in enumerate(zip(texts, sizes, strict=True))
    )
