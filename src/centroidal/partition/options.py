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
from centroidal.partition.search.improve import EFFORTS, Effort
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

Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]

_LIKELY_MOST_CLUSTERS = 40


@dataclass(frozen=True)
class Options:
    """The parameters of `kmeans`, which documents them. Each fit makes its own."""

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
        check_choice(self.search, "search", ("auto", "none", "thorough"))
        check_seed(self.random_state)
        if self.n_init != "auto":
            asked = check_count(self.n_init, "n_init", ' or "auto"')
            if asked > 1 and self.has_fixed_start:
                warnings.warn(
                    "Explicit initial center position passed: performing only one init "
                    f"instead of n_init={asked}.",
                    RuntimeWarning,
                    stacklevel=4,
                )

    @cached_property
    def random(self) -> np.random.RandomState:
        """Made on demand: seeding a generator takes a third as long as a small fit."""
        return as_random_state(self.random_state)

    @cached_property
    def team(self) -> Team:
        return Team(self.n_threads)

    @property
    def most_clusters(self) -> int:
        """How many a summary must be good for, if their number is yet to be chosen."""
        if isinstance(self.n_clusters, str):
            return int(self.max_clusters or _LIKELY_MOST_CLUSTERS)
        return int(self.n_clusters)

    @property
    def needs(self) -> Needs:
        metric, k = check_metric(self.metric, self.p), self.most_clusters
        return Needs(metric, self.trim, k, self.n_threads, self.memory_limit, self.is_plain_lloyd)

    @property
    def is_plain_lloyd(self) -> bool:
        return self.has_fixed_start and self.effort is None

    @property
    def has_fixed_start(self) -> bool:
        return not isinstance(self.init, str) and not callable(self.init)

    @property
    def rules(self) -> LloydRules:
        return LloydRules(self.max_iter, self.tol, POLICIES[self.empty])

    @property
    def effort(self) -> Effort | None:
        """Given centres ask for plain Lloyd, unless a thorough search is named."""
        return None if self.search == "auto" and self.has_fixed_start else EFFORTS.get(self.search)

    @property
    def n_starts(self) -> int:
        if self.has_fixed_start or self.n_clusters == "auto":
            return 1
        if self.n_init == "auto":
            return 10 if callable(self.init) or self.init == "random" else 1
        return int(self.n_init)


def among_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that are fields of `Options`."""
    return {name: arguments[name] for name in Options.__annotations__ if name in arguments}
