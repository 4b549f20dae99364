"""Cluster a prepared table and put the answer in the table's own terms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.distances import row_costs
from centroidal.partition.choosing.choice import KChoice
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.tables.table import Table
from centroidal.tables.writing import write_csv
from centroidal.workflows.methods import Method, group_rows
from centroidal.workflows.prepare import Prepared


@dataclass(frozen=True)
class Segments:
    """Clusters numbered from 0, largest first. A row in none has the label -1.

    `centers` are in the table's units; `distances` and the inertias are in standardised units.
    """

    labels: NDArray[np.intp]
    distances: NDArray[np.float64]
    sizes: NDArray[np.intp]
    centers: NDArray[np.float64]
    cluster_inertia: NDArray[np.float64]
    inertia: float
    choice: KChoice | None  # how their number was chosen, unless it was given
    method: Method
    settings: dict[str, str | float]

    @property
    def n_left_out(self) -> int:
        return len(self.labels) - int(self.sizes.sum())

    @property
    def why_left_out(self) -> str:
        if self.method.name == "dbscan":
            return "noise"
        return "trimmed" if self.method.trim else "no direction"


def _means(matrix: Array, labels: Array) -> Array:
    sums = np.array([np.bincount(labels + 1, column)[1:] for column in matrix.T]).T
    means: Array = sums / np.maximum(np.bincount(labels + 1)[1:, None], 1)
    return means


def find_segments(prepared: Prepared, method: Method) -> Segments:
    matrix, team = prepared.matrix, Team()
    grouping = group_rows(matrix, method)
    centers = _means(matrix, grouping.labels) if grouping.centers is None else grouping.centers
    sizes = np.bincount(grouping.labels + 1, minlength=len(centers) + 1)[1:]
    # Equal sizes go by their centres, so the numbers do not depend on the order of discovery.
    order = np.lexsort((*centers.T[::-1], -sizes))
    labels, centers = np.append(np.argsort(order), -1)[grouping.labels], centers[order]

    rows = check_rows(matrix, team, None, check_metric(method.metric, method.p))
    own = np.maximum(labels, 0).astype(np.int32)
    costs = row_costs(rows, rows.placed(centers, team), own, team)
    distances = rows.distances(costs)
    counted = distances if method.name == "kmedoids" else costs * rows.cost_factor
    cluster_inertia = np.bincount(labels + 1, counted, len(centers) + 1)[1:]
    return Segments(
        labels=labels,
        distances=np.where(labels < 0, np.nan, distances),
        sizes=sizes[order],
        centers=prepared.in_original_units(centers),
        cluster_inertia=cluster_inertia.astype(np.float64),
        inertia=float(cluster_inertia.sum()),
        choice=grouping.choice,
        method=method,
        settings=dict(grouping.settings),
    )


def write_labels(path: Path, table: Table, prepared: Prepared, segments: Segments) -> list[str]:
    """Write every row with its cluster, distance and note; return the names of those columns."""
    notes = np.full(table.n_rows, "", dtype=object)
    noted = np.zeros(table.n_rows, dtype=bool)
    for feature in prepared.features:
        rows = feature.missing_rows
        notes[rows[noted[rows]]] += f"; {feature.name}"
        notes[rows[~noted[rows]]] = f"filled with the median: {feature.name}"
        noted[rows] = True
    left_out = segments.labels < 0
    notes[left_out & noted] += f"; {segments.why_left_out}"
    notes[left_out & ~noted] = segments.why_left_out
    added = {"cluster": segments.labels, "distance": segments.distances.round(6), "note": notes}
    return write_csv(path, table, added)
