"""A fit to all rows at once: seed, run the loop, keep the best, search."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from centroidal.geometry.checking import check_cost_range
from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.values import check_matrix
from centroidal.partition.choosing.choice import (
    KChoice,
    choose,
)
from centroidal.partition.counts import check_enough_rows
from centroidal.partition.lloyd import Run, lloyd
from centroidal.partition.options import Options
from centroidal.partition.progress import iteration_bar
from centroidal.partition.search.improve import improve
from centroidal.partition.seeding import SEEDINGS, without_outliers
from centroidal.runtime.arrays import Allocate, Array, aligned
from centroidal.runtime.checks import as_random_state
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team
from centroidal.sources.memory import MemorySource
from centroidal.sources.source import representable

_CENTER_COPIES = 8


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


def solve(
    rows: Rows, options: Options, team: Team, allocate: Allocate = aligned
) -> tuple[MemorySource, Run, KChoice | None]:
    # Made on demand: seeding a generator takes a third as long as a small fit.
    random, choice = functools.cache(lambda: as_random_state(options.random_state)), None
    starts: Iterable[Array]
    check_enough_rows(rows.n_rows, options.n_clusters)
    if isinstance(options.n_clusters, str):
        packing = Packing(rows, team, allocate=allocate)
        choice, solutions = choose(packing, options.max_clusters, options.trim, random())
        starts = [solutions[choice.k]]
    elif isinstance(options.init, str) or callable(options.init):
        packing = Packing(rows, team, allocate=allocate)
        starts = _seeded(packing, int(options.n_clusters), options, random())
    else:
        centers, reach = check_centers(options.init, rows, options.n_clusters, team)
        packing, starts = Packing(rows, team, reach, allocate=allocate), [centers]
    source, run = _best_run(packing, starts, options)
    if options.effort is not None:
        run = improve(source, run, options.rules, options.effort, random())
    return source, run, choice


def check_room(options: Options, n_rows: int, n_features: int) -> None:
    if isinstance(options.n_clusters, str):
        return
    check_enough_rows(n_rows, options.n_clusters)
    needed = _CENTER_COPIES * 8 * int(options.n_clusters) * n_features
    require_memory(needed, "The centres", "Use fewer clusters or fewer features.")
