"""Candidates of every family and k, each scored by one rule. Its terms run from 0 to 1.

- Distinctness: the share of all pairs of rows that the grouping parts, where a cluster counts only
  as far as a valley sets it off from the others. So a further cluster pays only if it is there.
- Stability: how well the grouping comes back from three quarters of the rows.
- Fit, at half weight: its gain in BIC over one cluster, as a share of the best gain. It finds
  groups that overlap too much for a valley. Skew raises it too, so it counts only in real clusters.
- Where there are none, detail takes its place: the share of all pairs that are parted, valley or
  not. So a richer segmentation beats a bare split into high and low, if it is about as stable.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.runtime.arrays import Array
from centroidal.selection.candidates import ALL_ROWS, Candidates, Recipe, compacted
from centroidal.selection.elbow import scored_sweep
from centroidal.selection.sweep import Sweep
from centroidal.selection.valleys import CLEAR, CrossCheck, cross_check, shallowest_valleys

SILHOUETTE_ROWS = 2000

_USUAL_RANGE = 12  # Beyond it, only the k of the best elbow and that of the peaks are tried.
_THIRD_WEIGHT = 0.5
_ENOUGH_DETAIL = 0.75  # that of four equal segments
_STRONG_GAIN = 20  # in BIC. A lesser best gain gets less than the full weight.


class Entry(NamedTuple):
    recipe: Recipe
    labels: Array
    shares: Array
    depths: Array  # by cluster: its shallowest valley
    fit: float = 0.0

    @property
    def k(self) -> int:
        return len(self.shares)

    @property
    def detail(self) -> float:
        return min(float(self.shares @ (1 - self.shares)), _ENOUGH_DETAIL)

    @property
    def distinctness(self) -> float:
        return float(self.shares * (1 - self.shares) @ np.minimum(self.depths / CLEAR, 1))


class Scored(NamedTuple):
    entry: Entry
    score: float


def numbers_to_try(candidates: Candidates, max_clusters: int | None) -> list[int]:
    """Grow k-means a centre at a time, and keep its solutions for the candidates."""
    own, team = candidates.specimen, candidates.team
    rows = check_rows(own.projected, team)
    sweep = Sweep(Packing(rows, team), 0.0, own.random, SILHOUETTE_ROWS)
    steps, scores = scored_sweep(sweep, own.n_rows, max_clusters, lambda centers: 0.0)
    if len(scores) < 2:
        return []
    ks = sorted({*range(2, min(_USUAL_RANGE, len(scores)) + 1), int(np.nanargmax(scores)) + 1})
    for k in ks:
        labels = compacted(nearest_centers(rows, steps[k - 1].centers, team))
        candidates.known[Recipe("kmeans", "plain", k), ALL_ROWS] = labels
    return ks


def recipes_for(candidates: Candidates, ks: Sequence[int], families: Sequence[str]) -> list[Recipe]:
    recipes = [Recipe(family, "plain", k) for k in ks for family in families]
    if "tied" in families and candidates.specimen.n_numbers > 1:
        recipes += [Recipe("tied", "flattened", k) for k in ks]
    return recipes


class Contest:
    """Refits are dear, so an entry is cross-checked only while it could still win."""

    def __init__(self, candidates: Candidates, recipes: Sequence[Recipe]) -> None:
        self._candidates, own = candidates, candidates.specimen
        self._checks: dict[Recipe, CrossCheck] = {}
        split = {r: labels for r in recipes if (labels := candidates.labels(r)).any()}
        whole = candidates.bic(np.zeros(own.n_rows, np.intp))
        gains = {r: whole - candidates.bic(labels) for r, labels in split.items()}
        best = max([_STRONG_GAIN, *gains.values()])
        self.entries = [
            Entry(
                recipe,
                labels,
                np.bincount(labels) / own.n_rows,
                shallowest_valleys(own, labels),
                max(gains[recipe] / best, 0),
            )
            for recipe, labels in split.items()
        ]

    def check(self, entry: Entry) -> CrossCheck:
        if entry.recipe not in self._checks:
            refit = functools.partial(self._candidates.labels, entry.recipe)
            self._checks[entry.recipe] = cross_check(self._candidates.specimen, entry.labels, refit)
        return self._checks[entry.recipe]

    def best(
        self, is_real: bool, is_allowed: Callable[[Entry], bool], most: int | None = None
    ) -> Scored | None:
        """Of the allowed entries, or of the `most` among them that look best before any refit."""

        def known_part(entry: Entry) -> float:
            return entry.distinctness + _THIRD_WEIGHT * (entry.fit if is_real else entry.detail)

        best = None
        for entry in sorted(filter(is_allowed, self.entries), key=known_part, reverse=True)[:most]:
            if best and known_part(entry) + 1 <= best.score:
                break
            check = self.check(entry)
            if not is_real:  # Its valleys may then be chance, and count only if they hold up.
                entry = entry._replace(depths=np.minimum(entry.depths, check.depths))
            score = known_part(entry) + check.stability
            best = best if best and best.score >= score else Scored(entry, score)
        return best

    def likeliest(self, is_real: bool, k: int) -> Scored:
        """For a k that lost. One entry is checked, unless more already are."""
        checked = self.best(is_real, lambda entry: entry.k == k and entry.recipe in self._checks)
        found = checked or self.best(is_real, lambda entry: entry.k == k, most=1)
        assert found is not None
        return found
