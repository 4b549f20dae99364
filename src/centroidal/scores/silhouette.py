"""Silhouettes (Rousseeuw, 1987), by direct differences and in memory linear in the rows."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_cost_range, check_metric, check_rows
from centroidal.geometry.distances import COLUMN_LANES, as_columns, distance_table, four_distances
from centroidal.geometry.rows import NONE, Rows, weight_of
from centroidal.geometry.values import check_matrix
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.checks import Seed, as_random_state, check_count, check_seed
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import add_product, load, minimum, splat, store, where
from centroidal.runtime.threads import START, Team, next_item

_BLOCK_VALUES = 2**21


@kernel
def _cluster_distances(
    queue: Array, rows: Rows, columns: Array, labels: Array, masses: Array, out: Array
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
            four = four_distances(rows, first, columns, group)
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


def _from_blocks(blocks: Iterable[Array], labels: Array, weights: Array) -> Array:
    """`blocks` are consecutive rows of the table of distances."""
    masses, (within, between) = np.bincount(labels, weights), np.empty((2, len(labels)))
    for row, distances in enumerate(itertools.chain.from_iterable(blocks)):
        weighted = distances * weights
        weighted[row] = 0
        sums = np.bincount(labels, weighted)
        within[row], sums[labels[row]] = sums[labels[row]], np.inf
        between[row] = (sums[masses > 0] / masses[masses > 0]).min()
    return _combine(within, masses[labels] - weights, between)


def silhouettes(rows: Rows, labels: Array, team: Team) -> Array:
    """Each row's silhouette. Labels count from 0, and weights must be positive."""
    if rows.is_sparse or not rows.scales.all():
        step = max(_BLOCK_VALUES // max(rows.n_rows, rows.n_features), 4)
        spans = np.split(np.arange(rows.n_rows), range(step, rows.n_rows, step))
        blocks = (distance_table(rows, rows.points(span), team, np.float64).T for span in spans)
        return _from_blocks(blocks, labels, rows.all_weights())
    order, n_rows = np.argsort(labels, kind="stable"), len(labels)
    rows = rows.subset(order)
    points, weights = rows.points(slice(None)), rows.weights
    if not rows.scales.size:
        rows = rows._replace(values=read_only(points))
    columns, padded = as_columns(points), np.full(n_rows + COLUMN_LANES, -1, np.int32)
    padded[:n_rows] = labels = labels[order]
    masses = np.bincount(labels, weights if weights.size else None).astype(np.float64)
    out = np.empty((2, len(columns) * COLUMN_LANES))
    team.run(
        lambda queue, _: _cluster_distances(queue, rows, columns, padded, masses, out),
        len(columns),
        n_rows * rows.cost_work,
    )
    companions = masses[labels] - (weights if weights.size else 1)
    scores = np.empty(n_rows)
    scores[order] = _combine(out[0, :n_rows], companions, out[1, :n_rows])
    return scores


def _from_table(distances: Array, labels: Array) -> Array:
    if distances.shape[0] != distances.shape[1]:
        raise ValueError(f"Precomputed distances must be square; got shape {distances.shape}.")
    if distances.min() < 0 or distances.diagonal().max() > 100 * np.finfo(distances.dtype).eps:
        raise ValueError("Precomputed distances must not be negative, and zero on the diagonal.")
    return _from_blocks([distances], labels, np.ones(len(labels)))


def _as_labels(labels: ArrayLike, n_rows: int) -> Array:
    given = np.asarray(labels)
    if given.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"labels has shape {given.shape}, but X has {n_rows} rows.")
    return given.ravel()


def _rows(X: Any, metric: str, p: float, team: Team) -> Rows:
    if metric == "precomputed":
        return check_rows(check_matrix(X, "X", team)[0], team)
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
        return _from_table(rows.values, codes)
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
