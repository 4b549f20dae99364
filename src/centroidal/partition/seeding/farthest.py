"""Starting centres that lie as far apart as the rows allow."""

import numpy as np

from centroidal.geometry.screen.packing import Packing
from centroidal.partition.seeding.chance import draw_rows
from centroidal.partition.seeding.outliers import costs_about
from centroidal.partition.seeding.registry import seeding
from centroidal.runtime.arrays import Array


@seeding("farthest")
def farthest_first(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """From the row nearest the mean, always to the row farthest from those taken (Gonzalez, 1985).

    That seeks out outliers, so it runs on a sample, less its rows beyond Tukey's outer fence.
    """
    size, team = min(max(10 * n_clusters, 100), packing.n_rows), packing.team
    sample = packing.rows.subset(draw_rows(packing.rows, size, random))
    remoteness = sample.distances(costs_about(sample.middle(), sample, team))
    lower, upper = np.quantile(remoteness, [0.25, 0.75])
    inside = remoteness <= upper + 3 * (upper - lower)
    chosen = [costs_about(sample.subset(np.flatnonzero(inside)).mean(), sample, team).argmin()]
    costs = np.full(size, np.inf)
    while len(chosen) < n_clusters:
        np.minimum(costs, costs_about(sample.points(chosen[-1:])[0], sample, team), out=costs)
        preferred = costs * inside
        chosen.append((preferred if preferred.any() else costs).argmax())
    return sample.points(chosen)
