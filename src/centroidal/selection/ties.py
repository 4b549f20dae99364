"""Columns of whole numbers, answers and categories, whose gaps are no sign of groups."""

from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array

_COMMON = 0.1  # of the rows


class Ties(NamedTuple):
    """Arrays over the columns."""

    steps: Array  # the wider gap beside the commonest value, if several rows share that
    spans: Array  # the range, where a tenth of the rows share one value; otherwise zero
    shares: Array  # of the rows that have the commonest value, if several do
    usual_steps: Array  # the median gap between values


def find_ties(numbers: Array) -> Ties:
    ties = Ties(*np.zeros((4, numbers.shape[1])))
    for column, ordered in enumerate(np.sort(numbers.T)):
        ends = np.flatnonzero(differences := np.diff(ordered))
        gaps, counts = differences[ends], np.diff(np.r_[-1, ends, len(differences)])
        if not len(gaps):
            continue
        ties.usual_steps[column], commonest = np.median(gaps), int(counts.argmax())
        if counts[commonest] > 2:
            ties.steps[column] = gaps[max(commonest - 1, 0) : commonest + 1].max()
            ties.shares[column] = counts[commonest] / len(ordered)
            ties.spans[column] = gaps.sum() * (ties.shares[column] >= _COMMON)
    return ties


def is_list_of_places(values: Array) -> bool:
    """Whether a column has a few unevenly spaced values, each repeated, and so is no scale."""
    places, counts = np.unique(values, return_counts=True)
    gaps = np.diff(places)
    return bool(counts.min() > 2 and 1 < len(gaps) < 1 / _COMMON and np.ptp(gaps) > gaps.min() / 10)
