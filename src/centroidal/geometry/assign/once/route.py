"""Whether one pass suits some rows, and by which kernel."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from centroidal.geometry.assign.boxes import BOX_FEATURES
from centroidal.geometry.assign.once import narrow, wide
from centroidal.geometry.assign.once.job import Job
from centroidal.geometry.columns import FLOATS, Columns
from centroidal.geometry.rows import NONE
from centroidal.geometry.values import MAX_FEATURES, MAX_ROWS
from centroidal.geometry.widening import widen
from centroidal.runtime.arena import new_arena
from centroidal.runtime.arrays import Array, aligned, read_only, round_up
from centroidal.runtime.host import BYTE_DOT_LANES
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.threads import Team

_NO_OFFSETS, _NO_SUMS = np.empty(0, np.int64), np.empty(0)
_WIDE = 256
_CACHED_VALUES = 2**18  # of narrow rows, that are widened at once for each thread
_BYTE_FEATURES = range(64, 2048)


def _suits(n_rows: int, k: int, width: int) -> bool:
    """Many centres and rows repay a packing of their own: into boxes, or 8-bit tiles."""
    by_boxes = width <= BOX_FEATURES and k >= 256 and n_rows >= 4096
    by_bytes = BYTE_DOT_LANES > 0 and width in _BYTE_FEATURES and k >= 192 and n_rows >= 2048
    is_valid = 0 < n_rows <= MAX_ROWS and 0 < width <= MAX_FEATURES and k > 0
    return is_valid and not (by_boxes or by_bytes)


def _widened(job: Job, X: Narrow, item_rows: int, team: Team) -> Iterator[Job]:
    """The job in parts, whose rows are float32 in one buffer."""
    n_rows, width = X.shape
    # Each part packs the centres anew, so it must be much the larger.
    step = round_up(team.size * max(_CACHED_VALUES // width, 16 * len(job.centers)), item_rows)
    buffer = aligned((min(step, n_rows), width), np.float32)
    for first in range(0, n_rows, step):
        span, items = slice(first, first + step), slice(first // item_rows, None)
        values = read_only(widen(X, first, buffer[: n_rows - first], team))
        yield Job(
            values, job.offsets, job.weights[span], job.centers, job.labels[span], job.sums[items]
        )


def assign_once(
    X: Any, centers: Array, team: Team, weights: Array | None = None
) -> tuple[Array, float] | None:
    """The labels of unchecked rows, and given checked `weights` (or NONE) their cost.

    None where the general route must work, or give its error. `centers` are a float64 matrix.
    """
    is_array = type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOATS
    if is_array and X.flags.c_contiguous and X.flags.aligned:
        values, offsets = read_only(X), _NO_OFFSETS
    elif isinstance(X, Narrow):
        values, offsets = NONE, _NO_OFFSETS
    elif columns := Columns.of(X):
        values, offsets = columns.first, columns.offsets
    else:
        return None
    (n_rows, width), k = X.shape, len(centers)
    if width != centers.shape[1] or not _suits(n_rows, k, width):
        return None
    route: Any = wide if width >= _WIDE else narrow
    n_items, n_bytes = -(-n_rows // route.ROWS), route.arena_bytes(k, width, offsets.size > 0)
    labels, sums = np.empty(n_rows, np.int32), _NO_SUMS if weights is None else np.empty(n_items)
    job = Job(
        values, offsets, NONE if weights is None else weights, read_only(centers), labels, sums
    )
    work = route.ROWS * (k + 32) * (width + 4) // 32

    def label(part: Job) -> bool:
        count = -(-len(part.labels) // route.ROWS)
        return all(
            team.run(lambda queue, _: route.label(queue, part, new_arena(n_bytes)), count, work)
        )

    if not all(map(label, _widened(job, X, route.ROWS, team) if isinstance(X, Narrow) else [job])):
        return None
    return labels, float(sums.sum()) if sums.size else 0.0
