"""The scikit-learn estimator for k-means within size limits."""

from typing import Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from centroidal.estimators.centers import CenterModel
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.checking import check_cost_range, check_rows, threads_from_jobs
from centroidal.geometry.metrics.registry import is_sparse
from centroidal.geometry.pairwise.distances import row_costs
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import check_matrix
from centroidal.partition.counts import check_enough_rows, warn_of_empty_clusters
from centroidal.partition.options import OPTIONS_HELP, Init, Options
from centroidal.partition.sized.fit import N_STARTS, fit_sized
from centroidal.partition.sized.labelling import label_within
from centroidal.partition.sized.limits import size_limits
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed, check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.threads import Team
from centroidal.sources.matrices import Data, check_column_order, column_names


@documented(OPTIONS_HELP, CenterModel)
class KMeansConstrained(CenterModel):
    """k-means whose clusters have sizes within limits, in place of `k_means_constrained`'s.

    Parameters
    ----------
    n_clusters : int
        The number of clusters.
    size_min, size_max : int, optional
        The fewest and the most rows in a cluster. Limits that cannot be met are refused.
    init
    n_init : int or "auto"
        Starts to try, and then swaps of one centre. "auto" is 10. An array as `init` gets neither.
    max_iter, tol, verbose, random_state
    copy_x : bool
        Has no effect: X is never changed.
    n_jobs : int, optional
        If positive, stands for `n_threads`.
    n_threads

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Those of least SSE about the centres, among all that keep the limits.
    inertia_ : float
        That SSE.
    n_iter_ : int
        Lloyd iterations on all rows, after the search.
    n_features_in_, feature_names_in_

    See Also
    --------
    KMeans : Has no limits.

    References
    ----------
    Bradley, Bennett and Demiriz (2000), "Constrained k-means clustering".

    Examples
    --------
    >>> from centroidal import KMeansConstrained
    >>> X = [[0], [1], [2], [9]]
    >>> model = KMeansConstrained(2, size_min=2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.ravel().tolist())
    [0.5, 5.5]
    """

    __module__ = "centroidal"

    def __init__(
        self,
        n_clusters: int = 8,
        size_min: int | None = None,
        size_max: int | None = None,
        *,
        init: Init = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        n_jobs: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def _dense_rows(self, X: Data, team: Team, *, reset: bool) -> Rows:
        if is_sparse(X):
            raise TypeError("KMeansConstrained takes no sparse rows. Use X.toarray().")
        return check_rows(validate_rows(self, X, reset=reset), team)

    def fit(self, X: Data, y: object = None) -> Self:
        """Cluster the rows of X, which are dense and in memory. `y` is ignored."""
        k, is_seeded = check_count(self.n_clusters, "n_clusters"), isinstance(self.init, str)
        options = Options(
            k,
            n_init=N_STARTS if is_seeded and self.n_init == "auto" else self.n_init,
            n_threads=threads_from_jobs(self.n_threads, self.n_jobs),
            **{key: vars(self)[key] for key in ("init", "max_iter", "tol", "verbose")},
            random_state=self.random_state,
        )
        check_column_order(X, column_names(self.init), "init has")
        with self._all_or_nothing():
            rows, team = self._dense_rows(X, options.team, reset=True), options.team
            check_enough_rows(rows.n_rows, k)
            check_cost_range(rows)
            limits = size_limits(self.size_min, self.size_max, rows.n_rows, k)
            run, self._prices = fit_sized(rows, limits, options)
            # As `predict` does it, so that ties fall the same way.
            self.labels_, _ = label_within(rows, run.centers, limits, self._prices, team)
            self.inertia_ = float(row_costs(rows, run.centers, self.labels_, team).sum())
            self.cluster_centers_, self.n_iter_ = run.centers.astype(rows.values.dtype), run.n_iter
            n_empty = k - int(np.count_nonzero(np.bincount(self.labels_)))
            warn_of_empty_clusters(n_empty, k, run.stop_reason == "max_iter", ConvergenceWarning)
        return self

    def fit_predict(self, X: Data, y: object = None) -> Array:  # type: ignore[override]
        """Cluster the rows of X and give their labels."""
        return self.fit(X).labels_

    def fit_transform(self, X: Data, y: object = None) -> Array:  # type: ignore[override]
        """Cluster the rows of X and give their distances to every centre."""
        return self.fit(X).transform(X)

    def predict(
        self,
        X: Data,
        size_min: int | Literal["init"] | None = "init",
        size_max: int | Literal["init"] | None = "init",
    ) -> Array:
        """Share the rows of X among the centres, at the least SSE that keeps the limits.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        size_min, size_max : int, None or "init"
            They count these rows alone. "init" is the estimator's own, and None is no limit.
            With neither limit, each row gets its nearest centre.
        """
        least = self.size_min if size_min == "init" else size_min
        most = self.size_max if size_max == "init" else size_max
        if (least is None and most is None) or "cluster_centers_" not in vars(self):
            return super().predict(X)
        team = Team(threads_from_jobs(self.n_threads, self.n_jobs))
        rows = self._dense_rows(X, team, reset=False)
        centers = check_matrix(self.cluster_centers_, "cluster_centers_", team)[0].astype(float)
        limits = size_limits(least, most, rows.n_rows, len(centers))
        prices = vars(self).get("_prices", ())
        if len(prices) != len(centers):  # The centres were set by hand.
            prices = np.zeros(len(centers))
        return label_within(rows, centers, limits, prices, team)[0]
