"""The scikit-learn estimator over online k-means."""

import copy
import math
import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from centroidal.estimators.centers import CenterModel, check_directions
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.assign.assigner import labels_and_cost
from centroidal.geometry.checking import Metric, check_cost_range, check_metric, check_rows
from centroidal.geometry.rows import NONE, Rows
from centroidal.geometry.values import check_matrix
from centroidal.partition.counts import check_enough_rows, warn_of_empty_clusters
from centroidal.partition.fit import check_centers, solve
from centroidal.partition.online import OnlineCenters, Schedule, running_weights
from centroidal.partition.options import OPTIONS_HELP, Init, Options
from centroidal.partition.progress import iteration_bar
from centroidal.runtime.checks import (
    Seed,
    as_random_state,
    check_choice,
    check_count,
    check_tolerance,
)
from centroidal.runtime.docstrings import documented
from centroidal.runtime.threads import Team
from centroidal.sources.matrices import check_column_order, column_names

_LEAST_INIT_SIZE = 5000  # Nearly sure to hold rows of a cluster that has 0.2% of them.
_INIT_ITERATIONS = 4


@documented(OPTIONS_HELP, CenterModel)
class MiniBatchKMeans(CenterModel):
    """k-means by small batches, in place of `sklearn.cluster.MiniBatchKMeans`.

    `fit` solves a sample, absorbs random batches, and ends with a Lloyd iteration on all rows.

    Parameters
    ----------
    n_clusters : int
        The number of centres.
    metric : {"euclidean", "cosine"}
        Under cosine, centres have length 1 and a row's cost is 1 - cosine.
    n_init : int or "auto"
        Starts to try on the sample. "auto" is 3 for "random" and a callable, else 1.
    init, verbose, random_state, n_threads
    max_iter : int
        The most rows to use in batches, counted in passes over X.
    batch_size : int
        Rows in a batch. With 1, `fit` and `partial_fit` update after every row (MacQueen).
    compute_labels : bool
        Whether to keep `labels_`, and in `partial_fit` to compute `inertia_`.
    tol : float
        Stop when a batch shifts the centres by at most this, relative to the rows' variance.
    max_no_improvement : int or None
        Stop after this many batches in a row that do not lower the smoothed cost by 0.3%.
        Batches of fewer than 32 rows count in rounds of up to 1,024 rows.
    init_size : int, optional
        Rows to start from: by default three batches, three rows a cluster, and at least 5,000.
    reassignment_ratio : float
        `partial_fit` moves a centre that has never had a row once `max(100, n_clusters)` over this
        many rows have passed; with 0, never. A centre is not moved for having few rows.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre. After `partial_fit`, of its batch. Under cosine, -1 marks a row
        of zeros.
    inertia_ : float
        The weighted sum of those rows' costs: by default, of squared distances to their centres.
    n_iter_, n_steps_ : int
        How many rows were used, counted in passes over X and in batches.
    n_features_in_, feature_names_in_

    See Also
    --------
    KMeans : Often as fast on rows that fit in memory, with a lower inertia.

    References
    ----------
    Sculley (2010), "Web-scale k-means clustering".

    Examples
    --------
    >>> from centroidal import MiniBatchKMeans
    >>> model = MiniBatchKMeans(2, init=[[0], [9]]).partial_fit([[0], [10]])
    >>> model.partial_fit([[2], [12]]).cluster_centers_.tolist()
    [[1.0], [11.0]]
    """

    __module__ = "centroidal"
    metric = "euclidean"  # Pickles of 0.1.0 have none.

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        init: Init = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | Literal["auto"] = "auto",
        reassignment_ratio: float = 0.01,
        n_threads: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def _asked_metric(self) -> Metric:
        check_choice(self.metric, "metric", ("euclidean", "cosine"))
        return check_metric(self.metric)

    def _metric_and_cutoff(self) -> tuple[Metric, float]:
        """That of the fit. Centres that were set without one follow the parameter."""
        return getattr(self, "_metric", None) or self._asked_metric(), math.inf

    def _rows(self, X: ArrayLike, sample_weight: ArrayLike | None, reset: bool, team: Team) -> Rows:
        for name in ("n_clusters", "max_iter", "batch_size"):
            check_count(getattr(self, name), name)
        check_tolerance(self.tol)
        check_tolerance(self.reassignment_ratio, "reassignment_ratio")
        if self.max_no_improvement not in (None, 0):
            check_count(self.max_no_improvement, "max_no_improvement", " or None")
        if reset:
            check_column_order(X, column_names(self.init), "init has")
        self._metric = self._asked_metric() if reset else self._metric_and_cutoff()[0]
        rows = check_rows(validate_rows(self, X, reset=reset), team, sample_weight, self._metric)
        if reset or rows.n_counted:  # Under cosine, a later batch may be all zeros.
            check_cost_range(rows)
        return rows

    def _start(
        self, rows: Rows, random: np.random.RandomState, team: Team
    ) -> tuple[OnlineCenters, float]:
        """Centres with the number of sampled rows that each has, and the sample's variance."""
        k, n_init = self.n_clusters, self.n_init
        if n_init == "auto" and (callable(self.init) or str(self.init) == "random"):
            n_init = 3
        options = Options(
            k,
            init=self.init,
            n_init=n_init,
            max_iter=_INIT_ITERATIONS,
            random_state=random,
            n_threads=self.n_threads,
        )
        size = max(3 * self.batch_size, 3 * k, _LEAST_INIT_SIZE)
        if self.init_size is not None:
            size = check_count(self.init_size, "init_size", " or None")
        if size < k:
            warnings.warn(
                f"init_size={size} should be larger than n_clusters={k}, so {3 * k} rows are used.",
                RuntimeWarning,
                stacklevel=3,
            )
            size = 3 * k
        if rows.n_rows > size:
            chances = rows.weights / rows.weights.sum() if rows.weights.size else None
            rows = rows.subset(np.sort(random.choice(rows.n_rows, size, p=chances)), NONE)
        if options.has_fixed_start:
            # A fit of one cluster knows the variance, for sparse rows too.
            as_one = Options(1, random_state=0, n_threads=self.n_threads)
            variance = solve(rows, as_one)[1].totals.variance if self.tol else 0.0
            return OnlineCenters(check_centers(self.init, rows, k, team)[0]), variance
        _, run, _ = solve(rows, options)
        weights = running_weights(rows, run.totals, run.totals.counts)
        return OnlineCenters(run.centers, weights), run.totals.variance

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. `y` is ignored."""
        team, random = Team(self.n_threads), as_random_state(self.random_state)
        with self._all_or_nothing():
            rows = self._rows(X, sample_weight, True, team)
            check_enough_rows(rows.n_rows, self.n_clusters)
            stream, variance = self._start(rows, random, team)
            size = min(self.batch_size, rows.n_rows)
            schedule = Schedule(size, self.max_iter, self.tol, self.max_no_improvement)
            most_steps = self.max_iter * rows.n_rows // size
            with iteration_bar(self.verbose, "batches", most_steps) as observe:
                stream.train(rows, schedule, variance, random, team, observe)
            descent, run = stream.finish(rows, team)
            cut_short = run.stop_reason == "max_iter"
            warn_of_empty_clusters(
                run.totals.n_empty, self.n_clusters, cut_short, ConvergenceWarning
            )
            self._stream, self.cluster_centers_ = stream, run.centers.astype(rows.values.dtype)
            self.inertia_, self.n_steps_ = run.totals.cost * rows.cost_factor, stream.n_steps
            self.n_iter_ = -(-stream.n_steps * size // rows.n_rows)
            if self.compute_labels:
                self.labels_ = descent.source.public_labels()
        return self

    def _resumed(self, rows: Rows, team: Team) -> OnlineCenters:
        """A copy of the stream so far, at the centres that the user may have set since."""
        shown, earlier = self.cluster_centers_, getattr(self, "_stream", None)
        check_directions(shown, self._metric)
        if earlier is None or earlier.centers.shape != shown.shape:
            return OnlineCenters(check_centers(shown, rows, self.n_clusters, team)[0])
        stream: OnlineCenters = copy.copy(earlier)
        stream.weights = stream.weights.copy()  # Absorbing rows copies the centres, but not these.
        if shown.dtype == np.float64:  # It has all the digits, so it need not be compared.
            stream.centers, _ = check_matrix(shown, "cluster_centers_", team)
        elif not np.array_equal(stream.centers.astype(shown.dtype, copy=False), shown):
            stream.centers, _ = check_centers(shown, rows, self.n_clusters, team)
        return stream

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Absorb X as one batch, or with `batch_size=1` row by row. `y` is ignored."""
        team, is_first = Team(self.n_threads), not hasattr(self, "cluster_centers_")
        with self._all_or_nothing():
            rows = self._rows(X, sample_weight, is_first, team)
            if is_first:
                dtype, random = rows.values.dtype, as_random_state(self.random_state)
                stream = OnlineCenters(self._start(rows, random, team)[0].centers)
            else:
                dtype = np.result_type(self.cluster_centers_, rows.values.dtype)
                stream = self._resumed(rows, team)
            placed = stream.take(rows, self.batch_size == 1, team)
            ratio = self.reassignment_ratio
            revived = ratio and stream.revive(rows, max(100, self.n_clusters) / ratio, team)
            self._stream, self.cluster_centers_ = stream, stream.centers.astype(dtype)
            self.n_steps_ = stream.n_steps
            if self.compute_labels:
                if revived or dtype != np.float64 or rows.by_direction:
                    placed = self.cluster_centers_.astype(np.float64)
                self.labels_, cost = labels_and_cost(rows, placed, team)
                self.labels_[rows.zero_rows], self.inertia_ = -1, cost * rows.cost_factor
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
