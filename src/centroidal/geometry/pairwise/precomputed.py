"""Checks on tables of distances that users hand in."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from centroidal.geometry.checking import check_rows
from centroidal.geometry.values import MAX_MAGNITUDE, as_floats, check_matrix
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import kernel
from centroidal.runtime.memory import require_memory
from centroidal.runtime.simd import convert, load_some
from centroidal.runtime.threads import START, Team, next_item

_LANES = 32
_BAND = 32  # rows that are compared with their columns at once

_ROUNDING = 1e-5  # About 100 steps of float32, in which a float64 table may have been computed.
_MOST_ROUNDING = 1e-3  # Among vast distances, a -1 for "unknown" is still no rounding.


def rounding(largest: float = 1.0, dtype: DTypeLike = np.float64) -> float:
    """How far below zero a distance may be computed, in a table whose largest is given.

    1 - cosine errs as numbers near 1 do, however small the distances are.
    """
    return min(max(_ROUNDING * float(largest), 100 * float(np.finfo(dtype).eps)), _MOST_ROUNDING)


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


def _negative(value: float, row: int, column: int) -> ValueError:
    return ValueError(
        f"Negative values in data: X has {value:.3g} at row {row}, column {column}. "
        "A distance must be zero or more."
    )


def check_distances(X: Any, team: Team) -> Array:
    """A read-only matrix of finite distances, none negative. What rounding made so is zero."""
    table = read_only(as_floats(X, "X"))
    if table.ndim == 2 and table.size:
        verdicts = team.run(lambda queue, _: _in_range(queue, table), len(table), table.shape[1])
        if all(verdicts):
            return table
    _, largest = check_matrix(table, "X", team)  # It names every other fault.
    if table.min() < -rounding(largest, table.dtype):
        raise _negative(table.min(), *divmod(int(table.argmin()), table.shape[1]))
    advice = "Clip it in place first: X.clip(0, out=X)."
    require_memory(table.nbytes, "A copy of X without its slightly negative distances", advice)
    return read_only(np.maximum(table, 0))


def check_distances_or_graph(X: Any, team: Team) -> Any:
    """The same, or a CSR matrix that stores some of the distances."""
    if not hasattr(X, "toarray"):
        return check_distances(X, team)
    graph = check_rows(X, team).as_given()
    least = graph.data.min(initial=0)
    if least == 0:
        return graph
    if least < -rounding(graph.data.max(), graph.dtype):
        stored, at = graph.tocoo(), graph.data.argmin()
        raise _negative(stored.data[at], stored.row[at], stored.col[at])
    return type(graph)((np.maximum(graph.data, 0), graph.indices, graph.indptr), graph.shape)


def check_called(distances: Array, where: str = "") -> Array:
    """The same for what a distance function gave. `where` ends the complaint."""
    if distances.min() >= 0 and distances.max() <= MAX_MAGNITUDE:
        return distances
    if (bad := ~((distances >= -rounding()) & (distances <= MAX_MAGNITUDE))).any():
        raise ValueError(
            f"metric gave {distances[bad][0]}{where}. Distances must be 0 to {MAX_MAGNITUDE:g}."
        )
    return np.asarray(np.maximum(distances, 0))


def check_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"Distance matrix should be square, got matrix of shape {shape}. With "
            'metric="precomputed", X must be square: the distances between all pairs of rows.'
        )


def check_both_halves(square: Array, *, clipped: bool = True) -> None:
    """Refuse a triangular table, whose empty half would put every two rows at distance zero.

    A table of nothing but rounding may look triangular, once it is `clipped` at zero.
    """
    rows = range(len(square))
    has_upper = any(square[row, row + 1 :].any() for row in rows)
    has_lower = any(square[row, :row].any() for row in rows)
    if has_upper != has_lower and not (clipped and square.max() <= rounding(0, square.dtype)):
        raise ValueError(
            f"Precomputed distances fill only the {'upper' if has_upper else 'lower'} triangle "
            "of X. Pass X + X.T, which is symmetric."
        )


def check_diagonal(square: Array) -> None:
    """A square root magnifies rounding near zero, so the diagonal is allowed more of it."""
    worst = np.abs(square.diagonal()).max()
    if worst > rounding(0, square.dtype) and worst > 100 * _ROUNDING * float(square.max()):
        raise ValueError("Precomputed distances must be zero on the diagonal.")


def check_symmetric(square: Array) -> None:
    check_both_halves(square, clipped=False)
    tolerance = max(_ROUNDING * float(square.max()), rounding(0, square.dtype))
    bands = (slice(first, first + _BAND) for first in range(0, len(square), _BAND))
    halves = [(square[band.start :, band], square[band, band.start :].T) for band in bands]
    if any(np.abs(lower - upper).max() > tolerance for lower, upper in halves):
        # The mean would halve a distance that is given on one side only.
        has_gaps = any(
            ((np.minimum(lower, upper) == 0) & (np.maximum(lower, upper) > tolerance)).any()
            for lower, upper in halves
        )
        advice = "np.maximum(X, X.T)" if has_gaps else "(X + X.T) / 2"
        raise ValueError(f"Precomputed distances must be symmetric. Try {advice}.")
