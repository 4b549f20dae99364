"""From a table to the matrix that is clustered, with a record of what was done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.tables.notes import excerpt
from centroidal.tables.numbers import NumericColumn, read_numbers
from centroidal.tables.table import Table, TableError
from centroidal.tables.workspace import Workspace, count
from centroidal.workflows.categories import MAX_LEVELS, find_levels, indicators, read_codes
from centroidal.workflows.coordinates import find_places, on_one_scale
from centroidal.workflows.features import (
    MISSING,
    SCALES,
    Feature,
    Rules,
    fit_feature,
    mean_of,
    median_of,
)
from centroidal.workflows.roles import Skip, find_columns, reason_to_skip
from centroidal.workflows.rows import PreparedRows, dropped_rows, prepare_rows

_MOST_STRAYS_NAMED = 3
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


class _Candidate(NamedTuple):
    """A column that is used: one array of values, or one for each level of a text column."""

    column: Column
    values: list[Array]
    levels: Sequence[str] = ()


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

    described: list[Column] = []
    candidates, notes = [], []
    for index, (name, numbers) in enumerate(zip(names, read_numbers(table, decimal), strict=True)):
        skip: Skip | None
        if index in ignored:
            skip = Skip("ignored", "named in --ignore")
        elif requested and index not in requested:
            skip = Skip("ignored", "not among the chosen columns")
        else:
            skip = reason_to_skip(table, index, numbers, requested=index in requested)
        if skip is None:
            notes += doubts_about(table, index, numbers)
            candidates.append(
                _Candidate(Column(name, index + 1, "feature", "numeric"), [numbers.values])
            )
        elif index not in requested or skip.reason in ("constant", "ignored"):
            described.append(Column(name, index + 1, "skipped", skip.reason, skip.detail))
        elif skip.reason in ("text", "identifier"):
            candidates.append(_one_hot(table, Column(name, index + 1, "feature", "text")))
        else:
            raise TableError(f"column {excerpt(name)} is not numeric ({skip.reason})")
    if not candidates:
        raise _nothing_to_cluster(described)

    values = [array for candidate in candidates for array in candidate.values]
    dropped = dropped_rows(values, missing, table.space)
    if dropped.all():
        raise TableError("every row has a missing cell; use --missing median, or --ignore columns")
    rules = Rules(scale, missing, centered, fenced=not keep_outliers)
    fitted = _fit_all(candidates, dropped, rules, table.space)
    described += [column for column, _ in fitted]
    rows = prepare_rows(
        [f for _, features in fitted for f in features], values, missing, table.space
    )
    return Prepared(tuple(sorted(described, key=lambda c: c.position)), rows, tuple(notes))


def _one_hot(table: Table, column: Column) -> _Candidate:
    name, levels = excerpt(column.name), find_levels(table, column.position - 1)
    if levels is None:
        raise TableError(
            f"column {name} has more than {MAX_LEVELS} different texts, too many to encode; "
            "leave it out of --columns"
        )
    codes = read_codes(table, column.position - 1, levels)
    return _Candidate(column, indicators(table, codes, len(levels)), levels)


def _fit_all(
    candidates: Sequence[_Candidate], dropped: Array, rules: Rules, space: Workspace
) -> list[tuple[Column, list[Feature]]]:
    places = []
    if rules.scale == "auto" and rules.centered:
        names = ["" if candidate.levels else candidate.column.name for candidate in candidates]
        places = find_places(names, [candidate.values[0] for candidate in candidates])
    mapped, plain = {i for place in places for i in place[:2]}, rules._replace(scale="standard")
    fitted = [
        _fit(candidate, dropped, plain if i in mapped else rules, space)
        for i, candidate in enumerate(candidates)
    ]
    for north, east, in_degrees in places:
        pair, said = on_one_scale(
            fitted[north][1][0], fitted[east][1][0], in_degrees, alone=len(fitted) == 2
        )
        for i, feature in zip((north, east), pair, strict=True):
            column = fitted[i][0]
            detail = f"a coordinate, {said}{column.detail.removeprefix('standardised')}"
            fitted[i] = replace(column, detail=detail), [feature]
    return fitted


def _fit(
    candidate: _Candidate, dropped: Array, rules: Rules, space: Workspace
) -> tuple[Column, list[Feature]]:
    """The column's features, and its record with what was done to it."""
    column, (values, *_), levels = candidate
    n_missing = count(np.isnan, values)
    n_filled = n_missing and count(lambda part, left: np.isnan(part) & ~left, values, dropped)
    if levels:
        # Left at 0 and 1, two levels are as far apart as two standardised values typically are.
        fill = None if rules.missing == "zero" else levels[0]
        features = [Feature(column.name, level, float(level == fill)) for level in levels]
        steps, typical = [f"one-hot, {len(levels)} values"], f"the commonest, {excerpt(levels[0])}"
    else:
        ordered = space.map(np.asarray, values)
        ordered.sort()
        ordered = ordered[: len(values) - n_missing]
        column = replace(column, mean=mean_of(ordered), median=median_of(ordered))
        if rules.missing == "drop" and dropped.any():
            ordered = space.select(values, space.map(np.logical_not, dropped))
            ordered.sort()
        features = [fit_feature(column.name, ordered, n_filled, rules, space)]
        scaling = _SCALING.get(
            rules.scale, "standardised" if rules.centered else "scaled, not centred"
        )
        steps = [f"log, then {scaling}" if features[0].log_unit else scaling]
        typical = f"the median, {column.median:.10g}"
    if n_filled:
        filler = "zero" if rules.missing == "zero" else typical
        steps.append(f"{_counted(n_filled, 'missing cell')} filled with {filler}")
    if n_missing > n_filled:
        steps.append(f"{n_missing - n_filled:,} missing in rows left out")
    if n_extreme := count(features[0].is_outlier, values):
        steps.append(_counted(n_extreme, "extreme value"))
    return replace(column, detail="; ".join(steps), missing=n_missing), features


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def doubts_about(table: Table, index: int, column: NumericColumn) -> list[str]:
    """Notes on how a numeric column was read. Raises if it could be read in two ways."""
    doubts = [column.assumption] if column.assumption else []
    if column.ambiguity:
        raise TableError(f"column {excerpt(table.names[index])}: {column.ambiguity}")
    for row in column.first_text_rows(_MOST_STRAYS_NAMED):
        cell = excerpt(table.cell(row, index))
        doubts.append(f"{cell} in data row {row + 1} is not a number and counts as missing")
    if (n_more := column.n_text - _MOST_STRAYS_NAMED) > 0:
        doubts.append(f"the same goes for {n_more:,} more")
    return [f"column {excerpt(table.names[index])}: {doubt}" for doubt in doubts]


def _nothing_to_cluster(columns: Sequence[Column]) -> TableError:
    reasons = [f"{excerpt(column.name)}: {column.reason}" for column in columns]
    listed = ", ".join(reasons[:6]) + (", ..." if len(reasons) > 6 else "")
    return TableError(
        f"no column holds measurements to cluster ({listed}); "
        "check the --separator, or choose --columns"
    )
