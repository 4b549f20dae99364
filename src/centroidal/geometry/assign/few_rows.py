"""Labels for so few rows that checking and packing them would take longer than the distances."""

from typing import Any

import numpy as np

from centroidal.geometry.checking import EUCLIDEAN, Metric
from centroidal.geometry.columns import FLOATS
from centroidal.geometry.rows import Rows, row_cost
from centroidal.geometry.values import MAX_MAGNITUDE
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import kernel

_MOST_ROWS, _MOST_WORK = 8, 100_000
_MOST_COST = (MAX_MAGNITUDE / 4) ** 2


@kernel
def _label(values: Array, centers: Array, labels: Array) -> bool:
    unused = labels[:0]
    rows = Rows(values, unused, 0.0, unused, 2.0, 0.0)
    for row in range(len(values)):
        least = np.inf
        for center in range(len(centers)):
            cost = row_cost(rows, row, centers, center)
            if not cost < _MOST_COST:
                return False
            if cost < least:
                labels[row], least = center, cost
    return True


def _is_ready(matrix: object) -> bool:
    if type(matrix) is not np.ndarray or matrix.ndim != 2 or matrix.dtype not in FLOATS:
        return False
    flags = matrix.flags
    return flags.c_contiguous and flags.aligned and matrix.size > 0


def label_few_rows(X: Any, centers: Array, metric: Metric, cutoff: float) -> Array | None:
    """Nearest centres, or None where the general route must work or give its error."""
    if metric != EUCLIDEAN or cutoff < np.inf or not (_is_ready(X) and _is_ready(centers)):
        return None
    (n_rows, width), (n_centers, n_features) = X.shape, centers.shape
    if width != n_features or (
        n_rows > _MOST_ROWS and n_rows * n_centers * (width + 40) > _MOST_WORK
    ):
        return None
    labels = np.empty(n_rows, np.int32)
    return labels if _label(read_only(X), read_only(centers), labels) else None
