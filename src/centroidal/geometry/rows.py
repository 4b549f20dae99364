"""Rows that kernels can trust: two-dimensional, contiguous, finite, and never written to."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import (
    absolute,
    add_product,
    convert,
    largest,
    load,
    load_some,
    maximum,
    per_cache_line,
    prefetch,
    splat,
    total,
)
from centroidal.runtime.threads import START, Team, next_item

MAX_ROWS = 2**31 - 2**20  # Positions are int32.
MAX_FEATURES = 2**20  # The float32 error bound assumes it.
MAX_MAGNITUDE = 1e150  # Squared distances must fit float64.

CHUNK = 8  # Features that float64 code reads at once.

_BULK = 32
_SCAN_BLOCK, _SCAN_LANES = 4096, 32
_NO_WEIGHTS = read_only(np.empty(0))


class Rows(NamedTuple):
    values: Array  # float32 or float64
    weights: Array  # float64; empty when every weight is 1
    magnitude: float  # the largest absolute value


@inline
def weight_of(rows: Rows, row: int) -> Any:
    return rows.weights[row] if rows.weights.size else 1.0


@inline
def read_chunk(matrix: Array, row: int, at: int) -> Any:
    """CHUNK features from `at` on, in float64, and zeros past the row's end."""
    width = matrix.shape[1]
    return convert(load_some(matrix, row * width + at, width - at, CHUNK), np.float64)


@inline
def prefetch_row(rows: Rows, row: int) -> None:
    width = rows.values.shape[1]
    for at in range(0, width, per_cache_line(rows.values)):
        prefetch(rows.values, row * width + at)
    prefetch(rows.values, (row + 1) * width - 1)


@inline
def rows_ahead(rows: Rows) -> Any:
    """How far ahead to prefetch scattered rows: about 32 cache lines."""
    return 1 + 32 // (1 + rows.values.shape[1] // per_cache_line(rows.values))


@inline
def squared_distance(rows: Rows, row: int, centers: Array, center: int) -> Any:
    """The distance that defines "nearest": float64 differences, summed in a fixed order."""
    width, distance = centers.shape[1], 0.0
    bulk = width & -_BULK
    if bulk:
        many = splat(0.0, _BULK)
        for at in range(0, bulk, _BULK):
            gaps = convert(load(rows.values, row * width + at, _BULK), np.float64)
            gaps -= load(centers, center * width + at, _BULK)
            many += gaps * gaps
        distance = total(many)
    if bulk < width:
        few = splat(0.0, CHUNK)
        for at in range(bulk, width, CHUNK):
            gap = read_chunk(rows.values, row, at) - read_chunk(centers, center, at)
            few += gap * gap
        distance += total(few)
    return distance


@kernel
def _largest_magnitude(queue: Array, values: Array) -> Any:
    peak = load_some(values, 0, 0, _SCAN_LANES)
    poison = peak
    block = next_item(queue, START)
    while block >= 0:
        for at in range(
            block * _SCAN_BLOCK, min((block + 1) * _SCAN_BLOCK, values.size), _SCAN_LANES
        ):
            lanes = load_some(values, at, values.size - at, _SCAN_LANES)
            peak = maximum(peak, absolute(lanes))
            poison = add_product(poison, lanes, 0.0)  # NaN for good, once a value is not finite
        block = next_item(queue, block)
    return largest(peak) + total(poison)


def as_floats(data: ArrayLike, name: str) -> Array:
    """float32 stays float32 and all other real numbers become float64, in C order."""
    if type(data) is not np.ndarray:
        if hasattr(data, "toarray"):
            raise TypeError(f"{name} is sparse, which is not supported. Pass {name}.toarray().")
        refuse_masked(data, name)
    try:
        array = np.asarray(data)
        if array.dtype.kind in "cmM":
            raise ValueError(f"its dtype is {array.dtype}")
        single = array.dtype.kind == "f" and array.dtype.itemsize == 4
        array = np.asarray(array, np.float32 if single else np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers only: {error}.") from error
    return array if array.flags.aligned else array.copy()


def refuse_masked(data: object, name: str) -> None:
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError(f"{name} has masked (missing) values. Fill them, or drop their rows.")


def check_matrix(data: ArrayLike, name: str, team: Team) -> tuple[Array, float]:
    """A read-only matrix of finite floats, and the largest magnitude in it."""
    values = read_only(as_floats(data, name))
    if values.ndim != 2:
        raise ValueError(
            f"{name} must be a 2D array of rows by features, but its shape is {values.shape}."
            + (f" For a single feature use {name}.reshape(-1, 1)." if values.ndim == 1 else "")
        )
    if not (0 < len(values) <= MAX_ROWS and 0 < values.shape[1] <= MAX_FEATURES):
        raise ValueError(
            f"{name} must have 1 to {MAX_ROWS:,} rows and 1 to {MAX_FEATURES:,} features, "
            f"but its shape is {values.shape}."
        )
    peaks = team.run(
        lambda queue, _: _largest_magnitude(queue, values),
        -(-values.size // _SCAN_BLOCK),
        min(values.size, _SCAN_BLOCK) // 2 + 1,
    )
    if any(map(math.isnan, peaks)):
        row, column = divmod(int(np.argmin(np.isfinite(values))), values.shape[1])
        what = "NaN" if np.isnan(values[row, column]) else "infinity"
        raise ValueError(
            f"{name} contains {what} at row {row}, column {column}. "
            "Fill such values, or drop their rows."
        )
    if max(peaks) > MAX_MAGNITUDE:
        raise ValueError(
            f"{name} has values too large to square ({max(peaks):.3g}; the limit is "
            f"{MAX_MAGNITUDE:g}). Rescale it."
        )
    return values, float(max(peaks))


def _check_weights(sample_weight: ArrayLike, n_rows: int) -> Array:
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


def check_rows(X: ArrayLike, team: Team, sample_weight: ArrayLike | None = None) -> Rows:
    values, magnitude = check_matrix(X, "X", team)
    weights = _NO_WEIGHTS if sample_weight is None else _check_weights(sample_weight, len(values))
    return Rows(values, weights, magnitude)


def check_cost_range(rows: Rows, reach: float = 0.0) -> None:
    """Refuse rows whose summed cost, about centres up to `reach` in size, would leave float64."""
    mass = float(rows.weights.sum()) if rows.weights.size else len(rows.values)
    extent = rows.magnitude + max(rows.magnitude, reach)
    if extent * extent * rows.values.shape[1] * mass > 1e305:
        raise ValueError("The sum of squared distances could overflow. Rescale X or the weights.")
    least = 1e-140 / math.sqrt(min(mass / len(rows.values), 1))
    for values in (
        rows.values[:: max(len(rows.values) // 16, 1)],
        rows.values,
    ):  # A few rows mostly do.
        spread = np.subtract(values.max(axis=0), values.min(axis=0), dtype=np.float64).max()
        if spread >= least:
            return
    if spread > 0:
        raise ValueError(f"The rows of X differ by {spread:.3g}, too small to square. Rescale X.")
