"""How a column that took no part in the clustering differs between the clusters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.workflows.explain.profile import MOST_LEVELS
from centroidal.workflows.explain.rounding import with_digits
from centroidal.workflows.explain.summaries import Clustering, Reading
from centroidal.workflows.prepare.rows import PreparedRows

_Z = 1.959963984540054  # for 95%


@dataclass(frozen=True, eq=False)
class Outcome:
    """For each cluster the rate of a value or the mean of a number, over the cells present.

    `low` and `high` are the ends of its 95% interval. `shares_of_total` say how much of the cases,
    or of the sum, each cluster holds. What cannot be known is NaN.
    """

    name: str
    column: str
    is_rate: bool
    values: Array
    low: Array
    high: Array
    overall: float
    shares_of_total: Array

    def show(self, value: float) -> str:
        if self.is_rate and not math.isnan(value):
            return f"{value:.{1 if self.overall < 0.1 else 0}%}"
        return with_digits(value, self.values, self.overall)


def _measure(
    name: str, column: str, is_rate: bool, cells: Array, read: Reading, rows: Clustering
) -> Outcome:
    means, overall, *_ = rows.means(cells, read)
    is_present = rows.space.map(lambda part: ~np.isnan(part), cells)
    masses = squares = rows.sums(is_present)
    if rows.weights is not None:
        squares = rows.sums(rows.space.map(np.multiply, is_present, rows.weights))
    n = masses**2 / np.where(squares, squares, np.nan)  # Kish's effective size
    if is_rate:  # Wilson (1927)
        middle = (means + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
        reach = _Z * np.sqrt(means * (1 - means) / n + (_Z / (2 * n)) ** 2) / (1 + _Z**2 / n)
        low, high = (middle - reach).clip(0, means), (middle + reach).clip(means, 1)
    else:
        from scipy.special import stdtrit

        gaps = rows.space.map(lambda part, own: np.square(part - means[own]), cells, rows.labels)
        freedom = np.where(n > 1, n - 1, np.nan)
        reach = stdtrit(freedom, 0.975) * np.sqrt(rows.means(gaps).values / freedom)
        low, high = means - reach, means + reach
    sums = np.where(masses, means * masses, 0)
    shares = sums / (overall * masses.sum() if overall > 0 and not (sums < 0).any() else np.nan)
    return Outcome(name, column, is_rate, means, low, high, overall, shares)


def _equals(value: float) -> Reading:
    return lambda cells: np.where(np.isnan(cells), np.nan, cells == value)


def measure_outcomes(columns: PreparedRows, rows: Clustering) -> Iterator[Outcome]:
    """Of two levels, the second is yes, or else the rarer."""
    for column, own in columns.columns.items():
        first, cells = columns.features[own[0]], columns.values[own[0]]
        if first.pair == (0, 1):
            yield _measure(column, column, True, cells, np.asarray, rows)
        elif first.pair and first.pair[1] == first.pair[0] + 1:  # codes, such as 1 and 2
            (rarer,) = {*first.pair} - {first.fill}
            yield _measure(f"{column} = {rarer:.15g}", column, True, cells, _equals(rarer), rows)
        elif first.level is None:
            yield _measure(column, column, False, cells, np.asarray, rows)
        else:
            levels = [columns.features[index] for index in own]
            codes = range(len(own))[:MOST_LEVELS] if len(own) > 2 else [1]
            for code in codes:
                yield _measure(levels[code].name, column, True, cells, _equals(code), rows)
