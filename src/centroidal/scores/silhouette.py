"""Silhouettes (Rousseeuw, 1987), by direct differences and in memory linear in the rows."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_cost_range, check_metric, check_rows
from centroidal.geometry.pairwise.distances import (
    COLUMN_LANES,
    as_columns,
    blocks,
    distances_between,
    four_distances,
    plain_points,
)
from centroidal.geometry.pairwise.precomputed import (
    check_both_halves,
    check_diagonal,
    check_distances,
    check_square,
)
from centroidal.geometry.pairwise.sparse_pairs import SparsePairs
from centroidal.geometry.rows import NONE, Rows, weight_of
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed, as_random_state, check_count, check_seed
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import add_product, load, minimum, splat, store, where
from centroidal.runtime.threads import START, Team, next_item


@kernel
def _cluster_distances(
    queue: Array, metric: Rows, rows: Rows, columns: Array, labels: Array, masses: Array, out: Array
) -> None:
    """For each row, the summed distance to its own cluster and the least mean to another.

    The rows come sorted by label, and the labels are padded with -1.
    """
    n_rows = len(rows.values)
    group = next_item(queue, START)
    while group >= 0:
        own_labels = load(labels, group * COLUMN_LANES, COLUMN_LANES)
        sums = within = zero = splat(0.0, COLUMN_LANES)
        between = zero + np.inf
        for first in range(0, n_rows, 4):
            four = four_distances(metric, rows, first, columns, group, COLUMN_LANES)
            if labels[first] == labels[first + 4]:
                for step in range(4):
                    sums = add_product(sums, four[step], weight_of(rows, first + step))
                continue
            for row in range(first, min(first + 4, n_rows)):
                sums = add_product(sums, four[row - first], weight_of(rows, row))
                if labels[row] != labels[row + 1]:
                    foreign = own_labels != labels[row]
                    within = where(foreign, within, sums)
                    between = where(foreign, minimum(between, sums / masses[labels[row]]), between)
                    sums = zero
        store(out, group * COLUMN_LANES, within)
        store(out, out.shape[1] + group * COLUMN_LANES, between)
        group = next_item(queue, group)


def _combine(within: Array, companions: Array, between: Array) -> Array:
    """A row alone in its cluster scores zero."""
    mean = np.divide(within, companions, out=np.zeros(len(within)), where=companions > 0)
    larger = np.maximum(mean, between)
    defined = (companions > 0) & (larger > 0) & (larger < np.inf)
    scores: Array = np.divide(between - mean, larger, out=np.zeros(len(within)), where=defined)
    return scores


def _from_blocks(tables: Iterable[Array], labels: Array, weights: Array) -> Array:
    """`tables` are consecutive rows of the table of distances."""
    masses, (within, between) = np.bincount(labels, weights), np.empty((2, len(labels)))
    for row, distances in enumerate(itertools.chain.from_iterable(tables)):
        weighted = distances * weights
        weighted[row] = 0
        sums = np.bincount(labels, weighted)
        within[row], sums[labels[row]] = sums[labels[row]], np.inf
        between[row] = (sums[masses > 0] / masses[masses > 0]).min()
    return _combine(within, masses[labels] - weights, between)


def silhouettes(rows: Rows, labels: Array, team: Team) -> Array:
    """Each row's silhouette. Labels count from 0, and weights must be positive."""
    everyone = np.arange(rows.n_rows)
    if rows.is_sparse:
        tables = map(SparsePairs(rows, team).table, blocks(everyone, rows.n_rows))
        return _from_blocks(tables, labels, rows.all_weights())
    if not rows.scales.all():
        spans = blocks(everyone, max(rows.values.shape))
        parts = (distances_between(rows, span, rows, team) for span in spans)
        return _from_blocks(parts, labels, rows.all_weights())
    order, n_rows = np.argsort(labels, kind="stable"), len(labels)
    points = plain_points(rows.subset(order))
    columns, weights = as_columns(points.values), points.weights
    # Only the metric's class and power are read, so one compiled version serves every dtype.
    metric = rows._replace(values=points.values)
    padded = np.full(n_rows + COLUMN_LANES, -1, np.int32)
    padded[:n_rows] = labels = labels[order]
    masses = np.bincount(labels, weights if weights.size else None).astype(np.float64)
    out = np.empty((2, len(columns) * COLUMN_LANES))
    team.run(
        lambda queue, _: _cluster_distances(queue, metric, points, columns, padded, masses, out),
        len(columns),
        n_rows * rows.cost_work,
    )
    companions = masses[labels] - (weights if weights.size else 1)
    scores = np.empty(n_rows)
    scores[order] = _combine(out[0, :n_rows], companions, out[1, :n_rows])
    return scores


def _as_labels(labels: ArrayLike, n_rows: int) -> Array:
    given = np.asarray(labels)
    if given.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"labels has shape {given.shape}, but X has {n_rows} rows.")
    return given.ravel()


def _rows(X: Any, metric: str, p: float, team: Team) -> Rows:
    if metric == "precomputed":
        table = check_distances(X, team)
        check_square(table.shape)
        check_diagonal(table)
        check_both_halves(table)
        return Rows(table, NONE, 0.0)
    rows = check_rows(X, team, None, check_metric(metric, p))._replace(weights=NONE)
    check_cost_range(rows)
    return rows


def _samples(rows: Rows, labels: Array, metric: Any, team: Team) -> Array:
    names, codes = np.unique(labels, return_inverse=True)
    if not 1 < len(names) < len(labels):
        raise ValueError(
            f"Number of labels is {len(names)}. Valid values are 2 to n_samples - 1 (inclusive)."
        )
    if metric == "precomputed":
        return _from_blocks([rows.values], codes, np.ones(len(codes)))
    return silhouettes(rows, codes, team)


def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    p: float = 2,
    n_threads: int | None = None,
) -> Array:
    """Each row's silhouette, from -1 to 1: how much nearer it is to its cluster than to the next.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        With `metric="precomputed"`, the square table of distances.
    labels : array-like of shape (n_samples,)
        Numbers or text. Every distinct value is a cluster, -1 included.
    metric : {"euclidean", "cosine", "manhattan", "minkowski", "precomputed"}
    p : float
        The power of "minkowski".
    n_threads : int, optional
    """
    team = Team(n_threads)
    rows = _rows(X, metric, p, team)
    return _samples(rows, _as_labels(labels, rows.n_rows), metric, team)


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    p: float = 2,
    sample_size: int | None = None,
    random_state: Seed = None,
    n_threads: int | None = None,
) -> float:
    """The mean of `silhouette_samples`, on all rows or on `sample_size` drawn by `random_state`."""
    team = Team(n_threads)
    rows = _rows(X, metric, p, team)
    names = _as_labels(labels, rows.n_rows)
    if sample_size is not None:
        check_seed(random_state)
        size = check_count(sample_size, "sample_size")
        kept = as_random_state(random_state).permutation(len(names))[:size]
        rows, names = rows.subset(kept), names[kept]
        if metric == "precomputed":
            rows = rows._replace(values=rows.values[:, kept])
    return float(_samples(rows, names, metric, team).mean())
