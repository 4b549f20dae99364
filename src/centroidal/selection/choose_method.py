"""Which method, which k and which columns, all chosen on a sample of the rows.

1. Set aside the columns that can hold no groups (`valleys.structured_columns`).
2. If the density has real peaks that no straight borders part, those are the clusters (`peaks`).
3. Otherwise k-means and mixtures compete at each k (`contest`).
4. With no real clusters (`valleys`), all columns count, and the best useful segmentation wins.
5. The simplest method that gives the winner's grouping is the one to fit (`simplest`).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import NONE
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.selection.candidates import Candidates, Recipe
from centroidal.selection.contest import Contest, Entry, Scored, numbers_to_try, recipes_for
from centroidal.selection.gaps import filled_by_neighbors
from centroidal.selection.peaks import SETTINGS, Peaks, measured_columns, peaks_of
from centroidal.selection.simplest import simplest_family
from centroidal.selection.specimen import FEW_COLUMNS, Specimen, with_short_tails
from centroidal.selection.valleys import CLEAR, structured_columns

FAMILIES = ("kmeans", "tied", "full", "density")  # from the simplest

_LEAST_ROWS, _MOST_ROWS, _CELLS = 2000, 10_000, 80_000
_MOST_SEGMENTS, _LEAST_SHARE, _LEAST_MEMBERS = 8, 0.02, 3  # of a segmentation that people can use
DECISIVE, _AS_GOOD = 0.2, 0.05  # leads in score


class Question(NamedTuple):
    k: int | None = None
    max_clusters: int | None = None
    families: Sequence[str] = FAMILIES


class Answer(NamedTuple):
    family: str
    winner: Scored
    rivals: list[Scored]  # the best of each other k
    evidence: float  # at least 1 for real clusters
    columns: Array  # a mask of those to fit on
    specimen: Specimen  # that it was found on
    min_samples: int = 0  # of the density
    floors: Array = NONE  # for a mixture's variances, over all the numbers

    @property
    def is_real(self) -> bool:
        return self.evidence >= 1

    @property
    def labels(self) -> Array:
        return self.winner.entry.labels


def sample_size(n_rows: int, n_columns: int) -> int:
    """A table that is not much larger is taken whole, which spares it the luck of a draw."""
    size = min(max(_CELLS // n_columns, _LEAST_ROWS), _MOST_ROWS)
    return n_rows if n_rows <= 2 * size else size


def is_handy(entry: Entry) -> bool:
    """Whether its segments are few enough and large enough to act on."""
    least = max(_LEAST_SHARE, _LEAST_MEMBERS / len(entry.labels))
    return bool(entry.k <= _MOST_SEGMENTS and entry.shares.min() >= least)


def is_useful(entry: Entry, is_real: bool) -> bool:
    """Only clusters that all stand apart need not be handy."""
    return is_handy(entry) or bool(is_real and entry.depths.min() >= CLEAR / 2)


def _by_density(ranked: list[Peaks], specimen: Specimen, columns: Array) -> Answer:
    def scored(peaks: Peaks) -> Scored:
        shares = np.bincount(peaks.labels) / specimen.n_rows
        entry = Entry(Recipe("density", "peaks", peaks.k), peaks.labels, shares, shares * np.inf)
        return Scored(entry, peaks.votes / SETTINGS)

    measured, columns = measured_columns(specimen), columns.copy()
    columns[columns] = measured
    winner, *rivals = [scored(peaks) for peaks in ranked if peaks.are_real]
    specimen = specimen.of_columns(measured)
    return Answer("density", winner, rivals, math.inf, columns, specimen, ranked[0].min_samples)


def _winner(contest: Contest, is_real: bool, k: int | None) -> Scored | None:
    if k:
        return contest.best(is_real, lambda entry: entry.k == k)
    handy = contest.best(is_real, is_handy)
    if handy and not is_real:  # With no shapes to follow, a mixture has to be clearly steadier.
        plain = contest.best(is_real, lambda e: e.recipe.family == "kmeans" and is_handy(e))
        return plain if plain and plain.score > handy.score - _AS_GOOD else handy
    best = contest.best(is_real, lambda entry: is_useful(entry, is_real))
    if best and handy and best.entry.depths.min() < CLEAR and best.score < handy.score + _AS_GOOD:
        return handy
    if is_real and best and best.entry.k == 2:  # A bare split must win clearly.
        richer = contest.best(is_real, lambda entry: entry.k > 2 and is_handy(entry))
        return richer if richer and richer.score > best.score - DECISIVE / 2 else best
    return best or contest.best(is_real, lambda entry: entry.k == 2)


def _answer(
    specimen: Specimen, columns: Array, question: Question, team: Team, may_be_real: bool
) -> Answer | None:
    """None if the rows cannot be split, or if only some columns are here and find no clusters."""
    k, max_clusters, families = question
    most = k or max_clusters or specimen.n_rows
    # The density knows nothing of categories and common values, so it cannot speak for them.
    is_measured = 2 * measured_columns(specimen).sum() > columns.sum()
    ranked = peaks_of(specimen, team, k or 2, most) if is_measured else []
    peaks = ranked[0] if ranked and ranked[0].are_real else None
    candidates = Candidates(specimen, team, peaks.labels if peaks else None)
    fitted = [f for f in families if f != "density" and candidates.allows(f)] or families
    from_peaks = [Recipe(family, "peaks", peaks.k) for family in fitted] if peaks else []
    if peaks and "density" in families and peaks.is_low_dimensional:
        straight = (candidates.labels(recipe) for recipe in from_peaks if recipe.family != "full")
        if peaks.has_hollow or not any(map(peaks.are_kept_by, straight)):
            return _by_density(ranked, specimen, columns)

    ks = [k] if k else numbers_to_try(candidates, max_clusters)
    contest = Contest(candidates, recipes_for(candidates, ks, fitted) + from_peaks)
    winner = _winner(contest, True, k) if may_be_real or peaks else None
    # Finer clusters may have no valleys within groups that clearly do.
    tested = (winner, _winner(contest, True, 2)) if winner else ()
    depths = [contest.check(scored.entry).deepest for scored in tested if scored]
    evidence = math.inf if winner and peaks else max(depths, default=0) / CLEAR
    if not (is_real := evidence >= 1):
        winner = _winner(contest, False, k) if columns.all() else None
    if winner is None:
        return None
    others = [] if k else sorted({entry.k for entry in contest.entries} - {winner.entry.k})
    rivals = [contest.likeliest(is_real, other) for other in others]
    return Answer(winner.entry.recipe.family, winner, rivals, evidence, columns, specimen)


def _specimen_of(cells: Array, n_levels: Sequence[int], seed: int) -> Specimen:
    random, n_numbers = np.random.RandomState(seed), cells.shape[1] - len(n_levels)
    numbers, codes = np.hsplit(filled_by_neighbors(cells, n_numbers, random), [n_numbers])
    return Specimen(with_short_tails(numbers), random, codes.astype(np.int32), n_levels)


def regroup(cells: Array, n_levels: Sequence[int], recipe: Recipe, seed: int) -> Array:
    """Labels for other rows, by the way that an answer was found."""
    specimen, team, k = _specimen_of(cells, n_levels, seed), Team(), recipe.k
    ranked = peaks_of(specimen, team, 2, len(cells)) if recipe.start == "peaks" else []
    peaks = min(ranked, key=lambda peaks: abs(peaks.k - k)).labels if ranked else None
    if recipe.family == "density":
        return np.zeros(len(cells), np.intp) if peaks is None else peaks
    if recipe.start == "peaks" and peaks is None:
        recipe = recipe._replace(start="plain")
    return Candidates(specimen, team, peaks).labels(recipe)


def choose_method(
    cells: Array, n_levels: Sequence[int], question: Question, seed: int = 0
) -> Answer | None:
    """`cells` are numbers and then codes of categories, with NaN for gaps.

    Users' seeds leave this one alone, so the answer follows from the rows.
    """
    team, whole = Team(), _specimen_of(cells, n_levels, seed)
    structured, answer = structured_columns(whole), None
    every = np.ones_like(structured)
    # Among few columns noise drowns nothing, and a shape can hide from the test.
    is_narrowed = structured.any() and not structured.all() and len(every) > FEW_COLUMNS
    if is_narrowed:
        answer = _answer(whole.of_columns(structured), structured, question, team, True)
    answer = answer or _answer(
        whole, every, question, team, bool(structured.any() and not is_narrowed)
    )
    if answer is None:
        return None
    answer = answer._replace(floors=whole.floors[: whole.n_numbers])
    for specimen, columns in ((whole, every), (answer.specimen, answer.columns)):
        known = answer.family if columns.sum() == answer.columns.sum() else None
        gaps = np.isnan(cells[:, columns])
        if found := simplest_family(specimen, gaps, answer.labels, question.families, known, team):
            winner = answer.winner._replace(entry=answer.winner.entry._replace(labels=found[1]))
            return answer._replace(family=found[0], winner=winner, columns=columns)
    return answer
