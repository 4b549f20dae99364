"""D² sampling (Arthur and Vassilvitskii, k-means++: The advantages of careful seeding, 2007).

Each row's distance to the nearest of a growing set of centres is exact. What a candidate would save
is estimated from the screen, except on rows where the screen is too coarse to tell.
"""

from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import Rows, prefetch_row, row_cost, weight_of
from centroidal.geometry.screen.bounds import (
    GROUP,
    Scratches,
    Screen,
    cost_to_score,
    open_rows,
    row_sizes,
    row_slack,
    score_group,
    score_width,
    scores_to_costs,
)
from centroidal.geometry.screen.packed_centers import CenterSet
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import TILE, Frame
from centroidal.runtime.arrays import Array, aligned
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import load, maximum, minimum, pop_lane, total, where
from centroidal.runtime.threads import claimed

_TILES_AHEAD = 2


class _Distances(NamedTuple):
    """Rows are by position in the tiles. Positions past the last row have no weight."""

    costs: Array  # about the nearest centre
    framed: Array  # the same in the screen's terms
    weights: Array  # float32, relative to the heaviest
    masses: Array  # by tile: weight times cost, summed
    savings: Array  # (candidates, tiles)
    reached: Array  # (candidates, tiles): masks of the lanes that the candidate may be nearer to


@kernel
def _price(queue: Array, screen: Screen, state: _Distances) -> int:
    rows, frame, tiles, packed, scratch = screen
    count, measured = len(packed.exact), 0
    for slot in range(count + GROUP):
        scratch.listed[slot] = min(slot, count - 1)
    for tile in claimed(queue):
        first = tile * TILE
        open_rows(rows, screen, first, TILE)
        for slot in range(0, count, GROUP):
            score_group(screen, tile, slot)
        current, slack = load(state.framed, first, TILE), row_slack(row_sizes(tiles, tile), frame)
        to_beat = current - row_sizes(tiles, tile)
        limit = to_beat + slack + slack + current * frame.rounding
        for slot in range(count):
            floor = load(scratch.floors, slot * TILE, TILE)
            reached, saving = floor <= limit, 0.0
            if reached:
                width = score_width(screen, tile, slot)
                coarse = reached & (width + slack > current * 0.5) & (current > 0.0)
                estimate = minimum(maximum(to_beat - floor - width * 0.5, 0.0), current)
                after = scores_to_costs(rows, current - estimate)
                estimate = scores_to_costs(rows, current) - after
                saving = total(where(coarse, 0.0, estimate) * load(state.weights, first, TILE))
                while coarse:
                    lane, coarse = pop_lane(coarse)
                    cost = row_cost(rows, tiles.order[first + lane], packed.exact, slot)
                    gain = max(state.costs[first + lane] - cost, 0.0) * frame.cost_scale
                    saving += gain * state.weights[first + lane]
                    measured += 1
            state.savings[slot, tile], state.reached[slot, tile] = saving, reached
    return measured


@kernel
def _adopt(
    queue: Array,
    rows: Rows,
    frame: Frame,
    order: Array,
    centers: Array,
    slot: int,
    state: _Distances,
) -> None:
    for tile in claimed(queue):
        ahead = min(tile + _TILES_AHEAD, state.masses.size - 1)
        lanes = state.reached[slot, ahead]
        while lanes:
            lane, lanes = pop_lane(lanes)
            prefetch_row(rows, order[ahead * TILE + lane])
        first, lanes = tile * TILE, state.reached[slot, tile]
        if lanes:
            while lanes:
                lane, lanes = pop_lane(lanes)
                cost = row_cost(rows, order[first + lane], centers, slot)
                cost = min(cost, state.costs[first + lane])
                state.costs[first + lane] = cost
                state.framed[first + lane] = cost_to_score(rows, frame, cost)
            mass = 0.0
            if rows.weights.size or first + TILE > rows.values.shape[0]:
                for position in range(first, min(first + TILE, rows.values.shape[0])):
                    mass += state.costs[position] * weight_of(rows, order[position])
            else:
                mass = total(load(state.costs, first, TILE))
            state.masses[tile] = mass


@kernel
def _draw(
    rows: Rows, order: Array, state: _Distances, running: Array, marks: Array, out: Array
) -> None:
    """The row at each mark along the running sum of the masses; `out` comes holding its tile."""
    for draw in range(marks.size):
        tile = out[draw]
        left = marks[draw] - (running[tile - 1] if tile else 0.0)
        for position in range(tile * TILE, min((tile + 1) * TILE, rows.values.shape[0])):
            mass = state.costs[position] * weight_of(rows, order[position])
            if mass > 0:
                out[draw] = order[position]
                left -= mass
                if left < 0:
                    break


class D2Sampler:
    def __init__(self, packing: Packing, first_row: int, n_candidates: int) -> None:
        self._packing, rows = packing, packing.rows
        n_tiles = packing.n_tiles
        weights = np.zeros(n_tiles * TILE, np.float32)
        if rows.weights.size:
            relative = rows.weights[packing.tiles.order[: packing.n_rows]]
            weights[: packing.n_rows] = np.divide(relative, relative.max(), out=relative)
        else:
            weights[: packing.n_rows] = 1
        self._state = _Distances(
            np.full(n_tiles * TILE, np.inf),
            aligned((n_tiles * TILE,), np.float32),
            weights,
            np.empty(n_tiles),
            np.empty((n_candidates, n_tiles)),
            np.full((n_candidates, n_tiles), -1, np.int64),
        )
        self._scratch = Scratches(packing, n_candidates, n_candidates)
        self._candidates = CenterSet(packing, n_candidates)
        self._candidates.move_to(rows.points(np.full(n_candidates, first_row)))
        self._n_centers = 0
        self._adopt(0)

    def _adopt(self, slot: int) -> None:
        rows, frame, order = self._packing.rows, self._packing.frame, self._packing.tiles.order
        centers, state = self._candidates.packed.exact, self._state
        self._n_centers += 1
        work = TILE * rows.cost_work // self._n_centers + 4
        self._packing.team.run(
            lambda queue, _: _adopt(queue, rows, frame, order, centers, slot, state),
            len(state.masses),
            work,
        )

    def _price(self, queue: Array, slot: int) -> int:
        return _price(queue, self._scratch.screen(self._candidates.packed, slot), self._state)

    def draw(self, uniforms: Array) -> Array | None:
        """Rows in proportion to weight times cost; None once all are on a centre."""
        running = self._state.masses.cumsum()
        if running[-1] == 0:
            return None
        marks = np.minimum(uniforms * running[-1], np.nextafter(running[-1], 0))
        drawn: Array = running.searchsorted(marks, "right")
        _draw(self._packing.rows, self._packing.tiles.order, self._state, running, marks, drawn)
        return drawn

    def add_best(self, candidates: Array) -> int:
        """Make a centre of the candidate row that saves the most, and give that row."""
        packing, count = self._packing, len(candidates)
        self._candidates.move_to(packing.rows.points(candidates))
        work = 2 * packing.scoring_work(count)
        measured = sum(packing.team.run(self._price, packing.n_tiles, work))
        packing.work += packing.n_tiles * work
        best = int(self._state.savings.sum(axis=1).argmax())
        self._adopt(best)
        if packing.widen_if_coarse(packing.n_rows, count * packing.n_rows, measured):
            self._candidates = CenterSet(packing, count)
        return int(candidates[best])
