"""How well each cluster comes back when the rows are resampled (Hennig, 2007)."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.workflows.methods.method import Method, group_rows
from centroidal.workflows.prepare.rows import cluster_sizes
from centroidal.workflows.segmentation import Segmentation

_SHARE = 2 / 3  # about the distinct rows of a bootstrap sample
_MOST_ROUNDS, _LEAST_ROUNDS = 20, 5
_ROWS, _ROWS_A_CLUSTER = 2000, 30
_PAIRWISE_ROWS, _MEDIAN_ROWS = 1000, 300  # for the methods whose time is quadratic, or worse
_BUDGET = 2e7  # rounds x rows x features x clusters
_LEAST_MEMBERS = 2
_PROBE_BUDGET, _LEAST_PROBES = 4e9, 200  # probes x rows x features


@dataclass(frozen=True)
class Stability:
    """`scores` has NaN for a cluster too small to show in the resamples."""

    scores: Array
    n_rounds: int
    n_rows: int  # in each resample
    capped: bool  # whether the resamples were made smaller to bound the time


def measure_stability(result: Segmentation) -> Stability:
    """Cluster random subsets of the rows afresh, and find each cluster's closest match there."""
    method, k, rows = result.method, result.k, result.table.space.where(result.fitted)
    wanted = min(max(round(_SHARE * len(rows)), k + 1), len(rows))
    size = min(wanted, _most_rows(method, k))
    by_density = method.name == "dbscan"
    if k >= size or (k == 1 and not by_density):
        return Stability(np.full(k, np.nan), 0, size, size < wanted)
    work = size * result.matrix.shape[1] * (_LEAST_ROUNDS if by_density else k)
    n_rounds = int(np.clip(_BUDGET // work, _LEAST_ROUNDS, _MOST_ROUNDS))

    # A segment of outliers alone cannot come back from the fitted rows.
    kept = result.table.space.select(result.labels, result.fitted)
    n_fitted = int(np.count_nonzero(cluster_sizes(kept, k)))
    random = np.random.default_rng(method.seed)
    totals, counts = np.zeros(k), np.zeros(k)
    for _ in range(n_rounds):
        sample = np.sort(random.choice(rows, size, replace=False))
        points, labels = np.asarray(result.matrix[sample]), np.asarray(result.labels[sample])
        if by_density:
            found = _dense_groups(points, result)
        else:
            seed = int(random.integers(2**31))
            found = _groups(points, replace(method, k=n_fitted, threshold=None, seed=seed))
        seen = np.bincount(labels + 1, minlength=k + 1)[1:] >= _LEAST_MEMBERS
        totals += seen * best_overlaps(labels, found, k)
        counts += seen
    scores = np.where(2 * counts >= n_rounds, totals / counts.clip(1), np.nan)
    return Stability(scores, n_rounds, size, size < wanted)


def _most_rows(method: Method, n_clusters: int) -> int:
    if method.linkage == "pairwise-median":
        return _MEDIAN_ROWS
    if method.name in ("hierarchical", "kmedoids"):
        return _PAIRWISE_ROWS
    return int(np.clip(_ROWS_A_CLUSTER * n_clusters, _ROWS, 2 * _ROWS))


def _groups(points: Array, method: Method) -> Array:
    with warnings.catch_warnings():
        # A sample may have fewer distinct rows than there are clusters.
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        return group_rows(points, method).labels


def _dense_groups(points: Array, result: Segmentation) -> Array:
    """Fewer rows lie farther apart, so eps grows until the same share of them are core rows."""
    from centroidal.density.dbscan import dbscan

    method, min_samples = result.method, min(int(result.settings["min_samples"]), len(points))
    core_share = len(result.model.anchors) / np.count_nonzero(result.fitted)
    wider = np.quantile(core_distances(points, min_samples, method), core_share)
    eps = max(result.model.reach, float(wider))
    return dbscan(points, eps, min_samples=min_samples, metric=method.metric, p=method.p).labels


def core_distances(points: Array, min_samples: int, method: Method) -> Array:
    """For a sample of the rows, the least eps that makes each a core row."""
    from centroidal.density.dbscan import choose_route
    from centroidal.geometry.metrics.resolver import resolve_metric
    from centroidal.geometry.pairwise.spaces import as_space

    team, count = Team(), int(np.clip(_PROBE_BUDGET // points.size, _LEAST_PROBES, _ROWS))
    probes = np.random.default_rng(0).choice(len(points), min(count, len(points)), replace=False)
    index = choose_route(as_space(points, resolve_metric(method.metric, method.p), team))
    distances: Array = index.neighbors(np.sort(probes), min_samples)[0].max(axis=1)
    return distances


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
