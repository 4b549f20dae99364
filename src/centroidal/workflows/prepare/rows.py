"""A table's rows once prepared, and labels.csv, which says what became of each."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.table import Table
from centroidal.tables.workspace import Workspace, count, total
from centroidal.tables.writing import write_csv
from centroidal.workflows.prepare.features import INTEGRATE, Feature
from centroidal.workflows.prepare.globe import Globe

_FILLERS = 2  # threads; more would wait for the interpreter


@dataclass(frozen=True, eq=False)
class PreparedRows:
    features: tuple[Feature, ...]
    globes: tuple[Globe, ...]
    values: tuple[Array, ...]  # each feature as read, with NaN for gaps
    missing: str
    matrix: Array  # a column for each feature, then the third axis of each globe
    dropped: Array  # masks over the rows
    outliers: Array

    def in_original_units(self, points: Array) -> Array:
        """Prepared `points`, with a column for each feature."""
        columns = [f.restore(column) for f, column in zip(self.features, points.T, strict=False)]
        for globe, axes in globe_axes(self.globes, len(columns)):
            columns[globe.north], columns[globe.east] = globe.degrees(points[:, axes])
        return np.column_stack(columns)

    @property
    def why_dropped(self) -> str:
        return "missing cells" if self.missing == "drop" else "no measurements"

    def remarks(self, block: slice) -> list[tuple[str, str, Array]]:
        """What happened, in which column, and to which rows of `block`."""
        gaps, extremes, seen, dropped = [], [], set(), self.dropped[block]
        flagged = np.flatnonzero(self.outliers[block])
        cells = [values[block][flagged] for values in self.values]
        for feature, values, some in zip(self.features, self.values, cells, strict=True):
            if feature.column in seen:
                continue
            seen.add(feature.column)
            rows = np.flatnonzero(np.isnan(values[block]))
            typical = "the median" if feature.level is None else "the commonest value"
            if self.missing == "drop":
                gaps.append(("missing", feature.column, rows))
            else:
                what = f"filled with {'zero' if self.missing == 'zero' else typical}"
                what = "missing, not counted" if self.missing == INTEGRATE else what
                gaps.append((what, feature.column, rows[~dropped[rows]]))
            extremes.append(("outlier", feature.column, flagged[feature.is_outlier(some)]))
        for globe in self.globes:
            pair = (self.features[index].column for index in (globe.north, globe.east))
            extremes.append(("outlier", " and ".join(pair), flagged[globe.is_outlier(cells)]))
        return sorted(gaps, key=lambda remark: remark[0]) + extremes


def dropped_rows(values: Sequence[Array], missing: str, space: Workspace) -> Array:
    """The rows that have no value at all, or under "drop" those that lack any."""
    combine = np.logical_or if missing == "drop" else np.logical_and
    return space.map(lambda *parts: reduce(combine, map(np.isnan, parts)), *values)


def globe_axes(globes: Sequence[Globe], n_features: int) -> list[tuple[Globe, list[int]]]:
    """Each globe with its three columns of the matrix."""
    return [(g, [g.north, g.east, up]) for up, g in enumerate(globes, start=n_features)]


def prepare_rows(
    features: Sequence[Feature],
    globes: Sequence[Globe],
    values: Sequence[Array],
    missing: str,
    space: Workspace,
) -> PreparedRows:
    def is_outlier(dropped: Array, *parts: Array) -> Array:
        masks = [*map(Feature.is_outlier, features, parts), *(g.is_outlier(parts) for g in globes)]
        return np.asarray(reduce(np.logical_or, masks) & ~dropped)

    dropped = dropped_rows(values, missing, space)
    outliers = space.map(is_outlier, dropped, *values)
    matrix = space.empty((len(dropped), len(features) + len(globes)))

    def fill(rows: slice) -> None:
        block = np.empty(matrix[rows].shape[::-1])
        for column, feature, cells in zip(block, features, values, strict=False):
            column[:] = feature.apply(cells[rows])
        for globe, axes in globe_axes(globes, len(features)):
            block[axes] = globe.points(*block[axes[:2]]).T
        matrix[rows] = block.T

    with ThreadPoolExecutor(_FILLERS) as pool:
        list(pool.map(fill, space.spans(len(matrix), 3 * _FILLERS * matrix[0].nbytes, 2**15)))
    return PreparedRows(
        tuple(features), tuple(globes), tuple(values), missing, matrix, dropped, outliers
    )


@dataclass(frozen=True, eq=False)
class Labelled:
    """A table with a cluster for each row, or -1, and the distance to its centre, or NaN."""

    table: Table
    rows: PreparedRows
    labels: Array
    distances: Array
    why_unplaced: str  # what -1 means for a row that was not dropped
    names: tuple[str, ...] | None
    probabilities: Array | None = field(default=None, kw_only=True)  # of those clusters, or NaN

    @property
    def left_out(self) -> dict[str, int]:
        """How many rows are in no cluster, by reason."""
        n_dropped = int(np.count_nonzero(self.rows.dropped))
        n_unplaced = count(lambda labels: labels < 0, self.labels) - n_dropped
        counts = {self.rows.why_dropped: n_dropped, self.why_unplaced: n_unplaced}
        return {why: n for why, n in counts.items() if n}

    def row_notes(self, block: slice = slice(None)) -> Array:
        labels, dropped = self.labels[block], self.rows.dropped[block]
        remarks = [
            ("left out", self.rows.why_dropped, np.flatnonzero(dropped)),
            ("left out", self.why_unplaced, np.flatnonzero((labels < 0) & ~dropped)),
            *self.rows.remarks(block),
        ]
        remarks = [remark for remark in remarks if len(remark[2])]
        marks, notes = np.zeros((len(labels), len(remarks)), bool), np.full(len(labels), "", object)
        for column, (*_, rows) in enumerate(remarks):
            marks[rows, column] = True

        def note(own: Array) -> str:
            alike = groupby((remarks[index] for index in np.flatnonzero(own)), itemgetter(0))
            return "; ".join(f"{what}: {'; '.join(r[1] for r in some)}" for what, some in alike)

        if len(noted := np.flatnonzero(marks.any(axis=1))):
            # Many rows have the same note, which is put into words once.
            keys = marks[noted].view(f"V{len(remarks)}").ravel()
            _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
            notes[noted] = np.array([note(marks[row]) for row in noted[firsts]], object)[which]
        return notes

    def write_labels(self, path: Path) -> list[str]:
        """Write every row with its cluster, distance and note; return those columns' names."""
        return write_csv(path, self.table, self._added_columns)

    def _added_columns(self, block: slice) -> dict[str, Array]:
        added = {"cluster": np.asarray(self.labels[block])}
        if self.names:
            added["segment"] = np.array([*self.names, ""], object)[added["cluster"]]
        added["distance"] = np.asarray(self.distances[block]).round(6)
        if self.probabilities is not None:
            added["probability"] = np.asarray(self.probabilities[block]).round(6)
        return added | {"note": self.row_notes(block)}


def cluster_sizes(labels: Array, k: int) -> Array:
    sizes: Array = total(lambda part: np.bincount(part + 1, minlength=k + 1)[1:], labels)
    return sizes
