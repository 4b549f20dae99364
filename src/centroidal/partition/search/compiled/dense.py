"""Dense rows in the compiled search: only centres that moved are scored, on the tiles near them.

Scoring only those is the activity detection of Kaukoranta, Fränti and Nevalainen (2000).
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, read_chunk
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import TILE, Frame, empty_tiles, pack_rows
from centroidal.partition.search.compiled import state as partition
from centroidal.partition.search.compiled.state import (
    ACTIVE,
    COUNT,
    LANES,
    MERIT,
    NORM,
    UNRANKED,
    WEIGHT,
    Partition,
    center_factors,
    merit_of,
    move,
    transfer,
)
from centroidal.runtime.arrays import Array, round_up, signed, unsigned
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.simd import (
    add_product,
    convert,
    largest,
    load,
    pop_lane,
    splat,
    sqrt,
    store,
    total,
    where,
)

_UNSETTLED = -np.inf
_LEAST_MOVED = 0.02  # of its rows, before a centre is scored again during a swap


class DensePoints(NamedTuple):
    """float32 rows within a frame, in an order that keeps neighbours together."""

    rows: Array  # (positions, features)
    tiles: Array  # (tiles, features, LANES)
    middles: Array  # of the tiles, laid out likewise
    offsets: Array  # by position: the distance from its tile's middle
    sums: Array  # (k + 1, features padded to whole CHUNKs), float64
    centers: Array  # (k, padded features + CHUNK): the active ones, each with its two factors
    listed: Array  # for each of LANES tiles, a count and the centres near it; then all active ones


@kernel
def _lay_out(points: DensePoints) -> None:
    """Fill in what follows from the tiles."""
    n_tiles, n_features, _ = points.tiles.shape
    for tile in range(n_tiles):
        squares = splat(np.float32(0), LANES)
        for feature in range(n_features):
            values = load(points.tiles, (tile * n_features + feature) * LANES, LANES)
            middle = total(values) / np.float32(LANES)
            points.middles[tile // LANES, feature, tile % LANES] = middle
            squares = add_product(squares, values - middle, values - middle)
            for lane in range(LANES):
                points.rows[tile * LANES + lane, feature] = points.tiles[tile, feature, lane]
        store(points.offsets, tile * LANES, sqrt(squares))


def dense_points(packing: Packing, frame: Frame, order: Array, k: int) -> DensePoints:
    """Of the rows that `order` names."""
    n_features, width = packing.n_features, round_up(packing.n_features, CHUNK)
    padded = np.full(round_up(len(order), TILE), order[-1], np.int32)
    padded[: len(order)] = order
    tiles = empty_tiles(padded, n_features, False, packing.allocate)
    pack_rows(packing.rows, frame, tiles, packing.team)
    n_tiles = -(-len(order) // LANES)
    points = DensePoints(
        packing.allocate((n_tiles * LANES, n_features), np.float32),
        tiles.words[:n_tiles],
        np.zeros((-(-n_tiles // LANES), n_features, LANES), np.float32),
        tiles.terms,  # The sizes in it are not needed.
        np.zeros((k + 1, width)),
        np.empty((k, width + CHUNK), np.float32),
        np.empty((LANES + 1, k + 1), np.uint32),
    )
    _lay_out(points)
    return points


@overrides(partition.products, DensePoints)
def _products(points: DensePoints, position: Any, home: Any, away: Any) -> Any:
    width = points.sums.shape[1]
    square = at_home = at_away = splat(0.0, CHUNK)
    for at in range(0, width, CHUNK):
        row = read_chunk(points.rows, signed(position), at)
        square = add_product(square, row, row)
        at_home = add_product(at_home, row, load(points.sums, home * width + at, CHUNK))
        at_away = add_product(at_away, row, load(points.sums, away * width + at, CHUNK))
    return total(square), total(at_home), total(at_away)


@overrides(partition.shift, DensePoints)
def _shift(points: DensePoints, position: Any, weight: float, home: Any, away: Any) -> Any:
    width, sums = points.sums.shape[1], points.sums
    for at in range(0, width, CHUNK):
        row = read_chunk(points.rows, signed(position), at) * weight
        store(sums, home * width + at, load(sums, home * width + at, CHUNK) - row)
        store(sums, away * width + at, load(sums, away * width + at, CHUNK) + row)
    return width


@overrides(partition.force, DensePoints)
def _force(points: DensePoints, state: Partition, position: Any, away: Any) -> Any:
    home = np.uint32(state.labels[0, position])
    state.clusters[NORM, home] = state.clusters[NORM, away] = _UNSETTLED
    return transfer(points, state, position, home, away)


@overrides(partition.settle, DensePoints)
def _settle(points: DensePoints, state: Partition) -> None:
    clusters, width = state.clusters, points.sums.shape[1]
    for cluster in range(len(points.centers)):
        if clusters[NORM, cluster] == _UNSETTLED:
            squares = splat(0.0, CHUNK)
            for at in range(cluster * width, (cluster + 1) * width, CHUNK):
                sums = load(points.sums, at, CHUNK)
                squares = add_product(squares, sums, sums)
            clusters[NORM, cluster] = total(squares)
            clusters[MERIT, cluster] = merit_of(state, total(squares), clusters[WEIGHT, cluster])


@inline
def _two_costs(tiles: Array, tile: int, centers: Array, a: Any, b: Any) -> tuple[Any, Any]:
    n_features = tiles.shape[1]
    to_a = to_b = splat(np.float32(0), LANES)
    for feature in range(n_features):
        values = load(tiles, (tile * n_features + feature) * LANES, LANES)
        gap_a, gap_b = values - centers[a, feature], values - centers[b, feature]
        to_a, to_b = add_product(to_a, gap_a, gap_a), add_product(to_b, gap_b, gap_b)
    return to_a, to_b


@inline
def _rank(ranking: Any, costs: Any, cluster: Any, centers: Array, labels: Any, seconds: Any) -> Any:
    """Take in the costs about one active centre."""
    (own, least, best, unmoved), width = ranking, centers.shape[1] - CHUNK
    foreign, joining = labels != np.int32(cluster), costs * centers[cluster, width + 1]
    better = foreign & (joining < least)
    return (
        where(foreign, own, costs * centers[cluster, width]),
        where(better, joining, least),
        where(better, np.int32(cluster), best),
        unmoved & (seconds != np.int32(cluster)),
    )


@inline
def _rank_tile(points: DensePoints, state: Partition, tile: int, line: int) -> Any:
    """Score the listed centres on a tile. Gives the lanes that may be better off elsewhere."""
    first, listed, centers = tile * LANES, points.listed, points.centers
    labels, seconds = load(state.labels, first, LANES), load(state.seconds, first, LANES)
    ranking = load(state.costs, first, LANES), splat(UNRANKED, LANES), seconds, np.int64(-1)
    count = signed(listed[line, 0])
    for slot in range(1, count + 1, 2):
        a, b = listed[line, slot], listed[line, unsigned(min(slot + 1, count))]
        to_a, to_b = _two_costs(points.tiles, tile, centers, a, b)
        ranking = _rank(ranking, to_a, a, centers, labels, seconds)
        ranking = _rank(ranking, to_b, b, centers, labels, seconds)
    own, least, best, unmoved = ranking
    before = load(state.second_costs, first, LANES)
    stays = unmoved & (before < least)
    least = where(stays, before, least)
    store(state.costs, first, own)
    store(state.seconds, first, where(stays, seconds, best))
    store(state.second_costs, first, least)
    state.reaches[0, tile] = largest(sqrt(least) + load(points.offsets, first, LANES))
    state.touched[tile] = True
    return least < own


@overrides(partition.sweep, DensePoints)
def _sweep(points: DensePoints, state: Partition, focus: tuple[int, int], is_greedy: bool) -> Any:
    (n_tiles, n_features, _), (k, padded) = points.tiles.shape, points.centers.shape
    clusters, listed, width, n_active = state.clusters, points.listed, padded - CHUNK, 0
    active, share = listed[LANES], _LEAST_MOVED if focus[0] >= 0 else 0.0
    for cluster in range(k):
        active[unsigned(n_active)] = cluster
        is_active = clusters[ACTIVE, cluster] > share * clusters[COUNT, cluster]
        n_active += is_active
        clusters[ACTIVE, cluster] *= not is_active
    for slot in range(n_active):
        cluster = signed(active[slot])
        inverse, leaving, joining = center_factors(state, active[slot])
        joining = joining if is_greedy or clusters[COUNT, cluster] > 1 else np.float32(1)
        for at in range(0, width, CHUNK):
            mean = load(points.sums, cluster * width + at, CHUNK) * inverse
            store(points.centers, cluster * padded + at, convert(mean, np.float32))
        points.centers[cluster, width], points.centers[cluster, width + 1] = leaving, joining
    work, scored = 2 * k + n_active * (20 + width // 2), 0
    for group in range(len(points.middles)):
        for line in range(LANES):
            listed[line, 0] = 0
        reaches = load(state.reaches, group * LANES, LANES)
        present = (1 << min(n_tiles - group * LANES, LANES)) - 1
        reached = 0
        for slot in range(0, n_active, 2):
            pair = active[slot], active[unsigned(min(slot + 1, n_active - 1))]
            costs = _two_costs(points.middles, group, points.centers, pair[0], pair[1])
            for member in range(min(2, n_active - slot)):
                near = present & (costs[member] <= reaches * reaches)
                reached |= near
                while near:
                    lane, near = pop_lane(near)
                    count = listed[unsigned(lane), 0] + np.uint32(1)
                    listed[unsigned(lane), 0], listed[unsigned(lane), count] = count, pair[member]
        scored += n_active
        while reached:
            line, reached = pop_lane(reached)
            tile = group * LANES + line
            lanes = _rank_tile(points, state, tile, line)
            scored += listed[line, 0]
            work += 60
            while lanes:
                lane, lanes = pop_lane(lanes)
                position = unsigned(tile * LANES + lane)
                work += move(points, state, position, np.uint32(state.seconds[0, position]), False)
    return work + scored * (3 * n_features // 2 + 14)
