"""Scores that need only the centres and each cluster's spread."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.centers import ClusterRows, fit_centers
from centroidal.geometry.checking import check_cost_range, check_rows
from centroidal.geometry.pairwise.distances import distance_table, row_costs
from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team
from centroidal.scores.labels import LABEL_OPTIONS, check_labels


def calinski_harabasz(cost: float, total_cost: float, n_rows: int, k: int) -> float:
    """Variance between clusters over variance within (1974). `total_cost` is the SSE at k=1."""
    return (total_cost - cost) / (k - 1) * (n_rows - k) / cost if cost else np.inf


def davies_bouldin(centers: Array, radii: Array, like: Rows, team: Team) -> float:
    """Each cluster's overlap with its worst neighbour, averaged (1979). Lower is better.

    A radius is the mean distance from a cluster's rows to its centre, under the metric of `like`.
    """
    apart = distance_table(like.with_points(np.ascontiguousarray(centers)), centers, team)
    np.fill_diagonal(apart, 0)  # Rounding can put a centre slightly away from itself.
    apart[apart == 0] = np.inf
    return float(((radii[:, None] + radii) / apart).max(axis=1).mean())


def _about_means(X: Any, labels: ArrayLike, team: Team) -> tuple[Rows, Array, Array, Array]:
    """The rows, their clusters, the clusters' means, and each row's squared distance to its own."""
    rows = check_rows(X, team)
    check_cost_range(rows)
    codes = check_labels(labels, rows.n_rows).astype(np.int32)
    ends, order = np.bincount(codes).cumsum(), np.argsort(codes, kind="stable").astype(np.int32)
    k, width = len(ends), rows.n_features
    require_memory(24 * k * (k + width), f"Comparing {k:,} clusters", "Use fewer clusters.")
    means = np.zeros((k, width))
    fit_centers(rows, ClusterRows(order, np.append(0, ends)), np.arange(k), means, team)
    return rows, codes, means, row_costs(rows, rows.placed(means, team), codes, team)


@documented(LABEL_OPTIONS)
def calinski_harabasz_score(X: Any, labels: ArrayLike, *, n_threads: int | None = None) -> float:
    """The variance between clusters, divided by the variance within them. Higher is better.

    Parameters
    ----------
    X, labels, n_threads

    Returns
    -------
    score : float
        As in scikit-learn, 1 if every row equals its cluster's mean.

    See Also
    --------
    choose_k : This score and others, for each number of clusters.

    References
    ----------
    Caliński and Harabasz (1974), "A dendrite method for cluster analysis".

    Examples
    --------
    >>> from centroidal import calinski_harabasz_score
    >>> calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    _, codes, means, costs = _about_means(X, labels, Team(n_threads))
    sizes, within, offsets = np.bincount(codes), float(costs.sum()), means - means[0]
    between = float(sizes @ np.square(offsets - sizes @ offsets / len(codes)).sum(axis=1))
    return calinski_harabasz(within, within + between, len(codes), len(means)) if within else 1.0


@documented(LABEL_OPTIONS)
def davies_bouldin_score(X: Any, labels: ArrayLike, *, n_threads: int | None = None) -> float:
    """How much each cluster overlaps the one most like it, on average. Lower is better.

    Parameters
    ----------
    X, labels, n_threads

    Returns
    -------
    score : float
        Zero or more.

    See Also
    --------
    choose_k : This score and others, for each number of clusters.

    References
    ----------
    Davies and Bouldin (1979), "A cluster separation measure".

    Examples
    --------
    >>> from centroidal import davies_bouldin_score
    >>> davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    team = Team(n_threads)
    rows, codes, means, costs = _about_means(X, labels, team)
    radii = np.bincount(codes, np.sqrt(costs)) / np.bincount(codes)
    return davies_bouldin(means, radii, rows, team)
