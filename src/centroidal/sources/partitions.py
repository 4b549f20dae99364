"""Dask arrays and data frames as matrices, and lazy results on them. No client is needed."""

import functools
import math
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from centroidal.runtime.arrays import Array
from centroidal.sources.matrices import as_weights, float_type, is_dask
from centroidal.sources.store import Store

Sizes = tuple[int, ...]


def _frame_as_array(frame: Any, name: str) -> Any:
    kinds = frame.dtypes.items() if frame.ndim == 2 else [(frame.name, frame.dtype)]
    singles = []
    for column, dtype in kinds:
        if dtype.kind not in "biuf":
            raise ValueError(f"{name} must hold real numbers only: column {column!r} is {dtype}.")
        singles.append(dtype.kind == "f" and dtype.itemsize == 4)
    return frame.astype(np.float32 if all(singles) else np.float64).to_dask_array()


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


def parts_of(array: Any) -> list[Any]:
    return list(array.to_delayed().ravel())


def weight_parts(sample_weight: Any, sizes: Sizes) -> list[Any]:
    """The weights of each partition, delayed. None for one without weights or without rows."""
    n_rows, chunks = sum(sizes), (tuple(size for size in sizes if size),)
    if sample_weight is None:
        return [None] * len(sizes)
    if is_dask(sample_weight):
        weights = with_sizes(_as_array(sample_weight, "sample_weight"))
        if weights.shape != (n_rows,):
            raise ValueError(f"sample_weight has shape {weights.shape}, expected ({n_rows},).")
        weights = weights.rechunk(chunks)
    else:
        weights = da.from_array(as_weights(sample_weight, n_rows), chunks, name=False)
    parts = iter(parts_of(weights))
    return [next(parts) if size else None for size in sizes]


def stored(X: Any, limit: int) -> tuple[Array, Sizes]:
    """The rows in one array, which is in a file if they exceed a quarter of the limit."""
    X = with_sizes(X)
    rows = Store(limit // 4).allocate(X.shape, float_type(X.dtype))
    da.store(X, rows, lock=False, scheduler="threads")
    return rows, X.chunks[0]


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


def map_rows(
    function: Callable[[Array, int], Array],
    X: Any,
    tail: tuple[int, ...],
    dtype: DTypeLike,
    sizes: Sizes | None = None,
) -> Any:
    """`function(rows, number of the first)` over the partitions, as a lazy array."""
    empty = np.empty((0, *tail), dtype)
    return X.map_blocks(
        functools.partial(_on_partition, function, empty),
        chunks=(sizes or X.chunks[0], *((width,) for width in tail)),
        drop_axis=() if tail else 1,
        meta=empty,
        token="centroidal",
    )


def sum_rows(
    function: Callable[[Array, Array | None, int], float], X: Any, sample_weight: Any
) -> float:
    """`function(rows, weights, number of the first)`, summed over the partitions."""
    X = with_sizes(X)
    sizes, task = X.chunks[0], dask.delayed(function, name="centroidal-sum")
    firsts = np.cumsum((0, *sizes)).tolist()
    parts = zip(parts_of(X), weight_parts(sample_weight, sizes), firsts, sizes, strict=False)
    return math.fsum(dask.compute(*(task(*part) for *part, size in parts if size)))
