"""The one resolver: from a user's `metric`, `p` and `metric_params` to a `Distance`."""

import math
import numbers
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from centroidal.geometry.metrics.registry import DISTANCES, METRICS, Distance
from centroidal.geometry.metrics.scipy_metrics import scipy_table
from centroidal.runtime.arrays import Array
from centroidal.runtime.discovery import import_all

import_all("centroidal.geometry.metrics")

MetricLike: TypeAlias = str | Callable[..., Any]
MetricParams: TypeAlias = Mapping[str, Any] | None

METRIC_OPTIONS = """
metric : str or callable, default="euclidean"
    "euclidean", "cosine", "manhattan", "minkowski", "chebyshev", "haversine", another name that
    SciPy or scikit-learn knows, or a function of two rows. With "precomputed", X is the square
    table of distances, dense or sparse.
p : float, optional
    The power of "minkowski", by default 2.
metric_params : dict, optional
    Keyword arguments for the metric, such as the weights `w` of "minkowski". `V` of "seuclidean",
    and `V` or `VI` of "mahalanobis", are estimated from X unless they are given.
n_jobs : int, optional
    If positive, it is used where `n_threads` is None.
"""

PRECOMPUTED = Distance(None)

_POWERS = {"cityblock": 1.0, "euclidean": 2.0, "chebyshev": math.inf}
_ALIASES = {
    "infinity": "chebyshev",
    "l1": "cityblock",
    "l2": "euclidean",
    "manhattan": "cityblock",
    "matching": "hamming",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",
}


def _call(function: Callable[..., Any], A: Any, B: Any, /, **params: Any) -> Array:
    """As in scikit-learn, a sparse row is passed as a matrix of one row."""
    firsts, seconds = (
        list(M) if isinstance(M, np.ndarray) else [M[[row]] for row in range(M.shape[0])]
        for M in (A, B)
    )
    function = partial(function, **params) if params else function
    found = (float(function(a, b)) for a in firsts for b in seconds)
    return np.fromiter(found, np.float64).reshape(len(firsts), len(seconds))


def _named(name: str, p: Any, params: dict[str, Any]) -> Distance:
    if name == "minkowski":
        if not isinstance(p, numbers.Real) or not float(p) > 0:
            raise ValueError(f"p must be a number above zero; got {p!r}.")
        name = next((known for known, power in _POWERS.items() if p == power), name)
    if name == "euclidean" and params.pop("squared", False):
        name = "sqeuclidean"
    distance = DISTANCES.get(name) or Distance(partial(scipy_table, name))
    power = float(p) if name == "minkowski" else _POWERS.get(name)
    if params:  # The kernels take none.
        distance = distance._replace(tree_rows=None)
    else:
        has_kernels = name in METRICS and (power is None or power >= 1)
        compiled = METRICS[name](p) if has_kernels else None
        distance = distance._replace(compiled=compiled, sparse_power=power)
    return distance._replace(params={**params, "p": power} if name == "minkowski" else params)


def resolve_metric(metric: object, p: object = None, params: MetricParams = None) -> Distance:
    """A "p" in `params` comes before `p`, as in scikit-learn."""
    if not isinstance(params, Mapping | None):
        raise ValueError(f"metric_params must be a dict; got {params!r}.")
    given = dict(params or {})
    if isinstance(metric, str) and metric == "pyfunc":  # scikit-learn's trees name a function so.
        metric = given.pop("func", metric)
    if callable(metric):
        return Distance(partial(_call, metric), given, is_callable=True)
    known = (METRICS, DISTANCES, _ALIASES, ("precomputed",))
    if not isinstance(metric, str) or not any(metric in some for some in known):
        names = sorted({*METRICS, *DISTANCES, *_ALIASES})
        raise ValueError(
            f"metric must be one of {', '.join(map(repr, names))}, 'precomputed' or a function of "
            f"two rows; got {metric!r}."
        )
    if metric == "precomputed":
        return PRECOMPUTED
    given = {name: value for name, value in given.items() if value is not None}
    return _named(_ALIASES.get(metric, metric), given.pop("p", 2 if p is None else p), given)
