"""HDBSCAN's condensed tree, as an icicle plot (McInnes and Healy, 2017)."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import LogLocator

from centroidal.density.condensed import ROOT, CondensedTree, condense
from centroidal.density.hdbscan import check_cluster_size
from centroidal.hierarchy.cutting import checked_linkage
from centroidal.plot.scatter import checked_labels
from centroidal.plot.style import MUTED, PARAMETERS, color, panel
from centroidal.runtime.arrays import Array
from centroidal.runtime.docstrings import documented
from centroidal.runtime.language import phrase

_STEPS = 64  # in the outline of a cluster


@documented(PARAMETERS)
def condensed_tree(
    tree: Any, labels: Any = None, *, min_cluster_size: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw how clusters shed rows and split as the distance falls. A branch is as wide as its rows.

    Parameters
    ----------
    tree : a fitted HDBSCAN, or array-like of shape (n_samples - 1, 4)
        The estimator, or its `linkage_matrix_`.
    labels : array-like of shape (n_samples,), optional
        The branches within a cluster get its colour. By default the estimator's.
    min_cluster_size : int, optional
        Smaller branches count as rows that are shed. By default the estimator's, or 5.
    ax

    Returns
    -------
    Axes

    See Also
    --------
    centroidal.HDBSCAN, dendrogram

    Examples
    --------
    >>> from centroidal import HDBSCAN, plot
    >>> ax = plot.condensed_tree(HDBSCAN(3, 2).fit([[0], [1], [2], [20], [23], [26], [90]]))
    """
    size = getattr(tree, "min_cluster_size", 5) if min_cluster_size is None else min_cluster_size
    check_cluster_size(size)
    if hasattr(tree, "fit"):
        if not hasattr(tree, "linkage_matrix_"):
            raise ValueError(f"This {type(tree).__name__} has no tree. Fit an HDBSCAN first.")
        labels = tree.labels_[tree.labels_ >= -1] if labels is None else labels
        tree = tree.linkage_matrix_
    Z = checked_linkage(tree)
    counts = np.r_[np.ones(len(Z) + 1), Z[:, 3]]
    if (counts[Z[:, :2].astype(np.intp)].sum(axis=1) != Z[:, 3]).any() or not len(Z):
        raise ValueError("tree is not a linkage matrix: its last column must count the rows.")
    n_rows, gaps = len(Z) + 1, Z[(Z[:, 2] > 0) & (Z[:, 2] < np.inf), 2]
    labels = np.full(n_rows, -1) if labels is None else checked_labels(labels, n_rows)
    branches = condense(Z, size)
    low, high = (gaps.min() / 1.2, gaps.max() * 1.2) if gaps.size else (0.5, 2.0)
    births, deaths, leaving = (
        1 / x.clip(1 / high, 1 / low)
        for x in (branches.births, branches.deaths, branches.densities)
    )
    middles, order = _middles(branches), np.lexsort((leaving, branches.homes))
    ends = np.bincount(branches.homes, minlength=len(middles)).cumsum()
    outlines = []
    for cluster, shed in enumerate(np.split(leaving[order], ends[:-1])):
        steps = np.geomspace(births[cluster], deaths[cluster], min(len(shed) + 2, _STEPS))
        halves = (branches.sizes[cluster] - len(shed) + shed.searchsorted(steps * 1.000001)) / 2
        sides = np.r_[middles[cluster] - halves, middles[cluster] + halves[::-1]]
        outlines.append(np.column_stack((sides, np.r_[steps, steps[::-1]])))
    colors = [color(label) for label in _labels_of(branches, labels)]
    forks = [[(middles[c], births[c]), (middles[c + 1], births[c])] for c in range(1, len(ends), 2)]

    ax = panel(ax)
    ax.add_collection(LineCollection(forks, colors=MUTED, linewidths=0.8))
    ax.add_collection(
        PolyCollection(outlines, facecolors=colors, edgecolors=colors, linewidths=0.4)
    )
    ax.set(yscale="log", ylim=(low, high), xlim=(-0.02 * n_rows, 1.02 * n_rows))
    ax.set(xlabel=phrase("rows"), ylabel=phrase("distance between neighbours"))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1e3 * low else (1,)))
    ax.minorticks_off()
    return ax


def _middles(branches: CondensedTree) -> Array:
    """Two children share their parent's room in proportion to their sizes."""
    lefts, rooms = np.zeros(len(branches.sizes)), branches.sizes.astype(np.float64)
    for first in range(1, len(rooms), 2):
        parent, both = branches.parents[first], slice(first, first + 2)
        rooms[both] *= rooms[parent] / rooms[both].sum()
        lefts[both] = lefts[parent], lefts[parent] + rooms[first]
    return np.asarray(lefts + rooms / 2)


def _labels_of(branches: CondensedTree, labels: Array) -> Array:
    """The label that all the rows of a branch share, or else -1."""
    lowest, highest = np.full(len(branches.sizes), labels.max()), np.full(len(branches.sizes), -1)
    np.minimum.at(lowest, branches.homes, labels)
    np.maximum.at(highest, branches.homes, labels)
    for cluster in range(len(lowest) - 1, ROOT, -1):
        parent = branches.parents[cluster]
        lowest[parent] = min(lowest[parent], lowest[cluster])
        highest[parent] = max(highest[parent], highest[cluster])
    return np.where(lowest == highest, lowest, -1)
