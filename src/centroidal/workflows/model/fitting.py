"""From what a method found to a model, and to a label for every row of the table."""

from dataclasses import replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.workspace import Workspace, blocks, total
from centroidal.workflows.method import Grouping, Method
from centroidal.workflows.model.model import Model, spans_to_label
from centroidal.workflows.prepare.rows import PreparedRows, cluster_sizes


def rows_to_fit(rows: PreparedRows, method: Method, space: Workspace) -> Array:
    usable = space.map(np.logical_not, rows.dropped)
    if rows.weights is not None and method.weighs_rows:
        usable = space.map(lambda used, weights: used & (weights > 0), usable, rows.weights)
    if method.checked_metric.by_direction:
        usable = space.map(lambda used, part: used & method.takes(part), usable, rows.matrix)
    if method.handles_outliers:
        return usable
    fitted = space.map(lambda used, extreme: used & ~extreme, usable, rows.outliers)
    # In a wide table of heavy tails most rows are extreme somewhere, and so none is an exception.
    return fitted if fitted.sum() >= max(rows.outliers.sum(), method.fewest_rows) else usable


def matrix_to_fit(rows: PreparedRows, fitted: Array, method: Method, space: Workspace) -> Array:
    """The method's view of the `fitted` rows, which is no copy if it can be the prepared matrix."""
    if np.may_share_memory(first := method.view(rows, slice(1)), rows.matrix) and fitted.all():
        return rows.matrix
    matrix, start = space.empty((int(np.count_nonzero(fitted)), first.shape[1])), 0
    for block in spans_to_label(rows.matrix, space):
        part = method.view(rows, block)[fitted[block]]
        matrix[start : start + len(part)] = part
        start += len(part)
    return matrix


def sums_by_cluster(labels: Array, values: Array, count: int) -> Array:
    sums: Array = total(lambda own, part: np.bincount(own + 1, part, count + 1)[1:], labels, values)
    return sums


def _means(matrix: Array, labels: Array, count: int) -> Array:
    def sums(own: Array, block: Array) -> Array:
        return np.array([sums_by_cluster(own, column, count) for column in block.T]).T

    sizes = np.maximum(cluster_sizes(labels, count), 1)
    return np.asarray(total(sums, labels, matrix) / sizes[:, None])


def numbered_by_size(
    rows: PreparedRows,
    fitted: Array,
    matrix: Array,
    grouping: Grouping,
    method: Method,
    space: Workspace,
) -> tuple[Array, Model]:
    """Every row's label, and the model that gives those labels."""
    centers = grouping.centers
    if centers is None:
        centers = _means(matrix, grouping.labels, int(grouping.labels.max()) + 1)
    if grouping.anchor_rows is None:
        anchors, anchor_labels = centers, np.arange(len(centers))
    else:
        anchors, anchor_labels = matrix[grouping.anchor_rows], grouping.labels[grouping.anchor_rows]
    if grouping.centers_are_directions:
        # A direction has no place in the table's units, so it gets the length of its rows' mean.
        lengths = np.linalg.norm(_means(matrix, grouping.labels, len(centers)), axis=1)
        centers = centers * np.where(lengths, lengths, 1)[:, None]
    model = Model(
        features=rows.features,
        globes=rows.globes,
        missing=rows.missing,
        decimal=None,
        method=method,
        centers=centers,
        anchors=anchors,
        anchor_labels=anchor_labels,
        reach=float(grouping.reach),
        descriptions=(),
        parameters=grouping.parameters,
    )
    labels, n_taken = space.empty(fitted.shape, np.intp), 0
    for block in spans_to_label(rows.matrix, space):
        own, used = labels[block], fitted[block]
        own[:], n_used = -1, np.count_nonzero(used)
        own[used], n_taken = grouping.labels[n_taken : n_taken + n_used], n_taken + int(n_used)
        if (aside := ~used & ~rows.dropped[block]).any():
            own[aside] = model.assign(
                np.asarray(method.view(rows, block.start + np.flatnonzero(aside)))
            )
    sizes = cluster_sizes(labels, len(centers))
    # Equal sizes go by their centres, so the numbers do not depend on the order of discovery.
    order = np.lexsort((*centers.T[::-1], -sizes))
    number = np.append(np.argsort(order), -1)
    for block in blocks(len(labels)):
        labels[block] = number[labels[block]]
    return labels, replace(
        model, centers=np.ascontiguousarray(centers[order]), anchor_labels=number[anchor_labels]
    )
