"""The metrics that SciPy's `cdist` computes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from centroidal.geometry.metrics.registry import DISTANCES, Distance
from centroidal.runtime.arrays import Array

_PLAIN = ("braycurtis", "canberra", "correlation", "hamming", "jensenshannon", "sqeuclidean")
_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


def scipy_table(name: str, A: Array, B: Array, /, **params: Any) -> Array:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(*((A != 0, B != 0) if name in _BOOLEAN else (A, B)), name, **params))


def _variances(values: Array, params: Mapping[str, Any]) -> Mapping[str, Any]:
    if "V" in params:
        return params
    if not (spreads := np.ptp(values, axis=0)).all():
        raise ValueError(f"seuclidean divides by variances: column {spreads.argmin()} is constant.")
    return {**params, "V": values.var(axis=0, ddof=1, dtype=np.float64)}


def _inverse_covariance(values: Array, params: Mapping[str, Any]) -> Mapping[str, Any]:
    params, (n_rows, width) = dict(params), values.shape
    covariance = params.pop("V", None)
    if covariance is None and "VI" not in params:
        covariance = np.atleast_2d(np.cov(values.T)) if n_rows > width else np.zeros((width, width))
    if (shape := np.shape(params.get("VI", covariance))) != (width, width):
        raise ValueError(f"V or VI has shape {shape}, but X has {width} features.")
    try:
        return params if "VI" in params else {**params, "VI": np.linalg.inv(covariance).T}
    except np.linalg.LinAlgError:
        raise ValueError(
            "mahalanobis needs a covariance that has an inverse: more rows than features, and no "
            "column that is constant or follows from the others."
        ) from None


DISTANCES.update(
    {name: Distance(partial(scipy_table, name)) for name in (*_PLAIN, *_BOOLEAN)},
    seuclidean=Distance(partial(scipy_table, "seuclidean"), estimate=_variances),
    mahalanobis=Distance(partial(scipy_table, "mahalanobis"), estimate=_inverse_covariance),
)
