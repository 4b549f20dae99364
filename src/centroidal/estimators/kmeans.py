"""The scikit-learn estimator over `kmeans`."""

import math
import re
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from centroidal.estimators.centers import CenterModel, check_directions
from centroidal.estimators.validation import validate_in_place
from centroidal.geometry.checking import Metric, check_metric
from centroidal.geometry.values import check_matrix
from centroidal.partition.kmeans import fit
from centroidal.partition.options import OPTIONS_HELP, Init, Options
from centroidal.partition.result import KMeansResult
from centroidal.runtime.checks import Seed, check_choice
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.threads import Team
from centroidal.selection.choose_k import chosen_start
from centroidal.sources.matrices import Data, check_column_order, column_names

_RESULT_HELP = re.sub(r"(?m)^( *\w+) :", r"\1_ :", KMeansResult.__doc__ or "")


@documented(OPTIONS_HELP, _RESULT_HELP, CenterModel)
class KMeans(CenterModel):
    """Exact k-means, in place of `sklearn.cluster.KMeans`.

    Parameters
    ----------
    n_clusters, max_clusters, metric, p, trim, init, n_init, search, empty
    max_iter, tol, verbose, random_state, n_threads, memory_limit
    copy_x : bool
        Has no effect: X is never changed.
    algorithm : {"lloyd", "elkan"}
        Has no effect: both name the same iterations, and the engine picks its own route.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, cluster_inertia_, inertia_history_
    n_iter_, stop_reason_, choice_, cutoff_
    n_clusters_ : int
        The number of centres, also when it was "auto".
    n_features_in_, feature_names_in_

    See Also
    --------
    kmeans : The same fit as a function, with references. It does not import scikit-learn.
    MiniBatchKMeans : Learns from one batch of rows at a time.
    KMedoids : Takes any distance.

    Examples
    --------
    >>> from centroidal import KMeans
    >>> KMeans(2, random_state=0).fit([[1, 1], [2, 1], [4, 3], [5, 4]]).inertia_
    1.5
    """

    __module__ = "centroidal"
    _init_columns: tuple[object, ...] = ()  # of the frame that `from_centers` made `init` from

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        max_clusters: int | None = None,
        metric: str = "euclidean",
        p: float = 2,
        trim: float = 0.0,
        init: Init = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
        search: Literal["auto", "none", "fast", "thorough"] = "auto",
        empty: Literal["farthest", "split"] = "farthest",
        n_threads: int | None = None,
        memory_limit: MemoryLimit = None,
    ) -> None:
        self._store_parameters(locals())

    @classmethod
    def from_centers(cls, centers: ArrayLike, **parameters: Any) -> Self:
        """A model that predicts from these centres without a fit, and that `fit` starts from.

        Parameters
        ----------
        centers : array-like of shape (n_clusters, n_features)
            They are copied. A data frame brings its column names.
        **parameters
            Any of the class's, such as `metric`, except `n_clusters` and `init`.

        Examples
        --------
        >>> from centroidal import KMeans
        >>> KMeans.from_centers([[0, 0], [5, 5]]).predict([[4, 4]]).tolist()
        [1]
        """
        if fixed := sorted(parameters.keys() & {"n_clusters", "init"}):
            raise TypeError(f"from_centers takes no {fixed[0]}: the centres give it.")
        model = cls(**parameters)
        model.cluster_centers_ = centers
        checked, _ = check_matrix(model.cluster_centers_, "centers", Team(model.n_threads))
        check_directions(checked, check_metric(model.metric, model.p))
        model.cluster_centers_, model.init = checked.copy(), checked.copy()
        model._init_columns = column_names(centers)
        model.n_clusters = model.n_clusters_ = len(checked)
        return model

    @documented(OPTIONS_HELP)
    def fit(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. `y` is ignored.

        Parameters
        ----------
        X, sample_weight
        """
        check_choice(self.algorithm, "algorithm", ("lloyd", "elkan"))
        options = Options(**{name: getattr(self, name) for name in Options.__annotations__})
        check_column_order(X, column_names(self.init) or self._init_columns, "init has")
        with self._all_or_nothing():
            rows = self._taken_in(X, reset=True)
            result = fit(rows, sample_weight, options, ConvergenceWarning, chosen_start)
            for name, value in vars(result).items():
                if isinstance(value, np.ndarray):  # A copy of the labels might not fit.
                    value.setflags(write=True)
                if not name.startswith("_"):
                    setattr(self, f"{name}_", value)
            self.n_clusters_, self._metric = len(result.cluster_centers), result._metric
        return self

    def _metric_and_cutoff(self) -> tuple[Metric, float]:
        """Those of the fit. Centres that were set without one follow the parameters."""
        metric = getattr(self, "_metric", None) or check_metric(self.metric, self.p)
        return metric, getattr(self, "cutoff_", math.inf)

    def _taken_in(self, X: Data, *, reset: bool) -> Any:
        return validate_in_place(self, X, reset=reset, by_column=not reset)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric in ("euclidean", "cosine")
        return tags
