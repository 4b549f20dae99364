"""Checks on tables of distances that users hand in."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from centroidal.geometry.checking import check_rows
from centroidal.geometry.metrics.registry import is_sparse
from centroidal.geometry.pairwise.pairs import count_rows
from centroidal.geometry.values import MAX_MAGNITUDE, as_floats, check_magnitude, check_matrix
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import kernel
from centroidal.runtime.memory import require_memory
from centroidal.runtime.simd import convert, load_some
from centroidal.runtime.threads import Team, claimed

_LANES = 32
_BAND = 32  # rows that are compared with their columns at once

_ROUNDING = 1e-5  # About 100 steps of float32, in which a float64 table may have been computed.
_MOST_ROUNDING = 1e-3  # Among vast distances, a -1 for "unknown" is still no rounding.
_DIAGONAL = 100 * _ROUNDING  # A square root magnifies rounding near zero.


def rounding(largest: float = 1.0, dtype: DTypeLike = np.float64) -> float:
    """How far below zero a distance may be computed, in a table whose largest is given.

    1 - cosine errs as numbers near 1 do, however small the distances are.
    """
    return min(max(_ROUNDING * float(largest), 100 * float(np.finfo(dtype).eps)), _MOST_ROUNDING)


@kernel
def _in_range(queue: Array, table: Array) -> bool:
    width, every = table.shape[1], (1 << _LANES) - 1
    fine = every
    for row in claimed(queue):
        for at in range(0, width, _LANES):
            some = convert(load_some(table, row * width + at, width - at, _LANES), np.float64)
            fine &= (some <= MAX_MAGNITUDE) & ~(some < 0.0)
    return fine == every


def _negative(value: float, row: int, column: int) -> ValueError:
    return ValueError(
        f"Negative values in data: X has {value:.3g} at row {row}, column {column}. "
        "A distance must be zero or more."
    )


def _check_graph(X: Any, team: Team) -> Any:
    graph = check_rows(X, team).as_given()
    least = graph.data.min(initial=0)
    if least == 0:
        return graph
    if least < -rounding(graph.data.max(), graph.dtype):
        stored, at = graph.tocoo(), graph.data.argmin()
        raise _negative(stored.data[at], stored.row[at], stored.col[at])
    return type(graph)((np.maximum(graph.data, 0), graph.indices, graph.indptr), graph.shape)


def _completed(graph: Any) -> Array:
    """A sparse table leaves out zeros, but a graph of neighbours leaves out far rows.

    Two rows at distance zero from a third are one point, and so have the same column.
    """
    table, tolerance = graph.toarray(), _DIAGONAL * graph.data.max(initial=0)
    for zeros in (np.flatnonzero(row == 0) for row in table):
        if len(zeros) > 1 and np.ptp(table[:, zeros[[0, -1]]], axis=1).max() > tolerance:
            raise ValueError(
                "X is sparse and leaves out distances between different rows, but this method "
                "needs them all. If they are zero, pass X.toarray()."
            )
    return read_only(table)


def check_distances(X: Any, team: Team, takes_graph: bool = False) -> tuple[Any, bool]:
    """A read-only table of finite distances, and whether rounding made some of them negative."""
    if is_sparse(X) and takes_graph:
        return _check_graph(X, team), False
    if not (isinstance(X, np.ndarray) and X.dtype.char in "fd" and X.flags.c_contiguous):
        size = 8 * math.prod(getattr(X, "shape", ()))
        require_memory(size, "A dense copy of X in floats", "Use a sample of the rows.")
    if is_sparse(X):
        return _completed(_check_graph(X, team)), False
    table = read_only(as_floats(X, "X"))
    if table.ndim == 2 and table.size:
        verdicts = team.run(lambda queue, _: _in_range(queue, table), len(table), table.shape[1])
        if all(verdicts):
            return table, False
    _, largest = check_matrix(table, "X", team)  # It names every other fault.
    if table.min() < -rounding(largest, table.dtype):
        raise _negative(table.min(), *divmod(int(table.argmin()), table.shape[1]))
    return table, True


def clipped(table: Array) -> Array:
    advice = "Clip it in place first: X.clip(0, out=X)."
    require_memory(table.nbytes, "A copy of X without its slightly negative distances", advice)
    return np.asarray(np.maximum(table, 0))


def check_condensed(table: Array, name: str, team: Team, dtype: DTypeLike = np.float64) -> Array:
    """`table` is our own copy of distances that came in `dtype`."""

    def locate(at: int) -> tuple[int, int]:
        ends = np.arange(count_rows(table.size) - 1, 0, -1).cumsum()
        row = int(ends.searchsorted(at, "right"))
        return row, len(ends) + 1 - int(ends[row] - at)

    largest, least = check_magnitude(read_only(table), name, team, locate), table.min()
    if least < -rounding(largest, dtype):
        raise ValueError(f"{name} has a negative distance, of rows {locate(int(table.argmin()))}.")
    return np.maximum(table, 0, out=table) if least < 0 else table


def check_measured(table: Array, rows: Array) -> Array:
    """The distances that a metric gave from these rows. What rounding made negative is zero."""
    if table.min() >= 0 and float(table.max()) <= MAX_MAGNITUDE:
        return table
    if (bad := ~((table >= -rounding()) & (table <= MAX_MAGNITUDE))).any():
        raise ValueError(
            f"metric gave {table[bad][0]} for row {rows[bad.any(axis=1).argmax()]}. "
            f"Distances must be 0 to {MAX_MAGNITUDE:g}."
        )
    return np.asarray(np.maximum(table, 0))


def check_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"Distance matrix should be square, got matrix of shape {shape}. With "
            'metric="precomputed", X must be square: the distances between all pairs of rows.'
        )


def check_both_triangles(square: Array) -> None:
    """Refuse a triangular table, whose empty half would put every two rows at distance zero.

    A table of nothing but rounding may look triangular.
    """
    rows = range(len(square))
    has_upper = any((square[row, row + 1 :] > 0).any() for row in rows)
    has_lower = any((square[row, :row] > 0).any() for row in rows)
    if has_upper != has_lower and square.max() > rounding(0, square.dtype):
        raise ValueError(
            f"Precomputed distances fill only the {'upper' if has_upper else 'lower'} triangle "
            "of X. Pass X + X.T, which is symmetric."
        )


def check_diagonal(square: Array) -> None:
    worst = np.abs(square.diagonal()).max()
    if worst > rounding(0, square.dtype) and worst > _DIAGONAL * float(square.max()):
        raise ValueError("Precomputed distances must be zero on the diagonal.")


def check_not_similarities(square: Array) -> None:
    to_first = square[:, 0].clip(0) + rounding(square[:, 0].max(), square.dtype)
    if 2 * np.count_nonzero(square.diagonal() > to_first) > len(square):
        raise ValueError(
            "X looks like similarities: most rows are farther from themselves than from row 0. "
            'metric="precomputed" needs distances.'
        )


def check_symmetric(square: Array) -> None:
    check_both_triangles(square)
    tolerance = max(_ROUNDING * float(square.max()), rounding(0, square.dtype))
    bands = (slice(first, first + _BAND) for first in range(0, len(square), _BAND))
    mirrored = [(square[band.start :, band], square[band, band.start :].T) for band in bands]
    if any(np.abs(lower - upper).max() > tolerance for lower, upper in mirrored):
        # The mean would halve a distance that is given on one side only.
        has_gaps = any(
            ((np.minimum(lower, upper) == 0) & (np.maximum(lower, upper) > tolerance)).any()
            for lower, upper in mirrored
        )
        advice = "np.maximum(X, X.T)" if has_gaps else "(X + X.T) / 2"
        raise ValueError(f"Precomputed distances must be symmetric. Try {advice}.")
