"""Scores that need only the centres and each cluster's spread."""

import numpy as np

from centroidal.geometry.metrics.cosine import UnitRows
from centroidal.geometry.pairwise.distances import distance_table
from centroidal.geometry.rows import NONE, Rows
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.threads import Team


def calinski_harabasz(cost: float, total_cost: float, n_rows: int, k: int) -> float:
    """Variance between clusters over variance within (1974). `total_cost` is the SSE at k=1."""
    return (total_cost - cost) / (k - 1) * (n_rows - k) / cost if cost else np.inf


def davies_bouldin(centers: Array, radii: Array, like: Rows, team: Team) -> float:
    """Each cluster's overlap with its worst neighbour, averaged (1979). Lower is better.

    A radius is the mean distance from a cluster's rows to its centre, under the metric of `like`.
    """
    kind = (UnitRows if like.scales.size else Rows) if like.is_sparse else type(like)
    scales = read_only(np.ones(len(centers))) if like.scales.size else NONE
    rows = kind(read_only(np.ascontiguousarray(centers)), NONE, like.magnitude, scales, like.power)
    apart = distance_table(rows, centers, team)
    np.fill_diagonal(apart, 0)  # Rounding can put a centre a hair from itself.
    apart[apart == 0] = np.inf
    return float(((radii[:, None] + radii) / apart).max(axis=1).mean())
