"""The assignment kernel: skip the centres that cannot win, screen the rest, settle close calls.

Skipping is Elkan's triangle bound (Using the triangle inequality to accelerate k-means, 2003),
kept for a span of tiles rather than for a row, which takes 64 times less memory and leaves the
lanes full. A span's gap to a centre is at most how much farther that centre is from any of its
rows than the row's own centre. It shrinks by both centres' drifts, and while it is positive the
centre is skipped. A centre that may own one of the rows has a gap of minus infinity.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.packed_centers import PackedCenters
from centroidal.geometry.rows import Rows, prefetch_row, row_cost
from centroidal.geometry.screen import (
    GROUP,
    Scratch,
    least_gaps,
    open_tile,
    row_sizes,
    row_slack,
    score_group,
)
from centroidal.geometry.tiles import LINE, TILE, Frame, Tiles
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    largest,
    load,
    maximum,
    pop_lane,
    smallest,
    splat,
    store,
    where,
)
from centroidal.runtime.threads import START, next_item

_ROUND_DOWN = 1 - 2.0**-20


class Labelling(NamedTuple):
    """What one pass leaves for the next, by position in the tiles."""

    labels: Array
    previous: Array  # valid where `moved` says so
    moved: Array  # for each tile, a mask of the lanes that the last pass relabelled
    doubted: Array  # for each tile, a mask of the lanes that last needed exact distances
    gaps: Array  # (spans, centres padded to whole LINEs)
    span: int  # tiles that share their gaps


@inline
def _list_candidates(gaps: Array, span: int, drift: Array, listed: Array) -> int:
    """Age a span's gaps and list the centres left without one; none if no label can change."""
    first = span * drift.size
    owners_drift = splat(np.float32(0), LINE)
    for at in range(0, drift.size, LINE):
        owns = load(gaps, first + at, LINE) <= -np.inf
        owners_drift = maximum(owners_drift, where(owns, load(drift, at, LINE), 0.0))
    retreat = largest(owners_drift)
    count = stirred = 0
    for at in range(0, drift.size, LINE):
        approach = load(drift, at, LINE)
        gap = (load(gaps, first + at, LINE) - (approach + retreat)) * _ROUND_DOWN
        store(gaps, first + at, gap)
        closed = gap <= 0.0
        stirred |= closed & (approach > 0.0)
        while closed:
            lane, closed = pop_lane(closed)
            listed[count] = at + lane
            count += 1
    if not stirred or count == 1:
        return 0
    for slot in range(GROUP - 1):
        listed[count + slot] = listed[count - 1]
    return count


@inline
def _renew_gaps(
    rows: Rows, gaps: Array, span: int, count: int, remotest: Any, scratch: Scratch
) -> None:
    for at in range(0, count, LINE):
        margin = load(scratch.margins, at, LINE)
        gap = least_gaps(rows, margin, remotest) * _ROUND_DOWN
        store(scratch.margins, at, where(margin > 0.0, gap, -np.inf))
    for slot in range(count):
        gaps[span, scratch.listed[slot]] = scratch.margins[slot]


@inline
def _settle(
    rows: Rows,
    order: Array,
    first: int,
    centers: Array,
    doubtful: int,
    n_contenders: int,
    scratch: Scratch,
    labels: Array,
) -> int:
    """Label the doubtful lanes by exact distances. Gives how many that took."""
    store(scratch.closest, 0, splat(np.inf, TILE))
    measured = count = 0
    for contender in range(n_contenders):  # in ascending order, so a tie keeps the lowest
        pair = np.int64(scratch.listed[scratch.contenders[contender]]) * TILE
        waiting = scratch.claims[contender] & doubtful
        while True:  # Four at a time, as the loop's end is a branch that cannot be predicted.
            for _ in range(4):
                lane, rest = pop_lane(waiting)
                scratch.pairs[np.uintp(count)] = pair + lane
                count, waiting = count + (waiting != 0), rest
            if not waiting:
                break
        if count >= scratch.pairs.size - 2 * TILE or contender == n_contenders - 1:
            for at in range(count):
                center, lane = scratch.pairs[at] // TILE, np.uintp(scratch.pairs[at] & TILE - 1)
                position = np.uintp(first) + lane
                distance = row_cost(rows, order[position], centers, center)
                closest, label = scratch.closest[lane], labels[position]
                labels[position] = center if distance < closest else label
                scratch.closest[lane] = min(distance, closest)
            measured, count = measured + count, 0
    return measured


@kernel
def assign_spans(
    queue: Array,
    rows: Rows,
    frame: Frame,
    tiles: Tiles,
    packed: PackedCenters,
    state: Labelling,
    scratch: Scratch,
) -> tuple[int, int]:
    """Label the rows of the queued spans. Gives the distances screened and those measured."""
    screened = measured = 0
    span = next_item(queue, START)
    while span >= 0:
        count = _list_candidates(state.gaps, span, packed.drift, scratch.listed)
        for at in range(0, count, LINE):
            store(scratch.margins, at, splat(np.float32(np.inf), LINE))
        remotest = np.float32(0)
        for tile in range(span * state.span, min((span + 1) * state.span, len(state.moved))):
            state.moved[tile] = 0
            if count == 0:
                continue
            first = tile * TILE
            open_tile(rows, tiles, tile, frame, packed, scratch)
            unfetched = state.doubted[tile]
            for slot in range(0, count, GROUP):
                if unfetched:  # Likely to be in doubt again: fetch it behind the arithmetic.
                    lane, unfetched = pop_lane(unfetched)
                    prefetch_row(rows, tiles.order[first + lane])
                score_group(rows, tiles, tile, frame, packed, slot, scratch)
            slack = row_slack(tiles, tile, frame)
            limit = load(scratch.ceilings, 0, TILE) + slack + slack
            remotest = max(remotest, largest(limit + row_sizes(tiles, tile)))

            n_contenders = 0
            for slot in range(count):
                margin = smallest(load(scratch.floors, slot * TILE, TILE) - limit)
                scratch.margins[slot] = min(margin, scratch.margins[slot])
                scratch.contenders[n_contenders] = slot
                n_contenders += margin <= 0

            before = load(state.labels, first, TILE)
            after, claimed, doubtful = before, 0, 0
            for contender in range(n_contenders):
                slot = scratch.contenders[contender]
                claims = load(scratch.floors, slot * TILE, TILE) <= limit
                after = where(claims, scratch.listed[slot], after)
                scratch.claims[contender] = claims
                doubtful |= claimed & claims
                claimed |= claims
            store(state.labels, first, after)
            if doubtful:
                unfetched = doubtful & (unfetched | ~state.doubted[tile])
                while unfetched:
                    lane, unfetched = pop_lane(unfetched)
                    prefetch_row(rows, tiles.order[first + lane])
                measured += _settle(
                    rows,
                    tiles.order,
                    first,
                    packed.exact,
                    doubtful,
                    n_contenders,
                    scratch,
                    state.labels,
                )
            state.doubted[tile] = doubtful
            state.moved[tile] = load(state.labels, first, TILE) != before
            if state.moved[tile]:
                store(state.previous, first, before)
            screened += count * TILE
        _renew_gaps(rows, state.gaps, span, count, remotest, scratch)
        span = next_item(queue, span)
    return screened, measured
