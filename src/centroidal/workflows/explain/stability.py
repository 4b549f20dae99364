"""How well each cluster comes back when the rows are resampled (Hennig, 2007)."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.workflows.method import MethodWithK
from centroidal.workflows.prepare.rows import cluster_sizes

if TYPE_CHECKING:
    from centroidal.workflows.segmentation import Segmentation

_SHARE = 2 / 3  # about the distinct rows of a bootstrap sample
_MOST_ROUNDS, _LEAST_ROUNDS = 20, 5
_BUDGET = 2e7  # rounds x rows x features x passes
_LEAST_MEMBERS = 2


@dataclass(frozen=True)
class Stability:
    """`scores` has NaN for a cluster too small to show in the resamples."""

    scores: Array
    n_rounds: int
    n_rows: int  # in each resample
    capped: bool  # whether the resamples were made smaller to bound the time


def measure_stability(result: Segmentation) -> Stability:
    """Cluster random subsets of the rows afresh, and find each cluster's closest match there."""
    method, k, rows = result.resampler, result.k, result.table.space.where(result.fitted)
    method = method.suited_to(result.rows)
    wanted = min(max(round(_SHARE * len(rows)), k + 1), len(rows))
    most_rows, n_passes = method.resampling(k)
    size = min(wanted, most_rows)
    # Where the method is told k, one cluster always comes back whole.
    if k >= size or (k == 1 and isinstance(method, MethodWithK)):
        return Stability(np.full(k, np.nan), 0, size, size < wanted)
    work = size * result.matrix.shape[1] * n_passes
    n_rounds = int(np.clip(_BUDGET // work, _LEAST_ROUNDS, _MOST_ROUNDS))

    # A segment of outliers alone cannot come back from the fitted rows.
    kept = result.table.space.select(result.labels, result.fitted)
    n_fitted = int(np.count_nonzero(cluster_sizes(kept, k)))
    random = np.random.default_rng(method.random_state)
    totals, counts = np.zeros(k), np.zeros(k)
    for _ in range(n_rounds):
        sample = np.sort(random.choice(rows, size, replace=False))
        points, labels = (
            np.asarray(method.view(result.rows, sample)),
            np.asarray(result.labels[sample]),
        )
        with warnings.catch_warnings():
            # A sample may have fewer distinct rows than there are clusters.
            warnings.filterwarnings("ignore", "Number of distinct clusters")
            weighted = method.weighted(result.by_cluster.weights_of(sample))
            found = weighted.refit(points, result, n_fitted, seed=int(random.integers(2**31)))
        seen = np.bincount(labels + 1, minlength=k + 1)[1:] >= _LEAST_MEMBERS
        totals += seen * best_overlaps(labels, found, k)
        counts += seen
    scores = np.where(2 * counts >= n_rounds, totals / counts.clip(1), np.nan)
    return Stability(scores, n_rounds, size, size < wanted)


def best_overlaps(labels: Array, found: Array, n_clusters: int) -> Array:
    """Each cluster's greatest Jaccard similarity with a cluster of `found`; -1 is no cluster."""
    both = (labels >= 0) & (found >= 0)
    width = int(found.max()) + 2
    pairs, shared = np.unique(
        labels[both].astype(np.int64) * width + found[both], return_counts=True
    )
    ours, theirs = np.divmod(pairs, width)
    either = np.bincount(labels + 1)[ours + 1] + np.bincount(found + 1)[theirs + 1] - shared
    best = np.zeros(n_clusters)
    np.maximum.at(best, ours, shared / either)
    return best
