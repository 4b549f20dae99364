"""What a mixture can say about other rows, wherever those are."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from centroidal.geometry.checking import EUCLIDEAN
from centroidal.geometry.values import check_weights
from centroidal.mixture.blocks import as_sample
from centroidal.mixture.model import Mixture
from centroidal.mixture.sample import Sample
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.threads import Team
from centroidal.sources.block import check_block
from centroidal.sources.by_row import answer_by_block, answer_by_row
from centroidal.sources.matrices import is_dask

Question = Callable[[Sample, Mixture], Array]  # such as `Sample.labels`


class Predictor(NamedTuple):
    """The last columns of X are the codes of the mixture's categories, if it has any."""

    mixture: Mixture
    n_threads: int | None = None
    memory_limit: MemoryLimit = None

    def _team_for(self, X: Any) -> Team:
        """Dask runs a task on each of its threads, so by default a task takes one."""
        return Team(self.n_threads or (1 if is_dask(X) else None))

    def _sample(
        self, team: Team, values: Array, weights: Array | None, first: int | None
    ) -> Sample:
        if first is None:
            values = values[:]  # A Parquet file is read by slicing it.
            weights = None if weights is None else check_weights(weights, len(values))
        rows = check_block(values, weights, first or 0, team, EUCLIDEAN, allows_gaps=True)
        starts = self.mixture.level_starts
        return as_sample(rows, tuple((starts[1:] - starts[:-1]).tolist()), team)

    def _answer(self, question: Question, team: Team, values: Array, first: int | None) -> Array:
        return question(self._sample(team, values, None, first), self.mixture)

    def _sums(self, team: Team, values: Array, weights: Array | None, first: int | None) -> Array:
        sample = self._sample(team, values, weights, first)
        return np.array([sample.log_likelihood(self.mixture), sample.mass])

    def ask(self, question: Question, X: Any, tail: tuple[int, ...], dtype: DTypeLike) -> Array:
        answer = functools.partial(self._answer, question, self._team_for(X))
        answers: Array = answer_by_row(answer, X, tail, dtype, self.memory_limit)
        return answers

    def log_likelihood(self, X: Any, sample_weight: Any = None) -> tuple[float, float]:
        """The weighted sum of the rows' log densities, and the sum of the weights."""
        sums = functools.partial(self._sums, self._team_for(X))
        parts = answer_by_block(sums, X, sample_weight, self.memory_limit)
        likelihood, mass = map(math.fsum, zip(*parts, strict=True))
        if not mass:
            check_weights(0, 1)  # It names the fault.
        return likelihood, mass
