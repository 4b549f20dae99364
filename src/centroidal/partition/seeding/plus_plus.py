"""The default seeding."""

import math

import numpy as np

from centroidal.geometry.assign.d2_sampling import D2Sampler
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.seeding.registry import seeding
from centroidal.runtime.arrays import Array


def _draw_by_weight(packing: Packing, random: np.random.RandomState) -> int:
    if not packing.rows.weights.size:
        return int(random.random_sample() * packing.n_rows)
    running = packing.rows.weights.cumsum()
    return int((running / running[-1]).searchsorted(random.random_sample(), "right"))


@seeding("k-means++")
def kmeans_plus_plus(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    return packing.rows.points(plus_plus_rows(packing, n_clusters, random))


def plus_plus_rows(
    packing: Packing, n_clusters: int, random: np.random.RandomState, n_trials: int | None = None
) -> list[int]:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), by default with scikit-learn's trials."""
    n_trials = n_trials or 2 + int(math.log(n_clusters))
    first = _draw_by_weight(packing, random)
    uniforms = random.random_sample((n_clusters - 1, n_trials))
    return [first, *D2Sampler(packing, first, n_trials).add(uniforms).tolist()]
