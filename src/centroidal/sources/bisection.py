"""The side of a cluster beyond its mean, in two steps that each add up over blocks of rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Array
from centroidal.sources.source import Part

_BATCH_VALUES = 2**15


class FarSide(NamedTuple):
    sums: Array  # of the weighted offsets from the mean
    weight: float
    n_rows: int

    def plus(self, other: "FarSide") -> "FarSide":
        return FarSide(
            self.sums + other.sums, self.weight + other.weight, self.n_rows + other.n_rows
        )

    def as_part(self, cluster: int, mean: Array, rows: Rows) -> Part | None:
        if not self.n_rows:
            return None
        center = mean + self.sums / self.weight
        center = normalized(center[None])[0] if rows.by_direction else center
        return Part(cluster, center, self.weight, self.n_rows)


def _batches(rows: Rows, members: Array) -> Iterator[Array]:
    members = members[rows.all_weights(members) > 0]
    step = _BATCH_VALUES // rows.n_features + 1
    return (members[first : first + step] for first in range(0, len(members), step))


def farthest_offset(rows: Rows, members: Array, mean: Array) -> tuple[float, Array]:
    """The squared distance and the offset from the mean of the first farthest weighted member."""
    farthest, offset = 0.0, np.zeros(len(mean))
    for batch in _batches(rows, members):
        offsets = rows.points(batch) - mean
        distances = (offsets**2).sum(axis=1)
        if distances.max() > farthest:
            farthest, offset = float(distances.max()), offsets[distances.argmax()].copy()
    return farthest, offset


def side_towards(rows: Rows, members: Array, mean: Array, direction: Array) -> FarSide:
    side = FarSide(np.zeros(len(mean)), 0.0, 0)
    for batch in _batches(rows, members):
        offsets = rows.points(batch) - mean
        weights = rows.all_weights(batch) * ((offsets * direction).sum(axis=1) > 0)
        sums = (offsets * weights[:, None]).sum(axis=0)
        side = side.plus(FarSide(sums, weights.sum(), int(np.count_nonzero(weights))))
    return side
