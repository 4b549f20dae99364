"""Ward's (1963), centroid and median linkage in linear memory: a cluster is a point and a size.

Slots are in order of age, and each watches the older ones, so a merge disturbs no other bound.
A search screens the points in float32, and measures in float64 those that could be nearest.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.hierarchy import merging
from centroidal.hierarchy.merging import Agenda, Merges, hold_tournament, set_bound
from centroidal.hierarchy.points import Points, absorb, cost_between, span_of
from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.simd import add_product, load, pop_lane, smallest, splat
from centroidal.runtime.threads import Team, claimed

_ABSENT = -1
_BATCH = 32  # slots that search together at the start
_MERGED_SHARE = 16  # Empty slots are squeezed out when one cluster in this many has merged.
_GIVE = 2.0**-10  # (x + e)^2 <= (1 + _GIVE) x^2 + (1 + 1 / _GIVE) e^2


class Slots(NamedTuple):
    points: Points
    origin: Array  # of the screen
    # By slot:
    rows: Array
    strips: Array  # (strips, features, STRIP) in float32; an empty slot is infinitely far
    spans: Array
    blurs: Array  # what float32 may add to a squared distance from this slot
    used: Array  # [0] counts the slots, which are squeezed when it reaches [1]


@inline
def _place(slots: Slots, slot: int, row: int) -> None:
    square = 0.0
    for feature in range(slots.origin.size):
        shifted = slots.points.anchors[row, feature] - slots.origin[feature]
        offset = slots.points.offsets[row, feature]
        slots.strips[slot // STRIP, feature, slot % STRIP] = shifted + offset
        square += (shifted + offset) ** 2 + 2.0**-40 * offset**2
    slots.rows[slot], slots.spans[slot] = row, span_of(slots.points, row)
    # Both points are rounded, and the other is no larger than this one plus their distance.
    slots.blurs[slot] = square * 2.0**-45 / _GIVE + 2.0**-80


@inline
def _search_strip(slots: Slots, agenda: Agenda, slot: int, strip: int) -> None:
    """Lower the slot's bound to its cost with any older slot of this strip."""
    width, first = slots.origin.size, strip * STRIP
    squares = splat(np.float32(0), STRIP)
    for feature in range(width):
        gap = load(slots.strips, (strip * width + feature) * STRIP, STRIP)
        gap -= slots.strips[slot // STRIP, feature, slot % STRIP]
        squares = add_product(squares, gap, gap)
    squares -= slots.blurs[slot]
    spans = load(slots.spans, first, STRIP) + slots.spans[slot]
    allowance = 1 + 2 * _GIVE + width * 2.0**-22
    possible = squares < spans * (agenda.bounds[slot] * allowance)
    if slot - first < STRIP:
        possible &= (1 << slot - first) - 1
    if not possible:
        return
    floors = squares / spans
    lanes = possible & (floors <= smallest(floors)) or possible  # The best may exclude the rest.
    while lanes and agenda.bounds[slot] > 0:
        lane, _ = pop_lane(lanes)
        cost = cost_between(slots.points, slots.rows[slot], slots.rows[first + lane])
        if cost < agenda.bounds[slot]:
            agenda.bounds[slot], agenda.partners[slot] = cost, first + lane
            possible &= squares < spans * (cost * allowance)
        lanes = possible = possible & ~(1 << lane)


@overrides(merging.is_current, Slots)
def _is_current(slots: Slots, agenda: Agenda, slot: int) -> Any:
    return agenda.partners[slot] != _ABSENT and slots.rows[agenda.partners[slot]] != _ABSENT


@overrides(merging.find_partner, Slots)
def _find_partner(slots: Slots, agenda: Agenda, slot: int) -> Any:
    floor, agenda.bounds[slot] = agenda.bounds[slot], np.inf
    for strip in range((slot - 1) // STRIP, -1, -1):
        _search_strip(slots, agenda, slot, strip)
        if agenda.bounds[slot] <= floor:
            break
    set_bound(agenda, slot, agenda.bounds[slot])
    return (slot + 1) * (slots.origin.size + 8)


@inline
def _squeeze(slots: Slots, agenda: Agenda) -> None:
    moved_to, kept = agenda.winners, 0
    for slot in range(slots.used[0]):
        moved_to[slot] = _ABSENT if slots.rows[slot] == _ABSENT else kept
        bound, agenda.bounds[slot] = agenda.bounds[slot], np.inf
        if slots.rows[slot] == _ABSENT:
            continue
        partner = agenda.partners[slot]  # It is older, so it has moved already.
        agenda.partners[kept] = _ABSENT if partner == _ABSENT else moved_to[partner]
        agenda.bounds[kept], slots.rows[kept] = bound, slots.rows[slot]
        slots.spans[kept], slots.blurs[kept] = slots.spans[slot], slots.blurs[slot]
        for feature in range(slots.origin.size):
            value = slots.strips[np.uintp(slot // STRIP), feature, slot % STRIP]
            slots.strips[np.uintp(kept // STRIP), feature, kept % STRIP] = value
        kept += 1
    slots.used[0], slots.used[1] = kept, kept + kept // _MERGED_SHARE + STRIP
    hold_tournament(agenda)


@overrides(merging.join, Slots)
def _join(slots: Slots, agenda: Agenda, slot: int, merges: Merges, step: int) -> Any:
    partner = agenda.partners[slot]
    a, b = slots.rows[slot], slots.rows[partner]
    if slots.points.sizes[a] < slots.points.sizes[b]:
        a, b = b, a
    merges.pairs[step, 0], merges.pairs[step, 1] = a, b
    absorb(slots.points, a, b)
    for gone in (slot, partner):
        slots.rows[gone], slots.strips[gone // STRIP, 0, gone % STRIP] = _ABSENT, np.inf
        set_bound(agenda, gone, np.inf)
    youngest = slots.used[0]
    slots.used[0] += 1
    _place(slots, youngest, a)
    agenda.partners[youngest] = _ABSENT
    set_bound(agenda, youngest, 0.0)
    if slots.used[0] == slots.used[1]:
        _squeeze(slots, agenda)
    return 10 * slots.origin.size + 200


@kernel
def _place_all(slots: Slots) -> None:
    for slot in range(slots.used[0]):
        _place(slots, slot, slot)


@kernel
def _first_partners(queue: Array, slots: Slots, agenda: Agenda) -> None:
    for batch in claimed(queue):
        first, last = batch * _BATCH, min((batch + 1) * _BATCH, slots.used[0])
        for strip in range((last - 1) // STRIP, -1, -1):
            for slot in range(max(first, strip * STRIP + 1), last):
                _search_strip(slots, agenda, slot, strip)


def merge_points(values: Array, method: str, team: Team, weights: Array | None = None) -> Merges:
    """The merges in order, with heights for costs. `weights` must be within 1e-12 to 1e12."""
    n_rows, width = values.shape
    points = Points.of(values, method, weights)
    used = np.array([n_rows, n_rows + n_rows // _MERGED_SHARE + STRIP])
    n_slots = round_up(int(used[1]), STRIP)
    sample = np.sort(points.anchors[:: n_rows // 256 + 1], axis=0)
    slots = Slots(
        points,
        sample[len(sample) // 2],
        np.empty(n_slots, np.int64),
        aligned((n_slots // STRIP, width, STRIP), np.float32),
        np.ones(n_slots, np.float32),
        np.empty(n_slots, np.float32),
        used,
    )
    slots.strips.fill(np.inf)
    agenda, merges = Agenda.empty(n_slots), Merges.empty(n_rows - 1)
    _place_all(slots)
    team.run(
        lambda queue, _: _first_partners(queue, slots, agenda),
        -(-n_rows // _BATCH),
        _BATCH * n_rows * (width + 8) // 8,
    )
    merging.merge(slots, agenda, merges)
    return Merges(merges.pairs, points.heights(merges.costs))
