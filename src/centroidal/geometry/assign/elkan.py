"""The pass that remembers: it skips the centres that were too far away to have caught up.

This is Elkan's triangle bound (Using the triangle inequality to accelerate k-means, 2003), kept for
a span of half tiles rather than for a row, which takes far less memory and leaves the lanes full.
A row's radius was at least its distance to its own centre when the span was last scored. Every
other centre is farther from it than that radius plus the span's gap to that centre.

Gaps shrink as centres drift, and as radii grow. On wide rows a radius grows by much less than its
centre drifts, so a pass counts on that, measures the growth, and goes round again if it was wrong.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.assign.nearest import UNCONTESTED, Labelling, label_half
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.bounds import (
    Scratch,
    Screen,
    fill_group,
    least_gaps,
    scores_to_lengths,
)
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.prefetching import prefetch_lines
from centroidal.geometry.screen.tiles import HALF, LINE, Tiles
from centroidal.runtime.arrays import Array, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    splat,
    store,
    store_chosen,
    where,
)
from centroidal.runtime.threads import claimed

_GAP_BYTES_PER_ROW = 16
_GROWTH = 3.0
_FAR = np.float32(2.0**60)  # more than any distance within a frame
_ROUNDING = np.float32(2.0**-20)
_DOWN, _UP = 1 - _ROUNDING, 1 + _ROUNDING


class Bounds(NamedTuple):
    gaps: Array  # (spans, centres padded to whole LINEs with infinity)
    radii: Array  # by position
    lags: Array  # by span: the most that its radii can have grown since it was scored
    moved: Array  # `Labelling.moved`, by half tile
    span: int  # half tiles that share their gaps
    growth: float  # the share of a lag that radii are expected to grow by


def empty_bounds(packing: Packing, n_centers: int, state: Labelling) -> Bounds:
    moved, width = state.moved.view(np.uint32), round_up(n_centers, LINE)
    span = -(-4 * width // ((_GAP_BYTES_PER_ROW + packing.saved_bytes // 4) * HALF))
    n_spans = -(-len(moved) // span)
    # Rows lie at nearly right angles to a centre's step. Going round again must be cheap, though.
    optimistic = span == 1 and packing.rows.has_dot_product_form
    bounds = Bounds(
        packing.allocate((n_spans, width), np.float32),
        packing.allocate(state.labels.shape, np.float32),
        packing.allocate((n_spans,), np.float32),
        moved,
        span,
        min(_GROWTH / packing.n_features**0.5, 1.0) if optimistic else 1.0,
    )
    forget(bounds, n_centers)
    return bounds


def forget(bounds: Bounds, n_centers: int) -> None:
    bounds.gaps[:, :n_centers], bounds.gaps[:, n_centers:] = -np.inf, np.inf
    bounds.radii[:], bounds.lags[:] = _FAR, 0


@inline
def _prefetch_state(tiles: Tiles, state: Labelling, bounds: Bounds, span: int) -> None:
    first, width, n_terms = span * bounds.span * HALF, bounds.gaps.shape[1], tiles.terms.shape[1]
    prefetch_lines(bounds.gaps, span * width, span * width + min(width, 32 * LINE))
    prefetch_lines(state.labels, first, first + HALF)
    prefetch_lines(state.previous, first, first + HALF)
    prefetch_lines(bounds.radii, first, first + HALF)
    prefetch_lines(tiles.terms, first * n_terms, (first + HALF) * n_terms)


@inline
def _owners_drift(labels: Array, half_tiles: Any, drift: Array) -> Any:
    """Compared by their bits, as drifts are not negative and integers need no care for NaN."""
    most, bits = np.int32(0), drift.view(np.int32)
    for position in range(half_tiles.start * HALF, half_tiles.stop * HALF):
        most = max(most, bits[np.uint32(labels[np.uintp(position)])])
    return np.int32(most).view(np.float32)


@inline
def _may_change(bounds: Bounds, span: int, drift: Array, lag: Any, owners_moved: bool) -> bool:
    """Shrink the gaps by the drifts, and tell whether any row could have a new nearest centre."""
    first, closed, approached = span * drift.size, 0, 0
    for at in range(0, drift.size, LINE):
        approach = load(drift, at, LINE)
        gap = (load(bounds.gaps, first + at, LINE) - approach) * _DOWN
        store(bounds.gaps, first + at, gap)
        closed |= gap <= lag
        approached |= (gap <= lag) & (approach > 0.0)
    return (closed if owners_moved else approached) != 0


@inline
def _list(gaps: Array, span: int, labels: Array, half_tiles: Any, reach: Any, listed: Array) -> int:
    """List the rows' own centres, and those whose gap is within `reach`."""
    for half in half_tiles:
        for lane in range(HALF):
            gaps[span, np.uint32(labels[np.uintp(half * HALF + lane)])] = -np.inf
    count = 0
    for at in range(0, gaps.shape[1], LINE):
        near = load(gaps, span * gaps.shape[1] + at, LINE) <= reach
        count += store_chosen(listed, count, near, lane_numbers(LINE) + at)
    fill_group(listed, count)
    return count


