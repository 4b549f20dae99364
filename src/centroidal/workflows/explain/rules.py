"""A rule for each cluster: a few conditions in the table's units, from one shallow tree."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase, translated
from centroidal.tables.workspace import blocks, count
from centroidal.workflows.explain.profile import Trait
from centroidal.workflows.explain.rounding import roundest_above
from centroidal.workflows.explain.summaries import Clustering
from centroidal.workflows.explain.tree import Node, TreeFitter
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.rows import PreparedRows, filled_codes

MOST_RULES = 50  # for the largest clusters
_MOST_COLUMNS, _ROWS, _LEAST_ROWS, _BINS = 24, 4000, 100, 64  # that the tree sees
_LEAST_GAIN = 0.03  # of the rows, that a second leaf for a cluster must put right
_MOST_EXTRA_LEAVES = 6


@dataclass(frozen=True)
class Condition:
    """On the column whose first feature has this index. A gap counts as the feature's fill.

    A number is at least `low` and under `high`. A category's code is one of `levels`, or, if the
    condition `excludes` them, anything else.
    """

    feature: int
    low: float = -math.inf
    high: float = math.inf
    levels: tuple[int, ...] = ()
    excludes: bool = True

    def holds(self, values: Array) -> Array:
        """For values whose gaps have been filled."""
        if self.levels:
            return np.isin(values, self.levels, invert=self.excludes)
        return (values >= self.low) & (values < self.high)


@dataclass(frozen=True)
class Rule:
    """A row meets it if it meets every condition of one of the `alternatives`.

    It `catches` so many rows of its cluster, and wrongly `takes_in` so many others. Each row meets
    just one cluster's rule. A cluster that the tree cannot tell apart has none, and no `text`.
    """

    text: str
    catches: int
    takes_in: int
    alternatives: tuple[tuple[Condition, ...], ...]


def _filled(feature: Feature, values: Array) -> Array:
    if feature.level is None:
        return np.where(np.isnan(values), feature.fill, values)
    return filled_codes(feature, values)


def _sample(rows: Clustering) -> tuple[Array, Array]:
    """Rows of each cluster, and weights by which even a small one is worth its leaf."""
    drawn, weights, masses = [], [], rows.masses / rows.masses.sum()
    clusters = np.argsort(-masses, kind="stable")[: min(np.count_nonzero(masses), MOST_RULES)]
    for cluster in clusters:
        members = rows.order[rows.bounds[cluster] : rows.bounds[cluster + 1]]
        size = min(len(members), max(int(_ROWS * masses[cluster]), _LEAST_ROWS))
        own = members[np.sort(np.random.default_rng(0).choice(len(members), size, replace=False))]
        given = np.ones(size) if rows.weights is None else rows.weights[own] + 1e-9
        drawn.append(own)
        weights.append(given / given.sum() * max(masses[cluster], 0.25 / len(clusters)))
    return np.concatenate(drawn), np.concatenate(weights)


def _edges(values: Array, labels: Array) -> Array:
    """A round number in each stretch between quantiles, and one just below each cluster."""
    order = values.argsort()
    ordered, firsts = values[order], np.unique(labels[order], return_index=True)[1]
    marks = np.unique(ordered[np.linspace(0, len(values) - 1, _BINS).astype(np.intp)])
    below = ordered[ordered.searchsorted(ordered[firsts]) - 1]
    lows, highs = np.append(marks[:-1], below).tolist(), np.append(marks[1:], ordered[firsts])
    pairs = zip(lows, highs.tolist(), strict=True)
    return np.unique([roundest_above(low, high) for low, high in pairs if low < high])


def _leaves(
    prepared: PreparedRows, columns: Sequence[int], rows: Clustering, n_extra: int, gain: float
) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """Each leaf's cluster, and its conditions."""
    drawn, weights = _sample(rows)
    labels, features = np.asarray(rows.labels[drawn]), [prepared.features[i] for i in columns]
    cells = [_filled(prepared.features[i], prepared.values[i][drawn]) for i in columns]
    is_category = np.array([feature.level is not None for feature in features])
    bins = [
        own + 1 if is_text else _edges(own, labels).searchsorted(own, "right")
        for own, is_text in zip(cells, is_category, strict=True)
    ]
    fitter = TreeFitter(np.column_stack(bins), is_category, labels, weights)

    def below(
        node: Node, reached: Array, path: dict[int, Condition]
    ) -> Iterator[tuple[int, tuple[Condition, ...]]]:
        if not node.children:
            yield node.cluster, tuple(path.values())
            return
        sides, values = fitter.parted(node, reached), cells[node.column]
        if not all(map(len, sides)):
            yield from below(node.children[not len(sides[0])], reached, path)
            return
        before = path.get(node.column, Condition(columns[node.column]))
        if is_category[node.column]:
            left = replace(before, levels=(node.cut - 1,), excludes=False)
            right = replace(before, levels=(*before.levels, node.cut - 1))
        else:
            edge = roundest_above(float(values[sides[0]].max()), float(values[sides[1]].min()))
            left, right = replace(before, high=edge), replace(before, low=edge)
        for child, own, condition in zip(node.children, sides, (left, right), strict=True):
            yield from below(child, own, path | {node.column: condition})

    root = fitter.fit(len(np.unique(labels)) + n_extra, gain)
    return below(root, np.arange(len(drawn)), {})


