"""Some of the rows: a block of a stream, or a partition on a worker."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from centroidal.geometry.checking import Metric, check_cost_range, check_rows
from centroidal.geometry.metrics.cosine import UnitRows
from centroidal.geometry.rows import NONE, Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.values import as_floats, as_matrix, check_magnitude, check_weights
from centroidal.runtime.arrays import Allocate, Array, aligned, kept_in, read_only
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.threads import Team
from centroidal.sources.matrices import is_matrix
from centroidal.sources.memory import MemorySource
from centroidal.sources.plan import ROW_OVERHEAD
from centroidal.sources.source import Totals

Answer = TypeVar("Answer")

_CHECKED_CELLS = 2**17
_SURELY_DISTINCT = 1e-60  # a spread whose square, times any weight, is far from underflow


class GappyRows(Rows):
    """Rows with NaN for a missing value. Only a fit that allows gaps gets them."""


def _with_gaps(values: Any, first: int, team: Team) -> Rows:
    magnitude = 0.0
    for row in range(0, len(values), step := _CHECKED_CELLS // values.shape[1] + 1):
        some = values[row : row + step]
        some = read_only(np.where(np.isnan(some), 0, some))
        magnitude = max(magnitude, _check_from(some, first + row, team))
    return GappyRows(values, NONE, magnitude)


def _check_from(values: Any, first: int, team: Team) -> float:
    width = values.shape[1]
    return check_magnitude(values, "X", team, lambda at: divmod(first * width + at, width))


def check_block(
    values: Any,
    weights: Array | None,
    first: int,
    team: Team,
    metric: Metric,
    allows_gaps: bool = False,
) -> Rows:
    """`check_rows` for the rows from number `first` on. All their weights may be zero."""
    values = as_matrix(values, "X")
    try:
        rows = check_rows(values, team, None, metric)
    except ValueError:
        if not (allows_gaps and is_matrix(values) and np.isnan(np.min(values))):
            if is_matrix(values) or isinstance(values, Narrow):
                _check_from(values, first, team)
            raise
        rows = _with_gaps(values, first, team)
    if weights is None:
        return rows
    weights = as_floats(weights, "sample_weight").astype(np.float64, copy=False)
    if not (valid := (weights >= 0) & (weights < np.inf)).all():
        row = int(valid.argmin())
        what = "is negative" if weights[row] < 0 else "contains NaN or infinity"
        raise ValueError(f"sample_weight {what} at row {first + row}.")
    return rows._replace(
        weights=read_only(weights * rows.weights if rows.weights.size else weights)
    )


class RowSurvey(NamedTuple):
    """What the checks and the summary must know about all rows."""

    n_rows: int
    n_counted: int  # rows of positive weight
    mass: float
    heaviest: float
    magnitude: float
    corners: Array  # two points as far apart as some of the rows are

    def plus(self, other: "RowSurvey") -> "RowSurvey":
        corners = np.vstack([self.corners, other.corners])
        return RowSurvey(
            self.n_rows + other.n_rows,
            self.n_counted + other.n_counted,
            self.mass + other.mass,
            max(self.heaviest, other.heaviest),
            max(self.magnitude, other.magnitude),
            _corners(corners),
        )

    def checked_stand_in(self, metric: Metric) -> Rows:
        """Two rows with the kind, the range and the weight of them all."""
        check_weights(self.heaviest, 1)
        kind, scales = (UnitRows, np.ones(2)) if metric.by_direction else (Rows, NONE)
        rows = kind(self.corners, np.full(2, self.mass / 2), self.magnitude, scales)
        check_cost_range(rows)
        return rows


def _corners(values: Array) -> Array:
    return np.asarray(np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)]))


class PassCenters(NamedTuple):
    """The centres of one pass."""

    number: int
    centers: Array
    reach: float


class RowBlock:
    """Its answers depend on its rows and the steps named alone.

    The tiles, labels and bounds that it keeps only save work, so a block that is built again, after
    the loss of a worker, answers as the lost one would have.
    """

    def __init__(
        self,
        values: Array | Narrow,
        weights: Array | None,
        first: int,
        metric: Metric,
        team: Team,
        allows_gaps: bool = False,
        allocate: Allocate = aligned,
    ) -> None:
        self.first, self.team, self.allocate = first, team, allocate
        self._arguments = (values, weights, first, metric, team, allows_gaps)
        rows = check_block(values, weights, first, team, metric, allows_gaps)
        weights, scales = (
            read_only(kept_in(allocate, each)) for each in (rows.weights, rows.scales)
        )
        self.rows = rows._replace(weights=weights, scales=scales)
        self._lock = threading.Lock()
        self._packing: Packing | None = None
        self._source: MemorySource | None = None
        self._number = -1  # of the step whose labels the source holds

    def __reduce__(self) -> tuple[Any, ...]:
        return RowBlock, self._arguments

    def __sizeof__(self) -> int:
        """Once packed. Dask weighs by this whether to move it."""
        rows = self.rows
        return rows.n_rows * (rows.row_bytes + 4 * rows.n_features + ROW_OVERHEAD // 4)

    def survey(self) -> RowSurvey:
        rows, given = self.rows, self._arguments[1]
        corners = _corners(rows.stored[:: max(rows.n_rows // 16, 1)]).astype(rows.values.dtype)
        if np.ptp(corners.astype(np.float64), axis=0).max() < _SURELY_DISTINCT:
            corners = _corners(rows.stored).astype(rows.values.dtype)
        weights, heaviest = rows.weights, 1.0 if given is None else float(given.max())
        n_counted = int(np.count_nonzero(weights)) if weights.size else rows.n_rows
        mass = float(weights.sum()) if weights.size else float(rows.n_rows)
        return RowSurvey(rows.n_rows, n_counted, mass, heaviest, rows.magnitude, corners)

    def _assign(self, step: PassCenters) -> Totals:
        if self._source is None or self._source.assigner.n_centers != len(step.centers):
            self._source = None  # Never hold two.
            if self._packing is None:
                self._packing = Packing(self.rows, self.team, step.reach, allocate=self.allocate)
            self._packing.cover(step.reach)
            self._source = MemorySource(self._packing, len(step.centers))
        totals, self._number = self._source.assign(step.centers), step.number
        self._source.assigner.rest()
        return totals

    def totals(self, step: PassCenters, previous: PassCenters | None) -> Totals:
        """Of a pass that follows `previous`, or that starts a run."""
        with self._lock:
            if previous is None:
                self._source = None
            elif self._number != previous.number:
                self._assign(previous)
            return self._assign(step)

    @contextlib.contextmanager
    def after(self, step: PassCenters) -> Iterator[MemorySource]:
        """The source as this step left it."""
        with self._lock:
            if self._number != step.number:
                self._assign(step)
            assert self._source is not None
            yield self._source
