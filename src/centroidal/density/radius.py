"""DBSCAN's eps="auto": the most persistent cut of HDBSCAN's tree, also for weighted rows."""

import math
from collections.abc import Callable

import numpy as np

from centroidal.density.persistence import most_persistent_cut
from centroidal.density.reachability import Reachability, reachability
from centroidal.geometry.metrics.registry import is_sparse
from centroidal.geometry.pairwise.distances import blocks
from centroidal.geometry.pairwise.spaces import Space
from centroidal.geometry.pairwise.spanning import SpanningTree, choose_spanner
from centroidal.hierarchy.merging import Merges
from centroidal.hierarchy.tree import as_linkage
from centroidal.runtime.arrays import Array

Neighbors = Callable[[Array, int], tuple[Array, Array]]

_PLOTTED = 2000
_MOST_COPIES = 2**18  # Greater weights are scaled down to so many further rows.


def _weighted_cores(neighbors: Neighbors, masses: Array, min_samples: int) -> Array:
    """The least eps that makes each row a core row. Those that lack weight look twice as far."""
    cores, lacking = np.full(len(masses), np.inf), np.arange(len(masses))
    count = math.ceil(min(min_samples / masses.mean(), len(masses)))
    while lacking.size and masses.sum() >= min_samples:
        for block in blocks(lacking, count):
            distances, found = neighbors(block, count)
            is_enough = masses[found].cumsum(axis=1) >= min_samples
            cores[block] = np.where(is_enough, distances, np.inf).min(axis=1)
        lacking = lacking[(cores[lacking] == np.inf) & (count < len(masses))]
        count = min(2 * count, len(masses))
    return cores


def _graph_cores(space: Space, min_samples: int) -> Array:
    """A row counts itself, whether or not the graph stores its diagonal."""
    stored, spanner = space.values.tocoo(), choose_spanner(space)
    has_own = np.isin(np.arange(space.n_rows), stored.row[stored.row == stored.col])
    among_others = spanner.core_distances(min_samples - 1) if min_samples > 1 else 0.0
    return np.where(has_own, spanner.core_distances(min_samples), among_others)


def _repeated(hierarchy: Reachability, counts: Array) -> Reachability:
    """As if each row were there so many times. Copies join at its core distance."""
    rows = np.arange(len(counts)).repeat(counts - 1)
    edges = np.r_[np.c_[rows, len(counts) + np.arange(len(rows))], hierarchy.spanning.edges]
    lengths = np.r_[hierarchy.cores[rows], hierarchy.spanning.lengths]
    order = lengths.argsort(kind="stable")
    spanning, cores = SpanningTree(edges[order], lengths[order]), hierarchy.cores
    return Reachability(np.r_[cores, cores[rows]], spanning, as_linkage(Merges(*spanning)))


def estimate_eps(
    space: Space, neighbors: Neighbors, min_samples: int, masses: Array | None
) -> tuple[float, Array]:
    """eps, and evenly spaced ranks of the distances at which rows become core rows.

    `masses` are above zero.
    """
    cores = None
    if masses is not None:
        cores = _weighted_cores(neighbors, masses, min_samples)
    elif min_samples > space.n_rows:
        cores = np.full(space.n_rows, np.inf)
    elif space.distance.is_precomputed and is_sparse(space.values):
        cores = _graph_cores(space, min_samples)
    if cores is not None and cores.min() == np.inf:
        raise ValueError(
            f'eps="auto" found no row with min_samples={min_samples} rows in reach, among '
            f"n_samples={space.n_rows}. Give eps."
        )
    hierarchy = reachability(space, min_samples, cores=cores)
    reaches, scale = np.sort(hierarchy.cores[hierarchy.cores < np.inf]), 1.0
    plotted = reaches[np.linspace(0, len(reaches) - 1, min(len(reaches), _PLOTTED)).astype(int)]
    if masses is not None:
        scale = np.clip(masses.sum(), len(masses), len(masses) + _MOST_COPIES) / masses.sum()
        hierarchy = _repeated(hierarchy, np.rint(scale * masses).clip(1).astype(np.intp))
    cut = most_persistent_cut(hierarchy, math.ceil(scale * min_samples), space.n_features == 1)
    return cut.eps, plotted
