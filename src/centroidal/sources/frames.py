"""Keeping the rows of a Dask frame, their weights and their labels together.

Dask plans each conversion of a frame to an array on its own. A shuffle (in a merge or a groupby)
then runs again and leaves the rows in another order, and fewer columns of Parquet come in other
partitions. So what must match row by row is written as one expression on the frame.
"""

import re
from collections.abc import Callable
from typing import Any, Self

import dask.array as da
import numpy as np
from dask.utils import key_split

from centroidal.runtime.arrays import Array
from centroidal.sources.matrices import is_dask


class FrameRows(da.Array):  # type: ignore[misc]
    """The values of a frame or a Series, which they remember."""

    frame: Any

    @classmethod
    def of(cls, array: Any, frame: Any) -> Self:
        rows = cls(array.dask, array.name, array.chunks, meta=array)
        rows.frame = frame
        return rows


class FrameLabels(da.Array):  # type: ignore[misc]
    """The labels of a frame's rows. `assign` calls them, and so gets a column in its own plan."""

    _frame: Any
    _label: Callable[[Any], Array]

    @classmethod
    def of(cls, array: Any, frame: Any, label: Callable[[Any], Array]) -> Self:
        """`label` gives the labels of a partition of `frame`."""
        labels = cls(array.dask, array.name, array.chunks, meta=array)
        labels._frame, labels._label = frame, label
        return labels

    def __call__(self, target: Any) -> Any:
        if not is_dask(target):
            return self.compute()
        import dask.dataframe as dd

        frame, columns, meta = self._frame, list(self._frame.columns), ("label", self.dtype)
        if set(columns) <= set(target.columns) and _is_same(target[columns], frame):
            return target[columns].map_partitions(_column, self._label, meta=meta)
        if _in_step(target, frame):
            column = frame.map_partitions(_column, self._label, meta=meta)
            return column.map_partitions(_for_rows, target.index, meta=meta)
        advice = "Assign predict(frame[columns])"
        check_same_order(self, target.optimize(), "frame to label", advice)
        if self.npartitions != target.npartitions:
            raise ValueError(f"X and the frame to label have different partitions. {advice}.")
        return dd.from_dask_array(self, index=target.index)


def _column(part: Any, label: Callable[[Any], Array]) -> Any:
    return part[[]].assign(label=label(part))["label"]


def _for_rows(column: Any, index: Any) -> Any:
    """Either frame may have lost rows to a filter, and pandas would fill an empty one again."""
    return column if column.index.equals(index) else column.reindex(index, fill_value=-1)


def _is_same(first: Any, second: Any) -> bool:
    return bool(first.simplify()._name == second.simplify()._name)


def _inputs(frame: Any) -> set[str]:
    return {step._name for step in frame.expr.walk() if not step.dependencies()}


def _in_step(first: Any, second: Any) -> bool:
    """Whether the two are made, partition by partition, from one frame."""
    from dask.dataframe.dask_expr._expr import are_co_aligned

    # Dask counts two reads of one file as aligned, but partitions each by its own columns.
    return bool(are_co_aligned(first.expr, second.expr) and _inputs(first) & _inputs(second))


def _side_by_side(part: Any, weights: Any) -> Array:
    if len(weights) != len(part):
        raise ValueError(
            f"sample_weight has {len(weights):,} rows in a partition where X has {len(part):,}."
        )
    return np.column_stack([each.astype(np.float64).to_numpy() for each in (part, weights)])


def joined(X: Any, weights: Any) -> tuple[FrameRows, Any] | None:
    """Both as columns of one array, if they come from one frame."""
    if not (isinstance(X, FrameRows) and isinstance(weights, FrameRows)):
        return None
    if not _in_step(X.frame, weights.frame):
        return None
    both = X.frame.map_partitions(
        _side_by_side, weights.frame, meta=np.empty((0, X.shape[1] + 1)), enforce_metadata=False
    )
    return FrameRows.of(both[:, :-1].astype(X.dtype), X.frame), both[:, -1]


def _shuffles(collection: Any) -> set[object]:
    """By their tasks. One on disk or between workers has a barrier, which waits for all input."""
    keys = collection.__dask_graph__() if is_dask(collection) else ()
    return {key for key in keys if re.search("barrier|shuffle", key_split(key))}


def check_same_order(X: Any, other: Any, name: str, advice: str) -> None:
    """For collections that can only be matched by position."""
    if _shuffles(X) != _shuffles(other):
        raise ValueError(
            f"X and the {name} do not share their shuffle (a merge, a groupby or a sort), so their "
            f"rows may come in different orders. {advice}, or persist the whole frame first."
        )
