"""A weighted sample that stands for many rows while centres are being moved about."""

import numpy as np

from centroidal.geometry.packing import Packing
from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Array, read_only
from centroidal.sources.memory import MemorySource
from centroidal.sources.source import Totals


def is_worth_summarizing(packing: Packing, size: int) -> bool:
    """Whether a summary, its packing and its search are much smaller than the rows."""
    needed = size * (2 * int(packing.rows.values[0].nbytes) - packing.saved_bytes + 100)
    room: int = packing.n_rows * (50 + packing.saved_bytes // 2)
    return 2 * size < len(packing.rows.values) and needed < room


def summarize(
    source: MemorySource, totals: Totals, size: int, random: np.random.RandomState
) -> Rows:
    """About `size` rows, given the source's last pass.

    Remote rows and the rows of small clusters are favoured, and weighted down to match
    (sensitivity sampling; Bachem, Lucic and Krause, 2017). Rows are taken at even steps along the
    tiles, where neighbours lie together, which is more even than drawing them independently.
    """
    packing, labels = source.assigner.packing, source.labels()
    rows, order = packing.rows, packing.tiles.order[: packing.n_rows]
    chances = source.row_costs(labels)
    chances *= 1 / totals.cost if totals.cost else 0
    mass = np.where(totals.weights > 0, totals.weights, np.inf)
    chances += (0.5 / (len(mass) * mass) + 0.5 / totals.weights.sum())[labels]
    if rows.weights.size:
        chances *= rows.weights
    chances *= size / chances.sum()
    running = np.minimum(chances, 1, out=chances)[order].cumsum()
    marks: Array = np.arange(random.random_sample(), running[-1])
    chosen = order[running.searchsorted(marks, "right")]
    weights = (rows.weights[chosen] if rows.weights.size else 1.0) / chances[chosen]
    return rows._replace(values=read_only(rows.values[chosen]), weights=read_only(weights))
