"""Checks on the kinds of option that many functions take."""

import math
import numbers
from collections.abc import Collection
from typing import Any, TypeAlias, cast

import numpy as np

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def check_count(value: object, name: str, alternative: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer{alternative}; got {value!r}.")
    return int(value)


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


class _Unseeded(np.random.bit_generator.ISeedSequence):
    """`RandomState(seed)` first fills its state from entropy, which is slow and then undone."""

    def generate_state(self, n_words: int, dtype: Any = None) -> Any:
        return [1] * n_words


def as_random_state(seed: Seed) -> np.random.RandomState:
    """As in scikit-learn, None means NumPy's global state, which `np.random.seed` sets."""
    check_seed(seed)
    if seed is None:
        return np.random.mtrand._rand
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    if isinstance(seed, np.random.RandomState):
        return seed
    random = np.random.RandomState(np.random.MT19937(cast(Any, _Unseeded())))
    random.seed(seed)
    return random


def check_tolerance(value: object, name: str = "tol") -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number, zero or more; got {value!r}.")
    return float(value)


def check_trim(value: object, name: str = "trim") -> None:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < 1:
        raise ValueError(f"{name} must be a share from 0 up to 1, such as 0.02; got {value!r}.")
