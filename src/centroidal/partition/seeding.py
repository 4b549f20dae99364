"""Starting centres. Each named seeding takes the packed rows, k and a generator."""

import copy
import math
from collections.abc import Callable

import numpy as np

from centroidal.geometry.coverage import Coverage
from centroidal.geometry.distances import row_costs
from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.packing import Packing
from centroidal.geometry.rows import Rows
from centroidal.partition.hierarchical_seeding import hierarchical
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.threads import Team
from centroidal.sources.recounter import find_cutoff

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
    return packing.rows.points(chosen)


def draw_rows(rows: Rows, count: int, random: np.random.RandomState) -> Array:
    """Different rows, as long as there are any, drawn in proportion to their weights."""
    chances = rows.all_weights() / rows.all_weights().sum()
    different = min(count, int(np.count_nonzero(chances)))
    return np.resize(random.choice(rows.n_rows, different, replace=False, p=chances), count)


def random_rows(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    return packing.rows.points(draw_rows(packing.rows, n_clusters, random))


def uniform_in_range(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """Points drawn evenly from the box that holds the weighted rows."""
    points = random.uniform(*packing.rows.bounds(), (n_clusters, packing.n_features))
    return normalized(points) if packing.rows.scales.size else points


def _costs_about(point: Array, rows: Rows, team: Team) -> Array:
    return row_costs(rows, rows.placed(point[None], team), np.zeros(rows.n_rows, np.int32), team)


def farthest_first(packing: Packing, n_clusters: int, random: np.random.RandomState) -> Array:
    """From the row nearest the mean, always to the row farthest from those taken (Gonzalez, 1985).

    That seeks out outliers, so it runs on a sample, less its rows beyond Tukey's outer fence.
    """
    size, team = min(max(10 * n_clusters, 100), packing.n_rows), packing.team
    sample = packing.rows.subset(draw_rows(packing.rows, size, random))
    remoteness = sample.distances(_costs_about(sample.middle(), sample, team))
    lower, upper = np.quantile(remoteness, [0.25, 0.75])
    inside = remoteness <= upper + 3 * (upper - lower)
    chosen = [_costs_about(sample.subset(np.flatnonzero(inside)).mean(), sample, team).argmin()]
    costs = np.full(size, np.inf)
    while len(chosen) < n_clusters:
        np.minimum(costs, _costs_about(sample.points(chosen[-1:])[0], sample, team), out=costs)
        preferred = costs * inside
        chosen.append((preferred if preferred.any() else costs).argmax())
    return sample.points(chosen)


SEEDINGS: dict[str, Seeding] = {
    "k-means++": kmeans_plus_plus,
    "random": random_rows,
    "uniform": uniform_in_range,
    "farthest": farthest_first,
    "hierarchical": hierarchical,
}


def without_outliers(packing: Packing, trim: float) -> Packing:
    """The same tiles for seeding, with no weight on the rows farthest from the middle."""
    if not trim:
        return packing
    rows, view = packing.rows, copy.copy(packing)
    costs = _costs_about(rows.middle(), rows, packing.team)
    kept = costs <= find_cutoff(costs, rows.weights, trim)
    view.rows = rows._replace(weights=read_only(rows.all_weights() * kept))
    return view
