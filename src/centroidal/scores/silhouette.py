"""Silhouettes (Rousseeuw, 1987), by direct differences and in memory linear in the rows."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_cost_range, threads_from_jobs
from centroidal.geometry.metrics.resolver import METRIC_OPTIONS, MetricLike, resolve_metric
from centroidal.geometry.pairwise.distances import (
    COLUMN_LANES,
    as_columns,
    blocks,
    four_distances,
    plain_points,
)
from centroidal.geometry.pairwise.precomputed import (
    check_both_triangles,
    check_diagonal,
    check_measured,
)
from centroidal.geometry.pairwise.spaces import BAND, Space, as_space, compiled_space
from centroidal.geometry.rows import NONE, Rows, weight_of
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed, as_random_state, check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import add_product, load, minimum, splat, store, where
from centroidal.runtime.threads import Team, claimed
from centroidal.scores.labels import LABEL_OPTIONS, check_labels


@kernel
def _cluster_distances(
    queue: Array, metric: Rows, rows: Rows, columns: Array, labels: Array, masses: Array, out: Array
) -> None:
    """For each row, the summed distance to its own cluster and the least mean to another.

    The rows come sorted by label, and the labels are padded with -1.
    """
    n_rows = len(rows.values)
    for group in claimed(queue):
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


def _from_pairs(space: Space, labels: Array) -> Array:
    """For a formula or a function: each pair is measured once, and counts for both its rows."""
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    values, ends = space.targets(order), sizes.cumsum()
    within, between = np.zeros(len(order)), np.full(len(order), np.inf)
    for label, last in enumerate(ends):
        sums = np.zeros(len(order))  # from each row to this cluster
        for band in blocks(np.arange(last - sizes[label], last), space.width, BAND):
            table, first = space.table(order[band], values[band[0] :]), band[0]
            np.fill_diagonal(table, 0)
            table = check_measured(table, order[band])
            totals = np.add.reduceat(table, np.append(0, ends[label:-1] - first), axis=1)
            within[band] = sums[band] + totals[:, 0]
            nearest = (totals[:, 1:] / sizes[label + 1 :]).min(axis=1, initial=np.inf)
            between[band] = np.minimum(between[band], nearest)
            sums[first:] += table.sum(axis=0)
        between[last:] = np.minimum(between[last:], sums[last:] / sizes[label])
    return np.asarray(_combine(within, sizes[labels[order]] - 1, between)[order.argsort()])


def silhouettes(rows: Rows, labels: Array, team: Team) -> Array:
    """Each row's silhouette. Labels count from 0, and weights must be positive."""
    if rows.is_sparse or rows.zero_rows.size:
        return _from_blocks(compiled_space(rows, team).tables(), labels, rows.all_weights())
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


def _space(X: Any, metric: MetricLike, params: dict[str, Any], team: Team) -> Space:
    params.pop("working_memory", None)  # scikit-learn's size of a block
    distance = resolve_metric(metric, None, params)
    return as_space(X, distance, team, [check_diagonal, check_both_triangles])


def _samples(space: Space, labels: ArrayLike) -> Array:
    codes = check_labels(labels, space.n_rows)
    if space.distance.is_precomputed:
        return _from_blocks(space.tables(), codes, np.ones(len(codes)))
    if space.rows is None:
        return _from_pairs(space, codes)
    rows = space.rows._replace(weights=NONE)  # Under cosine, a row of zeros counts too.
    check_cost_range(rows)
    return silhouettes(rows, codes, space.team)


def _draw(codes: Array, size: int, random: np.random.RandomState) -> Array:
    """scikit-learn's sample. If that has one cluster, its last row is drawn from the others."""
    order = random.permutation(len(codes))
    first_other = int((codes[order] != codes[order[0]]).argmax())
    return order[:size] if first_other < size else np.append(order[: size - 1], order[first_other])


@documented(LABEL_OPTIONS, METRIC_OPTIONS)
def silhouette_samples(
    X: Any,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    n_jobs: int | None = None,
    n_threads: int | None = None,
    **metric_params: Any,
) -> Array:
    """Each row's silhouette: how much nearer it is to its cluster than to the next.

    Parameters
    ----------
    X, labels, metric, n_jobs, n_threads
    **metric_params
        Keyword arguments for the metric, such as the power `p` of "minkowski".

    Returns
    -------
    silhouettes : ndarray of shape (n_samples,)
        From -1 to 1. A row alone in its cluster scores 0.

    See Also
    --------
    silhouette_score : Their mean.

    References
    ----------
    Rousseeuw (1987), "Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis".

    Examples
    --------
    >>> from centroidal import silhouette_samples
    >>> silhouette_samples([[0], [1], [5]], [0, 0, 1]).tolist()
    [0.8, 0.75, 0.0]
    """
    team = Team(threads_from_jobs(n_threads, n_jobs))
    return _samples(_space(X, metric, metric_params, team), labels)


@documented(LABEL_OPTIONS, METRIC_OPTIONS)
def silhouette_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    n_threads: int | None = None,
    **metric_params: Any,
) -> float:
    """The mean silhouette, from -1 to 1. Higher is better.

    Parameters
    ----------
    X, labels, metric
    sample_size : int, optional
        Score only this many rows, drawn at random. They always come from two clusters or more.
    random_state, n_jobs, n_threads
    **metric_params
        As in `silhouette_samples`.

    Returns
    -------
    score : float

    See Also
    --------
    silhouette_samples : Each row's silhouette, with the reference.

    Examples
    --------
    >>> from centroidal import silhouette_score
    >>> round(silhouette_score([[0], [1], [5]], [0, 0, 1]), 3)
    0.517
    """
    space = _space(X, metric, metric_params, Team(threads_from_jobs(n_threads, n_jobs)))
    if sample_size is not None:
        size, codes = check_count(sample_size, "sample_size"), check_labels(labels, space.n_rows)
        kept = _draw(codes, size, as_random_state(random_state))
        distance = resolve_metric(metric, None, metric_params)  # Its estimates follow the sample.
        space, labels = as_space(space.among(kept), distance, space.team), codes[kept]
    return float(_samples(space, labels).mean())
