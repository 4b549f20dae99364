"""Labels for new rows: that of the nearest fitted row within reach, or else -1."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.density.blockwise import filled
from centroidal.density.dbscan import check_eps, suited_to_tree
from centroidal.geometry.metrics.registry import Distance
from centroidal.geometry.metrics.resolver import MetricLike, resolve_metric
from centroidal.geometry.pairwise.distances import blocks
from centroidal.geometry.pairwise.spaces import as_space, space_and_targets
from centroidal.geometry.trees.neighbors import NeighborIndex
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team


class CoreIndex:
    """Core rows, ready for many searches. For a precomputed table they are its columns."""

    def __init__(self, cores: Any, distance: Distance, team: Team) -> None:
        self.cores, self._distance, self._tree = cores, distance, None
        self._count, self._has_blanks = np.shape(cores)[0], False
        if self._count and distance.has_tree:
            rows = as_space(suited_to_tree(cores, distance, team), distance, team).tree_rows
            if rows is not None:
                points, self._has_blanks = rows.coordinates(), rows.zero_rows.size > 0
                if self._has_blanks:  # They get an axis of their own, at right angles to all.
                    points = np.column_stack((points, rows.scales == 0))
                self._tree = NeighborIndex(points, rows, team)

    def nearest(self, X: Any, eps: float, team: Team) -> tuple[Array, Array]:
        """For each row, the first nearest core row within `eps` or else -1, and its distance."""
        X = suited_to_tree(X, self._distance, team)
        if not self._count:
            n_rows = as_space(X, self._distance, team, takes_graph=True).n_rows
            return np.full(n_rows, -1), np.full(n_rows, np.inf)
        if not self._distance.is_precomputed and np.shape(X)[1:] != np.shape(self.cores)[1:]:
            raise ValueError(
                f"X has shape {np.shape(X)}, but the core rows have {np.shape(self.cores)}. "
                "They need the same features."
            )
        if self._tree is None or (rows := as_space(X, self._distance, team).tree_rows) is None:
            return self._nearest_in_table(X, eps, team)
        queries = rows.coordinates()
        queries = np.pad(queries, ((0, 0), (0, 1))) if self._has_blanks else queries
        costs, found = (x[:, 0] for x in self._tree.nearest(queries, rows, 1, team, eps))
        distances = rows.distances(np.where(costs > rows.noise, costs, 0))
        found[rows.zero_rows], distances[rows.zero_rows] = 0 if eps >= 1 else -1, 1
        return found, distances

    def _nearest_in_table(self, X: Any, eps: float, team: Team) -> tuple[Array, Array]:
        space, cores = space_and_targets(X, self.cores, self._distance, team, takes_graph=True)
        found, gaps = np.empty(space.n_rows, np.intp), np.empty(space.n_rows)
        for block in blocks(np.arange(space.n_rows), max(self._count, space.n_features)):
            distances = filled(space.table(block, cores))
            distances = np.where(np.isnan(distances), np.inf, distances.astype(np.float64))
            least = gaps[block] = distances.min(axis=1)
            found[block] = np.where((least <= eps) & (least < np.inf), distances.argmin(axis=1), -1)
        return found, gaps


def within_reach(index: CoreIndex, X: Any, labels: Array, reaches: Array, team: Team) -> Array:
    """The labels of the nearest indexed rows, where each cluster has a reach of its own."""
    found, distances = index.nearest(X, np.inf, team)
    nearest = np.append(labels, -1)[found]
    return np.where(distances <= np.append(reaches, 0)[nearest], nearest, -1)


def nearest_core(
    X: Any,
    core_rows: Any,
    core_labels: ArrayLike,
    eps: float,
    *,
    metric: MetricLike = "euclidean",
    p: float | None = None,
    n_threads: int | None = None,
) -> Array:
    """The labels, from an index that is used once. `eps` may be infinite."""
    eps, team, labels = check_eps(eps), Team(n_threads), np.asarray(core_labels, np.intp)
    if labels.shape != np.shape(core_rows)[:1]:
        raise ValueError(
            f"core_labels has shape {labels.shape}, but core_rows has shape {np.shape(core_rows)}."
        )
    found, _ = CoreIndex(core_rows, resolve_metric(metric, p), team).nearest(X, eps, team)
    return np.asarray(np.append(labels, -1)[found])
