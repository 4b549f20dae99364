"""Successive shortest paths (Ahuja, Magnanti and Orlin, Network Flows, 1993) among the clusters.

The graph has a node for each cluster, and node k for the sink, to which each cluster owes a quota
of rows within the limits. An edge between clusters is their cheapest move. One to or from the sink
is free, and raises or lowers a quota. The prices are the potentials: no edge's cost plus its
target's price is below its source's price. So once no node has an excess, the labels are optimal.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.partition.sized.moves import (
    LANES,
    Membership,
    Moves,
    PricedCenters,
    add_moves,
    fill_costs,
    join,
    leave,
    refresh,
)
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, minimum, pop_lane, smallest, splat, store, where


class Network(NamedTuple):
    """By node."""

    prices: Array
    excess: Array  # rows beyond the quota; for the sink, quotas beyond the rows
    quotas: Array
    least: int
    most: int


class PathTree(NamedTuple):
    """Dijkstra's working arrays, by node."""

    tentative: Array  # distances; infinite once a node is settled
    tolls: Array  # prices; likewise
    parents: Array  # floats, to share lanes with the distances
    bases: Array  # a settled node's distance less its price
    settled: Array  # in order


@kernel
def link_rows(members: Membership) -> None:
    for head in range(members.labels.size, members.after.size):
        members.after[head] = members.before[head] = head
    for row in range(members.labels.size):
        join(members, row, members.labels[row])


@inline
def _relax(tree: PathTree, cheapest: Array, node: Any) -> None:
    width = tree.tolls.size
    for at in range(0, width, LANES):
        known = load(tree.tentative, at, LANES)
        through = load(cheapest, node * width + at, LANES) + load(tree.tolls, at, LANES)
        through += tree.bases[node]
        store(tree.parents, at, where(through < known, float(node), load(tree.parents, at, LANES)))
        store(tree.tentative, at, minimum(through, known))


@inline
def _nearest(tentative: Array) -> Any:
    lowest = splat(np.inf, LANES)
    for at in range(0, tentative.size, LANES):
        lowest = minimum(lowest, load(tentative, at, LANES))
    least, at = smallest(lowest), 0
    while (load(tentative, at, LANES) <= least) == 0:
        at += LANES
    return at + pop_lane(load(tentative, at, LANES) <= least)[0]


@inline
def _shortest_path(
    rows: Rows,
    points: Array,
    members: Membership,
    moves: Moves,
    network: Network,
    tree: PathTree,
    start: Any,
) -> Any:
    """Find the nearest node that lacks a row, and raise prices so that the way there is free."""
    sink, n_settled = len(points), 0
    for node in range(tree.tolls.size):
        tree.tentative[node] = np.inf
        tree.tolls[node] = network.prices[node] if node <= sink else np.inf
    node, distance = start, 0.0
    while network.excess[node] >= 0:
        tree.settled[n_settled], tree.bases[node] = node, distance - network.prices[node]
        tree.tentative[node] = tree.tolls[node] = np.inf
        n_settled += 1
        _relax(tree, moves.cheapest, node)
        while True:  # An edge is only a lower bound until it is needed.
            node = _nearest(tree.tentative)
            parent, distance = int(tree.parents[node]), tree.tentative[node]
            if node == sink or parent == sink:
                break
            bound = moves.cheapest[parent, node]
            refresh(rows, points, members, moves, parent, node)
            if moves.cheapest[parent, node] <= bound:
                break
            tree.tentative[node] = np.inf
            for number in range(n_settled):
                other = tree.settled[number]
                through = moves.cheapest[other, node] + tree.tolls[node] + tree.bases[other]
                if through < tree.tentative[node]:
                    tree.tentative[node], tree.parents[node] = through, other
    for number in range(n_settled):
        network.prices[tree.settled[number]] = distance - tree.bases[tree.settled[number]]
    return node


@inline
def _change_quota(network: Network, cheapest: Array, cluster: Any, change: Any) -> None:
    sink, quota = network.quotas.size, network.quotas[cluster] + change
    network.quotas[cluster] = quota
    cheapest[cluster, sink] = 0.0 if quota < network.most else np.inf
    cheapest[sink, cluster] = 0.0 if quota > network.least else np.inf


@kernel
def list_arrivals(
    rows: Rows, columns: Array, moves: Moves, arrivals: Array, labels: Array, costs: Array
) -> None:
    for at in range(arrivals.size):
        fill_costs(rows, arrivals[at], columns, costs)
        add_moves(moves, arrivals[at], labels[arrivals[at]], costs)


@kernel
def augment(
    rows: Rows,
    centers: PricedCenters,
    members: Membership,
    moves: Moves,
    network: Network,
    tree: PathTree,
    costs: Array,
    n_paths: int,
) -> None:
    """Send one row of excess along each of `n_paths` shortest paths. There must be so many."""
    sink, start = len(centers.points), 0
    for cluster in range(sink):
        _change_quota(network, moves.cheapest, cluster, 0)
    for _ in range(n_paths):
        while network.excess[start] <= 0:
            start += 1
        node = _shortest_path(rows, centers.points, members, moves, network, tree, start)
        network.excess[start] -= 1
        network.excess[node] += 1
        while node != start:  # Backwards, so that no arrival changes a heap that is yet to be used.
            parent = int(tree.parents[node])
            if node == sink or parent == sink:
                _change_quota(network, moves.cheapest, min(node, parent), 1 if node == sink else -1)
            else:
                row = moves.rows[parent, node, 0]
                leave(members, row)
                join(members, row, node)
                fill_costs(rows, row, centers.columns, costs)
                add_moves(moves, row, node, costs)
                members.own_costs[row] = costs[node]
                moves.uses[parent, node] += 1
            node = parent
