"""D² sampling (Arthur and Vassilvitskii, k-means++: The advantages of careful seeding, 2007).

Each row's distance to the nearest of a growing set of centres is exact. What a candidate would save
is estimated from the screen, except on rows where the screen is too coarse to tell.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.rows import CHUNK, Rows, prefetch_row, row_cost, weight_of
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
from centroidal.geometry.screen.packed_centers import center_on_row, center_staging, empty_centers
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import TILE, Staging
from centroidal.runtime.arrays import Array, aligned
from centroidal.runtime.jit import Pinned, inline, kernel
from centroidal.runtime.simd import load, load_some, maximum, minimum, pop_lane, splat, total, where
from centroidal.runtime.threads import claimed, rewind, whole_queue

_TILES_AHEAD = 2
_DRAW, _PRICE, _ADOPT = 1, 2, 4
_LEAST_SHARED_WORK = 400_000  # cycles for a centre. Less is done sooner by one thread, in one call.
_MOST_STEPS = 512


class _Distances(NamedTuple):
    """Rows are by position in the tiles. Positions past the last row have no weight."""

    costs: Array  # about the nearest centre
    framed: Array  # the same in the screen's terms
    weights: Array  # float32, relative to the heaviest
    masses: Array  # by tile: weight times cost, summed
    savings: Array  # (candidates, tiles)
    reached: Array  # (candidates, tiles): masks of the lanes that the candidate may be nearer to
    running: Array  # the sum of the masses up to each tile
    candidates: Array  # (2, candidates): the rows that were drawn, and those that are packed


@inline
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


@inline
def _best_slot(savings: Array) -> int:
    (count, n_tiles), best, most = savings.shape, 0, -1.0
    for slot in range(count):
        sums = splat(0.0, CHUNK)
        for at in range(0, n_tiles, CHUNK):
            sums += load_some(savings, slot * n_tiles + at, n_tiles - at, CHUNK)
        if total(sums) > most:
            best, most = slot, total(sums)
    return best


@inline
def _adopt(queue: Array, screen: Screen, slot: int, state: _Distances) -> None:
    rows, frame, order, centers = screen.rows, screen.frame, screen.tiles.order, screen.packed.exact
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


@inline
def _draw(rows: Rows, order: Array, state: _Distances, uniforms: Array, step: int) -> None:
    """Rows in proportion to weight times cost. Once all are on a centre, the last ones stay."""
    running, so_far = state.running, 0.0
    for tile in range(running.size):
        so_far += state.masses[tile]
        running[tile] = so_far
    for slot in range(uniforms.shape[1] if so_far > 0 else 0):
        mark, tile, last = min(uniforms[step, slot], 1 - 2.0**-52) * so_far, 0, running.size - 1
        while tile < last:
            middle = (tile + last) >> 1
            tile, last = (tile, middle) if running[middle] > mark else (middle + 1, last)
        left = mark - (running[tile - 1] if tile else 0.0)
        for position in range(tile * TILE, min((tile + 1) * TILE, rows.values.shape[0])):
            mass = state.costs[position] * weight_of(rows, order[position])
            if mass > 0:
                state.candidates[0, slot] = order[position]
                left -= mass
                if left < 0:
                    break


@kernel
def _add_centers(
    queue: Array,
    screen: Screen,
    state: _Distances,
    room: Staging,
    uniforms: Array,
    chosen: Array,
    stages: int,
) -> int:
    """Some stages for each centre: a thread alone may take all. Gives the distances measured."""
    rows, drawn, measured = screen.rows, state.candidates, 0
    for step in range(chosen.size):
        if stages & _DRAW:
            _draw(rows, screen.tiles.order, state, uniforms, step)
            for slot in range(drawn.shape[1]):
                center_on_row(rows, screen, slot, drawn[1, slot], drawn[0, slot], room)
                drawn[1, slot] = drawn[0, slot]
        if stages & _PRICE:
            if stages & _DRAW:
                rewind(queue)
            measured += _price(queue, screen, state)
        if stages & _ADOPT:
            if stages & _DRAW:
                rewind(queue)
            best = _best_slot(state.savings)
            _adopt(queue, screen, best, state)
            chosen[step] = drawn[0, best]
    return measured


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
        self.candidates = np.full((2, n_candidates), first_row)
        self._state = _Distances(
            np.full(n_tiles * TILE, np.inf),
            aligned((n_tiles * TILE,), np.float32),
            weights,
            np.zeros(n_tiles),
            np.zeros((n_candidates, n_tiles)),
            np.full((n_candidates, n_tiles), -1, np.int64),
            np.empty(n_tiles),
            self.candidates,
        )
        self._scratch = Scratches(packing, n_candidates, n_candidates)
        self._n_centers = 0
        self._start_afresh()
        self._run(np.zeros((1, n_candidates)), np.empty(1, np.int64), _DRAW | _ADOPT)

    def _start_afresh(self) -> None:
        """For the tiles' present type."""
        packing = self._packing
        self._packed = empty_centers(packing.rows, self.candidates.shape[1], packing.tiles)
        self._packed.exact.fill(0)
        self._room, self._kernel = center_staging(packing.tiles), Pinned(_add_centers)
        self._work = 2 * packing.scoring_work(self.candidates.shape[1])

    def _run(self, uniforms: Array, chosen: Array, stages: int) -> int:
        packing = self._packing

        def call(stages: int, queue: Array, slot: int) -> Any:
            screen = self._scratch.screen(self._packed, slot)
            return self._kernel.call(
                queue, screen, self._state, self._room, uniforms, chosen, stages
            )

        self._n_centers += len(chosen)
        if self._is_small:
            return int(call(stages, whole_queue(packing.n_tiles), 0))
        call(_DRAW, whole_queue(0), 0)
        measured = 0
        if stages & _PRICE:
            measured = sum(packing.team.run(partial(call, _PRICE), packing.n_tiles, self._work))
        work = TILE * packing.rows.cost_work // self._n_centers + 4
        packing.team.run(partial(call, _ADOPT), packing.n_tiles, work)
        return measured

    @property
    def _is_small(self) -> bool:
        return self._packing.n_tiles * self._work < _LEAST_SHARED_WORK

    def add(self, uniforms: Array) -> Array:
        """For each line of uniforms, draw so many rows, and add the one that saves most."""
        packing, chosen, first = self._packing, np.empty(len(uniforms), np.int64), 0
        while first < len(chosen):
            # Whether 8 bits are too coarse must be asked now and then.
            most = self._n_centers * 4 if packing.in_bytes else _MOST_STEPS
            steps = slice(first, first + (min(most, _MOST_STEPS) if self._is_small else 1))
            measured = self._run(uniforms[steps], chosen[steps], _DRAW | _PRICE | _ADOPT)
            count, first = len(chosen[steps]), steps.stop
            packing.work += count * packing.n_tiles * self._work
            scored = count * packing.n_rows
            if packing.widen_if_coarse(scored, uniforms.shape[1] * scored, measured):
                self._start_afresh()
        return chosen
