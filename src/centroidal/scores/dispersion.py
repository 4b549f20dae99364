"""Scores that need only the centres and each cluster's spread."""

import numpy as np

from centroidal.geometry.checking import Metric, check_rows
from centroidal.geometry.distances import distance_table
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team


def calinski_harabasz(cost: float, total_cost: float, n_rows: int, k: int) -> float:
    """Variance between clusters over variance within (1974). `total_cost` is the SSE at k=1."""
    return (total_cost - cost) / (k - 1) * (n_rows - k) / cost if cost else np.inf


def davies_bouldin(centers: Array, radii: Array, metric: Metric, team: Team) -> float:
    """Each cluster's overlap with its worst neighbour, averaged (1979). Lower is better.

    A radius is the mean distance from a cluster's rows to its centre.
    """
    apart = distance_table(check_rows(centers, team, None, metric), centers, team)
    apart[apart == 0] = np.inf
    return float(((radii[:, None] + radii) / apart).max(axis=1).mean())
