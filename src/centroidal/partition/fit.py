"""A whole fit: check the input, seed, run the loop, keep the best."""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.packing import Packing
from centroidal.geometry.rows import Rows, check_cost_range, check_matrix, check_rows
from centroidal.partition.empty import POLICIES
from centroidal.partition.lloyd import Rules, lloyd
from centroidal.partition.options import Options, as_random_state, check_count
from centroidal.partition.progress import iteration_bar
from centroidal.partition.result import KMeansResult
from centroidal.partition.seeding import SEEDINGS
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.sources.memory import MemorySource


def _check_centers(
    given: ArrayLike, rows: Rows, n_clusters: int, team: Team
) -> tuple[Array, float]:
    centers, reach = check_matrix(given, "init", team)
    if centers.shape != (n_clusters, rows.values.shape[1]):
        what = "clusters" if len(centers) != n_clusters else "features of the data"
        wanted = n_clusters if len(centers) != n_clusters else rows.values.shape[1]
        raise ValueError(
            f"The shape of the initial centers {centers.shape} does not match "
            f"the number of {what} {wanted}."
        )
    if reach > float(np.finfo(rows.values.dtype).max):
        raise ValueError(f"init has values too large for X's dtype, {rows.values.dtype}.")
    if reach > rows.magnitude:
        check_cost_range(rows, reach)
    return centers.astype(rows.values.dtype, copy=False), reach


def _starts(
    rows: Rows, n_clusters: int, options: Options, team: Team
) -> Iterator[tuple[Packing, Array]]:
    """Starting centres in the rows' dtype, each with a packing whose frame covers them."""
    init = options.init
    if not isinstance(init, str) and not callable(init):
        centers, reach = _check_centers(init, rows, n_clusters, team)
        yield Packing(rows, team, reach), centers
        return
    random, packing = as_random_state(options.random_state), Packing(rows, team)
    for _ in range(options.n_starts):
        if isinstance(init, str):
            yield packing, SEEDINGS[init](packing, n_clusters, random)
        else:
            proposed = init(rows.values, n_clusters, random_state=random)
            centers, reach = _check_centers(proposed, rows, n_clusters, team)
            packing.cover(reach)
            yield packing, centers


def _run(packing: Packing, start: Array, options: Options, title: str) -> tuple[KMeansResult, int]:
    """One start's result, and how many of its clusters are empty."""
    source = MemorySource(packing, len(start))
    with iteration_bar(options.verbose, title, options.max_iter) as observe:
        rules = Rules(options.max_iter, options.tol, POLICIES[options.empty], observe)
        run = lloyd(source, start.astype(np.float64), rules)
    result = KMeansResult(
        cluster_centers=run.centers.astype(start.dtype),
        labels=source.labels(),
        inertia=run.history[-1],
        cluster_inertia=run.totals.costs.copy(),
        inertia_history=np.array(run.history),
        n_iter=len(run.history),
        stop_reason=run.stop_reason,
    )
    return result, run.totals.n_empty


def fit(
    X: ArrayLike,
    n_clusters: int,
    sample_weight: ArrayLike | None,
    options: Options,
    warning: type[Warning],
) -> KMeansResult:
    """`warning` is the category in which to report clusters that end without rows."""
    n_clusters, team = check_count(n_clusters, "n_clusters"), Team(options.n_threads)
    rows = check_rows(X, team, sample_weight)
    if len(rows.values) < n_clusters:
        raise ValueError(f"n_samples={len(rows.values)} should be >= n_clusters={n_clusters}.")
    check_cost_range(rows)
    runs = (
        _run(packing, start, options, f"k-means {number}/{options.n_starts}")
        for number, (packing, start) in enumerate(_starts(rows, n_clusters, options, team), 1)
    )
    best, n_empty = min(runs, key=lambda run: run[0].inertia)
    if n_empty:
        cause = "max_iter is too low" if best.inertia > 0 else "X has too few distinct rows"
        warnings.warn(
            f"Number of distinct clusters ({n_clusters - n_empty}) found smaller than "
            f"n_clusters ({n_clusters}): {cause}.",
            warning,
            stacklevel=3,
        )
    return best
