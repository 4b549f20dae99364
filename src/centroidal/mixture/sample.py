"""Rows in memory, laid out once for any number of passes and fits."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from centroidal.geometry.rows import NONE
from centroidal.mixture.expectation import MixtureRows, RowAnswers, run_pass
from centroidal.mixture.model import FULL, TIED, Mixture, starts_of_levels
from centroidal.mixture.terms import empty_terms, fill_terms, sections
from centroidal.mixture.tile import ROWS, MixtureTile, empty_tile
from centroidal.runtime.arrays import Array, read_only, round_up
from centroidal.runtime.jit import Pinned
from centroidal.runtime.threads import Team

PASS_OVERHEAD = 30_000  # cycles of Python

_NO_DOUBLES, _NO_SINGLES, _NO_LEVELS = (
    read_only(np.empty((0, 0), dtype)) for dtype in (np.float64, np.float32, np.int32)
)
_NO_ORDER, _NO_ANSWERS = read_only(np.empty(0, np.int64)), RowAnswers()
_MOST_PARTS, _MOST_SUMS = 64, 2**21  # The second is of numbers, in all parts together.
_LEAST_PART_WORK, _WORK_PER_SUM = 100_000, 100  # cycles, beside which merging costs little

_fill_terms, _run_pass = Pinned(fill_terms), Pinned(run_pass)


def _by_pattern(numbers: Array) -> tuple[Array, int]:
    """The order in which to visit the rows, and how many of them are complete."""
    patterns = np.packbits(np.isnan(numbers), axis=1)
    has_gaps = patterns.any(axis=1)
    if not len(gappy := np.flatnonzero(has_gaps)):
        return _NO_ORDER, len(numbers)
    order = np.append(np.flatnonzero(~has_gaps), gappy[np.lexsort(patterns[gappy].T)])
    return read_only(order), len(numbers) - len(gappy)


class _Workspace:
    """For passes with mixtures of one shape. The parts depend on shapes alone, and so do sums."""

    def __init__(self, sample: "Sample", mixture: Mixture) -> None:
        n_rows, n_complete = sample.n_rows, sample.rows.n_complete
        self.shape = (mixture.k, sample.n_features, sample.has_gaps)
        self.terms = empty_terms(mixture, sample.has_gaps)
        self.tiles: dict[int, MixtureTile] = {}
        self.n_sums = sections(mixture)[2] + self.terms.log_probabilities.size
        row_work = sample.pass_work(mixture.kind, mixture.k) // n_rows + 1
        n_parts = min(_MOST_PARTS, max(_MOST_SUMS // self.n_sums, 2))
        least = max(_LEAST_PART_WORK, _WORK_PER_SUM * self.n_sums) // row_work
        step = round_up(max(-(-n_rows // n_parts), least), ROWS)
        firsts = [*range(0, n_complete, step), *range(n_complete, n_rows, step)]
        self.bounds = np.array([*firsts, n_rows], np.int64)
        self.part_work = row_work * n_rows // len(firsts) + 1


class Sample:
    """Numbers, categories and weights. The arrays are not checked, and the numbers not copied.

    `numbers` are float32 or float64, with NaN for a gap. `codes` has a column of integers for each
    of `n_levels`; one that is no level of its column is a gap. Either may have no columns.
    """

    def __init__(
        self,
        numbers: Array,
        codes: Array | None = None,
        n_levels: Sequence[int] = (),
        weights: Array | None = None,
        team: Team | None = None,
        may_have_gaps: bool = True,
    ) -> None:
        self.numbers = numbers = read_only(np.ascontiguousarray(numbers))
        self.n_rows, self.n_features = map(int, numbers.shape)
        self.n_levels, self.team = tuple(n_levels), team or Team()
        self.level_starts = starts = starts_of_levels(self.n_levels)
        self.codes, levels = codes, _NO_LEVELS
        if codes is not None and self.n_levels:
            is_level = (codes >= 0) & (codes < self.n_levels)
            levels = np.where(is_level, codes + starts[:-1], starts[-1]).astype(np.int32, order="C")
        self.weights = NONE if weights is None else np.ascontiguousarray(weights, np.float64)
        order, n_complete = _by_pattern(numbers) if may_have_gaps else (_NO_ORDER, self.n_rows)
        self.has_gaps = n_complete < self.n_rows
        if numbers.dtype == np.float32:
            both = _NO_DOUBLES, numbers
        else:
            both = read_only(numbers.astype(np.float64, copy=False)), _NO_SINGLES
        self.rows = MixtureRows(
            *both, read_only(levels), read_only(self.weights), order, n_complete
        )
        self._idle: dict[tuple[int, int], _Workspace] = {}

    @classmethod
    def of_matrix(cls, matrix: Array, n_levels: Sequence[int] = (), **rest: Any) -> "Sample":
        """From one matrix, whose last columns are the codes, with NaN for a gap."""
        if not n_levels:
            return cls(matrix, **rest)
        codes = np.nan_to_num(matrix[:, -len(n_levels) :], nan=-1).astype(np.int32)
        return cls(matrix[:, : -len(n_levels)], codes, n_levels, **rest)

    @cached_property
    def mass(self) -> float:
        return float(self.weights.sum()) if self.weights.size else float(self.n_rows)

    @cached_property
    def n_counted(self) -> int:
        """Rows of positive weight."""
        return int(np.count_nonzero(self.weights)) if self.weights.size else self.n_rows

    def subset(self, chosen: Array, chances: Array | None = None) -> "Sample":
        """Some rows. If drawn with unequal `chances`, they are weighted to stand for all."""
        weights = self.weights[chosen] if self.weights.size else None
        if chances is not None:
            weights = (1 if weights is None else weights) / chances
        codes = None if self.codes is None else self.codes[chosen]
        numbers = self.numbers[chosen]
        return Sample(numbers, codes, self.n_levels, weights, self.team, self.has_gaps)

    def pass_work(self, kind: int, k: int) -> int:
        """Cycles, roughly."""
        d, n_columns, n_gappy = self.n_features, len(self.n_levels), len(self.rows.order)
        n_gappy -= self.rows.n_complete * self.has_gaps
        matrix = d + d * d // 14
        each = 10 + d + k * (3 + d // 4 + 2 * bool(n_columns)) + n_columns * (2 + k // 4)
        each += k * matrix if kind == FULL else matrix if kind == TIED else 0
        return self.n_rows * each + n_gappy * k * (200 + matrix if kind <= TIED else 40)

    def iteration_work(self, kind: int, k: int) -> int:
        """With the M step, and the Python around both."""
        d, n_matrices = self.n_features, (k, 1, 0, 0)[kind]
        factors = n_matrices * d * d * (15 + d // 16)
        return self.pass_work(kind, k) + factors + 50 * k * d + PASS_OVERHEAD

    def _pass(self, mixture: Mixture, answers: RowAnswers, is_fitting: bool) -> Array:
        key = mixture.kind, len(mixture.weights)
        space = self._idle.pop(key, None) or _Workspace(self, mixture)  # Callers may be threads.
        rows, bounds, terms, tiles = self.rows, space.bounds, space.terms, space.tiles
        may_share = _fill_terms.call(mixture, terms)
        sums = np.empty((len(bounds) - 1, space.n_sums if is_fitting else 1))

        def task(queue: Array, slot: int) -> None:
            tile = tiles.get(slot) or tiles.setdefault(slot, empty_tile(*space.shape))
            _run_pass.call(queue, rows, bounds, mixture, terms, may_share, tile, answers, sums)

        self.team.run(task, len(sums), space.part_work)
        # Starts alternate between two kinds. Other numbers of components are done with.
        self._idle = {own: idle for own, idle in self._idle.copy().items() if own[1] == key[1]}
        self._idle[key] = space
        totals: Array = sums[0] if len(sums) == 1 else sums.sum(axis=0)
        return totals

    def totals(self, mixture: Mixture, given: RowAnswers = _NO_ANSWERS) -> Array:
        """Of a pass, as `terms.sections` lays them out. The first is the log-likelihood."""
        return self._pass(mixture, given, True)

    def log_likelihood(self, mixture: Mixture) -> float:
        """The weighted sum of the rows' log densities."""
        return float(self._pass(mixture, _NO_ANSWERS, False)[0])

    def labels(self, mixture: Mixture) -> Array:
        """Each row's most probable component. Ties go to the lowest."""
        self._pass(mixture, answers := RowAnswers(np.empty(self.n_rows, np.int64)), False)
        return answers.labels

    def confidences(self, mixture: Mixture) -> Array:
        """The probability of each row's label."""
        self._pass(mixture, answers := RowAnswers(confidences=np.empty(self.n_rows)), False)
        return answers.confidences

    def log_densities(self, mixture: Mixture) -> Array:
        self._pass(mixture, answers := RowAnswers(log_densities=np.empty(self.n_rows)), False)
        return answers.log_densities

    def probabilities(self, mixture: Mixture) -> Array:
        """Of each component, for each row."""
        answers = RowAnswers(probabilities=np.empty((self.n_rows, mixture.k)))
        self._pass(mixture, answers, False)
        return answers.probabilities
