"""Tables of distances, `table[row, candidate]`: from a metric, from a function, or as given."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from centroidal.geometry.pairwise.pairs import square_table
from centroidal.geometry.pairwise.precomputed import (
    check_both_halves,
    check_called,
    check_distances,
    check_square,
    rounding,
)
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import check_matrix
from centroidal.partition.medoids.search import pool_size
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team

Distance: TypeAlias = Callable[[Any, Any], float]

_SAMPLE = "Fit a sample of the rows and predict the rest"


def require_room(n_rows: int, n_clusters: int, itemsize: int, rows: Rows | None = None) -> None:
    """For a new table of this `itemsize` (0 for none), the search, and copies of any `rows`."""
    search = 16 * n_rows * n_clusters + 8 * (n_rows + n_clusters) * pool_size(n_rows, n_clusters)
    copies = 0 if rows is None else 4 * n_rows * rows.row_bytes + 32 * n_clusters * rows.n_features
    require_memory(
        n_rows * n_rows * itemsize + search + copies,
        f"k-medoids on the distances between all pairs of {n_rows:,} rows",
        f"{_SAMPLE}." if rows is None else f"{_SAMPLE}, or use KMeans with the same metric.",
    )


def pair_table(rows: Rows, n_clusters: int, team: Team) -> Array:
    single = rows.values.dtype == np.float32 and rows.magnitude * rows.n_features < 1e38
    dtype = np.dtype(np.float32 if single else np.float64)
    require_room(rows.n_rows, n_clusters, dtype.itemsize, rows)
    return read_only(square_table(rows, dtype, team))


def given_table(X: Any, n_clusters: int, team: Team) -> Array:
    shape: tuple[int, ...] = getattr(X, "shape", None) or (0,)
    if len(shape) == 2 and shape[0] == shape[1]:
        in_place = isinstance(X, np.ndarray) and X.dtype.char in "fd" and X.flags.c_contiguous
        require_room(shape[0], min(n_clusters, shape[0]), 0 if in_place else 8)
    table = check_distances(X, team)
    check_square(table.shape)
    to_first = table[:, 0] + rounding(table[:, 0].max(), table.dtype)
    if 2 * np.count_nonzero(table.diagonal() > to_first) > len(table):
        raise ValueError(
            "X looks like similarities: most rows are farther from themselves than from row 0. "
            'metric="precomputed" needs distances.'
        )
    check_both_halves(table)
    return table


def as_objects(X: Any) -> Array | None:
    """X as an array of what is not a row of numbers, such as strings or sets. Else None."""
    if hasattr(X, "toarray"):
        return None
    try:
        array = np.asarray(X)
    except ValueError:  # Sequences of different lengths.
        return np.fromiter(X, object)
    if array.ndim == 1 and array.dtype.kind in "OUS":
        return np.fromiter(X, object)
    if array.ndim == 2 and array.dtype.kind in "OUS":
        objects = np.array(X, object)
        return objects if any(isinstance(cell, str | bytes) for cell in objects.flat) else None
    return None


def check_items(X: Any, team: Team) -> Array:
    """What a distance function is given, one to a row."""
    objects = as_objects(X)
    return check_matrix(X, "X", team)[0] if objects is None else read_only(objects)


def called_table(distance: Distance, items: Array, candidates: Array) -> Array:
    """`distance(item, candidate)` for every pair: it need not be symmetric."""
    table, others = np.empty((len(items), len(candidates))), list(read_only(candidates))
    for row, item in enumerate(items):
        found = np.fromiter((float(distance(item, other)) for other in others), np.float64)
        table[row] = check_called(found, f" for row {row}")
    return read_only(table)
