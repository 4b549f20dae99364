"""A fit from X to a mixture: place the rows, start on a pool of them, search, finish on all."""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from centroidal.mixture.blocks import MixtureBlocks, as_sample, draw_by_weight
from centroidal.mixture.em import EMRules, MixtureFit, em
from centroidal.mixture.model import FULL, TIED, Mixture, covariance_shape
from centroidal.mixture.options import MixtureOptions
from centroidal.mixture.sample import Sample
from centroidal.mixture.search import Search, groupings_of
from centroidal.mixture.spread import Spread, measure_spread
from centroidal.mixture.starts import Groupings, as_points, from_groups
from centroidal.partition.seeding.plus_plus import plus_plus_rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import require_memory
from centroidal.sources.matrices import opened
from centroidal.sources.placing import place

_POOL_ROWS, _POOL_CELLS = 2**17, 2**21
_SEARCHED_ROWS, _ROWS_PER_COMPONENT, _ROWS_PER_FEATURE = 2000, 100, 10
_SEARCH_TOL, _POLISH_TOL = 1e-3, 1e-5
_START_PASSES = 3  # what a plain fit spends on its start and its labels
_SEARCH_SHARE, _POLISH_SHARE = 0.8, 0.15  # of a plain fit
_PATIENCE = 40  # trials that may fail in a row
_LLOYD_ITERATIONS = 10  # before k-means's own search
_LEAST_POLISH = 3  # iterations
_COPIES = 12  # of the covariances, that a fit holds at once

AllRows = Sample | MixtureBlocks


class Problem(NamedTuple):
    rows: AllRows
    pool: Sample  # all rows, or a bounded sample that stands for them
    spread: Spread
    rules: EMRules


# From a layer above: the BIC of each number of components tried, and the chosen fit.
Chooser = Callable[[Problem, MixtureOptions], tuple[dict[int, float], Mixture]]


def _searched_size(kind: int, k: int, n_features: int) -> int:
    """Rows enough to tell good optima from bad."""
    by_features = _ROWS_PER_FEATURE * n_features * (k if kind == FULL else 1)
    return max(_SEARCHED_ROWS, _ROWS_PER_COMPONENT * k, by_features)


def drawn_from(rows: AllRows, size: int, random: np.random.RandomState) -> Sample:
    seed = int(random.randint(2**31)) if size < rows.n_counted else 0
    if isinstance(rows, MixtureBlocks):
        return rows.draw(size, seed)
    if rows.n_rows == rows.n_counted <= size:
        return rows
    about = rows.weights, rows.n_rows, rows.mass, rows.n_counted
    return rows.subset(*draw_by_weight(*about, size, seed))


def _stratified(pool: Sample, mixture: Mixture, size: int, random: np.random.RandomState) -> Sample:
    """Small components get more than their share of the rows, so that they keep their shape."""
    labels, k = pool.labels(mixture), mixture.k
    chances = np.maximum(size / pool.n_rows, size / (2 * k * np.bincount(labels)[labels]))
    if pool.weights.size:
        chances = np.maximum(chances, pool.weights * (size / 2 / pool.mass))
    chosen = np.flatnonzero(random.random_sample(pool.n_rows) < chances)
    return pool.subset(chosen, np.minimum(chances[chosen], 1))


def _named_start(problem: Problem, k: int, options: MixtureOptions) -> Mixture:
    """As scikit-learn makes it, in the features' own units."""
    (_, pool, spread, rules), name, random = problem, options.init_params, options.random
    groups: Array = np.full(pool.n_rows, -1)
    if name == "random":
        groups = random.uniform(size=(pool.n_rows, k))
        groups /= groups.sum(axis=1, keepdims=True)
    elif name == "random_from_data":
        groups[random.choice(pool.n_rows, k, replace=False)] = np.arange(k)
    else:
        groupings = Groupings(pool, as_points(pool, spread, by_feature=False), k)
        if name == "kmeans":
            groups = groupings.draw(random)
        else:
            groups[plus_plus_rows(groupings.packing, k, random)] = np.arange(k)
    start = from_groups(pool, groups, k, options.kind, rules, spread)
    return options.amend(start) if options.amend else start


def _plain(problem: Problem, k: int, options: MixtureOptions) -> MixtureFit:
    rows, rules, observe = problem.rows, problem.rules, options.observe
    if options.start:
        return em(rows, options.start, rules, options.before, observe)
    starts = (_named_start(problem, k, options) for _ in range(options.n_init))
    fits = (em(rows, start, rules, observe=observe) for start in starts)
    return max(fits, key=lambda fit: fit.lower_bound)


