"""Which columns have anything to do with any other: Pearson's chi-squared test on binned values."""

import numpy as np

from centroidal.runtime.arrays import Array

_ROWS_FOR_QUARTILES = 300  # Fewer are cut in thirds.
_MOST_BINS = 1000  # of all columns together, as the work grows with their square


def _binned(column: Array) -> Array:
    n_bins = 4 if len(column) >= _ROWS_FOR_QUARTILES else 3
    cuts = np.sort(column)[len(column) * np.arange(1, n_bins) // n_bins]
    # A common value gets a bin of its own.
    bins = np.searchsorted(cuts, column, "left") + np.searchsorted(cuts, column, "right")
    _, firsts, bins, counts = np.unique(bins, True, True, True)
    is_lone = np.isin(column[firsts], cuts) & (counts * 2 * n_bins < len(column))
    return np.asarray(np.cumsum(~is_lone)[bins])


def _log_chances(statistics: Array, freedom: Array) -> Array:
    """Of so large a chi-squared, by the cube root of Wilson and Hilferty (1931)."""
    variance = 2 / (9 * freedom.clip(1))
    z = ((np.cbrt(statistics / freedom.clip(1)) - 1 + variance) / np.sqrt(variance)).clip(0)
    return np.asarray(-z * z / 2 - np.log(1 + np.sqrt(1 + np.pi / 2 * z * z) + z))


def chances_of_independence(numbers: Array, codes: Array) -> Array:
    """A p-value for each column, of numbers and then of categories, against all the others.

    It is the lesser of two: for its closest partner, allowing for their number, and for their sum.
    In a very wide table all columns count as related.
    """
    n_rows, n_columns = len(numbers), numbers.shape[1] + codes.shape[1]
    if n_columns == 1 or 4 * n_columns > _MOST_BINS:
        return np.full(n_columns, float(n_columns == 1))
    columns = [*map(_binned, numbers.T), *codes.T]
    ones = [column[:, None] == np.unique(column) for column in columns]
    n_bins = np.array([own.shape[1] for own in ones])
    shares, starts = np.hstack(ones).mean(axis=0), np.cumsum(n_bins) - n_bins
    residuals = (np.hstack(ones) - shares) / np.sqrt(shares)
    cells = np.square(residuals.T @ residuals) / n_rows
    statistics = np.add.reduceat(np.add.reduceat(cells, starts, 0), starts, 1)
    freedom = np.outer(n_bins - 1, n_bins - 1)
    statistics[np.diag_indices(n_columns)] = freedom[np.diag_indices(n_columns)] = 0
    closest = _log_chances(statistics, freedom).min(axis=1) + np.log(n_columns - 1)
    return np.asarray(np.exp(np.minimum(closest, _log_chances(statistics.sum(1), freedom.sum(1)))))
