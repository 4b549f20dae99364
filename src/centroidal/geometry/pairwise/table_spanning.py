"""Core distances and the minimum spanning tree from the table of distances, some lines at a time.

A row's line is read once, for a short list of its nearest rows and for its least distance to each
of a few cells. Borůvka's rounds live on the lists for as long as those prove any component's
shortest edge. Then the lines that may have a shorter one are read again, for the nearest row of
each of the nearest components. Where clusters lie apart, the cells show that such lines are few.

The lines of wide Euclidean rows are float32 products. They only screen: what is listed is measured.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from centroidal.geometry.pairwise.dense_pairs import dense_pairs, fill_across
from centroidal.geometry.pairwise.distances import blocks
from centroidal.geometry.pairwise.pairs import BAND
from centroidal.geometry.pairwise.precomputed import check_measured
from centroidal.geometry.pairwise.spaces import Space
from centroidal.geometry.rows import NONE, Rows, row_cost
from centroidal.geometry.trees.boruvka import NO_ONE, RESTING, Forest, span_in_rounds
from centroidal.geometry.trees.kdsearch import just_above
from centroidal.geometry.trees.neighbors import replace_farthest
from centroidal.runtime.arrays import Array, read_only, round_up, signed
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.memory import SURELY_FREE
from centroidal.runtime.simd import load, load_some, pop_lane, splat, store
from centroidal.runtime.threads import claimed

_LISTED = 16
_MOST_CELLS, _ROWS_PER_CELL = 256, 32
_LANES = 16
_FAR = np.float64(1e300)  # Beyond any distance, but still an edge.
_BLOCK_VALUES = 2**20  # A block of lines stays in the cache until it is read.


class _Lines(NamedTuple):
    table: Array
    chosen: Array  # the row of each line
    error: float  # the most that an entry may be off, as a share of itself
    underflow: float  # and how much more near zero
    exact: Rows  # what to measure, if there is an error
    has_cores: bool


class _Lists(NamedTuple):
    """A heap for each line. Its top is also a lower bound for what is not listed."""

    lengths: Array
    rows: Array


@inline
def _bound_components(lines: _Lines, line: int, groups: Array, cores: Array, tops: Array) -> None:
    """Into `tops`: more than the shortest edge to each component."""
    table, n_rows, grown = lines.table, groups.size, 1 + lines.error
    if groups[n_rows - 1] == n_rows - 1 and not lines.has_cores:  # The line says it all.
        for at in range(0, n_rows, _LANES):
            some = load_some(table, line * n_rows + at, n_rows - at, _LANES)
            store(tops, at, just_above(some * grown + lines.underflow))
        for at in range(n_rows, tops.size):
            tops[at] = np.inf
        return
    for at in range(0, tops.size, _LANES):
        store(tops, at, splat(np.inf, _LANES))
    for other in range(n_rows):
        group, length = np.uintp(groups[other]), table[np.uintp(line), other] * grown
        if length < tops[group]:
            tops[group] = min(tops[group], just_above(max(length + lines.underflow, cores[other])))


@kernel
def _list_nearest(
    queue: Array, lines: _Lines, groups: Array, cores: Array, lists: _Lists, tops: Array
) -> None:
    """A row is left out if a listed row of its component is as near."""
    (lengths, listed), n_rows, shrunk = lists, groups.size, 1 - lines.error
    for line in claimed(queue):
        row = lines.chosen[line]
        _bound_components(lines, line, groups, cores, tops)
        tops[groups[row]] = np.inf
        for at in range(0, tops.size, _LANES):
            nearer = load(tops, at, _LANES) < lengths[line, 0]
            while nearer:
                lane, nearer = pop_lane(nearer)
                if tops[at + lane] < lengths[line, 0]:
                    replace_farthest(lengths, listed, line, tops[at + lane], NO_ONE)
        for place in range(lengths.shape[1]):
            lengths[line, place] = lengths[line, 0]
        tops[groups[row]] = 0
        for at in range(0, n_rows, _LANES):
            some = load_some(lines.table, line * n_rows + at, n_rows - at, _LANES)
            if not some * shrunk < lengths[line, 0]:
                continue
            for other in range(np.uintp(at), np.uintp(min(at + _LANES, n_rows))):
                group, length = np.uintp(groups[other]), lines.table[np.uintp(line), other] * shrunk
                if length >= tops[group]:
                    continue
                if max(length, cores[other]) < min(tops[group], lengths[line, 0]):
                    if lines.error:
                        length = np.sqrt(
                            row_cost(lines.exact, row, lines.exact.values, signed(other))
                        )
                    length = max(length, cores[other])
                    if length < min(tops[group], lengths[line, 0]):
                        replace_farthest(lengths, listed, line, length, signed(other))
                        tops[group] = length


@kernel
def _bound_cells(queue: Array, lines: _Lines, cells: Array, floors: Array) -> None:
    for line in claimed(queue):
        row = np.uintp(lines.chosen[line])
        for other in range(cells.size):
            cell, length = np.uintp(cells[other]), lines.table[np.uintp(line), other]
            floors[row, cell] = min(floors[row, cell], length)


def _known(table: Array, block: Array) -> Array:
    """Where a formula has no answer, the rows are out of reach of each other."""
    unknown = ~(table < np.inf)
    return np.where(unknown, _FAR, check_measured(np.where(unknown, 0, table), block))


class TableSpanner:
    """For any space but a graph."""

    _error, _underflow, _exact = 0.0, 0.0, Rows(read_only(np.empty((0, 0))), NONE, 0.0)

    def __init__(self, space: Space) -> None:
        self._space, self._all = space, np.arange(space.n_rows)
        self._lengths = np.zeros((space.n_rows, _LISTED))
        self._listed = np.full((space.n_rows, _LISTED), NO_ONE, np.int32)
        n_cells = min(space.n_rows // _ROWS_PER_CELL + 1, _MOST_CELLS)
        self._floors = np.full((space.n_rows, n_cells), np.inf)  # from each row to each cell

    @functools.cached_property
    def _square(self) -> Array | None:
        """A formula is slow, so a small table is measured once and kept."""
        space, n_rows = self._space, len(self._all)
        if type(space) is not Space or 8 * n_rows**2 > SURELY_FREE:
            return None
        square, step = np.zeros((n_rows, n_rows)), 1 if space.distance.is_callable else BAND
        for first in range(0, n_rows - 1, step):
            block, later = self._all[first : first + step], slice(first + 1, None)
            part = np.triu(_known(space.table(block, space.targets(later)), block))
            square[first : first + step, later] += part
            square[later, first : first + step] += part.T
        return square

    def _tables(self, chosen: Array) -> Iterator[tuple[Array, Array]]:
        space = self._space
        for block in blocks(chosen, space.width):
            if self._square is not None:
                yield block, self._square[block]
            else:
                table = np.ascontiguousarray(space.table(block), np.float64)
                yield block, _known(table, block) if type(space) is Space else table

    def _lines(self, chosen: Array, has_cores: bool) -> Iterator[_Lines]:
        for block, table in self._tables(chosen):
            yield _Lines(table, block, self._error, self._underflow, self._exact, has_cores)

    def _list(self, lines: _Lines, groups: Array, cores: Array, k: int = 1) -> Array:
        """Renew the lists of these lines' rows. Gives the length to the k-th row of each."""
        shape, room = (len(lines.chosen), max(k + _LISTED // 2, _LISTED)), int(groups.max()) + 1
        lists = _Lists(np.full(shape, np.inf), np.full(shape, NO_ONE, np.int32))
        self._space.team.run(
            lambda queue, _: _list_nearest(
                queue, lines, groups, cores, lists, np.empty(round_up(room, _LANES))
            ),
            shape[0],
            2 * len(groups) + shape[1] * (500 + self._exact.n_features),
        )
        order = lists.lengths.argsort(axis=1) + shape[1] * np.arange(shape[0])[:, None]
        self._lengths[lines.chosen] = lists.lengths.take(order[:, :_LISTED])
        self._listed[lines.chosen] = lists.rows.take(order[:, :_LISTED])
        return lists.lengths.take(order[:, k - 1])

    def _divide(self) -> Array:
        """Each row's cell: the nearest of some rows drawn at random."""
        pivots = np.random.default_rng(0).choice(self._all, self._floors.shape[1], replace=False)
        cells, least = np.zeros(len(self._all), np.int32), np.full(len(self._all), np.inf)
        lines = (line for _, table in self._tables(pivots) for line in table)
        for cell, line in enumerate(lines):
            cells[line < least] = cell
            np.minimum(least, line, out=least)
        return cells

    def core_distances(self, k: int) -> Array:
        zeros, kth = np.zeros(len(self._all)), np.empty(len(self._all))
        self._cells, groups = self._divide(), self._all.astype(np.int32)

        def read(lines: _Lines) -> None:
            kth[lines.chosen] = self._list(lines, groups, zeros, max(k - 1, 1))
            self._space.team.run(
                lambda queue, _: _bound_cells(queue, lines, self._cells, self._floors),
                len(lines.chosen),
                2 * len(groups),
            )

        for lines in self._lines(self._all, False):
            read(lines)
        return np.where(kth < _FAR, kth, np.inf) if k > 1 else zeros

    def _least_foreign(self, own: Array) -> Array:
        """For each row, a lower bound on its distance to any other component."""
        owners = np.zeros(self._floors.shape[1], own.dtype)
        owners[self._cells] = own
        owners[self._cells[owners[self._cells] != own]] = NO_ONE
        least = self._floors.min(axis=1, where=owners != own[:, None], initial=np.inf)
        return np.asarray(least * (1 - self._error))

    def _consult(
        self, forest: Forest, count: int, cores: Array, floors: Array
    ) -> tuple[Array, Array]:
        """Take partners from the lists.

        Gives the rows that may have a shorter edge than their component's, and those components.
        """
        own, listed = forest.components, self._listed
        lengths = np.maximum(np.maximum(self._lengths, cores.take(listed)), cores[:, None])
        lengths[(own.take(listed) == own[:, None]) | (listed == NO_ONE)] = np.inf
        best = lengths.argmin(axis=1)
        forest.costs[:], bounds = lengths[self._all, best], np.full(count, np.inf)
        forest.partners[:] = np.where(forest.costs < np.inf, listed[self._all, best], NO_ONE)
        np.minimum.at(bounds, own, forest.costs)
        doubtful = np.maximum(self._lengths[:, -1], floors) < bounds.take(own)
        return doubtful, np.bincount(own, doubtful, count) > 0

    def span(self, cores: Array) -> tuple[Array, Array]:
        """It uses up the lists."""
        if self._listed.max() == NO_ONE:
            self.core_distances(1)
        cores = np.minimum(cores, _FAR)
        floors = cores.copy()  # under each row's edges to other components

        def find_partners(forest: Forest, count: int) -> None:
            own = forest.components
            doubtful, unproven = self._consult(forest, count, cores, floors)
            if unproven.all():
                np.maximum(floors, self._least_foreign(own), out=floors)
                # Each component's most promising row goes first, so that it rules out others.
                for is_first in (True, False):
                    asked = np.flatnonzero(doubtful & (forest.bounds.take(own) != RESTING))
                    if is_first:
                        asked = asked[floors[asked].argsort()]
                        asked = asked[np.unique(own[asked], return_index=True)[1]]
                    for lines in self._lines(asked, True):
                        self._list(lines, own, cores)
                    doubtful, unproven = self._consult(forest, count, cores, floors)
            forest.bounds[:count] = np.where(unproven, RESTING, np.inf)

        edges, lengths = span_in_rounds(len(cores), cores, find_partners)
        return edges, np.where(lengths < _FAR, lengths, np.inf)


class ProductSpanner(TableSpanner):
    """For wide Euclidean rows, or directions. Inside it, lengths are Euclidean."""

    def __init__(self, space: Space, rows: Rows) -> None:
        super().__init__(space)
        points = read_only(rows.coordinates().astype(np.float64, copy=False))
        self._rows, self._exact = rows, Rows(points, NONE, rows.magnitude)
        self._pairs = dense_pairs(self._exact, space.team, np.float32)
        self._error = self._pairs.error
        self._underflow = float(np.finfo(self._pairs.columns.dtype).tiny)

    def _tables(self, chosen: Array) -> Iterator[tuple[Array, Array]]:
        n_rows, team = len(self._all), self._space.team
        step = round_up(_BLOCK_VALUES // n_rows + 1, BAND * team.size)
        table = np.empty((min(step, len(chosen)), n_rows))
        for block in (chosen[first : first + step] for first in range(0, len(chosen), step)):
            values = read_only(self._exact.values[block])
            yield block, fill_across(self._pairs, values, table[: len(block)], team)

    def _distances(self, lengths: Array) -> Array:
        costs = lengths * lengths
        return self._rows.distances(np.where(costs > self._rows.noise, costs, 0))

    def core_distances(self, k: int) -> Array:
        return self._distances(super().core_distances(k))

    def span(self, cores: Array) -> tuple[Array, Array]:
        edges, lengths = super().span(np.sqrt(self._rows.costs(cores)))
        return edges, self._distances(lengths)
