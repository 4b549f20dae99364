"""The price of swapping a medoid for a candidate, and the swap itself.

As in FasterPAM (Schubert and Rousseeuw 2021), a row's nearest and second-nearest medoids price the
removal of all k at once. Here a SIMD lane is a candidate, so `table[row, candidate]` is read along
its rows and need not be symmetric. A swap reprices only the rows that it affects (Resende and
Werneck 2007).
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array, aligned, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    load_some,
    maximum,
    minimum,
    per_cache_line,
    prefetch,
    store,
)
from centroidal.runtime.threads import Team, claimed

LANES = 16

_ROWS_AHEAD, _CELLS_AHEAD = 4, 32
_LEAST_GAIN = 1e-13  # of the loss: less may be rounding


class Medoids(NamedTuple):
    """The medoids, each in a slot, and what every row knows of them."""

    columns: Array  # each slot's column of the table
    reach: Array  # [slot, row]: a copy of that column
    slots: Array  # [row]: the nearest slot, and the second nearest
    distances: Array  # [row]: to those two
    weights: Array

    @classmethod
    def at(cls, columns: Array, reach: Array, weights: Array) -> "Medoids":
        shape = (len(weights), 2)
        medoids = cls(columns, reach, np.empty(shape, np.int32), np.empty(shape), weights)
        for first, last in Team.rounds(len(weights), 4 * len(columns)):
            _rank_rows(medoids, first, last)
        return medoids


class Candidates(NamedTuple):
    """Adjacent candidates. A swap changes the loss by `gains[lane] + losses[slot, lane]`."""

    table: Array
    first: int
    width: int
    gains: Array  # from the rows that would move to the candidate; infinite if it is barred
    losses: Array  # from the slot's other rows
    lowest: Array  # each candidate's best price, as `settle` last saw it


@inline
def _offer(medoids: Medoids, row: int, slot: int, distance: Any) -> None:
    slots, distances = medoids.slots, medoids.distances
    if distance < distances[row, 0]:
        slots[row, 1], distances[row, 1] = slots[row, 0], distances[row, 0]
        slots[row, 0], distances[row, 0] = slot, distance
    elif distance < distances[row, 1]:
        slots[row, 1], distances[row, 1] = slot, distance


@inline
def _rank(medoids: Medoids, row: int) -> None:
    medoids.slots[row, 0] = medoids.slots[row, 1] = 0
    medoids.distances[row, 0] = medoids.distances[row, 1] = np.inf
    for slot in range(len(medoids.columns)):
        _offer(medoids, row, slot, medoids.reach[slot, row])


@kernel
def _rank_rows(medoids: Medoids, first: int, last: int) -> None:
    for row in range(first, last):
        _rank(medoids, row)


@inline
def loss_of(medoids: Medoids) -> Any:
    loss = 0.0
    for row in range(len(medoids.weights)):
        loss += medoids.weights[row] * medoids.distances[row, 0]
    return loss


@inline
def _add_row(
    block: Candidates, medoids: Medoids, row: int, weight: Any, start: int, stop: int
) -> None:
    """Add a row's share to the prices of some lanes. A negative weight takes it away."""
    nearest, second = medoids.distances[row, 0], medoids.distances[row, 1]
    source = row * block.table.shape[1] + block.first
    target = medoids.slots[row, 0] * len(block.gains)
    for lane in range(start, stop, LANES):
        given = convert(load_some(block.table, source + lane, stop - lane, LANES), np.float64)
        change = minimum(given, second) - nearest
        gains, losses = load(block.gains, lane, LANES), load(block.losses, target + lane, LANES)
        store(block.gains, lane, add_product(gains, minimum(change, 0.0), weight))
        store(block.losses, target + lane, add_product(losses, maximum(change, 0.0), weight))


@kernel
def _price_strips(queue: Array, block: Candidates, medoids: Medoids, strip: int) -> None:
    n_rows, stride = block.table.shape
    for item in claimed(queue):
        start, stop = item * strip, min((item + 1) * strip, block.width)
        for row in range(n_rows):
            ahead = min(row + _ROWS_AHEAD, n_rows - 1) * stride + block.first
            for lane in range(start, stop, per_cache_line(block.table)):
                prefetch(block.table, ahead + lane)
            _add_row(block, medoids, row, medoids.weights[row], start, stop)


