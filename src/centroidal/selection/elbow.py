"""The score of each k under k-means, and how far the range of k goes."""

from collections.abc import Callable

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.selection.sweep import Candidate, Sweep

_FIRST_RANGE, _WIDEST_RANGE = 20, 160
_EDGE = 0.7  # A best k beyond this share of the range widens it.
_BEYOND = 2  # An elbow is judged by the k after it, and one alone may be a poor fit.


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


def scored_sweep(
    sweep: Sweep, n_rows: int, max_clusters: int | None, evidence: Callable[[Array], float]
) -> tuple[list[Candidate], Array]:
    """Try each k in turn, and go on while there seem to be more clusters.

    `evidence` is at least 1 for the centres of real clusters.
    """
    # With fewer than three rows to a cluster, every further centre looks like an elbow.
    upper = min(max_clusters or _FIRST_RANGE, max(n_rows // 3, min(n_rows - 1, 2), 1))
    limit = upper if max_clusters else min(_WIDEST_RANGE, n_rows // 10)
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
            and any(evidence(step.centers) >= 1 for step in (last, best))
        )
        if best.k <= earlier.k and not improving:
            return steps, scores
        upper = min(upper * 3 // 2, limit)
