"""Numbers as people say them: round, and in the column's own unit."""

import math

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.tables.units import POINT_CURRENCIES


def roundest(low: float, high: float) -> float:
    """The roundest number from `low` to `high`; of several, the one nearest their middle."""
    if low <= 0 <= high:
        return 0.0
    if not 1e-14 * max(-low, high) < (width := high - low) < 1e300 or width < 1e-300:
        return high
    power, middle = math.floor(math.log10(width)), low + width / 2
    # A step wider than the range has at most one multiple in it, and the last step has some.
    for digit, shift in ((1, 1), (5, 0), (1, 0)):
        n_steps = round(middle / (digit * 10.0 ** (power + shift)))
        if low <= (number := float(f"{n_steps * digit}e{power + shift}")) <= high:
            return number
    return high


def roundest_above(low: float, high: float) -> float:
    """The same, but more than `low`."""
    return roundest(float(np.nextafter(low, math.inf)), high)


def in_unit(number: float, unit: str | None) -> str:
    n = f"{number:z,.15g}"
    if unit in POINT_CURRENCIES:
        return f"{unit}{n}"
    spans = {
        "h": phrase("{n} hours", n=n),
        "day": phrase("{n} days", n=n),
        "month": phrase("{n} months", n=n),
        "yr": phrase("{n} years", n=n),
    }
    if unit in spans and number != 1:
        return spans[unit]
    return f"{n}{' ' * unit[0].isalpha()}{unit}" if unit else n


def with_digits(value: float, values: Array, overall: float, least_decimals: int = 0) -> str:
    """`value` to the digits that tell the clusters' `values` apart."""
    if math.isnan(value):
        return ""
    size = float(
        np.fmin(float(np.fmax.reduce(values)) - float(np.fmin.reduce(values)), abs(overall))
    )
    decimals = 2 - math.floor(math.log10(size or abs(value) or 1))
    if decimals > 9 or abs(value) >= 1e15:
        return f"{value:.10g}"
    return f"{value:z,.{max(decimals, least_decimals)}f}"
