"""Starting centres. Each named seeding takes the packed rows, k and a generator."""

import math
from collections.abc import Callable

import numpy as np

from centroidal.geometry.coverage import Coverage
from centroidal.geometry.packing import Packing
from centroidal.runtime.arrays import Array

Seeding = Callable[[Packing, int, np.random.RandomState], Array]


def _draw_by_weight(packing: Packing, random: np.random.RandomState) -> int:
    if not packing.rows.weights.size:
        return int(random.random_sample() * packing.n_rows)
    running = packing.rows.weights.cumsum()
    return int((running / running[-1]).searchsorted(random.random_sample(), "right"))


def kmeans_plus_plus(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), with scikit-learn's number of trials."""
    n_trials = 2 + int(math.log(n_clusters))
    chosen = [_draw_by_weight(packing, random)]
    coverage = Coverage(packing, chosen[0], n_trials)
    while len(chosen) < n_clusters:
        candidates = coverage.draw(random.random_sample(n_trials))
        chosen.append(chosen[0] if candidates is None else coverage.add_best(candidates))
    return packing.rows.values[chosen]


def random_rows(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """Different rows, drawn in proportion to their weights (Forgy, 1965)."""
    weights = packing.rows.weights if packing.rows.weights.size else np.ones(packing.n_rows)
    chances = weights / weights.sum()
    count = min(n_clusters, int(np.count_nonzero(chances)))
    chosen = random.choice(packing.n_rows, count, replace=False, p=chances)
    return packing.rows.values[np.resize(chosen, n_clusters)]


SEEDINGS: dict[str, Seeding] = {"k-means++": kmeans_plus_plus, "random": random_rows}
