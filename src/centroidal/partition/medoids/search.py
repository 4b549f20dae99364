"""From a table of distances to medoids: seed, swap, shake, and swap until nothing helps."""

import numpy as np

from centroidal.partition.medoids.swaps import (
    LANES,
    Candidates,
    Medoids,
    loss_of,
    priced,
    settle,
    swap,
    swap_work,
)
from centroidal.runtime.arrays import Array, read_only, round_up
from centroidal.runtime.jit import kernel
from centroidal.runtime.threads import Team, claimed

_BLOCKS, _LEAST_BLOCK = 12, 256
_PASSES_BEFORE_SHAKING = 2
_SWAPS_PER_SHAKE = 8  # a typical number, for the budget
_LEAST_SHAKES = 4
_PATIENCE = 12  # After this many failed shakes in a row, and one for each medoid, stop.
_SHAKING_WORK = 16  # in the units of `swap_work`, for each cell of the table


@kernel
def _seed(
    table: Array, weights: Array, draws: Array, odds: Array, columns: Array, reach: Array, at: int
) -> None:
    """Fill a slot as k-means++ would, by plain distance. A negative odd marks a barred row."""
    mass = 0.0
    for row in range(len(odds)):
        mass += weights[row] * max(odds[row], 0.0)
    left, chosen = draws[at] * mass, -1
    for row in range(len(odds)):
        if odds[row] > 0 or (odds[row] == 0 and chosen < 0):
            chosen, left = row, left - weights[row] * odds[row]
            if left < 0:
                break
    columns[at], odds[chosen] = chosen, -1
    for row in range(len(odds)):
        reach[at, row] = table[row, chosen]
    for row in range(len(odds)):
        if odds[row] >= 0:
            odds[row] = min(odds[row], reach[at, row]) if at else reach[at, row]


def seeded(table: Array, weights: Array, draws: Array) -> Medoids:
    """A distinct medoid of positive weight for each uniform draw."""
    columns, reach = np.empty(len(draws), np.intp), np.empty((len(draws), len(table)), table.dtype)
    odds = np.where(weights > 0, 1.0, -1.0)
    for slot in range(len(draws)):
        _seed(table, weights, draws, odds, columns, reach, slot)
    return Medoids.at(columns, reach, weights)


def descend(
    table: Array, medoids: Medoids, max_iter: int, prices: Array, team: Team
) -> tuple[int, bool]:
    """FasterPAM's eager swaps, a block of candidates at a time.

    Gives the passes begun, and whether no swap is left. `prices` receives each candidate's
    latest price.
    """
    n_rows, allowed = len(table), medoids.weights > 0
    width = max(round_up(n_rows // _BLOCKS + 1, 2 * LANES), _LEAST_BLOCK)
    limit = Team.rounds(n_rows, swap_work(n_rows, len(medoids.columns), width))[0][1]
    starts, quiet = range(0, n_rows, width), 0
    for n_iter in range(1, max_iter + 1):
        for first in starts:
            block = priced(table, first, allowed[first : first + width], medoids, team)
            quiet += 1
            while made := settle(block, medoids, limit):
                quiet = 0
                if made < limit:
                    break
            prices[first : first + width] = block.lowest[: block.width]
            if quiet == len(starts):
                return n_iter, True
    return max_iter, False


@kernel
def _shake(
    block: Candidates, medoids: Medoids, draws: Array, kept: Array, limit: int, failures: int
) -> int:
    """For each draw, force a swap and settle, and undo what is no better. Counts `failures`."""
    forced, n_slots = np.bool_(True), len(kept)
    for trial in range(len(draws)):
        if failures >= _PATIENCE + n_slots:
            break
        loss = loss_of(medoids)
        for slot in range(n_slots):
            kept[slot] = medoids.columns[slot]
        slot, lane = int(draws[trial, 0] * n_slots), int(draws[trial, 1] * block.width)
        taken = False
        for column in kept:
            taken |= column == lane
        if taken:
            continue
        removed = kept[slot]
        swap(block, medoids, slot, lane, forced)
        # The removed medoid waits, or the first swap would just bring it back.
        block.gains[removed] = np.inf
        settle(block, medoids, limit)
        block.gains[removed] = 0.0
        for row in range(len(medoids.weights)):
            change = block.table[row, removed] - medoids.distances[row, 0]
            block.gains[removed] += medoids.weights[row] * min(change, 0.0)
        settle(block, medoids, limit)
        failures = 0 if loss_of(medoids) < loss else failures + 1
        if failures:
            for slot in range(n_slots):
                if medoids.columns[slot] != kept[slot]:
                    swap(block, medoids, slot, kept[slot], forced)
    return failures


@kernel
def _copy_columns(queue: Array, table: Array, columns: Array, out: Array) -> None:
    for row in claimed(queue):
        for at in range(len(columns)):
            out[row, at] = table[row, columns[at]]


def pool_size(n_rows: int, n_clusters: int) -> int:
    return min(round_up(4 * n_clusters + 64, LANES), n_rows)


def shake(
    table: Array, medoids: Medoids, prices: Array, random: np.random.RandomState, team: Team
) -> None:
    """Leave the local optimum by random swaps (Hansen and Mladenović 1997).

    Only the medoids and the best-priced candidates take part, so that a trial costs little.
    """
    n_rows, n_slots = len(table), len(medoids.columns)
    prices[medoids.weights == 0], prices[medoids.columns] = np.nan, -np.inf  # NaN sorts last.
    size = min(pool_size(n_rows, n_slots), int(np.count_nonzero(medoids.weights)))
    pool = np.sort(np.argsort(prices, kind="stable")[:size])
    narrow = np.empty((n_rows, size), table.dtype)
    team.run(lambda queue, _: _copy_columns(queue, table, pool, narrow), n_rows, 20 * size)
    within = medoids._replace(columns=pool.searchsorted(medoids.columns))
    block = priced(read_only(narrow), 0, np.ones(size, bool), within, team)
    work = _SWAPS_PER_SHAKE * swap_work(n_rows, n_slots, size)
    draws = random.random_sample((max(_SHAKING_WORK * table.size // work, _LEAST_SHAKES), 2))
    kept, failures = np.empty(n_slots, np.intp), 0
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
) -> tuple[Array, int]:
    """The medoids' rows in rising order, and the passes made over the candidates."""
    medoids, prices = seeded(table, weights, random.random_sample(n_clusters)), np.empty(len(table))
    n_iter, settled = descend(table, medoids, min(max_iter, _PASSES_BEFORE_SHAKING), prices, team)
    if n_clusters > 1 and n_iter < max_iter:
        before = set(medoids.columns)
        shake(table, medoids, prices, random, team)
        if not settled or set(medoids.columns) != before:
            n_iter += descend(table, medoids, max_iter - n_iter, prices, team)[0]
    return np.sort(medoids.columns), n_iter
