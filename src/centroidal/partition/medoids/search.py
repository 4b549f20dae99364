"""From a table of distances to medoids: seed, swap, shake, and swap until nothing helps."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.partition.medoids.swaps import (
    LANES,
    Candidates,
    Medoids,
    fetch,
    keep_ranks,
    loss_of,
    offered,
    priced,
    ranks_at,
    reach_of,
    settle,
    swap,
    swap_work,
)
from centroidal.runtime.arrays import Array, read_only, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    add_product,
    load,
    load_some,
    minimum,
    splat,
    store,
    store_some,
    total,
)
from centroidal.runtime.threads import Team, claimed

_BLOCKS, _LEAST_BLOCK = 12, 256
_PASSES_BEFORE_SHAKING = 2
_SWAPS_PER_SHAKE = 8  # a typical number, for the budget
_LEAST_SHAKES = 4
_PATIENCE = 12  # After this many failed shakes in a row, and one for each medoid, stop.
_SHAKING_WORK = 16  # in the units of `swap_work`, for each cell of the table


@inline
def _draw_row(odds: Array, weights: Array, draw: float) -> Any:
    """By the odds, or if they are all zero, the first row with weight."""
    sums = splat(0.0, LANES)
    for at in range(0, len(odds), LANES):
        sums = sums + load(odds, at, LANES)
    left, start, chosen = draw * total(sums), 0, -1
    for at in range(0, len(odds), LANES):
        mass = total(load(odds, at, LANES))
        if mass > 0:
            start = at
            if left < mass:
                break
            left -= mass
    for row in range(start, len(odds)):
        if odds[row] > 0 or (weights[row] > 0 and chosen < 0):
            chosen, left = row, left - odds[row]
            if left < 0:
                break
    return chosen


@kernel
def _seed(
    table: Array, medoids: Medoids, draws: Array, free: Array, odds: Array, first: int, last: int
) -> None:
    """Fill slots as k-means++ would, by plain distance. `free` is the weight of rows not taken."""
    for slot in range(first, last):
        chosen = medoids.columns[slot] = _draw_row(odds, free, draws[slot])
        free[chosen] = 0
        fetch(table, medoids, chosen, slot)
        for at in range(0, len(odds), LANES):
            ranks = offered(medoids, at, ranks_at(medoids, at), slot)
            keep_ranks(medoids, at, ranks)
            store(odds, at, ranks[0] * load(free, at, LANES))


def seeded(table: Array, weights: Array, draws: Array, is_symmetric: bool = False) -> Medoids:
    """A distinct medoid of positive weight for each uniform draw."""
    medoids = Medoids.empty(table, weights, len(draws), is_symmetric)
    free, odds = medoids.weights.copy(), medoids.weights.copy()
    for first, last in Team.rounds(len(draws), 20 * len(table)):
        _seed(table, medoids, draws, free, odds, first, last)
    return medoids


def descend(
    table: Array, medoids: Medoids, max_iter: int, prices: Array, team: Team
) -> tuple[int, bool]:
    """FasterPAM's eager swaps, a block of candidates at a time.

    Gives the passes begun, and whether no swap is left. `prices` receives each candidate's
    latest price.
    """
    n_rows = len(table)
    bars = np.where(medoids.weights[:n_rows] > 0, 0, np.inf)
    width = max(round_up(n_rows // _BLOCKS + 1, 2 * LANES), _LEAST_BLOCK)
    limit = Team.rounds(n_rows, swap_work(n_rows, len(medoids.columns), width))[0][1]
    starts, quiet = range(0, n_rows, width), 0
    for n_iter in range(1, max_iter + 1):
        for first in starts:
            block = priced(table, first, bars[first : first + width], medoids, team)
            quiet += 1
            while made := settle(block, medoids, limit):
                quiet = 0
                if made < limit:
                    break
            prices[first : first + width] = block.lowest[: block.width]
            if quiet == len(starts):
                return n_iter, True
    return max_iter, False


class _Kept(NamedTuple):
    """The best state so far. Copying it back takes less than undoing the swaps."""

    columns: Array
    slots: Array
    distances: Array
    gains: Array
    losses: Array


@inline
def _copy(source: Array, target: Array) -> None:
    for at in range(0, source.size, LANES):
        store_some(target, at, source.size - at, load_some(source, at, source.size - at, LANES))


@inline
def _copy_state(source: _Kept, target: _Kept) -> None:
    _copy(source.columns, target.columns)
    _copy(source.slots, target.slots)
    _copy(source.distances, target.distances)
    _copy(source.gains, target.gains)
    _copy(source.losses, target.losses)


@kernel
def _shake(
    block: Candidates, medoids: Medoids, draws: Array, kept: _Kept, limit: int, failures: int
) -> int:
    """For each draw, force a swap and settle, and undo what is no better. Counts `failures`."""
    n_slots, size = len(medoids.columns), len(medoids.weights)
    state = _Kept(medoids.columns, medoids.slots, medoids.distances, block.gains, block.losses)
    for trial in range(len(draws)):
        if failures >= _PATIENCE + n_slots:
            break
        slot, lane = int(draws[trial, 0] * n_slots), int(draws[trial, 1] * block.width)
        taken = False
        for column in kept.columns:
            taken |= column == lane
        if taken:
            continue
        loss, removed = loss_of(medoids), kept.columns[slot]
        swap(block, medoids, slot, lane, np.bool_(True))
        # The removed medoid waits, or the first swap would just bring it back.
        block.gains[removed] = np.inf
        settle(block, medoids, limit)
        fetch(block.table, medoids, removed, n_slots)
        gains = splat(0.0, LANES)
        for at in range(0, size, LANES):
            changes = reach_of(medoids, n_slots, at) - load(medoids.distances, at, LANES)
            gains = add_product(gains, minimum(changes, 0.0), load(medoids.weights, at, LANES))
        block.gains[removed] = total(gains)
        settle(block, medoids, limit)
        failures = 0 if loss_of(medoids) < loss else failures + 1
        for slot in range(n_slots if failures else 0):
            if medoids.columns[slot] != kept.columns[slot]:
                fetch(block.table, medoids, kept.columns[slot], slot)
        _copy_state(kept if failures else state, state if failures else kept)
    return failures


@kernel
def _copy_columns(queue: Array, table: Array, columns: Array, out: Array) -> None:
    for row in claimed(queue):
        for at in range(len(columns)):
            out[row, at] = table[row, np.uintp(columns[at])]


def pool_size(n_rows: int, n_clusters: int) -> int:
    return min(round_up(4 * n_clusters + 64, LANES), n_rows)


def shake(
    table: Array, medoids: Medoids, prices: Array, random: np.random.RandomState, team: Team
) -> None:
    """Leave the local optimum by random swaps (Hansen and Mladenović 1997).

    Only the medoids and the best-priced candidates take part, so that a trial costs little.
    """
    n_rows, n_slots = len(table), len(medoids.columns)
    prices[medoids.weights[:n_rows] == 0] = np.nan  # It sorts last.
    prices[medoids.columns] = -np.inf
    size = min(pool_size(n_rows, n_slots), int(np.count_nonzero(medoids.weights)))
    pool = np.sort(np.argsort(prices, kind="stable")[:size])
    narrow = np.empty((n_rows, size), table.dtype)
    team.run(lambda queue, _: _copy_columns(queue, table, pool, narrow), n_rows, 4 * size)
    within = medoids._replace(columns=pool.searchsorted(medoids.columns), lines=pool)
    block = priced(read_only(narrow), 0, np.zeros(size), within, team)
    work = _SWAPS_PER_SHAKE * swap_work(n_rows, n_slots, size)
    draws = random.random_sample((max(_SHAKING_WORK * table.size // work, _LEAST_SHAKES), 2))
    state = (within.columns, within.slots, within.distances, block.gains, block.losses)
    kept, failures = _Kept(*(array.copy() for array in state)), 0
    for first, last in Team.rounds(len(draws), work):
        failures = _shake(block, within, draws[first:last], kept, 4 * _SWAPS_PER_SHAKE, failures)
    medoids.columns[:] = pool[within.columns]


def find_medoids(
    table: Array,
    weights: Array,
    n_clusters: int,
    max_iter: int,
    random: np.random.RandomState,
    team: Team,
    is_symmetric: bool = False,
) -> tuple[Array, int]:
    """The medoids' rows in rising order, and the passes made over the candidates."""
    medoids = seeded(table, weights, random.random_sample(n_clusters), is_symmetric)
    prices = np.empty(len(table))
    n_iter, settled = descend(table, medoids, min(max_iter, _PASSES_BEFORE_SHAKING), prices, team)
    if n_clusters > 1 and n_iter < max_iter:
        before = set(medoids.columns.tolist())
        shake(table, medoids, prices, random, team)
        if not settled or set(medoids.columns.tolist()) != before:
            n_iter += descend(table, medoids, max_iter - n_iter, prices, team)[0]
    return np.sort(medoids.columns), n_iter
