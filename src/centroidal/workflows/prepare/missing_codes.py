"""Numbers such as 999 that stand for "no value"."""

import re

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.workspace import Workspace, blocks
from centroidal.workflows.prepare.features import in_order

# 99, 999, 9999.9, -999 and their neighbours 998, 997 and 888, as surveys use them.
_CODE = re.compile(r"-?(?:9+[789](?:\.9+)?|88+)|-[19]")
_FEWEST_CELLS = 5


def find_codes(values: Array, space: Workspace) -> tuple[float, ...]:
    """Repeated runs of nines that are twice any other value, or the only negative ones.

    -1 and -9 are ordinary enough to count only where they fill most of the column.
    """
    if not any(_looks_like_code(end.reduce(values)) for end in (np.fmin, np.fmax)):
        return ()
    ordered = in_order(values, space)
    start, stop = 0, len(ordered)
    lows: list[float] = []
    highs: list[float] = []
    while start < stop and _looks_like_code(value := float(ordered[stop - 1])) and value > 0:
        if highs and value < highs[0] / 2:
            break
        highs.append(value)
        stop = int(np.searchsorted(ordered, value))
    while start < stop and _looks_like_code(value := float(ordered[start])) and value < 0:
        lows.append(value)
        start = int(np.searchsorted(ordered, value, "right"))
    if start == stop or ordered[start] == ordered[stop - 1]:
        return ()
    least, most = float(ordered[start]), float(ordered[stop - 1])
    largest, majority = max(-least, most), len(ordered) // 2 + 1
    enough = min(_FEWEST_CELLS, majority)
    # 999 beside 199 and 399 is a price.
    are_prices = all(f"{end:g}".endswith("9") for end in (least, most)) and least > 9
    if highs and (highs[-1] < 2 * largest or len(ordered) - stop < enough or are_prices):
        highs = []
    if lows and not (
        start >= (enough if lows[-1] < -9 else majority)
        and (-lows[-1] > 2 * largest or (least >= 0 and most > 2))
    ):
        lows = []
    return (*lows, *highs[::-1])


def _looks_like_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.15g}"))


def blank_out(values: Array, codes: tuple[float, ...]) -> int:
    """Make the `codes` in `values` missing, and count them."""
    n_cells = 0
    for rows in blocks(len(values) if codes else 0):
        is_code = np.isin(values[rows], codes)
        values[rows][is_code], n_cells = np.nan, n_cells + int(is_code.sum())
    return n_cells
