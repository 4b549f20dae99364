"""The one EM loop (Dempster, Laird and Rubin, 1977): stopping and history."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

from centroidal.mixture.maximization import maximize
from centroidal.mixture.model import Mixture
from centroidal.runtime.arrays import Array

_PATIENCE = 8  # iterations


class MixtureSource(Protocol):
    """What the loop asks of the rows, wherever they live."""

    @property
    def mass(self) -> float:
        """The rows' summed weight."""

    def totals(self, mixture: Mixture) -> Array:
        """The log-likelihood, then the sums for an M step."""


class EMRules(NamedTuple):
    floors: Array  # float64: what is added to each feature's variance
    max_iter: int = 100
    tol: float = 1e-3  # on the change of the mean log-likelihood
    pseudo_count: float = 0.0  # the weight that is added to each level in each component
    to_beat: float = -math.inf  # a mean that a few more iterations like the last must reach


class MixtureFit(NamedTuple):
    mixture: Mixture
    history: list[float]  # the mean log-likelihood at the start of each iteration
    converged: bool
    mass: float

    @property
    def lower_bound(self) -> float:
        """The mean log-likelihood, but for what the last M step gained."""
        return self.history[-1] if self.history else -math.inf

    @property
    def log_likelihood(self) -> float:
        return self.lower_bound * self.mass

    @property
    def bic(self) -> float:
        return self.mixture.n_parameters * math.log(self.mass) - 2 * self.log_likelihood


def em(
    source: MixtureSource,
    start: Mixture,
    rules: EMRules,
    before: float = -math.inf,
    observe: Callable[[float], None] | None = None,
) -> MixtureFit:
    """`before` is the lower bound of a run that this one continues."""
    history: list[float] = []
    mixture, mass = start, source.mass
    floors, max_iter, tol, pseudo_count, to_beat = rules
    for _ in range(max_iter):
        totals = source.totals(mixture)
        mixture = maximize(totals, mixture, floors, pseudo_count)
        history.append(now := totals.item(0) / mass)
        if observe:
            observe(now)
        gain, before = now - before, now
        if abs(gain) < tol:
            return MixtureFit(mixture, history, True, mass)
        if now + _PATIENCE * gain < to_beat:
            break
    return MixtureFit(mixture, history, False, mass)
