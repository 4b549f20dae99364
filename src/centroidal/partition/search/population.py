"""A population of local optima, bred as in HG-means (Gribel and Vidal, 2019)."""

import numpy as np

from centroidal.partition.descent import Descent, Solution
from centroidal.partition.search.swaps import Proposer, swap_search
from centroidal.partition.seeding import kmeans_plus_plus, without_outliers
from centroidal.runtime.arrays import Array

_SURVIVORS, _CROWD = 10, 20
_MUTATION_RATE = 0.7


def _cross(first: Array, second: Array, random: np.random.RandomState) -> Array:
    """Pair the parents' centres off, and take one from each pair."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    matched = second[linear_sum_assignment(cdist(first, second))[1]]
    if random.random_sample() < 0.5:
        from_first = random.random_sample(len(first)) < 0.5
    else:  # Centres fit their neighbours, so a whole region is worth inheriting.
        distances = cdist(first[[random.randint(len(first))]], first)[0]
        from_first = distances <= np.quantile(distances, random.uniform(0.1, 0.9))
    return np.where(from_first[:, None], first, matched)


def _survivors(population: list[Solution]) -> list[Solution]:
    """The best, without clones."""
    kept: list[Solution] = []
    for solution in sorted(population, key=lambda solution: solution.cost):
        if not kept or solution.cost > kept[-1].cost * (1 + 1e-7):
            kept.append(solution)
    return kept[:_SURVIVORS]


def evolve(
    descent: Descent, best: Solution, random: np.random.RandomState, trials: int, budget: float
) -> Solution:
    """Stop after `trials` children in a row that set no record, or after `budget` cycles."""
    packing, k = descent.packing, len(best.centers)
    deadline, population, failures = packing.work + budget, [best], 0
    for _ in range(_SURVIVORS):
        founder = descent.descend(
            kmeans_plus_plus(without_outliers(packing, descent.source.trim), k, random)
        )
        population.append(swap_search(descent, founder, random, 10, budget / (4 * _SURVIVORS)))
    while failures < trials and packing.work < deadline:
        first, second = (
            min((population[at] for at in pair), key=lambda solution: solution.cost).centers
            for pair in random.randint(len(population), size=(2, 2))
        )
        child = _cross(first, second, random)
        if first is second or random.random_sample() < _MUTATION_RATE:
            proposer = Proposer(descent, child, random)
            child = proposer.jump() if random.random_sample() < 0.5 else proposer.splits(1)
        worst = max(solution.cost for solution in population[:_SURVIVORS])
        population.append(descent.descend(child, worst))
        failures = 0 if population[-1].cost < best.cost * (1 - 1e-6) else failures + 1
        best = min(best, population[-1], key=lambda solution: solution.cost)
        if len(population) >= _CROWD:
            population = _survivors(population)
    return min(best, *population, key=lambda solution: solution.cost)
