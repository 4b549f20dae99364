"""The steps of a search in which the rows of one leaf, `home`, go through a kd-tree together.

    walk = walk_from(home)
    while walking(tree, walk):
        node, leaf = visited(tree, walk)
        lanes = ...  # the rows that still have business in this node
        walk = advance(tree, asking, home, walk, lanes != 0)

A cost is the float64 sum over the features in order. A box's cost takes the same steps, and
rounding is monotone, so it is a true bound.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.kdtree import ALL_LANES, LEAF, KdTree
from centroidal.geometry.rows import add_gaps
from centroidal.runtime.arrays import Array, aligned
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    maximum,
    minimum,
    pop_lane,
    splat,
    store,
)

# A leaf that the walk is heading for, how many leaves it has passed, and the level it is at.
Walk = tuple[Any, Any, Any]


class Notes(NamedTuple):
    """One thread's room for a value for each lane."""

    near: Array
    floors: Array
    limits: Array


def new_notes() -> Notes:
    return Notes(*(aligned((LEAF,), dtype) for dtype in (np.int64, np.float32, np.float64)))


@inline
def walk_from(home: int) -> Walk:
    """Outward from a leaf of the tree itself."""
    return home, np.int64(0), np.int64(0)


@inline
def walk_from_root(tree: KdTree) -> Walk:
    return np.int64(0), np.int64(0), tree.depth


@inline
def walking(tree: KdTree, walk: Walk) -> Any:
    return walk[1] >> tree.depth == 0


@inline
def visited(tree: KdTree, walk: Walk) -> tuple[Any, Any]:
    """The node that the walk is at, and its first leaf, which may lie past the last one."""
    path, passed, level = walk
    return ((1 << tree.depth) + (path ^ passed)) >> level, (path ^ passed) >> level << level


@inline
def at_leaf(walk: Walk) -> Any:
    return walk[2] == 0


@inline
def advance(tree: KdTree, asking: KdTree, home: int, walk: Walk, enter: Any) -> Walk:
    """Into the node's nearer child, or past the node. What is skipped never changes the order."""
    path, passed, level = walk
    if enter and level:
        node = np.uintp(visited(tree, walk)[0])
        upper = asking.points[home, np.uintp(tree.features[node]), LEAF // 2] > tree.splits[node]
        return path & ~(1 << level - 1) | np.int64(upper) << level - 1, passed, level - 1
    passed += 1 << level
    return path, passed, pop_lane(passed)[0]


@inline
def real_lanes(tree: KdTree, leaf: int) -> Any:
    """The lanes of a leaf that are not repeats."""
    return (1 << min(tree.n_rows - leaf * LEAF, LEAF)) - 1


@inline
def box_costs(tree: KdTree, asking: KdTree, home: int, node: int) -> Any:
    """From each row of `home` to the nearest point of a node's box."""
    width, costs, box = tree.lows.shape[1], splat(0.0, LEAF), np.uintp(node)
    for feature in range(width):
        own = load(asking.points, (home * width + feature) * LEAF, LEAF)
        nearest = minimum(maximum(own, tree.lows[box, feature]), tree.highs[box, feature])
        costs = add_gaps(tree.metric, costs, own - nearest)
    return costs


@inline
def corner_costs(tree: KdTree, home: int, node: int) -> Any:
    """From each row of `home` to the farthest corner of a node's box."""
    width, costs = tree.lows.shape[1], splat(0.0, LEAF)
    for feature in range(width):
        own = load(tree.points, (home * width + feature) * LEAF, LEAF)
        gaps = maximum(own - tree.lows[node, feature], (own - tree.highs[node, feature]) * -1.0)
        costs = add_gaps(tree.metric, costs, gaps)
    return costs


@inline
def leaf_costs(tree: KdTree, asking: KdTree, home: int, lane: int, leaf: int) -> Any:
    """From one row of `home` to each row of a leaf."""
    width, costs = tree.lows.shape[1], splat(0.0, LEAF)
    for feature in range(width):
        others = load(tree.points, (leaf * width + feature) * LEAF, LEAF)
        own = asking.points[np.uintp(home), feature, np.uintp(lane)]
        costs = add_gaps(tree.metric, costs, others - own)
    return costs


@inline
def screen(
    tree: KdTree, asking: KdTree, home: int, lanes: int, leaf: int, limits: Any, notes: Notes
) -> Any:
    """The `lanes` that may have a row of `leaf` within their limit, by float32 dot products.

    For each of them, `notes.near` gets those rows as a mask.
    """
    near, floors = notes.near, notes.floors
    if not tree.sizes.size:
        store(near, 0, splat(np.int64(ALL_LANES), LEAF))
        return lanes
    width, frame, kept = tree.lows.shape[1], tree.frame, 0
    reach = limits * (frame.cost_scale * (1 + frame.rounding)) + frame.underflow
    sizes = convert(load(asking.sizes, home * LEAF, LEAF), np.float64)
    store(floors, 0, convert((sizes - reach) * 0.5, np.float32))
    halves = load(tree.sizes, leaf * LEAF, LEAF) * -0.5
    while lanes:
        a, lanes = pop_lane(lanes)
        b, lanes = pop_lane(lanes or 1 << a)
        c, lanes = pop_lane(lanes or 1 << a)
        d, lanes = pop_lane(lanes or 1 << a)
        sum_a = sum_b = sum_c = sum_d = halves
        for feature in range(width):
            others = load(tree.narrow, (leaf * width + feature) * LEAF, LEAF)
            own = np.uintp(home)
            sum_a = add_product(sum_a, others, asking.narrow[own, feature, np.uintp(a)])
            sum_b = add_product(sum_b, others, asking.narrow[own, feature, np.uintp(b)])
            sum_c = add_product(sum_c, others, asking.narrow[own, feature, np.uintp(c)])
            sum_d = add_product(sum_d, others, asking.narrow[own, feature, np.uintp(d)])
        near[a] = sum_a > floors[np.uintp(a)]
        near[b] = sum_b > floors[np.uintp(b)]
        near[c] = sum_c > floors[np.uintp(c)]
        near[d] = sum_d > floors[np.uintp(d)]
        kept |= (near[a] > 0) << a | (near[b] > 0) << b | (near[c] > 0) << c | (near[d] > 0) << d
    return kept
