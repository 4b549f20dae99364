"""Dask arrays and data frames as matrices, and lazy results on them. No client is needed."""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from centroidal.geometry.values import as_floats, refuse_masked
from centroidal.runtime.arrays import Allocate, Array
from centroidal.sources.frames import FrameLabels, FrameRows, check_same_order, joined
from centroidal.sources.matrices import as_weights, float_type, is_dask
from centroidal.sources.plan import within_half

Sizes = tuple[int, ...]


def _frame_as_array(frame: Any, name: str) -> Any:
    kinds = frame.dtypes.items() if frame.ndim == 2 else [(frame.name, frame.dtype)]
    singles = []
    for column, dtype in kinds:
        if dtype.kind not in "biuf":
            raise ValueError(f"{name} must hold real numbers only: column {column!r} is {dtype}.")
        singles.append(dtype.kind == "f" and dtype.itemsize == 4)
    return FrameRows.of(
        frame.astype(np.float32 if all(singles) else np.float64).to_dask_array(), frame
    )


def _as_array(data: Any, name: str) -> Any:
    array = _frame_as_array(data, name) if hasattr(data, "to_dask_array") else data
    if not isinstance(array, da.Array):
        raise TypeError(f"{name} must be a Dask array or DataFrame; got {type(data).__name__}.")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers only: its dtype is {array.dtype}.")
    return array


def with_sizes(array: Any) -> Any:
    """With known chunk sizes, which takes a pass if they are not. The given array is unchanged."""
    return array.copy().compute_chunk_sizes() if math.isnan(array.size) else array


def as_partitions(X: Any) -> Any:
    """A Dask array whose chunks are whole rows."""
    X = _as_array(X, "X")
    if X.ndim != 2 or X.shape[1] == 0:
        raise ValueError(f"X must be a 2D array of rows by features, but its shape is {X.shape}.")
    X = with_sizes(X) if math.isnan(X.shape[1]) else X
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _unmasked_weights(weights: Array) -> Array:
    refuse_masked(weights, "sample_weight")
    return np.asarray(weights)


