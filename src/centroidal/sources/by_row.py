"""A fitted model's answers about rows: at once, a block at a time, or lazily on Dask.

The function that answers is given the rows, and the number of the first if they are only a block.
"""

from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import MemoryLimit
from centroidal.sources import plan
from centroidal.sources.block import Answer
from centroidal.sources.matrices import as_weights, extent_of, float_type, is_dask, is_matrix


def _spans(X: Any, limit: MemoryLimit, per_row: int = 0) -> list[slice]:
    """The blocks to work in, if all rows at once would exceed the limit."""
    size = extent_of(X) if is_matrix(X) else None
    needed = plan.bytes_needed(size, per_row) if size else 0
    if (exceeded := plan.exceeded_limit(needed, limit)) is None or size is None:
        return []
    return plan.cut(size, exceeded, per_row=per_row)


def answer_by_row(
    answer: Callable[[Any, int | None], Array],
    X: Any,
    tail: tuple[int, ...],
    dtype: DTypeLike | None,
    limit: MemoryLimit,
    sizes: tuple[int, ...] | None = None,
) -> Any:
    """An answer of shape `tail` for each row: lazy for Dask, and in a file if it is large."""
    if is_dask(X):
        from centroidal.sources.partitions import map_rows

        return map_rows(answer, X, tail, dtype or float_type(X.dtype), sizes)
    if not (spans := _spans(X, limit, 8 * sum(tail))):
        return answer(X, None)
    answers = plan.within_half(limit)((X.shape[0], *tail), dtype or float_type(X.dtype))
    for span in spans:
        answers[span] = answer(X[span], span.start)
    return answers


def answer_by_block(
    answer: Callable[[Any, Any, int | None], Answer], X: Any, sample_weight: Any, limit: MemoryLimit
) -> list[Answer]:
    """One answer for each block of weighted rows."""
    if is_dask(X):
        from centroidal.sources.partitions import answer_by_partition

        return answer_by_partition(answer, X, sample_weight)
    if not (spans := _spans(X, limit)):
        return [answer(X, sample_weight, None)]
    weights = as_weights(sample_weight, X.shape[0])
    return [
        answer(X[span], None if weights is None else weights[span], span.start) for span in spans
    ]
