"""Each row's n nearest centres, in order and exact, without the table of all distances.

The centres are dealt into buckets, and the screen gives each bucket's lowest ceiling. The nth
lowest of those is a limit that n centres surely meet. Only a centre whose floor is within it can be
among the nearest, and those are measured in float64.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, Rows, row_cost
from centroidal.geometry.screen.bounds import (
    GROUP,
    Scratches,
    Screen,
    cost_to_score,
    fill_group,
    open_rows,
    row_slack,
    row_terms,
    score_strip,
    score_width,
)
from centroidal.geometry.screen.packed_centers import CenterSet
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.prefetching import walk_over
from centroidal.geometry.screen.tiles import HALF, SIZE, TILE
from centroidal.runtime.arrays import Array, aligned, read_only, round_up
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, maximum, minimum, pop_lane, splat, store, where
from centroidal.runtime.threads import Team, claimed

FEW_ROWS = 16  # Measuring so many against every centre takes as long as packing the centres.

_BUCKETS = 4  # for each centre wanted; then the limit admits about 15% too many
_STRIP = min(STRIP, HALF)
_BLOCK_BYTES = 2**23
_PROBED_ROWS = 2 * TILE
_STRETCH = 16  # centres in a queued item


class Ranking(NamedTuple):
    """Each row's nearest centres so far: by cost, then by index. Column 0 is a sentinel."""

    costs: Array
    centers: Array
    n: int


def _empty_ranking(n_rows: int, n: int) -> Ranking:
    costs = np.full((n_rows, 1 + round_up(n, CHUNK)), np.inf)
    costs[:, 0] = -np.inf
    return Ranking(costs, np.zeros(costs.shape, np.int32), n)


@inline
def _enter(ranking: Ranking, line: int, cost: float, center: int) -> None:
    """Insertion sort, a CHUNK at a time from the end."""
    costs, centers, n = ranking
    if cost > costs[line, n]:
        return
    first, index = line * costs.shape[1], np.int32(center)
    for at in range(first + costs.shape[1] - CHUNK, first, -CHUNK):
        own, own_centers = load(costs, at, CHUNK), load(centers, at, CHUNK)
        left, left_centers = load(costs, at - 1, CHUNK), load(centers, at - 1, CHUNK)
        stays = (own < cost) | (own <= cost) & (own_centers < index)
        is_first = (left < cost) | (left <= cost) & (left_centers < index)
        store(costs, at, where(stays, own, where(is_first, cost, left)))
        store(centers, at, where(stays, own_centers, where(is_first, index, left_centers)))
        if is_first & 1:
            break


@inline
def _nth_lowest(buckets: Array, n: int) -> None:
    """Bring each lane's n lowest to the front, in order."""
    for bucket in range(1, len(buckets)):
        rest = load(buckets, bucket * HALF, HALF)
        for place in range(min(bucket, n)):
            held = load(buckets, place * HALF, HALF)
            store(buckets, place * HALF, minimum(held, rest))
            rest = maximum(held, rest)
        store(buckets, bucket * HALF, rest)


