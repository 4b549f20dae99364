"""The record of what became of each column."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase
from centroidal.runtime.wording import counted, option
from centroidal.tables.notes import Note, excerpt
from centroidal.tables.workspace import count
from centroidal.workflows.prepare.features import (
    INTEGRATE,
    Feature,
)
from centroidal.workflows.prepare.rows import PreparedRows


@dataclass(frozen=True)
class Column:
    """A column of the table, and what became of it.

    `role` is "feature" or "skipped", `reason` is one word, and `detail` is for people. `mean` and
    `median` are those of the cells present in a numeric feature. The values of a column that
    `is_withheld` stay out of the files that are sent on.
    """

    name: str
    position: int  # from 1
    role: str
    reason: str
    detail: str = ""
    missing: int = 0
    mean: float | None = None
    median: float | None = None
    is_withheld: bool = False
    treatment: str = ""  # a feature's `detail`, less the counts of cells


def count_filled(values: Array, dropped: Array) -> int:
    return count(lambda part, left_out: np.isnan(part) & ~left_out, values, dropped)


def with_counts(columns: Iterable[Column], rows: PreparedRows) -> tuple[Column, ...]:
    return tuple(_counted(c, rows) if c.role == "feature" else c for c in columns)


def _fate(feature: Feature, missing: str) -> str:
    """What became of its gaps."""
    if missing == INTEGRATE:
        return phrase("not counted")
    if missing == "zero":
        return phrase("filled with zero")
    if feature.entry is not None:
        return phrase("filled with the median")
    value = f"{feature.fill:.10g}" if feature.level is None else excerpt(feature.level)
    if feature.pair or feature.level is not None:
        return phrase("filled with the commonest, {value}", value=value)
    return phrase("filled with the median, {value}", value=value)


def _counted(column: Column, rows: PreparedRows) -> Column:
    """The record of `column`: its treatment, then its gaps and its extreme values in `rows`."""
    first = rows.columns[column.name][0]
    feature, values = rows.features[first], rows.values[first]
    n_missing, steps = count(np.isnan, values), [column.treatment or column.detail]
    if n_filled := n_missing and count_filled(values, rows.dropped):
        steps.append(joined(" ", [counted(n_filled, "missing cell"), _fate(feature, rows.missing)]))
    if n_missing > n_filled:
        steps.append(phrase("{n:,} missing in rows left out", n=n_missing - n_filled))
    if n_extreme := count(feature.is_outlier, values):
        steps.append(counted(n_extreme, "extreme value"))
    return replace(column, detail=joined("; ", steps), treatment=steps[0], missing=n_missing)


def note_on_unused(columns: Iterable[Column]) -> list[Note]:
    """If most columns were left out, of those that hold anything and that the user left open."""
    roles = [column.role for column in columns if column.reason not in ("ignored", "empty")]
    if 2 * (n_used := roles.count("feature")) >= len(roles):
        return []
    return [
        Note(
            phrase(
                "most of the table was not used: the segments rest on {used:,} of its {n:,} "
                "columns; the list of columns says why, and {option} chooses others",
                used=n_used,
                n=len(roles),
                option=option("columns"),
            )
        )
    ]
