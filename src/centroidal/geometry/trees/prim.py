"""The minimum spanning tree of few rows, by Prim's algorithm (1957) on all their pairs."""

import numpy as np

from centroidal.geometry.rows import Rows, add_gaps
from centroidal.runtime.arrays import Array, aligned, read_only, round_up
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import load, maximum, minimum, pop_lane, smallest, splat, store, where

_LANES = STRIP // 2


@kernel
def _grow(
    metric: Rows, points: Array, cores: Array, outside: Array, edges: Array, costs: Array
) -> None:
    """A column of `outside` is a row not yet in the tree: its features, then its least cost to the
    tree, the row that gave that, its own index and its core cost."""
    (n_rows, width), size = points.shape, outside.shape[1]
    least, source, index, core = width, width + 1, width + 2, width + 3
    for column in range(size):
        row = min(column, n_rows - 1)
        for feature in range(width):
            outside[feature, column] = points[row, feature]
        outside[least, column], outside[source, column], outside[index, column] = np.inf, 0, row
        outside[core, column] = cores[row]
    newest = n_rows - 1
    for left in range(n_rows - 1, 0, -1):
        lowest, starts = splat(np.inf, _LANES), splat(0.0, _LANES)
        own_core = cores[np.uintp(newest)]
        for at in range(0, left, _LANES):
            sums = splat(0.0, _LANES)
            for feature in range(width):
                others = load(outside, feature * size + at, _LANES)
                sums = add_gaps(metric, sums, others - points[np.uintp(newest), feature])
            sums = maximum(sums, maximum(load(outside, core * size + at, _LANES), own_core))
            if left - at < _LANES:
                sums = where((1 << left - at) - 1, sums, np.inf)
            known = load(outside, least * size + at, _LANES)
            sources = load(outside, source * size + at, _LANES)
            store(outside, source * size + at, where(sums < known, newest, sources))
            known = minimum(sums, known)
            store(outside, least * size + at, known)
            starts, lowest = where(known < lowest, at, starts), minimum(known, lowest)
        cost = costs[left - 1] = smallest(lowest)
        lane, _ = pop_lane(lowest <= cost)
        taken = np.uintp(smallest(where(1 << lane, starts, np.inf)) + lane)
        newest = np.int64(outside[index, taken])
        edges[left - 1, 0], edges[left - 1, 1] = outside[source, taken], newest
        for line in range(len(outside)):
            outside[line, taken] = outside[line, left - 1]
        outside[least, left - 1] = np.inf


def span_all_pairs(points: Array, like: Rows, cores: Array) -> tuple[Array, Array]:
    """The edges and their costs, for the `coordinates` of the rows `like`, and core costs."""
    n_rows, width = points.shape
    # The extra lanes keep the lines from falling on the same places in the cache.
    outside = aligned((width + 4, round_up(n_rows, _LANES) + 8), np.float64)
    edges, costs = np.empty((n_rows - 1, 2), np.int64), np.empty(n_rows - 1)
    _grow(like.tree_metric(), read_only(points), cores, outside, edges, costs)
    return edges, costs
