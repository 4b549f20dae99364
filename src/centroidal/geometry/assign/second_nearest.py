"""Each row's second nearest centre, and the price of moving a centre to a row.

These are estimates from the screen. They steer the search, which checks every outcome exactly.
Rows are by position in the tiles, and costs are in the frame's scale.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.rows import Rows, weight_of
from centroidal.geometry.screen.bounds import (
    GROUP,
    Scratches,
    Screen,
    open_rows,
    row_sizes,
    score_group,
    score_width,
    scores_to_costs,
)
from centroidal.geometry.screen.packed_centers import CenterSet
from centroidal.geometry.screen.tiles import LINE, TILE
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, maximum, pop_lane, splat, store, where
from centroidal.runtime.threads import claimed


class SecondNearest(NamedTuple):
    labels: Array
    seconds: Array
    own_costs: Array
    second_costs: Array  # after the discount


@inline
def _score_from(screen: Screen, tile: int, first: int) -> int:
    """Score up to GROUP centres from `first` on, and give how many there were."""
    if first == 0:
        open_rows(screen.rows, screen, tile * TILE, TILE)
    count = min(GROUP, len(screen.packed.exact) - first)
    for slot in range(GROUP):
        screen.scratch.listed[slot] = first + min(slot, count - 1)
    score_group(screen, tile, 0)
    return count


@inline
def _estimate(screen: Screen, tile: int, slot: int) -> Any:
    rows, tiles, scratch = screen.rows, screen.tiles, screen.scratch
    width = score_width(screen, tile, scratch.listed[slot])
    middle = load(scratch.floors, slot * TILE, TILE) + width * 0.5
    return scores_to_costs(rows, maximum(middle + row_sizes(tiles, tile), 0.0))


@kernel
def _find_seconds(queue: Array, screen: Screen, discounts: Array, found: SecondNearest) -> None:
    for tile in claimed(queue):
        labels = seconds = load(found.labels, tile * TILE, TILE)
        own = least = splat(np.float32(np.inf), TILE)
        for first in range(0, len(screen.packed.exact), GROUP):
            for slot in range(_score_from(screen, tile, first)):
                cost = _estimate(screen, tile, slot)
                foreign = labels != first + slot
                own = where(foreign, own, cost)
                cost *= discounts[first + slot]
                better = foreign & (cost < least)
                least, seconds = where(better, cost, least), where(better, first + slot, seconds)
        store(found.seconds, tile * TILE, seconds)
        store(found.own_costs, tile * TILE, own)
        store(found.second_costs, tile * TILE, least)


@kernel
def _price_newcomers(
    screen: Screen, found: SecondNearest, span: tuple[int, int], gains: Array, refunds: Array
) -> None:
    rows, _, tiles, packed, scratch = screen
    for tile in range(span[0], span[1]):
        second = load(found.second_costs, tile * TILE, TILE)
        for first in range(0, len(packed.exact), GROUP):
            for slot in range(_score_from(screen, tile, first)):
                costs = _estimate(screen, tile, slot)
                store(scratch.floors, slot * TILE, costs)
                lanes, gain = costs < second, 0.0
                while lanes:
                    lane, lanes = pop_lane(lanes)
                    position = tile * TILE + lane
                    if position < rows.values.shape[0]:
                        weight = weight_of(rows, tiles.order[position])
                        cost, own = scratch.floors[slot, lane], found.own_costs[position]
                        gain += weight * max(own - cost, 0.0)
                        refund = weight * (found.second_costs[position] - max(cost, own))
                        refunds[first + slot, found.labels[position]] += refund
                gains[first + slot] += gain


@kernel
def sum_costs(
    rows: Rows, order: Array, found: SecondNearest, cost: float, running: Array, losses: Array
) -> None:
    """The rows' running share of the whole `cost`, and what dropping each centre would cost."""
    so_far = 0.0
    for position in range(running.size):
        weight, own = weight_of(rows, order[position]), found.own_costs[position]
        so_far += weight * own
        running[position] = min(so_far / cost, 1e30)
        losses[found.labels[position]] += weight * max(found.second_costs[position] - own, 0.0)


class SecondNearestFinder:
    """Looks past the labels of an assigner's last pass."""

    def __init__(self, assigner: Assigner) -> None:
        self._assigner, self.packing = assigner, assigner.packing
        self._scratch = Scratches(assigner.packing, GROUP, max(assigner.n_centers, LINE))
        self._newcomers: dict[tuple[int, bool], CenterSet] = {}  # the last set, to use again

    def find(self, discounts: Array) -> SecondNearest:
        """Each row's cheapest other centre, costs being multiplied by float32 `discounts`."""
        assigner, packing = self._assigner, self.packing
        labels = assigner.state.labels
        costs = np.empty((2, len(labels)), np.float32)
        found = SecondNearest(labels, np.empty_like(labels), costs[0], costs[1])
        screen = partial(self._scratch.screen, assigner.packed)
        work = packing.scoring_work(assigner.n_centers) + 16 * assigner.n_centers
        packing.team.run(
            lambda queue, slot: _find_seconds(queue, screen(slot), discounts, found),
            packing.n_tiles,
            work,
        )
        packing.work += packing.n_tiles * work
        return found

    def price(self, found: SecondNearest, newcomers: Array) -> tuple[Array, Array]:
        """What each of a few new centres would save, and take off the loss of each old one.

        The other centres stand still, as in FasterPAM (Schubert and Rousseeuw, 2021).
        """
        packing, count = self.packing, len(newcomers)
        if (kind := (count, packing.in_bytes)) not in self._newcomers:
            self._newcomers = {kind: CenterSet(packing, count)}
        centers = self._newcomers[kind]
        centers.move_to(newcomers)
        gains, refunds = np.zeros(count), np.zeros((count, self._assigner.n_centers))
        screen = self._scratch.screen(centers.packed, 0)
        for span in packing.team.rounds(packing.n_tiles, 4 * packing.scoring_work(count)):
            _price_newcomers(screen, found, span, gains, refunds)
        packing.work += packing.n_tiles * 2 * packing.scoring_work(count)
        return gains, refunds
