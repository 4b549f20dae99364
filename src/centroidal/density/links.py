"""From core rows to labels: join core rows within eps, number the clusters, attach border rows.

No neighbourhood is stored. Once all the core rows of a node are known to be joined, rows of that
cluster pass it by, which is what keeps dense regions from costing quadratic time.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.density.cores import Roles
from centroidal.geometry.trees.kdsearch import (
    Notes,
    advance,
    leaf_neighbors,
    new_notes,
    reaching,
    step,
    visited,
    walk_from,
    walking,
)
from centroidal.geometry.trees.kdtree import LEAF, KdTree, fold_up
from centroidal.runtime.arrays import Array
from centroidal.runtime.disjoint import find_root, unite
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, pop_lane, smallest, splat, store, where
from centroidal.runtime.threads import Team, claimed

_MIXED, _NO_CORES = -1, -2
_UNLABELLED = np.iinfo(np.int32).max


class _Links(NamedTuple):
    """Threads race on `roots` and `leaders`. Sets only grow, so an old value is still true.

    No value vouches for other memory, so the order in which writes are seen does not matter.
    """

    limit: float
    cores: Array
    parents: Array  # disjoint sets of positions
    roots: Array  # by position: a member of its set, lately its root
    leaders: Array  # by node: a position that all its core rows are joined to


@kernel
def _link_within_leaves(queue: Array, tree: KdTree, links: _Links) -> None:
    for home in claimed(queue):
        roots, left = splat(np.int32(0), LEAF), links.cores[home]
        leader = _NO_CORES
        while left:
            first, left = pop_lane(left)
            members = frontier = 1 << first
            while frontier and left:
                lane, frontier = pop_lane(frontier)
                found = left & leaf_neighbors(tree, home, lane, home, links.limit)
                members, frontier, left = members | found, frontier | found, left & ~found
            roots = where(members, home * LEAF + first, roots)
            leader = home * LEAF + first if leader == _NO_CORES else _MIXED
        store(links.roots, home * LEAF, roots)
        store(links.parents, home * LEAF, roots)
        links.leaders[(1 << tree.depth) + home] = leader


@inline
def _refresh(tree: KdTree, links: _Links, leaf: int) -> Any:
    """Bring a leaf's roots and its leader up to date, and give the roots."""
    roots, left, root = load(links.roots, leaf * LEAF, LEAF), links.cores[leaf], np.int32(0)
    while left:
        lane = pop_lane(left)[0]
        known = smallest(where(1 << lane, roots, _UNLABELLED))
        same, root = left & ~(roots != known), find_root(links.parents, known)
        roots, left = where(same, root, roots), left & ~same
    store(links.roots, leaf * LEAF, roots)
    if not links.cores[leaf] & (roots != root):
        links.leaders[(1 << tree.depth) + leaf] = root
    return roots


@inline
def _leader(links: _Links, node: int) -> Any:
    """The root that all the node's core rows share, as far as its children know."""
    leaders = links.leaders
    if leaders[node] == _MIXED and 2 * node < leaders.size:
        low, high = leaders[2 * node], leaders[2 * node + 1]
        low, high = min(low, high), max(low, high)
        if low == _NO_CORES or (
            low >= 0 and find_root(links.parents, low) == find_root(links.parents, high)
        ):
            leaders[node] = high
    leader = leaders[node]
    return find_root(links.parents, leader) if leader >= 0 else leader


@kernel
def _link_across_leaves(queue: Array, tree: KdTree, links: _Links, notes: Notes) -> None:
    """Each leaf looks only at the leaves before it."""
    for home in claimed(queue):
        walk, waiting = advance(tree, tree, home, walk_from(home), False), links.cores[home]
        own = _refresh(tree, links, home) if waiting else splat(np.int32(0), LEAF)
        while waiting and walking(tree, walk):
            node, leaf = visited(tree, walk)
            leader = _leader(links, node) if leaf < home else _NO_CORES
            lanes = waiting & (own != leader) if leader != _NO_CORES else 0
            lanes = reaching(tree, tree, home, lanes, walk, links.limit, notes)
            walk, lanes = step(tree, tree, home, lanes, walk, splat(links.limit, LEAF), notes)
            if not lanes:
                continue
            own, others = _refresh(tree, links, home), _refresh(tree, links, leaf)
            while lanes:
                lane, lanes = pop_lane(lanes)
                root = links.roots[home * LEAF + lane]
                found = links.cores[leaf] & (others != root) & notes.near[lane]
                if found:
                    found &= leaf_neighbors(tree, home, lane, leaf, links.limit)
                if not found:
                    continue
                while found:
                    other = smallest(where(found, others, _UNLABELLED))
                    unite(links.parents, root, other)
                    found &= others != other
                own, others = _refresh(tree, links, home), _refresh(tree, links, leaf)