@inline
def _renew_gaps(
    rows: Rows, gaps: Array, span: int, count: int, growth: Any, remotest: Any, scratch: Scratch
) -> None:
    width, slots = gaps.shape[1], scratch.margins.shape[1]
    growth += abs(growth) * _ROUNDING
    for at in range(span * width, (span + 1) * width, LINE):
        store(gaps, at, (load(gaps, at, LINE) - growth) * _DOWN)
    for at in range(0, count, LINE):
        margin = load(scratch.margins, slots + at, LINE)
        gap = least_gaps(rows, margin, remotest) * _DOWN - 4 * _ROUNDING * remotest
        store(scratch.margins, at, where(margin > 0.0, gap, -np.inf))
    for slot in range(count):
        gaps[span, scratch.listed[slot]] = scratch.margins[0, slot]


@kernel
def label_spans(
    queue: Array, screen: Screen, state: Labelling, bounds: Bounds
) -> tuple[int, int, int]:
    """Label the rows of the queued spans. Gives the distances screened, refined, measured."""
    rows, _, tiles, packed, scratch = screen
    screened = refined = measured = 0
    slots = scratch.margins.shape[1]
    for span in claimed(queue):
        half_tiles = range(span * bounds.span, min((span + 1) * bounds.span, bounds.moved.size))
        _prefetch_state(tiles, state, bounds, span + 2)
        drift = _owners_drift(state.labels, half_tiles, packed.drift)
        lag = min((bounds.lags[span] + drift) * _UP, _FAR)
        changing = _may_change(bounds, span, packed.drift, lag, drift > 0)
        bounds.lags[span] = 0 if changing else lag
        for half in half_tiles:
            bounds.moved[half] = 0
            if changing:
                store(state.previous, half * HALF, load(state.labels, half * HALF, HALF))
        expected = np.float32(lag * bounds.growth)
        while changing:
            count = _list(bounds.gaps, span, state.labels, half_tiles, expected, scratch.listed)
            for at in range(0, count, LINE):
                store(scratch.margins, slots + at, splat(np.float32(UNCONTESTED), LINE))
            remotest, growth = splat(np.float32(0), HALF), splat(-_FAR, HALF)
            for half in half_tiles:
                first = half * HALF
                costs, bonus, finer, exact = label_half(screen, first, count, state.labels)
                for at in range(0, count, LINE):
                    least = load(scratch.margins, slots + at, LINE)
                    least = minimum(load(scratch.margins, at, LINE) + bonus, least)
                    store(scratch.margins, slots + at, least)
                before, reach = load(bounds.radii, first, HALF), scores_to_lengths(rows, costs)
                radii = minimum(reach, before + lag) * _UP
                store(bounds.radii, first, radii)
                remotest, growth = maximum(remotest, reach), maximum(growth, radii - before)
                after = load(state.labels, first, HALF)
                bounds.moved[half] = after != load(state.previous, first, HALF)
                screened, measured = screened + count * HALF, measured + exact
                refined += finer
            grown = largest(growth)
            _renew_gaps(rows, bounds.gaps, span, count, grown, largest(remotest), scratch)
            changing = bool(expected < min(grown, lag))
            expected = lag = np.float32(0)
    return screened, refined, measured
