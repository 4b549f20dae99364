"""A fitted model's answers about rows: at once, a block at a time, or lazily on Dask.

The function that answers is given the rows, and the number of the first if they are only a block.
A large matrix of narrow rows comes widened in small blocks, or with `narrow` as a `Narrow`.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from centroidal.geometry.widening import widen
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import MemoryLimit, check_memory_limit
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.threads import Team
from centroidal.sources import plan
from centroidal.sources.block import Answer
from centroidal.sources.matrices import (
    as_weights,
    extent_of,
    float_type,
    is_dask,
    is_matrix,
    stays_narrow,
)

_WIDENING_LIMIT = 2**26


def _spans(X: Any, limit: MemoryLimit, per_row: int = 0) -> list[slice]:
    """The blocks to read, if all rows at once would exceed the limit."""
    size = extent_of(X, stays_narrow(X)) if is_matrix(X) else None
    needed = plan.bytes_needed(size, per_row) if size else 0
    if (exceeded := plan.exceeded_limit(needed, limit)) is None or size is None:
        return []
    return plan.cut(size, exceeded, per_row=per_row)


def _blocks(
    X: Any, spans: list[slice], limit: MemoryLimit, narrow: bool
) -> Iterator[tuple[slice, Any]]:
    for span in spans or [slice(0, X.shape[0])]:
        if not stays_narrow(X):
            yield span, X[span]
        elif narrow:
            yield span, Narrow.of(X[span])
        else:
            values = Narrow.of(X[span])
            parts = plan.cut(
                extent_of(values.stored), min(check_memory_limit(limit), _WIDENING_LIMIT)
            )
            buffer = np.empty((parts[0].stop, X.shape[1]))
            for part in parts:
                rows = widen(values, part.start, buffer[: part.stop - part.start], Team(1))
                yield slice(span.start + part.start, span.start + part.stop), rows


def answer_by_row(
    answer: Callable[[Any, int | None], Array],
    X: Any,
    tail: tuple[int, ...],
    dtype: DTypeLike | None,
    limit: MemoryLimit,
    sizes: tuple[int, ...] | None = None,
    narrow: bool = False,
) -> Any:
    """An answer of shape `tail` for each row: lazy for Dask, and in a file if it is large."""
    if is_dask(X):
        from centroidal.sources.partitions import map_rows

        return map_rows(answer, X, tail, dtype or float_type(X.dtype), sizes)
    if not (spans := _spans(X, limit, 8 * sum(tail))) and (narrow or not stays_narrow(X)):
        return answer(Narrow.of(X[:]) if narrow else X, None)
    answers = plan.within_half(limit)((X.shape[0], *tail), dtype or float_type(X.dtype))
    for span, rows in _blocks(X, spans, limit, narrow):
        answers[span] = answer(rows, span.start)
    return answers


def answer_by_block(
    answer: Callable[[Any, Any, int | None], Answer],
    X: Any,
    sample_weight: Any,
    limit: MemoryLimit,
    narrow: bool = False,
) -> list[Answer]:
    """One answer for each block of weighted rows."""
    if is_dask(X):
        from centroidal.sources.partitions import answer_by_partition

        return answer_by_partition(answer, X, sample_weight)
    if not (spans := _spans(X, limit)) and (narrow or not stays_narrow(X)):
        return [answer(Narrow.of(X[:]) if narrow else X, sample_weight, None)]
    weights = as_weights(sample_weight, X.shape[0])
    return [
        answer(rows, None if weights is None else weights[span], span.start)
        for span, rows in _blocks(X, spans, limit, narrow)
    ]
