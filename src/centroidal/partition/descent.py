"""Local descents on one set of rows, which share their bounds and a count of the work done."""

import math
from functools import cached_property
from typing import NamedTuple

from centroidal.geometry.assign.second_nearest import SecondNearestFinder
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.lloyd import LloydRules, Observe, Run, lloyd
from centroidal.runtime.arrays import Array
from centroidal.sources.hartigan import HartiganSource
from centroidal.sources.memory import MemorySource
from centroidal.sources.source import Source

# One row pulls its mean enough to matter where a cluster has fewer rows than this.
_FEW_ROWS = 48
_LEAST_GAIN = 2e-5
_USUAL_RULES = LloydRules()


class Solution(NamedTuple):
    centers: Array
    cost: float


class Descent:
    """Runs of the Lloyd loop with k centres, on rows in memory. A packing serves one at a time."""

    def __init__(
        self, packing: Packing, k: int, trim: float = 0.0, rules: LloydRules = _USUAL_RULES
    ) -> None:
        self.packing, self.k, self.rules = packing, k, rules
        self.source = MemorySource(packing, k, trim)
        self.deadline = math.inf  # Single-row moves end when the packing's work reaches it.

    @cached_property
    def finder(self) -> SecondNearestFinder:
        return SecondNearestFinder(self.source.assigner)

    def _with_moves(self, most_rows: int) -> Source:
        """Hartigan's rule is about plain means of fixed rows, and at most so many in a cluster."""
        packing = self.packing
        if packing.rows.is_plain and not self.source.trim and packing.n_rows < most_rows * self.k:
            return HartiganSource(self.source, self.finder, self.deadline)
        return self.source

    def run(self, start: Array, observe: Observe | None = None) -> Run:
        """Plain Lloyd."""
        return lloyd(self.source, start, self.rules, observe)

    def descend(self, start: Array, to_beat: float | None = None) -> Solution:
        """Go downhill while it is worth it, and give up early on beating `to_beat`."""
        rules = self.rules._replace(tol=0, least_gain=_LEAST_GAIN, to_beat=to_beat)
        run = lloyd(self._with_moves(_FEW_ROWS), start, rules)
        return Solution(run.centers, run.totals.cost)

    def polish(self, start: Array, least_gain: float) -> Array:
        """Go downhill with single-row moves, until a pass gains less than this share."""
        rules = self.rules._replace(tol=0, least_gain=least_gain)
        # The more features, the more of a mean is its own rows' noise.
        most_rows = _FEW_ROWS * self.packing.n_features if least_gain else self.packing.n_rows
        return lloyd(self._with_moves(most_rows), start, rules).centers