def _plain_fit_work(problem: Problem, fit: MixtureFit) -> int:
    """Cycles for the same fit in array operations, against which the budgets are set."""
    d, n_rows = problem.pool.n_features + len(problem.pool.n_levels), problem.rows.n_rows
    kind, k = fit.mixture.kind, fit.mixture.k
    if kind == FULL:
        each = k * (200_000 + d**3 // 8) + n_rows * k * (100 + 15 * d + d * d // 6)
    elif kind == TIED:
        each = 150_000 + d**3 // 8 + 30_000 * k + n_rows * k * (80 + 8 * d + d * d // 14)
    else:
        each = n_rows * (250 + 10 * d + k * (80 + d // 4))
    return (len(fit.history) + _START_PASSES) * (each + 500_000) + 3_000_000


def searched(problem: Problem, k: int, options: MixtureOptions) -> tuple[MixtureFit, int]:
    """The best fit to the pool, and the work of a plain fit to all rows."""
    (_, pool, spread, rules), kind, random = problem, options.kind, options.random
    rules = rules._replace(tol=max(rules.tol, _SEARCH_TOL))
    groupings = groupings_of(pool, k, kind, spread) if k > 1 else None
    labels = groupings.draw(random, _LLOYD_ITERATIONS, True) if groupings else np.zeros(pool.n_rows)
    first = em(pool, from_groups(pool, labels, k, kind, rules, spread), rules)
    work = _plain_fit_work(problem, first)
    is_hasty = not first.converged and options.n_init == 1  # as a low max_iter asks
    if is_hasty or not groupings:
        return first, work
    sample, local, size = pool, first, _searched_size(kind, k, pool.n_features)
    budget = options.effort * _SEARCH_SHARE * work
    budget -= (len(first.history) + 2) * pool.iteration_work(kind, k)
    if pool.n_rows > 2 * size:
        sample = _stratified(pool, first.mixture, size, random)
        local, groupings = em(sample, first.mixture, rules), groupings_of(sample, k, kind, spread)
    search = Search(sample, local, groupings, rules, spread, random)
    best = search.run(budget, options.n_init - 1, _PATIENCE * options.effort)
    if sample is not pool:
        best = first if best is local else em(pool, best.mixture, rules)
    return max(first, best, key=lambda fit: fit.lower_bound), work


def _finish(problem: Problem, start: Mixture, work: float, options: MixtureOptions) -> MixtureFit:
    """On all rows: go on while that is cheap and pays, and then until the tolerance is met."""
    rows, pool, _, rules = problem
    each = pool.iteration_work(start.kind, start.k) * rows.n_rows // pool.n_rows
    affordable = int(options.effort * _POLISH_SHARE * work / each)
    most = min(max(affordable, _LEAST_POLISH), rules.max_iter)
    tight = rules._replace(tol=min(rules.tol, _POLISH_TOL), max_iter=most)
    fit = em(rows, start, tight, observe=options.observe)
    if len(fit.history) > 1 and abs(fit.history[-1] - fit.history[-2]) < rules.tol:
        return fit._replace(converged=True)
    left = rules._replace(max_iter=rules.max_iter - most)
    rest = em(rows, fit.mixture, left, fit.lower_bound, options.observe)
    return rest._replace(history=fit.history + rest.history)


def _posed(rows: AllRows, k: int, options: MixtureOptions) -> Problem:
    d, kind = rows.n_features, options.kind
    if rows.n_counted < k:
        raise ValueError(
            f"Expected n_samples >= n_components but got n_components = {k}, n_samples = "
            f"{rows.n_counted}{' of positive weight' * (rows.n_counted < rows.n_rows)}."
        )
    advice = 'Use covariance_type="diag", or fewer features.' if kind <= TIED else "Use fewer."
    needed = _COPIES * 8 * int(np.prod(covariance_shape(kind, k, d), dtype=float))
    require_memory(needed, "The components", advice)
    size = max(min(_POOL_ROWS, _POOL_CELLS // (d + sum(rows.n_levels))), _ROWS_PER_COMPONENT * k)
    if options.start and isinstance(rows, Sample):  # Only the spread is wanted, and needs no copy.
        pool = rows
    else:
        pool = drawn_from(rows, max(size, _searched_size(kind, k, d)), options.random)
    spread = measure_spread(pool)
    floors = spread.rounding_floors if options.respects_rounding else spread.floors
    if options.floors is not None:
        floors = options.floors
    if options.reg_covar is not None:
        floors = np.full(d, float(options.reg_covar))
    rules = EMRules(floors, options.max_iter, options.tol, options.pseudo_count)
    return Problem(rows, pool, spread, rules)


def fit_mixture(
    X: Any, sample_weight: Any, options: MixtureOptions, choose: Chooser | None = None
) -> tuple[MixtureFit, dict[int, float]]:
    """The fit, and the BIC of each number of components that "auto" tried. That needs `choose`."""
    placed = place(opened(X), sample_weight, options.needs)
    with contextlib.ExitStack() as stack:
        rows: AllRows
        if placed.blocks is None:
            rows = as_sample(placed.rows, options.n_levels, options.team)
        else:
            stack.callback(placed.blocks.close)
            rows = MixtureBlocks(placed.blocks, options.n_levels, options.team)
        if choose and options.n_components == "auto":
            problem = _posed(rows, min(options.most_components, rows.n_counted), options)
            scores, start = choose(problem, options)
            work = _plain_fit_work(problem, MixtureFit(start, [], False, rows.mass))
            return _finish(problem, start, work, options), scores
        problem = _posed(rows, k := int(options.n_components), options)
        if not options.effort:
            return _plain(problem, k, options), {}
        fit, work = searched(problem, k, options)
        if not fit.converged and problem.pool is rows and len(fit.history) == options.max_iter:
            return fit, {}
        return _finish(problem, fit.mixture, work, options), {}
