"""The one memory plan: what fits a limit, how the limit is shared, and what can stream.

The shape of X decides whether a fit starts from all rows or from a summary, and how the rows are
cut into blocks. Memory decides only which arrays go to a temporary file.

A fit has a quarter of the limit for the block at hand, a quarter for what lasts between passes, and
half for the work on the summary and, once that is gone, the labels.
"""

import math
import operator

from centroidal.geometry.checking import Metric, check_metric
from centroidal.geometry.screen.tiles import TILE
from centroidal.runtime.arrays import Allocate, aligned, round_up
from centroidal.runtime.memory import SURELY_FREE, MemoryLimit, check_memory_limit, is_free
from centroidal.sources.matrices import Extent
from centroidal.sources.store import Store

ROW_OVERHEAD = 100  # bytes of labels, bounds and costs for each row
PACKED_BYTES = 4  # for each feature of a row, at most
# What is seeded and searched at once. For so many rows, the arrays that cannot go to a file still
# fit the memory that is surely free.
MOST_WHOLE_ROWS, MOST_WHOLE_BYTES = 2**20, 2**30
# Beside a table, the shares of the limit: its cells, arrays that last, and the current step.
DATABASE_SHARE, ARRAY_SHARE, _WORK_SHARE = 0.4, 0.3, 0.3

# A fit in stages keeps fewer arrays, and takes over where the usual search would be slow.
_MOST_STAGED_ROWS = 2**23
_STAGED_FROM = {
    "auto": (64, 32, 2**26),
    "fast": (2, 5, 2**22),
}  # clusters, features, their product with rows

_LEAST_WORK_BYTES = 2**20
_NOMINAL_LIMIT = 2**28  # Blocks are cut for this one, where the result depends on them.
_MOST_BLOCK_BYTES = 2**28
_LEAST_BLOCK_ROWS = 1024
_LEAST_ROWS_PER_CLUSTER = 4  # A block keeps a few copies of the centres.
_STREAMED_METRICS = (check_metric("euclidean"), check_metric("cosine"))


def obstacle_to_blocks(metric: Metric, trim: float) -> str | None:
    """The name of the parameter that needs all rows at once, or None if they can stream."""
    if metric not in _STREAMED_METRICS:
        return "metric"
    return "trim" if trim else None


def work_bytes(limit: int) -> int:
    """What one step may take beside a table."""
    return max(int(_WORK_SHARE * limit), _LEAST_WORK_BYTES)


def limit_needed(n_bytes: int, limit: MemoryLimit, beside_table: bool = False) -> int | None:
    """None if work that cannot stream fits. Otherwise the megabytes of a limit that would do.

    The default limit is a cautious share, so under it such work may take all that is free.
    """
    if limit is None:
        return None if is_free(n_bytes) else math.ceil(n_bytes / 1e6)
    given, share = check_memory_limit(limit), _WORK_SHARE if beside_table else 1
    fits = n_bytes <= (work_bytes(given) if beside_table else given)
    return None if fits else math.ceil((n_bytes + 1) / share / 1e6)


def bytes_needed(size: Extent, per_row: int) -> int:
    """To work on all rows at once. They count too, unless they are already held."""
    return size.n_rows * ((0 if size.is_held else size.stored_bytes) + per_row + ROW_OVERHEAD)


def exceeded_limit(n_bytes: int, limit: MemoryLimit) -> int | None:
    """The limit in bytes, if work that can stream would exceed it."""
    if limit is None and n_bytes <= SURELY_FREE:  # Asking the system takes as long as a small fit.
        return None
    allowed = check_memory_limit(limit)
    return allowed if n_bytes > allowed else None


def needs_summary(size: Extent) -> bool:
    """Whether it is too large to seed and search whole, however much memory there is."""
    return size.n_rows > MOST_WHOLE_ROWS or size.n_rows * size.row_bytes > MOST_WHOLE_BYTES


def suits_stages(n_rows: int, n_features: int, n_clusters: int, search: str | None) -> bool:
    """`search` is None for a fit whose other options rule them out."""
    shape = n_clusters, n_features, n_rows * n_features * n_clusters
    return search in _STAGED_FROM and all(map(operator.ge, shape, _STAGED_FROM[search]))


def cut(size: Extent, limit: int, n_clusters: int = 0, per_row: int = 0) -> list[slice]:
    """Equal blocks, each of which can be worked on in a quarter of the limit."""
    most = min(limit // 4, _MOST_BLOCK_BYTES) // (size.row_bytes + ROW_OVERHEAD + per_row)
    most, n_rows = max(most, _LEAST_BLOCK_ROWS, _LEAST_ROWS_PER_CLUSTER * n_clusters), size.n_rows
    step = round_up(-(-n_rows // -(-n_rows // most)), TILE)
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def fixed_blocks(size: Extent) -> list[slice] | None:
    """Small enough for any sensible limit. None if one would hold all the rows."""
    spans = cut(size, _NOMINAL_LIMIT // 4)
    return spans if len(spans) > 1 else None


def within_half(limit: MemoryLimit) -> Allocate:
    """For labels, summaries and other arrays that go to a file past half the limit."""
    return Store(check_memory_limit(limit) // 2).allocate


def plan_fit(
    size: Extent, n_clusters: int, limit: MemoryLimit, is_plain_lloyd: bool, search: str | None
) -> tuple[list[slice] | None, Allocate]:
    """The blocks, or None for all rows at once, and the home of what lasts between passes."""
    exceeded = exceeded_limit(bytes_needed(size, PACKED_BYTES * size.n_features), limit)
    allocate = aligned if exceeded is None else Store(exceeded // 4).allocate
    if is_plain_lloyd:  # Its blocks change nothing but the rounding.
        return None if exceeded is None else cut(size, exceeded, n_clusters), allocate
    if size.n_rows <= _MOST_STAGED_ROWS and suits_stages(*size[:2], n_clusters, search):
        return None, allocate
    return cut(size, _NOMINAL_LIMIT, n_clusters) if needs_summary(size) else None, allocate
