"""Labels for new rows: that of the nearest core row within eps, or else -1."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.density.blockwise import Pairwise, filled
from centroidal.density.checking import check_eps, checked_rows
from centroidal.density.indexed import as_points, cost_limit
from centroidal.geometry.pairwise.distances import blocks, distances_between
from centroidal.geometry.rows import Rows
from centroidal.geometry.trees.neighbors import nearest_rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team


def nearest_in_table(
    table: Callable[[Array], Any], n_rows: int, width: int, labels: Array, eps: float
) -> Array:
    """`table` gives the distances from some rows to the core rows, at `width` values a row."""
    out = np.full(n_rows, -1, np.intp)
    for block in blocks(np.arange(n_rows if labels.size else 0), width):
        distances = filled(table(block))
        distances = np.where(np.isnan(distances), np.inf, distances.astype(np.float64))
        least = distances.min(axis=1)
        within = (least <= eps) & (least < np.inf)
        out[block] = np.where(within, labels[distances.argmin(axis=1)], -1)
    return out


def _nearest_in_tree(rows: Rows, cores: Rows, eps: float, team: Team) -> Array:
    queries, points = as_points(rows), as_points(cores)
    if not (rows.scales.all() and cores.scales.all()):
        # The all-zero rows of each side get an axis of their own, at right angles to all.
        queries = np.column_stack((queries, rows.scales == 0, np.zeros(len(queries))))
        points = np.column_stack((points, np.zeros(len(points)), cores.scales == 0))
    found = nearest_rows(points, queries, 1, rows, team, cost_limit(rows, eps))[1][:, 0]
    if rows.scales.size:
        found[rows.scales == 0] = 0 if eps >= 1 else -1
    return found


def nearest_core(
    X: Any,
    core_rows: Any,
    core_labels: ArrayLike,
    eps: float,
    *,
    metric: str | Pairwise = "euclidean",
    p: float | None = None,
    n_threads: int | None = None,
) -> Array:
    """Of core rows that are equally near, the first counts. `eps` may be infinite."""
    eps, team, labels = check_eps(eps), Team(n_threads), np.asarray(core_labels, np.intp)
    if labels.shape != np.shape(core_rows)[:1]:
        raise ValueError(
            f"core_labels has shape {labels.shape}, but core_rows has shape {np.shape(core_rows)}."
        )
    if isinstance(metric, Pairwise):
        width = max(*core_rows.shape)
        return nearest_in_table(
            lambda block: metric.measure(X[block], core_rows), X.shape[0], width, labels, eps
        )
    rows = checked_rows(X, metric, p, team)
    if not labels.size:
        return np.full(rows.n_rows, -1, np.intp)
    cores = checked_rows(core_rows, metric, p, team)
    if rows.n_features != cores.n_features:
        raise ValueError(
            f"X has {rows.n_features} features, but the core rows have {cores.n_features}."
        )
    if rows.is_sparse or cores.is_sparse:
        return nearest_in_table(
            lambda block: distances_between(rows, block, cores, team),
            rows.n_rows,
            max(cores.n_rows, cores.n_features),
            labels,
            eps,
        )
    found = _nearest_in_tree(rows, cores, eps, team)
    return np.where(found >= 0, labels[found], -1)
