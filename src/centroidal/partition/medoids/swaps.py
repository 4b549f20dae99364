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
    largest,
    load,
    load_some,
    maximum,
    minimum,
    per_cache_line,
    pop_lane,
    prefetch,
    smallest,
    splat,
    store,
    total,
    where,
)
from centroidal.runtime.threads import Team, claimed

LANES = 16

_ALL_LANES = (1 << LANES) - 1
_ROWS_AHEAD, _CELLS_AHEAD = 4, 32
_LEAST_GAIN = 1e-13  # of the loss: less may be rounding


class Medoids(NamedTuple):
    """The medoids, each in a slot, and what every row knows of them. Rows come in whole LANES."""

    columns: Array  # each slot's column of the table
    reach: Array  # [slot, row]: a copy of that column; a last line holds a candidate's
    slots: Array  # [0, row]: the nearest slot, and [1, row] the second nearest
    distances: Array  # to those two
    weights: Array
    mirror: Array  # a symmetric table, whose rows are quicker to read than columns; else empty
    lines: Array  # each column's row of `mirror`

    @classmethod
    def empty(cls, table: Array, weights: Array, n_slots: int, is_symmetric: bool) -> "Medoids":
        size = round_up(len(table), LANES)
        distances, padded = np.full((2, size), np.inf), np.zeros(size)
        padded[: len(table)] = weights
        return cls(
            np.empty(n_slots, np.intp),
            np.zeros((n_slots + 1, size), table.dtype),
            np.zeros((2, size), np.int32),
            distances,
            padded,
            table if is_symmetric else table[:0],
            np.arange(len(table)),
        )


class Candidates(NamedTuple):
    """Adjacent candidates. A swap changes the loss by `gains[lane] + losses[slot, lane]`."""

    table: Array
    first: int
    width: int
    gains: Array  # from the rows that would move to the candidate; infinite if it is barred
    losses: Array  # from the slot's other rows
    lowest: Array  # each candidate's best price, as `settle` last saw it


Ranks = tuple[Any, Any, Any, Any]  # of LANES rows: two distances, then their two slots


@inline
def fetch(table: Array, medoids: Medoids, column: int, slot: int) -> None:
    """Copy a column into a line of `reach`."""
    n_rows, stride = table.shape
    if medoids.mirror.size:
        source, target = medoids.lines[column] * n_rows, slot * len(medoids.weights)
        for at in range(0, n_rows, LANES):
            some = load_some(medoids.mirror, source + at, n_rows - at, LANES)
            store(medoids.reach, target + at, some)
        return
    for row in range(n_rows):
        prefetch(table, min(row + _CELLS_AHEAD, n_rows - 1) * stride + column)
        medoids.reach[slot, row] = table[row, column]


@inline
def reach_of(medoids: Medoids, slot: int, at: int) -> Any:
    return convert(load(medoids.reach, slot * len(medoids.weights) + at, LANES), np.float64)


@inline
def ranks_at(medoids: Medoids, at: int) -> Ranks:
    distances, slots, below = medoids.distances, medoids.slots, len(medoids.weights) + at
    nearest, second = load(distances, at, LANES), load(distances, below, LANES)
    return nearest, second, load(slots, at, LANES), load(slots, below, LANES)


@inline
def keep_ranks(medoids: Medoids, at: int, ranks: Ranks) -> None:
    store(medoids.distances, at, ranks[0])
    store(medoids.distances, len(medoids.weights) + at, ranks[1])
    store(medoids.slots, at, ranks[2])
    store(medoids.slots, len(medoids.weights) + at, ranks[3])


@inline
def offered(medoids: Medoids, at: int, ranks: Ranks, slot: int) -> Ranks:
    (nearest, second, first_slot, second_slot), given = ranks, reach_of(medoids, slot, at)
    return (
        minimum(given, nearest),
        minimum(maximum(given, nearest), second),
        where(given < nearest, slot, first_slot),
        where(given < nearest, first_slot, where(given < second, slot, second_slot)),
    )


@inline
def loss_of(medoids: Medoids) -> Any:
    loss = splat(0.0, LANES)
    for at in range(0, len(medoids.weights), LANES):
        weights = load(medoids.weights, at, LANES)
        loss = add_product(loss, load(medoids.distances, at, LANES), weights)
    return total(loss)


@inline
def _given(block: Candidates, row: int, lane: int) -> Any:
    at = row * block.table.shape[1] + block.first + lane
    return convert(load_some(block.table, at, block.width - lane, LANES), np.float64)


@inline
def _add(prices: Array, at: int, changes: Any, weight: float) -> None:
    store(prices, at, add_product(load(prices, at, LANES), changes, weight))


