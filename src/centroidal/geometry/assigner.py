"""Nearest centres for one set of rows, pass after pass."""

import numpy as np

from centroidal.geometry.distances import row_costs
from centroidal.geometry.grouping import sort_rows
from centroidal.geometry.nearest import Labelling, assign_spans
from centroidal.geometry.packing import Packing
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen import Scratches
from centroidal.geometry.tiles import LINE, TILE
from centroidal.runtime.arrays import Array, round_up
from centroidal.runtime.jit import kernel
from centroidal.runtime.threads import Team

_GAP_BYTES_PER_ROW = 16
_PROBED_SPANS = 2
_READING_WORK = 56  # cycles for one word of a tile's rows to come from memory
_BLOCK_BYTES = 2**24  # One-off labelling packs this much at a time, to stay within the cache.


@kernel
def _unshuffle(labels: Array, order: Array, by_row: Array) -> None:
    for position in range(by_row.size):
        by_row[order[position]] = labels[position]


class Assigner:
    """Remembers what each pass learnt, so that the next can skip most distances."""

    def __init__(self, packing: Packing, n_centers: int) -> None:
        self.packing, self.n_centers = packing, n_centers
        self._has_new_rows = False
        self.screened = self.measured = 0  # distance counters, over all passes
        n_tiles, width = len(packing.tiles.words), round_up(n_centers, LINE)
        spare = _GAP_BYTES_PER_ROW + packing.saved_bytes // 4
        span = -(-4 * width // (spare * TILE))
        self.state = Labelling(
            packing.keep(np.zeros(n_tiles * TILE, np.int32)),
            packing.keep(np.empty(n_tiles * TILE, np.int32)),
            packing.keep(np.empty(n_tiles, np.int64)),
            packing.keep(np.empty(n_tiles, np.int64)),
            packing.allocate((-(-n_tiles // span), width), np.float32),
            span,
        )
        self.state.gaps[:, n_centers:] = np.inf
        self._scratch = Scratches(packing.rows, n_centers, n_centers)
        self._work = span * packing.scoring_work(n_centers)
        self.regrouping_work = n_tiles * (packing.repacking_work() + self._work // span)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.packed = self.packing.empty_centers(self.n_centers)
        self._forget_gaps()
        self._last_pass = (0, 0)

    def _forget_gaps(self) -> None:
        self.state.gaps[:, : self.n_centers] = -np.inf
        self.state.doubted.fill(0)

    def _scoring_work(self, screened: int) -> float:
        return screened / (TILE * self.n_centers * self.state.span) * self._work

    def _assign_spans(self, queue: Array, slot: int) -> tuple[int, int]:
        rows, frame, tiles = self.packing.rows, self.packing.frame, self.packing.tiles
        return assign_spans(queue, rows, frame, tiles, self.packed, self.state, self._scratch[slot])

    def _run(self, centers: Array, n_spans: int) -> tuple[int, int]:
        self.packing.pack_centers(centers, self.packed)
        if self._has_new_rows:
            self.packed.drift[: self.n_centers], self._has_new_rows = np.inf, False
        screened = measured = 0
        for counts in self.packing.team.run(self._assign_spans, n_spans, self._work):
            screened += counts[0]
            measured += counts[1]
        self.screened += screened
        self.measured += measured
        self.packing.work += (
            self._scoring_work(screened)
            + measured * self.packing.rows.cost_work
            + len(self.state.moved) * (60 + self.n_centers // 2)
        )
        return screened, measured

    def assign(self, centers: Array) -> None:
        """Label every row. `centers` are float64, and within the packing's reach."""
        n_spans = len(self.state.gaps)
        if self.packing.in_bytes:
            if self.screened == 0 and n_spans > 8 * _PROBED_SPANS:
                # A whole pass on a blunt screen would be slow, so try a few rows first.
                probed = _PROBED_SPANS * self.state.span * TILE
                self.packing.widen_if_blunt(probed, *self._run(centers, _PROBED_SPANS))
                self._start_afresh()
            elif self.packing.widen_if_blunt(self.packing.n_rows, *self._last_pass):
                self._start_afresh()
        self._last_pass = self._run(centers, n_spans)

    def rest(self) -> None:
        """Give back the threads' working space until the next pass."""
        self._scratch.clear()

    def avoidable_work(self) -> float:
        """Cycles of the last pass beyond those of merely reading the tiles."""
        n_tiles, depth, _ = self.packing.tiles.words.shape
        scoring = self._scoring_work(self._last_pass[0])
        return float(max(scoring - n_tiles * depth * _READING_WORK, scoring / 5))

    def regroup(self) -> None:
        """Put rows of one cluster into the same tiles, which can then skip the same centres."""
        labels, first = self.state.labels, 0
        for label, end in enumerate(sort_rows(self.packing, labels, self.n_centers).tolist()):
            labels[first:end], first = label, end
        labels[first:] = labels[first - 1]
        self._forget_gaps()

    def replace_rows(self, order: Array) -> None:
        """Let the next pass label other rows, as many as before."""
        self.packing.reorder(order)
        self._forget_gaps()
        self._has_new_rows = True

    def labels(self) -> Array:
        """The last pass's labels, in the order of the rows."""
        if not self.packing.sorts:
            return self.state.labels[: self.packing.n_rows].copy()
        by_row = np.empty(self.packing.n_rows, np.int32)
        _unshuffle(self.state.labels, self.packing.tiles.order, by_row)
        return by_row


def nearest_centers(rows: Rows, centers: Array, team: Team, costs: Array | None = None) -> Array:
    """Each row's nearest centre, for one set of float64 centres. Fills `costs` if it is given."""
    reach = 1.0 if rows.scales.size else float(np.abs(centers).max())
    # Each block packs the centres anew, so it must be much the larger.
    step = max(_BLOCK_BYTES, 16 * centers.nbytes) // rows.row_bytes + 1
    labels = np.empty(rows.n_rows, np.int32)
    for first in range(0, rows.n_rows, step):
        span = slice(first, first + step)
        block = rows.subset(span)
        assigner = Assigner(Packing(block, team, reach), len(centers))
        assigner.assign(centers)
        labels[span] = assigner.labels()
        if costs is not None:
            costs[span] = row_costs(block, assigner.packed.exact, labels[span], team)
    return labels
