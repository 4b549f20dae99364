"""Rows on this machine, visited a block at a time."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from centroidal.geometry.checking import Metric
from centroidal.geometry.screen.tiles import TILE
from centroidal.runtime.arrays import Allocate, Array, round_up
from centroidal.runtime.threads import Team
from centroidal.sources.block import Answer, Block, Step, Survey
from centroidal.sources.matrices import ROW_OVERHEAD, Matrix, float_type, is_usable, row_bytes
from centroidal.sources.memory import MemorySource
from centroidal.sources.store import Store

# A quarter of the limit is for the block at hand, a quarter for what lasts between passes, and
# half for the work on the summary and, once that is gone, the labels.
_MOST_BLOCK_BYTES = 2**28
_LEAST_BLOCK_ROWS = 1024
_LEAST_ROWS_PER_CLUSTER = 4  # A block keeps a few copies of the centres.


def cut(X: Matrix, limit: int, n_clusters: int, per_row: int = 0) -> list[slice]:
    """Equal blocks, each of which can be worked on in a quarter of the limit."""
    most = min(limit // 4, _MOST_BLOCK_BYTES) // (row_bytes(X) + ROW_OVERHEAD + per_row)
    most, n_rows = max(most, _LEAST_BLOCK_ROWS, _LEAST_ROWS_PER_CLUSTER * n_clusters), X.shape[0]
    step = round_up(-(-n_rows // -(-n_rows // most)), TILE)
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


class Stream:
    def __init__(
        self,
        X: Array,
        weights: Array | None,
        metric: Metric,
        team: Team,
        spans: list[slice],
        allocate: Allocate,
        limit: int,
    ) -> None:
        self.metric, self.allocate, self._spans, self._limit = metric, allocate, spans, limit
        # Rows that kernels cannot read in place are converted into one buffer, on each visit.
        shape = (spans[0].stop, X.shape[1])
        self._X, self._buffer = X, None if is_usable(X) else allocate(shape, float_type(X.dtype))
        self._blocks: list[Block] = []
        surveys = []
        for span in self._spans:
            some = None if weights is None else weights[span]
            block = Block(self._load(span), some, span.start, metric, team, allocate)
            self._blocks.append(block)
            surveys.append(block.survey())
        self.survey = functools.reduce(Survey.plus, surveys)
        self.stand_in = self.survey.checked_stand_in(metric)

    def _load(self, span: slice) -> Array:
        if self._buffer is None:
            return np.asarray(self._X[span])
        values = self._buffer[: span.stop - span.start]
        values[...] = self._X[span]
        return values

    def _visit(self) -> Iterator[Block]:
        for span, block in zip(self._spans, self._blocks, strict=True):
            self._load(span)
            yield block

    def share(self, step: Step) -> Step:
        return step

    def fold(
        self,
        function: Callable[..., Answer],
        merge: Callable[[Answer, Answer], Answer],
        *shared: Any,
    ) -> Answer:
        return functools.reduce(merge, (function(block, *shared) for block in self._visit()))

    def labels(self, step: Step) -> Array:
        """In a file of their own, if they exceed half the limit."""
        labels = Store(self._limit // 2).allocate((self.survey.n_rows,), np.int32)
        for span, block in zip(self._spans, self._visit(), strict=True):
            labels[span] = block.ask(MemorySource.public_labels, step)
        return labels

    def close(self) -> None:
        del self._blocks, self._X, self._buffer, self.allocate
