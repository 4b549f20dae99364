"""The top of a hierarchy."""

from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from centroidal.plot.scatter import checked_labels
from centroidal.plot.style import MUTED, PARAMETERS, color, literal, panel, shortened
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.language import phrase


@documented(PARAMETERS)
def dendrogram(
    Z: ArrayLike,
    labels: Any = None,
    *,
    row_names: Any = None,
    max_leaves: int = 40,
    ax: Axes | None = None,
) -> Axes:
    """Draw the last merges of a hierarchy. A leaf of several rows shows their count in brackets.

    Parameters
    ----------
    Z : array-like of shape (n_samples - 1, 4)
        A linkage matrix.
    labels : array-like of shape (n_samples,) or a fitted estimator, optional
        A cut of the tree. The branches within a cluster get its colour.
    row_names : sequence, optional
        For the leaves of one row, instead of its index.
    max_leaves : int
        The tree is drawn from the top down to this many leaves.
    ax

    Returns
    -------
    Axes

    See Also
    --------
    centroidal.linkage : Makes Z.

    Examples
    --------
    >>> from centroidal import linkage, plot
    >>> ax = plot.dendrogram(linkage([[0], [1], [5]]), [0, 0, 1], row_names=["a", "b", "c"])
    """
    tree = np.asarray(Z, dtype=np.float64)
    if tree.ndim != 2 or tree.shape[1] != 4 or not len(tree):
        raise ValueError(f"Z must be a linkage matrix, but its shape is {tree.shape}.")
    n_rows = len(tree) + 1
    cut = np.zeros(n_rows, np.intp) if labels is None else checked_labels(labels, n_rows)
    names = range(n_rows) if row_names is None else list(row_names)
    if len(names) != n_rows:
        raise ValueError(f"There are {len(names)} row_names for {n_rows} rows.")
    first_drawn = max(2 * n_rows - max(check_count(max_leaves, "max_leaves"), 2), n_rows)

    leaves, pending = [], [2 * n_rows - 2]
    while pending:
        if (node := pending.pop()) < first_drawn:
            leaves.append(node)
        else:
            pending += _children(tree, node)[::-1]
    # Each drawn node's place, height and cluster, which is None above the cut.
    tips = {node: (float(x), 0.0, _cluster_of(tree, node, cut)) for x, node in enumerate(leaves)}
    lines, colors = [], []
    for node in range(first_drawn, 2 * n_rows - 1):
        left, right = (tips[child] for child in _children(tree, node))
        middle, height = (left[0] + right[0]) / 2, float(tree[node - n_rows, 2])
        cluster = left[2] if left[2] == right[2] else None
        tips[node] = middle, height, cluster
        for x, foot, own in (left, right):
            lines += [[(x, foot), (x, height)], [(x, height), (middle, height)]]
            colors += [MUTED if shared is None else color(shared) for shared in (own, cluster)]

    ax = panel(ax)
    ax.add_collection(LineCollection(lines, colors=colors, linewidths=1.4, capstyle="round"))
    ax.autoscale_view()
    ticks = [shortened(names[n]) if n < n_rows else f"({_size(tree, n):,})" for n in leaves]
    # Chinese is written downwards with its characters upright.
    upright = all(east_asian_width(c) == "W" for tick in ticks for c in tick)
    ticks = ["\n".join(tick) for tick in ticks] if upright else ticks
    ax.set_xticks(
        range(len(leaves)), ticks, rotation=0 if upright else 90, size="small", **literal()
    )
    ax.tick_params(axis="x", length=0)
    ax.set(ylabel=phrase("distance at which they merge"), ylim=(0, None), xlim=(-1, len(leaves)))
    return ax


def _children(tree: Array, node: int) -> list[int]:
    return [int(child) for child in tree[node - len(tree) - 1, :2]]


def _size(tree: Array, node: int) -> int:
    return 1 if node <= len(tree) else int(tree[node - len(tree) - 1, 3])


def _cluster_of(tree: Array, node: int, cut: Array) -> int | None:
    """The cluster that holds all of a node, if one does. A row from each half tells."""
    found = set()
    for row in _children(tree, node) if node > len(tree) else [node]:
        while row > len(tree):  # By the smaller half, which takes log n steps.
            row = min(_children(tree, row), key=lambda child: _size(tree, child))
        found.add(int(cut[row]))
    return found.pop() if len(found) == 1 else None
