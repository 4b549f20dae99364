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
        return cls(np.full(n_slots, np.inf), *(np.zeros(n * n_slots, np.int64) for n in (1, 2)))


class Merges(NamedTuple):
    pairs: Array  # a row from each of the two clusters
    costs: Array

    @classmethod
    def empty(cls, count: int) -> "Merges":
        return cls(np.empty((count, 2), np.int64), np.empty(count))


@inline
def _play(agenda: Agenda, node: int) -> None:
    left, right = agenda.winners[2 * node], agenda.winners[2 * node + 1]
    agenda.winners[node] = left if agenda.bounds[left] <= agenda.bounds[right] else right


@inline
def set_bound(agenda: Agenda, slot: int, bound: float) -> None:
    agenda.bounds[slot] = bound
    node = (agenda.bounds.size + slot) >> 1
    while node:
        _play(agenda, node)
        node >>= 1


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
def _hold_tournament(agenda: Agenda) -> None:
    for slot in range(agenda.bounds.size):
        agenda.winners[agenda.bounds.size + slot] = slot
    for node in range(agenda.bounds.size - 1, 0, -1):
        _play(agenda, node)


@kernel
def _merge_some(clusters: Any, agenda: Agenda, merges: Merges, step: int, budget: int) -> int:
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
    _hold_tournament(agenda)
    step, (_, cycles_per_call) = 0, Team.rounds(2**28, 1)[0]
    while step < len(merges.costs):
        step = _merge_some(clusters, agenda, merges, step, cycles_per_call)
