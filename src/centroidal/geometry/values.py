"""Checks on the numbers that users hand in."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.columns import FLOATS, copy_rows
from centroidal.geometry.vector_columns import refuse_vectors_among_columns, stack_vectors
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import kernel
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.simd import absolute, add_product, largest, load_some, maximum, total
from centroidal.runtime.threads import Team, claimed

MAX_ROWS = 2**31 - 2**20  # Positions are int32.
MAX_FEATURES = 2**20  # In a row, or stored in a sparse one. The float32 error bound assumes it.
MAX_MAGNITUDE = 1e150  # Squared distances must fit float64.

_SCAN_BLOCK, _SCAN_LANES = 4096, 32


@kernel
def _largest_magnitude(queue: Array, values: Any) -> Any:
    peak = load_some(values, 0, 0, _SCAN_LANES)
    poison = peak
    for block in claimed(queue):
        for at in range(
            block * _SCAN_BLOCK, min((block + 1) * _SCAN_BLOCK, values.size), _SCAN_LANES
        ):
            lanes = load_some(values, at, values.size - at, _SCAN_LANES)
            peak = maximum(peak, absolute(lanes))
            poison = add_product(poison, lanes, 0.0)  # NaN for good, once a value is not finite
    return largest(peak) + total(poison)


def as_floats(data: ArrayLike, name: str, team: Team | None = None) -> Array:
    """float32 stays float32 and all other real numbers become float64, in C order."""
    if type(data) is np.ndarray and data.dtype in FLOATS and data.flags.carray:
        return data
    if type(data) is not np.ndarray:
        if hasattr(data, "toarray"):
            raise TypeError(
                f"{name} is sparse, which is not supported here. Pass {name}.toarray()."
            )
        refuse_masked(data, name)
    if type(data) is not np.ndarray or data.dtype.kind == "O":
        data = stack_vectors(data, name)
    try:
        # A pandas frame's own method is several times quicker than NumPy's protocol.
        array = np.asarray(data.to_numpy() if hasattr(type(data), "iloc") else data)  # type: ignore[union-attr]
        if array.dtype.kind in "cmM":
            raise ValueError(f"its dtype is {array.dtype}")
        single = array.dtype.kind == "f" and array.dtype.itemsize == 4
        dtype = np.float32 if single else np.float64
        if team and array.ndim == 2 and array.dtype == dtype and not array.flags.c_contiguous:
            array = copy_rows(array, np.empty(array.shape, dtype), team)
        array = np.asarray(array, dtype, order="C")
    except (TypeError, ValueError) as error:
        refuse_vectors_among_columns(data, name)
        raise ValueError(f"{name} must hold real numbers only: {error}.") from error
    return array if array.flags.aligned else array.copy()


def refuse_masked(data: object, name: str) -> None:
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError(f"{name} has masked (missing) values. Fill them, or drop their rows.")


def as_matrix(data: Any, name: str, team: Team | None = None) -> Any:
    """`as_floats` and read-only, unless it is `Narrow`."""
    return data if isinstance(data, Narrow) else read_only(as_floats(data, name, team))


def check_matrix(data: Any, name: str, team: Team) -> tuple[Array, float]:
    """A read-only matrix of finite floats, and the largest magnitude in it."""
    values = as_matrix(data, name, team)
    if len(values.shape) != 2:
        raise ValueError(
            f"{name} must be a 2D array of rows by features, but its shape is {values.shape}."
            + (
                f" For a single feature use {name}.reshape(-1, 1)."
                if len(values.shape) == 1
                else ""
            )
        )
    if not (0 < values.shape[0] <= MAX_ROWS and 0 < values.shape[1] <= MAX_FEATURES):
        raise ValueError(
            f"{name} must have 1 to {MAX_ROWS:,} rows and 1 to {MAX_FEATURES:,} features, "
            f"but its shape is {values.shape}."
        )
    return values, check_magnitude(values, name, team, lambda at: divmod(at, values.shape[1]))


def check_magnitude(
    values: Array | Narrow, name: str, team: Team, locate: Callable[[int], tuple[int, int]]
) -> float:
    """The largest absolute value. `locate` gives the row and column of a flat position."""
    peaks = team.run(
        lambda queue, _: _largest_magnitude(queue, values),
        -(-values.size // _SCAN_BLOCK),
        min(values.size, _SCAN_BLOCK) // 2 + 1,
    )
    if any(map(math.isnan, peaks)):
        stored = values.stored if isinstance(values, Narrow) else values
        at = int(np.argmin(np.isfinite(stored)))
        (row, column), what = locate(at), "NaN" if np.isnan(stored.flat[at]) else "infinity"
        raise ValueError(
            f"{name} contains {what} at row {row}, column {column}. "
            "Fill such values, or drop their rows."
        )
    if max(peaks) > MAX_MAGNITUDE:
        raise ValueError(
            f"{name} has values too large to square ({max(peaks):.3g}; the limit is "
            f"{MAX_MAGNITUDE:g}). Rescale it."
        )
    return float(max(peaks))


def check_weights(sample_weight: ArrayLike, n_rows: int) -> Array:
    weights = as_floats(sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, expected ({n_rows},).")
    lightest, heaviest = weights.min(), weights.max()
    if not (math.isfinite(lightest) and math.isfinite(heaviest)):
        raise ValueError("sample_weight contains NaN or infinity.")
    if lightest < 0:
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}.")
    if heaviest == 0:
        raise ValueError(
            "sample_weight is zero for all rows; at least one weight must be positive."
        )
    if not 1e-100 <= heaviest <= 1e100:
        raise ValueError(
            f"The largest sample_weight is {heaviest:.3g}, outside 1e-100 to 1e100. "
            "Rescale the weights: only their ratios move the centres."
        )
    return read_only(weights)
