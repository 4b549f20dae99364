"""Flat clusters from a linkage matrix."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.values import as_floats
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_count
from centroidal.runtime.jit import kernel


def check_stop(n_clusters: object, distance_threshold: object, n_rows: int) -> None:
    if (n_clusters is None) == (distance_threshold is None):
        raise ValueError(
            "Exactly one of n_clusters and distance_threshold has to be set, and the other None."
        )
    if n_clusters is not None:
        if check_count(n_clusters, "n_clusters") > n_rows:
            raise ValueError(f"n_clusters={n_clusters} is more than n_samples={n_rows}.")
    elif not (isinstance(distance_threshold, numbers.Real) and float(distance_threshold) >= 0):
        raise ValueError(
            f"distance_threshold must be a number, zero or more; got {distance_threshold!r}."
        )


def checked_linkage(Z: ArrayLike) -> Array:
    matrix = as_floats(Z, "Z")
    if matrix.ndim != 2 or matrix.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix, of 4 columns; its shape is {matrix.shape}.")
    children, formed = matrix[:, :2], np.arange(len(matrix))[:, None] + len(matrix) + 1
    in_range = np.all((children >= 0) & (children < formed)) and np.all(matrix[:, 2] >= 0)
    if not in_range or np.bincount(children.astype(np.int64).ravel()).max(initial=0) > 1:
        raise ValueError(
            "Z is not a linkage matrix: each row must merge two clusters that exist by then, "
            "at a height of zero or more."
        )
    return matrix


@kernel
def _label(children: Array, tops: Array, names: Array, labels: Array) -> None:
    for step in range(len(children) - 1, -1, -1):
        tops[children[step, 0]] = tops[children[step, 1]] = tops[labels.size + step]
    count = 0
    for row in range(labels.size):
        if names[tops[row]] < 0:
            names[tops[row]] = count
            count += 1
        labels[row] = names[tops[row]]


def cut(
    Z: ArrayLike, n_clusters: int | None = None, distance_threshold: float | None = None
) -> Array:
    """Each row's cluster, numbered from 0 in the order of the clusters' first rows.

    The merges of the linkage matrix `Z` are made in order, until exactly `n_clusters` are left or
    until the first whose height is `distance_threshold` or more.
    """
    matrix = checked_linkage(Z)
    children, heights = matrix[:, :2].astype(np.int64), matrix[:, 2]
    n_rows = len(children) + 1
    check_stop(n_clusters, distance_threshold, n_rows)
    if n_clusters is None:
        n_merges = int(np.append(heights >= distance_threshold, True).argmax())
    else:
        n_merges = n_rows - int(n_clusters)
    labels, n_nodes = np.empty(n_rows, np.intp), n_rows + n_merges
    _label(children[:n_merges], np.arange(n_nodes), np.full(n_nodes, -1), labels)
    return labels
