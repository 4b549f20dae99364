"""Distances between all pairs of dense rows, blocked for registers and caches as in Goto and van de
Geijn's matrix product (2008).

Wide Euclidean rows are measured as |a|² + |b|² - 2a·b about a central origin, which takes one
operation a term. A pair whose digits would cancel is measured again, by direct differences.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.pairwise.pairs import BAND, Part, pair_cost, start_in
from centroidal.geometry.rows import CHUNK, NONE, Rows, add_gaps_fused, as_distances, read_chunk
from centroidal.runtime.arrays import Array, aligned, read_only
from centroidal.runtime.host import STRIP
from centroidal.runtime.jit import generic, inline, kernel, overrides
from centroidal.runtime.simd import (
    add_product,
    convert,
    lane_count,
    load,
    load_some,
    per_cache_line,
    pop_lane,
    prefetch_far,
    splat,
    sqrt,
    store,
    store_some,
    total,
    where,
)
from centroidal.runtime.threads import Team, claimed

WIDE = 32  # With fewer features, storing a distance takes longer than its differences.
UNDERFLOW = 1e-30  # A smaller cost may have no digits left in float32.

_LANES = STRIP // 2  # of float64
_DEPTH = 128  # features of a group of columns that stay in the first-level cache
_SPAN = 512  # columns in a queued item
_SUMS = (BAND + 1) * STRIP  # A thread's room holds a tile of sums, and then a band's rows.
_CANCELLED = 2.0**-7  # of two rows' squared lengths: a smaller cost has lost too many digits
_CANCELLED_SHOWN = 2.0**-4  # the same for float32 distances that users see
_ORIGIN_SAMPLE = 9


def error_bound(n_features: int, epsilon: float = 2.0**-24) -> float:
    """The most that a cost may be off, as a share of itself; by default in float32."""
    return (_DEPTH + 16 + n_features / _DEPTH) * epsilon / _CANCELLED


class Differences(NamedTuple):
    metric: Rows  # its class picks the arithmetic
    points: Array
    origin: Array
    columns: Array  # (groups, features, lanes): the points less the origin, a row to a lane
    squares: Array  # of their lengths
    underflow: float  # in the columns' dtype

    @property
    def n_rows(self) -> int:
        return len(self.points)

    @property
    def error(self) -> float:
        return error_bound(self.origin.size, 2.0**-24 if self.columns.itemsize == 4 else 2.0**-53)

    def fill(self, part: Part, team: Team) -> None:
        (n_rows, width), dtype = self.points.shape, self.columns.dtype
        n_bands, n_columns = -(-(part.bottom - part.top) // BAND), n_rows - part.top
        room = (_SUMS + min(BAND, n_rows + 3) * width,)
        team.run(
            lambda queue, _: _fill(queue, self, part, aligned(room, dtype)),
            n_bands * -(-n_columns // _SPAN),
            BAND * min(n_columns, _SPAN) * (self.metric.scoring_work(width) + 24) // 64,
        )


class Products(Differences):
    """For Euclidean costs."""


class Float32Products(Products):
    """With twice the lanes."""


@generic
def _zeros(pairs: Differences) -> Any:
    return convert(splat(0.0, _LANES), pairs.columns.dtype)


@overrides(_zeros, Float32Products)
def _float32_zeros(pairs: Differences) -> Any:
    return splat(np.float32(0), STRIP)


@generic
def _add_term(pairs: Differences, sums: Any, others: Any, value: Any) -> Any:
    return add_gaps_fused(pairs.metric, sums, others - value)


@overrides(_add_term, Products)
def _add_product(pairs: Differences, sums: Any, others: Any, value: Any) -> Any:
    return add_product(sums, others, value)


@generic
def _costs(pairs: Differences, row: int, column: int, room: Array, at: int) -> Any:
    """From a row to the later rows of a group, given their sums in `room`."""
    return load(room, at, _zeros(pairs))


@inline
def _from_products(
    pairs: Differences, one: tuple[Array, int, Any], column: int, wanted: Any, room: Array, at: int
) -> Any:
    """Costs from one row, given as its matrix, index and squared length, to a group of columns.

    `wanted` is the first column that counts, the share of the squares that may cancel, and whether
    to give distances.
    """
    (values, row, square), (first, share, as_roots), lanes, points = (
        one,
        wanted,
        _zeros(pairs),
        pairs.points,
    )
    both = load(pairs.squares, column, lanes) + square
    costs = add_product(both, load(room, at, lanes), -2.0)
    sound = (both * share + pairs.underflow <= costs) & (costs < np.inf)
    cancelled, costs = (lanes <= 0.0) ^ sound, sqrt(costs) if as_roots else costs
    if not cancelled:
        return costs
    store(room, at, costs)
    while cancelled:
        lane, cancelled = pop_lane(cancelled)
        if first <= column + lane < len(points):
            squares = splat(0.0, CHUNK)
            for feature in range(0, points.shape[1], CHUNK):
                gaps = read_chunk(values, row, feature) - read_chunk(points, column + lane, feature)
                squares = add_product(squares, gaps, gaps)
            room[at + lane] = np.sqrt(total(squares)) if as_roots else total(squares)
    return load(room, at, lanes)


@overrides(_costs, Products)
def _product_costs(pairs: Differences, row: int, column: int, room: Array, at: int) -> Any:
    one = (pairs.points, row, pairs.squares[np.uintp(row)])
    return _from_products(pairs, one, column, (row + 1, _CANCELLED, False), room, at)


@overrides(pair_cost, Differences)
def _pair_cost(pairs: Differences, row: int, other: int) -> Any:
    """For Euclidean costs."""
    cost = 0.0
    for feature in range(pairs.origin.size):
        gap = np.float64(pairs.points[row, feature]) - pairs.points[other, feature]
        cost += gap * gap
    return cost


@kernel
def _pack(queue: Array, pairs: Differences) -> None:
    (n_rows, width), zeros = pairs.points.shape, _zeros(pairs)
    lanes = lane_count(zeros)
    for group in claimed(queue):
        squares = convert(zeros, np.float64)
        for first in range(0, width, 16):
            last = min(first + 16, width)
            for lane in range(lanes):
                row = np.uintp(min(group * lanes + lane, n_rows - 1))
                for feature in range(np.uintp(first), np.uintp(last)):
                    centered = pairs.points[row, feature] - pairs.origin[feature]
                    pairs.columns[group, feature, lane] = centered
            for at in range(group * width + first, group * width + last):
                some = convert(load(pairs.columns, at * lanes, zeros), np.float64)
                squares = add_product(squares, some, some)
        store(pairs.squares, group * lanes, convert(squares, pairs.squares.dtype))


@inline
def _sum_tile(pairs: Differences, n_lines: int, column: int, room: Array) -> None:
    """The sums between the rows in `room`, four at a time, and a group of columns."""
    width, zeros = pairs.origin.size, _zeros(pairs)
    lanes, line_size = lane_count(zeros), per_cache_line(room)
    for start in range(0, width, _DEPTH):
        stop = min(start + _DEPTH, width)
        coming, share = column * width + stop * lanes, (stop - start) * lanes * 4 // BAND
        for line in range(0, n_lines, 4):
            for _ in range(share // line_size):  # The next block of columns, a share at a time.
                prefetch_far(pairs.columns, coming)
                coming += line_size
            a = b = c = d = zeros
            for feature in range(start, stop):
                others = load(pairs.columns, column * width + feature * lanes, zeros)
                own = _SUMS + line * width + feature
                a = _add_term(pairs, a, others, room[np.uintp(own)])
                b = _add_term(pairs, b, others, room[np.uintp(own + width)])
                c = _add_term(pairs, c, others, room[np.uintp(own + 2 * width)])
                d = _add_term(pairs, d, others, room[np.uintp(own + 3 * width)])
            for step in range(4):
                at, sums = (line + step) * lanes, (a, b, c, d)[step]
                store(room, at, sums + load(room, at, zeros) if start else sums)


@inline
def _stage(values: Array, row: int, origin: Array, room: Array, line: int) -> Any:
    """Put a row, less the origin, in a line of the room. Gives its squared length."""
    width, squares = origin.size, splat(0.0, CHUNK)
    for at in range(0, width, CHUNK):
        some = convert(
            read_chunk(values, row, at) - load_some(origin, at, width - at, CHUNK), room.dtype
        )
        store_some(room, _SUMS + line * width + at, width - at, some)
        squares = add_product(squares, convert(some, np.float64), convert(some, np.float64))
    return total(squares)


@kernel
def _fill_across(
    queue: Array, pairs: Differences, values: Array, table: Array, room: Array, squares: Array
) -> None:
    (n_rows, k), lanes = table.shape, lane_count(_zeros(pairs))
    wanted = (0, _CANCELLED_SHOWN if room.itemsize == table.itemsize == 4 else _CANCELLED, True)
    for band in claimed(queue):
        top = band * BAND
        n_lines = min(BAND, n_rows - top)
        for line in range(n_lines + 3 & -4):
            squares[line] = _stage(values, min(top + line, n_rows - 1), pairs.origin, room, line)
        for column in range(0, k, lanes):
            _sum_tile(pairs, n_lines, column, room)
            for line in range(n_lines):
                one = (values, top + line, squares[line])
                found = _from_products(pairs, one, column, wanted, room, line * lanes)
                at = (top + line) * k + column
                store_some(table, at, k - column, convert(found, table.dtype))


@kernel
def _fill(queue: Array, pairs: Differences, part: Part, room: Array) -> None:
    n_rows, lanes = len(pairs.points), lane_count(_zeros(pairs))
    n_bands = (part.bottom - part.top + BAND - 1) // BAND
    for item in claimed(queue):
        top, left = part.top + item % n_bands * BAND, part.top + item // n_bands * _SPAN
        bottom, right = min(top + BAND, part.bottom), min(left + _SPAN, n_rows)
        if top >= right:
            continue
        for line in range(bottom - top + 3 & -4):
            _stage(pairs.points, min(top + line, n_rows - 1), pairs.origin, room, line)
        for column in range(max(left, top), right, lanes):
            n_lines = min(bottom, column + lanes) - top
            _sum_tile(pairs, n_lines, column, room)
            for line in range(n_lines):
                found = _costs(pairs, top + line, column, room, line * lanes)
                found = where(found > pairs.metric.noise, found, 0.0)
                found = found if part.holds_costs else as_distances(pairs.metric, found)
                skipped = max(top + line + 1 - column, 0)
                if skipped:  # The lanes up to the diagonal would spill into the row before.
                    store(room, line * lanes, found)
                    found = load(room, line * lanes + skipped, found)
                at = start_in(part, n_rows, top + line) + column + skipped
                count = min(n_rows - column, lanes) - skipped
                store_some(part.table, at, count, convert(found, part.table.dtype))


def suits_products(rows: Rows) -> bool:
    return rows.has_dot_product_form and rows.n_features >= WIDE


def dense_pairs(rows: Rows, team: Team, dtype: Any = np.float64) -> Differences:
    """Wide rows are measured in `dtype`, if they fit. Under cosine, a row of zeros is a point."""
    points = read_only(rows.coordinates())
    n_rows, width = points.shape
    is_narrow = dtype == np.float32 and width >= WIDE and rows.fits_float32
    kind, origin = Differences, np.zeros(width)
    if suits_products(rows):
        kind = Float32Products if is_narrow else Products
        # A median is one of the values, so whole numbers stay whole and their ties exact.
        sample = np.sort(points[:: -(-n_rows // _ORIGIN_SAMPLE)], axis=0)
        origin[:] = sample[len(sample) // 2]
    lanes = STRIP if kind is Float32Products else _LANES
    columns = aligned((-(-n_rows // lanes), width, lanes), np.float32 if is_narrow else np.float64)
    squares = np.empty(len(columns) * lanes, columns.dtype)
    metric = type(rows)(NONE, *rows[1:])
    pairs = kind(metric, points, origin, columns, squares, UNDERFLOW if is_narrow else 1e-290)
    team.run(lambda queue, _: _pack(queue, pairs), len(columns), 2 * lanes * width)
    return pairs


def fill_across(pairs: Differences, values: Array, table: Array, team: Team) -> Array:
    """Fill the table with the Euclidean distances from wide rows to those of `pairs`."""
    width, dtype = values.shape[1], pairs.columns.dtype
    room = (_SUMS + min(BAND, len(values) + 3) * width,)
    team.run(
        lambda queue, _: _fill_across(
            queue, pairs, values, table, aligned(room, dtype), np.empty(BAND)
        ),
        -(-len(values) // BAND),
        pairs.columns.nbytes // 2 + BAND * width,
    )
    return table


def product_table(rows: Rows, centers: Array, team: Team) -> Array:
    """The distances from wide Euclidean rows to float64 centres, in the rows' dtype."""
    values, reach = rows.values, float(np.abs(centers).max())
    pairs = dense_pairs(Rows(read_only(centers), NONE, reach), team, values.dtype)
    return fill_across(pairs, values, np.empty((len(values), len(centers)), values.dtype), team)
