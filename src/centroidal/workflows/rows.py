"""A table's rows once prepared, and labels.csv, which says what became of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.table import Table
from centroidal.tables.workspace import Workspace, count, total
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

    def remarks(self, block: slice) -> list[tuple[str, str, Array]]:
        """What happened, in which column, and to which rows of `block`."""
        gaps, extremes, seen, dropped = [], [], set(), self.dropped[block]
        for feature, values in zip(self.features, self.values, strict=True):
            if feature.column in seen:
                continue
            seen.add(feature.column)
            rows = np.flatnonzero(np.isnan(values[block]))
            typical = "the median" if feature.level is None else "the commonest value"
            if self.missing == "drop":
                gaps.append(("missing", feature.column, rows))
            else:
                what = f"filled with {'zero' if self.missing == 'zero' else typical}"
                gaps.append((what, feature.column, rows[~dropped[rows]]))
            rows = np.flatnonzero(feature.is_outlier(values[block]))
            extremes.append(("outlier", feature.column, rows[~dropped[rows]]))
        return sorted(gaps, key=lambda remark: remark[0]) + extremes


def dropped_rows(values: Sequence[Array], missing: str, space: Workspace) -> Array:
    """The rows that have no value at all, or under "drop" those that lack any."""
    combine = np.logical_or if missing == "drop" else np.logical_and
    return space.map(lambda *parts: reduce(combine, map(np.isnan, parts)), *values)


def prepare_rows(
    features: Sequence[Feature], values: Sequence[Array], missing: str, space: Workspace
) -> PreparedRows:
    def is_outlier(dropped: Array, *parts: Array) -> Array:
        return np.asarray(
            reduce(np.logical_or, map(Feature.is_outlier, features, parts)) & ~dropped
        )

    dropped = dropped_rows(values, missing, space)
    outliers, matrix = space.map(is_outlier, dropped, *values), as_matrix(features, values, space)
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
        n_dropped = int(np.count_nonzero(self.rows.dropped))
        n_unplaced = count(lambda labels: labels < 0, self.labels) - n_dropped
        counts = {self.rows.why_dropped: n_dropped, self.why_unplaced: n_unplaced}
        return {why: n for why, n in counts.items() if n}

    def row_notes(self, block: slice = slice(None)) -> Array:
        labels, dropped = self.labels[block], self.rows.dropped[block]
        notes, latest = np.full(len(labels), "", object), np.full(len(labels), "", object)
        for what, subject, rows in [
            ("left out", self.rows.why_dropped, np.flatnonzero(dropped)),
            ("left out", self.why_unplaced, np.flatnonzero((labels < 0) & ~dropped)),
            *self.rows.remarks(block),
        ]:
            before = latest[rows]
            notes[rows[before != ""]] += "; "
            notes[rows[before != what]] += f"{what}: "
            notes[rows] += subject
            latest[rows] = what
        return notes

    def write_labels(self, path: Path) -> list[str]:
        """Write every row with its cluster, distance and note; return those columns' names."""
        return write_csv(path, self.table, self._added_columns)

    def _added_columns(self, block: slice) -> dict[str, Array]:
        added = {"cluster": np.asarray(self.labels[block])}
        if self.names:
            added["segment"] = np.array([*self.names, ""], object)[added["cluster"]]
        distances = np.asarray(self.distances[block]).round(6)
        return added | {"distance": distances, "note": self.row_notes(block)}


def cluster_sizes(labels: Array, k: int) -> Array:
    sizes: Array = total(lambda part: np.bincount(part + 1, minlength=k + 1)[1:], labels)
    return sizes
