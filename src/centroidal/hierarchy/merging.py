"""The one merging loop: always the closest pair, found lazily (Müllner's generic algorithm, 2011).

Clusters sit in slots, and every pair is watched by one of its two. A slot keeps a lower bound on
the costs that it watches, and looks for its partner again only when that bound is the least of all.
Nothing assumes that heights rise. The class of `clusters` says how costs are known.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import generic, inline, kernel
from centroidal.runtime.threads import Team


class Agenda(NamedTuple):
    bounds: Array  # infinite for a slot that is empty or watches nothing
    partners: Array  # the slot that gave each bound
    winners: Array  # a tournament over the bounds: [1] is the slot with the least

    @classmethod
    def empty(cls, n_slots: int) -> "Agenda":
        partners, winners = np.zeros(n_slots, np.int64), np.zeros(2 * n_slots, np.int64)
        return cls(np.full(n_slots, np.inf), partners, winners)


class Merges(NamedTuple):
    pairs: Array  # a row from each of the two clusters
    costs: Array

    @classmethod
    def empty(cls, count: int) -> "Merges":
        return cls(np.empty((count, 2), np.int64), np.empty(count))


@inline
def hold_tournament(agenda: Agenda) -> None:
    bounds, _, winners = agenda
    for slot in range(bounds.size):
        winners[bounds.size + slot] = slot
    for node in range(bounds.size - 1, 0, -1):
        left, right = winners[np.uintp(2 * node)], winners[np.uintp(2 * node + 1)]
        winners[node] = left if bounds[np.uintp(left)] <= bounds[np.uintp(right)] else right


@inline
def set_bound(agenda: Agenda, slot: int, bound: float) -> None:
    """Arithmetic stands in for branches, which could not be predicted."""
    agenda.bounds[slot] = bound
    node = agenda.bounds.size + slot
    while node > 1:
        rival = agenda.winners[np.uintp(node ^ 1)]
        other = agenda.bounds[np.uintp(rival)]
        loses = np.int64(other < bound) | np.int64(other == bound) & node  # The left wins a tie.
        slot, bound, node = slot ^ (slot ^ rival) & -loses, min(bound, other), node >> 1
        agenda.winners[np.uintp(node)] = slot


@generic
def is_current(clusters: Any, agenda: Agenda, slot: int) -> Any:
    """Whether the slot's bound is still the cost to its partner."""
    raise NotImplementedError


@generic
def find_partner(clusters: Any, agenda: Agenda, slot: int) -> Any:
    """Make the slot current. Gives the cycles that it took."""
    raise NotImplementedError


@generic
def join(clusters: Any, agenda: Agenda, slot: int, merges: Merges, step: int) -> Any:
    """Merge the slot with its partner, and note their pair. Gives the cycles that it took."""
    raise NotImplementedError


@kernel
def _merge_some(clusters: Any, agenda: Agenda, merges: Merges, step: int, budget: int) -> int:
    hold_tournament(agenda)
    while step < merges.costs.size and budget > 0:
        slot = agenda.winners[1]
        if is_current(clusters, agenda, slot):
            merges.costs[step] = agenda.bounds[slot]
            budget -= join(clusters, agenda, slot, merges, step)
            step += 1
        else:
            budget -= find_partner(clusters, agenda, slot)
    return step


def merge(clusters: Any, agenda: Agenda, merges: Merges) -> None:
    """Fill `merges`, from an agenda whose bounds and partners are set."""
    step, (_, cycles_per_call) = 0, Team.rounds(2**28, 1)[0]
    while step < len(merges.costs):
        step = _merge_some(clusters, agenda, merges, step, cycles_per_call)
