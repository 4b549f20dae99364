"""`choose_k`: the rule that picks a k from the sweep, and the record of the choice."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_cost_range, check_metric, check_rows
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.block_coreset import summarize_blocks
from centroidal.partition.choosing.reference import Examiner
from centroidal.partition.choosing.sweep import Step, silhouette_rows, sweep
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.checks import Seed, as_random_state, check_count, check_seed, check_trim
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.threads import Team
from centroidal.sources.block import Survey
from centroidal.sources.matrices import Data
from centroidal.sources.placing import place

_FIRST_RANGE, _WIDEST_RANGE = 20, 160
_EDGE = 0.7  # A best k beyond this share of the range widens it.
_BEYOND = 2  # An elbow is judged by the k after it, and one alone may be a poor fit.
_FINALISTS = 3
_LEAST_SHARPNESS = 1.15  # A smooth decline has about 1.
_MOST_SEGMENTS = 10  # More are not useful where nothing in the data calls for them.
_FEW_ROWS = 10  # to a cluster
_TIGHTNESS, _VALLEY_DEPTH = 2.5, 2.0  # standard deviations that real clusters show

_COLUMNS = ("sse", "calinski_harabasz", "davies_bouldin", "silhouette", "score")


@dataclass(frozen=True, eq=False)
class KChoice:
    """What `choose_k` returns. `print` shows it all.

    Attributes
    ----------
    k : int
        1 if the data has no natural clusters.
    runner_up : int or None
        The next best k. When `k` is 1, the most useful segmentation all the same. None if no
        other k was possible.
    clarity : float
        From 0, a toss-up with the runner-up, to 1.
    table : structured ndarray
        A row for each k tried, with the fields k, sse, calinski_harabasz, davies_bouldin,
        silhouette and score. `pandas.DataFrame(table)` takes it.
    silhouette_rows : int
        The most rows that a silhouette was taken on. The other scores use all rows, or are
        estimated from a summary: of over 2**20 rows or 1 GiB, or of rows on a Dask cluster.
    """

    k: int
    runner_up: int | None
    clarity: float
    table: Array
    silhouette_rows: int

    @property
    def verdict(self) -> str:
        """The choice in one sentence."""
        if self.runner_up is None:
            return f"k={self.k} is the only possible choice."
        if self.k == 1:
            return f"No natural clusters (k=1); the most useful segmentation is k={self.runner_up}."
        word = "a clear" if self.clarity >= 0.5 else "a fair" if self.clarity >= 0.2 else "a close"
        return f"k={self.k} is {word} choice; the runner-up is k={self.runner_up}."

    def __str__(self) -> str:
        lines = [self.verdict, "  k" + "".join(f"{name:>19}" for name in _COLUMNS)]
        for k, *scores in self.table.tolist():
            lines.append(f"{k:3}" + "".join(f"{score:19.6g}" for score in scores))
        return "\n".join(lines)


class Chosen(NamedTuple):
    choice: KChoice
    centers: dict[int, Array]  # by k


def _scores(steps: list[Step]) -> Array:
    """The silhouette times the elbow's sharpness, for all but the last steps.

    Sharpness is what the k-th centre took off log SSE, over the most that any later one did.
    """
    costs = np.array([step.sse for step in steps])
    # A perfect fit is taken as merely a very good one, so that its k still has a finite score.
    gains = -np.diff(np.log(np.maximum(costs, 1e-12 * costs[costs > 0].min())))
    later = np.maximum.accumulate(gains[::-1])[::-1]
    sharpness = np.maximum(gains[:-_BEYOND], 0) / np.maximum(later[1 : 1 - _BEYOND], 1e-9)
    separation = np.array([max(step.silhouette, 0) for step in steps[1:-_BEYOND]])
    return np.concatenate([[np.nan], sharpness * separation])


def _scored_sweep(
    pending: Iterator[Step], upper: int, limit: int, examiner: Examiner
) -> tuple[list[Step], Array]:
    """Try each k up to `upper`, and on towards `limit` while there seem to be more clusters."""
    steps: list[Step] = []
    while True:
        steps += itertools.islice(pending, upper + _BEYOND - len(steps))
        if len(steps) < upper + _BEYOND:  # Every distinct row has a centre: no more can help.
            upper = limit = min(upper, len(steps))
            steps += [steps[-1]] * (upper + _BEYOND - len(steps))
        scores = _scores(steps) if upper > 1 else np.array([np.nan])
        if upper >= limit:
            return steps, scores
        best, last = steps[np.nanargmax(scores)], steps[upper - 1]
        earlier = steps[int(_EDGE * upper) - 1]
        # Well below the true k there is no elbow yet, but the clusters keep getting more distinct.
        improving = last.silhouette > earlier.silhouette + 0.02 or (
            last.calinski_harabasz > 1.1 * earlier.calinski_harabasz
            and examiner.tightness(last.centers) > 4 * _TIGHTNESS
        )
        if best.k <= earlier.k and not improving:
            return steps, scores
        upper = min(upper * 3 // 2, limit)


def _decide(
    ranked: list[int], scores: Array, evidence: Callable[[int], float]
) -> tuple[int, int | None, float]:
    """The best-scoring k whose clusters are real, else 1; then the runner-up and the clarity."""
    strongest = 0.0
    for k in ranked[:_FINALISTS]:
        strongest = max(strongest, evidence(k))
        if strongest >= 1:
            other = next((other for other in ranked if other != k), None)
            if other is None:
                return k, 1, 1 - 1 / strongest
            return k, other, 1 - scores[other - 1] / max(scores[k - 1], scores[other - 1], 1e-300)
    return 1, next((k for k in ranked if k <= _MOST_SEGMENTS), None), 1 - strongest


def choose(
    packing: Packing, max_clusters: int | None, trim: float, random: np.random.RandomState
) -> Chosen:
    rows = packing.rows
    n_rows = int(np.count_nonzero(rows.weights)) if rows.weights.size else packing.n_rows
    # With fewer than three rows to a cluster, every further centre looks like an elbow.
    upper = min(max_clusters or _FIRST_RANGE, max(n_rows // 3, min(n_rows - 1, 2), 1))
    limit = upper if max_clusters else min(_WIDEST_RANGE, n_rows // 10)
    examiner = Examiner(packing, trim, random)
    steps, scores = _scored_sweep(sweep(packing, trim, random), upper, limit, examiner)
    table = np.array(
        [(*step[:5], score) for step, score in zip(steps, scores, strict=False)],
        [("k", np.int64), *((name, np.float64) for name in _COLUMNS)],
    )
    centers = {step.k: step.centers for step in steps}
    ranked = (np.argsort(-scores[1:], kind="stable") + 2).tolist()

    def evidence(k: int) -> float:
        """At least 1 for real clusters."""
        if scores[k - 1] < _LEAST_SHARPNESS * table["silhouette"][k - 1]:
            return 0.0
        if steps[k - 1].n_lone > 1 and n_rows < _FEW_ROWS * k:
            return 0.0  # Crumbs of a small table always look tight and far apart.
        depth = examiner.valley_depth(centers[k]) / _VALLEY_DEPTH
        return depth if depth < 1 else min(depth, examiner.tightness(centers[k]) / _TIGHTNESS)

    k, runner_up, clarity = _decide(ranked, scores, evidence)
    choice = KChoice(
        k, runner_up, float(clarity), read_only(table), min(n_rows, silhouette_rows(rows))
    )
    return Chosen(choice, centers)


def clusters_to_summarize(max_clusters: int | None) -> int:
    """How many clusters a summary must be good for, if their number is to be chosen on it."""
    return int(max_clusters or 2 * _FIRST_RANGE)


def extrapolated(choice: KChoice, summary: Rows, survey: Survey) -> KChoice:
    """The choice on a summary, with the one score that grows with the number of rows put right."""
    table, n_summary = choice.table.copy(), np.count_nonzero(summary.all_weights())
    spare = np.maximum([survey.n_counted - table["k"], n_summary - table["k"]], 1)
    table["calinski_harabasz"] *= spare[0] / spare[1]
    return replace(choice, table=read_only(table))


def choose_k(
    X: Data,
    max_clusters: int | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    metric: str = "euclidean",
    p: float = 2,
    trim: float = 0.0,
    random_state: Seed = 0,
    n_threads: int | None = None,
    memory_limit: MemoryLimit = None,
) -> KChoice:
    """Find how many clusters the rows of X form, which is 1 if they form none.

    Parameters
    ----------
    X : array-like, path or Dask collection of shape (n_samples, n_features)
    max_clusters : int, optional
        The largest k to consider. By default 20, widened up to 160 while the best k is near the
        edge. A third of the rows is the limit in any case.
    sample_weight, metric, p, trim, random_state, n_threads, memory_limit
        As in `kmeans`, but the seed is fixed by default.

    Returns
    -------
    KChoice
    """
    if max_clusters is not None:
        check_count(max_clusters, "max_clusters")
    check_seed(random_state)
    check_trim(trim)
    team, distance, random = Team(n_threads), check_metric(metric, p), as_random_state(random_state)
    most = clusters_to_summarize(max_clusters)
    placed = place(X, sample_weight, distance, trim, most, n_threads, memory_limit)
    if placed.blocks is None:
        rows = check_rows(placed.X, team, placed.sample_weight, distance)
        check_cost_range(rows)
        packing = Packing(rows, team, allocate=placed.allocate)
        return choose(packing, max_clusters, trim, random).choice
    with contextlib.closing(placed.blocks) as blocks:
        rows = summarize_blocks(blocks, most, team, random)
        packing = Packing(rows, team, allocate=blocks.allocate)
    choice = choose(packing, max_clusters, trim, random).choice
    return extrapolated(choice, rows, blocks.survey)
