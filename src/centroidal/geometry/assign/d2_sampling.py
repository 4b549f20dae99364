"""Each row's distance to the nearest of a growing set of centres, and what one more would save.

The distances are exact. A candidate's saving is estimated from the screen, except on rows where
the screen is too coarse to tell.
"""

from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows, prefetch_row, row_cost, weight_of
from centroidal.geometry.screen.bounds import (
    GROUP,
    Scratch,
    Scratches,
    cost_to_score,
    open_rows,
    row_sizes,
    row_slack,
    score_group,
    score_width,
    scores_to_costs,
)
from centroidal.geometry.screen.packed_centers import PackedCenters
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import TILE, Frame, Tiles
from centroidal.runtime.arrays import Array, aligned
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import load, maximum, minimum, pop_lane, total, where
from centroidal.runtime.threads import START, next_item

_TILES_AHEAD = 2


class _Cover(NamedTuple):
    """Rows are by position in the tiles. Positions past the last row have no weight."""

    costs: Array  # about the nearest centre
    framed: Array  # the same in the screen's terms
    weights: Array  # float32, relative to the heaviest
    masses: Array  # by tile: weight times cost, summed
    savings: Array  # (candidates, tiles)
    reached: Array  # (candidates, tiles): masks of the lanes that the candidate may be nearer to


@kernel
def _price(
    queue: Array,
    rows: Rows,
    frame: Frame,
    tiles: Tiles,
    packed: PackedCenters,
    cover: _Cover,
    scratch: Scratch,
) -> int:
    count, measured = len(packed.exact), 0
    for slot in range(count + GROUP):
        scratch.listed[slot] = min(slot, count - 1)
    tile = next_item(queue, START)
    while tile >= 0:
        first = tile * TILE
        open_rows(rows, tiles, tile * TILE, TILE, frame, packed, scratch)
        for slot in range(0, count, GROUP):
            score_group(rows, tiles, tile, frame, packed, slot, scratch)
        current, slack = load(cover.framed, first, TILE), row_slack(row_sizes(tiles, tile), frame)
        to_beat = current - row_sizes(tiles, tile)
        limit = to_beat + slack + slack + current * frame.rounding
        for slot in range(count):
            floor = load(scratch.floors, slot * TILE, TILE)
            reached, saving = floor <= limit, 0.0
            if reached:
                width = score_width(tiles, tile, frame, packed, slot)
                coarse = reached & (width + slack > current * 0.5) & (current > 0.0)
                estimate = minimum(maximum(to_beat - floor - width * 0.5, 0.0), current)
                estimate = scores_to_costs(rows, current) - scores_to_costs(
                    rows, current - estimate
                )
                saving = total(where(coarse, 0.0, estimate) * load(cover.weights, first, TILE))
                while coarse:
                    lane, coarse = pop_lane(coarse)
                    cost = row_cost(rows, tiles.order[first + lane], packed.exact, slot)
                    gain = max(cover.costs[first + lane] - cost, 0.0) * frame.cost_scale
                    saving += gain * cover.weights[first + lane]
                    measured += 1
            cover.savings[slot, tile], cover.reached[slot, tile] = saving, reached
        tile = next_item(queue, tile)
    return measured


@kernel
def _adopt(
    queue: Array, rows: Rows, frame: Frame, order: Array, centers: Array, slot: int, cover: _Cover
) -> None:
    tile = next_item(queue, START)
    while tile >= 0:
        ahead = min(tile + _TILES_AHEAD, cover.masses.size - 1)
        lanes = cover.reached[slot, ahead]
        while lanes:
            lane, lanes = pop_lane(lanes)
            prefetch_row(rows, order[ahead * TILE + lane])
        first, lanes = tile * TILE, cover.reached[slot, tile]
        if lanes:
            while lanes:
                lane, lanes = pop_lane(lanes)
                cost = row_cost(rows, order[first + lane], centers, slot)
                cost = min(cost, cover.costs[first + lane])
                cover.costs[first + lane] = cost
                cover.framed[first + lane] = cost_to_score(rows, frame, cost)
            mass = 0.0
            if rows.weights.size or first + TILE > rows.values.shape[0]:
                for position in range(first, min(first + TILE, rows.values.shape[0])):
                    mass += cover.costs[position] * weight_of(rows, order[position])
            else:
                mass = total(load(cover.costs, first, TILE))
            cover.masses[tile] = mass
        tile = next_item(queue, tile)


