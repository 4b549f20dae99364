"""The options of a fit, checked."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from centroidal.partition.empty import POLICIES
from centroidal.partition.lloyd import Rules
from centroidal.partition.search.improve import EFFORTS, Effort
from centroidal.partition.seeding import SEEDINGS
from centroidal.runtime.checks import (
    Seed,
    check_choice,
    check_count,
    check_seed,
    check_tolerance,
    check_trim,
)
from centroidal.runtime.memory import MemoryLimit

Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]


@dataclass(frozen=True)
class Options:
    """The parameters of `kmeans`, which documents them."""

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

    @property
    def has_fixed_start(self) -> bool:
        return not isinstance(self.init, str) and not callable(self.init)

    @property
    def rules(self) -> Rules:
        return Rules(self.max_iter, self.tol, POLICIES[self.empty])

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
