"""A partition of the rows that changes a row at a time, and can go back to how it was last kept.

A cluster's merit is what its centre takes off the cost of its rows: |sum|² / weight, or under
cosine 2 |sum|. So the exact effect of a move, on both centres too, takes two dot products
(Hartigan, Clustering algorithms, 1975).
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.screen.tiles import HALF
from centroidal.runtime.arrays import Array, aligned, round_up, unsigned
from centroidal.runtime.jit import generic, inline
from centroidal.runtime.simd import load, pop_lane, store

LANES = HALF  # rows in a tile of the search
ALL_LANES = (1 << LANES) - 1
# By cluster. NORM is |sum|². ACTIVE counts the moves since its centre was last scored.
WEIGHT, COUNT, NORM, MERIT, ACTIVE, COST, LOSS, KEPT_MERIT = range(8)
UNRANKED = np.float32(1e35)


class Partition(NamedTuple):
    """Rows are by position. In arrays of two lines, the second is the first as it was last kept.

    Cluster k is no cluster: it holds the positions without weight.
    """

    labels: Array  # (2, positions)
    seconds: Array  # (2, positions): the cluster that a row would join most cheaply
    costs: Array  # (2, positions): about what a row's leaving would save
    second_costs: Array  # (2, positions): and what its joining would cost
    reaches: Array  # (2, tiles): from a tile's middle, how far a row's second centre may lie
    touched: Array  # by tile: whether its two lines may differ
    weights: Array
    clusters: Array  # (8, k + 1)
    length: float  # of every row, under cosine; else 0


def start_partition(labels: Array, weights: Any, k: int, length: float) -> Partition:
    """All rows are in no cluster, and `undo` will take them to their labels."""
    size = round_up(len(labels), LANES)
    ranks, costs = aligned((4, size), np.int32), aligned((5, size), np.float32)
    ranks[:2], costs[:2], costs[2:4], costs[4] = k, 0, UNRANKED, 0
    ranks[1, : len(labels)], costs[4, : len(labels)] = labels, weights
    ranks[2:] = ranks[1] == 0
    reaches = np.full((2, round_up(size // LANES, LANES)), UNRANKED)
    touched, clusters = np.ones(size // LANES, np.bool_), np.zeros((8, k + 1))
    parts = ranks[:2], ranks[2:], costs[:2], costs[2:4], reaches, touched, costs[4], clusters
    return Partition(*parts, length)


@generic
def products(points: Any, position: Any, home: Any, away: Any) -> Any:
    """A row's products with itself and with the sums of two clusters."""


@generic
def shift(points: Any, position: Any, weight: float, home: Any, away: Any) -> Any:
    """Take a row from one sum to another. Gives the cycles that this and `products` take."""


@generic
def sweep(points: Any, state: Partition, focus: tuple[int, int], is_greedy: bool) -> Any:
    """Rank the centres anew for the rows that may need it, and `move` those for which it pays.

    `focus` names the clusters that a swap has changed most, or is negative. Gives the cycles.
    A lone row's cluster is cheap to join. That lets it grow among many features, but remote rows
    drag it off: unless `is_greedy`, it takes only dense rows that are nearest to it.
    """


@generic
def force(points: Any, state: Partition, position: Any, away: Any) -> Any:
    """Move a row whatever it costs. `settle` must follow. Gives the cycles."""
    return move(points, state, position, away, True)


@generic
def settle(points: Any, state: Partition) -> None:
    """Bring up to date the norms and merits that `force` has left."""


@inline
def merit_of(state: Partition, norm: float, weight: float) -> Any:
    if state.length:
        return 2 * state.length * np.sqrt(abs(norm))
    return norm / weight if weight > 0 else 0.0


