"""What the Lloyd loop asks of the rows, wherever they live."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from centroidal.geometry.rows import NONE
from centroidal.runtime.arrays import Array


class Totals(NamedTuple):
    """The outcome of one pass. Arrays have an entry for each cluster."""

    centers: Array  # the best centre for its rows; an empty cluster keeps the one it had
    weights: Array
    counts: Array  # rows of positive weight
    costs: Array  # about the centres that the pass was given
    cost: float
    moved: int  # rows whose label changed
    n_empty: int
    shift: float  # squared distance from the given centres to `centers`, summed
    variance: float  # of the rows, as a mean over the features
    cutoff: float = np.inf  # Rows that cost more are trimmed: they count nowhere above.
    means: Array = NONE  # `centers` unrounded, from running sums; good until the next pass


class Part(NamedTuple):
    """Some of one cluster's rows, which could become a cluster of their own."""

    cluster: int
    center: Array
    weight: float
    n_rows: int


class Source(Protocol):
    """Centres are float64 arrays, holding values that the rows' dtype can represent."""

    dtype: np.dtype[Any]
    has_means: bool  # whether centres are plain means

    def assign(self, centers: Array) -> Totals:
        """Give every row to its nearest centre."""

    def farthest_rows(self, count: int) -> list[Part]:
        """The weighted rows farthest from their centres, farthest first. None is on its centre."""

    def far_side(self, cluster: int, mean: Array) -> Part | None:
        """A cluster's rows beyond its mean, towards its farthest row."""


def representable(centers: Array, source: Source) -> Array:
    """The nearest values that the rows' dtype has."""
    return centers.astype(source.dtype).astype(np.float64)