def priced(table: Array, first: int, allowed: Array, medoids: Medoids, team: Team) -> Candidates:
    """The candidates from column `first` on, one for each flag in `allowed`."""
    width, n_slots = len(allowed), len(medoids.columns)
    prices = aligned((n_slots + 2, round_up(width, LANES)), np.float64)
    prices[:], prices[0] = 0, np.inf
    prices[0, :width][allowed] = 0
    block = Candidates(table, first, width, prices[0], prices[2:], prices[1])
    # A lane's sum is the same in any strip, so strips may follow the number of threads.
    strip = min(round_up(-(-width // team.threads_for(len(table) * width // 2)), LANES), 1024)
    team.run(
        lambda queue, _: _price_strips(queue, block, medoids, strip),
        -(-width // strip),
        len(table) * strip // 2 + 1,
    )
    return block


@inline
def _cheapest_slot(block: Candidates, lane: int) -> int:
    best = 0
    for slot in range(1, len(block.losses)):
        if block.losses[slot, lane] < block.losses[best, lane]:
            best = slot
    return best


@inline
def _best_swap(block: Candidates, price: float) -> int:
    """The lane with the lowest price, or -1 if none is below `price`."""
    stride = len(block.gains)
    for lane in range(0, stride, LANES):
        least = load(block.losses, lane, LANES)
        for slot in range(1, len(block.losses)):
            least = minimum(least, load(block.losses, slot * stride + lane, LANES))
        store(block.lowest, lane, least + load(block.gains, lane, LANES))
    best = -1
    for lane in range(block.width):
        if block.lowest[lane] < price:
            best, price = lane, block.lowest[lane]
    return best


@kernel
def swap(block: Candidates, medoids: Medoids, slot: int, column: int, forced: np.bool_) -> bool:
    """Put a column in a slot: if `forced`, or else if that truly lowers the loss."""
    table, slots, distances = block.table, medoids.slots, medoids.distances
    n_rows, stride = table.shape
    if not forced:  # Kept prices drift, so the change is summed afresh.
        change = loss = 0.0
        for row in range(n_rows):
            prefetch(table, min(row + _CELLS_AHEAD, n_rows - 1) * stride + column)
            after = min(table[row, column], distances[row, int(slots[row, 0] == slot)])
            change += medoids.weights[row] * (after - distances[row, 0])
            loss += medoids.weights[row] * distances[row, 0]
        if change >= -_LEAST_GAIN * loss:
            return False
    medoids.columns[slot] = column
    for row in range(n_rows):
        prefetch(table, min(row + _CELLS_AHEAD, n_rows - 1) * stride + column)
        medoids.reach[slot, row] = table[row, column]
    for row in range(n_rows):
        lost_one = (slots[row, 0] == slot) | (slots[row, 1] == slot)
        if lost_one | (medoids.reach[slot, row] < distances[row, 1]):
            _add_row(block, medoids, row, -medoids.weights[row], 0, block.width)
            if lost_one:
                _rank(medoids, row)
            else:
                _offer(medoids, row, slot, medoids.reach[slot, row])
            _add_row(block, medoids, row, medoids.weights[row], 0, block.width)
    return True


@kernel
def settle(block: Candidates, medoids: Medoids, limit: int) -> int:
    """Make the block's best swap while one helps, at most `limit` times. Gives their number."""
    made, ceiling = 0, -_LEAST_GAIN * loss_of(medoids)
    while made < limit:
        lane = _best_swap(block, ceiling)
        if lane < 0:
            break
        if swap(block, medoids, _cheapest_slot(block, lane), block.first + lane, np.bool_(False)):
            made += 1
        elif made:  # The prices have drifted, and the next pass renews them.
            break
        else:
            block.gains[lane] = np.inf  # A tie, but for rounding.
    return made


def swap_work(n_rows: int, n_slots: int, width: int) -> int:
    """Cycles for one swap, which reprices the rows of about four clusters."""
    return 30 * n_rows + min(4 * n_rows // n_slots, n_rows) * width + n_slots * width // 2