def with_weights(X: Any, sample_weight: Any) -> tuple[Any, Any]:
    """The partitions and their weights, whose rows agree as long as they are computed together."""
    if not is_dask(sample_weight):
        if np.ndim(sample_weight):
            check_same_order(X, sample_weight, "sample_weight", "Pass a Series of the same frame")
        return X, sample_weight
    weights = _as_array(sample_weight, "sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"sample_weight has shape {weights.shape}, expected one for each row.")
    if both := joined(X, weights):
        return both
    check_same_order(X, weights, "sample_weight", "Pass a DataFrame and a Series from one frame")
    return X, weights.map_blocks(_unmasked_weights, meta=np.empty(0, weights.dtype))


def parts_of(array: Any, fused: bool = True) -> list[Any]:
    """Fusing would give each of two arrays its own copy of the tasks that they share."""
    return list(array.to_delayed(optimize_graph=fused).ravel())


def weight_parts(sample_weight: Any, sizes: Sizes) -> list[Any]:
    """The weights of each partition, delayed. None for one without weights or without rows."""
    n_rows, chunks = sum(sizes), (tuple(size for size in sizes if size),)
    if sample_weight is None:
        return [None] * len(sizes)
    if is_dask(sample_weight):
        weights = with_sizes(sample_weight)
        if weights.shape != (n_rows,):
            raise ValueError(f"sample_weight has shape {weights.shape}, expected ({n_rows},).")
        weights = weights.rechunk(chunks)
    else:
        weights = da.from_array(as_weights(sample_weight, n_rows), chunks, name=False)
    parts = iter(parts_of(weights, fused=False))
    return [next(parts) if size else None for size in sizes]


class _Collector:
    """Takes the chunks of a Dask array as they come, and gives them as one array."""

    def __init__(self, array: Any, name: str, allocate: Allocate, lock: threading.Lock) -> None:
        self._name, self._allocator, self._lock = name, allocate, lock
        self._tail, self._dtype = array.shape[1:], float_type(array.dtype)
        self._whole: Array | None = None
        self._parts: dict[int, Array] = {}
        if not math.isnan(array.size):  # Then each chunk can go straight to its place.
            self._whole = self._allocate(len(array))
            self._parts = dict(enumerate(np.split(self._whole, np.cumsum(array.chunks[0])[:-1])))

    def _allocate(self, n_rows: int) -> Array:
        with self._lock:
            return self._allocator((n_rows, *self._tail), self._dtype)

    def take(self, chunk: Any, number: int) -> int:
        values = as_floats(chunk, self._name)
        if self._whole is None:
            self._parts[number] = self._allocate(len(values))
        self._parts[number][...] = values
        return len(values)

    def whole(self) -> Array:
        if self._whole is None:
            parts = [self._parts.pop(number) for number in range(len(self._parts))]
            self._whole = np.concatenate(parts, out=self._allocate(sum(map(len, parts))))
        return self._whole


def stored(X: Any, weights: Any, limit: int) -> tuple[Array, Any, Sizes]:
    """The rows and their weights, from one computation. Past half the limit they are in a file."""
    allocate, lock = within_half(limit), threading.Lock()
    arrays = {"X": X, "sample_weight": weights} if is_dask(weights) else {"X": X}
    collectors = [_Collector(array, name, allocate, lock) for name, array in arrays.items()]
    tasks = [
        [
            dask.delayed(collector.take)(part, at)
            for at, part in enumerate(parts_of(array, len(arrays) == 1))
        ]
        for collector, array in zip(collectors, arrays.values(), strict=True)
    ]
    sizes = dask.compute(*tasks, scheduler="threads")[0]
    if not sum(sizes):
        raise ValueError("X has no rows.")
    return (
        collectors[0].whole(),
        collectors[1].whole() if is_dask(weights) else weights,
        tuple(sizes),
    )


def _on_partition(
    function: Callable[[Array, int], Array], empty: Array, values: Array, block_info: Any = None
) -> Array:
    if not len(values):
        return empty
    first, number = block_info[0]["array-location"][0][0], block_info[0]["chunk-location"][0]
    if not math.isnan(first):
        return function(values, int(first))
    try:
        return function(values, 0)
    except ValueError as error:  # How many rows come before is not known.
        raise ValueError(f"In partition {number}: {error}") from None


def _on_frame(
    function: Callable[[Array, int], Array], empty: Array, dtype: DTypeLike, part: Any
) -> Array:
    try:
        return function(part.astype(dtype).to_numpy(), 0) if len(part) else empty
    except ValueError as error:
        raise ValueError(f"In the partition with index {part.index[0]!r}: {error}") from None


def map_rows(
    function: Callable[[Array, int], Array],
    X: Any,
    tail: tuple[int, ...],
    dtype: DTypeLike,
    sizes: Sizes | None = None,
) -> Any:
    """`function(rows, number of the first)` over the partitions, as a lazy array."""
    empty = np.empty((0, *tail), dtype)
    answers = X.map_blocks(
        functools.partial(_on_partition, function, empty),
        chunks=(sizes or X.chunks[0], *((width,) for width in tail)),
        drop_axis=() if tail else 1,
        meta=empty,
        token="centroidal",
    )
    if tail or not isinstance(X, FrameRows):
        return answers
    return FrameLabels.of(answers, X.frame, functools.partial(_on_frame, function, empty, X.dtype))


def answer_by_partition(
    function: Callable[[Array, Array | None, int], Any], X: Any, sample_weight: Any
) -> list[Any]:
    """`function(rows, weights, number of the first)` for each partition that has rows."""
    X, weights = with_weights(X, sample_weight)
    X = with_sizes(X)
    sizes, task = X.chunks[0], dask.delayed(function, name="centroidal-sum")
    firsts = np.cumsum((0, *sizes)).tolist()
    rows = parts_of(X, fused=not is_dask(weights))
    parts = zip(rows, weight_parts(weights, sizes), firsts, sizes, strict=False)
    return list(dask.compute(*(task(*part) for *part, size in parts if size)))
