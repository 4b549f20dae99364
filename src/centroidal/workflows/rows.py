"""A table's rows once prepared, and labels.csv, which says what became of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.table import Table
from centroidal.tables.writing import write_csv
from centroidal.workflows.features import Feature, as_matrix


@dataclass(frozen=True, eq=False)
class PreparedRows:
    features: tuple[Feature, ...]
    values: tuple[Array, ...]  # each feature as read, with NaN for gaps
    missing: str
    matrix: Array
    dropped: Array  # masks over the rows
    outliers: Array

    @property
    def why_dropped(self) -> str:
        return "missing cells" if self.missing == "drop" else "no measurements"

    def remarks(self) -> list[tuple[str, str, Array]]:
        """What happened, in which column, and to which rows."""
        gaps, extremes, seen = [], [], set()
        for feature, values in zip(self.features, self.values, strict=True):
            if feature.column in seen:
                continue
            seen.add(feature.column)
            rows = np.flatnonzero(np.isnan(values))
            typical = "the median" if feature.level is None else "the commonest value"
            if self.missing == "drop":
                gaps.append(("missing", feature.column, rows))
            else:
                what = f"filled with {'zero' if self.missing == 'zero' else typical}"
                gaps.append((what, feature.column, rows[~self.dropped[rows]]))
            rows = np.flatnonzero(feature.is_outlier(values))
            extremes.append(("outlier", feature.column, rows[~self.dropped[rows]]))
        return sorted(gaps, key=lambda remark: remark[0]) + extremes


def dropped_rows(values: Sequence[Array], missing: str) -> Array:
    """The rows that have no value at all, or under "drop" those that lack any."""
    combine = np.logical_or if missing == "drop" else np.logical_and
    return np.asarray(reduce(combine, map(np.isnan, values)))


def prepare_rows(
    features: Sequence[Feature], values: Sequence[Array], missing: str
) -> PreparedRows:
    dropped = dropped_rows(values, missing)
    outliers = reduce(np.logical_or, map(Feature.is_outlier, features, values)) & ~dropped
    matrix = as_matrix(features, values)
    return PreparedRows(tuple(features), tuple(values), missing, matrix, dropped, outliers)


@dataclass(frozen=True, eq=False)
class Labelled:
    """A table with a cluster for each row, or -1, and the distance to its centre, or NaN."""

    table: Table
    rows: PreparedRows
    labels: Array
    distances: Array
    why_unplaced: str  # what -1 means for a row that was not dropped
    names: tuple[str, ...] | None

    @property
    def left_out(self) -> dict[str, int]:
        """How many rows are in no cluster, by reason."""
        n_dropped = int(self.rows.dropped.sum())
        n_unplaced = int(np.count_nonzero(self.labels < 0)) - n_dropped
        counts = {self.rows.why_dropped: n_dropped, self.why_unplaced: n_unplaced}
        return {why: count for why, count in counts.items() if count}

    def row_notes(self) -> Array:
        notes, latest = np.full(len(self.labels), "", object), np.full(len(self.labels), "", object)
        unplaced = np.flatnonzero((self.labels < 0) & ~self.rows.dropped)
        for what, subject, rows in [
            ("left out", self.rows.why_dropped, np.flatnonzero(self.rows.dropped)),
            ("left out", self.why_unplaced, unplaced),
            *self.rows.remarks(),
        ]:
            before = latest[rows]
            notes[rows[before != ""]] += "; "
            notes[rows[before != what]] += f"{what}: "
            notes[rows] += subject
            latest[rows] = what
        return notes

    def write_labels(self, path: Path) -> list[str]:
        """Write every row with its cluster, distance and note; return those columns' names."""
        added = {"cluster": self.labels}
        if self.names:
            added["segment"] = np.array([*self.names, ""], object)[self.labels]
        added |= {"distance": self.distances.round(6), "note": self.row_notes()}
        return write_csv(path, self.table, added)
