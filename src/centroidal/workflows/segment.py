"""`segment`: from a file or a data frame to explained clusters."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import MemoryLimit
from centroidal.tables.notes import Note
from centroidal.tables.table import builtin_errors
from centroidal.tables.workspace import Workspace, blocks, total
from centroidal.workflows.explain.profile import describe, profile
from centroidal.workflows.methods.method import Grouping, Method
from centroidal.workflows.methods.placement import check_room, check_scheduler, group_within
from centroidal.workflows.methods.scheduler import connected
from centroidal.workflows.model.model import Model, as_table, spans_to_label
from centroidal.workflows.prepare.columns import prepare
from centroidal.workflows.prepare.globe import arc, chord, whole_map
from centroidal.workflows.prepare.roles import find_one_column
from centroidal.workflows.prepare.rows import PreparedRows, cluster_sizes
from centroidal.workflows.segmentation import Segmentation

Columns: TypeAlias = str | int | Iterable[str | int] | None


@builtin_errors()
def segment(
    data: Any,
    k: int | Literal["auto"] | None = "auto",
    *,
    columns: Columns = None,
    ignore: Columns = None,
    show: Columns = None,
    label: str | int | None = None,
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
    memory_limit: MemoryLimit = None,
    scheduler: str | None = None,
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
    show : list of names, or of positions from 1
        Text columns whose values may be sent on, although they may name people.
    label : name, or position from 1
        The column that names the rows in the report.
    scale : {"auto", "standard", "log", "minmax", "none"}
        "auto" standardises, after a log for strongly skewed non-negative columns.
    missing : {"median", "zero", "drop"}
    keep_outliers : bool
        Treat rows with extreme values, and codes such as 999, like any other.
    method : {"kmeans", "kmedoids", "hierarchical", "dbscan"}
    metric, p, max_clusters, trim, linkage, threshold, eps, min_samples, random_state
        The method's options, as on the command line.
    encoding, separator, decimal, has_header, sheet
        How to read a file. By default each is found from the file.
    memory_limit : str or int
        Such as "256MB"; by default half of what is free. What does not fit goes to scratch files.
    scheduler : str
        The address of a Dask scheduler, on whose cluster the k-means then runs.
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
    if scheduler is not None:
        check_scheduler(chosen)
        progress("connecting")
        with connected(scheduler):
            pass  # A wrong address should not wait for a long read.
    progress("reading")
    table = as_table(
        data,
        encoding=encoding,
        separator=separator,
        has_header=has_header,
        sheet=sheet,
        memory_limit=memory_limit,
    )
    check_room(chosen, table.n_rows, 1, table.space)
    progress("preparing")
    label_column = None if label is None else find_one_column(table.names, "label", label)
    prepared = prepare(
        table,
        columns=_as_requests(columns),
        ignore=_as_requests(ignore),
        show=_as_requests(show),
        label=label_column,
        decimal=decimal,
        scale=scale,
        missing=missing,
        keep_outliers=keep_outliers,
        centered=metric != "cosine",
    )
    rows, space = prepared.rows, table.space
    check_room(chosen, table.n_rows, len(rows.features), space)
    progress("clustering")
    fitted = _rows_to_fit(rows, chosen, space)
    matrix = rows.matrix if fitted.all() else space.select(rows.matrix, fitted)
    cluster = nullcontext() if scheduler is None else connected(scheduler)
    with cluster as client, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        is_map = whole_map(rows.globes, len(rows.features), metric) is not None
        grouping, sampling = group_within(
            matrix, _in_chords(chosen) if is_map else chosen, space, client
        )
    settings = dict(grouping.settings)
    if is_map and "eps" in settings:
        settings["eps"] = chosen.eps or float(arc(grouping.reach))

    progress("describing")
    labels, model = _numbered_by_size(rows, fitted, matrix, grouping, chosen, space)
    del matrix
    count = len(model.centers)
    distances, costs = model.measure(rows.matrix, labels, space)
    sizes = cluster_sizes(labels, count)
    counted = space.map(lambda own, used: np.where(used, own, -1), labels, fitted)
    traits = profile(table, prepared, labels, fitted, count)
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
        cluster_inertia=_sums(counted, costs, count),
        profile=traits,
        method=chosen,
        settings=settings,
        choice=grouping.choice,
        inertia_history=grouping.inertia_history,
        linkage_matrix=grouping.linkage_matrix,
        neighbor_distances=grouping.neighbor_distances,
        notes=(
            *table.notes,
            *prepared.notes,
            *map(Note, sampling),
            *(Note(str(warning.message)) for warning in caught),
        ),
        label_column=label_column,
        model=replace(model, decimal=decimal, descriptions=describe(traits, sizes)),
    )


def _as_requests(columns: Columns) -> list[str]:
    if columns is None:
        return []
    return [str(columns)] if isinstance(columns, str | int) else list(map(str, columns))


def _in_chords(method: Method) -> Method:
    """People measure over the ground. Ward's heights are not distances, and stay as they are."""
    if method.threshold and method.linkage_name != "ward":
        return replace(method, threshold=chord(method.threshold))
    return replace(method, eps=chord(method.eps)) if method.eps else method


