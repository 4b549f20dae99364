"""`segment`: read, prepare, fit, explain."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from centroidal.runtime.checks import check_choice
from centroidal.runtime.docstrings import documented
from centroidal.runtime.language import LANGUAGES, language_of
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.wording import option
from centroidal.tables.reading import read_table
from centroidal.tables.table import builtin_errors
from centroidal.workflows.explain.descriptions import describe
from centroidal.workflows.explain.drift import fit_baseline
from centroidal.workflows.explain.profile import profile
from centroidal.workflows.method import make_method
from centroidal.workflows.model.fitting import (
    matrix_to_fit,
    numbered_by_size,
    rows_to_fit,
    sums_by_cluster,
)
from centroidal.workflows.placement import check_fits, check_scheduler, fit_within
from centroidal.workflows.prepare.columns import Preparation, prepare
from centroidal.workflows.prepare.features import INTEGRATE
from centroidal.workflows.prepare.globe import arc, chord, whole_map
from centroidal.workflows.prepare.roles import Columns, MissingCodes
from centroidal.workflows.prepare.rows import cluster_sizes
from centroidal.workflows.segmentation import Segmentation, check_names


@documented(read_table)
@builtin_errors()
def segment(
    data: Any,
    k: int | Literal["auto"] | None = "auto",
    *,
    columns: Columns = None,
    ignore: Columns = None,
    show: Columns = None,
    label: str | int | None = None,
    outcome: Columns = None,
    weight: str | int | None = None,
    categorical: Columns = None,
    na: MissingCodes = None,
    names: Sequence[str] | None = None,
    lang: str = "auto",
    scale: str = "auto",
    missing: str = "auto",
    keep_outliers: bool = False,
    method: str = "auto",
    metric: str = "euclidean",
    p: float | None = None,
    random_state: int = 0,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    has_header: bool | None = None,
    sheet: str | int | None = None,
    memory_limit: MemoryLimit = None,
    scheduler: str | None = None,
    progress: Callable[[str], object] = lambda stage: None,
    **options: Any,
) -> Segmentation:
    """Read a table, prepare its columns, cluster its rows and describe the clusters.

    Parameters
    ----------
    data
    k : int or "auto"
        Where "auto" finds no natural clusters, it gives the most useful segmentation and says so.
    columns, ignore : list of names, or of positions from 1
        Use only these, or all but these. By default numbers, categories and ordered answers count.
        Any list of columns takes ranges, such as "2-12".
    show : list of names, or of positions from 1
        Text columns whose values may be in the saved files, although they may name people.
    label : name, or position from 1
        The column that names the rows in the report.
    outcome : list of names, or of positions from 1
        Columns that take no part in the clustering, and whose rate or mean leads the results.
    weight : name, or position from 1
        Survey weights, for the shares, the profile, the outcomes and, where it can, the method.
    categorical : list of names, or of positions from 1
        Columns whose numbers or answers are categories, in no order.
    na : list of values, or dict of them by column
        The file's own codes for a missing value, such as [-1, "refused"] or {"age": 0}.
    names : list of str
        One for each cluster, largest first.
    lang : {"auto", "en", "zh"}
        Of the descriptions, the rules and the report. "auto" is Chinese if the headings are.
    scale : {"auto", "standard", "log", "minmax", "none"}
        "auto" standardises, after a log for strongly skewed non-negative columns.
    missing : {"auto", "median", "zero", "drop"}
        Fill missing cells, or leave their rows out. "auto" is the median, but a mixture needs no
        filling: it uses the cells that a row has.
    keep_outliers : bool
        Treat extreme values, and codes such as 999, like any other.
    method : str
        "auto", "kmeans", "constrained", "kmedoids", "mixture", "hierarchical", "dbscan" or
        "hdbscan".
        "auto" weighs k-means, mixtures and density, and takes the simplest that does as well. An
        option that belongs to one method selects that method, and another `metric` k-means.
    metric : {"euclidean", "cosine", "manhattan", "minkowski"}
        The distance between prepared rows.
    p : float
        The power of "minkowski".
    random_state : int
        The same table and seed give the same segments.
    decimal : {".", ","}, optional
        Which is the decimal mark in cells such as 1.234 and 1,234.
    encoding, separator, has_header, sheet, memory_limit
    scheduler : str
        The address of a Dask scheduler, on whose cluster k-means or a mixture then runs.
    progress : callable
        Called with the name of each stage as it begins.
    **options
        The method's own: `max_clusters`, the most that "auto" may choose; `trim`, the share of the
        rows that k-means leaves out; `linkage` and `threshold` for a hierarchy; `eps` and
        `min_samples` for DBSCAN; `min_cluster_size` and `min_samples` for HDBSCAN; `covariance`
        for a mixture; `min_size` and `max_size`, the rows in a cluster.

    Returns
    -------
    Segmentation
        The labels, a profile and a description of each cluster, and the model.

    See Also
    --------
    rfm, load, report.write_report

    Examples
    --------
    >>> from centroidal import segment
    >>> result = segment([[1, 5], [2, 6], [1, 7], [40, 6], [42, 5]], 2)
    >>> result.labels.tolist(), result.descriptions[1]
    ([0, 0, 0, 1, 1], 'column 1 around 41')
    """
    chosen = make_method(method, k=k, metric=metric, p=p, random_state=random_state, **options)
    centered = not chosen.checked_metric.by_direction
    if check_choice(missing, option("missing"), ("auto", "median", "zero", "drop")) == "auto":
        missing = INTEGRATE if chosen.integrates_gaps else "median"
    check_choice(lang, option("lang"), ("auto", *LANGUAGES))
    if names is not None and isinstance(k, int):
        check_names(names, k)
    how = Preparation(
        columns=columns,
        ignore=ignore,
        show=show,
        label=label,
        categorical=categorical,
        outcome=outcome,
        weight=weight,
        na=na,
        decimal=decimal,
        scale=scale,
        missing=missing,
        keep_outliers=keep_outliers,
        centered=centered,
        uses_categories=chosen.uses_categories,
        flags_are_categories=chosen.integrates_gaps,
    )
    if scheduler is not None:
        progress("connecting")
        check_scheduler(chosen, scheduler)

    progress("reading")
    table = read_table(data, encoding, separator, has_header, sheet, memory_limit)

    progress("preparing")
    prepared = prepare(table, how)
    check_fits(chosen, table.n_rows, prepared.rows.width, space := table.space)

    progress("clustering")
    chosen, prepared, start, choice, why, resampler, rivals = chosen.plan(prepared)
    rows = prepared.rows
    fitted = start.fitted if start else rows_to_fit(rows, chosen, space)
    matrix = matrix_to_fit(rows, fitted, chosen, space)
    is_map = whole_map(rows.globes, len(rows.features), metric) is not None
    run = (chosen.on_globe(chord) if is_map else chosen).suited_to(rows)
    start = start and start._replace(rows=space.where(fitted).searchsorted(start.rows))
    weights = None if rows.weights is None else space.select(rows.weights, fitted)
    grouping, notes = fit_within(matrix, run.started(start).weighted(weights), space, scheduler)
    labels, model = numbered_by_size(rows, fitted, matrix, grouping, chosen, space)
    del matrix

    progress("describing")
    count, settings = len(model.centers), dict(grouping.settings)
    if is_map and "eps" in settings:
        settings["eps"] = round(float(arc(grouping.reach)), 9)
    distances, costs = model.measure(rows.matrix, labels, space)
    sizes, traits = cluster_sizes(labels, count), profile(prepared, labels, fitted, count)
    counted = space.map(lambda own, used: np.where(used, own, -1), labels, fitted)
    costs = costs if rows.weights is None else space.map(np.multiply, costs, rows.weights)
    model = replace(model, baseline=fit_baseline(rows, sizes))
    lang = language_of(table.header) if lang == "auto" else lang
    result = Segmentation(
        table=table,
        rows=rows,
        labels=labels,
        distances=distances,
        probabilities=model.probabilities(rows, labels, space),
        why_unplaced=chosen.why_unplaced(model),
        names=None,
        prepared=prepared,
        fitted=fitted,
        sizes=sizes,
        cluster_inertia=sums_by_cluster(counted, costs, count),
        profile=traits,
        method=chosen,
        settings=settings,
        choice=choice or grouping.choice,
        is_compared=rivals is not None and choice is not None,
        why_method=why,
        resampler=resampler or chosen,
        inertia_history=grouping.inertia_history,
        linkage_matrix=grouping.linkage_matrix,
        neighbor_distances=grouping.neighbor_distances,
        notes=(*table.notes, *prepared.notes, *notes),
        model=replace(model, decimal=decimal, descriptions=describe(traits, sizes, lang)),
        rivals=rivals,
        lang=lang,
    )
    return result if names is None else result.named(names)
