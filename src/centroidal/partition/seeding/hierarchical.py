"""Starting centres from Ward's hierarchy over a sample (Milligan, 1980)."""

import numpy as np

from centroidal.geometry.centers import ClusterRows, fit_centers
from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.hierarchy.centroids import merge_points
from centroidal.hierarchy.cutting import cut
from centroidal.hierarchy.tree import as_linkage
from centroidal.partition.seeding.registry import seeding
from centroidal.runtime.arrays import Array

_MIN_SAMPLE, _ROWS_PER_CLUSTER = 2000, 3
_MIN_WIDTH, _MAX_WIDTH = 64, 256
_WORK = 10**10  # pairs of sampled rows, times their features


def _sample(rows: Rows, size: int, random: np.random.RandomState) -> Rows:
    """Different rows, weighted to stand for all (Duffield, Lund and Thorup's priority sampling)."""
    weights = rows.all_weights()
    chosen, least = np.flatnonzero(weights), 0.0
    if len(chosen) > size:
        priorities = weights / (1 - random.random_sample(rows.n_rows))
        highest = np.argpartition(-priorities, size)
        chosen, least = np.sort(highest[:size]), priorities[highest[size]]
    return rows.subset(chosen, np.maximum(weights[chosen], least))


def _coordinates(sample: Rows, random: np.random.RandomState) -> Array:
    """Dense points. Wide rows are folded into fewer features, with random signs (a CountSketch)."""
    n_features = sample.n_features
    width = min(max(_WORK // sample.n_rows**2, _MIN_WIDTH), _MAX_WIDTH)
    if n_features <= width:
        return sample.points(np.arange(sample.n_rows))
    from scipy.sparse import csr_array

    signs, columns = random.choice([-1.0, 1.0], n_features), random.permutation(n_features) % width
    folded = sample.as_given() @ csr_array((signs, columns, np.arange(n_features + 1)))
    points: Array = folded.toarray() if sample.is_sparse else np.ascontiguousarray(folded)
    return points * sample.scales[:, None] if sample.by_direction else points


@seeding("hierarchical")
def hierarchical(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """The clusters are Ward's under every metric. Their centres are the metric's own."""
    sample = _sample(packing.rows, max(_MIN_SAMPLE, _ROWS_PER_CLUSTER * n_clusters), random)
    if sample.n_rows <= n_clusters:
        return sample.points(np.arange(n_clusters) % sample.n_rows)
    sizes = np.maximum(sample.weights / sample.weights.max(), 1e-12)
    merges = merge_points(_coordinates(sample, random), "ward", packing.team, sizes)
    labels = cut(as_linkage(merges), n_clusters)
    order = np.argsort(labels, kind="stable").astype(np.int32)
    bounds = np.append(0, np.bincount(labels).cumsum())
    firsts = sample.points(order[bounds[:-1]])
    centers = firsts.copy()
    fit_centers(sample, ClusterRows(order, bounds), np.arange(n_clusters), centers, packing.team)
    if not sample.by_direction:
        return centers
    centers = normalized(centers)
    return np.where(centers.any(axis=1, keepdims=True), centers, firsts)  # Rows may cancel out.
