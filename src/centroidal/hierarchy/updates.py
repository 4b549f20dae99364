"""Linkage on a table of all pair distances, updated at each merge (Lance and Williams, 1967).

A row's slot watches the later slots, whose costs lie side by side. A merge keeps the earlier slot.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.pairwise.pairs import count_rows, row_start
from centroidal.hierarchy import merging
from centroidal.hierarchy.merging import Agenda, Merges, set_bound
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import generic, inline, kernel, overrides
from centroidal.runtime.simd import (
    lane_numbers,
    load_some,
    minimum,
    prefetch,
    smallest,
    splat,
    where,
)
from centroidal.runtime.threads import Team, claimed

_FORMULAS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
_SINGLE, _COMPLETE, _AVERAGE, _WEIGHTED, _WARD, _CENTROID, _MEDIAN = range(len(_FORMULAS))
_AHEAD = 32  # A column's entries are each a cache miss.
_LANES = 16


class Formula(NamedTuple):
    code: int

    @classmethod
    def of(cls, method: str) -> "Formula":
        return cls(_FORMULAS.index(method))


class CostTable(NamedTuple):
    rule: Any  # its class picks the generic functions below
    costs: Array  # condensed
    sizes: Array  # zero for an empty slot
    live: Array  # the slots in use, in order
    n_live: Array  # [0] counts them

    @classmethod
    def of(cls, rule: Any, costs: Array) -> "CostTable":
        n_rows = count_rows(costs.size)
        return cls(rule, costs, np.ones(n_rows), np.arange(n_rows), np.array([n_rows]))


class Union(NamedTuple):
    """The clusters a and b as they merge."""

    cost: float
    size_a: float
    size_b: float
    share: float  # b's part of their size


@generic
def updated(rule: Any, union: Union, to_a: float, to_b: float, size: float) -> Any:
    """The cost between a union and a third cluster of this size."""
    if rule.code == _COMPLETE:
        return max(to_a, to_b)
    if rule.code == _SINGLE:
        return min(to_a, to_b)
    if rule.code == _WARD:
        joined = (union.size_a + size) * to_a + (union.size_b + size) * to_b - size * union.cost
        return joined / (union.size_a + union.size_b + size)
    share = union.share if rule.code == _AVERAGE or rule.code == _CENTROID else 0.5
    mean = to_a + share * (to_b - to_a)
    return mean if rule.code < _WARD else mean - share * (1 - share) * union.cost


@inline
def _least_later(costs: Array, sizes: Array, slot: int) -> tuple[Any, Any, Any]:
    start, lowest = row_start(sizes.size, slot), splat(np.inf, _LANES)
    starts = splat(np.int32(0), _LANES)
    for at in range(slot + 1, sizes.size, _LANES):
        live = load_some(sizes, at, sizes.size - at, _LANES) > 0.0
        some = where(live, load_some(costs, start + at, sizes.size - at, _LANES), np.inf)
        starts, lowest = where(some < lowest, at, starts), minimum(some, lowest)
    least = smallest(lowest)
    slots = where(lowest <= least, starts + lane_numbers(_LANES), sizes.size)
    return least, np.int64(smallest(slots)) if least < np.inf else slot, sizes.size // 2


@generic
def nearest_later(rule: Any, table: CostTable, slot: int) -> tuple[Any, Any, Any]:
    """The least cost to a later slot, that slot, and the cycles that it took."""
    return _least_later(table.costs, table.sizes, slot)


@generic
def note_union(rule: Any, a: int, b: int) -> None:
    """For rules that follow the clusters' members."""


@inline
def rank_of(table: CostTable, slot: int) -> Any:
    low, high = 0, table.n_live[0]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if table.live[middle] < slot else (low, middle)
    return low


@overrides(merging.is_current, CostTable)
def _is_current(table: CostTable, agenda: Agenda, slot: int) -> Any:
    partner = agenda.partners[slot]
    cost = table.costs[row_start(table.sizes.size, slot) + partner]
    return table.sizes[partner] > 0 and cost == agenda.bounds[slot]