def _rows_to_fit(rows: PreparedRows, method: Method, space: Workspace) -> Array:
    usable = space.map(np.logical_not, rows.dropped)
    # DBSCAN and trimming have their own way with outliers.
    if method.name == "dbscan" or method.trim:
        return usable
    if (method.name, method.metric) == ("hierarchical", "cosine"):
        usable &= rows.matrix.any(axis=1)  # A row of zeros has no direction.
    fitted = space.map(lambda used, extreme: used & ~extreme, usable, rows.outliers)
    # In a wide table of heavy tails most rows are extreme somewhere, and so none is an exception.
    enough = fitted.sum() >= max(rows.outliers.sum(), method.k or 1)
    return fitted if enough else usable


def _sums(labels: Array, values: Array, count: int) -> Array:
    sums: Array = total(lambda own, part: np.bincount(own + 1, part, count + 1)[1:], labels, values)
    return sums


def _means(matrix: Array, labels: Array, count: int) -> Array:
    def sums(own: Array, block: Array) -> Array:
        return np.array([_sums(own, column, count) for column in block.T]).T

    means: Array = (
        total(sums, labels, matrix) / np.maximum(cluster_sizes(labels, count), 1)[:, None]
    )
    return means


def _numbered_by_size(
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
    if (method.name, method.metric) == ("kmeans", "cosine"):
        # A direction has no place in the table's units, so it gets the length of its rows' mean.
        lengths = np.linalg.norm(_means(matrix, grouping.labels, len(centers)), axis=1)
        centers = centers * np.where(lengths, lengths, 1)[:, None]
    model = Model(
        features=rows.features,
        globes=rows.globes,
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
    labels, n_taken = space.empty(fitted.shape, np.intp), 0
    for block in spans_to_label(rows.matrix, space):
        own, used = labels[block], fitted[block]
        own[:], n_used = -1, np.count_nonzero(used)
        own[used], n_taken = grouping.labels[n_taken : n_taken + n_used], n_taken + int(n_used)
        if (aside := ~used & ~rows.dropped[block]).any():
            own[aside] = model.assign(np.asarray(rows.matrix[block][aside]))
    sizes = cluster_sizes(labels, len(centers))
    # Equal sizes go by their centres, so the numbers do not depend on the order of discovery.
    order = np.lexsort((*centers.T[::-1], -sizes))
    number = np.append(np.argsort(order), -1)
    for block in blocks(len(labels)):
        labels[block] = number[labels[block]]
    return labels, replace(
        model, centers=np.ascontiguousarray(centers[order]), anchor_labels=number[anchor_labels]
    )
