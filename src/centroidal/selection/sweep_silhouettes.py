"""The silhouettes of many clusterings of the same rows, with each distance measured once."""

from collections.abc import Sequence

import numpy as np

from centroidal.geometry.pairwise.distances import (
    COLUMN_LANES,
    as_columns,
    four_distances,
    plain_points,
)
from centroidal.geometry.rows import Rows, weight_of
from centroidal.runtime.arrays import Array, aligned
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import add_product, load, minimum, splat, store, where
from centroidal.runtime.threads import Team, claimed
from centroidal.scores.silhouette import silhouettes


@kernel
def _sums_by_clustering(
    queue: Array,
    metric: Rows,
    rows: Rows,
    columns: Array,
    bins: Array,
    is_last: Array,
    starts: Array,
    masses: Array,
    sums: Array,
    out: Array,
) -> None:
    """For each clustering and row: the summed distance to its own bin, the least mean to another.

    The rows are sorted by their `bins`. A run of them that shares all its bins is summed once.
    """
    n_rows, n_clusterings, n_padded = len(rows.values), len(bins), bins.shape[1]
    for group in claimed(queue):
        running = zero = splat(0.0, COLUMN_LANES)
        for slot in range(len(masses)):
            store(sums, slot * COLUMN_LANES, zero)
        for first in range(0, n_rows, 4):
            four = four_distances(metric, rows, first, columns, group, COLUMN_LANES)
            for row in range(first, min(first + 4, n_rows)):
                running = add_product(running, four[row - first], weight_of(rows, row))
                if is_last[row]:
                    for clustering in range(n_clusterings):
                        at = bins[clustering, row] * COLUMN_LANES
                        store(sums, at, load(sums, at, COLUMN_LANES) + running)
                    running = zero
        for clustering in range(n_clusterings):
            at = clustering * n_padded + group * COLUMN_LANES
            own, within, between = load(bins, at, COLUMN_LANES), zero, zero + np.inf
            for slot in range(starts[clustering], starts[clustering + 1]):
                if masses[slot] > 0:
                    total, foreign = load(sums, slot * COLUMN_LANES, COLUMN_LANES), own != slot
                    within = where(foreign, within, total)
                    between = where(foreign, minimum(between, total / masses[slot]), between)
            store(out, at, within)
            store(out, bins.size + at, between)


def _all_at_once(rows: Rows, labels: Array, team: Team) -> Array:
    order, n_rows = np.lexsort(labels[::-1]), rows.n_rows
    points = plain_points(rows.subset(order))
    columns, weights = as_columns(points.values), points.all_weights()
    # Each clustering has a bin for the rows that it trims, with no mass, and one for each cluster.
    starts = np.append(0, np.cumsum(labels.max(axis=1) + 2))
    labels, bins = labels[:, order], np.zeros((len(labels), len(columns) * COLUMN_LANES), np.int32)
    bins[:, :n_rows] = own = labels + 1 + starts[:-1, None]
    masses = np.bincount(own.ravel(), (weights * (labels >= 0)).ravel())
    is_last = np.append((labels[:, 1:] != labels[:, :-1]).any(axis=0), True)
    metric, out = rows._replace(values=points.values), np.empty((2, *bins.shape))

    def work(queue: Array, _: int) -> None:
        sums = aligned((len(masses), COLUMN_LANES), np.float64)
        _sums_by_clustering(
            queue, metric, points, columns, bins, is_last, starts, masses, sums, out
        )

    team.run(work, len(columns), n_rows * (rows.cost_work + len(bins)))
    (within, between), companions = out[:, :, :n_rows], masses[own] - weights
    with np.errstate(divide="ignore", invalid="ignore"):
        found = (between - within / companions) / np.maximum(within / companions, between)
    return np.where((companions > 0) & np.isfinite(found), found, 0)[:, order.argsort()]


def mean_silhouettes(rows: Rows, clusterings: Sequence[Array], team: Team) -> list[float]:
    """Of each array of labels, over the rows that are not labelled -1."""
    is_dense = not (rows.is_sparse or rows.zero_rows.size)
    table = _all_at_once(rows, np.array(clusterings), team) if is_dense and clusterings else None
    means = []
    for number, labels in enumerate(clusterings):
        kept = np.flatnonzero(labels >= 0)
        if table is None:
            scores = silhouettes(rows.subset(kept), labels[kept], team)
        else:
            scores = table[number, kept]
        means.append(float(np.average(scores, weights=rows.all_weights(kept))))
    return means
