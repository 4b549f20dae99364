"""The rough pass: a tile tries only the centres near its rows' own, and trusts the narrow scores.

A row goes where it adds least to the cost once both means have moved (Hartigan, 1975). With few
rows in a cluster, each draws its own mean so near that Lloyd's rule would never let it go.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.assign.nearest import Labelling
from centroidal.geometry.rows import NONE, Rows
from centroidal.geometry.screen.bounds import GROUP, fill_group, group_at, row_terms, sum_words
from centroidal.geometry.screen.packed_centers import PackedCenters
from centroidal.geometry.screen.prefetching import walk_over
from centroidal.geometry.screen.tiles import SIZE, TILE, UNIT, Tiles
from centroidal.runtime.arrays import Array
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    add_product,
    convert,
    holds_integers,
    load,
    minimum,
    splat,
    store,
    where,
)
from centroidal.runtime.threads import claimed

# Tiles hold all that this pass reads, so one kind of rows stands for every other.
ANY_ROWS = Rows(NONE, NONE, 0.0)


class Shortlists(NamedTuple):
    length: int
    neighbors: Array  # by centre, the nearest first. With none, centres are listed at even steps.
    factors: Array  # (2, centres): on a row's squared distance, to join a cluster and to stay


class Lister(NamedTuple):
    """One thread's working space."""

    listed: Array
    stamps: Array  # by centre: the last tile that listed it
    cursors: Array  # by centre: how many of its neighbours that tile has tried


def new_lister(n_centers: int) -> Lister:
    listed = np.empty(n_centers + GROUP, np.uint32)
    return Lister(listed, np.full(n_centers, -1, np.int32), np.empty(n_centers, np.int32))


@inline
def _list_once(lister: Lister, center: Any, tile: int, count: int) -> Any:
    is_new = lister.stamps[center] != tile
    lister.listed[np.uintp(count)], lister.stamps[center] = center, tile
    return count + is_new


@inline
def _list(lists: Shortlists, labels: Array, tile: int, lister: Lister) -> int:
    """The rows' own centres. Then the rows take turns to name their centre's next neighbour."""
    count, n_centers, depth = 0, lister.stamps.size, lists.neighbors.shape[1]
    for lane in range(TILE):
        own = np.uintp(labels[tile * TILE + lane])
        count, lister.cursors[own] = _list_once(lister, own, tile, count), 0
    for step in range(0 if depth else lists.length):
        count = _list_once(lister, np.uintp(step * n_centers // lists.length), tile, count)
    is_open = depth > 0
    while is_open and count < lists.length:
        is_open = False
        for lane in range(TILE):
            own = np.uintp(labels[tile * TILE + lane])
            rank = lister.cursors[own]
            if count < lists.length and rank < depth:
                count = _list_once(lister, np.uintp(lists.neighbors[own, rank]), tile, count)
                lister.cursors[own], is_open = rank + 1, True
    fill_group(lister.listed, count)
    return count


@inline
def _weigh(given: Any, center: Any, sums: Any, best: tuple[Any, Any]) -> tuple[Any, Any]:
    tiles, packed, factors, first, owners = given
    costs = row_terms(tiles, first, SIZE, sums)
    if holds_integers(tiles.words):
        units = row_terms(tiles, first, UNIT, sums) * packed.terms[center, UNIT]
        costs = add_product(costs + packed.terms[center, SIZE], convert(sums, np.float32), units)
    else:
        costs += convert(sums, np.float32)
    costs *= where(owners != center, factors[0, center], splat(factors[1, center], costs))
    return minimum(costs, best[0]), where(costs < best[0], center, best[1])


@kernel
def label_roughly(
    queue: Array,
    rows: Rows,
    tiles: Tiles,
    packed: PackedCenters,
    state: Labelling,
    lists: Shortlists,
    lister: Lister,
) -> None:
    for tile in claimed(queue):
        count = _list(lists, state.labels, tile, lister)
        walk = walk_over(tiles, (tile + 1) * TILE, TILE, count // GROUP * (TILE // STRIP) + 1)
        store(state.previous, tile * TILE, load(state.labels, tile * TILE, TILE))
        for first in range(tile * TILE, (tile + 1) * TILE, STRIP):
            owners = load(state.labels, first, STRIP)
            best = splat(np.float32(np.inf), STRIP), owners
            given = tiles, packed, lists.factors, first, owners
            for slot in range(0, count, GROUP):
                a, b, c, d = group = group_at(lister.listed, slot)
                starts = (
                    splat(packed.start[a], STRIP),
                    splat(packed.start[b], STRIP),
                    splat(packed.start[c], STRIP),
                    splat(packed.start[d], STRIP),
                )
                sums, walk = sum_words(rows, tiles, first, packed, group, starts, walk)
                best = _weigh(given, b, sums[1], _weigh(given, a, sums[0], best))
                best = _weigh(given, d, sums[3], _weigh(given, c, sums[2], best))
            store(state.labels, first, best[1])
        before = load(state.previous, tile * TILE, TILE)
        state.moved[tile] = load(state.labels, tile * TILE, TILE) != before
