"""Nearest centres for one set of rows, pass after pass."""

import numpy as np

from centroidal.geometry.assign.boxes import BOX_FEATURES, NO_BOXES, box_tiles, lay_out_centers
from centroidal.geometry.assign.direct import label_tiles
from centroidal.geometry.assign.elkan import Bounds, empty_bounds, forget, label_spans
from centroidal.geometry.assign.nearest import Labelling
from centroidal.geometry.assign.ordering import sort_by_place, sort_rows
from centroidal.geometry.pairwise.distances import row_costs
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.bounds import Scratches
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import HALF, TILE
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import Pinned, kernel
from centroidal.runtime.threads import Team

_PROBED_SPANS = 4
_MIN_PLACED_ROWS = 4096
_MIN_PLACED_CENTERS = 256  # for a single pass to repay sorting
_SKIPPING_WORK = 800  # cycles to keep up one tile's bounds
_SHARPENING = 8  # scores take as long, with the reading of the fine words
_READING_WORK = 56  # cycles for one word of a tile's rows to come from memory
_BLOCK_BYTES = 2**24  # One-off labelling packs this much at a time, to stay within the cache.


@kernel
def _unshuffle(labels: Array, order: Array, by_row: Array) -> None:
    for position in range(by_row.size):
        by_row[order[position]] = labels[position]


