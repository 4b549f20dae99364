"""For each ordered pair of clusters, the rows that cost least to move from one to the other.

A move's key is the row's cost in the other cluster less that in its own, so prices do not change
it. A pair keeps only its cheapest few moves, in a heap, and a `floor` under the keys of the rest.
When the heap runs out, it is filled again from the cluster's rows.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.centers import ClusterRows
from centroidal.geometry.rows import Rows, prefetch_row, row_cost
from centroidal.runtime.arrays import Array, unsigned
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import add_product, load, minimum, pop_lane, smallest, splat, store
from centroidal.runtime.threads import claimed

LANES = 8
_AHEAD = 8  # rows


class PricedCenters(NamedTuple):
    points: Array
    columns: Array  # the same, from `as_columns`
    prices: Array  # infinite in the lanes past the last centre


class Moves(NamedTuple):
    """Tables by source and target cluster. Those of floats have whole lanes."""

    keys: Array  # a heap for each pair
    rows: Array  # beside the keys; a row that has left the cluster is dropped when it is on top
    counts: Array
    floors: Array
    cheapest: Array  # at most the least key
    uses: Array  # since the last scan


@inline
def fill_costs(rows: Rows, row: Any, columns: Array, costs: Array) -> None:
    width = rows.values.shape[1]
    for group in range(len(columns)):
        squares = splat(0.0, LANES)
        for feature in range(width):
            value = rows.values[unsigned(row), unsigned(feature)]
            gaps = load(columns, (group * width + feature) * LANES, LANES) - value
            squares = add_product(squares, gaps, gaps)
        store(costs, group * LANES, squares)


@inline
def _sift_up(keys: Array, rows: Array, at: Any, key: float, row: Any) -> None:
    while at > 0 and key < keys[(at - 1) >> 1]:
        parent = (at - 1) >> 1
        keys[at], rows[at] = keys[parent], rows[parent]
        at = parent
    keys[at], rows[at] = key, row


@inline
def _replace_top(keys: Array, rows: Array, count: Any, key: float, row: Any) -> None:
    at = 0
    while 2 * at + 1 < count:
        left = 2 * at + 1
        child = left + 1 if keys[min(left + 1, count - 1)] < keys[left] else left
        if keys[child] >= key:
            break
        keys[at], rows[at] = keys[child], rows[child]
        at = child
    keys[at], rows[at] = key, row


@inline
def _select(moves: Moves, source: Any, target: Any, depth: Any, key: float, row: Any) -> None:
    """Keep a move among the `depth` cheapest. Until `_finish`, keys are negated: dearest on top."""
    keys, rows = moves.keys[source, target], moves.rows[source, target]
    count = moves.counts[source, target]
    if count < depth:
        _sift_up(keys, rows, count, -key, row)
        moves.counts[source, target] = count + 1
    else:
        _replace_top(keys, rows, count, -key, row)
    if count + 1 >= depth:
        moves.floors[source, target] = -keys[0]


@inline
def _finish(moves: Moves, source: Any, target: Any) -> None:
    keys, rows = moves.keys[source, target], moves.rows[source, target]
    count = moves.counts[source, target]
    for at in range(count):
        _sift_up(keys, rows, at, -keys[at], rows[at])
    moves.cheapest[source, target] = keys[0] if count else np.inf


@kernel
def scan(
    queue: Array,
    rows: Rows,
    centers: PricedCenters,
    members: ClusterRows,
    moves: Moves,
    labels: Array,
    own_costs: Array,
    costs: Array,
) -> None:
    """Give each row its least cost plus price, and list the moves of the rows that stay.

    A tie keeps a row where it is. A pair that was used much is given a deeper heap.
    """
    k, width, deepest = len(centers.points), costs.size, moves.keys.shape[2] // 2
    for source in claimed(queue):
        for target in range(k):
            moves.counts[source, target] = 0
            moves.floors[source, target] = -np.inf if target == source else np.inf
        last = members.bounds[source + 1]
        for member in range(members.bounds[source], last):
            prefetch_row(rows, members.rows[min(member + _AHEAD, last - 1)])
            row = members.rows[member]
            fill_costs(rows, row, centers.columns, costs)
            own, lowest = costs[source], splat(np.inf, LANES)
            for at in range(0, width, LANES):
                lowest = minimum(lowest, load(costs, at, LANES) + load(centers.prices, at, LANES))
            if lowest < own + centers.prices[source]:
                least, label = smallest(lowest), 0
                while costs[label] + centers.prices[label] > least:
                    label += 1
                labels[row], own_costs[row] = label, costs[label]
                continue
            own_costs[row] = own
            for at in range(0, width, LANES):
                floors = load(moves.floors, source * width + at, LANES)
                cheaper = load(costs, at, LANES) - own < floors
                while cheaper:
                    lane, cheaper = pop_lane(cheaper)
                    depth = min(2 * moves.uses[source, at + lane] + 2, deepest)
                    _select(moves, source, at + lane, depth, costs[at + lane] - own, row)
        for target in range(k):
            _finish(moves, source, target)
            moves.uses[source, target] //= 2


@inline
def add_moves(moves: Moves, row: Any, source: Any, costs: Array) -> None:
    """Those of a row that has come to `source`, given its cost in every cluster."""
    for at in range(0, costs.size, LANES):
        floors = load(moves.floors, source * costs.size + at, LANES)
        cheaper = load(costs, at, LANES) - costs[source] < floors
        while cheaper:
            lane, cheaper = pop_lane(cheaper)
            target = at + lane
            key, count = costs[target] - costs[source], moves.counts[source, target]
            moves.cheapest[source, target] = min(moves.cheapest[source, target], key)
            if count < moves.keys.shape[2]:
                _sift_up(moves.keys[source, target], moves.rows[source, target], count, key, row)
                moves.counts[source, target] = count + 1
            else:
                moves.floors[source, target] = key


class Membership(NamedTuple):
    """Each cluster's rows as a ring of links, whose head is at n_rows + cluster."""

    labels: Array
    own_costs: Array
    after: Array
    before: Array


@inline
def join(members: Membership, row: Any, cluster: Any) -> None:
    head = members.labels.size + cluster
    last = members.before[head]
    members.after[last], members.before[row] = row, last
    members.after[row], members.before[head] = head, row
    members.labels[row] = cluster


@inline
def leave(members: Membership, row: Any) -> None:
    before, after = members.before[row], members.after[row]
    members.after[before], members.before[after] = after, before


@inline
def refresh(
    rows: Rows, points: Array, members: Membership, moves: Moves, source: Any, target: Any
) -> None:
    """Make a pair's `cheapest` exact, and put that move on top of its heap."""
    keys, listed = moves.keys[source, target], moves.rows[source, target]
    count = moves.counts[source, target]
    while count and members.labels[listed[0]] != source:
        count -= 1
        _replace_top(keys, listed, count, keys[count], listed[count])
    if count and keys[0] <= moves.floors[source, target]:
        moves.counts[source, target], moves.cheapest[source, target] = count, keys[0]
        return
    moves.counts[source, target], moves.floors[source, target] = 0, np.inf
    depth = min(4 * moves.uses[source, target] + 32, keys.size // 2)
    row = members.after[members.labels.size + source]
    while row < members.labels.size:
        key = row_cost(rows, row, points, target) - members.own_costs[row]
        if key < moves.floors[source, target]:
            _select(moves, source, target, depth, key, row)
        row = members.after[row]
    _finish(moves, source, target)
