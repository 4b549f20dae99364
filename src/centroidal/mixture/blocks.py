"""Rows in blocks, streamed or on a cluster, as a source for the EM loop."""

import functools
import operator

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.mixture.model import Mixture
from centroidal.mixture.sample import Sample
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.sources.block import GappyRows, RowBlock
from centroidal.sources.blocks import Blocks


def as_sample(rows: Rows, n_levels: tuple[int, ...], team: Team) -> Sample:
    """Of checked rows, whose last columns are the codes of categories."""
    weights, has_gaps = rows.weights if rows.weights.size else None, isinstance(rows, GappyRows)
    return Sample.of_matrix(
        rows.values, n_levels, weights=weights, team=team, may_have_gaps=has_gaps
    )


def _totals(n_levels: tuple[int, ...], block: RowBlock, mixture: Mixture) -> Array:
    return as_sample(block.rows, n_levels, block.team).totals(mixture)


def draw_by_weight(
    weights: Array, n_rows: int, mass: float, n_counted: int, size: int, seed: int, first: int = 0
) -> tuple[Array, Array]:
    """From some of `n_counted` rows, their part of about `size`, and the chance that each had.

    Half go by weight and half by count, so that a few heavy rows cannot take all the draws. A
    row's luck depends on its number alone, however the rows are cut into blocks.
    """
    weights = weights if weights.size else np.ones(1)
    chances = (weights > 0) * 1.0
    if size < n_counted:
        chances = np.minimum((weights / mass + chances / n_counted) * size / 2, 1)
    luck = np.random.Generator(np.random.PCG64(seed).advance(first)).random(n_rows)
    chosen = np.flatnonzero(luck < chances)
    return chosen, np.broadcast_to(chances, n_rows)[chosen]


def _draw(
    mass: float, n_counted: int, size: int, seed: int, block: RowBlock
) -> list[tuple[Array, Array]]:
    rows, first = block.rows, block.first
    chosen, chances = draw_by_weight(rows.weights, rows.n_rows, mass, n_counted, size, seed, first)
    return [(rows.values[chosen], rows.all_weights(chosen) / chances)]


class MixtureBlocks:
    def __init__(self, blocks: Blocks, n_levels: tuple[int, ...], team: Team) -> None:
        self._blocks, self._team, self.n_levels = blocks, team, n_levels
        self.mass, self.n_counted = blocks.survey.mass, blocks.survey.n_counted
        self.n_rows = blocks.survey.n_rows
        self.n_features = blocks.stand_in.n_features - len(n_levels)

    def totals(self, mixture: Mixture) -> Array:
        """Every block takes its sums about the same means, so they simply add."""
        of_block = functools.partial(_totals, self.n_levels)
        totals: Array = self._blocks.fold(of_block, operator.add, self._blocks.share(mixture))
        return totals

    def draw(self, size: int, seed: int) -> Sample:
        """About `size` rows, from every block, weighted to stand for all."""
        draw = functools.partial(_draw, self.mass, self.n_counted, size, seed)
        pieces: list[tuple[Array, Array]] = self._blocks.fold(draw, operator.add)
        values, weights = map(np.concatenate, zip(*pieces, strict=True))
        return Sample.of_matrix(
            values,
            self.n_levels,
            weights=None if (weights == 1).all() else weights,
            team=self._team,
        )
