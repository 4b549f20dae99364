"""Ward's, centroid and median linkage on rows, in linear memory: a cluster is a point and a size.

Slots are in order of age, and each watches the older ones, so a merge disturbs no other bound.
A search screens the points in float32, and measures in float64 those that could be nearest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, read_chunk
from centroidal.hierarchy import merging
from centroidal.hierarchy.merging import Agenda, Merges, set_bound
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.memory import require_memory
from centroidal.runtime.simd import add_product, load, pop_lane, smallest, splat, total
from centroidal.runtime.threads import START, Team, next_item

_ABSENT = -1
_BATCH = 32  # slots that search together at the start
_MERGED_SHARE = 16  # Empty slots are squeezed out when one cluster in this many has merged.
_GIVE = 2.0**-10  # (x + e)^2 <= (1 + _GIVE) x^2 + (1 + 1 / _GIVE) e^2


class Points(NamedTuple):
    """A cluster goes by one of its rows. Its point is that row plus an offset, so that being far
    from the origin costs no digits."""

    anchors: Array
    offsets: Array
    sizes: Array
    origin: Array  # of the screen
    is_ward: bool
    is_median: bool
    # By slot:
    rows: Array
    strips: Array  # (strips, features, STRIP) in float32; an empty slot is infinitely far
    spans: Array  # two clusters' cost is their squared distance over the sum of their spans
    blurs: Array  # what float32 may add to a squared distance from this slot
    used: Array  # [0] counts the slots


@inline
def _span(points: Points, row: int) -> Any:
    return 0.5 / points.sizes[row] if points.is_ward else 0.5


@inline
def _cost(points: Points, a: int, b: int) -> Any:
    squares = splat(0.0, CHUNK)
    for at in range(0, points.origin.size, CHUNK):
        gap = read_chunk(points.anchors, a, at) - read_chunk(points.anchors, b, at)
        gap += read_chunk(points.offsets, a, at) - read_chunk(points.offsets, b, at)
        squares += gap * gap
    return total(squares) / (_span(points, a) + _span(points, b))


@inline
def _place(points: Points, slot: int, row: int) -> None:
    square = 0.0
    for feature in range(points.origin.size):
        shifted = points.anchors[row, feature] - points.origin[feature]
        offset = points.offsets[row, feature]
        points.strips[slot // STRIP, feature, slot % STRIP] = shifted + offset
        square += (shifted + offset) ** 2 + 2.0**-40 * offset**2
    points.rows[slot], points.spans[slot] = row, _span(points, row)
    # Both points are rounded, and the other is no larger than this one plus their distance.
    points.blurs[slot] = square * 2.0**-45 / _GIVE + 2.0**-80


@inline
def _search_strip(points: Points, agenda: Agenda, slot: int, strip: int) -> None:
    """Lower the slot's bound to its cost with any older slot of this strip."""
    width, first = points.origin.size, strip * STRIP
    squares = splat(np.float32(0), STRIP)
    for feature in range(width):
        gap = load(points.strips, (strip * width + feature) * STRIP, STRIP)
        gap -= points.strips[slot // STRIP, feature, slot % STRIP]
        squares = add_product(squares, gap, gap)
    squares -= points.blurs[slot]
    spans = load(points.spans, first, STRIP) + points.spans[slot]
    allowance = 1 + 2 * _GIVE + width * 2.0**-22
    hopeful = squares < spans * (agenda.bounds[slot] * allowance)
    if slot - first < STRIP:
        hopeful &= (1 << slot - first) - 1
    if not hopeful:
        return
    floors = squares / spans
    lanes = (
        hopeful & (floors <= smallest(floors)) or hopeful
    )  # The best usually rules out the rest.
    while lanes and agenda.bounds[slot] > 0:
        lane, _ = pop_lane(lanes)
        cost = _cost(points, points.rows[slot], points.rows[first + lane])
        if cost < agenda.bounds[slot]:
            agenda.bounds[slot], agenda.partners[slot] = cost, first + lane
            hopeful &= squares < spans * (cost * allowance)
        lanes = hopeful = hopeful & ~(1 << lane)


@overrides(merging.is_current, Points)
def _is_current(points: Points, agenda: Agenda, slot: int) -> Any:
    return agenda.partners[slot] != _ABSENT and points.rows[agenda.partners[slot]] != _ABSENT


@overrides(merging.find_partner, Points)
def _find_partner(points: Points, agenda: Agenda, slot: int) -> Any:
    floor, agenda.bounds[slot] = agenda.bounds[slot], np.inf
    for strip in range((slot - 1) // STRIP, -1, -1):
        _search_strip(points, agenda, slot, strip)
        if agenda.bounds[slot] <= floor:
            break
    set_bound(agenda, slot, agenda.bounds[slot])
    return (slot + 1) * (points.origin.size + 8)


@overrides(merging.join, Points)
def _join(points: Points, agenda: Agenda, slot: int, merges: Merges, step: int) -> Any:
    partner = agenda.partners[slot]
    a, b = points.rows[slot], points.rows[partner]
    if points.sizes[a] < points.sizes[b]:
        a, b = b, a
    merges.pairs[step, 0], merges.pairs[step, 1] = a, b
    points.sizes[a] += points.sizes[b]
    share = 0.5 if points.is_median else points.sizes[b] / points.sizes[a]
    for feature in range(points.origin.size):
        gap = points.anchors[b, feature] - points.anchors[a, feature]
        gap += points.offsets[b, feature] - points.offsets[a, feature]
        points.offsets[a, feature] += share * gap
    for gone in (slot, partner):
        points.rows[gone], points.strips[gone // STRIP, 0, gone % STRIP] = _ABSENT, np.inf
        set_bound(agenda, gone, np.inf)
    youngest = points.used[0]
    points.used[0] += 1
    _place(points, youngest, a)
    agenda.partners[youngest] = _ABSENT
    set_bound(agenda, youngest, 0.0)
    return 10 * points.origin.size + 200


@kernel
def _place_all(points: Points, rows: Array) -> None:
    points.used[0] = rows.size
    for slot in range(rows.size):
        _place(points, slot, rows[slot])
    for slot in range(rows.size, points.rows.size):
        points.rows[slot] = _ABSENT


@kernel
def _first_partners(queue: Array, points: Points, agenda: Agenda) -> None:
    batch = next_item(queue, START)
    while batch >= 0:
        first, last = batch * _BATCH, min((batch + 1) * _BATCH, points.used[0])
        for strip in range((last - 1) // STRIP, -1, -1):
            for slot in range(max(first, strip * STRIP + 1), last):
                _search_strip(points, agenda, slot, strip)
        batch = next_item(queue, batch)


def _squeeze(points: Points, agenda: Agenda) -> None:
    kept = np.flatnonzero(points.rows != _ABSENT)
    moved_to = np.full(len(points.rows) + 1, _ABSENT)  # The last is where _ABSENT moves to.
    moved_to[kept] = np.arange(len(kept))
    agenda.partners[: len(kept)] = moved_to[agenda.partners[kept]]
    agenda.bounds[: len(kept)], agenda.bounds[len(kept) :] = agenda.bounds[kept], np.inf
    _place_all(points, points.rows[kept])


def merge_points(values: Array, method: str, team: Team, weights: Array | None = None) -> Merges:
    """The merges in order, with heights for costs. `weights` must be within 1e-12 to 1e12."""
    n_rows, width = values.shape
    require_memory(21 * values.size, f"{method.capitalize()} linkage", "Use fewer features.")
    doublings = 20 - math.frexp(max(values.max(), -values.min()))[1]
    anchors = np.ldexp(values, doublings, dtype=np.float64)
    n_slots = round_up(n_rows + n_rows // _MERGED_SHARE + STRIP, STRIP)
    points = Points(
        anchors,
        np.zeros(values.shape),
        np.ones(n_rows) if weights is None else weights.astype(np.float64),
        np.median(anchors[:: n_rows // 256 + 1], axis=0),
        method == "ward",
        method == "median",
        np.empty(n_slots, np.int64),
        aligned((n_slots // STRIP, width, STRIP), np.float32),
        np.ones(n_slots, np.float32),
        np.empty(n_slots, np.float32),
        np.empty(1, np.int64),
    )
    points.strips.fill(np.inf)
    agenda, merges = Agenda.empty(n_slots), Merges.empty(n_rows - 1)
    _place_all(points, np.arange(n_rows))
    team.run(
        lambda queue, _: _first_partners(queue, points, agenda),
        -(-n_rows // _BATCH),
        _BATCH * n_rows * (width + 8) // 8,
    )
    done = 0
    while done < n_rows - 1:
        stage = slice(done, done + (n_rows - done) // _MERGED_SHARE + STRIP)
        merging.merge(points, agenda, Merges(merges.pairs[stage], merges.costs[stage]))
        _squeeze(points, agenda)
        done = stage.stop
    return Merges(merges.pairs, np.ldexp(np.sqrt(merges.costs), -doublings))
