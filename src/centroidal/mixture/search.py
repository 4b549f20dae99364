"""Past EM's local optima: further k-means starts, and split and merge (Ueda and others, 2000).

Work is counted in cycles, never seconds, and the search ends when its budget is spent.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from centroidal.mixture.em import EMRules, MixtureFit, em
from centroidal.mixture.maximization import CollapseError
from centroidal.mixture.model import SPHERICAL, TIED, Mixture
from centroidal.mixture.sample import PASS_OVERHEAD, Sample
from centroidal.mixture.spread import Spread
from centroidal.mixture.starts import Groupings, as_points, from_groups
from centroidal.runtime.arrays import Array

_TRIAL_OVERHEAD = 6 * PASS_OVERHEAD
_LLOYD_ITERATIONS = 4  # More would cost as much as EM's, and make the starts alike.
_POWER_STEPS, _RANKED_MOVES = 2, 3


def groupings_of(sample: Sample, k: int, kind: int, spread: Spread) -> Groupings:
    """Each feature is in its own scale, unless the covariance itself compares their units."""
    return Groupings(sample, as_points(sample, spread, by_feature=kind != SPHERICAL), k)


def _n_collapsed(mixture: Mixture, floors: Array) -> int:
    """The directions in which a component has no more variance than about the floor."""
    return int(np.count_nonzero(mixture.pivots * np.sqrt(2 * floors) > 1))


class Search:
    """On one sample, from a first fit. `best` is the likeliest so far."""

    def __init__(
        self,
        sample: Sample,
        first: MixtureFit,
        groupings: Groupings,
        rules: EMRules,
        spread: Spread,
        random: np.random.RandomState,
    ) -> None:
        self.best, self.work = first, 0
        self._sample, self._groupings, self._random = sample, groupings, random
        self._rules, self._spread = rules, spread
        self._kind, self._k = first.mixture.kind, first.mixture.k
        self._pass_work = sample.iteration_work(self._kind, self._k)
        self._marks, self._tried = np.arange(1.0, sample.n_rows + 1) ** 2, dict[bytes, float]()
        self._reached = first.lower_bound  # by the last trial
        self._moves, self._n_restarts = self._splits_and_merges(), 0

    @cached_property
    def _in_given_units(self) -> Groupings:
        if self._kind == SPHERICAL:
            return self._groupings
        self.work += _TRIAL_OVERHEAD
        return groupings_of(self._sample, self._k, SPHERICAL, self._spread)

    def _try(self, labels: Array, may_collapse: bool) -> bool:
        """Whether EM from these labels ends clearly above the best."""
        sample, rules, best = self._sample, self._rules, self.best
        self.work += _TRIAL_OVERHEAD
        key = np.sort(np.bincount(labels, self._marks)).tobytes()  # whatever the groups' numbers
        if key in self._tried:
            self._reached = self._tried[key]
            return False
        self._tried[key] = self._reached = -math.inf
        try:
            start = from_groups(sample, labels, self._k, self._kind, rules, self._spread)
            fit = em(sample, start, rules._replace(to_beat=best.lower_bound))
        except CollapseError:
            return False
        self.work += (len(fit.history) + 1) * self._pass_work
        self._tried[key] = self._reached = fit.lower_bound
        if fit.lower_bound <= best.lower_bound + rules.tol / 100:  # Rounding must not decide.
            return False
        before, after = (_n_collapsed(each.mixture, self._spread.floors) for each in (best, fit))
        if after > before and not may_collapse:
            return False
        self.best = fit
        if is_clear := fit.lower_bound > best.lower_bound + rules.tol:
            self._moves = self._splits_and_merges()
        return is_clear

    def restart(self) -> bool:
        """In turn in the features' given units, which may mean something, and in their scales."""
        self._n_restarts += 1
        groupings = self._in_given_units if self._n_restarts % 2 else self._groupings
        each = groupings.points.size * (self._k + 8) // 16 + 3 * PASS_OVERHEAD // 2
        self.work += (_LLOYD_ITERATIONS + 5) * each
        return self._try(groupings.draw(self._random, _LLOYD_ITERATIONS), may_collapse=True)

    def move(self) -> bool:
        """A move must not win by shrinking a component onto repeated values or too few rows."""
        return self._try(next(self._moves), may_collapse=False)

    def _far_side(self, members: Array, factor: Array | None = None) -> Array:
        """Those beyond the mean, along a random row turned towards the principal axis.

        With a component's `factor` it is not turned, and the cut is square once rows are whitened.
        That parts long groups which lie side by side.
        """
        if not len(members):
            return members
        points = self._groupings.points[members]
        self.work += (2 + _POWER_STEPS) * points.size + 2 * PASS_OVERHEAD
        points -= np.einsum("rf->f", points) / len(members)
        axis = points[self._random.randint(len(members))].copy()
        if factor is not None and self._kind <= TIED:
            factor, numbers = factor * self._spread.scales[:, None], axis[: len(factor)]
            numbers[:] = np.einsum("fw,w->f", factor, np.einsum("f,fw->w", numbers, factor))
        along = np.einsum("rf,f->r", points, axis)
        for _ in range(_POWER_STEPS if factor is None else 0):
            axis = np.einsum("r,rf->f", along / (np.abs(along).max() or 1), points)
            along = np.einsum("rf,f->r", points, axis)
        return np.asarray(members[along > 0])

    def _gains_of_splits(self, mixture: Mixture, labels: Array, halves: list[Array]) -> Array:
        """What each component's rows gain when all components are split at once."""
        sample, k, finer = self._sample, self._k, labels.copy()
        finer[np.concatenate(halves)] += k
        rules = self._rules._replace(floors=self._spread.floors, max_iter=1)
        start = from_groups(sample, finer, 2 * k, self._kind, rules, self._spread)
        gains = sample.log_densities(em(sample, start, rules).mixture)
        gains -= sample.log_densities(mixture)
        self.work += 2 * _TRIAL_OVERHEAD + 5 * self._pass_work
        return np.bincount(labels, gains * sample.weights if sample.weights.size else gains, k)

    def _splits_and_merges(self) -> Iterator[Array]:
        """Labels without end: a component's rows go to their runners-up, and it splits another.

        The most promising pairs come first, and then random ones, with random splits.
        """
        sample, k, random, mixture = self._sample, self._k, self._random, self.best.mixture
        shares = sample.probabilities(mixture)
        labels = shares.argmax(axis=1)
        # What the likelihood would lose without each component. Its neighbours would adapt.
        losses = -np.log1p(-0.999 * shares)
        losses = (losses * sample.weights[:, None] if sample.weights.size else losses).sum(axis=0)
        shares[np.arange(len(labels)), labels] = -1
        runners_up = shares.argmax(axis=1)
        self.work += _TRIAL_OVERHEAD + self._pass_work // 2 + 20 * shares.size

        def without(merged: int) -> Array:
            return np.asarray(np.where(labels == merged, runners_up, labels))

        if k > _RANKED_MOVES:
            halves = [self._far_side(np.flatnonzero(labels == c)) for c in range(k)]
            promise = self._gains_of_splits(mixture, labels, halves) - losses[:, None]
            np.fill_diagonal(promise, -math.inf)
            for at in np.argsort(-promise, axis=None)[:_RANKED_MOVES].tolist():
                merged, split = divmod(at, k)
                moved = without(merged)
                moved[halves[split]] = merged
                yield moved
        for trial in itertools.count(1):
            merged = np.argsort(losses)[int(k * random.random_sample() ** 2)]
            moved = without(merged)
            split = moved[random.randint(len(moved))]
            factor = mixture.factors[0 if self._kind == TIED else split] if trial % 2 else None
            moved[self._far_side(np.flatnonzero(moved == split), factor)] = merged
            yield moved

    def run(self, budget: float, least_restarts: int, patience: int) -> MixtureFit:
        """Restarts and moves in turn, until the budget is spent or `patience` trials fail in a row.

        While every restart comes back to the first fit, a fifth of that patience is enough.
        """
        first, is_alone = self.best.lower_bound, True
        failures, end = 0, self.work + budget
        while self._n_restarts < least_restarts or (
            self.work < end and failures < (patience // 5 if is_alone else patience)
        ):
            failures = 0 if self.restart() else failures + 1
            is_alone &= abs(self._reached - first) < 2 * self._rules.tol
            if self.work < end:
                failures = 0 if self.move() else failures + 1
        return self.best
