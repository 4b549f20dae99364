"""Whether one pass suits some rows, and by which kernel."""

from typing import Any

import numpy as np

from centroidal.geometry.assign.boxes import BOX_FEATURES
from centroidal.geometry.assign.once import narrow, wide
from centroidal.geometry.assign.once.job import Job
from centroidal.geometry.columns import FLOATS, Columns
from centroidal.geometry.rows import NONE
from centroidal.geometry.values import MAX_FEATURES, MAX_ROWS
from centroidal.runtime.arena import new_arena
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.host import BYTE_DOT_LANES
from centroidal.runtime.threads import Team

_NO_OFFSETS, _NO_SUMS = np.empty(0, np.int64), np.empty(0)
_WIDE = 256
_BYTE_FEATURES = range(64, 2048)


def _suits(n_rows: int, k: int, width: int) -> bool:
    """Many centres and rows repay a packing of their own: into boxes, or 8-bit tiles."""
    by_boxes = width <= BOX_FEATURES and k >= 256 and n_rows >= 4096
    by_bytes = BYTE_DOT_LANES > 0 and width in _BYTE_FEATURES and k >= 192 and n_rows >= 2048
    is_valid = 0 < n_rows <= MAX_ROWS and 0 < width <= MAX_FEATURES and k > 0
    return is_valid and not (by_boxes or by_bytes)


def assign_once(
    X: Any, centers: Array, team: Team, weights: Array | None = None
) -> tuple[Array, float] | None:
    """The labels of unchecked rows, and given checked `weights` (or NONE) their cost.

    None where the general route must work, or give its error. `centers` are a float64 matrix.
    """
    is_array = type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOATS
    if is_array and X.flags.c_contiguous and X.flags.aligned:
        values, offsets = read_only(X), _NO_OFFSETS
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
    if not all(
        team.run(lambda queue, _: route.label(queue, job, new_arena(n_bytes)), n_items, work)
    ):
        return None
    return labels, float(sums.sum()) if sums.size else 0.0
