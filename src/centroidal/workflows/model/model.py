"""A fitted segmentation as a model: it prepares new rows as it did the old, and labels them."""

import datetime
import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from centroidal.geometry.checking import check_rows
from centroidal.geometry.pairwise.distances import row_costs
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.runtime.wording import counted, option, plural
from centroidal.tables.distinct import count_texts
from centroidal.tables.missing import with_missing
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.numbers import Spelling, read_numbers
from centroidal.tables.reading import read_table
from centroidal.tables.table import Table, TableError, builtin_errors, claim_name
from centroidal.tables.workspace import Workspace
from centroidal.workflows.explain.drift import Baseline, drift_notes
from centroidal.workflows.method import Method
from centroidal.workflows.model.file import read_model, write_model
from centroidal.workflows.prepare.doubts import doubts_about
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.globe import Globe, arc, whole_map
from centroidal.workflows.prepare.missing_codes import blank_out
from centroidal.workflows.prepare.roles import Names, listed
from centroidal.workflows.prepare.rows import Labelled, PreparedRows, cluster_sizes
from centroidal.workflows.prepare.texts import read_texts
from centroidal.workflows.prepare.vectors import vectors_like
from centroidal.workflows.rfm.customers import MEASURES, customer_table, measure_columns
from centroidal.workflows.rfm.recipe import Recipe, as_date, check_amount_per
from centroidal.workflows.rfm.transactions import Customers, summarize_customers

