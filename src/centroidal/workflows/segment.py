"""`segment`: from a file or a data frame to explained clusters."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.workflows.methods import Grouping, Method, group_rows
from centroidal.workflows.model import Model, as_table
from centroidal.workflows.prepare import prepare
from centroidal.workflows.profile import describe, profile
from centroidal.workflows.rows import PreparedRows
from centroidal.workflows.segmentation import Segmentation

Columns: TypeAlias = str | int | Iterable[str | int] | None


def segment(
    data: Any,
    k: int | Literal["auto"] | None = "auto",
    *,
    columns: Columns = None,
    ignore: Columns = None,
    scale: str = "auto",
    missing: str = "median",
    keep_outliers: bool = False,
    method: str = "kmeans",
    metric: str = "euclidean",
    p: float | None = None,
    max_clusters: int | None = None,
    trim: float | None = None,
    linkage: str | None = None,
    threshold: float | None = None,
    eps: float | Literal["auto"] | None = None,
    min_samples: int | None = None,
    random_state: int = 0,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    has_header: bool | None = None,
    sheet: str | int | None = None,
    progress: Callable[[str], object] = lambda stage: None,
) -> Segmentation:
    """Read a table, prepare its columns, cluster its rows and describe the clusters.

    Parameters
    ----------
    data : path, pandas or polars DataFrame, or 2D array
        It is never changed.
    k : int or "auto"
        Where "auto" finds no natural clusters, it gives the most useful segmentation and says so.
    columns, ignore : list of names, or of positions from 1
        Use only these, or all but these. A text column in `columns` is one-hot encoded.
    scale : {"auto", "standard", "log", "minmax", "none"}
        "auto" standardises, after a log for strongly skewed non-negative columns.
    missing : {"median", "zero", "drop"}
    keep_outliers : bool
        Treat rows with extreme values like any other.
    method : {"kmeans", "kmedoids", "hierarchical", "dbscan"}
    metric, p, max_clusters, trim, linkage, threshold, eps, min_samples, random_state
        The method's options, as on the command line.
    encoding, separator, decimal, has_header, sheet
        How to read a file. By default each is found from the file.
    progress : callable
        Called with the name of each stage as it begins.

    Returns
    -------
    Segmentation
    """
    chosen = Method(
        method,
        metric,
        random_state,
        None if k == "auto" else k,
        max_clusters,
        p,
        trim,
        linkage,
        threshold,
        None if eps == "auto" else eps,
        min_samples,
    )
    progress("reading")
    table = as_table(
        data, encoding=encoding, separator=separator, has_header=has_header, sheet=sheet
    )
    progress("preparing")
    prepared = prepare(
        table,
        columns=_as_requests(columns),
        ignore=_as_requests(ignore),
        decimal=decimal,
        scale=scale,
        missing=missing,
        keep_outliers=keep_outliers,
        centered=metric != "cosine",
    )
    rows = prepared.rows
    progress("clustering")
    fitted = _rows_to_fit(rows, chosen)
    matrix = rows.matrix if fitted.all() else rows.matrix[fitted]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        grouping = group_rows(matrix, chosen)

    progress("describing")
    labels, model = _numbered_by_size(rows, fitted, matrix, grouping, chosen)
    del matrix
    count = len(model.centers)
    distances, costs = model.measure(rows.matrix, labels)
    sizes = np.bincount(labels + 1, minlength=count + 1)[1:]
    counted = np.where(fitted, labels, -1)
    traits = profile(table, prepared, counted, count)
    return Segmentation(
        table=table,
        rows=rows,
        labels=labels,
        distances=distances,
        why_unplaced=model.why_unplaced,
        names=None,
        prepared=prepared,
        fitted=fitted,
        sizes=sizes,
        cluster_inertia=np.bincount(counted + 1, costs, count + 1)[1:],
        profile=traits,
        method=chosen,
        settings=dict(grouping.settings),
        choice=grouping.choice,
        inertia_history=grouping.inertia_history,
        linkage_matrix=grouping.linkage_matrix,
        neighbor_distances=grouping.neighbor_distances,
        notes=(*table.notes, *prepared.notes, *(str(warning.message) for warning in caught)),
        model=replace(model, decimal=decimal, descriptions=describe(traits, sizes)),
    )


def _as_requests(columns: Columns) -> list[str]:
    if columns is None:
        return []
    return [str(columns)] if isinstance(columns, str | int) else list(map(str, columns))


def _rows_to_fit(rows: PreparedRows, method: Method) -> Array:
    # DBSCAN and trimming have their own way with outliers.
    if method.name == "dbscan" or method.trim:
        return ~rows.dropped
    usable = ~rows.dropped
    if (method.name, method.metric) == ("hierarchical", "cosine"):
        usable &= rows.matrix.any(axis=1)  # A row of zeros has no direction.
    fitted: Array = usable & ~rows.outliers
    # In a wide table of heavy tails most rows are extreme somewhere, and so none is an exception.
    enough = fitted.sum() >= max(rows.outliers.sum(), method.k or 1)
    return fitted if enough else usable


def _means(matrix: Array, labels: Array, count: int) -> Array:
    bins = labels.astype(np.intp) + 1
    sums = np.array([np.bincount(bins, column, count + 1)[1:] for column in matrix.T]).T
    means: Array = sums / np.maximum(np.bincount(bins, minlength=count + 1)[1:, None], 1)
    return means


def _numbered_by_size(
    rows: PreparedRows, fitted: Array, matrix: Array, grouping: Grouping, method: Method
) -> tuple[Array, Model]:
    """Every row's label, and the model that gives those labels."""
    centers = grouping.centers
    if centers is None:
        centers = _means(matrix, grouping.labels, int(grouping.labels.max()) + 1)
    if grouping.anchor_rows is None:
        anchors, anchor_labels = centers, np.arange(len(centers))
    else:
        anchors, anchor_labels = matrix[grouping.anchor_rows], grouping.labels[grouping.anchor_rows]
    if (method.name, method.metric) == ("kmeans", "cosine"):
        # A direction has no place in the table's units, so it gets the length of its rows' mean.
        lengths = np.linalg.norm(_means(matrix, grouping.labels, len(centers)), axis=1)
        centers = centers * np.where(lengths, lengths, 1)[:, None]
    model = Model(
        features=rows.features,
        missing=rows.missing,
        decimal=None,
        method=method.name,
        metric=method.metric,
        p=float(method.power),
        centers=centers,
        anchors=anchors,
        anchor_labels=anchor_labels,
        reach=float(grouping.reach),
        descriptions=(),
    )
    labels = np.full(len(fitted), -1)
    labels[fitted] = grouping.labels
    if (aside := ~fitted & ~rows.dropped).any():
        labels[aside] = model.assign(rows.matrix[aside])
    sizes = np.bincount(labels + 1, minlength=len(centers) + 1)[1:]
    # Equal sizes go by their centres, so the numbers do not depend on the order of discovery.
    order = np.lexsort((*centers.T[::-1], -sizes))
    number = np.append(np.argsort(order), -1)
    return number[labels], replace(
        model, centers=np.ascontiguousarray(centers[order]), anchor_labels=number[anchor_labels]
    )
