"""A table's rows once prepared, and labels.csv, which says what became of each."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.table import Table
from centroidal.tables.workspace import Workspace, count, total
from centroidal.tables.writing import write_csv
from centroidal.workflows.prepare.categories import NO_LEVEL
from centroidal.workflows.prepare.features import INTEGRATE, Feature
from centroidal.workflows.prepare.globe import Globe

_FILLERS = 2  # threads; more would wait for the interpreter


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """The matrix and the masks are made when first asked for, so a choice of columns costs none."""

    features: tuple[Feature, ...]
    globes: tuple[Globe, ...]
    # Each feature as read, with NaN for gaps. A category's levels share one array, of their codes.
    values: tuple[Array, ...]
    missing: str
    space: Workspace
    weights: Array | None = None

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        return by_column(self.features)

    @property
    def width(self) -> int:
        """Of the matrix: a column for each feature, then the third axis of each globe."""
        return len(self.features) + len(self.globes)

    @cached_property
    def matrix(self) -> Array:
        matrix = self.space.empty((len(self.values[0]), self.width))
        # Each category passes over the block, which should stay in the cache meanwhile.
        most = 2**13 if any(feature.level for feature in self.features) else 2**15
        spans = self.space.spans(len(matrix), 3 * _FILLERS * matrix[0].nbytes, most)
        with ThreadPoolExecutor(_FILLERS) as pool:
            list(pool.map(lambda rows: self._fill(matrix[rows], rows), spans))
        return matrix

    def matrix_of(self, chosen: Array) -> Array:
        """`matrix[chosen]`, for some rows' numbers, without making the rest."""
        self._fill(matrix := np.empty((len(chosen), self.width)), chosen)
        return matrix

    def _fill(self, matrix: Array, chosen: slice | Array) -> None:
        numbers = self.numbers([i for i, f in enumerate(self.features) if f.level is None], chosen)
        if len(numbers) == self.width:
            matrix[:] = np.array([*numbers.values()]).T
            return
        matrix[:] = 0
        if numbers:
            matrix[:, [*numbers]] = np.array([*numbers.values()]).T
        starts = np.arange(0, matrix.size, self.width)
        for first, *_ in self.columns.values():
            if first not in numbers:
                codes = filled_codes(self.features[first], self.values[first][chosen])
                matrix.reshape(-1)[starts + (first + np.maximum(codes, 0))] = codes != NO_LEVEL

    def numbers(self, features: Sequence[int], chosen: slice | Array) -> dict[int, Array]:
        """By column of the matrix: these numeric `features`, and then the globes' third axes."""
        columns = {i: self.features[i].apply(self.values[i][chosen]) for i in features}
        for globe, axes in globe_axes(self.globes, len(self.features)):
            points = globe.points(columns[globe.north], columns[globe.east])
            columns |= zip(axes, points.T, strict=True)
        return columns

    @cached_property
    def dropped(self) -> Array:
        firsts = [self.values[first] for first, *_ in self.columns.values()]
        return dropped_rows(firsts, self.missing, self.space)

    @cached_property
    def outliers(self) -> Array:
        def is_outlier(dropped: Array, *parts: Array) -> Array:
            fenced = zip(self.features, parts, strict=True)
            masks = [f.is_outlier(part) for f, part in fenced if f.low is not None]
            masks += [globe.is_outlier(parts) for globe in self.globes]
            return np.asarray(np.logical_or.reduce([dropped, *masks]) & ~dropped)

        return self.space.map(is_outlier, self.dropped, *self.values)

    def only(self, names: Collection[str]) -> Self:
        """The same rows in these columns. A globe needs both of its own."""
        kept = [i for i, feature in enumerate(self.features) if feature.column in names]
        place = {old: new for new, old in enumerate(kept)}
        globes = [g for g in self.globes if g.north in place]
        return replace(
            self,
            features=tuple(self.features[i] for i in kept),
            globes=tuple(replace(g, north=place[g.north], east=place[g.east]) for g in globes),
            values=tuple(self.values[i] for i in kept),
        )

    def subset(self, chosen: Array) -> Self:
        """The rows with these numbers."""
        firsts = {name: self.values[own[0]][chosen] for name, own in self.columns.items()}
        pairs = zip(self.features, self.values, strict=True)
        values = [own[chosen] if f.entry else firsts[f.column] for f, own in pairs]
        weights = None if self.weights is None else self.weights[chosen]
        return replace(self, values=tuple(values), weights=weights)

    def with_filled_gaps(self) -> Self:
        """The matrix has the medians in any case, so what has been made is shared."""
        filled = replace(self, missing="median")
        vars(filled).update(vars(self) | vars(filled))
        return filled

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
        gaps, extremes, dropped = [], [], self.dropped[block]
        flagged = np.flatnonzero(self.outliers[block])
        cells = [values[block][flagged] for values in self.values]
        for first, *_ in self.columns.values():
            feature, values, some = self.features[first], self.values[first], cells[first]
            rows = np.flatnonzero(np.isnan(values[block]))
            typical = "the commonest value" if feature.level or feature.pair else "the median"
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


def by_column(features: Sequence[Feature]) -> dict[str, list[int]]:
    """The indices of each column's features, which stand side by side."""
    found: dict[str, list[int]] = {}
    for index, feature in enumerate(features):
        found.setdefault(feature.column, []).append(index)
    return found


def filled_codes(first: Feature, codes: Array) -> Array:
    """As whole numbers. A gap takes a category's `first` level if that fills gaps, or else none."""
    return np.where(np.isnan(codes), 0 if first.fill else NO_LEVEL, codes).astype(np.intp)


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
