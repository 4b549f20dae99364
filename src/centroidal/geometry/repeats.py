"""Equal rows merged into one that has their weight, as with the colours of a picture."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, Rows, read_chunk, read_value, weight_of
from centroidal.runtime.arrays import Allocate, Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import prefetch
from centroidal.runtime.threads import Team, claimed

_LEAST_ROWS = 2**15
_MOST_DISTINCT = 2**18  # A larger hash table leaves the cache, and costs more than it saves.
_PROBED_SHARE, _LEAST_PROBED = 64, 512
_AHEAD, _BLOCK = 16, 1024  # rows
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio (Knuth)


class Distinct(NamedTuple):
    firsts: Array  # the row where each first occurs
    weights: Array
    numbers: Array  # which of them each row equals


@kernel
def _hash_rows(queue: Array, rows: Rows, step: int, keys: Array) -> None:
    for block in claimed(queue):
        for at in range(block * _BLOCK, min((block + 1) * _BLOCK, keys.size)):
            key = np.uint64(0)
            for feature in range(rows.values.shape[1]):
                key ^= np.float64(read_value(rows.values, at * step, feature)).view(np.uint64)
                key = (key ^ key >> np.uint64(32)) * _MIXER
            keys[at] = key >> np.uint64(33)


@inline
def _differ(values: Any, one: int, other: int) -> Any:
    lanes = 0
    for at in range(0, values.shape[1], CHUNK):
        lanes |= read_chunk(values, one, at) != read_chunk(values, other, at)
    return lanes != 0


@kernel
def _number_rows(rows: Rows, step: int, table: Array, found: Distinct) -> int:
    """Turn keys into numbers, by linear probing. Gives their count, or 0 if there is no room."""
    values, numbers, last, count = rows.values, found.numbers, table.size - 1, 0
    for at in range(numbers.size):
        prefetch(table, numbers[np.uintp(min(at + _AHEAD, numbers.size - 1))] & last)
        slot = np.uintp(numbers[at] & last)
        number = table[slot]
        while number >= 0 and _differ(values, found.firsts[np.uintp(number)], at * step):
            slot = np.uintp(np.intp(slot) + 1 & last)
            number = table[slot]
        if number < 0:
            if count == found.firsts.size:
                return 0
            number = np.int32(count)
            table[slot], found.firsts[count], count = number, at * step, count + 1
        numbers[at] = number
    for at in range(numbers.size):
        found.weights[np.uintp(numbers[at])] += weight_of(rows, at * step)
    return count


def distinct_rows(
    rows: Rows, step: int, most: int, team: Team, allocate: Allocate
) -> Distinct | None:
    """Among every `step`th row. None if there are more than `most`."""
    table = np.full(1 << (3 * most // 2).bit_length(), -1, np.int32)
    numbers = allocate((-(-rows.n_rows // step),), np.int32)
    n_blocks, work = -(-numbers.size // _BLOCK), 4 * _BLOCK * rows.n_features
    team.run(lambda queue, _: _hash_rows(queue, rows, step, numbers), n_blocks, work)
    found = Distinct(np.empty(most, np.int32), np.zeros(most), numbers)
    count = _number_rows(rows, step, table, found)
    return Distinct(found.firsts[:count], found.weights[:count], numbers) if count else None


def suits_merging(rows: Rows) -> bool:
    """Whether it would soon repay its time, should the rows repeat."""
    return rows.is_plain and rows.n_features <= CHUNK and rows.n_rows >= _LEAST_ROWS


def find_repeats(rows: Rows, least: int, team: Team, allocate: Allocate) -> Distinct | None:
    """Among dense rows. None unless the distinct ones are at most half, and at least `least`."""
    rows, n_rows = Rows(rows.values, rows.weights, rows.magnitude), rows.n_rows
    step = min(n_rows // _LEAST_PROBED + 1, _PROBED_SHARE)
    # A sample has far fewer repeats than all the rows have, so one in twenty is enough.
    if not distinct_rows(rows, step, n_rows // step * 19 // 20, team, allocate):
        return None
    found = distinct_rows(rows, 1, min(n_rows // 2, _MOST_DISTINCT), team, allocate)
    return found if found and np.count_nonzero(found.weights) >= least else None
