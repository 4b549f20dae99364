"""Starting centres. Each named seeding takes the packed rows, k and a generator."""

import math
from collections.abc import Callable

import numpy as np

from centroidal.geometry.coverage import Coverage
from centroidal.geometry.distances import row_costs
from centroidal.geometry.packing import Packing
from centroidal.runtime.arrays import Array, read_only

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


def uniform_in_range(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """Points drawn evenly from the box that holds the weighted rows."""
    values, weights = packing.rows.values, packing.rows.weights
    counted = (weights > 0)[:, None] if weights.size else True
    low = values.min(axis=0, where=counted, initial=np.inf)
    high = values.max(axis=0, where=counted, initial=-np.inf)
    return random.uniform(low, high, (n_clusters, packing.n_features)).astype(values.dtype)


def farthest_first(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """From the row nearest the mean, always to the row farthest from those taken (Gonzalez, 1985).

    That seeks out outliers, so it runs on a sample, less its rows beyond Tukey's outer fence.
    """
    size = min(max(10 * n_clusters, 100), packing.n_rows)
    sample = packing.rows._replace(values=read_only(random_rows(packing, size, random)))

    def costs_from(point: Array) -> Array:
        center = point.astype(np.float64)[None]
        return row_costs(sample, center, np.zeros(size, np.int32), packing.team)

    remoteness = np.sqrt(costs_from(np.median(sample.values, axis=0)))
    lower, upper = np.quantile(remoteness, [0.25, 0.75])
    inside = remoteness <= upper + 3 * (upper - lower)
    chosen = [costs_from(sample.values[inside].mean(axis=0, dtype=np.float64)).argmin()]
    costs = np.full(size, np.inf)
    while len(chosen) < n_clusters:
        np.minimum(costs, costs_from(sample.values[chosen[-1]]), out=costs)
        preferred = costs * inside
        chosen.append((preferred if preferred.any() else costs).argmax())
    return sample.values[chosen]


SEEDINGS: dict[str, Seeding] = {
    "k-means++": kmeans_plus_plus,
    "random": random_rows,
    "uniform": uniform_in_range,
    "farthest": farthest_first,
}