@overrides(merging.find_partner, CostTable)
def _find_partner(table: CostTable, agenda: Agenda, slot: int) -> Any:
    least, agenda.partners[slot], work = nearest_later(table.rule, table, slot)
    set_bound(agenda, slot, least)
    return work


@overrides(merging.join, CostTable)
def _join(table: CostTable, agenda: Agenda, a: int, merges: Merges, step: int) -> Any:
    rule, costs, sizes, live, n_live = table
    b, n_rows, last = agenda.partners[a], sizes.size, n_live[0] - 1
    merges.pairs[step, 0], merges.pairs[step, 1] = a, b
    union = Union(agenda.bounds[a], sizes[a], sizes[b], sizes[b] / (sizes[a] + sizes[b]))
    rank_a, rank_b = rank_of(table, a), rank_of(table, b)
    for rank in range(rank_a):
        coming = row_start(n_rows, live[np.uintp(min(rank + _AHEAD, rank_a))])
        prefetch(costs, coming + a)
        prefetch(costs, coming + b)
        other = live[np.uintp(rank)]
        at_a, at_b = np.uintp(row_start(n_rows, other) + a), np.uintp(row_start(n_rows, other) + b)
        cost = costs[at_a] = updated(rule, union, costs[at_a], costs[at_b], sizes[np.uintp(other)])
        if abs(cost) < agenda.bounds[np.uintp(other)]:
            agenda.partners[other] = a
            set_bound(agenda, other, abs(cost))
    start_a, start_b = row_start(n_rows, a), row_start(n_rows, b)
    for rank in range(rank_a + 1, rank_b):
        prefetch(costs, row_start(n_rows, live[np.uintp(min(rank + 2 * _AHEAD, rank_b))]) + b)
        other = live[np.uintp(rank)]
        at_a, at_b = np.uintp(start_a + other), np.uintp(row_start(n_rows, other) + b)
        costs[at_a] = updated(rule, union, costs[at_a], costs[at_b], sizes[np.uintp(other)])
    for rank in range(rank_b, last):
        other = live[np.uintp(rank)] = live[np.uintp(rank + 1)]
        at_a, at_b = np.uintp(start_a + other), np.uintp(start_b + other)
        costs[at_a] = updated(rule, union, costs[at_a], costs[at_b], sizes[np.uintp(other)])
    sizes[a], sizes[b], n_live[0] = sizes[a] + sizes[b], 0, last
    note_union(rule, a, b)
    set_bound(agenda, b, np.inf)
    set_bound(agenda, a, 0.0)  # Its partner is gone, so it searches next.
    return 20 * last


@kernel
def _first_partners(queue: Array, costs: Array, sizes: Array, agenda: Agenda) -> None:
    for slot in claimed(queue):
        agenda.bounds[slot], agenda.partners[slot], _ = _least_later(costs, sizes, slot)


def merge_table(table: CostTable, team: Team) -> Merges:
    n_rows = len(table.sizes)
    agenda, merges = Agenda.empty(n_rows), Merges.empty(n_rows - 1)
    team.run(
        lambda queue, _: _first_partners(queue, table.costs, table.sizes, agenda),
        n_rows,
        n_rows // 4 + 1,
    )
    merging.merge(table, agenda, merges)
    return merges


def merge_squares(squares: Array, method: str, team: Team) -> Merges:
    """As `merge_by_formula`, for the methods that update squared distances."""
    pairs, costs = merge_table(CostTable.of(Formula.of(method), squares), team)
    return Merges(pairs, np.sqrt(costs))


def merge_by_formula(distances: Array, method: str, team: Team) -> Merges:
    """The merges in order, with heights for costs. `distances` is overwritten."""
    if (formula := Formula.of(method)).code < _WARD:
        return merge_table(CostTable.of(formula, distances), team)
    scale = 2.0 ** -max(math.frexp(distances.max())[1], -1000)  # so that squares stay in range
    np.square(np.multiply(distances, scale, out=distances), out=distances)
    pairs, heights = merge_squares(distances, method, team)
    return Merges(pairs, heights / scale)
