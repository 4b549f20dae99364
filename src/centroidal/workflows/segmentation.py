"""The record of a segmented table, and the files that it is saved as."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from centroidal.partition.choosing.choice import KChoice
from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase, term
from centroidal.runtime.wording import counted
from centroidal.tables.notes import Note
from centroidal.tables.replacing import all_or_nothing, discard, refuse_overwriting, replacing
from centroidal.tables.workspace import count
from centroidal.tables.writing import write_records
from centroidal.workflows.explain.outcomes import Outcome, measure_outcomes
from centroidal.workflows.explain.profile import Trait
from centroidal.workflows.explain.records import cluster_records
from centroidal.workflows.explain.rules import Rule, find_rules
from centroidal.workflows.explain.runners_up import Rivals, RunnerUp, find_runners_up
from centroidal.workflows.explain.sql.scoring import scoring_sql
from centroidal.workflows.explain.stability import Stability, measure_stability
from centroidal.workflows.explain.summaries import Clustering
from centroidal.workflows.folder import CLUSTERS, LABELS, MODEL, MODEL_ROWS, SCORE, leftovers
from centroidal.workflows.method import Method
from centroidal.workflows.model.model import Model
from centroidal.workflows.prepare.columns import Prepared
from centroidal.workflows.prepare.records import Column
from centroidal.workflows.prepare.rows import Labelled

MOST_NAMED = 40  # rows
_MOST_SHOWN = 30  # clusters, in a summary


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation(Labelled):
    """What `segment` returns. Clusters are numbered from 0, largest first.

    Attributes
    ----------
    labels, distances : ndarray of shape (n_rows,)
        In the table's order. A row in no cluster has -1 and NaN. Beyond `memory_limit`, these and
        the other arrays over the rows are mapped from scratch files.
    probabilities : ndarray of shape (n_rows,) or None
        Under a mixture, each row's probability of being in its cluster.
    sizes, cluster_inertia : ndarray of shape (k,)
        Outliers count in the sizes and the profile, but not in the inertia or the centres.
    shares : ndarray of shape (k,)
        Of all rows, or of their weight.
    descriptions, names : tuple of str
        What sets each cluster apart, and the names given with `named`, if any.
    profile : tuple of Trait
        The clusters' means, quartiles and shares in the table's units, most important first.
    importance : dict
        By column, from 0 to 1: how well it tells the clusters apart.
    outcomes : tuple of Outcome
        For each `outcome`, the clusters' rates or means, with intervals and shares of the total.
    rules : tuple of Rule
        Each has its `text`, and counts the cluster's rows it `catches` and others it `takes_in`.
    runners_up : tuple of RunnerUp
        The next best segmentations, each with its `k`, `shares` and `descriptions`.
    matrix, prepared_centers, feature_names
        The prepared rows, the centres among them, and the names of their columns. Each pair of
        latitude and longitude adds an unnamed last column: the globe's third axis.
    centers : ndarray of shape (k, n_features)
        The centres, taken back to the table's units.
    fitted : ndarray of bool
        The rows that the method was given: those neither dropped nor set aside as outliers.
    columns : tuple of Column
        Each column's role, and what was done to it.
    method, settings
        The method that was fitted, and what was chosen for the user: linkage, eps, min_samples.
    why_method : str
        A sentence on why that method was chosen. It is empty if the method was given.
    choice : KChoice or None
        How the number of clusters was chosen, unless it was given.
    inertia_history, linkage_matrix, neighbor_distances : ndarray or None
        The SSE by iteration, the tree or DBSCAN's curve, over the fitted rows, or over the sample
        on which density was chosen.
    source, table, notes
        The input's name, its cells and how they were read, and what was left out or assumed.
    model : Model
    """

    row_noun: ClassVar[str] = "row"

    prepared: Prepared
    fitted: Array
    sizes: Array
    cluster_inertia: Array
    profile: tuple[Trait, ...]
    method: Method
    settings: dict[str, str | float]
    choice: KChoice | None
    is_compared: bool  # whether the choice weighed more than k-means's elbow
    why_method: str
    resampler: Method  # repeats the fit on some of the rows
    inertia_history: Array | None
    linkage_matrix: Array | None
    neighbor_distances: Array | None
    notes: tuple[Note, ...]
    model: Model
    rivals: Rivals | None
    lang: str

    @cached_property
    def by_cluster(self) -> Clustering:
        return Clustering(self.labels, self.k, self.rows.weights, self.table.space)

    @property
    def shares(self) -> Array:
        weights = self.rows.weights
        return self.by_cluster.masses / (len(self.labels) if weights is None else weights.sum())

    @property
    def importance(self) -> dict[str, float]:
        columns = [rows.features for rows in (self.rows, *self.prepared.unused)]
        known = {f.name if f.level is None else f.column for some in columns for f in some}
        return {trait.column: trait.importance for trait in self.profile if trait.column in known}

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        return tuple(measure_outcomes(self.prepared.outcomes, self.by_cluster))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return find_rules(self.rows, self.profile, self.by_cluster, self.lang)

    @cached_property
    def stability(self) -> Stability:
        return measure_stability(self)

    @cached_property
    def runners_up(self) -> tuple[RunnerUp, ...]:
        return find_runners_up(self)

    @property
    def source(self) -> str:
        source = self.table.source
        return source.path.absolute().name if source.path else source.name

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def inertia(self) -> float:
        return float(self.cluster_inertia.sum())

    @property
    def descriptions(self) -> tuple[str, ...]:
        return self.model.descriptions

    @property
    def matrix(self) -> Array:
        return self.rows.matrix

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.rows.features]

    @property
    def prepared_centers(self) -> Array:
        return self.model.centers

    @property
    def centers(self) -> Array:
        return self.rows.in_original_units(self.model.centers)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.prepared.columns

    @property
    def outliers(self) -> Array:
        return self.rows.outliers

    @property
    def is_imposed(self) -> bool:
        """Whether the rows were split although they form no natural clusters."""
        return self.choice is not None and self.choice.k < self.k

    @property
    def findings(self) -> list[str]:
        """Sentences on the method, the choice of k and the rows that were treated apart."""
        method, lines = self.method, [self.why_method] * bool(self.why_method)
        if (method.name, method.metric) != ("kmeans", "euclidean"):
            distance = phrase("{metric} distance", metric=method.metric)
            parts = [term(method.name), *[distance] * (not method.gives_probabilities)] + [
                phrase(
                    "{setting} {value}",
                    setting=term(name),
                    value=f"{x:.4g}" if isinstance(x, float) else term(str(x)),
                )
                for name, x in self.settings.items()
            ]
            lines.append(phrase("Method: {parts}.", parts=joined(", ", parts)))
        lines += [
            phrase("{rows} in no cluster ({why}).", rows=counted(n, "row"), why=term(why))
            for why, n in self.left_out.items()
        ]
        if n_outliers := int(np.count_nonzero(self.outliers)):
            apart = not count(np.logical_and, self.fitted, self.outliers)
            kept = phrase(", and kept out of the fit") if apart else ""
            lines.append(
                phrase(
                    "{rows} with an extreme value: noted as outlier{kept}.",
                    rows=counted(n_outliers, "row"),
                    kept=kept,
                )
            )
        verdicts = (self.choice.verdict, self.choice.alternatives) if self.choice else ()
        return [*lines, *filter(None, verdicts)]

    @property
    def cost_name(self) -> str:
        return "SSE" if self.method.metric == "euclidean" else "cost"

    @property
    def label_column(self) -> int | None:
        return self.prepared.label_column

    @property
    def row_names(self) -> Array | None:
        """Those that figures may show: of a small table's rows, if a label was asked for."""
        if self.label_column is None or len(self.labels) > MOST_NAMED:
            return None
        return np.array(self.table.cells(range(len(self.labels)), self.label_column), object)

    @property
    def withheld(self) -> list[str]:
        """The text columns that may name people, and whose values only labels.csv holds."""
        return [column.name for column in self.columns if column.is_withheld]

    @property
    def fingerprint(self) -> str:
        """Tells a report of this result from one of another."""
        return hashlib.sha256(repr(self.clusters()).encode()).hexdigest()[:16]

    def named(self, names: Sequence[str]) -> Self:
        """A copy whose clusters have these names, in the saved files too."""
        given = check_names(names, self.k)
        return replace(self, names=given, model=replace(self.model, names=given))

    def predict(self, data: Any, **reading: Any) -> Array:
        """The cluster of each row of another file or data frame."""
        return self.model.predict(data, **reading)

    def clusters(self) -> dict[str, list[Any]]:
        """The columns of clusters.csv. `pandas.DataFrame` and `polars.DataFrame` take them."""
        return cluster_records(self)

    def sql(self, dialect: str | None = None) -> str:
        """One SELECT that adds `cluster` to a table named `data`, as in score.sql."""
        return scoring_sql(self, dialect)

    def save(self, folder: str | os.PathLike[str], dialect: str | None = None) -> list[str]:
        """Write labels.csv, clusters.csv, model.json and score.sql; return the first's new columns.

        What else an earlier run left in the folder is removed, since it would not match them.
        """
        names = LABELS, CLUSTERS, MODEL, SCORE
        labels, clusters, model, score = (Path(folder, name) for name in names)
        stale = list(leftovers(Path(folder), self.fingerprint))
        for target in (labels, clusters, model, score, Path(folder, MODEL_ROWS), *stale):
            refuse_overwriting(self.table.source.path, target)
        columns = self.clusters()
        rows = [[_cell(value) for value in row] for row in zip(*columns.values(), strict=True)]
        with all_or_nothing():
            with replacing(score) as file:
                file.write(self.sql(dialect).encode())
            added = self.write_labels(labels)
            write_records(clusters, list(columns), rows)
            self.model.save(model)
            for path in stale:
                discard(path)
        return added

    def overview(self) -> list[list[str]]:
        """For the largest clusters: the number, the rows, their share and the description."""
        titles = [f"{name}: " for name in self.names] if self.names else [""] * self.k
        shares = self.shares
        return [
            [str(i), f"{size:,}", f"{shares[i]:.1%}", titles[i] + self.descriptions[i]]
            for i, size in enumerate(self.sizes[:_MOST_SHOWN].tolist())
        ]

    def profile_grid(self) -> list[list[str]]:
        """A line for each trait: its name, its value in those clusters, and in all rows."""
        return [["cluster", *map(str, range(min(self.k, _MOST_SHOWN))), "all"]] + [
            [trait.name, *map(trait.show, [*trait.values[:_MOST_SHOWN], trait.overall])]
            for trait in self.profile
        ]

    def _headline(self) -> str:
        cut = f" (the largest {_MOST_SHOWN} are shown)" if self.k > _MOST_SHOWN else ""
        return f"{self.source}: {counted(len(self.labels), 'row')}, k={self.k}{cut}"

    def _remarks(self) -> list[str]:
        withheld = f"Withheld, as they may name people, until you pass show={self.withheld}."
        return [*self.notes, *self.findings, *[withheld] * bool(self.withheld)]

    def __repr__(self) -> str:
        clusters = ["{:>3} {:>9} {:>6}  {}".format(*row) for row in self.overview()]
        return "\n".join([self._headline(), *self._remarks(), *clusters])

    def _repr_html_(self) -> str:
        roles = [
            [column.name, column.role, column.reason, column.detail] for column in self.columns
        ]
        return (
            f"<div><p><b>{escape(self._headline())}</b></p>"
            + "".join(f"<p>{escape(line)}</p>" for line in self._remarks())
            + _html_table([["cluster", "rows", "share", "description"], *self.overview()])
            + _html_table(self.profile_grid())
            + _html_table([["column", "role", "reason", "treatment"], *roles])
            + "</div>"
        )


def check_names(names: Sequence[str], k: int) -> tuple[str, ...]:
    if isinstance(names, str) or len(names) != k:
        given = "one text" if isinstance(names, str) else len(names)
        raise ValueError(f"give a list of {k} names, one for each cluster, not {given}")
    if not all(str(name).strip() for name in names):
        raise ValueError("one of the names is blank")
    return tuple(map(str, names))


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def _html_table(rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    # The classes stop Jupyter from reading two dollar signs as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><thead>{line(rows[0], "th")}</thead>'
        f"<tbody>{''.join(line(row, 'td') for row in rows[1:])}</tbody></table>"
    )
