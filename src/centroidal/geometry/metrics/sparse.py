"""Sparse rows, Euclidean or cosine, at a cost that follows their stored values."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry import running
from centroidal.geometry.centers import Task, fit_center
from centroidal.geometry.metrics.cosine import UnitRows, inverse_length, normalized, row_scale
from centroidal.geometry.rows import CHUNK, Rows, by_direction, prefetch_row, row_cost, weight_of
from centroidal.geometry.values import as_floats
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.simd import (
    add_product,
    convert,
    load,
    load_some,
    prefetch,
    splat,
    store_some,
    total,
    where,
)
from centroidal.runtime.threads import Team, claimed


class Csr(NamedTuple):
    """Compressed rows, with no column stored twice in one. A row's columns are in any order."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Any) -> "Csr":
        """The values become floats, and are otherwise unchecked."""
        stored = slice(matrix.indptr[-1])
        parts = as_floats(matrix.data[stored], "X"), matrix.indices[stored], matrix.indptr
        data, indices, indptr = (read_only(np.ascontiguousarray(part)) for part in parts)
        return cls(data, indices, indptr, (int(matrix.shape[0]), int(matrix.shape[1])))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    def as_scipy(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.data, self.indices, self.indptr), self.shape)


class SparseRows(Rows):
    n_packed_features = 0

    @property
    def row_bytes(self) -> int:
        return int(self.values.data.nbytes + self.values.indices.nbytes) // self.n_rows + 4

    @property
    def cost_work(self) -> int:
        return 3 * len(self.values.data) // self.n_rows + 40

    def scoring_work(self, depth: int) -> int:
        return 4 * self.cost_work + 100  # for a tile's share of the products with 16 centres

    def _select(self, chosen: Any) -> Any:
        if isinstance(chosen, slice):  # A view, where SciPy would copy.
            first, last, _ = chosen.indices(self.n_rows)
            indptr = self.values.indptr[first : last + 1]
            stored = slice(indptr[0], indptr[-1])
            data, indices = self.values.data[stored], self.values.indices[stored]
            return Csr(
                data, indices, read_only(indptr - indptr[0]), (last - first, self.n_features)
            )
        return Csr.of(self.values.as_scipy()[chosen])

    def points(self, chosen: Any) -> Array:
        data, indices, indptr, _ = self.values
        points = np.zeros((len(chosen), self.n_features))
        for point, row in zip(points, chosen, strict=True):
            stored = slice(indptr[row], indptr[row + 1])
            point[indices[stored]] = data[stored]
        return points * self.scales[chosen, None] if self.by_direction else points

    def as_given(self) -> Any:
        """With each row's columns in order, or SciPy would sort them where they lie."""
        matrix = self.values.as_scipy()
        return matrix if matrix.has_sorted_indices else matrix.sorted_indices()

    def with_points(self, points: Array) -> Rows:
        return (UnitRows if self.by_direction else Rows)(*super().with_points(points))

    def mean(self) -> Array:
        shares = self.scales if self.by_direction else np.ones(self.n_rows)
        return np.asarray(shares @ self.values.as_scipy() / self.n_rows)

    def middle(self) -> Array:
        return self.mean()

    def bounds(self) -> tuple[Array, Array]:
        matrix = self.values.as_scipy()[np.flatnonzero(self.all_weights())]
        return matrix.min(axis=0).toarray().ravel(), matrix.max(axis=0).toarray().ravel()

    def placed(self, centers: Array, team: Team) -> Array:
        """Each centre is followed by its squared length, in two parts, unless it is already."""
        if centers.shape[1] > self.n_features:
            return centers
        centers = np.ascontiguousarray(centers)
        centers = read_only(normalized(centers) if self.by_direction else centers)
        out = np.empty((len(centers), self.n_features + 2))
        team.run(lambda queue, _: _append_lengths(queue, centers, out), len(out), out.shape[1])
        return out


@inline
def scale_of(rows: Rows, row: int) -> Any:
    return rows.scales[row] if by_direction(rows) else 1.0


@inline
def add_products(rows: Rows, row: Any, factor: float, words: Array, first: int, sums: Any) -> Any:
    """Add a row's products with some centres, which `words` holds feature by feature."""
    (data, indices, indptr, _), width = rows.values, words.shape[1]
    factor *= scale_of(rows, row)
    start, end, one = np.uintp(indptr[row]), np.uintp(indptr[row + 1]), np.uintp(1)
    others = convert(splat(0.0, sums), words.dtype)  # Two sums hide each other's latency.
    while start + one < end:
        column = load(words, np.intp(indices[start]) * width + first, sums)
        sums = add_product(sums, column, data[start] * factor)
        column = load(words, np.intp(indices[start + one]) * width + first, sums)
        others = add_product(others, column, data[start + one] * factor)
        start += one + one
    if start < end:
        column = load(words, np.intp(indices[start]) * width + first, sums)
        sums = add_product(sums, column, data[start] * factor)
    return sums + others


