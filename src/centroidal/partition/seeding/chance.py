"""Starting centres by chance alone."""

import numpy as np

from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.seeding.registry import seeding
from centroidal.runtime.arrays import Array


def draw_rows(rows: Rows, count: int, random: np.random.RandomState) -> Array:
    """Different rows, as long as there are any, drawn in proportion to their weights."""
    chances = rows.all_weights() / rows.all_weights().sum()
    different = min(count, int(np.count_nonzero(chances)))
    return np.resize(random.choice(rows.n_rows, different, replace=False, p=chances), count)


@seeding("random")
def random_rows(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    return packing.rows.points(draw_rows(packing.rows, n_clusters, random))


@seeding("uniform")
def uniform_in_range(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """Points drawn evenly from the box that holds the weighted rows."""
    points = random.uniform(*packing.rows.bounds(), (n_clusters, packing.n_features))
    return normalized(points) if packing.rows.by_direction else points
