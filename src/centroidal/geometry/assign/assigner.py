"""Nearest centres for one set of rows, pass after pass."""

from functools import singledispatch
from typing import Any

import numpy as np

from centroidal.geometry.assign.boxes import (
    BOX_FEATURES,
    NO_BOXES,
    Boxes,
    box_tiles,
    lay_out_centers,
)
from centroidal.geometry.assign.direct import label_tiles
from centroidal.geometry.assign.elkan import Bounds, empty_bounds, forget, label_spans
from centroidal.geometry.assign.nearest import Labelling
from centroidal.geometry.assign.once.route import assign_once
from centroidal.geometry.assign.ordering import sort_by_place, sort_rows
from centroidal.geometry.assign.shortlists import ANY_ROWS, Shortlists, label_roughly, new_lister
from centroidal.geometry.pairwise.distances import row_costs
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.bounds import Scratches
from centroidal.geometry.screen.packed_centers import CenterSet
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import HALF, TILE
from centroidal.runtime.arrays import Array, kept_in
from centroidal.runtime.jit import Pinned, kernel
from centroidal.runtime.threads import Team

_PROBED_SPANS = 4
_MIN_PLACED_ROWS = 4096
_MIN_PLACED_CENTERS = 256  # for a single pass to repay sorting
_REFINING_WORK = 8  # scores take as long, with the reading of the fine words
_BLOCK_BYTES = 2**24  # One-off labelling packs this much at a time, to stay within the cache.


@kernel
def _unshuffle(labels: Array, order: Array, by_row: Array) -> None:
    for position in range(by_row.size):
        by_row[order[position]] = labels[position]


