"""Where a fit's rows will live: in memory, in a stream, or on a cluster."""

import sys
from typing import Any, NamedTuple

from centroidal.geometry.checking import Metric, check_metric
from centroidal.runtime.memory import MemoryLimit, check_memory_limit
from centroidal.runtime.threads import Team
from centroidal.sources.blocks import Blocks
from centroidal.sources.matrices import (
    ROW_OVERHEAD,
    as_matrix,
    as_weights,
    bytes_needed,
    exceeded_limit,
    is_dask,
    opened,
)
from centroidal.sources.stream import Stream

_STREAMED_METRICS = (check_metric("euclidean"), check_metric("cosine"))
PACKED_BYTES = 4  # for each feature of a row, at most
_NEEDS = {
    "metric": "A metric other than Euclidean and cosine needs all rows at once",
    "trim": "trim needs the costs of all rows at once",
}


class Placed(NamedTuple):
    X: Any  # to be checked and used whole, if there are no blocks
    blocks: Blocks | None = None
    partitions: Any = None  # the Dask array that the rows came from
    sizes: tuple[int, ...] = ()  # of its partitions


def obstacle_to_blocks(metric: Metric, trim: float) -> str | None:
    """The name of the parameter that needs all rows at once, if there is one."""
    if metric not in _STREAMED_METRICS:
        return "metric"
    return "trim" if trim else None


def _place_here(
    X: Any,
    sample_weight: Any,
    metric: Metric,
    trim: float,
    n_clusters: int,
    team: Team,
    memory_limit: MemoryLimit,
) -> Placed:
    if memory_limit is not None:
        X = as_matrix(X)
        if hasattr(X, "toarray") and X.shape[0] * ROW_OVERHEAD > check_memory_limit(memory_limit):
            raise MemoryError(
                f"Sparse rows cannot be streamed, and these need a memory_limit of "
                f"{X.shape[0] * ROW_OVERHEAD / 1e6:,.1f} MB."
            )
    limit = exceeded_limit(X, memory_limit, PACKED_BYTES)
    if limit is None:
        return Placed(X)
    if obstacle := obstacle_to_blocks(metric, trim):
        needed = bytes_needed(X, PACKED_BYTES, 0)
        if memory_limit is None and needed <= 1.8 * limit:  # More than a safe share, but free.
            return Placed(X)
        raise MemoryError(
            f"{_NEEDS[obstacle]}, so it cannot stream. In memory X needs {needed / 1e6:,.1f} MB, "
            f"and the limit is {limit / 1e6:,.1f} MB. "
            "Raise memory_limit, or fit a sample and predict."
        )
    weights = as_weights(sample_weight, X.shape[0])
    return Placed(X, Stream(X, weights, metric, team, limit, n_clusters))


def place(
    X: Any,
    sample_weight: Any,
    metric: Metric,
    trim: float,
    n_clusters: int,
    n_threads: int | None,
    memory_limit: MemoryLimit,
) -> Placed:
    """Whoever gets blocks must close them."""
    X, team = opened(X), Team(n_threads)
    if not is_dask(X):
        return _place_here(X, sample_weight, metric, trim, n_clusters, team, memory_limit)
    if obstacle := obstacle_to_blocks(metric, trim):
        raise ValueError(
            f"{_NEEDS[obstacle]}, so it cannot run on Dask. Pass X.compute(), or a sample."
        )
    from centroidal.sources.partitions import as_partitions, stored

    X, limit = as_partitions(X), check_memory_limit(memory_limit)
    if "distributed" in sys.modules:  # Otherwise there is no client.
        from centroidal.sources.workers import Workers, active_client

        if client := active_client():
            workers = Workers(client, X, sample_weight, metric, n_threads, limit)
            return Placed(X, workers, X, workers.sizes)
    rows, sizes = stored(X, limit)
    placed = _place_here(rows, sample_weight, metric, trim, n_clusters, team, limit)
    return placed._replace(partitions=X, sizes=sizes)
