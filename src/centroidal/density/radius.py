"""Choosing eps.

The distances to the k-th neighbour give its range, but their knee (Ester, Kriegel, Sander and Xu,
1996) often joins clusters that touch. So DBSCAN is run across the range, and the eps kept is the
one that best splits the rows along real gaps. The constants are empirical.
"""

import math
from typing import NamedTuple

import numpy as np

from centroidal.density.blockwise import Blockwise
from centroidal.density.indexed import Indexed
from centroidal.runtime.arrays import Array

_NEIGHBOR_VALUES = 2**20  # Past this many neighbours in all, a sample of rows stands for the rest.
_PLOTTED = 2000
_MANY_ROWS, _FINE_STEPS, _COARSE_STEPS = 10_000, 80, 16

_CLOSE, _WIDE = 2, 6  # neighbourhoods, in multiples of k: for contacts, and for the density
_CONTACT = 1.8  # in units of eps
_SHARPNESS = 16  # how soon a contact stops counting, as the rows around it thin out
_TOLERATED = 0.8  # contacts for each close neighbour, at which a cluster counts for 1 / e
_NOISE_COST, _DOUBT_COST, _CLUSTER_COST = 0.5, 2.0, 0.02
_TYPICAL_ROWS = 3000  # On more, stray clusters are more common, and each costs less.


class _Survey(NamedTuple):
    probes: Array  # rows
    distances: Array  # from each probe to its neighbours, nearest first
    neighbors: Array
    close: int  # how many of them can be contacts
    sparsity: Array  # the logarithm of the distance to the last


def _distinctness(survey: _Survey, labels: Array, eps: float, n_clusters: int) -> Array:
    """For each cluster: 1 if a gap surrounds it, near 0 if it was cut out of a dense region."""
    seen, own, filled = labels[survey.neighbors], labels[survey.probes], labels.copy()
    # Noise takes the nearest cluster's side, or it would hide a contact.
    sides = seen[np.arange(len(seen)), (seen >= 0).argmax(axis=1)]
    filled[survey.probes] = sides = np.where(own >= 0, own, sides)
    across = filled[survey.neighbors[:, : survey.close + 1]]
    near = survey.distances[:, : survey.close + 1] < _CONTACT * eps
    contacts = (near & (across >= 0) & (across != sides[:, None])).sum(axis=1)

    counts = np.bincount(own + 1, minlength=n_clusters + 1)
    typical = np.bincount(own + 1, survey.sparsity, n_clusters + 1) / np.maximum(counts, 1)
    thinning = np.maximum(survey.sparsity - typical[sides + 1], 0)
    dense = np.bincount(sides + 1, contacts * np.exp(-_SHARPNESS * thinning), n_clusters + 1)[1:]
    distinctness: Array = np.exp(-dense * len(labels) / (len(own) * survey.close * _TOLERATED))
    return distinctness


def _score(survey: _Survey, labels: Array, masses: Array, eps: float) -> float:
    """The entropy of the distinct clusters, less costs for noise and for the other clusters."""
    shares = np.bincount(labels + 1, masses)[1:] / masses.sum()
    if not shares.any():
        return -math.inf
    distinct, parts = _distinctness(survey, labels, eps, len(shares)), shares / shares.sum()
    return float(
        -(distinct * parts * np.log(np.maximum(parts, 1e-300))).sum()
        - _NOISE_COST * (1 - shares.sum())
        - _DOUBT_COST * ((1 - distinct) * shares).sum()
        - _CLUSTER_COST * len(shares) * min(_TYPICAL_ROWS / len(labels), 1)
    )


def _survey(route: Indexed | Blockwise, k: int) -> _Survey:
    count = min(_WIDE * k + 1, route.n_rows)
    n_probes = min(max(_NEIGHBOR_VALUES // count, 32), route.n_rows)
    probes = np.sort(np.random.default_rng(0).choice(route.n_rows, n_probes, replace=False))
    distances, neighbors = route.neighbors(probes, count)
    farthest = np.where(np.isfinite(distances), distances, 0).max(axis=1)
    return _Survey(probes, distances, neighbors, _CLOSE * k, np.log(np.maximum(farthest, 1e-300)))


def estimate_eps(
    route: Indexed | Blockwise, min_samples: int, weights: Array | None
) -> tuple[float, Array]:
    """eps, and evenly spaced ranks of the distances at which rows become core rows.

    A route's `line_power` is 0 unless the rows lie on a line. Then distances are gaps along it,
    to that power.
    """
    masses = np.ones(route.n_rows) if weights is None else np.abs(weights)
    survey = _survey(route, max(math.ceil(min(min_samples / masses.mean(), route.n_rows)), 5))
    lacking = masses[survey.neighbors[:, :-1]].cumsum(axis=1) < max(min_samples, 2)
    reaches = survey.distances[np.arange(len(lacking)), lacking.sum(axis=1)]
    reaches = np.sort(reaches[np.isfinite(reaches)])
    if not reaches.size:
        raise ValueError('eps="auto" found no row with distances to min_samples rows. Give eps.')
    plotted = reaches[np.linspace(0, len(reaches) - 1, min(len(reaches), _PLOTTED)).astype(int)]

    gaps = survey.distances[(survey.distances > 0) & np.isfinite(survey.distances)]
    if not gaps.size:  # Nothing but duplicates is near, and they make the clusters.
        return float(np.finfo(np.float64).tiny), plotted
    low = float(np.median(reaches)) or float(gaps.min()) / 2
    high = 2 * max(float(np.quantile(reaches, 0.95)), low)
    if power := route.line_power:  # On a line any chance gap splits a cluster, unless eps spans it.
        low, high = high / 2 * 2**power, high / 2 * 8**power
    is_quick = isinstance(route, Indexed) and route.n_rows <= _MANY_ROWS
    trials = np.geomspace(low, high, _FINE_STEPS if is_quick else _COARSE_STEPS).tolist()
    scores = np.array(
        [_score(survey, route.cluster(eps, min_samples, weights)[0], masses, eps) for eps in trials]
    )
    best = np.flatnonzero(scores == scores.max())
    return trials[best[len(best) // 2]], plotted
