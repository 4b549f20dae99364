"""A k-means fit from X to the result: place the rows, solve them whole or in blocks, and label."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from centroidal.geometry.checking import EUCLIDEAN
from centroidal.geometry.repeats import find_repeats, suits_merging
from centroidal.geometry.rows import Rows
from centroidal.partition.block_fit import solve_blocks
from centroidal.partition.choosing.choice import KChoice
from centroidal.partition.codebook import Codebook
from centroidal.partition.counts import check_enough_rows, warn_of_empty_clusters
from centroidal.partition.fit import Chooser, is_staged, solve_rows
from centroidal.partition.lloyd import Run
from centroidal.partition.options import Options
from centroidal.partition.result import KMeansResult
from centroidal.partition.search.coreset import subset_in
from centroidal.partition.univariate import MOST_VALUES, optimal_centers
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import require_memory
from centroidal.sources.matrices import check_column_order, column_names, opened
from centroidal.sources.placing import Placed, place
from centroidal.sources.stream import StreamedBlocks

_CENTER_COPIES = 8


def _check_n_clusters(n_clusters: int | str, n_rows: int, n_features: int) -> None:
    if not isinstance(n_clusters, str):
        check_enough_rows(n_rows, n_clusters)
        needed = _CENTER_COPIES * 8 * int(n_clusters) * n_features
        require_memory(needed, "The centres", "Use fewer clusters or fewer features.")


def _has_exact_solution(placed: Placed, options: Options) -> bool:
    """One Euclidean feature on this machine, unless the caller asks for certain iterations."""
    rows, blocks = placed.rows, placed.blocks
    return (
        rows.n_features == 1
        and options.needs.metric == EUCLIDEAN
        and not options.trim
        and isinstance(options.init, str)
        and options.search != "none"
        and (blocks is None or isinstance(blocks, StreamedBlocks))
        and (rows if blocks is None else blocks.survey).n_rows <= MOST_VALUES
    )


def _from_optimum(placed: Placed, is_weighted: bool, k: int, options: Options) -> Options:
    """The options of a plain run from the optimal centres."""
    rows, blocks = placed.rows, placed.blocks

    def visit(take: Callable[[Rows], None]) -> None:
        if blocks is None:
            take(rows)
        else:
            blocks.fold(lambda block: take(block.rows), lambda *_: None)

    n_rows, allocate = (
        (rows if blocks is None else blocks.survey).n_rows,
        (blocks or placed).allocate,
    )
    start = optimal_centers(visit, n_rows, is_weighted, k, allocate)
    return dataclasses.replace(options, n_clusters=k, init=start, n_init=1, search="none")


def _merged(placed: Placed, options: Options) -> tuple[Rows, Array] | None:
    """Repeated rows as one, and each row's number among those.

    That saves time on narrow rows. Stages need it, as their swaps weigh one row at a time.
    """
    rows, allocate = placed.rows, placed.allocate
    counts_rows = options.trim or options.n_clusters == "auto" or callable(options.init)
    if counts_rows or _has_exact_solution(placed, options):
        return None
    if not (suits_merging(rows) or is_staged(rows, options)):
        return None
    found = find_repeats(rows, int(options.n_clusters) + 1, options.team, allocate)
    return found and (subset_in(allocate, rows, found.firsts, found.weights), found.numbers)


def _solve(
    placed: Placed, is_weighted: bool, options: Options, choose: Chooser | None
) -> tuple[Any, Run, KChoice | None]:
    """What holds the labels, the last run, and how k was chosen."""
    if _has_exact_solution(placed, options):
        k, choice = options.n_clusters, None
        if isinstance(k, str):
            run, choice = _iterate(placed, options, choose)[1:]
            k = len(run.centers)
        return *_iterate(placed, _from_optimum(placed, is_weighted, k, options), None)[:2], choice
    return _iterate(placed, options, choose)


def _iterate(
    placed: Placed, options: Options, choose: Chooser | None
) -> tuple[Any, Run, KChoice | None]:
    if placed.blocks is None:
        return solve_rows(placed.rows, options, placed.allocate, choose, options.verbose)
    return solve_blocks(placed.blocks, options, choose)


def fit(
    X: Any,
    sample_weight: Any,
    options: Options,
    warning: type[Warning],
    choose: Chooser | None = None,
) -> KMeansResult:
    """`warning` is the category in which to report empty clusters. "auto" needs `choose`."""
    X, needs = opened(X), options.needs
    columns = column_names(X)
    check_column_order(X, column_names(options.init), "init has")
    rows, _, blocks, partitions, sizes = placed = place(X, sample_weight, needs)
    is_weighted = sample_weight is not None
    if blocks is None:
        _check_n_clusters(options.n_clusters, rows.n_rows, rows.n_features)
        merged = _merged(placed, options)
        whole = placed._replace(rows=merged[0]) if merged else placed
        source, run, choice = _solve(whole, is_weighted, options, choose)
        labels = source.public_labels()
        labels = labels.take(merged[1]) if merged else labels
    else:
        with contextlib.closing(blocks):
            _check_n_clusters(options.n_clusters, blocks.survey.n_rows, rows.n_features)
            source, run, choice = _solve(placed, is_weighted, options, choose)
            if isinstance(blocks, StreamedBlocks) and partitions is None:
                labels = blocks.labels(source.step)
    if partitions is not None:  # Labels are exact, so they need nothing that the fit kept.
        labels = Codebook(run.centers, options.n_threads, needs.metric).predict(partitions, sizes)
    cut_short = run.stop_reason == "max_iter"
    warn_of_empty_clusters(run.totals.n_empty, len(run.centers), cut_short, warning, depth=2)
    return KMeansResult(
        cluster_centers=run.centers.astype(rows.values.dtype),
        labels=labels,
        inertia=run.history[-1] * rows.cost_factor,
        cluster_inertia=run.totals.costs * rows.cost_factor,
        inertia_history=np.array(run.history) * rows.cost_factor,
        n_iter=run.n_iter,
        stop_reason=run.stop_reason,
        choice=choice,
        cutoff=run.totals.cutoff * rows.cost_factor,
        _metric=needs.metric,
        _memory_limit=options.memory_limit,
        _columns=columns,
    )
