"""How well each cluster comes back when the rows are resampled (Hennig, 2007)."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.workflows.methods import Method, group_rows

STABLE, DISSOLVED = 0.75, 0.6  # mean Jaccard similarities

_SHARE = 2 / 3  # about the distinct rows of a bootstrap sample
_MOST_ROUNDS, _LEAST_ROUNDS = 20, 5
_ROWS, _ROWS_A_CLUSTER = 2000, 30
_PAIRWISE_ROWS, _MEDIAN_ROWS = 1000, 300  # for the methods whose time is quadratic, or worse
_BUDGET = 2e7  # rounds x rows x features x clusters
_LEAST_MEMBERS = 2


@dataclass(frozen=True)
class Stability:
    """`scores` has NaN for a cluster too small to show in the resamples."""

    scores: Array
    n_rounds: int
    n_rows: int  # in each resample
    capped: bool  # whether the resamples were made smaller to bound the time


def measure_stability(matrix: Array, labels: Array, rows: Array, method: Method) -> Stability:
    """Cluster random subsets of `rows` afresh, and match each cluster with its likest there."""
    n_clusters = int(labels.max()) + 1
    wanted = min(max(round(_SHARE * len(rows)), n_clusters, 2), len(rows))
    size = min(wanted, _most_rows(method, n_clusters))
    work = size * matrix.shape[1] * (1 if method.name == "dbscan" else n_clusters)
    n_rounds = int(np.clip(_BUDGET // work, _LEAST_ROUNDS, _MOST_ROUNDS))

    random = np.random.default_rng(method.seed)
    totals, counts = np.zeros(n_clusters), np.zeros(n_clusters)
    for _ in range(n_rounds if method.name == "dbscan" or n_clusters < size else 0):
        sample = np.sort(random.choice(rows, size, replace=False))
        again = replace(method, seed=int(random.integers(2**31)))
        found = _regroup(matrix[sample], again, n_clusters)
        seen = np.bincount(labels[sample] + 1, minlength=n_clusters + 1)[1:] >= _LEAST_MEMBERS
        totals += seen * best_overlaps(labels[sample], found, n_clusters)
        counts += seen
    scores = np.where(counts >= _LEAST_ROUNDS, totals / counts.clip(1), np.nan)
    return Stability(scores, n_rounds, size, size < wanted)


def _most_rows(method: Method, n_clusters: int) -> int:
    if method.linkage == "pairwise-median":
        return _MEDIAN_ROWS
    if method.name in ("hierarchical", "kmedoids"):
        return _PAIRWISE_ROWS
    return int(np.clip(_ROWS_A_CLUSTER * n_clusters, _ROWS, 2 * _ROWS))


def _regroup(sample: Array, method: Method, n_clusters: int) -> Array:
    with warnings.catch_warnings():
        # A sample may have fewer distinct rows than there are clusters.
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        return group_rows(sample, replace(method, k=n_clusters, threshold=None)).labels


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
