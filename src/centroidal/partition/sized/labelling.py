"""Labels from fitted centres: for rows together, within limits, or for each alone, by prices."""

import numpy as np

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.checking import check_cost_range
from centroidal.geometry.pairwise.distances import blocks, distance_table
from centroidal.geometry.rows import Rows
from centroidal.partition.codebook import Codebook
from centroidal.partition.sized.limits import SizeLimits
from centroidal.partition.sized.transport import Transport
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.threads import Team


def label_within(
    rows: Rows, centers: Array, limits: SizeLimits, prices: Array, team: Team
) -> tuple[Array, Array]:
    """The cheapest labels within the limits, and their prices. Good `prices` only save time."""
    check_cost_range(rows, float(np.abs(centers).max()))
    nearest = nearest_centers(rows, read_only(centers), team)
    sizes = np.bincount(nearest, minlength=len(centers))
    if limits.least <= sizes.min() and sizes.max() <= limits.most:
        return nearest, np.zeros(len(centers))
    transport = Transport(rows, len(centers), limits, team, prices)
    transport.solve(centers)
    return transport.labels, transport.prices


def separating_prices(
    rows: Rows, centers: Array, labels: Array, limits: SizeLimits, prices: Array, team: Team
) -> Array:
    """Optimal prices at which no row is indifferent, unless other labels are just as cheap.

    The solver's prices leave rows on the borders. Shortest distances from one cluster, taken off
    the prices, clear every border of its own, so their mean over the clusters clears them all.
    """
    k = len(centers)
    sizes, slack = np.bincount(labels, minlength=k), np.full((k + 1, k + 1), np.inf)
    for cluster in range(k):
        for some in blocks(np.flatnonzero(labels == cluster), k + rows.n_features):
            priced = distance_table(rows.subset(some), centers, team, np.float64) ** 2 + prices
            least = (priced - priced[:, [cluster]]).min(axis=0)
            slack[cluster, :k] = np.minimum(slack[cluster, :k], least)
    slack[:k, k] = np.where(sizes < limits.most, -prices, np.inf)
    slack[k, :k] = np.where(sizes > limits.least, prices, np.inf)
    slack = slack.clip(0)  # Rounding must make no negative cycle.
    for via in range(k + 1):  # Floyd and Warshall
        np.minimum(slack, slack[:, [via]] + slack[via], out=slack)
    return np.asarray(prices - slack[:k, :k].mean(axis=0))


def label_by_price(X: Array, centers: Array, prices: Array) -> Array:
    """Each row's least cost plus price: the nearest of centres raised by their prices' roots."""
    raised = np.column_stack([centers, np.sqrt(prices - prices.min())])
    return Codebook(raised, None).predict(np.column_stack([X, np.zeros(len(X))]))
