"""The test of real clusters, for centres under any metric and rows of any kind."""

import math

import numpy as np

from centroidal.geometry.assign.assigner import nearest_centers
from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.search.coreset import subset_in, without_values
from centroidal.runtime.arrays import Array
from centroidal.selection.specimen import Specimen, main_axes
from centroidal.selection.sweep import quick_labels, sample_of
from centroidal.selection.ties import is_list_of_places
from centroidal.selection.valleys import CLEAR, cross_check, structured_columns
from centroidal.sources.recomputed_totals import find_cutoff

_LEAST_ROWS, _ROWS_PER_CLUSTER = 5000, 200
_MOST_VALUES = 2**21
_SPARSE_AXES = 30


def evidence_of_clusters(
    packing: Packing, trim: float, random: np.random.RandomState, centers: Array
) -> float:
    """At least 1 for real clusters. A sample of the untrimmed rows is judged in Euclidean space."""
    rows, team, k = packing.rows, packing.team, len(centers)
    size = max(_LEAST_ROWS, _ROWS_PER_CLUSTER * k)
    size = size if rows.is_sparse else min(size, max(_MOST_VALUES // rows.n_features, 10 * k))
    chosen, drawn = sample_of(without_values(rows), size, random)
    sample = subset_in(packing.allocate, rows, chosen, drawn.weights)
    costs = np.empty(sample.n_rows)
    labels = nearest_centers(sample, centers, team, costs)
    if trim:
        kept = np.flatnonzero(costs <= find_cutoff(costs, sample.weights, trim))
        sample, labels = sample.subset(kept), labels[kept]
    if sample.is_sparse:
        matrix = sample.values.as_scipy()
        if sample.by_direction:
            matrix = matrix.multiply(sample.scales[:, None]).tocsr()
        values = matrix @ main_axes(matrix, min(_SPARSE_AXES, sample.n_features), random)
    else:
        values = sample.points(slice(None))
    if values.shape[1] == 1 and is_list_of_places(values):
        return math.inf
    values = values - values[0]
    values /= np.abs(values).max() or 1
    specimen = Specimen(values, random, weights=sample.all_weights())
    if not structured_columns(specimen).any():
        return 0.0
    projected = check_rows(specimen.projected, team, specimen.weights)

    def refit(fold: int) -> Array:
        return quick_labels(projected.subset(specimen.folds != fold), k, team, random)

    return cross_check(specimen, labels.clip(0), refit).deepest / CLEAR