@inline
def _screen_half(screen: Screen, first: int, buckets: Array) -> None:
    """Write every centre's floors, and every bucket's lowest ceilings."""
    count = len(screen.packed.exact)
    open_rows(screen.rows, screen, first, HALF)
    walk = walk_over(screen.tiles, first + HALF, HALF, count // GROUP + 1)
    for bucket in range(len(buckets)):
        store(buckets, bucket * HALF, splat(np.float32(np.inf), HALF))
    for lane in range(0, HALF, _STRIP):
        at = lane
        for slot in range(0, count, GROUP):  # In turn, as centres that lie together often adjoin.
            ceilings, walk = score_strip(
                screen, first + lane, slot, load(buckets, at, _STRIP), walk
            )
            store(buckets, at, ceilings)
            at = at + HALF if at + HALF < buckets.size else lane


@kernel
def _rank_screened(queue: Array, screen: Screen, buckets: Array, ranking: Ranking) -> int:
    """Gives how many distances it measured."""
    rows, frame, tiles, packed, scratch = screen
    count, n, measured = len(packed.exact), ranking.n, 0
    for center in range(count):
        scratch.listed[center] = center
    fill_group(scratch.listed, count)
    for half in claimed(queue):
        first = half * HALF
        _screen_half(screen, first, buckets)
        _nth_lowest(buckets, n)
        sizes = row_terms(tiles, first, SIZE, splat(0, HALF))
        slack = row_slack(sizes, frame) * 2.0
        limit = load(buckets, (n - 1) * HALF, HALF) + slack
        # First the centres whose ceilings may meet the limit. Their costs narrow it for the rest.
        store(scratch.limits, 0, score_width(screen, first // TILE, 0))
        likely = limit - load(scratch.limits, first & HALF, HALF)
        above, below = splat(np.float32(-np.inf), HALF), likely
        for _ in range(2):
            for center in range(count):
                floors = load(scratch.floors, center * HALF, HALF)
                lanes = (floors > above) & (floors <= below)
                while lanes:
                    lane, lanes = pop_lane(lanes)
                    cost = row_cost(rows, tiles.order[first + lane], packed.exact, center)
                    _enter(ranking, first + lane, cost, center)
                    measured += 1
            for lane in range(HALF):
                score = cost_to_score(rows, frame, ranking.costs[first + lane, n])
                scratch.limits[lane] = score * (1 + frame.rounding)
            above, below = likely, minimum(limit, load(scratch.limits, 0, HALF) - sizes + slack)
    return measured


@kernel
def _measure_all(queue: Array, rows: Rows, centers: Array, table: Array) -> None:
    n_rows, count = table.shape
    n_stretches = (count + _STRETCH - 1) // _STRETCH
    for item in claimed(queue):
        top, left = item // n_stretches * FEW_ROWS, item % n_stretches * _STRETCH
        for center in range(left, min(left + _STRETCH, count)):
            for row in range(top, min(top + FEW_ROWS, n_rows)):
                table[row, center] = row_cost(rows, row, centers, center)


@kernel
def _rank_table(queue: Array, table: Array, ranking: Ranking) -> None:
    for row in claimed(queue):
        for center in range(table.shape[1]):
            _enter(ranking, row, table[row, center], center)


def _ranked(ranking: Ranking, n_rows: int) -> tuple[Array, Array]:
    shown = slice(n_rows), slice(1, ranking.n + 1)
    return ranking.costs[shown], ranking.centers[shown]


def rank_table(table: Array, n: int, team: Team) -> tuple[Array, Array]:
    """The n least of each row of a float64 table, and their columns. A tie goes to the first."""
    ranking, table = _empty_ranking(len(table), n), read_only(table)
    work = table.shape[1] * (4 + n // 4)
    team.run(lambda queue, _: _rank_table(queue, table, ranking), len(table), work)
    return _ranked(ranking, len(table))


def all_costs(rows: Rows, placed: Array, team: Team) -> Array:
    """`row_cost` of every row and centre. Plain rows take float32 centres too."""
    table, placed = np.empty((rows.n_rows, len(placed))), read_only(placed)
    team.run(
        lambda queue, _: _measure_all(queue, rows, placed, table),
        -(-rows.n_rows // FEW_ROWS) * -(-len(placed) // _STRETCH),
        min(rows.n_rows, FEW_ROWS) * _STRETCH * rows.cost_work // 2,
    )
    return table


class _ScreenedRanker:
    """Packs the centres once, and the rows a block at a time."""

    def __init__(self, rows: Rows, centers: Array, n: int, block_rows: int, team: Team) -> None:
        reach = 1.0 if rows.by_direction else float(max(centers.max(), -centers.min()))
        self._packing, self._centers, self._n = Packing(rows, team, reach, block_rows), centers, n
        self._scratch = Scratches(self._packing, len(centers), len(centers), HALF)
        self._n_buckets = min(_BUCKETS * n, -(-len(centers) // GROUP))
        self._last_block = (0, 0, 0)
        self._pack_centers()

    def _pack_centers(self) -> None:
        self._set = CenterSet(self._packing, len(self._centers))
        self._set.move_to(self._centers)

    def rank(self, span: slice) -> tuple[Array, Array]:
        packing, n, count = self._packing, self._n, span.stop - span.start
        if span.start:
            packing.reorder(np.minimum(span.start + np.arange(packing.n_rows), span.stop - 1))
            if packing.widen_if_coarse(*self._last_block):
                self._pack_centers()
        n_halves, k, packed = -(-count // HALF), len(self._centers), self._set.packed
        ranking, shape = _empty_ranking(n_halves * HALF, n), (self._n_buckets, HALF)
        measured = packing.team.run(
            lambda queue, slot: _rank_screened(
                queue, self._scratch.screen(packed, slot), aligned(shape, np.float32), ranking
            ),
            n_halves,
            packing.scoring_work(k) // 2 + HALF * n * (packing.rows.cost_work + n),
        )
        self._last_block = count, count * k, sum(measured) - count * n
        return _ranked(ranking, count)


def rank_centers(
    rows: Rows, centers: Array, n: int, team: Team
) -> Iterator[tuple[slice, Array, Array]]:
    """Block by block: the rows' span, and the costs and indices of their n nearest centres."""
    n_rows, k = rows.n_rows, len(centers)
    if n_rows <= FEW_ROWS or k < GROUP * n:
        placed, step = rows.placed(centers, team), max(_BLOCK_BYTES // (8 * k), FEW_ROWS)
        for first in range(0, n_rows, step):
            span = slice(first, first + step)
            yield span, *rank_table(all_costs(rows.subset(span), placed, team), n, team)
        return
    step = max(_BLOCK_BYTES // (rows.row_bytes + 12 * (n + CHUNK)), _PROBED_ROWS * team.size)
    ranker = _ScreenedRanker(rows, centers, n, min(step, n_rows), team)
    # A whole block on a coarse screen would be slow, so the first is short.
    firsts = [0, *range(_PROBED_ROWS, n_rows, step)]
    for span in map(slice, firsts, [*firsts[1:], n_rows]):
        yield span, *ranker.rank(span)
