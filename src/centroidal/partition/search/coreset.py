"""A coreset: a weighted sample that stands for many rows while centres are being moved about.

Rows are drawn by their sensitivity (Bachem, Lucic and Krause, Practical coreset constructions for
machine learning, 2017).
"""

from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows, as_values
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent
from centroidal.partition.lloyd import LloydRules, Run
from centroidal.partition.seeding import kmeans_plus_plus, without_outliers
from centroidal.runtime.arrays import Allocate, Array, aligned, unsigned
from centroidal.runtime.jit import kernel
from centroidal.sources.memory import MemorySource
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


class Chances(NamedTuple):
    """A row's chance of being drawn is its weight times the first two, plus the last; at most 1."""

    by_cost: float  # times its cost, up to the cutoff
    by_cluster: Array
    flat: float  # if it has any weight
    cutoff: float


def sensitivities(totals: Totals, size: float, n_counted: int = 0) -> Chances:
    """Remote rows and the rows of small clusters matter most. With `n_counted`, all do a little.

    Over all the rows behind `totals`, the chances sum to about `size`.
    """
    unit = size / (2.5 if n_counted else 2)
    mass = np.where(totals.weights > 0, totals.weights, np.inf)
    by_cluster = (0.5 / (len(mass) * mass) + 0.5 / totals.weights.sum()) * unit
    flat = 0.5 * unit / n_counted if n_counted else 0.0
    return Chances(unit / totals.cost if totals.cost else 0.0, by_cluster, flat, totals.cutoff)


def without_values(rows: Rows) -> Rows:
    """Dense rows with no features, which cost nothing to draw from."""
    return rows if rows.is_sparse else rows._replace(values=rows.stored[:, :0])


def subset_in(allocate: Allocate, rows: Rows, chosen: Array, weights: Array | None = None) -> Rows:
    """`rows.subset`, with dense values where `allocate` puts them."""
    if allocate is aligned or rows.is_sparse:
        return rows.subset(chosen, weights)
    values = allocate((len(chosen), rows.n_features), rows.stored.dtype)
    rows.stored.take(chosen, 0, values, "clip")  # The default mode goes through a copy.
    return without_values(rows).subset(chosen, weights)._replace(values=as_values(values))


@kernel
def _draw_evenly(
    weights: Array,
    order: Array,
    labels: Array,
    chances: Chances,
    owed: Array,
    costs: Array,
    chosen: Array,
) -> int:
    """Each row whose chance completes a unit that its cluster is owed; `costs` gets its weight."""
    count = 0
    for position in range(chosen.size):
        row, label = unsigned(order[position]), unsigned(labels[position])
        weight = weights[row] if weights.size else 1.0
        chance = min(costs[row], chances.cutoff) * chances.by_cost + chances.by_cluster[label]
        chance = min(chance * weight + chances.flat * (weight > 0), 1.0)
        owed[label] += chance
        if owed[label] >= 1:
            owed[label] -= 1
            chosen[count], costs[row] = row, weight / chance
            count += 1
    return count


def draw_evenly(source: MemorySource, chances: Chances, random: np.random.RandomState) -> Rows:
    """Each row with its chance in the source's last pass, and weighted to make up for it.

    A cluster's rows are taken at even steps, which is more even than drawing them independently.
    """
    packing, costs = source.packing, source.row_costs(source.labels())
    rows, labels = packing.rows, source.assigner.state.labels
    owed, chosen = random.random_sample(len(chances.by_cluster)), np.empty(len(costs), np.int32)
    count = _draw_evenly(rows.weights, packing.tiles.order, labels, chances, owed, costs, chosen)
    return subset_in(packing.allocate, rows, chosen[:count], costs[chosen[:count]])


def summarize(descent: Descent, totals: Totals, size: int, random: np.random.RandomState) -> Rows:
    """About `size` rows, given the descent's last pass."""
    return draw_evenly(descent.source, sensitivities(totals, size), random)
