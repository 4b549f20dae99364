"""From a table to the matrix that is clustered, with a record of what was done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.memory import require_memory
from centroidal.tables.numbers import NumericColumn, read_numbers
from centroidal.tables.table import Table, TableError, excerpt
from centroidal.workflows.categories import MAX_LEVELS, find_levels, indicator, read_codes
from centroidal.workflows.features import MISSING, SCALES, Feature, fit_feature, median_of, unit_of
from centroidal.workflows.roles import Skip, find_columns, reason_to_skip
from centroidal.workflows.rows import PreparedRows, prepare_rows

_MOST_STRAYS_NAMED = 3
_TOTAL = re.compile(r"(?:grand )?totals?|sum|mean|average|合计|总计|总和|平均值?", re.IGNORECASE)
_SCALING = {"none": "not scaled", "minmax": "scaled to its range"}


@dataclass(frozen=True)
class Column:
    """A column of the table, and what became of it.

    `role` is "feature" or "skipped", `reason` is one word, and `detail` is for people. `mean` and
    `median` are those of the cells present in a numeric feature.
    """

    name: str
    position: int  # from 1
    role: str
    reason: str
    detail: str = ""
    missing: int = 0
    mean: float | None = None
    median: float | None = None


@dataclass(frozen=True, eq=False)
class Prepared:
    columns: tuple[Column, ...]
    rows: PreparedRows
    notes: tuple[str, ...]

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.rows.features

    @property
    def matrix(self) -> Array:
        """A row for each row of the table, and a column for each feature."""
        return self.rows.matrix

    def in_original_units(self, points: Array) -> Array:
        return np.column_stack([f.restore(c) for f, c in zip(self.features, points.T, strict=True)])


class _Encoded(NamedTuple):
    column: Column
    features: list[Feature]
    values: list[Array]


def prepare(
    table: Table,
    *,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
    scale: str = "auto",
    missing: str = "median",
    keep_outliers: bool = False,
    centered: bool = True,
) -> Prepared:
    """Choose the features, fill their gaps, scale them and flag the outliers.

    Cosine distance needs them not `centered`, and with no log, so that rows in proportion stay so.
    """
    check_choice(scale, "scale", SCALES)
    check_choice(missing, "missing", MISSING)
    names = table.names
    requested, ignored = find_columns(names, columns), find_columns(names, ignore)

    encoded, notes = [], []
    for index, (name, numbers) in enumerate(zip(names, read_numbers(table, decimal), strict=True)):
        skip: Skip | None
        if index in ignored:
            skip = Skip("ignored", "named in --ignore")
        elif requested and index not in requested:
            skip = Skip("ignored", "not named in --columns")
        else:
            skip = reason_to_skip(table, index, numbers, requested=index in requested)
        if skip is None:
            notes += doubts_about(table, index, numbers)
            encoded.append(
                _numeric(name, index, numbers.values, scale, missing, centered, not keep_outliers)
            )
        elif index not in requested or skip.reason in ("constant", "ignored"):
            column = Column(name, index + 1, "skipped", skip.reason, skip.detail)
            encoded.append(_Encoded(column, [], []))
        elif skip.reason in ("text", "identifier"):
            encoded.append(_one_hot(table, name, index, missing))
        else:
            raise TableError(f"column {excerpt(name)} is not numeric ({skip.reason})")

    described = tuple(entry.column for entry in encoded)
    features = [feature for entry in encoded for feature in entry.features]
    if not features:
        raise _nothing_to_cluster(described)
    if _TOTAL.fullmatch(last := table.cell(table.n_rows - 1, 0).strip(" :：")):
        notes.append(f"the last row, {excerpt(last)}, looks like a summary but counts as a row")
    rows = prepare_rows(features, [values for entry in encoded for values in entry.values], missing)
    return Prepared(described, rows, tuple(notes))


def _numeric(
    name: str, index: int, values: Array, scale: str, missing: str, centered: bool, fenced: bool
) -> _Encoded:
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    n_missing, median, unit = len(values) - len(ordered), median_of(ordered), unit_of(ordered)
    fill, n_filled = 0.0 if missing == "zero" else median, 0 if missing == "drop" else n_missing
    feature = fit_feature(name, ordered, fill, n_filled, scale, centered, fenced)

    scaling = _SCALING.get(scale, "standardised" if centered else "scaled, not centred")
    steps = [f"log, then {scaling}" if feature.log_unit else scaling]
    steps += _gaps(n_missing, missing, f"the median, {median:.10g}")
    if n_outliers := np.count_nonzero(feature.is_outlier(values)):
        steps.append(f"{n_outliers:,} extreme")
    mean = float(np.mean(ordered / unit)) * unit
    column = Column(
        name, index + 1, "feature", "numeric", "; ".join(steps), n_missing, mean, median
    )
    return _Encoded(column, [feature], [values])


def _one_hot(table: Table, name: str, index: int, missing: str) -> _Encoded:
    """Left at 0 and 1, two levels are as far apart as two standardised values typically are."""
    levels = find_levels(table, index)
    if levels is None:
        raise TableError(
            f"column {excerpt(name)} has more than {MAX_LEVELS} different texts, too many to "
            "encode; leave it out of --columns"
        )
    if len(levels) < 2:
        return _Encoded(Column(name, index + 1, "skipped", "constant"), [], [])
    require_memory(16 * table.n_rows * len(levels), f"Encoding {excerpt(name)}", "Leave it out.")
    codes = read_codes(table, index, levels)
    n_missing = int(np.count_nonzero(codes < 0))
    steps = [f"one-hot, {len(levels)} values"]
    steps += _gaps(n_missing, missing, f"the commonest, {excerpt(levels[0])}")
    return _Encoded(
        Column(name, index + 1, "feature", "text", "; ".join(steps), n_missing),
        [Feature(name, level, float(level == levels[0] and missing != "zero")) for level in levels],
        [indicator(codes, code) for code in range(len(levels))],
    )


def _gaps(count: int, missing: str, typical: str) -> list[str]:
    cells = f"{count:,} missing cell{'s' * (count != 1)}"
    if missing == "drop":
        return [cells] if count else []
    return [f"{cells} filled with {'zero' if missing == 'zero' else typical}"] if count else []


def doubts_about(table: Table, index: int, column: NumericColumn) -> list[str]:
    """Notes on how a numeric column was read. Raises if it could be read in two ways."""
    doubts = [column.assumption] if column.assumption else []
    if column.ambiguity:
        raise TableError(f"column {excerpt(table.names[index])}: {column.ambiguity}")
    for row in column.text_rows[:_MOST_STRAYS_NAMED].tolist():
        cell = excerpt(table.cell(row, index))
        doubts.append(f"{cell} in data row {row + 1} is not a number and counts as missing")
    if (n_more := len(column.text_rows) - _MOST_STRAYS_NAMED) > 0:
        doubts.append(f"the same goes for {n_more:,} more")
    return [f"column {excerpt(table.names[index])}: {doubt}" for doubt in doubts]


def _nothing_to_cluster(columns: Sequence[Column]) -> TableError:
    reasons = [f"{excerpt(column.name)}: {column.reason}" for column in columns]
    listed = ", ".join(reasons[:6]) + (", ..." if len(reasons) > 6 else "")
    return TableError(
        f"no column holds measurements to cluster ({listed}); "
        "check the --separator, or choose --columns"
    )
