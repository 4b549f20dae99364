"""`choose_k`: the rule that picks a k from the sweep."""

import contextlib
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.screen.packing import Packing
from centroidal.partition.block_coreset import summarize_blocks
from centroidal.partition.choosing.choice import COLUMNS, KChoice, extrapolated
from centroidal.partition.options import OPTIONS_HELP, Options, among_options
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.checks import Seed
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import MemoryLimit
from centroidal.selection.reference import Examiner
from centroidal.selection.sweep import Candidate, Sweep, quick_summary, silhouette_rows
from centroidal.sources.matrices import Data, opened
from centroidal.sources.placing import place

MOST_SCORED_ROWS = 100_000  # of a table that is segmented; more are scored on a summary

_FIRST_RANGE, _WIDEST_RANGE = 20, 160
_EDGE = 0.7  # A best k beyond this share of the range widens it.
_BEYOND = 2  # An elbow is judged by the k after it, and one alone may be a poor fit.
_FINALISTS = 3
_LEAST_SHARPNESS = 1.15  # A smooth decline has about 1.
_MOST_SEGMENTS = 10  # More are not useful where nothing in the data calls for them.
_FEW_ROWS = 10  # to a cluster
_TIGHTNESS, _VALLEY_DEPTH = 2.5, 2.0  # standard deviations that real clusters show


def _scores(steps: list[Candidate]) -> Array:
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
    sweep: Sweep, upper: int, limit: int, examiner: Examiner
) -> tuple[list[Candidate], Array]:
    """Try each k up to `upper`, and on towards `limit` while there seem to be more clusters."""
    steps: list[Candidate] = []
    while True:
        steps += sweep.take(upper + _BEYOND - len(steps))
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
    packing: Packing,
    max_clusters: int | None,
    trim: float,
    random: np.random.RandomState,
    estimated: bool = False,
) -> tuple[KChoice, dict[int, Array]]:
    """The choice, and the centres found for each k. `estimated` scores come from a summary."""
    rows = packing.rows
    n_rows = int(np.count_nonzero(rows.weights)) if rows.weights.size else packing.n_rows
    # With fewer than three rows to a cluster, every further centre looks like an elbow.
    upper = min(max_clusters or _FIRST_RANGE, max(n_rows // 3, min(n_rows - 1, 2), 1))
    limit = upper if max_clusters else min(_WIDEST_RANGE, n_rows // 10)
    examiner = Examiner(packing, trim, random)
    swept = quick_summary(packing, trim, random) if estimated else packing
    steps, scores = _scored_sweep(Sweep(swept, trim, random), upper, limit, examiner)
    table = np.array(
        [(*step[:5], score) for step, score in zip(steps, scores, strict=False)],
        [("k", np.int64), *((name, np.float64) for name in COLUMNS)],
    )
    centers = {step.k: step.centers for step in steps}
    ranked = (np.argsort(-scores[1:], kind="stable") + 2).tolist()

    def evidence(k: int) -> float:
        """At least 1 for real clusters."""
        if scores[k - 1] < _LEAST_SHARPNESS * table["silhouette"][k - 1]:
            return 0.0
        if steps[k - 1].n_lone > 1 and n_rows < _FEW_ROWS * k:
            return 0.0  # Tiny clusters of a small table always look tight and far apart.
        depth = examiner.valley_depth(centers[k]) / _VALLEY_DEPTH
        return depth if depth < 1 else min(depth, examiner.tightness(centers[k]) / _TIGHTNESS)

    k, runner_up, clarity = _decide(ranked, scores, evidence)
    choice = KChoice(
        k, runner_up, float(clarity), read_only(table), min(n_rows, silhouette_rows(rows))
    )
    return extrapolated(choice, swept.rows, n_rows) if estimated else choice, centers


def chosen_start(
    packing: Packing, options: Options, segments: bool = False
) -> tuple[KChoice, Array]:
    """The `Chooser` of a fit: it goes on from the sweep's own solution."""
    estimated = segments and packing.n_rows > MOST_SCORED_ROWS
    choice, centers = choose(packing, options.max_clusters, options.trim, options.random, estimated)
    return choice, centers[choice.n_segments if segments else choice.k]


@documented(OPTIONS_HELP)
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

    Each k scores its silhouette times the sharpness of its elbow. The best k whose clusters are
    tighter and better separated than in data without clusters wins. The seed is fixed by default.

    Parameters
    ----------
    X
    max_clusters : int, optional
        The largest k to consider. By default 20, widened up to 160 while the best k is near the
        edge. A third of the rows is the limit in any case.
    sample_weight, metric, p, trim, random_state, n_threads, memory_limit

    Returns
    -------
    KChoice
        The chosen `k`, the `runner_up`, and a `table` of scores. `print` shows it all.

    See Also
    --------
    kmeans : With `n_clusters="auto"`, makes this choice and goes on to the clusters.

    References
    ----------
    Tibshirani, Walther and Hastie (2001), "Estimating the number of clusters in a data set via the
    gap statistic".

    Examples
    --------
    >>> import numpy as np
    >>> from centroidal import choose_k
    >>> noise = np.random.default_rng(0).normal(size=(150, 2))
    >>> choose_k(noise + np.repeat([[0, 0], [9, 0], [0, 9]], 50, axis=0), 6).k
    3
    """
    options = Options("auto", **among_options(locals()))
    rows, allocate, blocks, *_ = place(opened(X), sample_weight, options.needs)
    if blocks is not None:
        with contextlib.closing(blocks):
            allocate = blocks.allocate
            rows = summarize_blocks(blocks, options.needs.n_clusters, options.team, options.random)
    packing = Packing(rows, options.team, allocate=allocate)
    choice, _ = choose(packing, max_clusters, trim, options.random)
    return choice if blocks is None else extrapolated(choice, rows, blocks.survey.n_counted)
