"""From the user's X to checked rows, where the plan wants them: in memory, streamed or on Dask."""

import sys
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.checking import Metric, check_cost_range, check_rows
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import as_floats, check_weights
from centroidal.runtime.arrays import Allocate, aligned
from centroidal.runtime.memory import MemoryLimit, check_memory_limit
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.threads import Team
from centroidal.sources import plan
from centroidal.sources.block import check_block
from centroidal.sources.blocks import Blocks
from centroidal.sources.file_rows import FileRows
from centroidal.sources.matrices import (
    Extent,
    as_weights,
    extent_of,
    is_dask,
    is_matrix,
    stays_narrow,
    usable,
)
from centroidal.sources.stream import StreamedBlocks

_NEEDS = {
    "metric": "A metric other than Euclidean and cosine needs all rows at once",
    "trim": "trim needs the costs of all rows at once",
}


class Needs(NamedTuple):
    """What a fit asks of the rows."""

    metric: Metric
    trim: float
    n_clusters: int  # or the most that are likely to be chosen
    n_threads: int | None
    memory_limit: MemoryLimit
    is_plain_lloyd: bool  # It has a given start, and no search.
    allows_gaps: bool = False
    has_fixed_blocks: bool = False  # They are cut by the shape alone, so memory changes no bit.
    staged_search: str | None = None  # that may go in stages, if the shape suits


class Placed(NamedTuple):
    rows: Rows  # all of them, or the blocks' stand-in
    allocate: Allocate = aligned  # for what is made from all rows
    blocks: Blocks | None = None  # Whoever gets them must close them.
    partitions: Any = None  # the Dask array that the rows came from
    sizes: tuple[int, ...] = ()  # of its partitions


def _require_all_rows(size: Extent, obstacle: str, limit: MemoryLimit) -> None:
    n_bytes = plan.bytes_needed(size, plan.PACKED_BYTES * size.n_features)
    if needed := plan.limit_needed(n_bytes, limit):
        raise MemoryError(
            f"{_NEEDS[obstacle]}, so it cannot stream. In memory X needs {needed:,} MB, and the "
            f"limit is {check_memory_limit(limit) / 1e6:,.1f} MB. "
            "Raise memory_limit, or fit a sample and predict."
        )


def place(X: Any, weights: Any, needs: Needs) -> Placed:
    """X is no path, as `opened` gives it."""
    metric, trim, n_clusters, n_threads, limit, is_plain_lloyd, allows_gaps, _, search = needs
    team, obstacle = Team(n_threads), plan.obstacle_to_blocks(metric, trim)
    partitions, sizes = None, tuple[int, ...]()
    if is_dask(X):
        if obstacle:
            raise ValueError(
                f"{_NEEDS[obstacle]}, so it cannot run on Dask. Pass X.compute(), or a sample."
            )
        from centroidal.sources.partitions import as_partitions, stored, with_weights

        partitions, weights = with_weights(as_partitions(X), weights)
        limit = check_memory_limit(limit)
        if "distributed" in sys.modules:  # Otherwise there is no client.
            from centroidal.sources.workers import Workers, active_client

            if client := active_client():
                workers = Workers(
                    client, partitions, weights, metric, n_threads, limit, allows_gaps
                )
                return Placed(workers.stand_in, aligned, workers, partitions, workers.sizes)
        X, weights, sizes = stored(partitions, weights, limit)

    allocate: Allocate = aligned
    if hasattr(X, "toarray"):
        needed = limit is not None and plan.limit_needed(X.shape[0] * plan.ROW_OVERHEAD, limit)
        if needed:
            raise MemoryError(
                f"Sparse rows cannot be streamed, and these need a memory_limit of {needed:,} MB."
            )
    elif is_matrix(X) or is_matrix(X := as_floats(X, "X", team)):  # Other shapes are refused below.
        # Mixtures, which allow gaps, and the other metrics have kernels for floats alone.
        narrow = stays_narrow(X) and not (allows_gaps or obstacle)
        size, spans = extent_of(X, narrow), None
        if obstacle:
            _require_all_rows(size, obstacle, limit)
        else:
            spans, allocate = plan.plan_fit(size, n_clusters, limit, is_plain_lloyd, search)
            spans = plan.fixed_blocks(size) if needs.has_fixed_blocks else spans
        if spans is not None:
            weights = as_weights(weights, size.n_rows)
            # Decoding takes far longer than a pass, so such files are read once.
            if allocate is aligned or isinstance(X, FileRows):
                X = usable(X, allocate, team, narrow)
            blocks = StreamedBlocks(
                X, weights, metric, team, spans, allocate, limit, allows_gaps, narrow
            )
            return Placed(blocks.stand_in, aligned, blocks, partitions, sizes)
        X = X if size.is_held else usable(X, allocate, team, narrow)
        X = Narrow.of(X) if narrow else X
    if allows_gaps and is_matrix(X):
        rows = check_block(np.asarray(X), None, 0, team, metric, allows_gaps)
        if weights is not None:
            rows = rows._replace(weights=check_weights(weights, rows.n_rows))
    else:
        rows = check_rows(X, team, weights, metric)
    check_cost_range(rows)
    return Placed(rows, allocate, None, partitions, sizes)
