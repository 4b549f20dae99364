"""Where a fit's rows will live: in memory, in a stream, or on a cluster.

The shape of X decides whether a fit starts from all rows or from a summary, and how the rows are
cut into blocks. Memory decides only which arrays go to a temporary file.
"""

import sys
from typing import Any, NamedTuple

from centroidal.geometry.checking import Metric, check_metric
from centroidal.runtime.arrays import Allocate, aligned
from centroidal.runtime.memory import MemoryLimit, check_memory_limit
from centroidal.runtime.threads import Team
from centroidal.sources.blocks import Blocks
from centroidal.sources.files import ParquetRows
from centroidal.sources.matrices import (
    ROW_OVERHEAD,
    Matrix,
    as_matrix,
    as_weights,
    bytes_needed,
    exceeded_limit,
    is_dask,
    is_matrix,
    needs_summary,
    opened,
    usable,
)
from centroidal.sources.store import Store
from centroidal.sources.stream import Stream, cut

_STREAMED_METRICS = (check_metric("euclidean"), check_metric("cosine"))
PACKED_BYTES = 4  # for each feature of a row, at most
_NOMINAL_LIMIT = 2**28  # Blocks are cut for this one, where the result depends on them.
_NEEDS = {
    "metric": "A metric other than Euclidean and cosine needs all rows at once",
    "trim": "trim needs the costs of all rows at once",
}


class Placed(NamedTuple):
    X: Any  # to be checked and used whole, if there are no blocks
    sample_weight: Any = None  # likewise
    allocate: Allocate = aligned  # for what is made from the whole X
    blocks: Blocks | None = None
    partitions: Any = None  # the Dask array that the rows came from
    sizes: tuple[int, ...] = ()  # of its partitions


def obstacle_to_blocks(metric: Metric, trim: float) -> str | None:
    """The name of the parameter that needs all rows at once, if there is one."""
    if metric not in _STREAMED_METRICS:
        return "metric"
    return "trim" if trim else None


def _check_sparse_room(X: Any, memory_limit: MemoryLimit) -> None:
    needed = X.shape[0] * ROW_OVERHEAD
    if memory_limit is not None and needed > check_memory_limit(memory_limit):
        raise MemoryError(
            f"Sparse rows cannot be streamed, and these need a memory_limit of "
            f"{needed / 1e6:,.1f} MB."
        )


def _check_room_for_all(X: Matrix, obstacle: str, memory_limit: MemoryLimit) -> None:
    if (limit := exceeded_limit(X, memory_limit, PACKED_BYTES)) is None:
        return
    needed = bytes_needed(X, PACKED_BYTES, 0)
    if memory_limit is None and needed <= 1.8 * limit:  # More than a safe share, but free.
        return
    raise MemoryError(
        f"{_NEEDS[obstacle]}, so it cannot stream. In memory X needs {needed / 1e6:,.1f} MB, "
        f"and the limit is {limit / 1e6:,.1f} MB. "
        "Raise memory_limit, or fit a sample and predict."
    )


def _place_here(
    X: Matrix,
    sample_weight: Any,
    metric: Metric,
    n_clusters: int,
    team: Team,
    memory_limit: MemoryLimit,
    is_plain_lloyd: bool,
) -> Placed:
    exceeded = exceeded_limit(X, memory_limit, PACKED_BYTES)
    allocate = aligned if exceeded is None else Store(exceeded // 4).allocate
    if is_plain_lloyd and exceeded is not None:  # Its blocks change nothing but the rounding.
        spans = cut(X, exceeded, n_clusters)
    elif not is_plain_lloyd and needs_summary(X):
        spans = cut(X, _NOMINAL_LIMIT, n_clusters)
    else:
        return Placed(usable(X, allocate), sample_weight, allocate)
    weights = as_weights(sample_weight, X.shape[0])
    if exceeded is None or isinstance(X, ParquetRows):  # Decoding takes far longer than a pass.
        X = usable(X, allocate)
    limit = exceeded or check_memory_limit(memory_limit)
    return Placed(X, blocks=Stream(X, weights, metric, team, spans, allocate, limit))


def place(
    X: Any,
    sample_weight: Any,
    metric: Metric,
    trim: float,
    n_clusters: int,
    n_threads: int | None,
    memory_limit: MemoryLimit,
    is_plain_lloyd: bool = False,
) -> Placed:
    """Whoever gets blocks must close them. Plain Lloyd has a given start and no search."""
    X, team, obstacle = opened(X), Team(n_threads), obstacle_to_blocks(metric, trim)
    if not is_dask(X):
        X = as_matrix(X)
        if hasattr(X, "toarray"):
            _check_sparse_room(X, memory_limit)
        elif obstacle:
            _check_room_for_all(X, obstacle, memory_limit)
        elif is_matrix(X):
            return _place_here(
                X, sample_weight, metric, n_clusters, team, memory_limit, is_plain_lloyd
            )
        return Placed(X, sample_weight)
    if obstacle:
        raise ValueError(
            f"{_NEEDS[obstacle]}, so it cannot run on Dask. Pass X.compute(), or a sample."
        )
    from centroidal.sources.partitions import as_partitions, stored, with_weights

    X, weights = with_weights(as_partitions(X), sample_weight)
    limit = check_memory_limit(memory_limit)
    if "distributed" in sys.modules:  # Otherwise there is no client.
        from centroidal.sources.workers import Workers, active_client

        if client := active_client():
            workers = Workers(client, X, weights, metric, n_threads, limit)
            return Placed(X, blocks=workers, partitions=X, sizes=workers.sizes)
    rows, weights, sizes = stored(X, weights, limit)
    placed = _place_here(rows, weights, metric, n_clusters, team, limit, is_plain_lloyd)
    return placed._replace(partitions=X, sizes=sizes)
