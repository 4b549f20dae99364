"""Core distances and the minimum spanning tree from a kd-tree (March, Ram and Gray, 2010).

A row's nearest foreign row is kept until it stops being foreign, and its cost then stays as a lower
bound. No edge costs less than the core cost of either end (McInnes and Healy, 2017).
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, Rows
from centroidal.geometry.trees.boruvka import NO_ONE, Forest, span_in_rounds
from centroidal.geometry.trees.kdsearch import (
    Notes,
    just_above,
    leaf_costs,
    new_notes,
    reaching,
    real_lanes,
    step,
    visited,
    walk_from,
    walking,
)
from centroidal.geometry.trees.kdtree import (
    LEAF,
    KdTree,
    build_tree,
    fold_up,
    lanes_before,
    select_key,
)
from centroidal.geometry.trees.prim import span_all_pairs
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    load,
    maximum,
    pop_lane,
    smallest,
    splat,
    store,
    store_chosen,
    where,
)
from centroidal.runtime.threads import Team, claimed

# Prim's algorithm is quicker while rows times the cycles for a tile of costs stay below this.
_FEW_PAIRS_WORK = 200_000
_MOST_COST = 1e307  # An infinite one would never be taken as an edge.


class _Marks(NamedTuple):
    cores: Array  # by position, as costs
    least_cores: Array  # by node
    owners: Array  # by node: the component of all its rows, if they share one


class _Nearest(NamedTuple):
    """One thread's room for the least costs from each row of a leaf, in no order."""

    costs: Array  # a line for each lane
    counts: Array
    keys: Array  # for `select_key`


@inline
def _keep_least(nearest: _Nearest, lane: int, k: int) -> Any:
    """Cut a lane's costs down to the least k, and give the greatest of those."""
    costs, counts, keys = nearest
    first, count, kept = lane * costs.shape[1], counts[lane], 0
    for at in range(0, count, CHUNK):
        store(keys, at, load(costs, first + at, CHUNK))
    kth, _ = select_key(keys, count, k - 1)
    for at in range(0, count, CHUNK):
        some = load(keys, at, CHUNK)
        kept += store_chosen(costs, first + kept, (some < kth) & lanes_before(count - at), some)
    for at in range(kept, k, CHUNK):
        store(costs, first + at, splat(kth, CHUNK))
    counts[lane] = k
    return kth


@kernel
def _find_cores(
    queue: Array, tree: KdTree, k: int, cores: Array, nearest: _Nearest, notes: Notes
) -> None:
    limits, counts = notes.values, nearest.counts
    for home in claimed(queue):
        store(limits, 0, splat(np.inf, LEAF))
        store(counts, 0, splat(np.int64(0), LEAF))
        walk, waiting = walk_from(home), real_lanes(tree, home)
        while walking(tree, walk):
            leaf = visited(tree, walk)[1]
            lanes = reaching(tree, tree, home, waiting, walk, load(limits, 0, LEAF), notes)
            walk, lanes = step(tree, tree, home, lanes, walk, load(limits, 0, LEAF), notes)
            while lanes:
                lane, lanes = pop_lane(lanes)
                costs = leaf_costs(tree, tree, home, lane, leaf)
                nearer = real_lanes(tree, leaf) & (costs < limits[lane])
                if not nearer:
                    continue
                store(notes.spare, 0, costs)
                for at in range(0, LEAF, CHUNK):
                    end, some = (
                        lane * nearest.costs.shape[1] + counts[lane],
                        load(notes.spare, at, CHUNK),
                    )
                    counts[lane] += store_chosen(
                        nearest.costs, end, nearer >> at & lanes_before(CHUNK), some
                    )
                if counts[lane] > 2 * k:
                    limits[lane] = _keep_least(nearest, lane, k)
        while waiting:
            lane, waiting = pop_lane(waiting)
            cores[home * LEAF + lane] = _keep_least(nearest, lane, k)


@inline
def _search(
    tree: KdTree, forest: Forest, marks: _Marks, home: int, waiting: int, notes: Notes
) -> None:
    """Threads share `bounds`, but these never exclude a tie, so timing cannot change an edge."""
    own, limits = load(forest.components, home * LEAF, LEAF), notes.values
    walk = walk_from(home)
    while waiting and walking(tree, walk):
        node, leaf = visited(tree, walk)
        reach = load(limits, 0, LEAF)
        lanes = waiting & (own != marks.owners[node]) & (reach > marks.least_cores[node])
        lanes = reaching(tree, tree, home, lanes, walk, reach, notes)
        walk, lanes = step(tree, tree, home, lanes, walk, reach, notes)
        while lanes:
            lane, lanes = pop_lane(lanes)
            position = np.uintp(home * LEAF + lane)
            component, core = forest.components[position], marks.cores[position]
            foreign = load(forest.components, leaf * LEAF, LEAF) != component
            if not foreign & notes.near[lane]:
                continue
            floors = maximum(load(marks.cores, leaf * LEAF, LEAF), core)
            costs = maximum(leaf_costs(tree, tree, home, lane, leaf), floors)
            if foreign & (costs < limits[lane]):
                limits[lane] = least = smallest(where(foreign, costs, np.inf))
                forest.partners[position] = leaf * LEAF + pop_lane(foreign & (costs <= least))[0]
                waiting &= ~((least <= core) << lane)
                if least < forest.bounds[component]:
                    forest.bounds[component] = least


