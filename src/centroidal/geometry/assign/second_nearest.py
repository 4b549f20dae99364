"""Each row's best other centre, and the price of moving a centre to a row.

These are estimates from the screen. They steer the search, which checks every outcome exactly.
Rows are by position in the tiles, and costs are in the frame's scale.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.rows import Rows, weight_of
from centroidal.geometry.screen.bounds import (
    GROUP,
    Scratch,
    Scratches,
    open_rows,
    row_sizes,
    score_group,
    score_width,
    scores_to_costs,
)
from centroidal.geometry.screen.packed_centers import PackedCenters
from centroidal.geometry.screen.tiles import LINE, TILE, Frame, Tiles
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, maximum, pop_lane, splat, store, where
from centroidal.runtime.threads import START, next_item


class Rivals(NamedTuple):
    labels: Array
    rivals: Array
    own_costs: Array
    rival_costs: Array  # after the discount


@inline
def _score_from(
    rows: Rows,
    tiles: Tiles,
    tile: int,
    frame: Frame,
    packed: PackedCenters,
    first: int,
    scratch: Scratch,
) -> int:
    """Score up to GROUP centres from `first` on, and give how many there were."""
    if first == 0:
        open_rows(rows, tiles, tile * TILE, TILE, frame, packed, scratch)
    count = min(GROUP, len(packed.exact) - first)
    for slot in range(GROUP):
        scratch.listed[slot] = first + min(slot, count - 1)
    score_group(rows, tiles, tile, frame, packed, 0, scratch)
    return count


@inline
def _estimate(
    rows: Rows,
    tiles: Tiles,
    tile: int,
    frame: Frame,
    packed: PackedCenters,
    slot: int,
    scratch: Scratch,
) -> Any:
    width = score_width(tiles, tile, frame, packed, scratch.listed[slot])
    middle = load(scratch.floors, slot * TILE, TILE) + width * 0.5
    return scores_to_costs(rows, maximum(middle + row_sizes(tiles, tile), 0.0))


@kernel
def _find_rivals(
    queue: Array,
    rows: Rows,
    frame: Frame,
    tiles: Tiles,
    packed: PackedCenters,
    discounts: Array,
    found: Rivals,
    scratch: Scratch,
) -> None:
    tile = next_item(queue, START)
    while tile >= 0:
        labels = rivals = load(found.labels, tile * TILE, TILE)
        own = least = splat(np.float32(np.inf), TILE)
        for first in range(0, len(packed.exact), GROUP):
            for slot in range(_score_from(rows, tiles, tile, frame, packed, first, scratch)):
                cost = _estimate(rows, tiles, tile, frame, packed, slot, scratch)
                foreign = labels != first + slot
                own = where(foreign, own, cost)
                cost *= discounts[first + slot]
                better = foreign & (cost < least)
                least, rivals = where(better, cost, least), where(better, first + slot, rivals)
        store(found.rivals, tile * TILE, rivals)
        store(found.own_costs, tile * TILE, own)
        store(found.rival_costs, tile * TILE, least)
        tile = next_item(queue, tile)


@kernel
def _price_newcomers(
    rows: Rows,
    frame: Frame,
    tiles: Tiles,
    packed: PackedCenters,
    found: Rivals,
    scratch: Scratch,
    span: tuple[int, int],
    gains: Array,
    refunds: Array,
) -> None:
    for tile in range(span[0], span[1]):
        second = load(found.rival_costs, tile * TILE, TILE)
        for first in range(0, len(packed.exact), GROUP):
            for slot in range(_score_from(rows, tiles, tile, frame, packed, first, scratch)):
                costs = _estimate(rows, tiles, tile, frame, packed, slot, scratch)
                store(scratch.floors, slot * TILE, costs)
                lanes, gain = costs < second, 0.0
                while lanes:
                    lane, lanes = pop_lane(lanes)
                    position = tile * TILE + lane
                    if position < rows.values.shape[0]:
                        weight = weight_of(rows, tiles.order[position])
                        cost, own = scratch.floors[slot, lane], found.own_costs[position]
                        gain += weight * max(own - cost, 0.0)
                        refund = weight * (found.rival_costs[position] - max(cost, own))
                        refunds[first + slot, found.labels[position]] += refund
                gains[first + slot] += gain


@kernel
def sum_stakes(
    rows: Rows, order: Array, found: Rivals, cost: float, running: Array, losses: Array
) -> None:
    """The rows' running share of the whole `cost`, and what dropping each centre would cost."""
    so_far = 0.0
    for position in range(running.size):
        weight, own = weight_of(rows, order[position]), found.own_costs[position]
        so_far += weight * own
        running[position] = min(so_far / cost, 1e30)
        losses[found.labels[position]] += weight * max(found.rival_costs[position] - own, 0.0)


class RivalFinder:
    """Looks past the labels of an assigner's last pass."""

    def __init__(self, assigner: Assigner) -> None:
        self._assigner, self.packing = assigner, assigner.packing
        self._scratch = Scratches(assigner.packing.rows, GROUP, max(assigner.n_centers, LINE))

    def find(self, discounts: Array) -> Rivals:
        """Each row's cheapest other centre, costs being multiplied by float32 `discounts`."""
        assigner, packing = self._assigner, self._assigner.packing
        labels = assigner.state.labels
        costs = np.empty((2, len(labels)), np.float32)
        found = Rivals(labels, np.empty_like(labels), costs[0], costs[1])
        frame, tiles, packed = packing.frame, packing.tiles, assigner.packed
        work = packing.scoring_work(assigner.n_centers) + 16 * assigner.n_centers
        packing.team.run(
            lambda queue, slot: _find_rivals(
                queue, packing.rows, frame, tiles, packed, discounts, found, self._scratch[slot]
            ),
            packing.n_tiles,
            work,
        )
        packing.work += packing.n_tiles * work
        return found

    def price(self, found: Rivals, newcomers: Array) -> tuple[Array, Array]:
        """What each of a few new centres would save, and take off the loss of each old one.

        The other centres stand still, as in FasterPAM (Schubert and Rousseeuw, 2021).
        """
        packing, count = self._assigner.packing, len(newcomers)
        rows, frame, tiles = packing.rows, packing.frame, packing.tiles
        packed = packing.empty_centers(count)
        packing.pack_centers(newcomers, packed)
        gains, refunds = np.zeros(count), np.zeros((count, self._assigner.n_centers))
        scratch = self._scratch[0]
        for span in packing.team.rounds(packing.n_tiles, 4 * packing.scoring_work(count)):
            _price_newcomers(rows, frame, tiles, packed, found, scratch, span, gains, refunds)
        packing.work += packing.n_tiles * 2 * packing.scoring_work(count)
        return gains, refunds
