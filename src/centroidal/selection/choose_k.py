"""`choose_k`: the rule that picks a k from the sweep."""

import contextlib
import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.screen.packing import Packing
from centroidal.partition.block_coreset import summarize_blocks
from centroidal.partition.choosing.choice import FIELDS, KChoice, extrapolated
from centroidal.partition.options import OPTIONS_HELP, Options, among_options
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.checks import Seed
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import MemoryLimit
from centroidal.selection.centers import evidence_of_clusters
from centroidal.selection.elbow import scored_sweep
from centroidal.selection.sweep import Sweep, quick_summary, silhouette_rows
from centroidal.sources.matrices import Data, opened
from centroidal.sources.placing import place

MOST_SCORED_ROWS = 100_000  # of a table that is segmented; more are scored on a summary

_FINALISTS = 3
_MOST_SEGMENTS = 10  # More are not useful where nothing in the data calls for them.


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
    evidence_for = functools.partial(evidence_of_clusters, packing, trim, random)
    swept = quick_summary(packing, trim, random) if estimated else packing
    steps, scores = scored_sweep(Sweep(swept, trim, random), n_rows, max_clusters, evidence_for)
    table = np.array(
        [(*step[:5], score) for step, score in zip(steps, scores, strict=False)],
        FIELDS,
    )
    centers = {step.k: step.centers for step in steps}
    ranked = (np.argsort(-scores[1:], kind="stable") + 2).tolist()
    k, runner_up, clarity = _decide(ranked, scores, lambda k: evidence_for(centers[k]))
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

    Each k scores its silhouette times the sharpness of its elbow. The best k that has a valley
    between its clusters, on rows held out from the fit, wins. The seed is fixed by default.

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
    Rousseeuw (1987), "Silhouettes: A graphical aid to the interpretation and validation of cluster
    analysis".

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
