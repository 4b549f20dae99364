"""Tables of distances, `table[row, candidate]`: from a metric, from a function, or as given."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from centroidal.geometry.distances import distance_table
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import MAX_MAGNITUDE, as_floats, check_matrix
from centroidal.partition.medoids.search import pool_size
from centroidal.partition.medoids.sparse_pairs import sparse_pair_table
from centroidal.partition.medoids.wide_pairs import is_wide, wide_pair_table
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import kernel
from centroidal.runtime.memory import require_memory
from centroidal.runtime.simd import convert, load_some
from centroidal.runtime.threads import START, Team, next_item

Distance: TypeAlias = Callable[[Any, Any], float]

_LANES = 32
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
    if rows.is_sparse:
        return read_only(sparse_pair_table(rows, dtype, team))
    if is_wide(rows, dtype):
        return read_only(wide_pair_table(rows, dtype, team))
    return read_only(distance_table(rows, rows.values.astype(np.float64), team, dtype))


@kernel
def _in_range(queue: Array, table: Array) -> bool:
    width, every, row = table.shape[1], (1 << _LANES) - 1, next_item(queue, START)
    fine = every
    while row >= 0:
        for at in range(0, width, _LANES):
            some = convert(load_some(table, row * width + at, width - at, _LANES), np.float64)
            fine &= (some <= MAX_MAGNITUDE) & ~(some < 0.0)
        row = next_item(queue, row)
    return fine == every


def check_distances(given: Any, name: str, team: Team) -> Array:
    """A read-only matrix of finite distances, none negative."""
    table = read_only(as_floats(given, name))
    if table.ndim == 2 and table.size:
        verdicts = team.run(lambda queue, _: _in_range(queue, table), len(table), table.shape[1])
        if all(verdicts):
            return table
    check_matrix(table, name, team)  # It names every other fault.
    row, column = divmod(int(table.argmin()), table.shape[1])
    raise ValueError(
        f"Negative values in data: {name} has {table[row, column]:.3g} at row {row}, "
        f"column {column}. A distance must be zero or more."
    )


def given_table(X: Any, n_clusters: int, team: Team) -> Array:
    shape: tuple[int, ...] = getattr(X, "shape", None) or (0,)
    if len(shape) == 2 and shape[0] == shape[1]:
        in_place = isinstance(X, np.ndarray) and X.dtype.char in "fd" and X.flags.c_contiguous
        require_room(shape[0], min(n_clusters, shape[0]), 0 if in_place else 8)
    table = check_distances(X, "X", team)
    if table.shape[0] != table.shape[1]:
        raise ValueError(
            f'With metric="precomputed", X must be a square matrix; its shape is {table.shape}.'
        )
    if 2 * np.count_nonzero(table.diagonal() > table[:, 0]) > len(table):
        raise ValueError(
            "X looks like similarities: most rows are farther from themselves than from row 0. "
            'metric="precomputed" needs distances.'
        )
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
        table[row] = np.fromiter((float(distance(item, other)) for other in others), np.float64)
        if not 0 <= table[row].min() <= table[row].max() <= MAX_MAGNITUDE:
            value = table[row][~((table[row] >= 0) & (table[row] <= MAX_MAGNITUDE))][0]
            raise ValueError(
                f"metric gave {value} for row {row}. Distances must be 0 to {MAX_MAGNITUDE:g}."
            )
    return read_only(table)