@inline
def stored(rows: Rows, row: Any) -> Any:
    """The positions of a row's values."""
    return range(np.uintp(rows.values.indptr[row]), np.uintp(rows.values.indptr[row + 1]))


@inline
def add_exactly(high: Any, low: Any, value: Any) -> tuple[Any, Any]:
    """A sum in two parts, the second holding what the first rounds off (Knuth's two-sum)."""
    rounded = high + value
    taken = rounded - high
    return rounded, low + ((high - (rounded - taken)) + (value - taken))


@inline
def _place(centers: Array, placed: Array, center: int, times: float, over: float) -> None:
    """Write a centre, rescaled, and its squared length."""
    width, high, low = placed.shape[1] - 2, splat(0.0, CHUNK), splat(0.0, CHUNK)
    for at in range(0, width, CHUNK):
        some = load_some(centers, center * centers.shape[1] + at, width - at, CHUNK)
        some = convert(some, np.float64) * times
        if over != 1:
            some = some / over
        store_some(placed, center * placed.shape[1] + at, width - at, some)
        high, low = add_exactly(high, low, some * some)
    length, rest = 0.0, total(low)
    for lane in range(CHUNK):
        length, rest = add_exactly(length, rest, total(where(1 << lane, high, 0.0)))
    placed[center, width], placed[center, width + 1] = length, rest


@kernel
def _append_lengths(queue: Array, centers: Array, out: Array) -> None:
    for center in claimed(queue):
        _place(centers, out, center, 1.0, 1.0)


@overrides(row_cost, SparseRows)
def _row_cost(rows: Rows, row: int, centers: Array, center: int) -> Any:
    """Direct differences where the row has values, and what is left of the centre elsewhere."""
    (data, indices, _, _), scale = rows.values, scale_of(rows, row)
    cost, covered, high, low = 0.0, 0.0, centers[center, -2], centers[center, -1]
    for at in stored(rows, row):
        value = centers[np.uintp(center), np.uintp(indices[at])]
        gap = data[at] * scale - value
        cost += gap * gap
        covered += value * value
    if covered < cost:  # Then its rounding is less than the cost's own.
        high -= covered
    else:
        for at in stored(rows, row):
            value = centers[np.uintp(center), np.uintp(indices[at])]
            high, low = add_exactly(high, low, -(value * value))
    cost += high + low if high + low > 1e-28 * centers[center, -2] else 0.0
    return cost if cost > rows.noise else 0.0


@overrides(running.add_row, SparseRows)
def _add_row(rows: Rows, row: int, weight: float, centers: Array, center: int) -> None:
    for at in stored(rows, row):
        centers[np.uintp(center), np.uintp(rows.values.indices[at])] += (
            weight * rows.values.data[at]
        )


@overrides(running.rescale, SparseRows)
def _rescale(rows: Rows, centers: Array, center: int, times: float, over: float) -> None:
    _place(centers, centers, center, times, over)


@overrides(prefetch_row, SparseRows)
def _prefetch_row(rows: Rows, row: int) -> None:
    prefetch(rows.values.data, rows.values.indptr[row])
    prefetch(rows.values.indices, rows.values.indptr[row])


@inline
def snap_to_row(rows: Rows, row: int, count: Any, means: Array, cluster: int) -> None:
    """Equal rows must give exactly their value, or their cluster would keep a cost."""
    for at in stored(rows, row):
        value, feature = rows.values.data[at] * scale_of(rows, row), rows.values.indices[at]
        if abs(means[cluster, feature] - value) <= 2.0**-52 * (count + 2) * abs(value):
            means[cluster, feature] = value


@overrides(fit_center, SparseRows)
def _fit_center(rows: Rows, members: Array, task: Task, centers: Array, spare: Array) -> None:
    (data, indices, _, _), cluster, mass = rows.values, task.cluster, 0.0
    for feature in range(centers.shape[1]):
        centers[cluster, feature] = 0
    for member in range(task.first, task.last):
        mass += weight_of(rows, members[member])
    for member in range(task.first, task.last):
        row = members[member]
        share = weight_of(rows, row) * scale_of(rows, row)
        for at in stored(rows, row):
            centers[np.uintp(cluster), np.uintp(indices[at])] += share * data[at]
    for feature in range(centers.shape[1]):
        centers[cluster, feature] /= mass
    snap_to_row(rows, members[task.first], task.last - task.first, centers, cluster)


@overrides(row_scale, SparseRows)
def _row_scale(rows: Rows, row: int) -> Any:
    return inverse_length(rows.values.data, rows.values.indptr[row], rows.values.indptr[row + 1])
