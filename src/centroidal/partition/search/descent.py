"""Local descents on one set of rows, which share their bounds and a count of the work done."""

import math
from typing import NamedTuple

from centroidal.geometry.assign.second_nearest import RivalFinder
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.lloyd import Rules, lloyd
from centroidal.runtime.arrays import Array
from centroidal.sources.hartigan import TransferSource
from centroidal.sources.memory import MemorySource
from centroidal.sources.source import representable

# One row pulls its mean enough to matter where a cluster has fewer rows than this.
_FEW_ROWS = 48
_LEAST_GAIN = 2e-5
_PATIENCE = 4


class Solution(NamedTuple):
    centers: Array
    cost: float


class Descent:
    def __init__(self, source: MemorySource, rules: Rules) -> None:
        self.source, self.finder = source, RivalFinder(source.assigner)
        self.packing: Packing = source.assigner.packing
        k = source.assigner.n_centers
        self.full_pass_work = self.packing.n_tiles * self.packing.scoring_work(k)
        if not source.keeps_sums:
            rows = self.packing.rows
            self.full_pass_work += (
                rows.n_rows * (rows.fitting_work + rows.cost_work) + 12 * k * rows.n_features
            )
        self.max_iter = rules.max_iter
        self._rules = rules._replace(observe=None)
        # Hartigan's rule is about plain means of fixed rows.
        plain = self.packing.rows.is_plain and not source.trim
        self._transfers = TransferSource(source, self.finder) if plain else source
        self._small_clusters = self.packing.n_rows < _FEW_ROWS * k

    def descend(self, centers: Array, to_beat: float = math.inf) -> Solution:
        """Go downhill while it is worth it, and give up early on beating `to_beat`."""
        source = self._transfers if self._small_clusters else self.source
        rules = self._rules._replace(
            tol=0, to_beat=to_beat, least_gain=_LEAST_GAIN, patience=_PATIENCE
        )
        run = lloyd(source, representable(centers, source), rules)
        return Solution(run.centers, run.totals.cost)

    def polish(self, centers: Array, least_gain: float) -> Solution:
        """Go downhill with single-row moves, until a pass gains less than this share."""
        run = lloyd(self._transfers, centers, self._rules._replace(tol=0, least_gain=least_gain))
        return Solution(run.centers, run.totals.cost)
