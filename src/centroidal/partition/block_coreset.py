"""A weighted sample of bounded size, drawn from every block, that seeding and search can work on.

As in k-means|| (Bahmani and others, 2012), rows are drawn by their distance from rough centres, and
again from better centres while that still changes much. The draws do not depend on how the rows
are ordered, so a sorted file is summarised as well as a shuffled one.
"""

import functools
import operator
from collections.abc import Callable

import numpy as np

from centroidal.geometry.checking import check_rows
from centroidal.geometry.rows import NONE, Rows, as_values
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.search.coreset import draw_evenly, rough_fit, sensitivities, subset_in
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team
from centroidal.sources.block import PassCenters, RowBlock, RowSurvey
from centroidal.sources.blocks import Blocks, BlockSource
from centroidal.sources.plan import MOST_WHOLE_BYTES, MOST_WHOLE_ROWS, ROW_OVERHEAD
from centroidal.sources.source import Totals

_LEAST_ROWS, _SHARE_OF_ROWS = 40_000, 0.1
_ROWS_PER_CLUSTER, _MOST_PER_CLUSTER = 400, 1000
_ENOUGH_PER_CLUSTER = 40
_MAX_ROUNDS = 6
_MASKING = 8  # Centres that cost this many times too much may have hidden a rare cluster.

_Piece = tuple[Array, Array]  # rows and their weights


def _size(blocks: Blocks, n_clusters: int, effort: int) -> int:
    each = 2 * blocks.stand_in.row_bytes + ROW_OVERHEAD
    size = min(int(_SHARE_OF_ROWS * blocks.survey.n_counted), _MOST_PER_CLUSTER * n_clusters)
    size = effort * max(size, _ROWS_PER_CLUSTER * n_clusters, _LEAST_ROWS)
    most = min(MOST_WHOLE_ROWS, MOST_WHOLE_BYTES // each)
    size = min(size, max(most, _ENOUGH_PER_CLUSTER * n_clusters))
    needed = min(size, blocks.survey.n_counted) * ROW_OVERHEAD // 2
    require_memory(needed, f"Seeding {n_clusters:,} clusters", "Give starting centres as init.")
    return size


def _generator(seed: int, block: RowBlock) -> np.random.RandomState:
    return np.random.RandomState(np.random.PCG64([seed, block.first]))


def _piece(rows: Rows) -> list[_Piece]:
    return [(rows.stored, rows.all_weights())]


def _every_row(block: RowBlock) -> list[_Piece]:
    return _piece(subset_in(block.allocate, block.rows, np.flatnonzero(block.rows.all_weights())))


def _at_random(survey: RowSurvey, size: int, seed: int, block: RowBlock) -> list[_Piece]:
    """Half by weight and half by count, so that a few heavy rows cannot take all the draws."""
    weights = block.rows.weights if block.rows.weights.size else np.ones(1)
    chances = np.minimum((weights / survey.mass + (weights > 0) / survey.n_counted) * size / 2, 1)
    chosen = np.flatnonzero(_generator(seed, block).random_sample(block.rows.n_rows) < chances)
    chances = np.broadcast_to(chances, block.rows.n_rows)
    weights = block.rows.all_weights(chosen) / chances[chosen]
    return _piece(subset_in(block.allocate, block.rows, chosen, weights))


def _by_sensitivity(
    survey: RowSurvey, totals: Totals, size: int, seed: int, block: RowBlock, step: PassCenters
) -> list[_Piece]:
    with block.after(step) as source:
        chances = sensitivities(totals, size, survey.n_counted)
        return _piece(draw_evenly(source, chances, _generator(seed, block)))


def _gather(
    blocks: Blocks, team: Team, least: int, draw: Callable[..., list[_Piece]], *shared: object
) -> Rows:
    """Filled up to `least` rows, with copies that have no weight."""
    parts, their_weights = zip(*blocks.fold(draw, operator.add, *shared), strict=True)
    weights = np.concatenate(their_weights)
    values = blocks.allocate((len(weights), parts[0].shape[1]), parts[0].dtype)
    np.concatenate(parts, out=values)
    del parts, their_weights
    if len(values) < least:
        values = np.resize(values, (least, values.shape[1]))
        weights = np.append(weights, np.zeros(least - len(weights)))
    # The weights have been checked, and scaled up they may exceed what a user may give.
    rows = check_rows(as_values(values), team, None, blocks.metric)
    return rows if (weights == 1).all() else rows.subset(slice(None), weights)


def summarize_blocks(
    blocks: Blocks,
    n_clusters: int,
    team: Team,
    random: np.random.RandomState,
    effort: int = 1,
    n_rough: int | None = None,
) -> Rows:
    """Rows whose cost about any `n_clusters` centres is close to that of all the rows."""
    survey, size = blocks.survey, _size(blocks, n_clusters, effort)
    gather = functools.partial(_gather, blocks, team, n_clusters)
    if survey.n_counted <= size:
        return gather(_every_row)
    seed, n_rough = int(random.randint(2**31)), n_rough or n_clusters
    rows = gather(functools.partial(_at_random, survey, max(size // 4, 64), seed))
    rough = rough_fit(Packing(rows, team, allocate=blocks.allocate), n_rough, 0, random)[1]
    for attempt in range(1, _MAX_ROUNDS + 1):
        del rows  # Never hold two.
        source = BlockSource(blocks)
        totals = source.assign(rough.centers)._replace(centers=NONE)
        draw = functools.partial(_by_sensitivity, survey, totals, size, seed + attempt)
        rows = gather(draw, source.step)
        rough = rough_fit(Packing(rows, team, allocate=blocks.allocate), n_rough, 0, random)[1]
        if _MASKING * rough.totals.cost >= totals.cost:
            break
    return rows