@kernel
def _find_first_rows(tree: KdTree, links: _Links, labels: Array, lowest: Array) -> None:
    """Give each core position the lowest core row of its cluster."""
    for leaf in range(len(tree.points)):
        roots, left = _refresh(tree, links, leaf), links.cores[leaf]
        while left:
            root = smallest(where(left, roots, _UNLABELLED))
            same = left & ~(roots != root)
            first = smallest(where(same, load(tree.order, leaf * LEAF, LEAF), _UNLABELLED))
            lowest[root], left = min(lowest[root], first), left & ~same
    for position in range(labels.size):
        is_core = links.cores[position // LEAF] >> position % LEAF & 1
        labels[position] = lowest[np.uintp(links.roots[position])] if is_core else _UNLABELLED


@kernel
def _attach_borders(
    queue: Array,
    tree: KdTree,
    limit: float,
    roles: Roles,
    labels: Array,
    lowest: Array,
    notes: Notes,
) -> None:
    """A border row joins the lowest cluster in reach: the one that a scan by rows finds first."""
    for home in claimed(queue):
        walk, waiting = walk_from(home), roles.borders[home]
        while waiting and walking(tree, walk):
            node, leaf = visited(tree, walk)
            lanes = waiting & (load(labels, home * LEAF, LEAF) > lowest[node])
            lanes = reaching(tree, tree, home, lanes, walk, limit, notes)
            walk, lanes = step(tree, tree, home, lanes, walk, splat(limit, LEAF), notes)
            while lanes:
                lane, lanes = pop_lane(lanes)
                found = roles.cores[leaf] & leaf_neighbors(tree, home, lane, leaf, limit)
                least = smallest(where(found, load(labels, leaf * LEAF, LEAF), _UNLABELLED))
                labels[home * LEAF + lane] = min(labels[home * LEAF + lane], least)


@kernel
def _number_clusters(
    tree: KdTree, cores: Array, firsts: Array, numbers: Array, labels: Array, is_core: Array
) -> None:
    for position in range(tree.n_rows):
        row, first = np.uintp(tree.order[position]), firsts[position]
        labels[row] = -1 if first == _UNLABELLED else numbers[np.uintp(first)]
        is_core[row] = cores[position // LEAF] >> position % LEAF & 1


def label_rows(tree: KdTree, limit: float, roles: Roles, team: Team) -> tuple[Array, Array]:
    """Each row's label and whether it is a core row. Clusters count by their first core rows."""
    size, n_leaves, work = len(tree.order), tree.n_leaves, tree.search_work
    parents, roots, firsts = np.empty((3, size), np.int32)
    leaders = np.full(tree.n_nodes, _NO_CORES, np.int32)
    leaders[: 1 << tree.depth] = _MIXED
    links = _Links(limit, roles.cores, parents, roots, leaders)
    team.run(
        lambda queue, _: _link_within_leaves(queue, tree, links),
        n_leaves,
        LEAF * tree.metric.scoring_work(tree.points.shape[1]),
    )
    team.run(lambda queue, _: _link_across_leaves(queue, tree, links, new_notes()), n_leaves, work)

    by_root = np.full(size, _UNLABELLED, np.int32)
    _find_first_rows(tree, links, firsts, by_root)
    lowest = fold_up(firsts.reshape(-1, LEAF).min(axis=1), tree.depth, np.minimum, _UNLABELLED)
    team.run(
        lambda queue, _: _attach_borders(queue, tree, limit, roles, firsts, lowest, new_notes()),
        n_leaves,
        work,
    )
    starts = np.sort(by_root[by_root != _UNLABELLED])
    by_root[starts] = np.arange(len(starts))
    labels, is_core = np.empty(tree.n_rows, np.intp), np.empty(tree.n_rows, bool)
    _number_clusters(tree, roles.cores, firsts, by_root, labels, is_core)
    return labels, is_core
