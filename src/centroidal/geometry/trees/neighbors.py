"""The k nearest rows, from a kd-tree (Friedman, Bentley and Finkel, 1977)."""

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.geometry.trees.kdscreen import LeafScreen, float_screen, frame_around, reach_of
from centroidal.geometry.trees.kdsearch import (
    Notes,
    confirmed,
    just_above,
    leaf_costs,
    new_notes,
    reaching,
    real_lanes,
    step,
    visited,
    walk_from_root,
    walking,
)
from centroidal.geometry.trees.kdtree import LEAF, KdTree, build_tree, fold_up
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, pop_lane, splat, store, where
from centroidal.runtime.threads import Team, claimed

_HEADROOM = 1024  # Queries up to this many times as large as the points share their screen.


@inline
def replace_farthest(costs: Array, found: Array, own: int, cost: float, row: int) -> None:
    """Line `own` of the two arrays is a heap with the farthest row on top."""
    at, k = 0, costs.shape[1]
    while 2 * at + 1 < k:
        child, last = 2 * at + 1, min(2 * at + 2, k - 1)
        if (costs[own, last], found[own, last]) > (costs[own, child], found[own, child]):
            child = last
        if (costs[own, child], found[own, child]) <= (cost, row):
            break
        costs[own, at], found[own, at], at = costs[own, child], found[own, child], child
    costs[own, at], found[own, at] = cost, row


@kernel
def _find_nearest(
    queue: Array,
    tree: KdTree,
    asking: KdTree,
    lowest: Array,
    limit: float,
    costs: Array,
    found: Array,
    notes: Notes,
) -> None:
    """`lowest` is each node's lowest row: a tie needs a visit only if it could be won."""
    for home in claimed(queue):
        walk, waiting = walk_from_root(tree), real_lanes(asking, home)
        store(notes.values, 0, splat(limit, LEAF))
        farthest = splat(np.int64(-1), LEAF)
        while walking(tree, walk):
            node, leaf = visited(tree, walk)
            limits = load(notes.values, 0, LEAF)
            limits = where(farthest > lowest[node], just_above(limits), limits)
            lanes = reaching(tree, asking, home, waiting, walk, limits, notes)
            walk, lanes = step(tree, asking, home, lanes, walk, limits, notes)
            while lanes:
                lane, lanes = pop_lane(lanes)
                own, measured = home * LEAF + lane, leaf_costs(tree, asking, home, lane, leaf)
                nearer = real_lanes(tree, leaf) & (measured <= costs[own, 0])
                nearer = confirmed(tree, asking, own, leaf, nearer, measured, limit)
                store(notes.spare, 0, measured)
                while nearer:
                    other, nearer = pop_lane(nearer)
                    cost, row = notes.spare[other], tree.order[leaf * LEAF + other]
                    if (cost, row) < (costs[own, 0], found[own, 0]):
                        replace_farthest(costs, found, own, cost, row)
                notes.values[lane] = costs[own, 0]
                farthest = where(1 << lane, found[own, 0], farthest)


class NeighborIndex:
    """A tree on the `coordinates` of the rows `like`, for any number of queries."""

    def __init__(self, points: Array, like: Rows, team: Team) -> None:
        self._like, self._reach = like, _HEADROOM * reach_of(points)
        self._frame = frame_around(points, self._reach)
        self._tree = tree = build_tree(points, like, team, self._frame)
        by_leaf = tree.order.reshape(-1, LEAF).min(axis=1)
        self._lowest = fold_up(by_leaf, tree.depth, np.minimum, len(points))

    def nearest(
        self, queries: Array, like: Rows, k: int, team: Team, eps: float = np.inf
    ) -> tuple[Array, Array]:
        """The costs and indices of each query's k nearest rows: nearest first, then lowest.

        Only rows within `eps` count. Places left over get the index -1.
        """
        tree, frame = self._tree._replace(metric=self._like.tree_metric(eps)), self._frame
        if isinstance(tree.screen, LeafScreen) and (reach := reach_of(queries)) > self._reach:
            frame = frame_around(queries, reach)._replace(origin=frame.origin)
            tree = tree._replace(screen=float_screen(tree.points, frame, team))
        asking, limit = build_tree(queries, like, team, frame), like.cost_limit(eps)
        costs, found = np.full((len(queries), k), limit), np.full((len(queries), k), -1, np.int32)
        team.run(
            lambda queue, _: _find_nearest(
                queue, tree, asking, self._lowest, limit, costs, found, new_notes()
            ),
            asking.n_leaves,
            tree.search_work * k,
        )
        if k > 1:
            ranks = np.lexsort((found, costs))
            costs, found = np.take_along_axis(costs, ranks, 1), np.take_along_axis(found, ranks, 1)
        positions = np.empty(len(queries), np.int32)
        positions[asking.order[: len(queries)]] = np.arange(len(queries))
        return costs[positions], found[positions]
