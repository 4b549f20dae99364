"""Rows that kernels can trust, and what a metric must say about them.

The class of a set of rows is its metric and its storage. `Rows` itself is dense and Euclidean. A
subclass in `metrics/` overrides methods for Python and `generic` functions for kernels, so that
each kind of rows compiles its own version of the shared kernels.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import generic, inline
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    load_some,
    per_cache_line,
    prefetch,
    prefetch_far,
    splat,
    sqrt,
    total,
)

CHUNK = 8  # Features that float64 code reads at once.
NONE = read_only(np.empty(0))

BULK = 32


def as_values(stored: Array) -> Any:
    """The inverse of `Rows.stored`."""
    return Narrow.of(stored) if stored.itemsize <= 2 else read_only(stored)


class Rows(NamedTuple):
    """Finite, contiguous and never written to."""

    values: Any  # a float32, float64 or `Narrow` matrix
    weights: Array  # float64; empty when every weight is 1
    magnitude: float  # the largest absolute value, after scaling
    scales: Array = NONE  # under cosine, what brings each row to length 1
    power: float = 2.0  # of the differences, in a cost
    noise: float = 0.0  # a cost up to this is rounding, and counts as zero

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_counted(self) -> int:
        """The rows that have weight."""
        return int(np.count_nonzero(self.weights)) if self.weights.size else self.n_rows

    @property
    def n_features(self) -> int:
        return int(self.values.shape[1])

    @property
    def row_bytes(self) -> int:
        """As floats, so that narrow rows take the routes of their widened copy."""
        return self.n_features * int(self.values.dtype.itemsize)

    @property
    def stored(self) -> Any:
        """The values for NumPy, in the dtype that they are stored in."""
        return self.values.stored if isinstance(self.values, Narrow) else self.values

    @property
    def n_packed_features(self) -> int:
        """Those that the screen copies into tiles. With none, rows are scored where they lie."""
        return self.n_features

    @property
    def cost_work(self) -> int:
        """Cycles for one exact cost."""
        return self.n_features + 20

    @property
    def fitting_work(self) -> int:
        """Cycles for each row, to find a centre from its rows."""
        return self.cost_work

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray | Narrow)

    @property
    def by_direction(self) -> bool:
        """Only a row's direction counts, as under cosine. A row of zeros has none."""
        return self.scales.size > 0

    @property
    def zero_rows(self) -> Array:
        """The indices of the rows that need a direction and have none."""
        return np.flatnonzero(self.scales == 0) if self.by_direction else np.empty(0, np.intp)

    @property
    def has_mean_center(self) -> bool:
        """The best centre follows from the sum of a cluster's rows."""
        return self.power == 2

    @property
    def has_dot_product_form(self) -> bool:
        """A cost is |x|² - 2x·c + |c|², so products of dense matrices can screen it."""
        return self.power == 2 and not self.is_sparse

    @property
    def fits_float32(self) -> bool:
        """Costs can be summed in float32."""
        return self.power in (1, 2) and 1e-6 < self.magnitude < 1e15

    @property
    def is_plain(self) -> bool:
        """Dense and Euclidean."""
        return type(self) is Rows

    @property
    def cost_factor(self) -> float:
        """From the kernels' costs to the users'. Half a squared chord is 1 - cosine."""
        return 0.5 if self.by_direction else 1.0

    def scoring_work(self, depth: int) -> int:
        """Cycles to score one centre on a tile of `depth` words."""
        return 2 * depth + 16

    def all_weights(self, chosen: Array | None = None) -> Array:
        if self.weights.size:
            return self.weights if chosen is None else self.weights[chosen]
        return np.ones(self.n_rows if chosen is None else len(chosen))

    def subset(self, chosen: Any, weights: Array | None = None) -> Self:
        """Some of the rows, with their own weights or with new ones."""
        if weights is None:
            weights = self.weights[chosen] if self.weights.size else NONE
        scales = read_only(self.scales[chosen]) if self.by_direction else NONE
        return self._replace(values=self._select(chosen), weights=read_only(weights), scales=scales)

    def _select(self, chosen: Any) -> Any:
        is_listed = isinstance(chosen, np.ndarray) and chosen.dtype != bool  # `take` is far faster.
        return as_values(self.stored.take(chosen, axis=0) if is_listed else self.stored[chosen])

    def points(self, chosen: Any) -> Array:
        """Some of the rows as dense float64, scaled: what they would be as centres."""
        points: Array = self.stored[chosen].astype(np.float64)
        return points * self.scales[chosen, None] if self.by_direction else points

    def as_given(self) -> Any:
        """The rows in the form that users know."""
        return self.stored

    def mean(self) -> Array:
        return np.asarray(self.points(slice(None)).mean(axis=0))

    def middle(self) -> Array:
        """A point among most of the rows, however far off the others are."""
        chosen = np.flatnonzero(self.all_weights())
        return np.asarray(np.median(self.points(chosen[:: len(chosen) // 1024 + 1]), axis=0))

    def bounds(self) -> tuple[Array, Array]:
        """Each feature's least and greatest value over the rows that have weight."""
        counted = (self.weights > 0)[:, None] if self.weights.size else True
        low = np.minimum.reduce(self.stored, 0, self.values.dtype, where=counted, initial=np.inf)
        high = np.maximum.reduce(self.stored, 0, self.values.dtype, where=counted, initial=-np.inf)
        return low, high

    def placed(self, centers: Array, team: Any) -> Array:
        """float64 centres as `row_cost` wants them."""
        return centers

    def distances(self, costs: Array) -> Array:
        """The users' distances, from the kernels' costs."""
        return costs / 2 if self.by_direction else costs ** (1 / self.power)

    def costs(self, distances: Array) -> Array:
        """The inverse of `distances`."""
        return distances * 2 if self.by_direction else distances**self.power

    def with_points(self, points: Array) -> "Rows":
        """Centres, as dense rows under the same metric."""
        scales = read_only(np.ones(len(points))) if self.by_direction else NONE
        return self._replace(values=read_only(points), weights=NONE, scales=scales)

    def coordinates(self) -> Array:
        """Dense rows as the points that a kd-tree holds."""
        return (
            self.points(slice(None))
            if self.by_direction
            else np.asarray(self.stored, self.values.dtype)
        )

    def tree_metric(self, eps: float = math.inf) -> "Rows":
        """The arithmetic between `coordinates`, for a search within `eps`.

        A cost within its `noise` of `cost_limit` is too close to call without `out_of_reach`.
        """
        return (Rows if self.by_direction else type(self))(NONE, NONE, 0.0, power=self.power)

    def cost_limit(self, eps: float) -> float:
        """The least cost that is beyond `eps`."""
        cost = max(2 * eps * (1 + 2.0**-48), self.noise) if self.by_direction else eps * eps
        return math.nextafter(cost, math.inf)

    def edge_lengths(self, edges: Array, costs: Array) -> Array:
        """The distances within pairs of rows, whose costs a kd-tree gave."""
        return self.distances(np.where(costs > self.noise, costs, 0))


@inline
def by_direction(rows: Rows) -> Any:
    """`Rows.by_direction`, for kernels."""
    return rows.scales.size > 0


@inline
def weight_of(rows: Rows, row: Any) -> Any:
    return rows.weights[row] if rows.weights.size else 1.0


@inline
def read_chunk(matrix: Array, row: int, at: int) -> Any:
    """CHUNK features from `at` on, in float64, and zeros past the row's end."""
    width = matrix.shape[1]
    return convert(load_some(matrix, row * width + at, width - at, CHUNK), np.float64)


@inline
def read_value(matrix: Array, row: int, feature: int) -> Any:
    """`matrix[row, feature]`, also if it is `Narrow`."""
    return total(load(matrix, row * matrix.shape[1] + feature, 1))


@generic
def scaled(rows: Rows, row: Any, values: Any) -> Any:
    """Values read from a row, as the metric sees them."""
    return values


@generic
def gaps_from(rows: Rows, row: Any, values: Any, center: Any) -> Any:
    """`scaled` values less a centre's."""
    return values - center


@generic
def add_gaps(rows: Rows, costs: Any, gaps: Any) -> Any:
    """Add what differences contribute to costs. Unfused, so that mirror images tie exactly."""
    return costs + gaps * gaps


@generic
def denoised(rows: Rows, cost: Any) -> Any:
    return cost


@generic
def as_distances(rows: Rows, costs: Any) -> Any:
    """`Rows.distances`, for lanes."""
    return sqrt(costs)


@generic
def row_cost(rows: Rows, row: int, centers: Array, center: int) -> Any:
    """The cost that defines "nearest": from float64 differences, summed in a fixed order."""
    width, cost = centers.shape[1], 0.0
    bulk = width & -BULK
    if bulk:
        many = splat(0.0, BULK)
        for at in range(0, bulk, BULK):
            some = convert(load(rows.values, row * width + at, BULK), np.float64)
            other = convert(load(centers, center * width + at, BULK), np.float64)
            many = add_gaps(rows, many, gaps_from(rows, row, some, other))
        cost = total(many)
    if bulk < width:
        few = splat(0.0, CHUNK)
        for at in range(bulk, width, CHUNK):
            rest = read_chunk(rows.values, row, at)
            few = add_gaps(rows, few, gaps_from(rows, row, rest, read_chunk(centers, center, at)))
        cost += total(few)
    return denoised(rows, cost)


@generic
def add_gaps_fused(rows: Rows, costs: Any, gaps: Any) -> Any:
    """`add_gaps` in fewer steps, for tables of distances."""
    return add_product(costs, gaps, gaps)


@generic
def out_of_reach(rows: Rows, order: Array, first: int, lanes: int, asking: Rows, row: int) -> Any:
    """Of some `lanes` of the rows `order[first:]`, those beyond eps from a row of `asking`."""
    return 0


@inline
def prefetch_factors(rows: Rows, row: int) -> None:
    if rows.weights.size:
        prefetch(rows.weights, row)
    if by_direction(rows):
        prefetch(rows.scales, row)


@generic
def prefetch_row(rows: Rows, row: int) -> None:
    """Into the second-level cache, which can wait for more lines at once than the first."""
    width = rows.values.shape[1]
    for at in range(0, width, per_cache_line(rows.values)):
        prefetch_far(rows.values, row * width + at)
    prefetch_far(rows.values, (row + 1) * width - 1)
    prefetch_factors(rows, row)


@inline
def rows_ahead(rows: Rows) -> Any:
    """How far ahead to prefetch scattered dense rows: about 128 cache lines."""
    return 3 + 128 // (1 + rows.values.shape[1] // per_cache_line(rows.values))
