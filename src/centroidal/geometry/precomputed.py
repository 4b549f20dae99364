"""Checks on tables of distances that users hand in."""

from typing import Any

import numpy as np

from centroidal.geometry.checking import check_rows
from centroidal.geometry.values import MAX_MAGNITUDE, as_floats, check_matrix
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import convert, load_some
from centroidal.runtime.threads import START, Team, next_item

_LANES = 32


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
    """A read-only matrix of finite distances, none negative."""
    table = read_only(as_floats(X, "X"))
    if table.ndim == 2 and table.size:
        verdicts = team.run(lambda queue, _: _in_range(queue, table), len(table), table.shape[1])
        if all(verdicts):
            return table
    check_matrix(table, "X", team)  # It names every other fault.
    raise _negative(table.min(), *divmod(int(table.argmin()), table.shape[1]))


def check_distances_or_graph(X: Any, team: Team) -> Any:
    """The same, or a CSR matrix that stores some of the distances."""
    if not hasattr(X, "toarray"):
        return check_distances(X, team)
    graph = check_rows(X, team).as_given()
    if graph.data.min(initial=0) < 0:
        stored, at = graph.tocoo(), graph.data.argmin()
        raise _negative(stored.data[at], stored.row[at], stored.col[at])
    return graph


def check_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"Distance matrix should be square, got matrix of shape {shape}. With "
            'metric="precomputed", X must be square: the distances between all pairs of rows.'
        )
