"""Rows on this machine, visited a block at a time."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from centroidal.geometry.checking import Metric
from centroidal.runtime.arrays import Allocate, Array
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.threads import Team
from centroidal.sources.block import Answer, PassCenters, RowBlock, RowSurvey
from centroidal.sources.matrices import is_usable, kernel_type
from centroidal.sources.plan import within_half


class StreamedBlocks:
    def __init__(
        self,
        X: Array,
        weights: Array | None,
        metric: Metric,
        team: Team,
        spans: list[slice],
        allocate: Allocate,
        limit: MemoryLimit,
        allows_gaps: bool = False,
        narrow: bool = False,
    ) -> None:
        self.metric, self.allocate, self._spans = metric, allocate, spans
        self._allocate_labels = within_half(limit)
        # Rows that kernels cannot read in place are converted into one buffer, on each visit.
        shape = (spans[0].stop, X.shape[1])
        self._X, self._buffer = (
            X,
            None if is_usable(X, narrow) else allocate(shape, kernel_type(X, narrow)),
        )
        self._blocks: list[RowBlock] = []
        surveys = []
        for span in spans:
            some = None if weights is None else weights[span]
            values = Narrow.of(self._load(span)) if narrow else self._load(span)
            block = RowBlock(values, some, span.start, metric, team, allows_gaps, allocate)
            self._blocks.append(block)
            surveys.append(block.survey())
        self.survey = functools.reduce(RowSurvey.plus, surveys)
        self.stand_in = self.survey.checked_stand_in(metric)

    def _load(self, span: slice) -> Array:
        if self._buffer is None:
            return np.asarray(self._X[span])
        values = self._buffer[: span.stop - span.start]
        values[...] = self._X[span]
        return values

    def _visit(self) -> Iterator[RowBlock]:
        for span, block in zip(self._spans, self._blocks, strict=True):
            self._load(span)
            yield block

    def share(self, step: Any) -> Any:
        return step

    def fold(
        self,
        function: Callable[..., Answer],
        merge: Callable[[Answer, Answer], Answer],
        *shared: Any,
    ) -> Answer:
        return functools.reduce(merge, (function(block, *shared) for block in self._visit()))

    def labels(self, step: PassCenters) -> Array:
        labels = self._allocate_labels((self.survey.n_rows,), np.int32)
        for span, block in zip(self._spans, self._visit(), strict=True):
            with block.after(step) as source:
                labels[span] = source.public_labels()
        return labels

    def close(self) -> None:
        del self._blocks, self._X, self._buffer, self.allocate, self._allocate_labels
