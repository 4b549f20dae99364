"""The minimum spanning tree, by Borůvka's rounds on a kd-tree (March, Ram and Gray, 2010).

In a round, every component takes its shortest edge to another. A row's nearest foreign row is kept
until it stops being foreign, and its cost then stays as a lower bound.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.geometry.trees.kdsearch import (
    Notes,
    just_above,
    leaf_costs,
    new_notes,
    reaching,
    step,
    visited,
    walk_from,
    walking,
)
from centroidal.geometry.trees.kdtree import LEAF, KdTree, build_tree
from centroidal.geometry.trees.prim import span_all_pairs
from centroidal.runtime.arrays import Array
from centroidal.runtime.disjoint import find_root
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, pop_lane, smallest, where
from centroidal.runtime.threads import Team, claimed

_NO_ONE = -1
# Prim's algorithm is quicker while rows times the cycles for a tile of costs stay below this.
_FEW_PAIRS_WORK = 200_000


class _Forest(NamedTuple):
    """Arrays by position, but for `bounds` (by component) and `owners` (by node)."""

    components: Array  # numbered from 0 in each round
    partners: Array  # the nearest foreign position, where it is known
    costs: Array  # to the partner, or else a lower bound
    bounds: Array  # the cost of some edge that leaves the component
    owners: Array  # the component of all the node's rows, if they share one


@inline
def _search(tree: KdTree, forest: _Forest, home: int, waiting: int, notes: Notes) -> None:
    """Threads share `bounds`, but these never exclude a tie, so timing cannot change an edge."""
    own, limits = load(forest.components, home * LEAF, LEAF), notes.values
    walk = walk_from(home)
    while walking(tree, walk):
        node, leaf = visited(tree, walk)
        lanes = waiting & (own != forest.owners[node])
        lanes = reaching(tree, tree, home, lanes, walk, load(limits, 0, LEAF), notes)
        walk, lanes = step(tree, tree, home, lanes, walk, load(limits, 0, LEAF), notes)
        while lanes:
            lane, lanes = pop_lane(lanes)
            position = np.uintp(home * LEAF + lane)
            component = forest.components[position]
            foreign = load(forest.components, leaf * LEAF, LEAF) != component
            if not foreign & notes.near[lane]:
                continue
            costs = leaf_costs(tree, tree, home, lane, leaf)
            if foreign & (costs < limits[lane]):
                limits[lane] = least = smallest(where(foreign, costs, np.inf))
                forest.partners[position] = leaf * LEAF + pop_lane(foreign & (costs <= least))[0]
                if least < forest.bounds[component]:
                    forest.bounds[component] = least


@kernel
def _find_partners(queue: Array, tree: KdTree, forest: _Forest, notes: Notes) -> None:
    for home in claimed(queue):
        waiting = 0
        for lane in range(min(LEAF, tree.n_rows - home * LEAF)):
            position = np.uintp(home * LEAF + lane)
            bound = forest.bounds[np.uintp(forest.components[position])]
            notes.values[lane] = just_above(bound)
            waiting |= ((forest.partners[position] < 0) & (forest.costs[position] <= bound)) << lane
        if waiting:
            _search(tree, forest, home, waiting, notes)
        while waiting:
            lane, waiting = pop_lane(waiting)
            forest.costs[home * LEAF + lane] = notes.values[lane]


@kernel
def _join(forest: _Forest, sources: Array, parents: Array, edges: Array, costs: Array) -> Any:
    """Add each component's shortest edge, and give how many. Only equal edges can form a cycle."""
    components, partners, added = forest.components, forest.partners, 0
    for position in range(components.size):
        own, cost = np.uintp(components[position]), forest.costs[position]
        if partners[position] >= 0 and (sources[own] < 0 or cost < forest.bounds[own]):
            sources[own], forest.bounds[own] = position, cost
    for component in range(sources.size):
        source = sources[component]
        own, other = find_root(parents, component), find_root(parents, components[partners[source]])
        if own != other:
            parents[max(own, other)] = min(own, other)
            edges[added, 0], edges[added, 1] = source, partners[source]
            costs[added] = forest.costs[source]
            added += 1
    count = 0
    for component in range(sources.size):  # A parent comes before its children.
        is_root = parents[component] == component
        parents[component] = count if is_root else parents[parents[component]]
        forest.bounds[count] = np.inf
        count += is_root
    for position in range(components.size):
        components[position] = parents[np.uintp(components[position])]
    return added


@kernel
def _prepare_round(forest: _Forest) -> None:
    components, partners, owners = forest.components, forest.partners, forest.owners
    for position in range(components.size):
        own, partner = components[position], partners[position]
        if partner >= 0 and components[np.uintp(partner)] != own:
            forest.bounds[own] = min(forest.bounds[own], forest.costs[position])
        else:
            partners[position] = _NO_ONE
    for leaf in range(owners.size // 2):
        first = min(leaf * LEAF, components.size - LEAF)
        mixed = load(components, first, LEAF) != components[first]
        owners[owners.size // 2 + leaf] = _NO_ONE if mixed else components[first]
    for node in range(owners.size // 2 - 1, 0, -1):
        owners[node] = owners[2 * node] if owners[2 * node] == owners[2 * node + 1] else _NO_ONE


def _span(points: Array, like: Rows, team: Team) -> tuple[Array, Array]:
    """The edges and their costs."""
    if len(points) * (like.scoring_work(points.shape[1]) + 48) <= _FEW_PAIRS_WORK:
        return span_all_pairs(points, like)
    tree = build_tree(points, like, team)
    n_rows, size = tree.n_rows, len(tree.order)
    forest = _Forest(
        components=np.arange(size, dtype=np.int32).clip(max=n_rows - 1),
        partners=np.full(size, _NO_ONE, np.int32),
        costs=np.zeros(size),
        bounds=np.full(n_rows, np.inf),
        owners=np.empty(tree.n_nodes, np.int32),
    )
    edges, costs, done = np.empty((n_rows - 1, 2), np.int32), np.empty(n_rows - 1), 0
    while (count := n_rows - done) > 1:
        _prepare_round(forest)
        team.run(
            lambda queue, _: _find_partners(queue, tree, forest, new_notes()),
            tree.n_leaves,
            tree.search_work,
        )
        sources, parents = np.full(count, _NO_ONE, np.int32), np.arange(count, dtype=np.int32)
        done += _join(forest, sources, parents, edges[done:], costs[done:])
    return tree.order[edges], costs


def minimum_spanning_tree(rows: Rows, team: Team) -> tuple[Array, Array]:
    """For dense rows: n - 1 pairs of row indices, and the distance within each pair, unsorted."""
    points, blank = rows.coordinates(), rows.zero_rows
    if not blank.size:
        edges, costs = _span(points, rows, team)
        return edges, rows.edge_lengths(edges, costs)
    # One all-zero row gets an axis of its own, at right angles to all. The others hang from it.
    kept = np.append(blank[0], np.flatnonzero(rows.scales))
    edges, costs = _span(np.column_stack((points[kept], kept == blank[0])), rows, team)
    distances = rows.edge_lengths(kept[edges], costs)
    distances[edges.min(axis=1) == 0] = 1
    hanging = np.column_stack((blank[:-1], blank[1:]))
    edges = np.concatenate((kept[edges], hanging), dtype=np.int32)
    return edges, np.append(distances, np.ones(len(hanging)))
