"""Cluster a prepared table and put the answer in the table's own terms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from centroidal.partition.choosing.choice import KChoice, choose_k
from centroidal.partition.kmeans import kmeans
from centroidal.tables.table import Table, TableError
from centroidal.tables.writing import write_csv
from centroidal.workflows.prepare import Prepared

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Segments:
    """Clusters numbered from 0, largest first.

    `centers` are in the table's units; `distances` and the inertias are in standardised units.
    """

    labels: NDArray[np.intp]
    distances: NDArray[np.float64]
    sizes: NDArray[np.intp]
    centers: NDArray[np.float64]
    cluster_inertia: NDArray[np.float64]
    inertia: float
    choice: KChoice | None  # how their number was chosen, unless it was given


def find_segments(
    prepared: Prepared, k: int | None, seed: int = 0, max_clusters: int | None = None
) -> Segments:
    """Without `k`, it is chosen. Rows with no natural clusters still get a useful segmentation."""
    matrix, choice = prepared.matrix, None
    if k is None:
        choice = choose_k(matrix, max_clusters, random_state=seed)
        k = choice.k if choice.k > 1 else choice.runner_up or 1
    if k > len(matrix):
        raise TableError(f"{k} clusters need at least {k} rows, and there are {len(matrix)}")
    fit = kmeans(matrix, k, random_state=seed)

    sizes = np.bincount(fit.labels, minlength=k)
    # Equal sizes go by their centres, so the numbers do not depend on the order of discovery.
    order = np.lexsort((*fit.cluster_centers.T[::-1], -sizes))
    labels = np.argsort(order)[fit.labels]
    centers = np.asarray(fit.cluster_centers[order], dtype=np.float64)
    return Segments(
        labels=labels,
        distances=_distances(matrix, centers, labels),
        sizes=sizes[order],
        centers=prepared.in_original_units(centers),
        cluster_inertia=fit.cluster_inertia[order],
        inertia=float(fit.inertia),
        choice=choice,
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
    added = {"cluster": segments.labels, "distance": segments.distances.round(6), "note": notes}
    return write_csv(path, table, added)


def _distances(
    matrix: NDArray[np.float64], centers: NDArray[np.float64], labels: NDArray[np.intp]
) -> NDArray[np.float64]:
    squared = np.empty(len(matrix))
    for start in range(0, len(matrix), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        offsets = matrix[rows] - centers[labels[rows]]
        squared[rows] = np.einsum("ij,ij->i", offsets, offsets)
    return np.sqrt(squared)
