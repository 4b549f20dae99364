"""Per-cluster sums in float64, kept up to date from the rows that moved.

Sums are taken about an anchor near each cluster, so an offset in the data costs no digits. Beside
each is its gross sum, the size of all that was ever added or taken out, which bounds its rounding
error. A sum that is far smaller than its gross sum is computed again from its rows.

Rows are cut into blocks by the problem's shape alone. Each block has its own partial sums, added in
the order of its rows, so the sums have the same bits on any number of threads.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.assign.nearest import Labelling
from centroidal.geometry.metrics.cosine import directions
from centroidal.geometry.rows import (
    CHUNK,
    Rows,
    prefetch_factors,
    read_chunk,
    rows_ahead,
    scaled,
    weight_of,
)
from centroidal.geometry.screen.tiles import TILE
from centroidal.runtime.arrays import Array, round_up
from centroidal.runtime.jit import Pinned, inline, kernel
from centroidal.runtime.simd import (
    add_product,
    convert,
    lane_numbers,
    load,
    load_some,
    pop_lane,
    prefetch,
    prefetch_far,
    splat,
    store,
    store_some,
    total,
    where,
)
from centroidal.runtime.threads import claimed
from centroidal.sources.source import Totals

# A partial sum is the features' sums in whole CHUNKs, then one CHUNK that holds these.
_SQUARES, _GROSS_SQUARES, _WEIGHT, _GROSS_WEIGHT, _COUNT = range(5)

_MOST_GROSS = 2.0**12  # Leaves a sum about 12 good digits.
_MAX_BLOCKS = 64
_MIN_BLOCK_ROWS = 8192
_MOVES_SHAPE = (1024, 3)
_TILES_AHEAD = 16
_CACHED_SUM_BYTES = 2**18


class _Sums(NamedTuple):
    partials: Array  # (blocks, k, padded features + CHUNK)
    anchors: Array  # (k, padded features), in a dtype that holds the centres exactly
    stale: Array  # by cluster: whether its partial sums are empty and await all of its rows
    spare: Array  # (2, padded features + CHUNK)


@inline
def _add_row(
    rows: Rows, row: int, sign: float, kept: _Sums, block: int, cluster: Any, upcoming: int
) -> None:
    """Add a row to a cluster's partial sum, or take it out, and prefetch the upcoming row."""
    _, n_clusters, width = kept.partials.shape
    n_features, tail = rows.values.shape[1], width - CHUNK
    weight, base = weight_of(rows, row), (block * n_clusters + cluster) * width
    first, squares = row * n_features, splat(0.0, CHUNK)
    for at in range(0, tail, CHUNK):
        prefetch_far(rows.values, upcoming * n_features + at)
        # Reading on into the next row is faster than a masked load.
        values = load_some(rows.values, first + at, rows.values.size - first - at, CHUNK)
        values = where(lane_numbers(CHUNK) < n_features - at, convert(values, np.float64), 0.0)
        anchor = convert(load(kept.anchors, cluster * tail + at, CHUNK), np.float64)
        offset = scaled(rows, row, values) - anchor
        squares += offset * offset
        sums = load(kept.partials, base + at, CHUNK)
        store(kept.partials, base + at, add_product(sums, offset, sign * weight))
    amounts = where(1 << _SQUARES | 1 << _GROSS_SQUARES, splat(total(squares), CHUNK), 1.0)
    if rows.weights.size:
        amounts = where(1 << _COUNT, 1.0 if weight > 0 else 0.0, amounts * weight)
    signs = where(1 << _GROSS_SQUARES | 1 << _GROSS_WEIGHT, 1.0, splat(sign, CHUNK))
    totals = load(kept.partials, base + tail, CHUNK)
    store(kept.partials, base + tail, add_product(totals, amounts, signs))


@inline
def _add_rows(rows: Rows, moves: Array, count: int, kept: _Sums, block: int) -> None:
    ahead = rows_ahead(rows)
    for move in range(min(ahead, count)):
        prefetch_far(rows.values, moves[move, 0] * rows.values.shape[1])
    for move in range(count):
        upcoming = moves[np.uintp(min(move + ahead, count - 1)), 0]
        prefetch_far(rows.values, upcoming * rows.values.shape[1] + kept.anchors.shape[1] - 1)
        prefetch_factors(rows, upcoming)
        row, joined, left = int(moves[move, 0]), moves[move, 1], moves[move, 2]
        if joined >= 0:
            _add_row(rows, row, 1.0, kept, block, joined, upcoming)
        if left >= 0:
            _add_row(rows, row, -1.0, kept, block, left, upcoming)


