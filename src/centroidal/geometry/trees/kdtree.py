"""A kd-tree (Friedman, Bentley and Finkel, 1977) whose leaves hold a row to a SIMD lane.

Every leaf is full, so the tree is implicit: the root is node 1, the children of node i are 2i and
2i + 1, and leaf j is node 2**depth + j. A row's position is its leaf times LEAF plus its lane.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.pivots import draw_pivot
from centroidal.geometry.rows import CHUNK, Rows, read_chunk
from centroidal.geometry.screen.tiles import Frame
from centroidal.geometry.trees.kdscreen import LEAF as LEAF
from centroidal.geometry.trees.kdscreen import (
    LeafScreen,
    NoScreen,
    float_screen,
    frame_around,
    reach_of,
    suits_screen,
)
from centroidal.runtime.arrays import Array, aligned, read_only
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.memory import require_memory
from centroidal.runtime.simd import (
    add_product,
    largest,
    load,
    load_some,
    smallest,
    splat,
    store,
    store_chosen,
)
from centroidal.runtime.threads import Team, claimed

ALL_LANES = (1 << LEAF) - 1

_SAMPLE = 32  # rows that choose a node's feature
_CACHED_LEVELS = 7  # A subtree this high is finished while its rows are in the cache.


class KdTree(NamedTuple):
    metric: Rows  # its class picks the kernels' arithmetic
    n_rows: int
    depth: int
    order: Array  # the row at each position; the last leaf is filled up with repeats
    points: Array  # (leaves, features, LEAF) float64
    lows: Array  # (nodes, features): the corners of the boxes
    highs: Array
    features: Array  # where each inner node is split
    splits: Array
    screen: LeafScreen | NoScreen

    @property
    def n_leaves(self) -> int:
        return len(self.points)

    @property
    def n_nodes(self) -> int:
        return 2 << self.depth

    @property
    def search_work(self) -> int:
        """Cycles for one leaf's search, if it must visit as many leaves as is likely."""
        n_features = self.points.shape[1]
        visited = min(self.n_leaves, 4 << min(n_features, 30))
        return visited * LEAF * self.metric.scoring_work(n_features)


@inline
def _widest_feature(values: Array, order: Array, first: int, count: int, spreads: Array) -> Any:
    step, origin = count // _SAMPLE + 1, order[first]
    for at in range(0, values.shape[1], CHUNK):
        sums = squares = splat(0.0, CHUNK)
        shift, taken = read_chunk(values, origin, at), 0
        for position in range(first, first + count, step):
            gaps = read_chunk(values, order[position], at) - shift
            sums, squares, taken = sums + gaps, add_product(squares, gaps, gaps), taken + 1
        store(spreads, at, squares - sums * sums / taken)
    widest = 0
    for feature in range(values.shape[1]):
        widest = feature if spreads[feature] > spreads[widest] else widest
    return widest


@inline
def lanes_before(count: Any) -> Any:
    return (1 << min(count, CHUNK)) - 1


@inline
def select_key(keys: Array, count: int, rank: int) -> tuple[Any, Any]:
    """Quickselect: the key of this rank, and how many keys equal to it rank before it."""
    source, state, room = 0, np.uint64(count), keys.shape[1]
    while True:
        pivot, state = draw_pivot(keys, source, count, state)
        below = above = 0
        for at in range(0, count, CHUNK):
            some, real = load(keys, source * room + at, CHUNK), lanes_before(count - at)
            below += store_chosen(keys, room + below, (some < pivot) & real, some)
            above += store_chosen(keys, 2 * room + above, (some > pivot) & real, some)
        if rank < below:
            source, count = 1, below
        elif rank >= count - above:
            source, rank, count = 2, rank - (count - above), above
        else:
            return pivot, rank - below


@inline
def _partition(
    order: Array, first: int, count: int, keys: Array, split: float, ties: int, spare: Array
) -> None:
    """Put first the rows below the split, and the first `ties` of those at it."""
    left, right = 0, 0
    for at in range(0, count, CHUNK):
        some, real = load(keys, at, CHUNK), lanes_before(count - at)
        chosen, tied = (some < split) & real, ~(some != split) & real
        while tied and ties:
            chosen, tied, ties = chosen | tied & -tied, tied & tied - 1, ties - 1
        rows = load(order, first + at, CHUNK)
        left += store_chosen(order, first + left, chosen, rows)
        right += store_chosen(spare, right, ~chosen & real, rows)
    for at in range(0, right, CHUNK):
        store(order, first + left + at, load_some(spare, at, right - at, CHUNK))