@inline
def _reprice(
    block: Candidates, medoids: Medoids, row: int, nearest: float, second: float, slot: int
) -> None:
    """Replace a row's share of the prices by that for its new distances and nearest slot."""
    was_nearest, was_second = medoids.distances[0, row], medoids.distances[1, row]
    source, target = medoids.slots[0, row] * len(block.gains), slot * len(block.gains)
    weight = medoids.weights[row]
    if source == target and nearest == was_nearest:
        for lane in range(0, block.width, LANES):
            given = maximum(_given(block, row, lane), nearest)
            changes = minimum(given, second) - minimum(given, was_second)
            _add(block.losses, target + lane, changes, weight)
        return
    for lane in range(0, block.width, LANES):
        given = _given(block, row, lane)
        old, new = minimum(given, was_second) - was_nearest, minimum(given, second) - nearest
        _add(block.gains, lane, minimum(new, 0.0) - minimum(old, 0.0), weight)
        _add(block.losses, source + lane, maximum(old, 0.0), -weight)
        _add(block.losses, target + lane, maximum(new, 0.0), weight)


@kernel
def _price_strips(queue: Array, block: Candidates, medoids: Medoids, strip: int) -> None:
    n_rows, stride = block.table.shape
    for item in claimed(queue):
        start, stop = item * strip, min((item + 1) * strip, block.width)
        for row in range(n_rows):
            ahead = min(row + _ROWS_AHEAD, n_rows - 1) * stride + block.first
            nearest, second = medoids.distances[0, row], medoids.distances[1, row]
            weight, target = medoids.weights[row], medoids.slots[0, row] * len(block.gains)
            for lane in range(start, stop, LANES):
                for step in range(0, LANES, per_cache_line(block.table)):
                    prefetch(block.table, ahead + lane + step)
                changes = minimum(_given(block, row, lane), second) - nearest
                _add(block.gains, lane, minimum(changes, 0.0), weight)
                _add(block.losses, target + lane, maximum(changes, 0.0), weight)


def priced(table: Array, first: int, bars: Array, medoids: Medoids, team: Team) -> Candidates:
    """The candidates from column `first` on, one for each of `bars`: infinite to bar it, or 0."""
    width, n_slots = len(bars), len(medoids.columns)
    prices = aligned((n_slots + 2, round_up(width, LANES)), np.float64)
    prices.fill(0)
    prices[0, :width], prices[0, width:] = bars, np.inf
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
    stride, best = len(block.gains), -1
    for lane in range(0, stride, LANES):
        least = load(block.losses, lane, LANES)
        for slot in range(1, len(block.losses)):
            least = minimum(least, load(block.losses, slot * stride + lane, LANES))
        least += load(block.gains, lane, LANES)
        store(block.lowest, lane, least)
        if least < price:
            price = smallest(least)
            best = lane + pop_lane(least <= price)[0]
    return best


@inline
def _helps(medoids: Medoids, slot: int) -> Any:
    """Whether the fetched candidate would lower the loss in this slot. Kept prices drift."""
    change = splat(0.0, LANES)
    for at in range(0, len(medoids.weights), LANES):
        nearest, second, first_slot, _ = ranks_at(medoids, at)
        others = where(first_slot != slot, nearest, second)
        after = minimum(reach_of(medoids, len(medoids.columns), at), others)
        change = add_product(change, after - nearest, load(medoids.weights, at, LANES))
    return total(change) < -_LEAST_GAIN * loss_of(medoids)


@inline
def _lane(lanes: Any, lane: int) -> Any:
    return largest(where(1 << lane, lanes, 0))


@kernel
def swap(block: Candidates, medoids: Medoids, slot: int, column: int, forced: np.bool_) -> bool:
    """Put a column in a slot: if `forced`, or else if that truly lowers the loss."""
    n_slots, size = len(medoids.columns), len(medoids.weights)
    fetch(block.table, medoids, column, n_slots)
    if not (forced or _helps(medoids, slot)):
        return False
    medoids.columns[slot] = column
    for at in range(0, size, LANES):
        store(medoids.reach, slot * size + at, load(medoids.reach, n_slots * size + at, LANES))
        old = ranks_at(medoids, at)
        if (old[2] != slot) & (old[3] != slot) == _ALL_LANES:
            new = offered(medoids, at, old, slot)
        else:
            far, first = splat(np.inf, LANES), splat(np.int32(0), LANES)
            new = far, far, first, first
            for other in range(n_slots):
                new = offered(medoids, at, new, other)
        changed = (new[0] != old[0]) | (new[1] != old[1]) | (new[2] != old[2])
        changed &= load(medoids.weights, at, LANES) > 0.0
        while changed:
            lane, changed = pop_lane(changed)
            nearest, second, own = _lane(new[0], lane), _lane(new[1], lane), _lane(new[2], lane)
            _reprice(block, medoids, at + lane, nearest, second, own)
        keep_ranks(medoids, at, new)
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