@kernel
def _add_moves(
    queue: Array,
    rows: Rows,
    order: Array,
    state: Labelling,
    kept: _Sums,
    shares: int,
    afresh: bool,
    moves: Array,
) -> int:
    """Add the last pass's moves, or all rows of the stale clusters. Gives the moves.

    An item is one block of rows and one of `shares` ranges of clusters. Moves are listed in batches
    so that their rows can be prefetched: a row, the cluster it joins and the one it leaves, or -1.
    """
    n_blocks, n_clusters, _ = kept.partials.shape
    n_tiles, n_moves = len(state.moved), 0
    for item in claimed(queue):
        block, share = item // shares, item % shares
        low, high = share * n_clusters // shares, (share + 1) * n_clusters // shares
        count, end = 0, (block + 1) * n_tiles // n_blocks
        for tile in range(block * n_tiles // n_blocks, end):
            upcoming = min(tile + _TILES_AHEAD, n_tiles - 1)
            lane, others = pop_lane(state.moved[np.uintp(upcoming)])
            for some in (lane, pop_lane(others)[0]):
                # With no lane to prefetch, this is the first line again, which costs nothing.
                position = upcoming * TILE + some if some < TILE else 0
                prefetch(order, position)
                prefetch(state.labels, position)
                prefetch(state.previous, position)
            first, lanes = tile * TILE, -1 if afresh else state.moved[tile]
            if rows.values.shape[0] - first < TILE:
                lanes &= (1 << rows.values.shape[0] - first) - 1
            while lanes:
                lane, lanes = pop_lane(lanes)
                position, at = np.uintp(first + lane), np.uintp(count)
                joined, left = state.labels[position], -1
                joins, leaves = (low <= joined) & (joined < high), False
                if afresh:
                    joins &= kept.stale[np.uintp(joined)]
                else:
                    left = state.previous[position]
                    leaves = (low <= left) & (left < high)
                moves[at, 0] = order[position]
                moves[at, 1], moves[at, 2] = joined if joins else -1, left if leaves else -1
                count, n_moves = count + (joins | leaves), n_moves + joins
            if count >= len(moves) - TILE or tile == end - 1:
                _add_rows(rows, moves, count, kept, block)
                count = 0
    return n_moves


@kernel
def _summarize(
    kept: _Sums, centers: Array, means: Array, exact: Array, summary: Array
) -> tuple[Any, int, int, Any, Any]:
    """Write each cluster's mean (in the anchors' dtype, and `exact`), weight, count and cost.

    Gives the cost, the stale clusters, the empty ones, the shift and the variance.
    """
    n_blocks, n_clusters, width = kept.partials.shape
    n_features, tail, spare = centers.shape[1], width - CHUNK, kept.spare
    zero = splat(0.0, CHUNK)
    shifts, scatter, mass, cost, n_stale, n_empty = zero, 0.0, 0.0, 0.0, 0, 0
    for at in range(0, width, CHUNK):
        store(spare, width + at, zero)  # the running mean of all rows
    for cluster in range(n_clusters):
        for at in range(0, width, CHUNK):
            sums = zero
            for block in range(n_blocks):
                sums += load(kept.partials, (block * n_clusters + cluster) * width + at, CHUNK)
            store(spare, at, sums)
        filled = spare[0, tail + _COUNT] > 0
        weight = spare[0, tail + _WEIGHT] if filled else 0.0
        inverse = 1 / weight if weight > 0 else 0.0
        share = weight / (mass + weight) if weight > 0 else 0.0
        correction, within, between = zero, zero, zero
        for at in range(0, n_features, CHUNK):
            sums, anchor = load(spare, at, CHUNK), read_chunk(kept.anchors, cluster, at)
            center = read_chunk(centers, cluster, at)
            mean = anchor + sums / weight if weight > 0 else center
            rounded = convert(convert(mean, kept.anchors.dtype), np.float64)
            store_some(means, cluster * n_features + at, n_features - at, rounded)
            store_some(exact, cluster * n_features + at, n_features - at, mean)
            shifts = add_product(shifts, rounded - center, rounded - center)
            correction = add_product(
                correction, center - anchor, (center - anchor) * weight - sums - sums
            )
            within = add_product(within, sums * inverse, sums)
            apart = mean - load(spare, width + at, CHUNK)
            between = add_product(between, apart, apart)
            store(spare, width + at, add_product(load(spare, width + at, CHUNK), apart, share))
        squares = spare[0, tail + _SQUARES] if filled else 0.0
        own_cost = squares + total(correction) if filled else 0.0
        scatter += squares - total(within) + total(between) * (share * mass)
        mass += weight
        cost += own_cost
        summary[0, cluster], summary[1, cluster] = weight, spare[0, tail + _COUNT]
        summary[2, cluster] = own_cost
        kept.stale[cluster] = (
            spare[0, tail + _GROSS_SQUARES] > _MOST_GROSS * own_cost
            or spare[0, tail + _GROSS_WEIGHT] > _MOST_GROSS * weight
        )
        n_stale += kept.stale[cluster]
        n_empty += not filled
    return cost, n_stale, n_empty, total(shifts), max(scatter, 0.0) / (mass * n_features)


class RunningSums:
    def __init__(self, assigner: Assigner) -> None:
        self._assigner = assigner
        packing, n_clusters = assigner.packing, assigner.n_centers
        width = round_up(packing.n_features, CHUNK) + CHUNK
        affordable = (2**19 + 4 * packing.n_rows) // (8 * n_clusters * width)
        n_blocks = max(min(_MAX_BLOCKS, packing.n_rows // _MIN_BLOCK_ROWS, affordable), 1)
        self._by_direction = packing.rows.by_direction
        dtype = np.float64 if self._by_direction else packing.rows.values.dtype
        self._kept = _Sums(
            packing.allocate((n_blocks, n_clusters, width), np.float64),
            packing.allocate((n_clusters, width - CHUNK), dtype),
            np.ones(n_clusters, np.bool_),
            np.empty((2, width)),
        )
        self._kept.anchors.fill(0)
        self._exact_means = packing.allocate((n_clusters, packing.n_features), np.float64)
        self._add_moves, self._summarize = Pinned(_add_moves), Pinned(_summarize)
        for_cache = self._kept.partials[0].nbytes // _CACHED_SUM_BYTES
        self._least_shares = max(min(for_cache, packing.n_features // 16), 1)
        self._row_work = packing.n_features + 30
        self._moved = -1  # in the last pass; none has been made yet

    def _add(self, afresh: bool, expected_rows: int) -> int:
        packing, kept, state = self._assigner.packing, self._kept, self._assigner.state
        n_blocks, work = len(kept.partials), expected_rows * self._row_work + packing.n_rows // 8
        shares = -(-packing.team.threads_for(work) // n_blocks) * self._least_shares
        given = (packing.rows, packing.tiles.order, state, kept, shares, afresh)
        counts = packing.team.run(
            lambda queue, _: self._add_moves.call(queue, *given, np.empty(_MOVES_SHAPE, np.int32)),
            n_blocks * shares,
            work // (n_blocks * shares) + 1,
        )
        return sum(counts)

    def _recompute(self, centers: Array) -> int:
        kept, n_rows = self._kept, self._assigner.packing.n_rows
        stale = slice(None) if self._moved < 0 else kept.stale  # A mask is slow, and all start so.
        kept.partials[:, stale] = 0
        kept.anchors[stale, : centers.shape[1]] = centers[stale]
        n_stale = np.count_nonzero(kept.stale)
        return self._add(True, n_rows * int(n_stale) // len(centers) + n_rows // 16)

    def update(self, given: Array) -> Totals:
        """Take in the assigner's last pass. Call it once after each."""
        packing, centers = self._assigner.packing, self._assigner.packed.exact
        if self._moved < 0:
            self._moved = self._recompute(centers)
        else:
            self._moved = self._add(False, 2 * self._moved)
        means, summary = np.empty(centers.shape), np.empty((3, len(centers)))
        exact = self._exact_means
        arguments = (self._kept, centers, means, exact, summary)
        cost, n_stale, n_empty, shift, variance = self._summarize.call(*arguments)
        if n_stale:
            self._recompute(centers)
            cost, _, n_empty, shift, variance = self._summarize.call(*arguments)
        packing.work += 2 * self._moved * self._row_work + 4 * centers.size
        if self._by_direction:
            means, shift = directions(means, given, packing.rows)
        weights, counts, costs = summary[0], summary[1], summary[2]
        return Totals(
            means, weights, counts, costs, cost, self._moved, n_empty, shift, variance, means=exact
        )
