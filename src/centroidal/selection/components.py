"""How many components a mixture needs, by the Bayesian information criterion (Schwarz, 1978)."""

import math

from centroidal.mixture.em import em
from centroidal.mixture.fit import Problem, drawn_from, searched
from centroidal.mixture.model import Mixture
from centroidal.mixture.options import MixtureOptions

_MOST_ROWS = 20_000
_PATIENCE = 3  # numbers of components past the best
_TOL = 1e-4  # BIC compares sums over the rows, so the usual tolerance on their mean is too coarse.


def choose_components(
    problem: Problem, options: MixtureOptions
) -> tuple[dict[int, float], Mixture]:
    """The BIC of each number tried, counting up from one, and the mixture with the lowest."""
    sample, rules = drawn_from(problem.pool, _MOST_ROWS, options.random), problem.rules
    if options.reg_covar is None:  # Otherwise each repeated value would be worth a component.
        rules = rules._replace(floors=problem.spread.rounding_floors)
    # A sample has only its own rows' evidence. Weights are counts, unless they are small for that.
    n_rows = sample.n_counted * max(problem.rows.mass / problem.rows.n_counted, 1)
    local, scores, mixtures = problem._replace(rows=sample, pool=sample, rules=rules), {}, {}
    for k in range(1, min(options.most_components, sample.n_rows) + 1):
        start = searched(local, k, options)[0].mixture
        mixtures[k] = mixture = em(sample, start, rules._replace(tol=min(rules.tol, _TOL))).mixture
        likelihood = sample.log_likelihood(mixture) * n_rows / sample.mass
        scores[k] = mixture.n_parameters * math.log(n_rows) - 2 * likelihood
        best = min(scores, key=scores.__getitem__)
        if k - best >= _PATIENCE:
            break
    return scores, mixtures[best]