def _wording(condition: Condition, prepared: PreparedRows) -> str:
    feature, values = prepared.features[condition.feature], prepared.values[condition.feature]
    low, high = (f"{x:.15g}" for x in (condition.low, condition.high))
    if feature.level is not None or feature.pair:
        own = prepared.columns[feature.column]
        names = [f"{x:.15g}" for x in feature.pair] or [
            prepared.features[i].level or "" for i in own
        ]
        kept = condition.holds(np.array(feature.pair or range(len(own))))
        # Whichever list is the shorter.
        is_positive = 0 < 2 * kept.sum() <= len(kept)
        listed = joined(" or ", compress(names, kept == is_positive))
        text: str = phrase("{column} is not {values}", column=feature.column, values=listed)
        if is_positive:
            text = phrase("{column} is {values}", column=feature.column, values=listed)
        elif not listed:
            blank = phrase("(blank)")
            if not kept.any():
                return phrase("{column} is {values}", column=feature.column, values=blank)
            return phrase("{column} is not {values}", column=feature.column, values=blank)
    elif condition.low == -math.inf:
        text = f"{feature.name} < {high}"
    elif condition.high == math.inf:
        text = f"{feature.name} >= {low}"
    else:
        text = f"{low} <= {feature.name} < {high}"
    takes_gaps = condition.holds(_filled(feature, np.array([np.nan])))[0]
    if takes_gaps and count(lambda part, out: np.isnan(part) & ~out, values, prepared.dropped):
        return phrase("{condition} (or blank)", condition=text)
    return text


def find_rules(
    prepared: PreparedRows,
    traits: Sequence[Trait],
    rows: Clustering,
    lang: str,
    extra_leaves: int = _MOST_EXTRA_LEAVES,
    least_gain: float = _LEAST_GAIN,
) -> tuple[Rule, ...]:
    importance = {trait.column: trait.importance for trait in traits}
    firsts = {
        f.name if f.level is None else f.column: i for i, f in [*enumerate(prepared.features)][::-1]
    }
    ranked = sorted(firsts, key=lambda name: (-round(importance[name], 9), firsts[name]))
    columns = [firsts[name] for name in ranked[:_MOST_COLUMNS]]
    leaves = list(_leaves(prepared, columns, rows, extra_leaves, least_gain))

    met, caught = np.zeros((2, rows.k), np.int64)
    used = {condition.feature for _, conditions in leaves for condition in conditions}
    for block in blocks(len(rows.labels)):
        cells = {i: _filled(prepared.features[i], prepared.values[i][block]) for i in used}
        labels, present = rows.labels[block], ~prepared.dropped[block]
        for cluster, conditions in leaves:
            meets = reduce(np.logical_and, (c.holds(cells[c.feature]) for c in conditions), present)
            met[cluster] += np.count_nonzero(meets)
            caught[cluster] += np.count_nonzero(meets & (labels == cluster))

    def rule(cluster: int) -> Rule:
        own = tuple(conditions for leaf, conditions in leaves if leaf == cluster)
        parts = [joined(" and ", (_wording(c, prepared) for c in some)) for some in own]
        text = translated(joined("; or ", (part or phrase("every row") for part in parts)), lang)
        return Rule(text, int(caught[cluster]), int(met[cluster] - caught[cluster]), own)

    return tuple(map(rule, range(rows.k)))
