"""Cosine distance, as squared Euclidean distance between rows and centres of length 1.

That is twice 1 - cosine, as in spherical k-means (Dhillon and Modha, 2001). Rows are scaled as they
are read, so there is no normalised copy.
"""

from typing import Any

import numpy as np

from centroidal.geometry.metrics.registry import Metric, metric
from centroidal.geometry.rows import (
    CHUNK,
    Rows,
    as_distances,
    denoised,
    gaps_from,
    read_chunk,
    scaled,
)
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import generic, inline, kernel, overrides
from centroidal.runtime.simd import add_product, convert, load_some, splat, store_some, total
from centroidal.runtime.threads import Team, claimed

_BATCH, _LANES = 16, 16


@inline
def inverse_length(values: Array, first: int, last: int) -> Any:
    """Of the values between two flat positions; 0 if they are all too near zero to have one."""
    factor = 1.0
    for _ in range(2):
        squares = splat(0.0, _LANES)
        for at in range(first, last, _LANES):
            some = convert(load_some(values, at, last - at, _LANES), np.float64) * factor
            squares = add_product(squares, some, some)
        if total(squares) > 1e-280:
            return factor / np.sqrt(total(squares))
        factor = 2.0**500  # The squares underflowed.
    return 0.0


@generic
def row_scale(rows: Rows, row: int) -> Any:
    width = rows.values.shape[1]
    return inverse_length(rows.values, row * width, (row + 1) * width)


@kernel
def _row_scales(queue: Array, rows: Rows, out: Array) -> None:
    for batch in claimed(queue):
        for row in range(batch * _BATCH, min((batch + 1) * _BATCH, out.size)):
            out[row] = row_scale(rows, row)


@kernel
def _normalize(centers: Array, like: Array, out: Array) -> None:
    width = centers.shape[1]
    for center in range(len(centers)):
        factor = inverse_length(centers, center * width, (center + 1) * width)
        for at in range(0, width, CHUNK):
            unit = convert(
                convert(read_chunk(centers, center, at) * factor, like.dtype), np.float64
            )
            store_some(out, center * width + at, width - at, unit)


def normalized(centers: Array, dtype: Any = np.float64) -> Array:
    """Each float64 centre at length 1, then rounded to `dtype`. Zero stays zero."""
    out = np.empty(centers.shape)
    _normalize(read_only(centers), np.empty(0, dtype), out)
    return out


@kernel
def _keep_directions(given: Array, centers: Array, noise: float) -> Any:
    width, shift = centers.shape[1], 0.0
    for center in range(len(centers)):
        steps = lengths = splat(0.0, CHUNK)
        for at in range(0, width, CHUNK):
            some = read_chunk(centers, center, at)
            step = some - read_chunk(given, center, at)
            steps, lengths = add_product(steps, step, step), add_product(lengths, some, some)
        if total(lengths) > 0 and total(steps) > noise / 4:
            shift += total(steps)
        else:
            for feature in range(width):
                centers[center, feature] = given[center, feature]
    return shift


def directions(means: Array, given: Array, rows: Rows) -> tuple[Array, float]:
    """The centres for these means, and their squared shift.

    A centre stays if its rows cancel out, or if only rounding would move it.
    """
    centers = normalized(means, rows.values.dtype)
    return centers, _keep_directions(read_only(np.ascontiguousarray(given)), centers, rows.noise)


class UnitRows(Rows):
    def placed(self, centers: Array, team: Team) -> Array:
        return normalized(centers)


def by_direction(rows: Rows, kind: type[Rows], scales: Array) -> Rows:
    """The rows under cosine. Those without a direction lose their weight."""
    weights = rows.weights if scales.all() else read_only(rows.all_weights() * (scales > 0))
    noise = (2 * float(np.finfo(rows.values.dtype).eps)) ** 2  # (3, 3) and (5, 5) are one point.
    return kind(rows.values, weights, 1.0, read_only(scales), 2.0, noise)


def as_directions(rows: Rows, team: Team) -> Rows:
    kind = type(rows) if rows.is_sparse else UnitRows
    scales, work = np.empty(rows.n_rows), _BATCH * (rows.cost_work + 10)
    team.run(lambda queue, _: _row_scales(queue, rows, scales), -(-len(scales) // _BATCH), work)
    return by_direction(rows, kind, scales)


@metric("cosine")
def _cosine(p: object) -> Metric:
    return Metric(power=2.0, by_direction=True, convert=as_directions, takes_sparse=True)


@overrides(scaled, UnitRows)
def _scaled(rows: Rows, row: int, values: Any) -> Any:
    return values * rows.scales[row]


@overrides(gaps_from, UnitRows)
def _gaps_from(rows: Rows, row: int, values: Any, center: Any) -> Any:
    return add_product(center * -1.0, values, rows.scales[row])


@overrides(denoised, UnitRows)
def _denoised(rows: Rows, cost: Any) -> Any:
    return cost if cost > rows.noise else 0.0


@overrides(as_distances, UnitRows)
def _as_distances(rows: Rows, costs: Any) -> Any:
    return costs * 0.5
