"""DBSCAN's questions about dense rows, answered from a kd-tree wherever one pays."""

import functools
import math

import numpy as np

from centroidal.density.cores import find_roles
from centroidal.density.links import label_rows
from centroidal.density.pairwise import cluster_pairs
from centroidal.geometry.checking import check_cost_range
from centroidal.geometry.pairwise.dense_pairs import Differences, dense_pairs
from centroidal.geometry.rows import Rows
from centroidal.geometry.trees.kdscreen import byte_screen
from centroidal.geometry.trees.kdtree import KdTree, build_tree
from centroidal.geometry.trees.neighbors import NeighborIndex
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team

# Measuring all pairs takes less than building a tree and walking it, up to so many rows.
_FEW_ROWS, _ROWS_PER_FEATURE, _MOST_ROWS = 512, 48, 8192


class Indexed:
    def __init__(self, rows: Rows, team: Team) -> None:
        if not rows.by_direction:
            check_cost_range(rows)
        self.rows, self.team, self.n_rows = rows, team, rows.n_rows
        self._has_blanks = rows.zero_rows.size > 0

    @functools.cached_property
    def _pairs(self) -> Differences | None:
        rows = self.rows
        is_few = rows.n_rows <= min(_FEW_ROWS + _ROWS_PER_FEATURE * rows.n_features, _MOST_ROWS)
        is_euclidean = rows.is_plain or (rows.by_direction and not self._has_blanks)
        return dense_pairs(rows, self.team, np.float32) if is_few and is_euclidean else None

    def _parted_points(self) -> Array:
        """Under cosine, the all-zero rows are moved away from each other and from the rest."""
        points, blank = self.rows.coordinates(), self.rows.scales == 0
        return np.column_stack((points, 4.0 * blank * blank.cumsum())) if blank.any() else points

    @functools.cached_property
    def _tree(self) -> KdTree:
        return build_tree(self.rows.coordinates(), self.rows, self.team)

    @functools.cached_property
    def _parted_tree(self) -> KdTree:
        return build_tree(self._parted_points(), self.rows, self.team)

    def cluster(self, eps: float, min_samples: int, weights: Array | None) -> tuple[Array, Array]:
        """Each row's label, and whether it is a core row."""
        limit = self.rows.cost_limit(eps)
        if self._pairs is not None:
            return cluster_pairs(self._pairs, limit, min_samples, weights, self.team)
        # An all-zero row is at distance 1 from all others: within eps of none of them, or of all.
        tree = self._parted_tree if self._has_blanks and eps < 1 else self._tree
        metric = self.rows.tree_metric(eps)
        narrower = byte_screen(tree.points, metric, math.sqrt(limit), self.team)
        tree = tree._replace(metric=metric, screen=narrower or tree.screen)
        roles = find_roles(tree, limit, min_samples, weights, self.team)
        return label_rows(tree, limit, roles, self.team)

    def neighbors(self, chosen: Array, k: int) -> tuple[Array, Array]:
        """The distances and indices of the k rows nearest to each chosen row, itself included."""
        rows, points = self.rows, self._parted_points()
        index = NeighborIndex(points, rows, self.team)
        costs, found = index.nearest(points[chosen], rows.subset(chosen), k, self.team)
        distances = rows.distances(np.where(costs > rows.noise, costs, 0))
        return np.where(distances > 4, 1, distances) if self._has_blanks else distances, found
