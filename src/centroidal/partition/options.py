"""The options of a fit, checked."""

import math
import numbers
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from centroidal.partition.empty import POLICIES
from centroidal.partition.seeding import SEEDINGS

Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def check_count(value: object, name: str, alternative: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer{alternative}; got {value!r}.")
    return int(value)


def check_tolerance(value: object) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"tol must be a finite number, zero or more; got {value!r}.")
    return float(value)


def check_choice(value: object, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_seed(seed: object) -> None:
    valid = isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**32
    if not (valid or seed is None or isinstance(seed, np.random.RandomState | np.random.Generator)):
        raise ValueError(
            "random_state must be None, an integer from 0 to 2**32 - 1, a RandomState or a "
            f"Generator; got {seed!r}."
        )


def as_random_state(seed: Seed) -> np.random.RandomState:
    """As in scikit-learn, None means NumPy's global state, which `np.random.seed` sets."""
    if seed is None:
        return np.random.mtrand._rand
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    return seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)


@dataclass(frozen=True)
class Options:
    """The parameters of `kmeans`, which documents them."""

    init: Init
    n_init: int | str
    max_iter: int
    tol: float
    empty: str
    random_state: Seed
    n_threads: int | None
    verbose: int

    def __post_init__(self) -> None:
        if isinstance(self.init, str):
            check_choice(self.init, "init", SEEDINGS)
        check_count(self.max_iter, "max_iter")
        check_tolerance(self.tol)
        check_choice(self.empty, "empty", POLICIES)
        check_seed(self.random_state)
        if self.n_init != "auto":
            asked = check_count(self.n_init, "n_init", ' or "auto"')
            if asked > self.n_starts:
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
    def n_starts(self) -> int:
        if self.has_fixed_start:
            return 1
        if self.n_init == "auto":
            return 10 if callable(self.init) or self.init == "random" else 1
        return int(self.n_init)
