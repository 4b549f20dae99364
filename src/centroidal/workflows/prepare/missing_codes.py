"""Numbers such as 999 that stand for "no value"."""

import re

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.workspace import Workspace, blocks
from centroidal.workflows.prepare.features import in_order

# 99, 999, 9999.9 and their neighbours 998 and 997, as surveys use them; also -1, -9 and -999.
_CODE = re.compile(r"-?9+[789](?:\.9+)?|-[19]")
_FEWEST_CELLS, _FAR, _TOP_RATING = 5, 5, 10


def find_codes(values: Array, space: Workspace) -> tuple[float, ...]:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if codes := _below_a_rating(values, low, high):
        return codes
    return _nines(values, space) if _looks_like_code(low) or _looks_like_code(high) else ()


def _distinct(values: Array) -> list[float]:
    found = (np.unique(values[rows]) for rows in blocks(len(values)))
    return sorted({x for some in found for x in some[~np.isnan(some)].tolist()})


def _below_a_rating(values: Array, low: float, high: float) -> tuple[float, ...]:
    """Negative whole numbers beside a rating from 1, with no 0 or -1 to join them to it."""
    if not (-100 < low < -1 and 2 <= high <= _TOP_RATING and low % 1 == high % 1 == 0):
        return ()
    for rows in blocks(len(values)):
        if np.any((values[rows] % 1 > 0) | (values[rows] == 0) | (values[rows] == -1)):
            return ()
    distinct = _distinct(values)
    is_rating = [x for x in distinct if x > 0] == [*range(1, int(high) + 1)]
    return tuple(x for x in distinct if x < 0) if is_rating else ()


def _nines(values: Array, space: Workspace) -> tuple[float, ...]:
    """Runs of nines at an end of the column that fill most of it, or lie far from the rest."""
    ordered = in_order(values, space)
    start, stop = 0, len(ordered)
    while start < stop and ordered[start] < 0 and _looks_like_code(ordered[start]):
        start = int(np.searchsorted(ordered, ordered[start], "right"))
    while start < stop and (top := ordered[stop - 1]) > ordered[-1] / 2 and _looks_like_code(top):
        stop = int(np.searchsorted(ordered, top))
    if start == stop:
        return ()
    rest, codes = ordered[start:stop], []
    largest = max(-rest[0], rest[-1])
    sample = rest[:: len(rest) // 1000 + 1]
    are_prices = rest[0] < rest[-1] and bool(np.all(sample[sample > 0] % 10 == 9))  # 199, 399, 999
    for cells in (ordered[:start], ordered[stop:] if not are_prices else rest[:0]):
        if not len(cells):
            continue
        size = np.abs(cells[[0, -1]]).min()
        # 99 may be a score, and -1 a step of a scale, unless the other values are far from it.
        stands_out = size > 100 or size > 2 * largest or (cells[0] < 0 <= rest[0] and largest > 2)
        is_most = 2 * len(cells) > len(ordered) and stands_out
        is_far = size > _FAR * largest or (cells[-1] < -9 and rest[0] >= 0)
        if is_most or (len(cells) >= _FEWEST_CELLS and size > 9 and is_far):
            codes += _distinct(cells)
    return tuple(codes)


def _looks_like_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.15g}"))


def blank_out(values: Array, codes: tuple[float, ...]) -> int:
    """Make the `codes` in `values` missing, and count them."""
    n_cells = 0
    for rows in blocks(len(values) if codes else 0):
        is_code = np.isin(values[rows], codes)
        values[rows][is_code], n_cells = np.nan, n_cells + int(is_code.sum())
    return n_cells
