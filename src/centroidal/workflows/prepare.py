"""From a table to the standardised matrix that is clustered, with a record of what was done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from centroidal.tables.numbers import NumericColumn, read_numbers
from centroidal.tables.table import Table, TableError, excerpt
from centroidal.workflows.roles import Skip, find_columns, reason_to_skip

_MOST_STRAYS_NAMED = 3
_TOTAL = re.compile(r"(?:grand )?totals?|sum|mean|average|合计|总计|总和|平均值?", re.IGNORECASE)


@dataclass(frozen=True)
class Feature:
    """A column that is used. It enters as `(value - center) / scale`, with `median` for gaps."""

    name: str
    position: int
    missing_rows: NDArray[np.intp]
    # Of the cells present; `center` is the mean once the gaps are filled.
    mean: float
    median: float
    center: float
    scale: float


@dataclass(frozen=True)
class Skipped:
    name: str
    position: int
    why: Skip


@dataclass(frozen=True)
class Prepared:
    """`matrix` has a row for each row of the table, and a column for each of `features`."""

    matrix: NDArray[np.float64]
    columns: tuple[Feature | Skipped, ...]
    notes: tuple[str, ...]

    @property
    def features(self) -> list[Feature]:
        return [column for column in self.columns if isinstance(column, Feature)]

    def in_original_units(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        scales = np.array([feature.scale for feature in self.features])
        centers = np.array([feature.center for feature in self.features])
        return np.asarray(points * scales + centers, dtype=np.float64)


def prepare(
    table: Table,
    *,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
    centered: bool = True,
) -> Prepared:
    """Choose the features, fill their gaps with the median and standardise them.

    Cosine distance needs them scaled but not `centered`, so that rows in proportion stay so.
    """
    names = table.names
    requested, ignored = find_columns(names, columns), find_columns(names, ignore)
    numbers = read_numbers(table, decimal)

    described: list[Feature | Skipped] = []
    standardised, notes = [], []
    for index, (name, column) in enumerate(zip(names, numbers, strict=True)):
        skip: Skip | None
        if index in ignored:
            skip = Skip("ignored", "named in --ignore")
        elif requested and index not in requested:
            skip = Skip("ignored", "not named in --columns")
        else:
            skip = reason_to_skip(table, index, column, requested=index in requested)
            if skip and requested and skip.reason != "constant":
                raise TableError(f"column {excerpt(name)} is not numeric ({skip.reason})")
        if skip:
            described.append(Skipped(name, index + 1, skip))
            continue
        if column.ambiguity:
            raise TableError(f"column {excerpt(name)}: {column.ambiguity}")
        notes += [f"column {excerpt(name)}: {note}" for note in _doubts(table, index, column)]
        described.append(_standardise(name, index + 1, column.values, centered))
        standardised.append(column.values)

    if not standardised:
        raise _nothing_to_cluster(described)
    if _TOTAL.fullmatch(last := table.cell(table.n_rows - 1, 0).strip(" :：")):
        notes.append(f"the last row, {excerpt(last)}, looks like a summary but counts as a row")
    return Prepared(_side_by_side(standardised), tuple(described), tuple(notes))


def _standardise(name: str, position: int, values: NDArray[np.float64], centered: bool) -> Feature:
    """Fill and standardise `values` in place."""
    missing = np.isnan(values)
    # Squares of very large or very small values leave float64; a power of two costs no digits.
    unit = 2.0 ** (int(np.frexp(np.nanmax(np.abs(values)))[1]) - 1)
    values /= unit
    present = values[~missing]
    mean = float(present.mean())
    median = float(np.median(present, overwrite_input=True))
    values[missing] = median
    center, scale = float(values.mean()) if centered else 0.0, float(values.std())
    values -= center
    values /= scale
    rows = np.flatnonzero(missing)
    return Feature(name, position, rows, mean * unit, median * unit, center * unit, scale * unit)


def _side_by_side(columns: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """`np.column_stack`, in blocks of rows that stay in the cache."""
    matrix = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(matrix), 4096):
        rows = slice(start, start + 4096)
        np.stack([column[rows] for column in columns], axis=1, out=matrix[rows])
    return matrix


def _doubts(table: Table, index: int, column: NumericColumn) -> list[str]:
    doubts = [column.assumption] if column.assumption else []
    for row in column.text_rows[:_MOST_STRAYS_NAMED].tolist():
        cell = excerpt(table.cell(row, index))
        doubts.append(f"{cell} in data row {row + 1} is not a number and counts as missing")
    if (n_more := len(column.text_rows) - _MOST_STRAYS_NAMED) > 0:
        doubts.append(f"the same goes for {n_more:,} more")
    return doubts


def _nothing_to_cluster(columns: list[Feature | Skipped]) -> TableError:
    reasons = [f"{excerpt(c.name)}: {c.why.reason}" for c in columns if isinstance(c, Skipped)]
    listed = ", ".join(reasons[:6]) + (", ..." if len(reasons) > 6 else "")
    return TableError(
        f"no column holds measurements to cluster ({listed}); "
        "check the --separator, or choose numeric --columns"
    )