@inline
def transfer(points: Any, state: Partition, position: Any, home: Any, away: Any) -> Any:
    """All of a move but the norms and merits. Gives the cycles."""
    clusters, weight = state.clusters, np.float64(state.weights[position])
    # What an emptied cluster has left is rounding, which must not count for the next.
    left = clusters[WEIGHT, home] - weight if clusters[COUNT, home] != 1 else 0.0
    clusters[WEIGHT, home], clusters[WEIGHT, away] = left, clusters[WEIGHT, away] + weight
    clusters[COUNT, home] -= 1
    clusters[COUNT, away] += 1
    clusters[ACTIVE, home] += 1
    clusters[ACTIVE, away] += 1
    state.labels[0, position], state.seconds[0, position] = away, home
    cost = state.second_costs[0, position]
    state.second_costs[0, position], state.costs[0, position] = state.costs[0, position], cost
    state.touched[unsigned(position) // unsigned(LANES)] = True
    return 25 + shift(points, position, weight, home, away)


@inline
def move(points: Any, state: Partition, position: Any, away: Any, is_forced: bool) -> Any:
    """Move a row to a cluster, if that lowers the cost or is forced. Gives the cycles."""
    clusters, weight = state.clusters, np.float64(state.weights[position])
    home = np.uint32(state.labels[0, position])
    square, at_home, at_away = products(points, position, home, away)
    left, joined = clusters[WEIGHT, home] - weight, clusters[WEIGHT, away] + weight
    home_norm = clusters[NORM, home] + weight * (weight * square - 2 * at_home)
    away_norm = clusters[NORM, away] + weight * (weight * square + 2 * at_away)
    if clusters[COUNT, home] == 1:
        left = home_norm = 0.0
    home_merit, away_merit = merit_of(state, home_norm, left), merit_of(state, away_norm, joined)
    pays = home_merit + away_merit > (clusters[MERIT, home] + clusters[MERIT, away]) * (1 + 1e-14)
    if not (is_forced or (pays and left > 1e-6 * weight)):
        return 60
    clusters[NORM, home], clusters[NORM, away] = home_norm, away_norm
    clusters[MERIT, home], clusters[MERIT, away] = home_merit, away_merit
    return 60 + transfer(points, state, position, home, away)


@inline
def center_factors(state: Partition, cluster: Any) -> tuple[Any, Any, Any]:
    """From a sum to its centre, and from a cost to what leaving saves and what joining costs."""
    weight, count = state.clusters[WEIGHT, cluster], state.clusters[COUNT, cluster]
    size = np.sqrt(abs(state.clusters[NORM, cluster])) / state.length if state.length else weight
    inertia = count * size / weight  # in rows that pull the same way
    leaving = 1 + 1 / max(inertia - 1, 0.25) if count > 1 else 0.0
    return 1 / size, np.float32(leaving), np.float32(inertia / (inertia + 1))


@inline
def _copy_tile(state: Partition, tile: int, source: int) -> None:
    size = state.labels.shape[1]
    at, to = source * size + tile * LANES, (1 - source) * size + tile * LANES
    store(state.labels, to, load(state.labels, at, LANES))
    store(state.seconds, to, load(state.seconds, at, LANES))
    store(state.costs, to, load(state.costs, at, LANES))
    store(state.second_costs, to, load(state.second_costs, at, LANES))
    state.reaches[1 - source, tile], state.touched[tile] = state.reaches[source, tile], False


@inline
def undo(points: Any, state: Partition) -> Any:
    """Go back to the partition that was last kept. Gives the cycles."""
    work, size = state.touched.size, state.labels.shape[1]
    for tile in range(state.touched.size):
        if state.touched[tile]:
            first = tile * LANES
            lanes = load(state.labels, first, LANES) != load(state.labels, size + first, LANES)
            while lanes:
                lane, lanes = pop_lane(lanes)
                away = np.uint32(state.labels[1, first + lane])
                work += force(points, state, unsigned(first + lane), away)
            _copy_tile(state, tile, 1)
            work += 30
    settle(points, state)
    return work


@inline
def keep(state: Partition) -> Any:
    """Keep the partition, and total each cluster's cost and what dropping it would lose."""
    clusters = state.clusters
    for tile in range(state.touched.size):
        if state.touched[tile]:
            _copy_tile(state, tile, 0)
    for cluster in range(clusters.shape[1]):
        clusters[COST, cluster] = clusters[LOSS, cluster] = 0
    for at in range(state.weights.size):
        label, cost = np.uint32(state.labels[0, at]), state.costs[0, at]
        clusters[COST, label] += state.weights[at] * cost
        clusters[LOSS, label] += state.weights[at] * abs(state.second_costs[0, at] - cost)
    return 5 * state.weights.size
