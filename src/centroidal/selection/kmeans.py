"""`kmeans`, the function that users call: a fit, with the choice of k that "auto" asks for."""

import functools
from typing import Any, Literal

from numpy.typing import ArrayLike

from centroidal.partition.kmeans import fit
from centroidal.partition.options import OPTIONS_HELP, Init, Options, among_options
from centroidal.partition.result import KMeansResult
from centroidal.runtime.checks import Seed
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import MemoryLimit
from centroidal.selection.choose_k import chosen_start
from centroidal.sources.matrices import Data


@documented(OPTIONS_HELP)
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
    search: Literal["auto", "none", "fast", "thorough"] = "auto",
    empty: Literal["farthest", "split"] = "farthest",
    random_state: Seed = None,
    n_threads: int | None = None,
    verbose: int = 0,
    memory_limit: MemoryLimit = None,
) -> KMeansResult:
    """Cluster the rows of X by exact k-means.

    Parameters
    ----------
    X, n_clusters, max_clusters, sample_weight, metric, p, trim, init, n_init, max_iter, tol
    search, empty, random_state, n_threads, verbose, memory_limit

    Returns
    -------
    KMeansResult
        The centres, the labels and the inertia, with a `predict` method.

    See Also
    --------
    KMeans : The same fit as a scikit-learn estimator.
    choose_k : How "auto" finds the number of clusters.

    References
    ----------
    Lloyd (1982), "Least squares quantization in PCM".

    Arthur and Vassilvitskii (2007), "k-means++: The advantages of careful seeding".

    Examples
    --------
    >>> from centroidal import kmeans
    >>> kmeans([[1, 1], [2, 1], [4, 3], [5, 4]], 2, random_state=0).inertia
    1.5
    """
    return fit(X, sample_weight, Options(**among_options(locals())), UserWarning, chosen_start)


def kmeans_segments(
    X: Any, n_clusters: int | str, sample_weight: Any = None, **options: Any
) -> KMeansResult:
    """`kmeans`, but "auto" takes the runner-up where there are no natural clusters."""
    choose = functools.partial(chosen_start, segments=True)
    checked = Options(n_clusters, **options)
    checked.needs = checked.needs._replace(is_plain_lloyd=False)  # So memory changes no bit.
    return fit(X, sample_weight, checked, UserWarning, choose)