TRANSACTION_OPTIONS = ("as_of", "date_order", "amount_per", "keep_cancelled")
_ROW_BYTES = 128  # that labelling a row takes, beyond copies of the row


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The preparation and the clusters together. `load` returns one.

    A row joins the cluster of the nearest of `anchors`, if that is within `reach`. The anchors are
    the centres, in the order that settles ties, or else fitted rows. All are in prepared units.
    A method with `parameters` labels by those instead.
    """

    features: tuple[Feature, ...]
    globes: tuple[Globe, ...]
    missing: str
    decimal: str | None  # if it was given
    method: Method
    centers: Array
    anchors: Array
    anchor_labels: Array
    reach: float
    descriptions: tuple[str, ...]
    names: tuple[str, ...] | None = None
    parameters: Mapping[str, Array] = field(default_factory=dict)  # the method's own
    baseline: Baseline | None = None  # against which new rows may have drifted
    recipe: Recipe | None = None  # of an RFM model: how transactions become its rows

    def __repr__(self) -> str:
        columns = list(dict.fromkeys(feature.column for feature in self.features))
        return f"<Model: {self.method.name}, {len(self.centers)} clusters on {columns}>"

    def predict(self, data: Any, *, decimal: str | None = None, **reading: Any) -> Array:
        """The cluster of each row of a file or a data frame, or -1 for a row in none.

        Columns are matched by name. The options are those with which `segment` reads a file,
        `memory_limit` among them. Notes, such as those on drift, come as warnings.

        A model of `rfm` also takes transactions, with `as_of`, and then gives the cluster of each
        customer, in order of first appearance. `predict_customers` gives their ids too.
        """
        return self._predict(data, decimal, reading)[0].labels

    def predict_customers(
        self, transactions: Any, *, decimal: str | None = None, **reading: Any
    ) -> dict[str, Array]:
        """Under a model of `rfm`: each customer's id, measures, cluster and segment, as columns.

        The options are those of `predict`. `pandas.DataFrame` takes the result.
        """
        labelled, found = self._predict(transactions, decimal, reading)
        if found is None:
            raise ValueError("predict_customers takes a model of rfm and transactions; use predict")
        columns, labels = measure_columns(found), np.asarray(labelled.labels)
        columns[claim_name("cluster", {*columns})] = labels
        if self.names:
            columns[claim_name("segment", {*columns})] = np.array([*self.names, ""], object)[labels]
        return columns

    def _predict(
        self, data: Any, decimal: str | None, reading: dict[str, Any]
    ) -> tuple[Labelled, Customers | None]:
        summing = {key: reading.pop(key) for key in TRANSACTION_OPTIONS if key in reading}
        table = read_table(data, every_row=True, **reading)
        table, found = self.sum_up(table, decimal, **summing)
        labelled, notes = self.label(table, decimal)
        for note in (*table.notes, *notes):
            warnings.warn(note, UserWarning, stacklevel=3)
        return labelled, found

    @builtin_errors()
    def sum_up(
        self,
        table: Table,
        decimal: str | None = None,
        as_of: str | datetime.date | None = None,
        **options: str | bool | None,
    ) -> tuple[Table, Customers | None]:
        """The table to label: that of its customers if it holds transactions, or else itself."""
        given: dict[str, Any] = {key: x for key, x in options.items() if x is not None}
        if self.recipe is None or None not in map(Names(table.names).find, MEASURES):
            if needless := ["as_of"] * (as_of is not None) + [*given]:
                why = "the table already has the measures"
                why = why if self.recipe else "this model takes none"
                raise ValueError(f"{option(needless[0])} is for transactions, and {why}")
            return table, None
        check_amount_per(given.get("amount_per"))
        recipe = replace(self.recipe, decimal=decimal or self.recipe.decimal, **given)
        present = recipe.columns_in(table)
        if absent := [name for role, name in recipe.columns.items() if role not in present]:
            raise _lacking(table, absent, f" of transactions, or else {', '.join(MEASURES)}")
        found = summarize_customers(table, recipe, as_date(as_of))
        return customer_table(table, found, measure_columns(found)), found

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `load`. Fitted rows that it needs go in NAME-rows.npy."""
        write_model(Path(path), vars(self))

    @builtin_errors()
    def label(self, table: Table, decimal: str | None = None) -> tuple[Labelled, list[Note]]:
        """The labelled table, with notes on drift and on cells that could not be taken as typed."""
        values, notes = self._read_features(table, decimal or self.decimal)
        space = table.space
        rows = PreparedRows(self.features, self.globes, tuple(values), self.missing, space)
        labels = space.empty((table.n_rows,), np.intp)
        for block in spans_to_label(rows.matrix, space):
            nearest = self.assign(np.asarray(self.method.view(rows, block)))
            labels[block] = np.where(rows.dropped[block], -1, nearest)
        distances, _ = self.measure(rows.matrix, labels, space)
        unplaced = self.method.why_unplaced(self)
        chances = self.probabilities(rows, labels, space)
        found = Labelled(
            table, rows, labels, distances, unplaced, self.names, probabilities=chances
        )
        if self.baseline:
            sizes = cluster_sizes(labels, len(self.centers))
            n_parameters = sum(own.size for own in (self.centers, *self.parameters.values()))
            notes += drift_notes(self.baseline, rows, sizes, self.names, n_parameters)
        return found, notes

    def assign(self, matrix: Array) -> Array:
        """The cluster of each row of the method's view."""
        return self.method.predict(self, matrix)

    def probabilities(self, rows: PreparedRows, labels: Array, space: Workspace) -> Array | None:
        """Of each row's cluster, or NaN for a row in none. Most methods have none."""
        if not self.method.gives_probabilities:
            return None
        chances = space.empty(labels.shape)
        for block in spans_to_label(rows.matrix, space):
            found = self.method.probabilities(self, self.method.view(rows, block))
            chances[block] = np.where(labels[block] < 0, np.nan, found)
        return chances

    def measure(self, matrix: Array, labels: Array, space: Workspace) -> tuple[Array, Array]:
        """Each row's distance to its cluster's centre, and its part in the inertia."""
        team, metric = Team(), self.method.checked_metric
        distances, parts = space.empty(labels.shape), space.empty(labels.shape)
        for block in spans_to_label(matrix, space):
            rows = check_rows(np.asarray(matrix[block]), team, None, metric)
            own = np.maximum(labels[block], 0).astype(np.int32)
            costs = row_costs(rows, rows.placed(self.centers, team), own, team)
            apart = rows.distances(costs)
            parts[block] = apart if self.method.sums_distances else costs * rows.cost_factor
            if globe := whole_map(self.globes, len(self.features), self.method.metric):
                gaps = matrix[block] - globe.points(*globe.degrees(self.centers))[own]
                apart = arc(np.linalg.norm(gaps, axis=1))
            distances[block] = np.where(labels[block] < 0, np.nan, apart)
        return distances, parts

    def _read_features(self, table: Table, decimal: str | None) -> tuple[list[Array], list[Note]]:
        by_column: dict[str, list[Feature]] = {}
        for feature in self.features:
            by_column.setdefault(feature.column, []).append(feature)
        find = Names(table.names).find
        found = {name: index for name in by_column if (index := find(name)) is not None}
        if absent := [name for name in by_column if name not in found]:
            raise _lacking(table, absent)
        table = with_missing(table, {found[f.column]: f.na for f in self.features})
        fitted = {found[f.column]: Spelling(f.decimal, f.unit) for f in self.features}
        numbers, notes = read_numbers(table, decimal, fitted), []
        values: dict[Feature, Array] = {}
        texts = {}
        for name, index in found.items():
            (first, *_), column = by_column[name], numbers[index]
            if first.entry is not None:
                entries = vectors_like(by_column[name], table, index)
                values |= zip(by_column[name], entries, strict=True)
            elif first.level is not None or first.answers:
                texts[index] = by_column[name]
            elif column.n_text > max(column.n_numbers, 1):
                needed = f"numbers in {first.unit}" if first.unit else "numbers"
                raise TableError(f"column {excerpt(name)} holds text; the model needs {needed}")
            else:
                notes += doubts_about(table, index, column)
                blank_out(column.values, first.codes)
                values[first] = column.values
        cells, unknown = read_texts(table, texts, count_texts(table, texts))
        values |= {feature: cells[index] for index, own in texts.items() for feature in own}
        for index, first_new in table.cells_at({i: [at] for i, (at, _) in unknown.items()}).items():
            fate, last = "is new to the model and matches no value", texts[index][-1]
            if last.is_pool:
                fate = "is new to the model, or rare, and counts with the rare values"
            elif last.answers:
                fate = "is not on the model's scale and counts as missing"
            row, n_new = unknown[index]
            where = f" in data row {row + 1} {fate} ({counted(n_new, 'such cell')})"
            notes.append(Note(f"column {excerpt(last.column)}: ", Quote(first_new[row]), where))
        return [values[feature] for feature in self.features], notes


