"""A whole fit: check the input, seed, run the loop, keep the best."""

import contextlib
import copy
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from centroidal.geometry.checking import check_cost_range, check_metric, check_rows
from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.packing import Packing
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import check_matrix
from centroidal.partition.block_summary import summarize_blocks
from centroidal.partition.choosing.choice import (
    KChoice,
    choose,
    clusters_to_summarize,
    extrapolated,
)
from centroidal.partition.codebook import Codebook
from centroidal.partition.counts import check_enough_rows, warn_of_empty_clusters
from centroidal.partition.lloyd import Rules, Run, lloyd
from centroidal.partition.options import Options
from centroidal.partition.progress import iteration_bar
from centroidal.partition.result import KMeansResult
from centroidal.partition.search.improve import improve
from centroidal.partition.seeding import SEEDINGS, without_outliers
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import as_random_state
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team
from centroidal.sources.blocks import Blocks, BlockSource
from centroidal.sources.memory import MemorySource
from centroidal.sources.placing import place
from centroidal.sources.source import representable
from centroidal.sources.stream import Stream

_CENTER_COPIES = 8
_LEAST_GAIN = 3e-5  # of the cost, for a pass over all blocks to be worth another
_MORE_SEARCHES, _LEAST_SEARCH_GAIN = 4, 1e-3
_THOROUGH_SUMMARY = 4  # times the usual size


def check_centers(given: Any, rows: Rows, n_clusters: int, team: Team) -> tuple[Array, float]:
    """Given starting centres as float64, and their largest magnitude."""
    given = given.toarray() if hasattr(given, "toarray") else given
    centers, reach = check_matrix(given, "init", team)
    if centers.shape != (n_clusters, rows.values.shape[1]):
        what = "clusters" if len(centers) != n_clusters else "features of the data"
        wanted = n_clusters if len(centers) != n_clusters else rows.values.shape[1]
        raise ValueError(
            f"The shape of the initial centers {centers.shape} does not match "
            f"the number of {what} {wanted}."
        )
    centers = centers.astype(np.float64)
    if rows.scales.size:
        if not centers.any(axis=1).all():
            raise ValueError("init has a centre that is all zeros, which has no direction.")
        return normalized(centers), 1.0
    if reach > float(np.finfo(rows.values.dtype).max):
        raise ValueError(f"init has values too large for X's dtype, {rows.values.dtype}.")
    if reach > rows.magnitude:
        check_cost_range(rows, reach)
    return centers, reach


def _best_run(
    packing: Packing, starts: Iterable[Array], options: Options
) -> tuple[MemorySource, Run]:
    """The run with the lowest cost, and a source that holds its labels."""
    source, best, run = None, None, None
    for number, start in enumerate(starts, 1):
        del source  # Never hold two.
        source, title = (
            MemorySource(packing, len(start), options.trim),
            f"k-means {number}/{options.n_starts}",
        )
        with iteration_bar(options.verbose, title, options.max_iter) as observe:
            run = lloyd(
                source, representable(start, source), options.rules._replace(observe=observe)
            )
        if best is None or run.history[-1] < best.history[-1] * (1 - 1e-12):
            best = run
    assert source is not None
    assert best is not None
    if best is not run:
        source.assign(best.centers)
    return source, best


def _seeded(
    packing: Packing, n_clusters: int, options: Options, random: np.random.RandomState
) -> Iterable[Array]:
    init = options.init
    if isinstance(init, str):
        # Draws follow the rows' order in the tiles, which a run changes. So all are made first.
        view = without_outliers(packing, options.trim)
        starts = [SEEDINGS[init](view, n_clusters, random) for _ in range(options.n_starts)]
        del view
        yield from starts
    elif callable(init):
        for _ in range(options.n_starts):
            proposed = init(packing.rows.as_given(), n_clusters, random_state=random)
            centers, reach = check_centers(proposed, packing.rows, n_clusters, packing.team)
            packing.cover(reach)
            yield centers


