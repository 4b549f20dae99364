"""DBSCAN (Ester, Kriegel, Sander and Xu, 1996)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.density.blockwise import Blockwise, Pairwise
from centroidal.density.checking import (
    check_eps,
    check_signed_weights,
    checked_rows,
)
from centroidal.density.indexed import Indexed
from centroidal.density.radius import estimate_eps
from centroidal.geometry.pairwise.distances import distances_between
from centroidal.geometry.pairwise.precomputed import (
    check_both_halves,
    check_distances_or_graph,
    check_square,
)
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_count
from centroidal.runtime.threads import Team


@dataclass(frozen=True, eq=False)
class DensityResult:
    labels: Array  # -1 for noise
    core_sample_indices: Array
    eps: float
    neighbor_distances: Array | None  # with eps="auto": the sorted k-th-neighbour distances


def _choose_route(X: Any, metric: object, p: float | None, team: Team) -> Indexed | Blockwise:
    if isinstance(metric, Pairwise):
        return Blockwise(X.shape[0], max(X.shape), lambda block: metric.measure(X[block], X))
    if metric == "precomputed":
        table = check_distances_or_graph(X, team)
        check_square(table.shape)
        if isinstance(table, np.ndarray):
            check_both_halves(table)
            width = len(table)
        else:
            width = int(np.diff(table.indptr).max())
        return Blockwise(table.shape[0], width + 1, table.__getitem__)
    rows = checked_rows(X, metric, p, team)
    if not rows.is_sparse:
        return Indexed(rows, team)
    return Blockwise(
        rows.n_rows,
        max(rows.n_rows, rows.n_features),
        lambda block: distances_between(rows, block, rows, team),
    )


def dbscan(
    X: Any,
    eps: float | str = 0.5,
    *,
    min_samples: int = 5,
    metric: str | Pairwise = "euclidean",
    p: float | None = None,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> DensityResult:
    """Cluster the rows of X by density. `DBSCAN` describes the options."""
    is_auto = isinstance(eps, str) and eps == "auto"
    radius = 0.0 if is_auto else check_eps(eps, ', or "auto"')
    min_samples = check_count(min_samples, "min_samples")
    route = _choose_route(X, metric, p, Team(n_threads))
    weights, distances = check_signed_weights(sample_weight, route.n_rows), None
    if is_auto:
        # Directions in a plane lie on a line too, and 1 - cosine grows as the angle squared.
        power = 2 if isinstance(route, Indexed) and route.rows.scales.size else 1
        on_a_line = isinstance(route, Indexed) and np.shape(X)[1] == power
        radius, distances = estimate_eps(route, min_samples, weights, power * on_a_line)
    labels, is_core = route.cluster(radius, min_samples, weights)
    return DensityResult(labels, np.flatnonzero(is_core), radius, distances)
