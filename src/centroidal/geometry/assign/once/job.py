"""What the one-pass kernels share: their unchecked input, and a frame from the centres alone."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.columns import read_rows
from centroidal.geometry.rows import CHUNK, Rows, read_chunk, row_cost
from centroidal.geometry.screen.tiles import Frame, make_frame
from centroidal.geometry.values import MAX_MAGNITUDE
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import absolute, largest, maximum, splat

UNUSED: Any = 0
MOST_SIZE = 2.0**100  # A larger squared length within the frame, or NaN, ends the pass.

_MOST_REACH = MAX_MAGNITUDE * 2.0**-24  # Then all that is within MOST_SIZE is within the limit.
_make_frame = inline(make_frame)


class Job(NamedTuple):
    values: Array  # the rows, or with `offsets` their first column
    offsets: Array  # from that to each column
    weights: Array
    centers: Array
    labels: Array
    sums: Array  # the weighted cost of each queued item, if it is wanted


@inline
def frame_about(centers: Array, terms: int) -> Frame:
    """About one of the closest two of three centres, so that no outlier drags it off."""
    k, width = centers.shape
    as_rows = Rows(centers, UNUSED, 0.0, UNUSED, 2.0, 0.0)
    origin, least, peak = 0, np.inf, splat(0.0, CHUNK)
    for third in range(3):
        center, other = third * k // 3, (third + 1) % 3 * k // 3
        cost = row_cost(as_rows, center, centers, other)
        origin, least = center if cost < least else origin, min(cost, least)
        for at in range(0, width, CHUNK):
            peak = maximum(peak, absolute(read_chunk(centers, center, at)))
    return _make_frame(centers[origin : origin + 1], min(largest(peak), _MOST_REACH), terms)


@inline
def rows_from(job: Job, first: int, count: int, block: Array) -> Rows:
    """Columns are read into `block`. Other rows run on past `count`, so reads may too."""
    if job.offsets.size:
        read_rows(job.values, job.offsets, first, count, block, 0)
    values = block if job.offsets.size else job.values[first:]
    return Rows(values, job.weights[first:], 0.0, job.weights[:0], 2.0, 0.0)
