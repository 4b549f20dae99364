"""A fit to all rows at once: seed, run the loop, keep the best, search."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from centroidal.geometry.checking import check_cost_range
from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.values import check_matrix
from centroidal.partition.choosing.choice import KChoice
from centroidal.partition.counts import check_enough_rows
from centroidal.partition.descent import Descent
from centroidal.partition.lloyd import Run
from centroidal.partition.options import Options
from centroidal.partition.progress import iteration_bar
from centroidal.partition.search.improve import improve
from centroidal.partition.seeding import SEEDINGS, without_outliers
from centroidal.partition.staged import solve_in_stages
from centroidal.runtime.arrays import Allocate, Array, aligned
from centroidal.runtime.threads import Team
from centroidal.sources.memory import MemorySource

# From a layer above: how "auto" chooses the number of clusters, and the centres to start from.
Chooser = Callable[[Packing, Options], tuple[KChoice, Array]]


def check_centers(given: Any, rows: Rows, n_clusters: int, team: Team) -> tuple[Array, float]:
    """Given starting centres as float64, and their largest magnitude."""
    given = given.toarray() if hasattr(given, "toarray") else given
    centers, reach = check_matrix(given, "init", team)
    if centers.shape != (n_clusters, rows.n_features):
        what = "clusters" if len(centers) != n_clusters else "features of the data"
        wanted = n_clusters if len(centers) != n_clusters else rows.n_features
        raise ValueError(
            f"The shape of the initial centers {centers.shape} does not match "
            f"the number of {what} {wanted}."
        )
    centers = centers.astype(np.float64)
    if rows.by_direction:
        if not centers.any(axis=1).all():
            raise ValueError("init has a centre that is all zeros, which has no direction.")
        return normalized(centers), 1.0
    if reach > float(np.finfo(rows.values.dtype).max):
        raise ValueError(f"init has values too large for X's dtype, {rows.values.dtype}.")
    if reach > rows.magnitude:
        check_cost_range(rows, reach)
    return centers, reach


def _seeded(packing: Packing, options: Options) -> Iterable[Array]:
    init, k, random = options.init, int(options.n_clusters), options.random
    if isinstance(init, str):
        # Draws follow the rows' order in the tiles, which a run changes. So all are made first.
        view = without_outliers(packing, options.trim)
        starts = [SEEDINGS[init](view, k, random) for _ in range(options.n_starts)]
        del view
        yield from starts
    elif callable(init):
        for _ in range(options.n_starts):
            proposed = init(packing.rows.as_given(), k, random_state=random)
            centers, reach = check_centers(proposed, packing.rows, k, packing.team)
            packing.cover(reach)
            yield centers


def solve(
    rows: Rows,
    options: Options,
    allocate: Allocate = aligned,
    choose: Chooser | None = None,
    verbose: int = 0,
) -> tuple[Descent, Run, KChoice | None]:
    """The best run, and the descent that holds its labels."""
    check_enough_rows(rows.n_rows, options.n_clusters)
    choice, reach = None, 0.0
    if options.has_fixed_start:
        start, reach = check_centers(options.init, rows, int(options.n_clusters), options.team)
    packing = Packing(rows, options.team, reach, allocate=allocate)
    if choose and options.n_clusters == "auto":
        choice, start = choose(packing, options)
    starts = [start] if choice or options.has_fixed_start else _seeded(packing, options)

    descent, best = None, None
    for number, start in enumerate(starts, 1):
        del descent  # Never hold two.
        descent = Descent(packing, len(start), options.trim, options.rules)
        title = f"k-means {number}/{options.n_starts}"
        with iteration_bar(verbose, title, options.max_iter) as observe:
            run = descent.run(start, observe)
        if best is None or run.history[-1] < best.history[-1] * (1 - 1e-12):
            best = run
    assert descent is not None
    assert best is not None
    if best is not run:
        descent.source.assign(best.centers)
    if options.effort is not None:
        best = improve(descent, best, options.effort, options.random)
    return descent, best, choice


def is_staged(rows: Rows, options: Options) -> bool:
    is_ample = not rows.is_sparse and rows.n_counted >= 2 * options.needs.n_clusters
    return is_ample and options.goes_in_stages(rows.n_rows, rows.n_features)


def solve_rows(
    rows: Rows, options: Options, allocate: Allocate, choose: Chooser | None, verbose: int = 0
) -> tuple[MemorySource, Run, KChoice | None]:
    """`solve`, or in stages where that suits. The source holds the labels."""
    if is_staged(rows, options):
        with iteration_bar(verbose, "k-means", None) as observe:
            return *solve_in_stages(rows, options, allocate, observe), None
    descent, run, choice = solve(rows, options, allocate, choose, verbose)
    return descent.source, run, choice
