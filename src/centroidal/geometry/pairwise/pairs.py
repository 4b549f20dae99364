"""Tables of the distances between all pairs of one set of rows, each pair measured once.

A condensed table is in SciPy's order: (0, 1), (0, 2), ..., (1, 2), ...
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from centroidal.runtime.arrays import Array, round_up
from centroidal.runtime.jit import generic, inline, kernel
from centroidal.runtime.squares import SIDE, transpose
from centroidal.runtime.threads import Team, claimed

BAND = 64  # rows that are measured against the later rows at once

_BAND_VALUES = 2**20  # A band stays in the cache until it is read.


class Part(NamedTuple):
    """A place for the distances from some rows to the later rows. Other entries stay unwritten."""

    table: Array  # flat
    top: int  # the first row and the first column; a multiple of BAND
    bottom: int
    stride: int  # from a row to the next, or 0 if the table is condensed
    holds_costs: bool  # such as squared distances


class Pairs(Protocol):
    """Rows that are ready to be measured against each other: a named tuple, for kernels."""

    @property
    def n_rows(self) -> int: ...

    @property
    def error(self) -> float:
        """The most that a cost may be off, as a share of itself."""

    def fill(self, part: Part, team: Team) -> None: ...


@generic
def pair_cost(pairs: Any, row: int, other: int) -> Any:
    """By direct differences in float64, summed over the features in order."""
    raise NotImplementedError


def count_pairs(n_rows: Any) -> Any:
    return n_rows * (n_rows - 1) // 2


def count_rows(n_pairs: int) -> int:
    n_rows = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    if count_pairs(n_rows) != n_pairs:
        raise ValueError(
            f"A 1D X holds condensed distances, n(n - 1)/2 for n rows, which {n_pairs:,} is not. "
            "For a single feature use X.reshape(-1, 1)."
        )
    return n_rows


@inline
def row_start(n_rows: int, row: int) -> int:
    """The pair of `row` and a later row is at this position plus the later row."""
    return (row * (2 * n_rows - row - 3) >> 1) - 1


@inline
def start_in(part: Part, n_rows: int, row: int) -> int:
    """`row_start`, in any table."""
    return (row - part.top) * part.stride - part.top if part.stride else row_start(n_rows, row)


def empty_condensed(n_rows: int) -> tuple[Array, list[Array]]:
    """A table, and for each row a view of its distances to the later rows."""
    table = np.empty(count_pairs(n_rows))
    return table, np.split(table, np.arange(n_rows - 1, 0, -1).cumsum())


def condensed_table(pairs: Pairs, team: Team, of_costs: bool = False) -> Array:
    table = np.empty(count_pairs(pairs.n_rows))
    pairs.fill(Part(table, 0, pairs.n_rows, 0, of_costs), team)
    return table


def bands(pairs: Pairs, team: Team, of_costs: bool = False) -> Iterator[Part]:
    """The table from the top down. A band overwrites the last, and its stride is whole BANDs."""
    n_rows, width = pairs.n_rows, round_up(pairs.n_rows, BAND)
    table, top = np.empty(min(max(_BAND_VALUES, 2 * BAND * width), n_rows * width)), 0
    while top < n_rows:
        stride = width - top
        height = len(table) // stride
        bottom = n_rows if top + height >= n_rows else top + height // BAND * BAND
        pairs.fill(part := Part(table, top, bottom, stride, of_costs), team)
        yield part
        top = bottom


@kernel
def _mirror(queue: Array, table: Array) -> None:
    n_rows = len(table)
    for item in claimed(queue):
        top, bottom = item * BAND, min((item + 1) * BAND, n_rows)
        for left in range(0, bottom, SIDE):
            for first in range(max(top, left + SIDE), bottom, SIDE):
                source, target = left * n_rows + first, first * n_rows + left
                transpose(table, source, n_rows, table, target, n_rows, bottom - first)
        for row in range(top, bottom):
            for column in range(row - row % SIDE, row):
                table[row, column] = table[column, row]
            table[row, row] = 0


def square_table(pairs: Pairs, dtype: Any, team: Team) -> Array:
    n_rows = pairs.n_rows
    table = np.empty((n_rows, n_rows), dtype)
    pairs.fill(Part(table.ravel(), 0, n_rows, n_rows, False), team)
    team.run(lambda queue, _: _mirror(queue, table), -(-n_rows // BAND), BAND * n_rows // 2)
    return table
