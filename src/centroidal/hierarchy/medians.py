"""Linkage by the median of all distances between two clusters (D'Andrade's UCLUS, 1978).

No formula updates it, but a union's median lies between those of its parts. So the table takes the
lesser as a bound, negated to mark it, and a median is worked out only if it could be a row's least.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.pairwise.pairs import count_rows, row_start
from centroidal.geometry.pivots import draw_below
from centroidal.hierarchy import updates
from centroidal.hierarchy.merging import Merges
from centroidal.hierarchy.updates import CostTable, Union, merge_table, rank_of
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import inline, overrides
from centroidal.runtime.threads import Team

_TINY = 5e-324  # Stands for a bound of zero, which could not be marked.


class MemberRings(NamedTuple):
    distances: Array  # condensed, between rows
    following: Array  # each cluster's rows are a ring through its slot
    spare: Array  # room for the distances between any two clusters


@inline
def _move_forward(values: Array, low: int, high: int, pivot: float, equal_too: bool) -> int:
    """Put the values below the pivot first, without a branch. Gives where they end."""
    for at in range(low, high):
        value = values[np.uintp(at)]
        values[np.uintp(at)], values[np.uintp(low)] = values[np.uintp(low)], value
        low += value <= pivot if equal_too else value < pivot
    return low


@inline
def _median(values: Array, count: int) -> Any:
    """Hoare's selection, which reorders the values."""
    low, high, middle, state = 0, count, count >> 1, np.uint64(count)
    while high - low > 1:
        drawn, state = draw_below(high - low, state)
        pivot = values[low + drawn]
        below = _move_forward(values, low, high, pivot, False)
        if middle < below:
            high = below
        elif below > low:
            low = below
        else:  # The pivot is the least, and may be there many times.
            low = _move_forward(values, low, high, pivot, True)
            if middle < low:
                break
    if count & 1:
        return values[middle]
    lower = 0.0
    for at in range(middle):
        lower = max(lower, values[at])
    return (lower + values[middle]) / 2


@inline
def _gather(members: MemberRings, table: CostTable, a: int, b: int) -> Any:
    count = 0
    for _ in range(int(table.sizes[a])):
        for _ in range(int(table.sizes[b])):
            at = row_start(table.sizes.size, min(a, b)) + max(a, b)
            members.spare[count] = members.distances[at]
            count += 1
            b = members.following[b]
        a = members.following[a]
    return count


@overrides(updates.updated, MemberRings)
def _updated(members: MemberRings, union: Union, to_a: float, to_b: float, size: float) -> Any:
    return to_a if to_a == to_b else -max(min(abs(to_a), abs(to_b)), _TINY)


@overrides(updates.note_union, MemberRings)
def _note_union(members: MemberRings, a: int, b: int) -> None:
    members.following[a], members.following[b] = members.following[b], members.following[a]


@overrides(updates.nearest_later, MemberRings)
def _nearest_later(members: MemberRings, table: CostTable, slot: int) -> tuple[Any, Any, Any]:
    start, first = row_start(table.sizes.size, slot), rank_of(table, slot) + 1
    least, partner, work = np.inf, slot, 6 * table.n_live[0]
    for rank in range(first, table.n_live[0]):
        other = table.live[rank]
        if 0 <= table.costs[start + other] < least:
            least, partner = table.costs[start + other], other
    for rank in range(first, table.n_live[0]):
        other = table.live[rank]
        if 0 < -table.costs[start + other] < least:
            count = _gather(members, table, slot, other)
            cost = table.costs[start + other] = _median(members.spare, count)
            work += 40 * count
            if cost < least:
                least, partner = cost, other
    return least, partner, work


def merge_by_medians(distances: Array, team: Team) -> Merges:
    n_rows = count_rows(distances.size)
    members = MemberRings(read_only(distances), np.arange(n_rows), np.empty(n_rows**2 // 4))
    return merge_table(CostTable.of(members, distances.copy()), team)
