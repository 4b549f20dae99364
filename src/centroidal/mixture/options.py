"""The options of a mixture's fit, checked."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass

from centroidal.geometry.checking import EUCLIDEAN
from centroidal.mixture.model import COVARIANCES, Mixture
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import (
    Seed,
    as_random_state,
    check_choice,
    check_count,
    check_tolerance,
)
from centroidal.runtime.memory import MemoryLimit, check_memory_limit
from centroidal.runtime.threads import Team
from centroidal.sources.placing import Needs

INITS = ("kmeans", "k-means++", "random", "random_from_data")
EFFORTS = {"auto": 1, "none": 0, "thorough": 30}  # of the search's budget

_MOST_COMPONENTS = 20


@dataclass
class MixtureOptions:
    """First those of `GaussianMixture`, which describes them. Each fit makes its own."""

    n_components: int | str
    covariance_type: str = "full"
    max_components: int | None = None
    tol: float = 1e-3
    reg_covar: float | None = None
    max_iter: int = 100
    n_init: int = 1
    init_params: str = "kmeans"
    search: str = "auto"
    random_state: Seed = None
    n_threads: int | None = None
    memory_limit: MemoryLimit = None

    n_levels: tuple[int, ...] = ()  # of the last columns, which then hold the codes of categories
    pseudo_count: float = 0.0
    respects_rounding: bool = False  # The default floor is at least the variance of rounding.
    has_fixed_blocks: bool = False
    floors: Array | None = None  # in place of the default ones
    start: Mixture | None = None
    before: float = -float("inf")  # the lower bound of the fit that `start` comes from
    amend: Callable[[Mixture], Mixture] | None = None  # puts in the parts of a start that are given
    observe: Callable[[float], None] | None = None  # is told the last run's lower bounds

    def __post_init__(self) -> None:
        if not (isinstance(self.n_components, str) and self.n_components == "auto"):
            check_count(self.n_components, "n_components", ' or "auto"')
        if self.max_components is not None:
            check_count(self.max_components, "max_components")
        check_choice(self.covariance_type, "covariance_type", COVARIANCES)
        check_choice(self.init_params, "init_params", INITS)
        check_choice(self.search, "search", EFFORTS)
        check_count(self.n_init, "n_init")
        check_tolerance(self.tol)
        if not (isinstance(self.max_iter, numbers.Integral) and self.max_iter == 0):
            check_count(self.max_iter, "max_iter", " or zero")
        if self.reg_covar is not None:
            check_tolerance(self.reg_covar, "reg_covar")
        if self.memory_limit is not None:
            check_memory_limit(self.memory_limit)
        self.kind, self.team = COVARIANCES.index(self.covariance_type), Team(self.n_threads)
        self.most_components = self.max_components or _MOST_COMPONENTS
        self.random = as_random_state(self.random_state)

    @property
    def needs(self) -> Needs:
        """As in plain Lloyd, blocks change nothing but the rounding."""
        needs = Needs(EUCLIDEAN, 0.0, 1, self.n_threads, self.memory_limit, True, allows_gaps=True)
        return needs._replace(has_fixed_blocks=self.has_fixed_blocks)

    @property
    def effort(self) -> int:
        """A start that is given or named asks for plain EM."""
        is_open = self.init_params == "kmeans" and not (self.start or self.amend)
        return EFFORTS[self.search] if is_open else 0
