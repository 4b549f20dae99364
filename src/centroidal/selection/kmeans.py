"""`kmeans`, the function that users call: a fit, with the choice of k that "auto" asks for."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from centroidal.geometry.screen.packing import Packing
from centroidal.partition.choosing.choice import KChoice
from centroidal.partition.kmeans import fit
from centroidal.partition.options import Init, Options, among_options
from centroidal.partition.result import KMeansResult
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed
from centroidal.runtime.memory import MemoryLimit
from centroidal.selection.choose_k import choose
from centroidal.sources.matrices import Data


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
    return fit(X, sample_weight, Options(**among_options(locals())), UserWarning, natural_start)


def kmeans_segments(X: Any, n_clusters: int | str, **options: Any) -> KMeansResult:
    """`kmeans`, but "auto" takes the runner-up where there are no natural clusters."""
    return fit(X, None, Options(n_clusters, **options), UserWarning, _useful_start)


def natural_start(packing: Packing, options: Options) -> tuple[KChoice, Array]:
    choice, centers = choose(packing, options.max_clusters, options.trim, options.random)
    return choice, centers[choice.k]


def _useful_start(packing: Packing, options: Options) -> tuple[KChoice, Array]:
    choice, centers = choose(packing, options.max_clusters, options.trim, options.random)
    return choice, centers[choice.n_segments]
