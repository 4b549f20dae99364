"""The options of a fit, checked."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_metric
from centroidal.partition.empty import POLICIES
from centroidal.partition.lloyd import LloydRules
from centroidal.partition.search.improve import EFFORTS
from centroidal.partition.seeding import SEEDINGS
from centroidal.runtime.checks import (
    Seed,
    as_random_state,
    check_choice,
    check_count,
    check_seed,
    check_tolerance,
    check_trim,
)
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.threads import Team
from centroidal.sources.placing import Needs
from centroidal.sources.plan import obstacle_to_blocks, suits_stages

Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]

_LIKELY_MOST_CLUSTERS = 40

OPTIONS_HELP = """
X : array-like, SciPy sparse matrix, path or Dask collection of shape (n_samples, n_features)
    Finite numbers. It is never changed. A C-ordered float32 or float64 array is not copied,
    and a large float16 or 8-bit one is not widened. A path, a list of paths or a glob names .npy
    files, Parquet files or folders of them. A Dask array or DataFrame is
    clustered on the active client, and its labels are a Dask array.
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
    How to find the starting centres. An array has the shape (n_clusters, n_features).
    A callable is called as `init(X, n_clusters, random_state=...)`.
n_init : int or "auto"
    Starts to try; the lowest SSE is kept. "auto" is 10 for "random" and a callable, else 1.
max_iter : int
    The most Lloyd iterations in one run.
tol : float
    Stop when the centres' squared shifts sum to at most `tol` times the features' mean
    (weighted) variance.
search : {"auto", "none", "fast", "thorough"}
    How hard to look past the local optimum that Lloyd's iterations end in. "auto" moves
    centres and single rows within a modest budget, but means "none" when `init` is an array.
    "thorough" also breeds a population of solutions, and takes far longer. "fast" settles for
    about what plain Lloyd would reach, in a few passes' time. With many clusters of wide rows,
    "auto" too works on samples and on nearby centres first, and stops once passes gain little.
empty : {"farthest", "split"}
    Refill an empty cluster with the row farthest from its centre, or with half of the
    cluster that has the largest SSE.
verbose : int
    If not zero, show a progress bar on standard error.
memory_limit : int or str, optional
    The memory that the fit may take, as bytes or such as "256MB". By default half of what is
    free. What needs more goes to a temporary file, and a seeded fit gives the same bits.
"""


@dataclass
class Options:
    """The parameters of `kmeans`, as `OPTIONS_HELP` describes them. Each fit makes its own."""

    n_clusters: int | str
    max_clusters: int | None = None
    metric: str = "euclidean"
    p: float = 2
    trim: float = 0.0
    init: Init = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    search: str = "auto"
    empty: str = "farthest"
    random_state: Seed = None
    n_threads: int | None = None
    verbose: int = 0
    memory_limit: MemoryLimit = None

    def __post_init__(self) -> None:
        self.has_fixed_start = not isinstance(self.init, str) and not callable(self.init)
        self._check()
        self.team = Team(self.n_threads)
        self.rules = LloydRules(self.max_iter, self.tol, POLICIES[self.empty])
        # Given centres ask for plain Lloyd, unless a thorough search is named.
        self.is_plain_lloyd = self.has_fixed_start and self.search != "thorough"
        self.effort = None if self.is_plain_lloyd else EFFORTS.get(self.search)
        if isinstance(self.n_clusters, str):  # A summary must be good for any likely choice.
            most, self.n_starts = int(self.max_clusters or _LIKELY_MOST_CLUSTERS), 1
        else:
            most, self.n_starts = int(self.n_clusters), self._count_starts()
        metric, limit = check_metric(self.metric, self.p), self.memory_limit
        self.needs = Needs(metric, self.trim, most, self.n_threads, limit, self.is_plain_lloyd)
        is_open = isinstance(self.init, str) and self.init == "k-means++" and self.n_starts == 1
        if is_open and self.n_clusters != "auto" and not obstacle_to_blocks(metric, self.trim):
            self.needs = self.needs._replace(staged_search=self.search)

    def goes_in_stages(self, n_rows: int, n_features: int) -> bool:
        return suits_stages(n_rows, n_features, self.needs.n_clusters, self.needs.staged_search)

    def _check(self) -> None:
        if self.n_clusters != "auto":
            check_count(self.n_clusters, "n_clusters", ' or "auto"')
        elif self.has_fixed_start:
            raise ValueError(
                'n_clusters="auto" cannot start from an array: init fixes their number.'
            )
        if self.max_clusters is not None:
            check_count(self.max_clusters, "max_clusters")
        if isinstance(self.init, str):
            check_choice(self.init, "init", SEEDINGS)
        check_count(self.max_iter, "max_iter")
        check_tolerance(self.tol)
        check_trim(self.trim)
        if callable(self.metric) or self.metric == "precomputed":
            raise ValueError(
                "k-means needs a metric whose best centre it can compute. For a callable or "
                "precomputed distances use KMedoids, whose centres are rows."
            )
        check_choice(self.empty, "empty", POLICIES)
        check_choice(self.search, "search", ("auto", "none", "fast", "thorough"))
        check_seed(self.random_state)
        if self.n_init != "auto":
            check_count(self.n_init, "n_init", ' or "auto"')

    def _count_starts(self) -> int:
        if self.n_init == "auto":
            is_random = not self.has_fixed_start and (callable(self.init) or self.init == "random")
            return 10 if is_random else 1
        if self.has_fixed_start and int(self.n_init) > 1:
            warnings.warn(
                "Explicit initial center position passed: performing only one init "
                f"instead of n_init={self.n_init}.",
                RuntimeWarning,
                stacklevel=5,
            )
            return 1
        return int(self.n_init)

    @cached_property
    def random(self) -> np.random.RandomState:
        return as_random_state(self.random_state)


def among_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that are fields of `Options`."""
    return {name: arguments[name] for name in Options.__annotations__ if name in arguments}
