"""Euclidean distance over the features that both rows have, scaled up to all (Dixon, 1979)."""

import numpy as np

from centroidal.geometry.metrics.registry import DISTANCES, Distance
from centroidal.geometry.rows import CHUNK, read_chunk
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import splat, total, where


@kernel
def _fill_squares(A: Array, B: Array, out: Array) -> None:
    width = A.shape[1]
    for a in range(len(A)):
        for b in range(len(B)):
            sums = missing = splat(0.0, CHUNK)
            for at in range(0, width, CHUNK):
                gaps = read_chunk(A, a, at) - read_chunk(B, b, at)
                present = gaps < np.inf
                sums += where(present, gaps * gaps, 0.0)
                missing = where(present, missing, missing + 1.0)
            out[a, b] = total(sums) / (width - total(missing)) * width


def _table(
    A: Array, B: Array, squared: bool = False, missing_values: float = np.nan, copy: bool = True
) -> Array:
    """The parameters are scikit-learn's. Rows with no feature in common give NaN."""
    A, B = (np.ascontiguousarray(np.where(missing_values == M, np.nan, M), float) for M in (A, B))
    _fill_squares(A, B, out := np.empty((len(A), len(B))))
    return out if squared else np.sqrt(out, out=out)


DISTANCES["nan_euclidean"] = Distance(_table, allows_nan=True)