@kernel
def _draw(
    rows: Rows, order: Array, cover: _Cover, running: Array, marks: Array, out: Array
) -> None:
    """The row at each mark along the running sum of the masses; `out` comes holding its tile."""
    for draw in range(marks.size):
        tile = out[draw]
        left = marks[draw] - (running[tile - 1] if tile else 0.0)
        for position in range(tile * TILE, min((tile + 1) * TILE, rows.values.shape[0])):
            mass = cover.costs[position] * weight_of(rows, order[position])
            if mass > 0:
                out[draw] = order[position]
                left -= mass
                if left < 0:
                    break


class Coverage:
    def __init__(self, packing: Packing, first_row: int, n_candidates: int) -> None:
        self._packing, rows = packing, packing.rows
        n_tiles = packing.n_tiles
        weights = np.zeros(n_tiles * TILE, np.float32)
        if rows.weights.size:
            relative = rows.weights[packing.tiles.order[: packing.n_rows]]
            weights[: packing.n_rows] = np.divide(relative, relative.max(), out=relative)
        else:
            weights[: packing.n_rows] = 1
        self._cover = _Cover(
            np.full(n_tiles * TILE, np.inf),
            aligned((n_tiles * TILE,), np.float32),
            weights,
            np.empty(n_tiles),
            np.empty((n_candidates, n_tiles)),
            np.full((n_candidates, n_tiles), -1, np.int64),
        )
        self._scratch = Scratches(rows, n_candidates, n_candidates)
        self._packed = packing.empty_centers(n_candidates)
        self._place(np.full(n_candidates, first_row))
        self._n_centers = 0
        self._adopt(0)

    def _place(self, candidates: Array) -> None:
        self._packing.pack_centers(self._packing.rows.points(candidates), self._packed)

    def _adopt(self, slot: int) -> None:
        rows, frame, order = self._packing.rows, self._packing.frame, self._packing.tiles.order
        self._n_centers += 1
        self._packing.team.run(
            lambda queue, _: _adopt(
                queue, rows, frame, order, self._packed.exact, slot, self._cover
            ),
            len(self._cover.masses),
            TILE * rows.cost_work // self._n_centers + 4,
        )

    def _price(self, queue: Array, slot: int) -> int:
        rows, frame, tiles = self._packing.rows, self._packing.frame, self._packing.tiles
        return _price(queue, rows, frame, tiles, self._packed, self._cover, self._scratch[slot])

    def draw(self, uniforms: Array) -> Array | None:
        """Rows in proportion to weight times cost; None once all are on a centre."""
        running = self._cover.masses.cumsum()
        if running[-1] == 0:
            return None
        marks = np.minimum(uniforms * running[-1], np.nextafter(running[-1], 0))
        drawn: Array = running.searchsorted(marks, "right")
        _draw(self._packing.rows, self._packing.tiles.order, self._cover, running, marks, drawn)
        return drawn

    def add_best(self, candidates: Array) -> int:
        """Make a centre of the candidate row that saves the most, and give that row."""
        packing, count = self._packing, len(candidates)
        self._place(candidates)
        n_tiles = len(self._cover.masses)
        measured = sum(packing.team.run(self._price, n_tiles, 2 * packing.scoring_work(count)))
        packing.work += n_tiles * 2 * packing.scoring_work(count)
        best = int(self._cover.savings.sum(axis=1).argmax())
        self._adopt(best)
        if packing.widen_if_blunt(packing.n_rows, count * packing.n_rows, measured):
            self._packed = packing.empty_centers(count)
        return int(candidates[best])
