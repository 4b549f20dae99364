"""`kmeans`, the function that users call, and its choice between a whole fit and one in blocks."""

import contextlib
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_cost_range, check_metric, check_rows
from centroidal.partition.block_fit import is_plain_lloyd, most_clusters, solve_blocks
from centroidal.partition.codebook import Codebook
from centroidal.partition.counts import warn_of_empty_clusters
from centroidal.partition.fit import check_room, solve
from centroidal.partition.options import Init, Options
from centroidal.partition.result import KMeansResult
from centroidal.runtime.checks import Seed
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.threads import Team
from centroidal.sources.matrices import Data, column_names, opened
from centroidal.sources.placing import place
from centroidal.sources.stream import Stream


def kmeans(
    X: Data,
    n_clusters: int | Literal["auto"],
    *,
    max_clusters: int | None = None,
    sample_weight: ArrayLike | None = None,
    metric: str = "euclidean",
    p: float = 2,
    trim: float = 0.0,
    init: Init = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    search: Literal["auto", "none", "thorough"] = "auto",
    empty: Literal["farthest", "split"] = "farthest",
    random_state: Seed = None,
    n_threads: int | None = None,
    verbose: int = 0,
    memory_limit: MemoryLimit = None,
) -> KMeansResult:
    """Cluster the rows of X by exact k-means.

    Parameters
    ----------
    X : array-like, SciPy sparse matrix, path or Dask collection of shape (n_samples, n_features)
        Finite numbers. It is never changed. A C-ordered float32 or float64 array is not copied.
        A path names a .npy file, a Parquet file or a folder of Parquet files. A Dask array or
        DataFrame is clustered on the active client, and its labels are a Dask array.
    n_clusters : int or "auto"
        With "auto", `choose_k` picks it and supplies the start, in place of `init` and `n_init`.
    max_clusters : int, optional
        The most that "auto" may pick.
    sample_weight : array-like of shape (n_samples,), optional
        Zero or more. A row of weight zero is labelled but moves no centre.
    metric : {"euclidean", "cosine", "manhattan", "minkowski"}
        A row's cost is its squared distance, 1 - cosine, its distance, or its distance to the
        power `p`. Each has the centre that minimises it.
    p : float
        The power of "minkowski", 1 or more.
    trim : float
        The share of the weight, farthest first, to leave out of the centres and label -1.
    init : {"k-means++", "random", "uniform", "farthest", "hierarchical"}, array or callable
        An array has the shape (n_clusters, n_features).
        A callable is called as `init(X, n_clusters, random_state=...)`.
    n_init : int or "auto"
        Starts to try; the lowest SSE is kept. "auto" is 10 for "random" and a callable, else 1.
    max_iter : int
        The most Lloyd iterations in one run.
    tol : float
        Stop when the centres' squared shifts sum to at most `tol` times the features' mean
        (weighted) variance.
    search : {"auto", "none", "thorough"}
        How hard to look past the local optimum that Lloyd's iterations end in. "auto" moves
        centres and single rows within a modest budget, but means "none" when `init` is an array.
        "thorough" also breeds a population of solutions, and takes far longer.
    empty : {"farthest", "split"}
        Refill an empty cluster with the row farthest from its centre, or with half of the
        cluster that has the largest SSE.
    random_state : int, RandomState or Generator, optional
        The same seed gives the same bits on one machine, on any number of threads.
    n_threads : int, optional
        By default `OMP_NUM_THREADS`, or else the cores available to this process, within
        threadpoolctl's limits.
    verbose : int
        If not zero, show a progress bar on standard error.
    memory_limit : int or str, optional
        The memory that the fit may take, as bytes or such as "256MB". By default half of what is
        free. What needs more goes to a temporary file, and a seeded fit gives the same bits.

    Returns
    -------
    KMeansResult

    Examples
    --------
    >>> kmeans([[1, 1], [2, 1], [4, 3], [5, 4]], 2, random_state=0).inertia
    1.5
    """
    options = Options(
        n_clusters,
        max_clusters,
        metric,
        p,
        trim,
        init,
        n_init,
        max_iter,
        tol,
        search,
        empty,
        random_state,
        n_threads,
        verbose,
        memory_limit,
    )
    return fit(X, sample_weight, options, UserWarning)


def fit(X: Any, sample_weight: Any, options: Options, warning: type[Warning]) -> KMeansResult:
    """`warning` is the category in which to report clusters that end without rows."""
    team, metric = Team(options.n_threads), check_metric(options.metric, options.p)
    X, threads, limit = opened(X), options.n_threads, options.memory_limit
    most, plain = most_clusters(options), is_plain_lloyd(options)
    placed = place(X, sample_weight, metric, options.trim, most, threads, limit, plain)
    if placed.blocks is None:
        rows = check_rows(placed.X, team, placed.sample_weight, metric)
        check_cost_range(rows)
        check_room(options, rows.n_rows, rows.n_features)
        source, run, choice = solve(rows, options, team, placed.allocate)
        labels = source.public_labels()
    else:
        with contextlib.closing(placed.blocks) as blocks:
            rows, (passes, run, choice) = blocks.stand_in, solve_blocks(blocks, options, team)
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
        _columns=column_names(X),
    )
