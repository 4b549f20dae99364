"""The condensed tree (Campello, Moulavi and Sander, 2013): a hierarchy less its small branches.

A density is 1 / distance. As it rises, a cluster sheds rows, until it splits into two clusters of
at least `min_cluster_size` rows or has none left.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import kernel

ROOT = 0

_WHOLE = -1.0  # the density of a node that has not left its cluster


class CondensedTree(NamedTuple):
    """The two children of a cluster are numbered side by side, and after it."""

    homes: Array  # by row: the last cluster that it is in
    densities: Array  # by row: at which it leaves that cluster
    parents: Array  # by cluster, like the rest
    sizes: Array
    births: Array  # densities
    deaths: Array
    stabilities: Array  # the sum, over its rows, of the range of densities for which they are in it
    peaks: Array  # the highest finite density in it or its descendants


@kernel
def _condense(Z: Array, levels: Array, min_cluster_size: int, tree: CondensedTree) -> Any:
    """From the top down. Here `homes` and `densities` are by node. Gives the number of clusters."""
    n_rows, count, homes, densities = len(Z) + 1, 1, tree.homes, tree.densities
    homes[2 * n_rows - 2], densities[2 * n_rows - 2], tree.sizes[ROOT] = ROOT, _WHOLE, n_rows
    for step in range(n_rows - 2, -1, -1):
        left, right = np.intp(Z[step, 0]), np.intp(Z[step, 1])
        home, density = homes[n_rows + step], densities[n_rows + step]
        homes[left] = homes[right] = home
        densities[left] = densities[right] = density
        if density != _WHOLE:
            continue
        density = levels[step]
        left_size = Z[left - n_rows, 3] if left >= n_rows else 1.0
        right_size = Z[step, 3] - left_size
        # Equal rows are merged in no meaningful order, so they never split.
        least = min_cluster_size if Z[step, 2] > 0 else n_rows
        for node, size in ((left, left_size), (right, right_size)):
            if min(left_size, right_size) >= least:
                homes[node], tree.parents[count], tree.sizes[count] = count, home, size
                tree.births[count] = tree.peaks[count] = density
                count += 1
            elif size < least:
                densities[node] = density
            else:
                continue
            tree.stabilities[home] += (density - tree.births[home]) * size
        tree.deaths[home] = density
        if density < np.inf:
            tree.peaks[home] = density
    for cluster in range(count - 1, ROOT, -1):
        parent = tree.parents[cluster]
        tree.peaks[parent] = max(tree.peaks[parent], tree.peaks[cluster])
    return count


def condense(Z: Array, min_cluster_size: int, densities: Array | None = None) -> CondensedTree:
    """From a linkage matrix whose heights never fall. `min_cluster_size` is at least 2.

    `densities` may give each merge's on another scale, which starts from 0.
    """
    with np.errstate(divide="ignore", over="ignore"):
        levels = 1 / Z[:, 2] if densities is None else densities
    n_rows, min_cluster_size = len(Z) + 1, min(min_cluster_size, len(Z) + 2)
    room = 2 * (n_rows // min_cluster_size) + 1
    by_node = np.empty(2 * n_rows - 1, np.int32), np.empty(2 * n_rows - 1)
    by_cluster = (*np.zeros((2, room), np.intp), *np.zeros((4, room)))
    tree = CondensedTree(*by_node, *by_cluster)
    count = _condense(
        read_only(np.ascontiguousarray(Z, np.float64)), levels, min_cluster_size, tree
    )
    return CondensedTree(*(x[:n_rows] for x in by_node), *(x[:count] for x in by_cluster))


def outlier_scores(tree: CondensedTree) -> Array:
    """GLOSH (Campello, Moulavi, Zimek and Sander, 2015): 1 - density / the peak of its cluster."""
    peaks = tree.peaks.take(tree.homes)
    shares = np.divide(tree.densities, peaks, np.ones(len(peaks)), where=tree.densities < peaks)
    return np.asarray(1 - shares)
