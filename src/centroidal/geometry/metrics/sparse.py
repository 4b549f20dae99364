"""Sparse rows, Euclidean or cosine, at a cost that follows their stored values."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry import running
from centroidal.geometry.centers import Task, fit_center
from centroidal.geometry.metrics.cosine import UnitRows, inverse_length, normalized, row_scale
from centroidal.geometry.pairwise import distances
from centroidal.geometry.rows import CHUNK, Rows, by_direction, prefetch_row, row_cost, weight_of
from centroidal.geometry.screen.tiles import TILE
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.simd import load_some, prefetch, splat, total, where
from centroidal.runtime.threads import Team, claimed


class Csr(NamedTuple):
    """Compressed rows, with no column stored twice in one."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Any) -> "Csr":
        arrays = (
            np.ascontiguousarray(part) for part in (matrix.data, matrix.indices, matrix.indptr)
        )
        data, indices, indptr = map(read_only, arrays)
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
        return 8 * len(self.values.data) // self.n_rows + 20

    def scoring_work(self, depth: int) -> int:
        return self.cost_work + 100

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
        return self.values.as_scipy()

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
        """Each centre is followed by its squared length, in two parts."""
        centers = np.ascontiguousarray(centers)
        centers = read_only(normalized(centers) if self.by_direction else centers)
        out = np.empty((len(centers), self.n_features + 2))
        team.run(lambda queue, _: _append_lengths(queue, centers, out), len(out), 4 * out.shape[1])
        return out


@inline
def scale_of(rows: Rows, row: int) -> Any:
    return rows.scales[row] if by_direction(rows) else 1.0


@inline
def _add_exactly(high: Any, low: Any, value: Any) -> tuple[Any, Any]:
    """A sum in two parts, the second holding what the first rounds off (Knuth's two-sum)."""
    rounded = high + value
    taken = rounded - high
    return rounded, low + ((high - (rounded - taken)) + (value - taken))


@inline
def _note_length(placed: Array, center: int) -> None:
    width, high, low = placed.shape[1] - 2, splat(0.0, CHUNK), splat(0.0, CHUNK)
    for at in range(0, width, CHUNK):
        some = load_some(placed, center * placed.shape[1] + at, width - at, CHUNK)
        high, low = _add_exactly(high, low, some * some)
    length, rest = 0.0, total(low)
    for lane in range(CHUNK):
        length, rest = _add_exactly(length, rest, total(where(1 << lane, high, 0.0)))
    placed[center, width], placed[center, width + 1] = length, rest


@kernel
def _append_lengths(queue: Array, centers: Array, out: Array) -> None:
    for center in claimed(queue):
        for feature in range(centers.shape[1]):
            out[center, feature] = centers[center, feature]
        _note_length(out, center)


@overrides(row_cost, SparseRows)
def _row_cost(rows: Rows, row: int, centers: Array, center: int) -> Any:
    """Direct differences where the row has values, and what is left of the centre elsewhere."""
    cost, high, low, scale = 0.0, centers[center, -2], centers[center, -1], scale_of(rows, row)
    for at in range(rows.values.indptr[row], rows.values.indptr[row + 1]):
        value = centers[center, np.uintp(rows.values.indices[at])]
        gap = rows.values.data[at] * scale - value
        cost += gap * gap
        high, low = _add_exactly(high, low, -(value * value))
    cost += high + low if high + low > 1e-28 * centers[center, -2] else 0.0
    return cost if cost > rows.noise else 0.0


@overrides(running.add_row, SparseRows)
def _add_row(rows: Rows, row: int, weight: float, centers: Array, center: int) -> None:
    for at in range(rows.values.indptr[row], rows.values.indptr[row + 1]):
        centers[center, rows.values.indices[at]] += weight * rows.values.data[at]


@overrides(running.rescale, SparseRows)
def _rescale(rows: Rows, centers: Array, center: int, times: float, over: float) -> None:
    for feature in range(centers.shape[1] - 2):
        centers[center, feature] = centers[center, feature] * times / over
    _note_length(centers, center)


@overrides(prefetch_row, SparseRows)
def _prefetch_row(rows: Rows, row: int) -> None:
    prefetch(rows.values.data, rows.values.indptr[row])
    prefetch(rows.values.indices, rows.values.indptr[row])


@overrides(fit_center, SparseRows)
def _fit_center(rows: Rows, members: Array, task: Task, centers: Array, spare: Array) -> None:
    (data, indices, indptr, _), cluster, mass = rows.values, task.cluster, 0.0
    for feature in range(centers.shape[1]):
        centers[cluster, feature] = 0
    for member in range(task.first, task.last):
        mass += weight_of(rows, members[member])
    for member in range(task.first, task.last):
        row = members[member]
        share = weight_of(rows, row) * scale_of(rows, row)
        for at in range(indptr[row], indptr[row + 1]):
            centers[cluster, np.uintp(indices[at])] += share * data[at]
    for feature in range(centers.shape[1]):
        centers[cluster, feature] /= mass
    # Equal rows must give exactly their value, or their cluster would keep a cost.
    first, blur = members[task.first], 2.0**-52 * (task.last - task.first + 2)
    for at in range(indptr[first], indptr[first + 1]):
        value = data[at] * scale_of(rows, first)
        if abs(centers[cluster, indices[at]] - value) <= blur * abs(value):
            centers[cluster, indices[at]] = value


@overrides(row_scale, SparseRows)
def _row_scale(rows: Rows, row: int) -> Any:
    return inverse_length(rows.values.data, rows.values.indptr[row], rows.values.indptr[row + 1])


@kernel
def _distance_table(queue: Array, rows: Rows, centers: Array, table: Array) -> None:
    for tile in claimed(queue):
        for center in range(len(centers)):
            for row in range(tile * TILE, min((tile + 1) * TILE, len(table))):
                cost = row_cost(rows, row, centers, center)
                table[row, center] = cost / 2 if by_direction(rows) else np.sqrt(cost)


@distances.fill_table.register
def _fill_table(rows: SparseRows, centers: Array, table: Array, team: Team) -> None:
    n_tiles, work = -(-len(table) // TILE), TILE * len(centers) * rows.cost_work
    team.run(lambda queue, _: _distance_table(queue, rows, centers, table), n_tiles, work)
