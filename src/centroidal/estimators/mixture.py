"""The scikit-learn estimator over the EM engine."""

import math
import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from centroidal.estimators.base import Estimator
from centroidal.estimators.validation import validate_in_place
from centroidal.geometry.metrics.registry import is_sparse
from centroidal.mixture import given
from centroidal.mixture.fit import fit_mixture
from centroidal.mixture.model import COVARIANCES, TIED, Mixture, starts_of_levels
from centroidal.mixture.options import MixtureOptions
from centroidal.mixture.prediction import Predictor
from centroidal.mixture.sample import Sample
from centroidal.partition.options import OPTIONS_HELP
from centroidal.partition.progress import iteration_bar
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed, as_random_state, check_choice, check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import MemoryLimit
from centroidal.selection.components import choose_components
from centroidal.sources.matrices import Data, check_column_order, column_names
from centroidal.sources.parquet_rows import ParquetRows

_NO_LEVELS = starts_of_levels(())


@documented(OPTIONS_HELP)
class GaussianMixture(DensityMixin, Estimator):
    """A mixture of Gaussians, in place of `sklearn.mixture.GaussianMixture`.

    X may have NaN for missing values, which are integrated out. It may also be a path or a Dask
    collection, as for `KMeans`.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" counts up from one, and takes the number with the lowest BIC.
    covariance_type : {"full", "tied", "diag", "spherical"}
        A matrix for each component, one for all, a diagonal for each, or one variance for each.
    max_components : int, optional
        The most that "auto" may pick; by default 20.
    tol : float
        EM has converged when the mean log-likelihood changes by less than this.
    reg_covar : float, optional
        What is added to every variance. By default, a millionth of each feature's own variance.
    max_iter : int
        The most EM iterations in one run.
    n_init : int
        The least number of starts to try; the likeliest result is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}
        How to group the rows for a start. Only "kmeans" is followed by a search.
    weights_init, means_init, precisions_init : array-like, optional
        Parts of the start, shaped as the attributes. With any of them there is no search.
    search : {"auto", "none", "thorough"}
        How hard to look past EM's local optimum, by more starts and by splitting and merging
        components. "thorough" has 30 times the budget of "auto".
    random_state
    warm_start : bool
        Go on from the last fit, by plain EM.
    verbose : int
        If not zero, show a progress bar on standard error.
    verbose_interval : int
        Has no effect: the bar shows every iteration.
    n_threads, memory_limit

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        By `covariance_type`, of shape (n_components, n_features, n_features),
        (n_features, n_features), (n_components, n_features) or (n_components,). Always float64.
    converged_, n_iter_, lower_bound_, lower_bounds_
        Of the last run of EM on all rows: whether it met `tol`, its iterations, and the mean
        log-likelihood at the start of the last and of each.
    n_components_ : int
        The number of components, also when it was "auto".
    bics_ : dict
        The BIC of each number that "auto" tried, on at most about 20,000 rows.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only when X has column names.

    See Also
    --------
    KMeans : For round clusters of like size.
    segment : With `method="mixture"`, it also takes categorical columns.

    References
    ----------
    Dempster, Laird and Rubin (1977), "Maximum likelihood from incomplete data via the EM
    algorithm".

    Ueda, Nakano, Ghahramani and Hinton (2000), "SMEM algorithm for mixture models".

    Examples
    --------
    >>> from centroidal import GaussianMixture
    >>> X = [[1, 2], [1, 4], [2, 0], [10, 2], [10, 4], [11, float("nan")]]
    >>> model = GaussianMixture(2, covariance_type="diag", random_state=0).fit(X)
    >>> sorted(model.means_.round(1).tolist())
    [[1.3, 2.0], [10.3, 3.0]]
    """

    __module__ = "centroidal"

    def __init__(
        self,
        n_components: int | Literal["auto"] = 1,
        *,
        covariance_type: Literal["full", "tied", "diag", "spherical"] = "full",
        max_components: int | None = None,
        tol: float = 1e-3,
        reg_covar: float | None = None,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: Literal["kmeans", "k-means++", "random", "random_from_data"] = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        search: Literal["auto", "none", "thorough"] = "auto",
        random_state: Seed = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_threads: int | None = None,
        memory_limit: MemoryLimit = None,
    ) -> None:
        self._store_parameters(locals())

    def _taken_in(self, X: Data, *, reset: bool) -> Any:
        if is_sparse(X):
            raise TypeError("X is sparse, and a mixture needs dense rows. Pass X.toarray().")
        if isinstance(rows := validate_in_place(self, X, reset=reset), ParquetRows):
            rows.allows_gaps = True
        return rows

    def _mixture(self) -> Mixture:
        """From the attributes, which a user may have set."""
        if "means_" not in vars(self):
            check_is_fitted(self, "means_")
        kind = COVARIANCES.index(check_choice(self.covariance_type, "covariance_type", COVARIANCES))
        k, d = np.shape(self.means_)
        shape = given.public_shape(kind, k, d)
        covariances, factors = (
            given.from_public(kind, given.check_shape(getattr(self, name), name, shape), k, d)
            for name in ("covariances_", "precisions_cholesky_")
        )
        weights = given.check_array(self.weights_, "weights_", (k,))
        means = given.check_array(self.means_, "means_", (k, d))
        return Mixture(kind, weights, means, covariances, factors, np.empty((k, 0)), _NO_LEVELS)

    def _set_start(self, options: MixtureOptions, d: int) -> None:
        if self.warm_start and hasattr(self, "converged_"):
            options.start, options.before = self._mixture(), self.lower_bound_
            if options.n_components not in ("auto", options.start.k):
                raise ValueError(f"warm_start goes on from {options.start.k} components.")
            options.n_components = options.start.k
            return
        if self.weights_init is None and self.means_init is None and self.precisions_init is None:
            return
        if isinstance(k := options.n_components, str):
            raise ValueError('n_components="auto" takes no given start, which fixes their number.')
        parts: dict[str, Any] = {}
        if self.weights_init is not None:
            parts["weights"] = given.check_shares(self.weights_init, "weights_init", k)
        if self.means_init is not None:
            parts["means"] = given.check_array(self.means_init, "means_init", (k, d))
        if self.precisions_init is not None:
            parts["covariances"], parts["factors"] = given.check_precisions(
                self.precisions_init, "precisions_init", options.kind, k, d
            )
        if parts.keys() >= {"weights", "means", "factors"}:
            parts |= {"probabilities": np.empty((k, 0)), "level_starts": _NO_LEVELS}
            options.start = Mixture(options.kind, **parts)
        else:
            options.amend = lambda start: start._replace(**parts)

    @documented(OPTIONS_HELP)
    def fit(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture to the rows of X. `y` is ignored.

        Parameters
        ----------
        X : array-like, path or Dask collection of shape (n_samples, n_features)
            Numbers, with NaN for a missing one. It is never changed.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts; zero or more.
        """
        own = vars(self).keys() & MixtureOptions.__annotations__
        options = MixtureOptions(**{name: getattr(self, name) for name in own})
        check_count(self.verbose_interval, "verbose_interval")
        bar = iteration_bar(self.verbose, "EM", self.max_iter, "lower bound")
        check_column_order(X, column_names(self.means_init), "means_init has")
        with self._all_or_nothing(), bar as options.observe:
            rows = self._taken_in(X, reset=not (self.warm_start and hasattr(self, "converged_")))
            if rows.shape[0] == 1:
                raise ValueError("X has 1 sample, and a mixture needs at least 2.")
            self._set_start(options, int(rows.shape[1]))
            fit, self.bics_ = fit_mixture(rows, sample_weight, options, choose_components)
            kind, self.weights_, self.means_, covariances, factors, *_ = fit.mixture
            self.covariances_ = given.to_public(kind, covariances)
            self.precisions_cholesky_ = given.to_public(kind, factors)
            precisions = factors**2 if kind > TIED else factors @ factors.mT
            self.precisions_ = given.to_public(kind, precisions)
            self.converged_, self.n_iter_ = fit.converged, len(fit.history)
            self.lower_bound_, self.lower_bounds_ = fit.lower_bound, fit.history
            self.n_components_ = fit.mixture.k
            if not fit.converged and self.max_iter:
                message = (
                    f"EM did not converge in {self.max_iter} iterations. Raise max_iter or tol."
                )
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit the mixture and give each row's most probable component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def _about(self, X: Data) -> tuple[Predictor, Any]:
        mixture, rows = self._mixture(), self._taken_in(X, reset=False)
        if rows.shape[1] != (d := mixture.means.shape[1]):
            raise ValueError(f"X has {rows.shape[1]} features, but means_ has {d}.")
        return Predictor(mixture, self.n_threads, self.memory_limit), rows

    def predict(self, X: Data) -> Array:
        """Each row's most probable component."""
        predictor, rows = self._about(X)
        return predictor.ask(Sample.labels, rows, (), np.int64)

    def predict_proba(self, X: Data) -> Array:
        """The probability of every component, for each row."""
        predictor, rows = self._about(X)
        return predictor.ask(Sample.probabilities, rows, (predictor.mixture.k,), np.float64)

    def score_samples(self, X: Data) -> Array:
        """The log of the density at each row, over the features that it has."""
        predictor, rows = self._about(X)
        return predictor.ask(Sample.log_densities, rows, (), np.float64)

    def _evidence(self, X: Data, sample_weight: ArrayLike | None) -> tuple[float, float, int]:
        predictor, rows = self._about(X)
        return *predictor.log_likelihood(rows, sample_weight), predictor.mixture.n_parameters

    def score(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log-likelihood of the rows."""
        likelihood, mass, _ = self._evidence(X, sample_weight)
        return likelihood / mass

    def bic(self, X: Data, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion on X. Lower is better."""
        likelihood, mass, n_parameters = self._evidence(X, sample_weight)
        return n_parameters * math.log(mass) - 2 * likelihood

    def aic(self, X: Data, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion on X. Lower is better."""
        likelihood, _, n_parameters = self._evidence(X, sample_weight)
        return 2 * n_parameters - 2 * likelihood

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Rows drawn from the mixture, in the order of their components, and those components."""
        mixture, random = self._mixture(), as_random_state(self.random_state)
        counts = random.multinomial(check_count(n_samples, "n_samples"), mixture.weights)
        labels = np.repeat(np.arange(mixture.k), counts)
        rows = random.standard_normal((n_samples, mixture.means.shape[1]))
        for own, some in enumerate(np.split(rows, counts.cumsum()[:-1])):
            factor = mixture.factors[0 if mixture.kind == TIED else own]
            some[:] = some / factor if mixture.kind > TIED else np.linalg.solve(factor.T, some.T).T
        return rows + mixture.means[labels], labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
