"""Online k-means: by mini-batches (Sculley, 2010), or row by row (MacQueen, 1967)."""

import math
from typing import NamedTuple

import numpy as np

from centroidal.geometry.assign.assigner import Assigner, nearest_centers
from centroidal.geometry.rows import NONE, Rows
from centroidal.geometry.running import Running, absorb_in_turn, absorb_labelled
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.descent import Descent
from centroidal.partition.lloyd import LloydRules, Observe, Run
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.sources.source import Totals

_SMALL_BATCH = 32  # Below this, a compiled loop beats a call of the tiled kernels for each.
_LEAST_GAIN = 3e-3  # The closing Lloyd iteration gains more than smaller steps would.
_ROUND_ROWS = 1024  # The cost of fewer rows is too noisy to stop by.


class Schedule(NamedTuple):
    batch_size: int
    max_iter: int  # in passes over the rows
    tol: float  # on a batch's squared shift, relative to the rows' variance
    max_no_improvement: int | None


def running_weights(rows: Rows, totals: Totals, weights: Array) -> Array:
    """What `Running` holds for clusters of these weights, and of the spread that `totals` show."""
    if not rows.by_direction:
        return weights.copy()
    mean_costs = totals.costs * rows.cost_factor / np.where(totals.weights > 0, totals.weights, 1)
    lengths: Array = weights * np.maximum(1 - mean_costs, 0)
    return lengths


class OnlineCenters:
    """Centres that follow a stream of rows. They stay in float64, whatever the rows' dtypes."""

    def __init__(self, centers: Array, weights: Array | None = None) -> None:
        self.centers = centers
        self.weights = np.zeros(len(centers)) if weights is None else weights
        self.n_steps = self.n_rows_seen = 0

    def _running(self, rows: Rows, team: Team) -> Running:
        placed = rows.placed(self.centers, team)
        placed = np.array(placed, order="C") if placed is self.centers else placed
        self.centers = placed[:, : rows.n_features]
        return Running(placed, self.weights, np.zeros(len(placed), np.bool_))

    def _in_turn(
        self, rows: Rows, batches: Array, size: int, running: Running, team: Team
    ) -> float:
        labels = np.empty(size, np.int32)
        work = size * (len(self.centers) * rows.cost_work + rows.n_features)
        return sum(
            absorb_in_turn(rows, batches[first * size : last * size], labels, running)
            for first, last in team.rounds(-(-len(batches) // size), work)
        )

    def take(self, rows: Rows, one_by_one: bool, team: Team) -> Array:
        """Absorb the rows in their order: each in turn, or all as one batch.

        Gives the new centres as `Rows.placed` would.
        """
        everyone, running = np.arange(rows.n_rows, dtype=np.int32), self._running(rows, team)
        if one_by_one:
            self._in_turn(rows, everyone, 1, running, team)
        else:
            labels = nearest_centers(rows, running.centers, team)
            for first, last in team.rounds(rows.n_rows, 2 * rows.cost_work):
                absorb_labelled(rows, everyone[first:last], labels[first:last], running, False)
        self.n_steps += rows.n_rows if one_by_one else 1
        self.n_rows_seen += rows.n_rows
        return running.centers

    def revive(self, rows: Rows, patience: float, team: Team) -> bool:
        """Move centres that never had a row to the farthest of these rows.

        A copy of another centre goes at once. Any other may be waiting for a rare cluster, so it
        goes only once `patience` rows have passed. Tells whether any was to go.
        """
        if self.weights.all():
            return False
        idle = self.weights == 0
        if self.n_rows_seen < patience:
            # Equal centres share all rows of the first, so only a later one is a copy.
            firsts = {
                center.tobytes(): at for at, center in reversed(list(enumerate(self.centers + 0.0)))
            }
            idle[list(firsts.values())] = False
        costs = np.empty(rows.n_rows)
        for center in np.flatnonzero(idle):
            nearest_centers(rows, self.centers, team, costs)
            farthest = int((costs * (rows.all_weights() > 0)).argmax())
            if costs[farthest] == 0 or rows.all_weights()[farthest] == 0:
                break
            self.centers[center] = rows.points([farthest])[0]
            self.weights[center] = rows.all_weights()[farthest]
        return bool(idle.any())

    def train(
        self,
        rows: Rows,
        schedule: Schedule,
        variance: float,
        random: np.random.RandomState,
        team: Team,
        observe: Observe | None,
    ) -> None:
        """Absorb batches drawn by weight, until their smoothed cost stops falling."""
        size, n_rows = min(schedule.batch_size, rows.n_rows), rows.n_rows
        chances = rows.weights.cumsum() if rows.weights.size else None
        rows, running = rows._replace(weights=NONE), self._running(rows, team)
        last_step = schedule.max_iter * n_rows // size
        steps_per_round = -(-min(_ROUND_ROWS, n_rows) // size) if size < _SMALL_BATCH else 1
        assigner = None
        if size >= _SMALL_BATCH:
            reach = float(np.abs(self.centers).max())
            assigner = Assigner(Packing(rows, team, reach, n_packed=size), len(self.centers))
        patience = schedule.max_no_improvement
        smoothed, lowest, stalled = math.nan, math.inf, 0
        while self.n_steps < last_step and (patience is None or stalled < max(patience, 1)):
            steps = min(steps_per_round, last_step - self.n_steps)
            marks = random.random_sample(steps * size)
            if chances is None:
                drawn = marks * n_rows
            else:
                drawn = chances.searchsorted(marks * chances[-1], "right")
            batch, before = drawn.astype(np.int32), self.centers.copy() if schedule.tol else None
            if assigner is None:
                cost = self._in_turn(rows, batch, size, running, team) / len(batch)
            else:
                assigner.packing.reorder(batch)
                assigner.forget()
                assigner.assign(self.centers)
                cost = absorb_labelled(rows, batch, assigner.state.labels, running, True)
                cost /= len(batch)
            self.n_steps += steps
            share = min(2 * len(batch) / (n_rows + 1), 1)
            smoothed = cost if math.isnan(smoothed) else smoothed + share * (cost - smoothed)
            stalled += 1
            if smoothed < lowest * (1 - _LEAST_GAIN):
                lowest, stalled = smoothed, 0
            if observe:
                observe(smoothed)
            allowed = steps * schedule.tol * variance  # Steps at random add up in their squares.
            if before is not None and np.square(self.centers - before).sum() <= allowed:
                break

    def finish(self, rows: Rows, team: Team) -> tuple[Descent, Run]:
        """One Lloyd iteration on all rows, and more only while a cluster is empty."""
        packing = Packing(rows, team, float(np.abs(self.centers).max()))
        descent = Descent(packing, len(self.centers), rules=LloydRules(until_filled=True))
        run = descent.run(self.centers)
        self.centers = run.centers.copy()
        self.weights = running_weights(rows, run.totals, run.totals.weights)
        return descent, run


Stream = OnlineCenters  # as the pickles of 0.1.0 name it
