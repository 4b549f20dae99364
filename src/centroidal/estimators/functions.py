"""scikit-learn's functions `k_means` and `kmeans_plusplus`, over our engine."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from centroidal.estimators.kmeans import KMeans
from centroidal.geometry.checking import check_cost_range, check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.counts import check_enough_rows
from centroidal.partition.options import Init
from centroidal.partition.seeding.plus_plus import plus_plus_rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed, as_random_state, check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.threads import Team
from centroidal.selection.kmeans import kmeans
from centroidal.sources.matrices import Data, opened


@documented(KMeans, kmeans)
def k_means(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    init: Init = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    verbose: bool = False,
    tol: float = 1e-4,
    random_state: Seed = None,
    copy_x: bool = True,
    algorithm: Literal["lloyd", "elkan"] = "lloyd",
    return_n_iter: bool = False,
) -> tuple[Any, ...]:
    """Exact k-means, in place of `sklearn.cluster.k_means`.

    Parameters
    ----------
    X, n_clusters, sample_weight, init, n_init, max_iter, verbose, tol, random_state
    copy_x, algorithm
    return_n_iter : bool
        Also return the number of iterations.

    Returns
    -------
    centroid : ndarray of shape (n_clusters, n_features)
    label : ndarray of shape (n_samples,)
        The index of each row's nearest centre.
    inertia : float
        The weighted sum of the rows' squared distances to their centres.
    best_n_iter : int
        Only with `return_n_iter`.

    See Also
    --------
    kmeans : The same fit, with more options and a fuller result.

    Examples
    --------
    >>> from centroidal import k_means
    >>> centers, labels, inertia = k_means([[1, 1], [2, 1], [4, 3], [5, 4]], 2, random_state=0)
    >>> inertia
    1.5
    """
    model = KMeans(
        n_clusters,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        verbose=verbose,
        tol=tol,
        random_state=random_state,
        copy_x=copy_x,
        algorithm=algorithm,
    ).fit(X, sample_weight=sample_weight)
    found = model.cluster_centers_, model.labels_, model.inertia_
    return (*found, model.n_iter_) if return_n_iter else found


@documented()
def kmeans_plusplus(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
) -> tuple[Array, Array]:
    """Choose rows as starting centres, in place of `sklearn.cluster.kmeans_plusplus`.

    Parameters
    ----------
    X : array-like, SciPy sparse matrix or path of shape (n_samples, n_features)
        Finite numbers. All rows are held in memory.
    n_clusters : int
        How many rows to choose.
    sample_weight : array-like of shape (n_samples,), optional
        Zero or more. A row of weight zero is never chosen.
    x_squared_norms : array-like of shape (n_samples,), optional
        Has no effect: the distances are computed from the rows themselves.
    random_state
    n_local_trials : int, optional
        How many rows are drawn for each centre; the one that lowers the inertia most is kept.
        By default 2 + log(n_clusters). With 1, this is the original k-means++.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        Their rows in X.

    References
    ----------
    Arthur and Vassilvitskii, "k-means++: The Advantages of Careful Seeding", SODA 2007.

    Examples
    --------
    >>> from centroidal import kmeans_plusplus
    >>> centers, indices = kmeans_plusplus([[0], [0], [9]], 2, random_state=0)
    >>> centers.tolist(), indices.tolist()
    ([[0.0], [9.0]], [1, 2])
    """
    if n_local_trials is not None:
        check_count(n_local_trials, "n_local_trials", " or None")
    team, random = Team(), as_random_state(random_state)
    rows = check_rows(opened(X), team, sample_weight)
    check_cost_range(rows)
    check_enough_rows(rows.n_rows, check_count(n_clusters, "n_clusters"))
    if x_squared_norms is not None and np.shape(x_squared_norms)[:1] != (rows.n_rows,):
        raise ValueError(
            f"The length of x_squared_norms should be {rows.n_rows}, the number of rows; "
            f"its shape is {np.shape(x_squared_norms)}."
        )
    indices = np.array(plus_plus_rows(Packing(rows, team), n_clusters, random, n_local_trials))
    return rows.points(indices).astype(rows.values.dtype), indices
