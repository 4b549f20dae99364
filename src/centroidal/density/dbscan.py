"""DBSCAN (Ester, Kriegel, Sander and Xu, 1996)."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.density.blockwise import Blockwise
from centroidal.density.indexed import Indexed
from centroidal.density.radius import estimate_eps
from centroidal.geometry.checking import as_dense
from centroidal.geometry.metrics.registry import Distance
from centroidal.geometry.metrics.resolver import MetricLike, MetricParams, resolve_metric
from centroidal.geometry.pairwise.precomputed import check_both_triangles
from centroidal.geometry.pairwise.spaces import Space, as_space
from centroidal.geometry.values import as_floats, check_weights
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_count
from centroidal.runtime.threads import Team

_MAX_DENSE_FEATURES = 32


@dataclass(frozen=True, eq=False)
class DensityResult:
    labels: Array  # -1 for noise
    core_sample_indices: Array
    eps: float
    neighbor_distances: Array | None  # with eps="auto": the sorted k-th-neighbour distances
    distance: Distance  # with the parameters that were estimated


def check_eps(eps: object, alternative: str = "", name: str = "eps") -> float:
    if isinstance(eps, bool) or not isinstance(eps, numbers.Real) or not float(eps) > 0:
        raise ValueError(f"{name} must be a number above zero{alternative}; got {eps!r}.")
    return float(eps)


def _check_signed_weights(sample_weight: ArrayLike, n_rows: int) -> Array:
    """A negative weight keeps its neighbours from being core rows, as in scikit-learn."""
    weights = as_floats(sample_weight, "sample_weight")
    return np.asarray(np.copysign(check_weights(np.abs(weights), n_rows), weights))


def suited_to_tree(X: Any, distance: Distance, team: Team) -> Any:
    """Sparse rows of few features become dense, which a kd-tree needs."""
    return as_dense(X, team, _MAX_DENSE_FEATURES) if distance.has_tree else X


def choose_route(space: Space) -> Indexed | Blockwise:
    return Blockwise(space) if space.tree_rows is None else Indexed(space.tree_rows, space.team)


def _choose_eps(space: Space, min_samples: int, weights: Array | None) -> tuple[float, Array]:
    """Rows without weight have no say."""
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        space = as_space(space.among(kept), space.distance, space.team, takes_graph=True)
        weights = weights[kept]
    masses = None if weights is None else np.abs(weights)
    return estimate_eps(space, choose_route(space).neighbors, min_samples, masses)


def dbscan(
    X: Any,
    eps: float | str = 0.5,
    *,
    min_samples: int = 5,
    metric: MetricLike = "euclidean",
    p: float | None = None,
    metric_params: MetricParams = None,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> DensityResult:
    """Cluster the rows of X by density. `DBSCAN` describes the options."""
    is_auto = isinstance(eps, str) and eps == "auto"
    radius = 0.0 if is_auto else check_eps(eps, ', or "auto"')
    min_samples = check_count(min_samples, "min_samples")
    distance, team = resolve_metric(metric, p, metric_params), Team(n_threads)
    X = suited_to_tree(X, distance, team)
    space = as_space(X, distance, team, [check_both_triangles], takes_graph=True)
    weights = None if sample_weight is None else _check_signed_weights(sample_weight, space.n_rows)
    radius, reaches = _choose_eps(space, min_samples, weights) if is_auto else (radius, None)
    labels, is_core = choose_route(space).cluster(radius, min_samples, weights)
    return DensityResult(labels, np.flatnonzero(is_core), radius, reaches, space.distance)
