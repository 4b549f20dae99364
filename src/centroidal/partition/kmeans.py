"""`kmeans`: check the input, seed, run the loop, keep the best."""

import warnings
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.packing import Packing
from centroidal.geometry.rows import Rows, check_cost_range, check_matrix, check_rows
from centroidal.partition.empty import POLICIES
from centroidal.partition.lloyd import Rules, lloyd
from centroidal.partition.options import (
    Seed,
    as_random_state,
    check_choice,
    check_count,
    check_seed,
    check_tolerance,
)
from centroidal.partition.progress import iteration_bar
from centroidal.partition.result import KMeansResult
from centroidal.partition.seeding import SEEDINGS
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.sources.memory import MemorySource

Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]


class EmptyClustersWarning(UserWarning):
    """Some clusters ended without rows."""


def _count_starts(init: Init, n_init: object) -> int:
    given = not isinstance(init, str) and not callable(init)
    if isinstance(n_init, str) and n_init == "auto":
        return 10 if callable(init) or (isinstance(init, str) and init == "random") else 1
    count = check_count(n_init, "n_init", ' or "auto"')
    if given and count > 1:
        warnings.warn(
            "Explicit initial center position passed: performing only one init "
            f"instead of n_init={count}.",
            RuntimeWarning,
            stacklevel=3,
        )
    return 1 if given else count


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
    rows: Rows, n_clusters: int, init: Init, count: int, seed: Seed, team: Team
) -> Iterator[tuple[Packing, Array]]:
    """Starting centres in the rows' dtype, each with a packing whose frame covers them."""
    if not isinstance(init, str) and not callable(init):
        centers, reach = _check_centers(init, rows, n_clusters, team)
        yield Packing(rows, team, reach), centers
        return
    random, packing = as_random_state(seed), Packing(rows, team)
    for _ in range(count):
        if isinstance(init, str):
            yield packing, SEEDINGS[init](packing, n_clusters, random)
        else:
            proposed = init(rows.values, n_clusters, random_state=random)
            centers, reach = _check_centers(proposed, rows, n_clusters, team)
            packing.cover(reach)
            yield packing, centers


def _fit(packing: Packing, start: Array, rules: Rules) -> tuple[KMeansResult, int]:
    source = MemorySource(packing, len(start))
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


def kmeans(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    init: Init = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    empty: Literal["farthest", "split"] = "farthest",
    random_state: Seed = None,
    n_threads: int | None = None,
    verbose: int = 0,
) -> KMeansResult:
    """Cluster the rows of X by exact k-means.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite numbers. It is never changed. A C-ordered float32 or float64 array is not copied.
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), optional
        Zero or more. A row of weight zero is labelled but moves no centre.
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features), or callable
        A callable is called as `init(X, n_clusters, random_state=...)`.
    n_init : int or "auto"
        Starts to try; the lowest SSE is kept. "auto" is 10 for "random" and a callable, else 1.
    max_iter : int
        The most Lloyd iterations in one run.
    tol : float
        Stop when the centres' squared shifts sum to at most `tol` times the features' mean
        (weighted) variance.
    empty : {"farthest", "split"}
        Refill an empty cluster with the row farthest from its centre, or with half of the
        cluster that has the largest SSE.
    random_state : int, RandomState or Generator, optional
        The same seed gives the same bits on one machine, on any number of threads.
    n_threads : int, optional
        By default `OMP_NUM_THREADS`, or else the cores available to this process.
    verbose : int
        If not zero, show a progress bar on standard error.

    Returns
    -------
    KMeansResult

    Examples
    --------
    >>> kmeans([[1, 1], [2, 1], [4, 3], [5, 4]], 2, random_state=0).inertia
    1.5
    """
    n_clusters = check_count(n_clusters, "n_clusters")
    policy = POLICIES[check_choice(empty, "empty", POLICIES)]
    rules = Rules(check_count(max_iter, "max_iter"), check_tolerance(tol), policy)
    if isinstance(init, str):
        check_choice(init, "init", SEEDINGS)
    check_seed(random_state)
    n_starts, team = _count_starts(init, n_init), Team(n_threads)
    rows = check_rows(X, team, sample_weight)
    if len(rows.values) < n_clusters:
        raise ValueError(f"n_samples={len(rows.values)} should be >= n_clusters={n_clusters}.")
    check_cost_range(rows)

    def fits() -> Iterator[tuple[KMeansResult, int]]:
        starts = _starts(rows, n_clusters, init, n_starts, random_state, team)
        for number in range(1, n_starts + 1):
            with iteration_bar(verbose, f"k-means {number}/{n_starts}", max_iter) as observe:
                fit = _fit(*next(starts), rules._replace(observe=observe))
            yield fit

    best, n_empty = min(fits(), key=lambda fit: fit[0].inertia)
    if n_empty:
        cause = "max_iter is too low" if best.inertia > 0 else "X has too few distinct rows"
        warnings.warn(
            f"Number of distinct clusters ({n_clusters - n_empty}) found smaller than "
            f"n_clusters ({n_clusters}): {cause}.",
            EmptyClustersWarning,
            stacklevel=2,
        )
    return best
