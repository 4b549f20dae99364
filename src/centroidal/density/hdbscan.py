"""HDBSCAN (Campello, Moulavi and Sander, 2013): the most stable of DBSCAN's clusters at any eps.

Its steps can be called apart: `reachability`, `condense`, then `select` and `label_rows`.
"""

import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from centroidal.density.condensed import condense, outlier_scores
from centroidal.density.dbscan import check_eps, suited_to_tree
from centroidal.density.flat import (
    SELECTION_METHODS,
    label_rows,
    select,
    select_count,
    without_noise,
)
from centroidal.density.reachability import Reachability, reachability
from centroidal.geometry.checking import check_cost_range
from centroidal.geometry.metrics.registry import Distance, is_sparse
from centroidal.geometry.pairwise.precomputed import check_diagonal, check_symmetric
from centroidal.geometry.pairwise.spaces import Space, as_space
from centroidal.hierarchy.cutting import cut
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice, check_count, check_tolerance
from centroidal.runtime.threads import Team


def check_cluster_size(size: Any, name: str = "min_cluster_size") -> None:
    if not isinstance(size, numbers.Integral) or int(size) < 2:
        raise ValueError(f"{name} must be an integer, 2 or more; got {size!r}.")


@dataclass(frozen=True)
class HDBSCANOptions:
    """`HDBSCAN` describes them."""

    min_cluster_size: int = 5
    min_samples: int | None = None
    cluster_selection_epsilon: float = 0.0
    max_cluster_size: int | None = None
    alpha: float = 1.0
    cluster_selection_method: str = "eom"
    allow_single_cluster: bool = False
    n_clusters: int | None = None
    assign_noise: bool = False

    def __post_init__(self) -> None:
        check_cluster_size(self.min_cluster_size)
        for name in ("min_samples", "max_cluster_size", "n_clusters"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name, ", or None")
        check_tolerance(self.cluster_selection_epsilon, "cluster_selection_epsilon")
        check_eps(self.alpha, name="alpha")
        check_tolerance(self.alpha, "alpha")
        check_choice(self.cluster_selection_method, "cluster_selection_method", SELECTION_METHODS)
        for name in ("allow_single_cluster", "assign_noise"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False; got {value!r}.")


class HDBSCANResult(NamedTuple):
    labels: Array  # -1 for noise
    probabilities: Array
    outlier_scores: Array
    reaches: Array  # by cluster: how far from its rows a new row may lie
    linkage_matrix: Array


def checked_space(X: Any, distance: Distance, team: Team) -> Space:
    """A precomputed table with infinite distances becomes the graph of the others."""
    if distance.is_precomputed and isinstance(X, np.ndarray) and np.isposinf(X.max(initial=0)):
        from scipy.sparse import csr_array

        stored = np.nonzero(~np.isposinf(X))
        X = csr_array((X[stored], stored), X.shape)
    X = suited_to_tree(X, distance, team)
    space = as_space(X, distance, team, [check_diagonal, check_symmetric], takes_graph=True)
    if space.tree_rows is not None and not space.tree_rows.by_direction:
        check_cost_range(space.tree_rows)
    graph = space.values if distance.is_precomputed and is_sparse(space.values) else None
    if graph is not None and abs(graph - graph.T).max() > 1e-5 * graph.max():
        raise ValueError("Precomputed distances must be symmetric. Try X.maximum(X.T).")
    return space


def hdbscan(space: Space, options: HDBSCANOptions) -> HDBSCANResult:
    min_samples = int(options.min_samples or options.min_cluster_size)
    if space.n_rows == 1:
        raise ValueError("HDBSCAN needs at least 2 rows; got n_samples=1.")
    if min_samples > space.n_rows:
        raise ValueError(
            f"min_samples ({min_samples}) must be at most the number of samples in X "
            f"({space.n_rows})."
        )
    return extract_clusters(reachability(space, min_samples, float(options.alpha)), options)


def extract_clusters(hierarchy: Reachability, options: HDBSCANOptions) -> HDBSCANResult:
    """The hierarchy already has its `min_samples` and `alpha`."""
    tree = condense(hierarchy.linkage_matrix, int(options.min_cluster_size))
    if options.n_clusters is None:
        epsilon, method = float(options.cluster_selection_epsilon), options.cluster_selection_method
        most_rows = int(options.max_cluster_size or len(tree.homes))
        selected = select(tree, method, epsilon, most_rows, bool(options.allow_single_cluster))
        labels, probabilities, reaches = label_rows(tree, selected, epsilon)
    else:
        labels, probabilities, reaches = label_rows(tree, select_count(tree, options.n_clusters))
    if options.assign_noise:
        labels = without_noise(hierarchy.spanning, labels)
        reaches = np.full(labels.max() + 1, math.inf)
    scores = outlier_scores(tree)
    return HDBSCANResult(labels, probabilities, scores, reaches, hierarchy.linkage_matrix)


def cut_at(Z: Array, cut_distance: float, min_cluster_size: int) -> Array:
    """DBSCAN without border rows, at an eps just below `cut_distance`."""
    if not isinstance(cut_distance, numbers.Real) or not cut_distance >= 0:
        raise ValueError(f"cut_distance must be a number, zero or more; got {cut_distance!r}.")
    parts = cut(Z, distance_threshold=cut_distance)
    is_large = np.bincount(parts) >= check_count(min_cluster_size, "min_cluster_size")
    return np.asarray(np.where(is_large, is_large.cumsum() - 1, -1)[parts])
