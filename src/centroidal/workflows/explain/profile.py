"""What each cluster is like, in the table's own units and in a few words."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.table import Table
from centroidal.tables.workspace import Workspace, blocks, count, total
from centroidal.workflows.prepare.categories import POOL
from centroidal.workflows.prepare.columns import Prepared
from centroidal.workflows.prepare.features import Feature, unit_of
from centroidal.workflows.prepare.rows import PreparedRows, cluster_sizes

# In standard deviations of all rows.
_SLIGHT, _MARKED, _EXTREME = 0.2, 0.5, 1.5
_USUAL_TRAITS, _MOST_TRAITS = 3, 5
_MOST_LEVELS = 8
_NO_BY_YES = {
    "yes": "no",
    "y": "n",
    "true": "false",
    "t": "f",
    "是": "否",
    "ja": "nein",
    "oui": "non",
}
_WORDS = re.compile(r"[A-Za-z][a-z][A-Za-z /'()-]*|[A-Z]{3,}")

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
    wording: str = ""  # what follows its percentage in a description, if it is read as a share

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
        self._labels, self._fitted, self._k, self._space = labels, fitted, k, space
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

    def _blanks(self, column: str, values: Array) -> list[Trait]:
        # Under a column of its own, so that it never speaks for the values in a description.
        name = f"{column} = (blank)"
        if not count(lambda part, own: np.isnan(part) & (own >= 0), values, self._labels):
            return []
        shares = self._measure(values, lambda part: 1.0 * np.isnan(part))
        return [Trait(name, name, True, False, *shares, wording=name)]

    def of_features(self, rows: PreparedRows, used: bool) -> Iterator[Trait]:
        places = self._of_places(rows)
        for column, own in rows.columns.items():
            feature, values = rows.features[own[0]], rows.values[own[0]]
            lines: list[Trait] = []
            if own[0] in places:
                lines = [Trait(column, column, False, used, *places[own[0]], least_decimals=2)]
            elif feature.entry is not None:
                for index in own:  # Each as its own column, so that several may be named.
                    name = rows.features[index].name
                    lines.append(Trait(name, name, False, used, *self._measure(rows.values[index])))
            elif feature.level is None:
                lines += self._of_numbers(feature, values, used, rows.missing == "zero")
            else:
                lines = self._of_levels([rows.features[index] for index in own], values, used)
            blanks = self._blanks(column, values)
            if used or blanks or len(own) > 1 or feature.level is None:
                yield from lines + blanks

    def _of_numbers(
        self, feature: Feature, values: Array, used: bool, gaps_are_zero: bool
    ) -> Iterator[Trait]:
        read: _Reading = np.nan_to_num if gaps_are_zero else np.asarray
        judge = (lambda part: feature.logged(read(part))) if feature.log_unit else None
        name, means = feature.name, self._measure(values, read, judge)
        yield Trait(name, name, False, used, *means, wording=name * (feature.pair == (0, 1)))
        if feature.answers:
            return
        if count(lambda part: read(part) == 0, values) > count(_is_nonzero, values):
            shares = self._measure(values, lambda part: 1.0 * _is_nonzero(part))
            yield Trait(f"with {name}", name, True, used, *shares, wording=f"with {name}")

    def _of_places(self, rows: PreparedRows) -> dict[int, tuple[Array, float, Array]]:
        """By feature: the mean place on the globe. Degrees do not average across 180° or a pole."""
        found = {}
        for globe in rows.globes:
            pair = rows.values[globe.north], rows.values[globe.east]
            points = self._space.map(globe.points, *pair)
            means = [np.append(*self._all(axis)[:2]) for axis in points.T]
            places = globe.degrees(np.column_stack(means))
            effects = self._typical(pair[0])[2], self._typical(pair[1], globe.unwrapped)[2]
            for axis, degrees, effect in zip(
                (globe.north, globe.east), places, effects, strict=True
            ):
                found[axis] = degrees[:-1], float(degrees[-1]), effect
        return found

    def _of_levels(self, levels: Sequence[Feature], codes: Array, used: bool) -> list[Trait]:
        shape = (self._k + 1, 2, len(levels) + 1)  # The last place is for the gaps.

        def tally(own: Array, fitted: Array, part: Array) -> Array:
            bins = (2 * (own + 1) + fitted) * shape[2] + np.fmin(part, len(levels)).astype(np.intp)
            return np.bincount(bins, minlength=math.prod(shape))

        counts = total(tally, self._labels, self._fitted, codes).reshape(shape)[1:]
        every, typical, column = counts.sum(axis=1), counts[:, 1], levels[0].column

        def line(level: str, members: list[int], wording: str = "") -> Trait:
            shares, overall = _shares(every, members)
            judged, usual = _shares(typical, members)
            effects = np.nan_to_num((judged - usual) / (math.sqrt(usual * (1 - usual)) or 1))
            name = f"{column} = {level}"
            # "Two year Contract" reads well, and "B grade" or "Agree How likely are you" does not.
            if not wording and _WORDS.fullmatch(level) and _is_noun(column):
                wording = f"{'no' if level == 'No' else level} {column}"
            wording = wording or name
            return Trait(name, column, True, used, shares, overall, effects, wording=wording)

        texts = [str(feature.level) for feature in levels]
        keys = [text.casefold() for text in texts]
        for yes, no in _NO_BY_YES.items():
            if sorted(keys) == sorted([yes, no]):
                code = keys.index(yes)
                return [line(texts[code], [code], column if _is_noun(column) else "")]
        # The commonest, but first any that most of a cluster's rows have.
        leads = (2 * every > every.sum(axis=1, keepdims=True)).any(axis=0)
        named = [code for code, feature in enumerate(levels) if not feature.is_pool]
        shown = sorted(sorted(named, key=lambda code: not leads[code])[:_MOST_LEVELS])
        others = [code for code in range(len(levels)) if code not in shown]
        return [line(texts[code], [code]) for code in shown] + [line(POOL, others)] * bool(others)


def _is_noun(heading: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]{3,}(?: [A-Za-z]+)?", heading))


def _shares(counts: Array, members: list[int]) -> tuple[Array, float]:
    """Of the levels in `members`, from rows by cluster and level: in each cluster, and in all."""
    own, sizes = counts[:, members].sum(axis=1), counts.sum(axis=1)
    return own / np.where(sizes, sizes, np.nan), float(own.sum() / (sizes.sum() or 1))


def _is_nonzero(values: Array) -> Array:
    return np.asarray(np.abs(values) > 0)


def _where_kept(labels: Array, kept: Array) -> Array:
    return np.where(kept, labels, -1)


def profile(
    table: Table, prepared: Prepared, labels: Array, fitted: Array, k: int
) -> tuple[Trait, ...]:
    profiler = _Profiler(labels, fitted, k, table.space)
    traits = list(profiler.of_features(prepared.rows, used=True))
    for rows in prepared.unused:
        traits += profiler.of_features(rows, used=False)
    return tuple(traits)


def _phrase(trait: Trait, cluster: int) -> str:
    effect = trait.effects[cluster]
    if trait.wording:
        # A bare share would not say on which side of the others it is.
        share = f"{trait.values[cluster]:.0%}"
        return f"{'only ' * int(effect < 0 and share != '0%')}{share} {trait.wording}"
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
        elif not rival or _excess(trait, cluster) > _excess(rival, cluster):
            best[trait.column] = trait

    def rank(trait: Trait) -> tuple[float, bool, int]:
        length = len(trait.wording) if trait.is_share else 0
        return -round(abs(trait.effects[cluster]), 9), not trait.used, length

    distinct: dict[tuple[bool, bytes] | str, Trait] = {}
    for trait in sorted(best.values(), key=rank):
        # Shares that pick out the same rows, or just the others, would say the same thing again.
        pattern = trait.used, np.abs(trait.effects).round(9).tobytes()
        distinct.setdefault(pattern if trait.wording else trait.name, trait)
    return list(distinct.values())


def _excess(trait: Trait, cluster: int) -> float:
    """Of a share. By their effects, a rare level in a few of the rows would speak for them all."""
    return float(trait.values[cluster] - trait.overall)


def _holds_for_most(trait: Trait, cluster: int) -> bool:
    return bool(trait.values[cluster] > max(0.5, trait.overall))


def _description(traits: tuple[Trait, ...], cluster: int, length: int) -> str:
    telling = _telling(traits, cluster)
    marked = [trait for trait in telling if abs(trait.effects[cluster]) >= _MARKED]
    chosen = [trait for trait in marked if trait.used]
    if not chosen or length > _USUAL_TRAITS:
        chosen = [t for t in telling if t.used and abs(t.effects[cluster]) >= _SLIGHT]
    text = ", ".join(_phrase(trait, cluster) for trait in chosen[:length]) or "near the average"
    means = [t.effects[cluster] for t in traits if t.used and not t.is_share]
    # Naming a few columns would suggest that the others are ordinary.
    has_levels = any(t.used and t.name.startswith(f"{t.column} = ") for t in traits)
    is_all = len(means) > length and not has_levels
    if chosen and is_all and abs(np.sign(means).sum()) == len(means):
        text = f"{'above' if means[0] > 0 else 'below'} average throughout; {text}"
    aside = next(
        (t for t in marked if not t.used and t.wording and _holds_for_most(t, cluster)), None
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
