"""From a pass of the Lloyd loop to the compiled search, and back to centres."""

from typing import Any

import numpy as np

from centroidal.geometry.assign.ordering import group_by_key
from centroidal.geometry.screen.tiles import suits_bytes
from centroidal.partition.descent import Descent
from centroidal.partition.search.budget import Budget
from centroidal.partition.search.compiled.dense import dense_points
from centroidal.partition.search.compiled.sparse import sparse_points
from centroidal.partition.search.compiled.state import WEIGHT, start_partition
from centroidal.partition.search.compiled.swaps import WORK, new_progress, search
from centroidal.runtime.arrays import Array
from centroidal.sources.source import Totals

_MOST_CELLS = 2**19  # of rows that could be 8-bit. Those tiles and all threads are quicker on more.
_MOST_SIZE, _MOST_SPARSE_SIZE = 1e9, 1e3  # times the cost. Sparse rows go by dot products.


def suits_compiled_search(descent: Descent) -> bool:
    packing = descent.packing
    is_large = packing.n_rows * packing.n_features > _MOST_CELLS and suits_bytes(packing.rows)
    return packing.rows.has_mean_center and not descent.source.trim and not is_large


def is_resolved(descent: Descent, totals: Totals) -> bool:
    """Whether float32 can tell apart the rows of these clusters, as far out as they lie."""
    rows, origin = descent.packing.rows, descent.packing.frame.origin
    offsets = totals.centers if rows.is_sparse or rows.by_direction else totals.centers - origin
    size = np.einsum("kf,kf,k->", offsets, offsets, totals.weights * (totals.costs > 0))
    return bool(size <= totals.cost * (_MOST_SPARSE_SIZE if rows.is_sparse else _MOST_SIZE))


def _laid_out(descent: Descent) -> tuple[Any, Array, Array, Any]:
    """The points, their origin, and by position their labels and weights."""
    packing, k, labels = descent.packing, descent.k, descent.source.labels()
    rows, frame, weights = packing.rows, packing.frame, packing.rows.weights
    descent.source.assigner.rest()
    if weights.size:
        labels[weights == 0] = k
    if rows.is_sparse:
        return sparse_points(packing, k), frame.origin, labels, weights
    order, ends = group_by_key(labels, k + 1)
    order = order[: ends[k - 1]]
    frame = frame._replace(origin=frame.origin * 0) if rows.by_direction else frame
    points = dense_points(packing, frame, order, k)
    return points, frame.origin, labels[order], weights[order] if weights.size else weights


def compiled_search(
    descent: Descent, totals: Totals, random: np.random.RandomState, patience: int, budget: Budget
) -> Array:
    """Centres from the descent's last pass, which gave `totals` and left no cluster empty."""
    packing, rows, scale = descent.packing, descent.packing.rows, descent.packing.frame.scale
    points, origin, labels, weights = _laid_out(descent)
    heaviest = weights.max() if weights.size else 1.0
    weights = np.maximum(weights / heaviest, 1e-30) if weights.size else 1.0
    k, unit = descent.k, scale * scale / heaviest
    state = start_partition(labels, weights, k, scale * rows.by_direction)
    del labels, weights
    progress = new_progress(totals.cost * unit, budget)
    seed = np.array([int(random.random_sample() * 2**63)], np.uint64)
    for _, most in packing.team.rounds(int(budget.most), 1):
        if not search(points, state, progress, seed, Budget(float(most), budget[1]), patience):
            break
    packing.work += progress[WORK]
    sums = (points.sums.T if rows.is_sparse else points.sums)[:k, : rows.n_features]
    with np.errstate(all="ignore"):
        means = np.multiply(sums, 1 / (state.clusters[WEIGHT, :k, None] * scale), order="C")
    if origin.size:
        means += origin
    # Rounding may have run away where weights or rows differ vastly. The Lloyd loop will tell.
    np.fmax(np.fmin(means, packing.reach, out=means), -packing.reach, out=means)
    return np.asarray(means)