def _lacking(table: Table, absent: list[str], aside: str = "") -> TableError:
    return TableError(
        f"the model needs the {plural('column', len(absent))} {listed([*map(excerpt, absent)])}"
        f"{aside}, and the table has {listed(table.names)}"
    )


def spans_to_label(matrix: Array, space: Workspace) -> Iterator[slice]:
    return space.spans(len(matrix), 2 * matrix[0].nbytes + _ROW_BYTES)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved model.

    Parameters
    ----------
    path : str or path
        The `model.json` of a run of `segment`, `rfm` or the command.

    Returns
    -------
    Model
        Its `predict` labels the rows of a file or a data frame, and warns if they have drifted
        from the fitted ones. That of `rfm` also takes transactions.

    See Also
    --------
    segment, rfm, compare

    Examples
    --------
    >>> from centroidal import load, segment
    >>> segment([[1, 5], [2, 6], [1, 7], [40, 6], [42, 5]], 2).model.save("model.json")
    >>> load("model.json").predict([[41, 5], [3, 6]]).tolist()
    [1, 0]
    """
    model = Model(**read_model(Path(path)))
    try:
        model.method.check_parameters(model)
    except (KeyError, ValueError) as error:
        raise ValueError(f"{path} is damaged: 'parameters' is not valid ({error})") from error
    return model