class Assigner:
    """Picks the route of each pass, and keeps what one pass leaves for the next."""

    def __init__(self, packing: Packing, n_centers: int, by_place: bool = False) -> None:
        """With `by_place`, many rows of few features are first sorted by where they lie."""
        self.packing, self.n_centers, rows = packing, n_centers, packing.rows
        self._has_new_rows = False
        self._may_go_direct = rows.has_dot_product_form  # until regrouped
        self.screened = self.measured = 0  # distance counters, over all passes
        few = 0 < rows.n_packed_features <= BOX_FEATURES
        by_place &= few and packing.n_rows >= _MIN_PLACED_ROWS and not packing.in_bytes
        if by_place and not packing.sorts:
            sort_by_place(packing)
        # One allocation is more likely to get huge pages, which are far cheaper to touch.
        labels, previous = packing.allocate((2, packing.n_tiles * TILE), np.int32)
        labels.fill(0)
        moved = kept_in(packing.allocate, np.empty(packing.n_tiles, np.int64))
        self.state = Labelling(labels, previous, moved)
        self._bounds: Bounds | None = None
        self._scratch = Scratches(packing, n_centers, n_centers, HALF)
        self._cost_work = rows.cost_work
        self._pass_work = packing.n_tiles * (60 + n_centers // 2)
        self._start_afresh()
        self._boxes = box_tiles(packing, n_centers) if by_place and self.is_direct else NO_BOXES

    def _start_afresh(self) -> None:
        """For the tiles' present type."""
        self._centers = CenterSet(self.packing, self.n_centers)
        self.packed, self._in_bytes = self._centers.packed, self.packing.in_bytes
        self._label_tiles, self._label_spans = Pinned(label_tiles), Pinned(label_spans)
        self.depth = self.packing.tiles.words.shape[1]
        self.tile_work = self.packing.scoring_work(self.n_centers)  # if nothing is skipped
        self._score_work = self.tile_work / (TILE * self.n_centers)
        self._forget_bounds()
        self._last_pass = (0, 0)

    @property
    def is_direct(self) -> bool:
        return self._may_go_direct and not self._in_bytes

    @property
    def last_scoring_work(self) -> float:
        return self._last_pass[0] * self._score_work

    def _forget_bounds(self) -> None:
        if self._bounds is not None:
            forget(self._bounds, self.n_centers)

    def _run_directly(self) -> list[tuple[int, int, int]]:
        n_tiles, boxes, work = self.packing.n_tiles, self._boxes, self.tile_work
        if boxes is not NO_BOXES:
            lay_out_centers(boxes, self.packed)
            scoring = self.last_scoring_work if self.screened else n_tiles * work / 8
            work = int(scoring + self._pass_work) // n_tiles
        return self._share_out(self._label_tiles, boxes, n_tiles, work)

    def _run_skipping(self, most_spans: int | None) -> list[tuple[int, int, int]]:
        if self._bounds is None:
            self._bounds = empty_bounds(self.packing, self.n_centers, self.state)
        bounds = self._bounds
        n_spans, work = len(bounds.gaps[:most_spans]), bounds.span * self.tile_work // 2
        return self._share_out(self._label_spans, bounds, n_spans, work)

    def _share_out(self, route: Pinned, guide: Boxes | Bounds, items: int, work: int) -> list[Any]:
        screen, packed, state = self._scratch.screen, self.packed, self.state
        return self.packing.team.run(
            lambda queue, slot: route.call(queue, screen(packed, slot), state, guide), items, work
        )

    def _run(self, centers: Array, most_spans: int | None = None) -> tuple[int, int]:
        self._centers.move_to(centers)
        if self._has_new_rows:
            self.packed.drift[: self.n_centers], self._has_new_rows = np.inf, False
        screened = refined = measured = 0
        for counts in self._run_directly() if self.is_direct else self._run_skipping(most_spans):
            screened += counts[0]
            refined += counts[1]
            measured += counts[2]
        self.screened += screened
        self.measured += measured
        scoring = (screened + _REFINING_WORK * refined) * self._score_work
        self.packing.work += scoring + measured * self._cost_work + self._pass_work
        return screened, measured

    def assign(self, centers: Array) -> None:
        """Label every row. `centers` are float64, and within the packing's reach."""
        packing = self.packing
        if packing.in_bytes:
            if self.screened == 0 and packing.n_rows > 16 * _PROBED_SPANS * HALF:
                # A whole pass on a coarse screen would be slow, so try a few rows first.
                screened, measured = self._run(centers, _PROBED_SPANS)
                probed = slice(screened // self.n_centers)  # Their moves must show in the pass.
                self.state.labels[probed] = self.state.previous[probed]
                packing.widen_if_coarse(probed.stop, screened, measured)
                self._start_afresh()
            else:
                packing.widen_if_coarse(packing.n_rows, *self._last_pass)
        if packing.in_bytes != self._in_bytes:  # A seeding may have widened it, too.
            self._start_afresh()
        self._last_pass = self._run(centers)

    def assign_roughly(self, centers: Array, lists: Shortlists) -> None:
        """Give every row a centre that is near, and mostly the best."""
        packing = self.packing
        self._centers.move_to(centers)
        self._forget_bounds()
        given = ANY_ROWS, packing.tiles, self.packed, self.state, lists
        packing.team.run(
            lambda queue, _: label_roughly(queue, *given, new_lister(self.n_centers)),
            packing.n_tiles,
            packing.scoring_work(lists.length),
        )

    def rest(self) -> None:
        """Give back the threads' working space until the next pass."""
        self._scratch.clear()

    def regroup(self) -> None:
        """Put rows of one cluster into the same tiles, which can then skip the same centres."""
        labels, first = self.state.labels, 0
        for label, end in enumerate(sort_rows(self.packing, labels, self.n_centers).tolist()):
            labels[first:end], first = label, end
        labels[first:] = labels[first - 1]
        self._may_go_direct, self._boxes = False, NO_BOXES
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


@singledispatch
def nearest_centers(rows: Rows, centers: Array, team: Team, costs: Array | None = None) -> Array:
    """Each row's nearest centre, for one set of float64 centres. Fills `costs` if it is given."""
    centers = np.ascontiguousarray(centers)
    if rows.is_plain and (found := assign_once(rows.values, centers, team)):
        if costs is not None:
            costs[:] = row_costs(rows, centers, found[0], team)
        return found[0]
    reach = 1.0 if rows.by_direction else float(np.abs(centers).max())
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


def labels_and_cost(rows: Rows, centers: Array, team: Team) -> tuple[Array, float]:
    """`nearest_centers`, and the weighted sum of the costs."""
    if rows.is_plain and (found := assign_once(rows.values, centers, team, rows.weights)):
        return found
    costs = np.empty(rows.n_rows)
    labels = nearest_centers(rows, centers, team, costs)
    return labels, float((costs * rows.weights if rows.weights.size else costs).sum())
