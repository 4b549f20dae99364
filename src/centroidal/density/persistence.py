"""The most persistent cut of HDBSCAN's tree: one eps, and the least size of its clusters.

A cluster's persistence is the sum, over its rows, of the range of log eps for which they are in it.
That is HDBSCAN's stability on a scale that favours no density.
"""

import math
from typing import NamedTuple

import numpy as np

from centroidal.density.condensed import CondensedTree, condense
from centroidal.density.flat import label_rows
from centroidal.density.reachability import Reachability
from centroidal.runtime.arrays import Array


class Cut(NamedTuple):
    eps: float
    min_cluster_size: int
    is_split: bool  # If not, no clusters outlast chance, and eps joins all rows but the outliers.


class _Level(NamedTuple):
    score: float = 0.0
    density: float = 0.0
    n_clusters: int = 0
    n_rows: int = 0  # that its clusters are born with


def _best_level(tree: CondensedTree, best: _Level) -> _Level:
    """The level whose clusters persist most, if it beats `best`.

    The greatest cluster scores no more than the others together. Without that, nearly all the rows
    would pass for a lasting cluster as soon as any speck had left them.
    """
    births, deaths, own = tree.births[1:], tree.deaths[1:], tree.stabilities[1:]
    levels = np.unique(births)
    starts, ends = (
        np.bincount(levels.searchsorted(x), own, len(levels) + 1) for x in (births, deaths)
    )
    totals = (starts - ends).cumsum()[:-1]
    for at in np.argsort(-totals, kind="stable"):
        if totals[at] <= best.score:
            break
        alive = (births <= levels[at]) & (levels[at] < deaths)
        total, greatest = own[alive].sum(), own[alive].max(initial=0)
        if (score := min(total, 2 * (total - greatest))) > best.score:
            best = _Level(score, levels[at], alive.sum(), tree.sizes[1:][alive].sum())
    return best


def _chance(cores: Array, edges: Array, level: _Level, least_size: int) -> float:
    """What the pieces of one cloud may score, for any cloud breaks up at last.

    Their rows stay in them for about as much as the core distances of neighbours differ, and for
    two standard errors of that where a piece holds many neighbourhoods.
    """
    steps = np.abs(np.subtract(*np.log(cores).take(edges.T)))
    neighborhoods = level.n_rows / level.n_clusters / least_size
    step = steps.sum() / max(np.count_nonzero(steps), 1)
    return float(level.n_rows * step * min(1, 2 / math.sqrt(neighborhoods)))


def _fence(densities: Array, labels: Array) -> float:
    """The density below which a row would be far out (Tukey, 1977) in every cluster."""
    ordered, sizes = densities[np.lexsort((densities, labels))], np.bincount(labels)
    low, high = (ordered[sizes.cumsum() - sizes + quarters * sizes // 4] for quarters in (1, 3))
    return float((low - 3 * (high - low)).min())


def _tidiest(heights: Array, cores: Array, first: int, last: int) -> float:
    """The least eps with the fewest clusters, of those that make from `first` to `last` merges."""
    levels = heights[max(min(first, last), 1) - 1 : last]
    merges = heights.searchsorted(levels, "right")
    at = (np.sort(cores).searchsorted(levels, "right") - merges).argmin()
    following = heights[merges[at]] if merges[at] < len(heights) else 2 * levels[at]
    return float(levels[at] + following) / 2  # Rounding then moves no edge across it.


def most_persistent_cut(hierarchy: Reachability, least_size: int, on_a_line: bool) -> Cut:
    """Among the trees that are condensed at `least_size` rows, at twice that, and so on."""
    Z = hierarchy.linkage_matrix
    size = least_size = max(least_size, 2)
    gaps = Z[(Z[:, 2] > 0) & (Z[:, 2] < np.inf), 2]
    if not gaps.size:  # Nothing but duplicates is near, and they make the clusters.
        return Cut(float(np.finfo(np.float64).tiny), size, bool(Z[:, 2].any()))
    heights, cores = (x.clip(gaps[0] / 2, gaps[-1] * 2) for x in (Z[:, 2], hierarchy.cores))
    densities, best, best_size = np.log(heights[-1]) - np.log(heights), _Level(), size
    while 2 * size <= len(cores):
        if (level := _best_level(condense(Z, size, densities), best)) is not best:
            best, best_size = level, size
        size *= 2
    margin = 2 if on_a_line else 1  # There a single chance gap cuts a cloud.
    edges = hierarchy.spanning.edges
    if not best.score or best.score <= margin * _chance(cores, edges, best, least_size):
        first = int(np.count_nonzero(densities > _fence(densities, np.zeros(len(Z), np.intp))))
        return Cut(_tidiest(heights, cores, first, len(Z)), best_size, False)
    tree = condense(Z, best_size, densities)
    alive = (tree.births <= best.density) & (best.density < tree.deaths)
    labels = label_rows(tree, alive.astype(np.int8)).labels
    fence = _fence(tree.densities[labels >= 0], labels[labels >= 0])
    first = int(np.count_nonzero(densities >= min(fence, tree.deaths[alive].min())))
    last = int(np.count_nonzero(densities > best.density))
    return Cut(_tidiest(heights, cores, first, last), best_size, True)
