"""How alike two groupings of the same rows are. Labels count from 0."""

import numpy as np

from centroidal.runtime.arrays import Array


def overlaps(first: Array, second: Array) -> Array:
    """The rows that each cluster of the first shares with each of the second."""
    height, width = int(first.max()) + 1, int(second.max()) + 1
    cells = first.astype(np.intp) * width + second
    return np.bincount(cells, minlength=height * width).reshape(height, width)


def adjusted_rand_index(first: Array, second: Array) -> float:
    """1 for the same grouping, and about 0 for unrelated ones (Hubert and Arabie, 1985)."""
    table = overlaps(first, second).astype(np.float64)
    both, ours, theirs, every = (
        float(np.sum(sizes * (sizes - 1)))
        for sizes in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    expected, most = ours * theirs / (every or 1), (ours + theirs) / 2
    return (both - expected) / (most - expected) if most > expected else 1.0