def solve(rows: Rows, options: Options, team: Team) -> tuple[MemorySource, Run, KChoice | None]:
    # Made on demand: seeding a generator takes a third as long as a small fit.
    random, choice = functools.cache(lambda: as_random_state(options.random_state)), None
    starts: Iterable[Array]
    check_enough_rows(rows.n_rows, options.n_clusters)
    if isinstance(options.n_clusters, str):
        packing = Packing(rows, team)
        choice, solutions = choose(packing, options.max_clusters, options.trim, random())
        starts = [solutions[choice.k]]
    elif isinstance(options.init, str) or callable(options.init):
        packing = Packing(rows, team)
        starts = _seeded(packing, int(options.n_clusters), options, random())
    else:
        centers, reach = check_centers(options.init, rows, options.n_clusters, team)
        packing, starts = Packing(rows, team, reach), [centers]
    source, run = _best_run(packing, starts, options)
    if options.effort is not None:
        run = improve(source, run, options.rules, options.effort, random())
    return source, run, choice


def _check_room(options: Options, n_rows: int, n_features: int) -> None:
    if isinstance(options.n_clusters, str):
        return
    check_enough_rows(n_rows, options.n_clusters)
    needed = _CENTER_COPIES * 8 * int(options.n_clusters) * n_features
    require_memory(needed, "The centres", "Use fewer clusters or fewer features.")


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
    summary = summarize_blocks(blocks, _most_clusters(options), team, random, scale)
    quiet = copy.copy(options)  # `replace` would repeat the checks' warnings.
    vars(quiet).update(verbose=0, random_state=random)
    source, run, choice = solve(summary, quiet, team)
    # A search costs little beside passes over all rows, so it is renewed while it finds something.
    for _ in range(_MORE_SEARCHES if options.search == "auto" else 0):
        assert options.effort is not None
        before, run = run.history[-1], improve(source, run, options.rules, options.effort, random)
        if run.history[-1] >= before * (1 - _LEAST_SEARCH_GAIN):
            break
    return run.centers, choice and extrapolated(choice, summary, blocks.survey)


def _solve_blocks(
    blocks: Blocks, options: Options, team: Team
) -> tuple[BlockSource, Run, KChoice | None]:
    """Find a start on a summary, unless one is given, and finish by passes over all rows."""
    rows, choice = blocks.stand_in, None
    _check_room(options, blocks.survey.n_rows, rows.n_features)
    if options.has_fixed_start:
        start, _ = check_centers(options.init, rows, int(options.n_clusters), team)
    if not options.has_fixed_start or options.effort is not None:
        start, choice = _solve_summary(blocks, options, team)
    source = BlockSource(blocks, float(np.abs(start).max()))
    with iteration_bar(options.verbose, "k-means", options.max_iter) as observe:
        start, rules = representable(start, source), options.rules._replace(observe=observe)
        run = (lloyd if options.effort is None else _polish)(source, start, rules)
    return source, run, choice


def _most_clusters(options: Options) -> int:
    k = options.n_clusters
    return clusters_to_summarize(options.max_clusters) if isinstance(k, str) else int(k)


def fit(X: Any, sample_weight: Any, options: Options, warning: type[Warning]) -> KMeansResult:
    """`warning` is the category in which to report clusters that end without rows."""
    team, metric = Team(options.n_threads), check_metric(options.metric, options.p)
    threads, limit = options.n_threads, options.memory_limit
    placed = place(X, sample_weight, metric, options.trim, _most_clusters(options), threads, limit)
    if placed.blocks is None:
        rows = check_rows(placed.X, team, sample_weight, metric)
        check_cost_range(rows)
        _check_room(options, rows.n_rows, rows.n_features)
        source, run, choice = solve(rows, options, team)
        labels = source.public_labels()
    else:
        with contextlib.closing(placed.blocks) as blocks:
            rows, (passes, run, choice) = blocks.stand_in, _solve_blocks(blocks, options, team)
            if isinstance(blocks, Stream) and placed.partitions is None:
                labels = blocks.labels(passes.step)
    if placed.partitions is not None:  # Labels are exact, so they need nothing that the fit kept.
        labels = Codebook(run.centers, threads, metric).predict(placed.partitions, placed.sizes)
    cut_short = run.stop_reason == "max_iter"
    warn_of_empty_clusters(run.totals.n_empty, len(run.centers), cut_short, warning, depth=2)
    return KMeansResult(
        cluster_centers=run.centers.astype(rows.values.dtype),
        labels=labels,
        inertia=run.history[-1] * rows.cost_factor,
        cluster_inertia=run.totals.costs * rows.cost_factor,
        inertia_history=np.array(run.history) * rows.cost_factor,
        n_iter=run.n_iter,
        stop_reason=run.stop_reason,
        choice=choice,
        cutoff=run.totals.cutoff * rows.cost_factor,
        _metric=metric,
        _memory_limit=limit,
    )
