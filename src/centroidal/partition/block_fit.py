"""A fit to rows in blocks: solve a summary, then finish by passes over all the rows."""

import copy

import numpy as np

from centroidal.partition.block_coreset import summarize_blocks
from centroidal.partition.choosing.choice import (
    KChoice,
    clusters_to_summarize,
    extrapolated,
)
from centroidal.partition.fit import check_centers, check_room, solve
from centroidal.partition.lloyd import Rules, Run, lloyd
from centroidal.partition.options import Options
from centroidal.partition.progress import iteration_bar
from centroidal.partition.search.improve import improve
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import as_random_state
from centroidal.runtime.threads import Team
from centroidal.sources.blocks import Blocks, BlockSource
from centroidal.sources.source import representable

_LEAST_GAIN = 3e-5  # of the cost, for a pass over all blocks to be worth another
_MORE_SEARCHES, _LEAST_SEARCH_GAIN = 4, 1e-3
_THOROUGH_SUMMARY = 4  # times the usual size


def most_clusters(options: Options) -> int:
    k = options.n_clusters
    return clusters_to_summarize(options.max_clusters) if isinstance(k, str) else int(k)


def is_plain_lloyd(options: Options) -> bool:
    return options.has_fixed_start and options.effort is None


def _polish(source: BlockSource, start: Array, rules: Rules) -> Run:
    """As a search ends in memory: go on while it pays, and then until the tolerance is met.

    The tolerance alone would keep the summary's noise wherever clusters lie far apart.
    """
    run = lloyd(source, start, rules._replace(tol=0, least_gain=_LEAST_GAIN))
    left = rules.max_iter - run.n_iter
    if not left or run.stop_reason != "tolerance" or rules.converged(run.totals):
        return run
    rest = lloyd(source, run.centers, rules._replace(max_iter=left))
    history = np.minimum.accumulate(run.history + rest.history).tolist()
    return rest._replace(history=history, n_iter=len(history))


def _solve_summary(blocks: Blocks, options: Options, team: Team) -> tuple[Array, KChoice | None]:
    random = as_random_state(options.random_state)
    scale = _THOROUGH_SUMMARY if options.search == "thorough" else 1
    summary = summarize_blocks(blocks, most_clusters(options), team, random, scale)
    quiet = copy.copy(options)  # `replace` would repeat the checks' warnings.
    vars(quiet).update(verbose=0, random_state=random)
    source, run, choice = solve(summary, quiet, team, blocks.allocate)
    # A search costs little beside passes over all rows, so it is renewed while it finds something.
    for _ in range(_MORE_SEARCHES if options.search == "auto" else 0):
        assert options.effort is not None
        before, run = run.history[-1], improve(source, run, options.rules, options.effort, random)
        if run.history[-1] >= before * (1 - _LEAST_SEARCH_GAIN):
            break
    return run.centers, choice and extrapolated(choice, summary, blocks.survey)


def solve_blocks(
    blocks: Blocks, options: Options, team: Team
) -> tuple[BlockSource, Run, KChoice | None]:
    """Find a start on a summary, unless one is given, and finish by passes over all rows."""
    rows, choice = blocks.stand_in, None
    check_room(options, blocks.survey.n_rows, rows.n_features)
    if options.has_fixed_start:
        start, _ = check_centers(options.init, rows, int(options.n_clusters), team)
    if not is_plain_lloyd(options):
        start, choice = _solve_summary(blocks, options, team)
    source = BlockSource(blocks, float(np.abs(start).max()))
    with iteration_bar(options.verbose, "k-means", options.max_iter) as observe:
        start, rules = representable(start, source), options.rules._replace(observe=observe)
        run = (lloyd if options.effort is None else _polish)(source, start, rules)
    return source, run, choice
