"""A fit to rows in blocks: solve a summary, then finish by passes over all the rows."""

import numpy as np

from centroidal.partition.block_coreset import summarize_blocks
from centroidal.partition.choosing.choice import KChoice, extrapolated
from centroidal.partition.fit import Chooser, check_centers, solve, solve_rows
from centroidal.partition.lloyd import LloydRules, Observe, Run, lloyd
from centroidal.partition.options import Options
from centroidal.partition.progress import iteration_bar
from centroidal.partition.search.improve import EFFORTS, improve
from centroidal.partition.staged import least_gain
from centroidal.runtime.arrays import Array
from centroidal.sources.blocks import Blocks, BlockSource
from centroidal.sources.source import Source

_LEAST_GAIN = 5e-6  # of the cost, for a pass over all blocks to be worth another
_MORE_SEARCHES, _LEAST_SEARCH_GAIN = 4, 1e-3
# Beside passes over all rows, a finer and longer search of the summary costs little.
_RENEWED = EFFORTS["auto"]._replace(least_rows=10_000, scale=16)
_MOST_ROUGH = 256  # centres, by which a summary is drawn for a fit in stages
_THOROUGH_SUMMARY = 4  # times the usual size


def _polish(source: Source, start: Array, rules: LloydRules, observe: Observe | None) -> Run:
    """As a search ends in memory: go on while it pays, and then until the tolerance is met.

    The tolerance alone would keep the summary's noise wherever clusters lie far apart.
    """
    run = lloyd(source, start, rules._replace(tol=0, least_gain=_LEAST_GAIN), observe)
    if run.stop_reason in ("labels_unchanged", "max_iter"):
        return run
    reason, left = rules.converged(run.totals), rules.max_iter - run.n_iter
    if reason or not left:
        return run._replace(stop_reason=reason or "max_iter")
    rest = lloyd(source, run.centers, rules._replace(max_iter=left), observe)
    history = np.minimum.accumulate(run.history + rest.history).tolist()
    return rest._replace(history=history, n_iter=len(history))


def _solve_summary(
    blocks: Blocks, options: Options, choose: Chooser | None, in_stages: bool
) -> tuple[Array, KChoice | None]:
    k = options.needs.n_clusters
    scale = _THOROUGH_SUMMARY if options.search == "thorough" else 1
    if in_stages:  # Many centres would take longer to find than the summary saves.
        n_rough = min(k, _MOST_ROUGH)
        summary = summarize_blocks(blocks, k, options.team, options.random, n_rough=n_rough)
        return solve_rows(summary, options, blocks.allocate, None)[1].centers, None
    summary = summarize_blocks(blocks, k, options.team, options.random, scale)
    descent, run, choice = solve(summary, options, blocks.allocate, choose)
    # It is renewed while it finds something.
    for _ in range(_MORE_SEARCHES if options.search == "auto" else 0):
        before, run = run.history[-1], improve(descent, run, _RENEWED, options.random)
        if run.history[-1] >= before * (1 - _LEAST_SEARCH_GAIN):
            break
    return run.centers, choice and extrapolated(choice, summary, blocks.survey.n_counted)


def solve_blocks(
    blocks: Blocks, options: Options, choose: Chooser | None
) -> tuple[BlockSource, Run, KChoice | None]:
    """Find a start on a summary, unless one is given, and finish by passes over all rows."""
    choice, rules = None, options.rules
    in_stages = options.goes_in_stages(blocks.survey.n_rows, blocks.stand_in.n_features)
    if options.has_fixed_start:
        start, _ = check_centers(
            options.init, blocks.stand_in, int(options.n_clusters), options.team
        )
    if not options.is_plain_lloyd:
        start, choice = _solve_summary(blocks, options, choose, in_stages)
    source = BlockSource(blocks, float(np.abs(start).max()))
    finish = _polish if options.effort and not in_stages else lloyd
    if in_stages and options.tol:
        rules = rules._replace(least_gain=least_gain(options))
    with iteration_bar(
        options.verbose, "k-means", None if in_stages else options.max_iter
    ) as observe:
        return source, finish(source, start, rules, observe), choice
