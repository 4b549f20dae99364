"""One source made of many blocks, whose answers are merged in a fixed order."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from centroidal.geometry.checking import Metric
from centroidal.geometry.metrics.cosine import by_direction, directions
from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Allocate, Array
from centroidal.sources.bisection import FarSide, farthest_offset, side_towards
from centroidal.sources.block import Answer, PassCenters, RowBlock, RowSurvey
from centroidal.sources.source import Part, Totals, representable

_STEP_NUMBERS = itertools.count()


class Blocks(Protocol):
    """Where the blocks are: in a stream, or on a cluster."""

    metric: Metric
    survey: RowSurvey
    stand_in: Rows  # see `RowSurvey.checked_stand_in`
    allocate: Allocate  # for what this process makes from them

    def share(self, step: Any) -> Any:
        """Send a step to the blocks. Gives what stands for it in `fold`."""

    def fold(
        self,
        function: Callable[..., Answer],
        merge: Callable[[Answer, Answer], Answer],
        *shared: Any,
    ) -> Answer:
        """Merge `function(block, *shared)` over the blocks. Earlier rows are on the left."""

    def close(self) -> None:
        """Give back all that the blocks hold."""


class BlockTotals(NamedTuple):
    """What a pass brings back from some blocks."""

    means: Array  # unrounded
    weights: Array
    counts: Array  # the same array as `weights` for unweighted rows, so that it travels once
    costs: Array
    moved: int
    middle: Array  # the mean of all these rows
    variance: float

    def plus(self, other: "BlockTotals") -> "BlockTotals":
        """Steps from one mean towards the other, so an offset in the data costs no digits."""
        weights = self.weights + other.weights
        unweighted = self.counts is self.weights and other.counts is other.weights
        counts = weights if unweighted else self.counts + other.counts
        # From the heavier of the two, whose digits count for more.
        heavier = (other.weights > self.weights)[:, None]
        base = np.where(heavier, other.means, self.means)
        shares = np.where(heavier[:, 0], -self.weights, other.weights)
        means = other.means - self.means
        means *= (shares / np.where(weights > 0, weights, 1))[:, None]
        means += base
        share = other.weights.sum() / (weights.sum() or 1)
        rest, apart = self.weights.sum() / (weights.sum() or 1), other.middle - self.middle
        between = share * rest * np.square(apart).mean()
        return BlockTotals(
            means,
            weights,
            counts,
            self.costs + other.costs,
            self.moved + other.moved,
            self.middle + share * apart if rest else other.middle,
            float(rest * self.variance + share * other.variance + between),
        )


def totals_of(block: RowBlock, step: PassCenters, previous: PassCenters | None) -> BlockTotals:
    totals = block.totals(step, previous)
    weights, mass = totals.weights.copy(), totals.weights.sum()
    counts = totals.counts if block.rows.weights.size else weights
    middle = np.einsum("k,kf->f", weights / (mass or 1), totals.means)
    variance = totals.variance if mass else 0.0
    return BlockTotals(
        totals.means.copy(), weights, counts, totals.costs, totals.moved, middle, variance
    )


def _farthest_rows(count: int, block: RowBlock, step: PassCenters) -> list[tuple[float, Part]]:
    with block.after(step) as source:
        parts = source.farthest_rows(count)
    placed = block.rows.placed(step.centers, block.team)
    return [(float(np.square(part.center - placed[part.cluster]).sum()), part) for part in parts]


def _keep_farthest(count: int, *found: list[tuple[float, Part]]) -> list[tuple[float, Part]]:
    return sorted(itertools.chain(*found), key=lambda entry: -entry[0])[:count]


def _ask_members(
    question: Callable[..., Answer], cluster: int, block: RowBlock, step: PassCenters
) -> Answer:
    with block.after(step) as source:
        return question(block.rows, np.flatnonzero(source.public_labels() == cluster))


class BlockSource:
    """One run's passes over all the blocks, which serve one source at a time."""

    def __init__(self, blocks: Blocks, reach: float = 0.0) -> None:
        """Centres may be up to `reach` in size."""
        self._blocks, self._rows = blocks, blocks.stand_in
        self.dtype, self.has_means = self._rows.values.dtype, not blocks.metric.by_direction
        if not self.has_means:
            self._rows = by_direction(self._rows, type(self._rows), self._rows.scales)
        self._reach = max(reach, self._rows.magnitude)
        self.step: Any = None  # the last pass, as shared

    def assign(self, centers: Array) -> Totals:
        step = self._blocks.share(PassCenters(next(_STEP_NUMBERS), centers, self._reach))
        totals = self._blocks.fold(totals_of, BlockTotals.plus, step, self.step)
        self.step = step
        if self.has_means:
            best = representable(totals.means, self)
            shift = float(np.square(best - centers).sum())
        else:
            best, shift = directions(np.array(totals.means), centers, self._rows)
        cost, n_empty = float(totals.costs.sum()), int(np.count_nonzero(totals.counts == 0))
        weights, counts, costs, moved = totals.weights, totals.counts, totals.costs, totals.moved
        return Totals(best, weights, counts, costs, cost, moved, n_empty, shift, totals.variance)

    def farthest_rows(self, count: int) -> list[Part]:
        ask, keep = (functools.partial(each, count) for each in (_farthest_rows, _keep_farthest))
        found: Any = self._blocks.fold(ask, keep, self.step)
        return [part for _, part in found]

    def far_side(self, cluster: int, mean: Array) -> Part | None:
        def over_members(question: Callable[..., Any], merge: Any, **given: Array) -> Any:
            ask = functools.partial(_ask_members, functools.partial(question, **given), cluster)
            return self._blocks.fold(ask, merge, self.step)

        farther = functools.partial(max, key=operator.itemgetter(0))
        _, direction = over_members(farthest_offset, farther, mean=mean)
        side: FarSide = over_members(side_towards, FarSide.plus, mean=mean, direction=direction)
        return side.as_part(cluster, mean, self._rows)
