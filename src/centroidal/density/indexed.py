"""DBSCAN's questions about dense rows, answered from a kd-tree."""

import functools
import math

import numpy as np

from centroidal.density.cores import find_roles
from centroidal.density.links import label_rows
from centroidal.geometry.checking import check_cost_range
from centroidal.geometry.rows import Rows
from centroidal.geometry.trees.kdscreen import byte_screen
from centroidal.geometry.trees.kdtree import KdTree, build_tree
from centroidal.geometry.trees.neighbors import nearest_rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team


def cost_limit(rows: Rows, eps: float) -> float:
    """The least cost that is beyond `eps`."""
    with np.errstate(over="ignore"):
        cost = float(np.float64(eps) ** rows.power if rows.power != 2 else np.square(eps))
    if rows.scales.size:
        cost = max(2 * eps * (1 + 2.0**-48), rows.noise)
    elif rows.power not in (1, 2) and cost > 0:  # The kernels' powers are a few bits off.
        cost *= 1 + 2.0**-50 * (2 + abs(math.log2(cost)))
    return math.nextafter(cost, math.inf)


def as_points(rows: Rows) -> Array:
    values: Array = rows.points(slice(None)) if rows.scales.size else rows.values
    return values


class Indexed:
    def __init__(self, rows: Rows, team: Team) -> None:
        if not rows.scales.size:
            check_cost_range(rows)
        self.rows, self.team, self.n_rows = rows, team, rows.n_rows
        self._has_blanks = not rows.scales.all()

    @functools.cached_property
    def _tree(self) -> KdTree:
        return build_tree(as_points(self.rows), self.rows, self.team)

    @functools.cached_property
    def _parted_points(self) -> Array:
        """Under cosine, with the all-zero rows moved away from each other and from the rest."""
        blank = self.rows.scales == 0
        return np.column_stack((as_points(self.rows), 4.0 * blank * blank.cumsum()))

    @functools.cached_property
    def _parted_tree(self) -> KdTree:
        return build_tree(self._parted_points, self.rows, self.team)

    def cluster(self, eps: float, min_samples: int, weights: Array | None) -> tuple[Array, Array]:
        """Each row's label, and whether it is a core row."""
        # An all-zero row is at distance 1 from all others: within eps of none of them, or of all.
        tree = self._parted_tree if self._has_blanks and eps < 1 else self._tree
        limit = cost_limit(self.rows, eps)
        narrower = byte_screen(tree.points, self.rows.power, math.sqrt(limit), self.team)
        tree = tree._replace(screen=narrower or tree.screen)
        roles = find_roles(tree, limit, min_samples, weights, self.team)
        return label_rows(tree, limit, roles, self.team)

    def neighbors(self, chosen: Array, k: int) -> tuple[Array, Array]:
        """The distances and indices of the k rows nearest to each chosen row, itself included."""
        points = self._parted_points if self._has_blanks else as_points(self.rows)
        costs, found = nearest_rows(points, points[chosen], k, self.rows, self.team)
        distances = self.rows.distances(np.where(costs > self.rows.noise, costs, 0))
        return np.where(distances > 4, 1, distances) if self._has_blanks else distances, found
