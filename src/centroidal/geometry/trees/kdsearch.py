"""The steps of a search in which the rows of one leaf, `home`, go through a kd-tree together.

    walk = walk_from(home)
    while walking(tree, walk):
        lanes = reaching(tree, asking, home, waiting, walk, limits, notes)
        walk, lanes = step(tree, asking, home, lanes, walk, limits, notes)
        ...  # Take the `leaf_costs` of these lanes.

A cost is the float64 sum over the features in order. A box's cost takes the same steps, and
rounding is monotone, so it is a true bound. A limit is the least cost that is out of reach.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import add_gaps, out_of_reach
from centroidal.geometry.trees.kdscreen import NoScreen
from centroidal.geometry.trees.kdtree import ALL_LANES, LEAF, KdTree
from centroidal.runtime.arrays import Array, aligned
from centroidal.runtime.jit import generic, inline, overrides
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    maximum,
    minimum,
    pop_lane,
    splat,
    sqrt,
    store,
    total,
    where,
)

# In quarters of the time that one row takes to screen a leaf.
_BOX_PRICE, _MAX_CREDIT = 32, 1024

# A leaf that the walk is heading for, how many leaves it has passed, and the level it is at.
Walk = tuple[Any, Any, Any]


class Notes(NamedTuple):
    """One thread's own room, mostly a value for each lane."""

    near: Array
    floors: Array
    values: Array
    spare: Array
    credits: Array  # by level: what looking at boxes has lately saved


def new_notes() -> Notes:
    near, floors, values, spare, credits = aligned((5, LEAF), np.float64)
    credits = credits.view(np.int64)
    credits.fill(_MAX_CREDIT)
    return Notes(near.view(np.int64), floors.view(np.float32), values, spare, credits)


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


@generic
def _note_saving(screen: Any, excluded: int, level: int, credits: Array) -> None:
    saved = np.int64(total(where(excluded, splat(4.0, LEAF), 0.0))) << level
    credits[level] = min(credits[level] + saved - _BOX_PRICE, _MAX_CREDIT)


@overrides(_note_saving, NoScreen)
def _boxes_always_pay(screen: Any, excluded: int, level: int, credits: Array) -> None:
    pass


@inline
def reaching(
    tree: KdTree, asking: KdTree, home: int, lanes: int, walk: Walk, limits: Any, notes: Notes
) -> Any:
    """The `lanes` that may come nearer than their limits to the visited node's box.

    Boxes of wide rows often exclude nothing. At a level where they do not pay, few are looked at.
    """
    (node, leaf), level, credits = visited(tree, walk), np.uintp(walk[2]), notes.credits
    if not lanes or leaf >= len(tree.points):
        return 0
    if credits[level] < 0:
        credits[level] += 1
        return lanes
    width, costs, box = tree.lows.shape[1], splat(0.0, LEAF), np.uintp(node)
    for feature in range(width):
        own = load(asking.points, (home * width + feature) * LEAF, LEAF)
        nearest = minimum(maximum(own, tree.lows[box, feature]), tree.highs[box, feature])
        costs = add_gaps(tree.metric, costs, own - nearest)
    kept = lanes & (costs < limits)
    _note_saving(tree.screen, lanes ^ kept, walk[2], credits)
    return kept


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
def confirmed(
    tree: KdTree, asking: KdTree, position: int, leaf: int, lanes: int, costs: Any, limit: float
) -> Any:
    """Some `lanes` of a leaf with costs below the limit, less those that only rounding let in."""
    unsure, row = lanes & ~(costs < limit - tree.metric.noise), asking.order[np.uintp(position)]
    return lanes ^ out_of_reach(tree.metric, tree.order, leaf * LEAF, unsure, asking.metric, row)


@inline
def leaf_neighbors(tree: KdTree, home: int, lane: int, leaf: int, limit: float) -> Any:
    """The lanes of a leaf that are within reach of one row of `home`."""
    costs = leaf_costs(tree, tree, home, lane, leaf)
    return confirmed(tree, tree, home * LEAF + lane, leaf, costs < limit, costs, limit)


@inline
def just_above(cost: Any) -> Any:
    return cost * (1 + 2.0**-50) + 2.0**-1000


@generic
def _screen(
    screen: Any, asking: Any, home: int, lanes: int, leaf: int, limits: Any, notes: Notes
) -> Any:
    """The `lanes` that may have a row of `leaf` within their limit, by narrow dot products.

    For each of them, `notes.near` gets those rows as a mask.
    """
    near, floors = notes.near, notes.floors
    words, signed, kept = screen.words, asking.signed, 0
    reach = sqrt(limits) * screen.scale + screen.slack
    offsets = load(asking.offsets, home * LEAF, LEAF)
    store(floors, 0, convert(offsets - reach * reach * 0.5, np.float32))
    depth, half_squares = words.shape[1], load(screen.half_squares, leaf * LEAF, LEAF)
    while lanes:
        a, lanes = pop_lane(lanes)
        b, lanes = pop_lane(lanes or 1 << a)
        c, lanes = pop_lane(lanes or 1 << a)
        d, lanes = pop_lane(lanes or 1 << a)
        sum_a = sum_b = sum_c = sum_d = half_squares
        for word in range(depth):
            others = load(words, (leaf * depth + word) * LEAF, LEAF)
            own = np.uintp(home)
            sum_a = add_product(sum_a, others, signed[own, word, np.uintp(a)])
            sum_b = add_product(sum_b, others, signed[own, word, np.uintp(b)])
            sum_c = add_product(sum_c, others, signed[own, word, np.uintp(c)])
            sum_d = add_product(sum_d, others, signed[own, word, np.uintp(d)])
        near[a] = (convert(sum_a, np.float32) < floors[np.uintp(a)]) ^ ALL_LANES
        near[b] = (convert(sum_b, np.float32) < floors[np.uintp(b)]) ^ ALL_LANES
        near[c] = (convert(sum_c, np.float32) < floors[np.uintp(c)]) ^ ALL_LANES
        near[d] = (convert(sum_d, np.float32) < floors[np.uintp(d)]) ^ ALL_LANES
        kept |= (near[a] > 0) << a | (near[b] > 0) << b | (near[c] > 0) << c | (near[d] > 0) << d
    return kept


@overrides(_screen, NoScreen)
def _pass_all(
    screen: Any, asking: Any, home: int, lanes: int, leaf: int, limits: Any, notes: Notes
) -> Any:
    store(notes.near, 0, splat(np.int64(ALL_LANES), LEAF))
    return lanes


@inline
def step(
    tree: KdTree, asking: KdTree, home: int, lanes: int, walk: Walk, limits: Any, notes: Notes
) -> tuple[Walk, Any]:
    """Advance. If the visited node is a leaf, also give the `lanes` that pass its screen."""
    leaf, is_leaf = visited(tree, walk)[1], walk[2] == 0
    kept = 0
    if lanes and is_leaf:
        kept = _screen(tree.screen, asking.screen, home, lanes, leaf, limits, notes)
    return advance(tree, asking, home, walk, lanes != 0), kept