class Assigner:
    """Picks the route of each pass, and keeps what one pass leaves for the next."""

    def __init__(self, packing: Packing, n_centers: int, by_place: bool = False) -> None:
        """With `by_place`, many rows of few features are first sorted by where they lie."""
        self.packing, self.n_centers = packing, n_centers
        self._has_new_rows = self._is_grouped = False
        self.screened = self.measured = 0  # distance counters, over all passes
        few = packing.n_features <= BOX_FEATURES and not packing.rows.is_sparse
        by_place &= few and packing.n_rows >= _MIN_PLACED_ROWS and not packing.in_bytes
        if by_place and not packing.sorts:
            sort_by_place(packing)
        # One allocation is more likely to get huge pages, which are far cheaper to touch.
        labels, previous = packing.allocate((2, packing.n_tiles * TILE), np.int32)
        labels.fill(0)
        self.state = Labelling(labels, previous, packing.keep(np.empty(packing.n_tiles, np.int64)))
        self._bounds: Bounds | None = None
        self._scratch = Scratches(packing.rows, n_centers, n_centers, HALF)
        self._start_afresh()
        self._boxes = box_tiles(packing, n_centers) if by_place and self._is_direct else NO_BOXES

    def _start_afresh(self) -> None:
        self.packed = self.packing.empty_centers(self.n_centers)
        self._label_tiles, self._label_spans = Pinned(label_tiles), Pinned(label_spans)
        rows, self._in_bytes = self.packing.rows, self.packing.in_bytes
        has_plain_floats = rows.power == 2 and not (rows.is_sparse or self._in_bytes)
        self._is_direct = has_plain_floats and not self._is_grouped
        self._tile_work = self.packing.scoring_work(self.n_centers)
        self._score_work = self._tile_work / (TILE * self.n_centers)
        self._cost_work = rows.cost_work
        self._pass_work = self.packing.n_tiles * (60 + self.n_centers // 2)
        self.scoring_work = self.packing.n_tiles * self._tile_work  # for a pass that skips nothing
        self._forget_bounds()
        self._last_pass = (0, 0)

    def _forget_bounds(self) -> None:
        if self._bounds is not None:
            forget(self._bounds, self.n_centers)

    def _run_directly(self) -> list[tuple[int, int, int]]:
        packing, packed, state, boxes = self.packing, self.packed, self.state, self._boxes
        rows, frame, tiles, work = packing.rows, packing.frame, packing.tiles, self._tile_work
        if boxes is not NO_BOXES:
            lay_out_centers(boxes, packed)
            scoring = (
                self._last_pass[0] * self._score_work if self.screened else self.scoring_work / 8
            )
            work = int(scoring + self._pass_work) // packing.n_tiles
        return packing.team.run(
            lambda queue, slot: self._label_tiles.call(
                queue, rows, frame, tiles, packed, state, boxes, self._scratch[slot]
            ),
            len(state.moved),
            work,
        )

    def _run_skipping(self, most_spans: int | None = None) -> list[tuple[int, int, int]]:
        packing, packed, state = self.packing, self.packed, self.state
        rows, frame, tiles = packing.rows, packing.frame, packing.tiles
        if self._bounds is None:
            self._bounds = empty_bounds(packing, self.n_centers, state)
        bounds = self._bounds
        return packing.team.run(
            lambda queue, slot: self._label_spans.call(
                queue, rows, frame, tiles, packed, state, bounds, self._scratch[slot]
            ),
            len(bounds.gaps[:most_spans]),
            bounds.span * self._tile_work // 2,
        )

    def _run(self, centers: Array, most_spans: int | None = None) -> tuple[int, int]:
        self.packing.pack_centers(centers, self.packed)
        if self._has_new_rows:
            self.packed.drift[: self.n_centers], self._has_new_rows = np.inf, False
        screened = sharpened = measured = 0
        for counts in self._run_directly() if self._is_direct else self._run_skipping(most_spans):
            screened += counts[0]
            sharpened += counts[1]
            measured += counts[2]
        self.screened += screened
        self.measured += measured
        scoring = (screened + _SHARPENING * sharpened) * self._score_work
        self.packing.work += scoring + measured * self._cost_work + self._pass_work
        return screened, measured

    def assign(self, centers: Array) -> None:
        """Label every row. `centers` are float64, and within the packing's reach."""
        packing = self.packing
        if packing.in_bytes:
            if self.screened == 0 and packing.n_rows > 16 * _PROBED_SPANS * HALF:
                # A whole pass on a blunt screen would be slow, so try a few rows first.
                screened, measured = self._run(centers, _PROBED_SPANS)
                packing.widen_if_blunt(screened // self.n_centers, screened, measured)
                self._start_afresh()
            else:
                packing.widen_if_blunt(packing.n_rows, *self._last_pass)
        if packing.in_bytes != self._in_bytes:  # A seeding may have widened it, too.
            self._start_afresh()
        self._last_pass = self._run(centers)

    def rest(self) -> None:
        """Give back the threads' working space until the next pass."""
        self._scratch.clear()

    def avoidable_work(self, moved: int) -> float:
        """Cycles that grouped rows might have saved in the last pass, which relabelled `moved`."""
        n_tiles, depth = self.packing.n_tiles, self.packing.tiles.words.shape[1]
        scoring = self._last_pass[0] * self._score_work
        if not self._is_direct:
            return float(max(scoring - n_tiles * depth * _READING_WORK, scoring / 5))
        # Skipping scores less, and leaves more tiles untouched, the fewer rows move.
        share = moved / self.packing.n_rows
        listed = 0.5 * min(share / 0.01, 1) ** 0.5
        upkeep = _SKIPPING_WORK * (0.25 + 0.75 * min(share / 2e-4, 1))
        return max(0.85 * scoring - n_tiles * (upkeep + listed * self._tile_work), 0.0)

    def regroup(self) -> None:
        """Put rows of one cluster into the same tiles, which can then skip the same centres."""
        labels, first = self.state.labels, 0
        for label, end in enumerate(sort_rows(self.packing, labels, self.n_centers).tolist()):
            labels[first:end], first = label, end
        labels[first:] = labels[first - 1]
        self._is_grouped, self._is_direct, self._boxes = True, False, NO_BOXES
        self._forget_bounds()

    def forget(self) -> None:
        """Let the next pass rely on nothing, as it must if the packing holds other rows."""
        self._forget_bounds()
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
    by_place = len(centers) >= _MIN_PLACED_CENTERS
    for first in range(0, rows.n_rows, step):
        span = slice(first, first + step)
        block = rows.subset(span)
        assigner = Assigner(Packing(block, team, reach), len(centers), by_place)
        assigner.assign(centers)
        labels[span] = assigner.labels()
        if costs is not None:
            costs[span] = row_costs(block, assigner.packed.exact, labels[span], team)
    return labels
