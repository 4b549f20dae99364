"""Silhouettes (Rousseeuw, 1987), in float64 and in memory linear in the rows."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_cost_range, threads_from_jobs
from centroidal.geometry.metrics.resolver import METRIC_OPTIONS, MetricLike, resolve_metric
from centroidal.geometry.pairwise.dense_pairs import WIDE
from centroidal.geometry.pairwise.distances import (
    COLUMN_LANES,
    as_columns,
    blocks,
    four_distances,
    plain_points,
)
from centroidal.geometry.pairwise.pairs import BAND, Part, bands, start_in
from centroidal.geometry.pairwise.precomputed import (
    check_both_triangles,
    check_diagonal,
    check_measured,
)
from centroidal.geometry.pairwise.spaces import Space, as_space, compiled_space
from centroidal.geometry.rows import NONE, Rows, weight_of
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.checks import Seed, as_random_state, check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import (
    add_product,
    load,
    load_some,
    minimum,
    splat,
    store,
    total,
    where,
)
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


@kernel
def _sum_rows(
    queue: Array, table: Array, top: int, labels: Array, sizes: Array, sums: Array, out: Array
) -> None:
    """As `_cluster_distances`, from whole rows of a table, in any order of labels."""
    for line in claimed(queue):
        row, between = top + line, np.inf
        for label in range(len(sums)):
            sums[label] = 0
        for other in range(len(labels)):
            sums[np.uintp(labels[other])] += table[line, other] if other != row else 0
        for label in range(len(sums)):
            between = between if label == labels[row] else min(between, sums[label] / sizes[label])
        out[0, row], out[1, row] = sums[labels[row]], between


def _from_table(space: Space, labels: Array) -> Array:
    """For a user's table, which need not be symmetric."""
    sizes, out = np.bincount(labels), np.empty((2, len(labels)))

    def add(table: Array, top: int) -> int:
        space.team.run(
            lambda queue, _: _sum_rows(queue, table, top, labels, sizes, np.empty(len(sizes)), out),
            len(table),
            3 * len(labels),
        )
        return top + len(table)

    top = 0
    for table in space.tables():
        top = add(read_only(np.ascontiguousarray(table)), top)
    return _combine(out[0], sizes[labels] - 1, out[1])


@kernel
def _sum_band(
    part: Part, labels: Array, ends: Array, weights: Array, masses: Array, out: Array
) -> None:
    """As `_cluster_distances`, from each pair once.

    Until its own turn, a row's place in `out[0]` sums its distances to the cluster now being read.
    """
    n_rows, table, sums, between = len(labels), part.table, out[0], out[1]
    for row in range(part.top, part.bottom):
        start, own, first = start_in(part, n_rows, row), labels[row], row + 1
        for label in range(own, len(ends)):
            last, lanes = ends[label], splat(0.0, COLUMN_LANES)
            for at in range(first, last, COLUMN_LANES):
                some = load_some(table, start + at, last - at, COLUMN_LANES)
                lanes = add_product(lanes, some, load_some(weights, at, last - at, COLUMN_LANES))
            if label == own:
                sums[row] += total(lanes)
            elif last > first:
                between[row] = min(between[row], total(lanes) / masses[label])
            first = last
        for at in range(row + 1, n_rows, COLUMN_LANES):
            some = load_some(table, start + at, n_rows - at, COLUMN_LANES)
            lanes = add_product(load(sums, at, COLUMN_LANES), some, weights[row])
            if row + 1 == ends[own]:
                store(between, at, minimum(load(between, at, COLUMN_LANES), lanes / masses[own]))
                lanes = splat(0.0, COLUMN_LANES)
            store(sums, at, lanes)


def _from_bands(parts: Iterable[Part], labels: Array, weights: Array) -> Array:
    """For rows that are sorted by label."""
    n_rows, ends, masses = len(labels), np.bincount(labels).cumsum(), np.bincount(labels, weights)
    labels, weights = labels.astype(np.intp), read_only(weights)
    out = np.zeros((2, n_rows + COLUMN_LANES))
    out[1] = np.inf
    for part in parts:
        _sum_band(part, labels, ends, weights, masses, out)
    return _combine(out[0, :n_rows], masses[labels] - weights, out[1, :n_rows])


def _formula_bands(space: Space, order: Array) -> Iterator[Part]:
    values = space.targets(order)
    for band in blocks(np.arange(len(order)), space.width, BAND):
        top = int(band[0])
        table = space.table(order[band], values[top:])
        np.fill_diagonal(table, 0)
        table = np.array(check_measured(table, order[band]), np.float64, order="C")
        yield Part(table.ravel(), top, top + len(band), table.shape[1], False)


def _kernel_bands(rows: Rows, team: Team) -> Iterator[Part]:
    blank = rows.zero_rows
    for part in bands(compiled_space(rows, team).pairs(), team):
        if blank.size:  # What has no direction is at right angles to everything.
            table = part.table[: (part.bottom - part.top) * part.stride].reshape(-1, part.stride)
            later = blank[blank >= part.top] - part.top
            table[:, later] = table[later[later < len(table)]] = 1
        yield part


def _from_narrow_rows(rows: Rows, labels: Array, team: Team) -> Array:
    """For rows sorted by label, whose distances take less time to repeat than to store."""
    points, n_rows = plain_points(rows), len(labels)
    columns, weights = as_columns(points.values), points.weights
    # Only the metric's class and power are read, so one compiled version serves every dtype.
    metric = rows._replace(values=points.values)
    padded = np.full(n_rows + COLUMN_LANES, -1, np.int32)
    padded[:n_rows] = labels
    masses = np.bincount(labels, weights if weights.size else None).astype(np.float64)
    out = np.empty((2, len(columns) * COLUMN_LANES))
    team.run(
        lambda queue, _: _cluster_distances(queue, metric, points, columns, padded, masses, out),
        len(columns),
        n_rows * rows.cost_work,
    )
    companions = masses[labels] - (weights if weights.size else 1)
    return _combine(out[0, :n_rows], companions, out[1, :n_rows])


def silhouettes(rows: Rows, labels: Array, team: Team) -> Array:
    """Each row's silhouette. Labels count from 0, and weights must be positive."""
    order, scores = np.argsort(labels, kind="stable"), np.empty(len(labels))
    rows, labels = rows.subset(order), labels[order]
    if rows.is_sparse or rows.zero_rows.size or rows.n_features >= WIDE:
        scores[order] = _from_bands(_kernel_bands(rows, team), labels, rows.all_weights())
    else:
        scores[order] = _from_narrow_rows(rows, labels, team)
    return scores


def _space(X: Any, metric: MetricLike, params: dict[str, Any], team: Team) -> Space:
    params.pop("working_memory", None)  # scikit-learn's size of a block
    distance = resolve_metric(metric, None, params)
    return as_space(X, distance, team, [check_diagonal, check_both_triangles])


def _samples(space: Space, labels: ArrayLike) -> Array:
    codes = check_labels(labels, space.n_rows)
    if space.distance.is_precomputed:
        return _from_table(space, codes)
    if space.rows is None:
        order, scores = np.argsort(codes, kind="stable"), np.empty(len(codes))
        scores[order] = _from_bands(_formula_bands(space, order), codes[order], np.ones(len(codes)))
        return scores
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
