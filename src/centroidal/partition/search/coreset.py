"""A coreset: a weighted sample that stands for many rows while centres are being moved about.

Rows are drawn by their sensitivity (Bachem, Lucic and Krause, Practical coreset constructions for
machine learning, 2017).
"""

import numpy as np

from centroidal.geometry.assign.ordering import sort_by_key
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent
from centroidal.partition.lloyd import LloydRules, Run
from centroidal.partition.seeding import kmeans_plus_plus, without_outliers
from centroidal.runtime.arrays import Allocate, Array, aligned, read_only
from centroidal.sources.source import Totals


def is_worth_summarizing(packing: Packing, size: int) -> bool:
    """Whether a summary, its packing and its search are much smaller than the rows."""
    needed = size * (2 * packing.rows.row_bytes - packing.saved_bytes + 100)
    room: int = packing.n_rows * (50 + packing.saved_bytes // 2)
    return 3 * size < 2 * packing.rows.n_rows and needed < room


def rough_fit(
    packing: Packing, k: int, trim: float, random: np.random.RandomState
) -> tuple[Descent, Run]:
    """Centres that are good enough to draw a coreset by."""
    seeds = kmeans_plus_plus(without_outliers(packing, trim), k, random)
    descent = Descent(packing, k, trim, LloydRules(max_iter=2))
    return descent, descent.run(seeds)


def sensitivities(costs: Array, weights: Array, labels: Array, totals: Totals) -> Array:
    """How much each row matters. Over all the rows behind `totals`, these sum to at most 2.

    Remote rows and the rows of small clusters matter most. `costs` is overwritten.
    """
    chances = np.minimum(costs, totals.cutoff, out=costs)
    chances *= 1 / totals.cost if totals.cost else 0
    mass = np.where(totals.weights > 0, totals.weights, np.inf)
    chances += (0.5 / (len(mass) * mass) + 0.5 / totals.weights.sum())[labels]
    if weights.size:
        chances *= weights
    return chances


def without_values(rows: Rows) -> Rows:
    """Dense rows with no features, which cost nothing to draw from."""
    return rows if rows.is_sparse else rows._replace(values=rows.values[:, :0])


def subset_in(allocate: Allocate, rows: Rows, chosen: Array, weights: Array | None = None) -> Rows:
    """`rows.subset`, with dense values where `allocate` puts them."""
    if allocate is aligned or rows.is_sparse:
        return rows.subset(chosen, weights)
    values = allocate((len(chosen), rows.n_features), rows.values.dtype)
    rows.values.take(chosen, 0, values, "clip")  # The default mode goes through a copy.
    return without_values(rows).subset(chosen, weights)._replace(values=read_only(values))


def draw_evenly(
    packing: Packing, chances: Array, order: Array, random: np.random.RandomState
) -> Rows:
    """Each row with its chance, and weighted to make up for it.

    Rows are taken at even steps along `order`, where neighbours lie together, which is more even
    than drawing them independently.
    """
    running = np.minimum(chances, 1, out=chances)[order].cumsum()
    marks: Array = np.arange(random.random_sample(), running[-1])
    chosen = order[running.searchsorted(marks, "right")]
    weights = packing.rows.all_weights(chosen) / chances[chosen]
    return subset_in(packing.allocate, packing.rows, chosen, weights)


def summarize(descent: Descent, totals: Totals, size: int, random: np.random.RandomState) -> Rows:
    """About `size` rows, given the descent's last pass."""
    source, packing, labels = descent.source, descent.packing, descent.source.labels()
    chances = sensitivities(source.row_costs(labels), packing.rows.weights, labels, totals)
    chances *= size / chances.sum()
    labels = source.assigner.state.labels  # by position
    by_cluster, _ = sort_by_key(labels, packing.tiles.order, packing.n_rows, descent.k)
    return draw_evenly(packing, chances, by_cluster, random)