@kernel
def _find_partners(queue: Array, tree: KdTree, forest: Forest, marks: _Marks, notes: Notes) -> None:
    for home in claimed(queue):
        waiting = 0
        for lane in range(min(LEAF, tree.n_rows - home * LEAF)):
            position = np.uintp(home * LEAF + lane)
            bound = forest.bounds[np.uintp(forest.components[position])]
            notes.values[lane] = just_above(bound)
            waiting |= ((forest.partners[position] < 0) & (forest.costs[position] <= bound)) << lane
        if waiting:
            _search(tree, forest, marks, home, waiting, notes)
        while waiting:
            lane, waiting = pop_lane(waiting)
            forest.costs[home * LEAF + lane] = notes.values[lane]


@kernel
def _prepare_round(forest: Forest, owners: Array) -> None:
    components, partners = forest.components, forest.partners
    for position in range(components.size):
        own, partner = components[position], partners[position]
        if partner >= 0 and components[np.uintp(partner)] != own:
            forest.bounds[own] = min(forest.bounds[own], forest.costs[position])
        else:
            partners[position] = NO_ONE
    for leaf in range(owners.size // 2):
        first = min(leaf * LEAF, components.size - LEAF)
        mixed = load(components, first, LEAF) != components[first]
        owners[owners.size // 2 + leaf] = NO_ONE if mixed else components[first]
    for node in range(owners.size // 2 - 1, 0, -1):
        owners[node] = owners[2 * node] if owners[2 * node] == owners[2 * node + 1] else NO_ONE


class KdSpanner:
    """For dense rows. Under cosine, none may be all zeros."""

    def __init__(self, rows: Rows, team: Team) -> None:
        self._rows, self._points, self._team = rows, rows.coordinates(), team

    @staticmethod
    def has_few_pairs(rows: Rows) -> bool:
        return rows.n_rows * (rows.scoring_work(rows.n_features) + 48) <= _FEW_PAIRS_WORK

    @functools.cached_property
    def _tree(self) -> KdTree:
        return build_tree(self._points, self._rows, self._team)

    def core_distances(self, k: int) -> Array:
        tree, rows = self._tree, self._rows
        placed, room = np.empty(len(tree.order)), round_up(2 * k + LEAF + CHUNK, CHUNK)

        def task(queue: Array, _: int) -> None:
            lines = aligned((LEAF + 3, room), np.float64)
            nearest = _Nearest(lines[:LEAF], np.empty(LEAF, np.int64), lines[LEAF:])
            _find_cores(queue, tree, k, placed, nearest, new_notes())

        self._team.run(task, tree.n_leaves, tree.search_work + 50 * LEAF * k)
        costs = np.empty(tree.n_rows)
        costs[tree.order[: tree.n_rows]] = placed[: tree.n_rows]
        return rows.distances(np.where(costs > rows.noise, costs, 0))

    def span(self, cores: Array) -> tuple[Array, Array]:
        rows = self._rows
        floors = np.minimum(rows.costs(cores), _MOST_COST)
        if self.has_few_pairs(rows):
            edges, costs = span_all_pairs(self._points, rows, floors)
        else:
            edges, costs = self._span_by_tree(floors)
        return edges, rows.edge_lengths(edges, costs)

    def _span_by_tree(self, cores: Array) -> tuple[Array, Array]:
        tree, placed = self._tree, cores.take(self._tree.order)
        least = fold_up(placed.reshape(-1, LEAF).min(axis=1), tree.depth, np.minimum, np.inf)
        marks = _Marks(placed, least, np.empty(tree.n_nodes, np.int32))

        def find_partners(forest: Forest, _: int) -> None:
            _prepare_round(forest, marks.owners)
            self._team.run(
                lambda queue, _: _find_partners(queue, tree, forest, marks, new_notes()),
                tree.n_leaves,
                tree.search_work,
            )

        edges, costs = span_in_rounds(tree.n_rows, placed, find_partners)
        return tree.order.take(edges), costs
