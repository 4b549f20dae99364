"""Per-cluster sums in float64, kept up to date from the rows that moved.

Sums are taken about an anchor near each cluster, so an offset in the data costs no digits. Each
account also records its turnover, the size of all that was ever added or taken out, which bounds
its rounding error. An account whose turnover dwarfs its balance is counted again from its rows.

Rows are cut into blocks by the problem's shape alone. Each block has its own accounts, entered in
the order of its rows, so the sums have the same bits on any number of threads.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.assigner import Assigner
from centroidal.geometry.nearest import Labelling
from centroidal.geometry.rows import CHUNK, Rows, prefetch_row, read_chunk, weight_of
from centroidal.geometry.tiles import TILE
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    pop_lane,
    splat,
    store,
    store_some,
    total,
)
from centroidal.runtime.threads import START, next_item
from centroidal.sources.source import Totals

# An account is the features' sums in whole CHUNKs, then one CHUNK that holds these.
_SQUARES, _SQUARES_TURNOVER, _WEIGHT, _WEIGHT_TURNOVER, _COUNT = range(5)

_MAX_TURNOVER = 2.0**12  # Leaves a balance about 12 good digits.
_MAX_BLOCKS = 64
_MIN_BLOCK_ROWS = 8192
_TILES_AHEAD = 4


class _Books(NamedTuple):
    accounts: Array  # (blocks, k, padded features + CHUNK)
    anchors: Array  # (k, features)
    recount: Array  # by cluster: whether its accounts are empty and await all of its rows
    spare: Array  # (2, padded features + CHUNK)


@inline
def _enter(rows: Rows, row: int, sign: float, books: _Books, block: int, cluster: int) -> None:
    weight = weight_of(rows, row)
    account = (block * books.accounts.shape[1] + cluster) * books.accounts.shape[2]
    squares = splat(0.0, CHUNK)
    for at in range(0, rows.values.shape[1], CHUNK):
        offset = read_chunk(rows.values, row, at) - read_chunk(books.anchors, cluster, at)
        squares = add_product(squares, offset, offset)
        sums = load(books.accounts, account + at, CHUNK)
        store(books.accounts, account + at, add_product(sums, offset, sign * weight))
    cost, tail = weight * total(squares), np.uintp(books.accounts.shape[2] - CHUNK)
    books.accounts[block, cluster, tail + np.uintp(_SQUARES)] += sign * cost
    books.accounts[block, cluster, tail + np.uintp(_SQUARES_TURNOVER)] += cost
    books.accounts[block, cluster, tail + np.uintp(_WEIGHT)] += sign * weight
    books.accounts[block, cluster, tail + np.uintp(_WEIGHT_TURNOVER)] += weight
    books.accounts[block, cluster, tail + np.uintp(_COUNT)] += sign * (weight > 0)


@kernel
def _post(
    queue: Array,
    rows: Rows,
    order: Array,
    state: Labelling,
    books: _Books,
    shares: int,
    recounting: bool,
) -> int:
    """Enter the last pass's moves, or all rows of the clusters to recount. Gives the moves.

    An item is one block of rows and one of `shares` ranges of clusters.
    """
    n_blocks, n_clusters, _ = books.accounts.shape
    n_tiles, moves = len(state.moved), 0
    item = next_item(queue, START)
    while item >= 0:
        block, share = item // shares, item % shares
        low, high = share * n_clusters // shares, (share + 1) * n_clusters // shares
        for tile in range(block * n_tiles // n_blocks, (block + 1) * n_tiles // n_blocks):
            ahead = min(tile + _TILES_AHEAD, n_tiles - 1)
            lanes = 0 if recounting else state.moved[ahead]
            while lanes:
                lane, lanes = pop_lane(lanes)
                prefetch_row(rows, order[ahead * TILE + lane])
            lanes = -1 if recounting else state.moved[tile]
            while lanes:
                lane, lanes = pop_lane(lanes)
                position = np.uintp(tile * TILE + lane)
                if position >= len(rows.values):
                    break
                row, joined = np.uint32(order[position]), np.uint32(state.labels[position])
                if low <= joined < high and (not recounting or books.recount[joined]):
                    _enter(rows, row, 1.0, books, block, joined)
                    moves += 1
                left = np.uint32(state.previous[position])
                if not recounting and low <= left < high:
                    _enter(rows, row, -1.0, books, block, left)
        item = next_item(queue, item)
    return moves


@kernel
def _balance(
    books: _Books, centers: Array, like: Array, means: Array, summary: Array
) -> tuple[Any, int, int, Any, Any]:
    """Write means rounded to the dtype of `like`, and each cluster's weight, count and cost.

    Gives the cost, the clusters to recount, the empty ones, the shift and the variance.
    """
    n_blocks, n_clusters, width = books.accounts.shape
    n_features, tail, spare = centers.shape[1], width - CHUNK, books.spare
    zero = splat(0.0, CHUNK)
    shifts, scatter, mass, cost, n_recount, n_empty = zero, 0.0, 0.0, 0.0, 0, 0
    for at in range(0, width, CHUNK):
        store(spare, width + at, zero)  # the running mean of all rows
    for cluster in range(n_clusters):
        for at in range(0, width, CHUNK):
            sums = zero
            for block in range(n_blocks):
                sums += load(books.accounts, (block * n_clusters + cluster) * width + at, CHUNK)
            store(spare, at, sums)
        filled = spare[0, tail + _COUNT] > 0
        weight = spare[0, tail + _WEIGHT] if filled else 0.0
        inverse = 1 / weight if weight > 0 else 0.0
        share = weight / (mass + weight) if weight > 0 else 0.0
        correction, within, between = zero, zero, zero
        for at in range(0, n_features, CHUNK):
            sums, anchor = load(spare, at, CHUNK), read_chunk(books.anchors, cluster, at)
            center = read_chunk(centers, cluster, at)
            mean = anchor + sums / weight if weight > 0 else center
            rounded = convert(convert(mean, like.dtype), np.float64)
            store_some(means, cluster * n_features + at, n_features - at, rounded)
            shifts = add_product(shifts, rounded - center, rounded - center)
            correction = add_product(correction, center - anchor, (center - anchor) * weight - sums - sums)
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
        books.recount[cluster] = (
            spare[0, tail + _SQUARES_TURNOVER] > _MAX_TURNOVER * own_cost
            or spare[0, tail + _WEIGHT_TURNOVER] > _MAX_TURNOVER * weight
        )
        n_recount += books.recount[cluster]
        n_empty += not filled
    return cost, n_recount, n_empty, total(shifts), max(scatter, 0.0) / (mass * n_features)


class Ledger:
    def __init__(self, assigner: Assigner) -> None:
        self._assigner = assigner
        packing, n_clusters = assigner.packing, assigner.n_centers
        width = round_up(packing.n_features, CHUNK) + CHUNK
        affordable = (2**21 + 8 * packing.n_rows) // (8 * n_clusters * width)
        n_blocks = max(min(_MAX_BLOCKS, packing.n_rows // _MIN_BLOCK_ROWS, affordable), 1)
        self._books = _Books(
            aligned((n_blocks, n_clusters, width), np.float64),
            np.empty((n_clusters, packing.n_features)),
            np.ones(n_clusters, np.bool_),
            np.empty((2, width)),
        )
        self._row_work = packing.n_features + 30
        self._moved = -1  # in the last pass; none has been made yet

    def _post(self, recounting: bool, expected_rows: int) -> int:
        packing, books, state = self._assigner.packing, self._books, self._assigner.state
        n_blocks, work = len(books.accounts), expected_rows * self._row_work + packing.n_rows // 8
        shares = -(-packing.team.threads_for(work) // n_blocks)
        rows, order = packing.rows, packing.tiles.order
        return sum(
            packing.team.run(
                lambda queue, _: _post(queue, rows, order, state, books, shares, recounting),
                n_blocks * shares,
                work // (n_blocks * shares) + 1,
            )
        )

    def _recount(self, centers: Array) -> int:
        books, n_rows = self._books, self._assigner.packing.n_rows
        books.accounts[:, books.recount] = 0
        books.anchors[books.recount] = centers[books.recount]
        return self._post(True, n_rows * int(books.recount.sum()) // len(centers) + n_rows // 16)

    def totals(self) -> Totals:
        """Take in the assigner's last pass. Call it once after each."""
        centers, like = self._assigner.packed.exact, self._assigner.packing.rows.values
        if self._moved < 0:
            self._moved = self._recount(centers)
        else:
            self._moved = self._post(False, 2 * self._moved)
        means, summary = np.empty(centers.shape), np.empty((3, len(centers)))
        cost, n_recount, n_empty, shift, variance = _balance(
            self._books, centers, like, means, summary
        )
        if n_recount:
            self._recount(centers)
            cost, _, n_empty, shift, variance = _balance(self._books, centers, like, means, summary)
        weights, counts, costs = summary[0], summary[1], summary[2]
        return Totals(means, weights, counts, costs, cost, self._moved, n_empty, shift, variance)
