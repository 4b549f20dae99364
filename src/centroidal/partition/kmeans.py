"""A k-means fit from X to the result: place the rows, solve them whole or in blocks, and label."""

import contextlib
from typing import Any

import numpy as np

from centroidal.partition.block_fit import solve_blocks
from centroidal.partition.codebook import Codebook
from centroidal.partition.counts import check_enough_rows, warn_of_empty_clusters
from centroidal.partition.fit import Chooser, solve
from centroidal.partition.options import Options
from centroidal.partition.result import KMeansResult
from centroidal.runtime.memory import require_memory
from centroidal.sources.matrices import column_names, opened
from centroidal.sources.placing import place
from centroidal.sources.stream import StreamedBlocks

_CENTER_COPIES = 8


def _check_n_clusters(n_clusters: int | str, n_rows: int, n_features: int) -> None:
    if not isinstance(n_clusters, str):
        check_enough_rows(n_rows, n_clusters)
        needed = _CENTER_COPIES * 8 * int(n_clusters) * n_features
        require_memory(needed, "The centres", "Use fewer clusters or fewer features.")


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
    rows, allocate, blocks, partitions, sizes = place(X, sample_weight, needs)
    if blocks is None:
        _check_n_clusters(options.n_clusters, rows.n_rows, rows.n_features)
        descent, run, choice = solve(rows, options, allocate, choose, options.verbose)
        labels = descent.source.public_labels()
    else:
        with contextlib.closing(blocks):
            _check_n_clusters(options.n_clusters, blocks.survey.n_rows, rows.n_features)
            source, run, choice = solve_blocks(blocks, options, choose)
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