@kernel
def _split_nodes(
    queue: Array,
    values: Array,
    order: Array,
    features: Array,
    splits: Array,
    top: int,
    bottom: int,
    keys: Array,
    spare: Array,
    spreads: Array,
) -> None:
    """An item is a node at level `top`, with its descendants above level `bottom`."""
    for item in claimed(queue):
        for level in range(top, bottom, -1):
            size = LEAF << level
            for first in range(
                item * LEAF << top, min((item + 1) * LEAF << top, len(values)), size
            ):
                node, count = (splits.size + first // LEAF) >> level, min(size, len(values) - first)
                if count <= size // 2:
                    continue
                feature = np.uintp(_widest_feature(values, order, first, count, spreads))
                for at in range(count):
                    keys[0, at] = values[np.uintp(order[np.uintp(first + at)]), feature]
                split, ties = select_key(keys, count, size // 2)
                _partition(order, first, count, keys, split, ties, spare)
                features[node], splits[node] = feature, split


@kernel
def _fill_leaves(
    queue: Array, values: Array, order: Array, points: Array, lows: Array, highs: Array
) -> None:
    width = values.shape[1]
    for leaf in claimed(queue):
        for lane in range(LEAF):
            row = np.uintp(order[leaf * LEAF + lane])
            for feature in range(width):
                points[leaf, feature, lane] = values[row, feature]
        for feature in range(width):
            lanes, node = load(points, (leaf * width + feature) * LEAF, LEAF), len(lows) // 2 + leaf
            lows[node, feature], highs[node, feature] = smallest(lanes), largest(lanes)


def fold_up(leaves: Array, depth: int, combine: np.ufunc, empty: float) -> Array:
    """A value for every node, combined from those of the leaves."""
    nodes = np.full((2 << depth, *leaves.shape[1:]), empty, leaves.dtype)
    nodes[1 << depth : (1 << depth) + len(leaves)] = leaves
    _fold(nodes, combine)
    return nodes


def _fold(nodes: Array, combine: np.ufunc) -> None:
    first = len(nodes) // 2
    while first > 1:
        children, first = nodes[first : 2 * first], first // 2
        combine(children[::2], children[1::2], out=nodes[first : 2 * first])


def _sort_rows(values: Array, depth: int, team: Team) -> tuple[Array, Array, Array]:
    n_rows, n_features = values.shape
    order = np.arange(-(-n_rows // LEAF) * LEAF, dtype=np.int32)
    features, splits = np.zeros(1 << depth, np.int32), np.full(1 << depth, np.inf)

    def split(top: int, bottom: int) -> None:
        size = min(LEAF << top, n_rows)

        def task(queue: Array, _: int) -> None:
            keys, spare = np.empty((3, size + CHUNK)), np.empty(size + CHUNK, np.int32)
            spreads = np.empty(n_features + CHUNK)
            _split_nodes(queue, values, order, features, splits, top, bottom, keys, spare, spreads)

        team.run(task, -(-n_rows // size), size * (top - bottom) * (12 + n_features // 8) + 1)

    for level in range(depth, _CACHED_LEVELS, -1):
        split(level, level - 1)
    split(min(depth, _CACHED_LEVELS), 0)
    order[n_rows:] = order[n_rows - 1]
    return order, features, splits


def build_tree(values: Array, like: Rows, team: Team, frame: Frame | None = None) -> KdTree:
    """A tree on the `coordinates` of the rows `like`."""
    values, (n_rows, n_features) = read_only(values), values.shape
    n_leaves = -(-n_rows // LEAF)
    require_memory(
        n_leaves * LEAF * (14 * n_features + 60), "A kd-tree of these rows", "Use fewer rows."
    )
    depth = math.ceil(math.log2(n_leaves))
    order, features, splits = _sort_rows(values, depth, team)
    points, work = aligned((n_leaves, n_features, LEAF), np.float64), LEAF * (3 * n_features + 10)
    lows, highs = (np.full((2 << depth, n_features), far) for far in (np.inf, -np.inf))
    team.run(
        lambda queue, _: _fill_leaves(queue, values, order, points, lows, highs), n_leaves, work
    )
    _fold(lows, np.minimum)
    _fold(highs, np.maximum)

    metric = like.tree_metric()
    screen: LeafScreen | NoScreen = NoScreen()
    if suits_screen(metric, n_features):
        frame = frame or frame_around(values[order[::LEAF]], reach_of(lows[1], highs[1]))
        screen = float_screen(points, frame, team)
    return KdTree(metric, n_rows, depth, order, points, lows, highs, features, splits, screen)
