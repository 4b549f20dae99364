"""A matrix in files, which is read a range of rows at a time."""

import abc
import itertools
from typing import Any

import numpy as np

from centroidal.runtime.arrays import Array


class FileRows(abc.ABC):
    """The rows of some files, end to end."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    _starts: list[int]  # of each file, and then the end

    @abc.abstractmethod
    def _read(self, number: int, first: int, out: Array) -> None:
        """Fill `out` from one file, from its row `first` on."""

    def read_into(self, first: int, out: Array) -> Array:
        """Fill `out`, which is in C order, with the rows from `first` on."""
        for number, (start, stop) in enumerate(itertools.pairwise(self._starts)):
            if (at := max(start, first)) < (end := min(stop, first + len(out))):
                self._read(number, at - start, out[at - first : end - first])
        return out

    def __getitem__(self, span: slice) -> Array:
        first, end, _ = span.indices(self.shape[0])
        return self.read_into(first, np.empty((end - first, self.shape[1]), self.dtype))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self[:]


def check_numbers(rows: Array | FileRows, title: object, may_be_empty: bool = False) -> None:
    if rows.dtype.kind not in "biuf" or len(rows.shape) != 2 or 0 in rows.shape[may_be_empty:]:
        raise ValueError(
            f"{title} must hold real numbers, as rows by features, but its shape is {rows.shape} "
            f"and its dtype {rows.dtype}."
        )
