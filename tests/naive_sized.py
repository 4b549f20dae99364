"""The cheapest labels within size limits, as one large assignment problem."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def costs(X, centers):
    return ((X[:, None].astype(float) - centers) ** 2).sum(axis=2)


def least_cost(X, centers, least, most):
    """Each cluster has `most` seats. Idle rows fill the spare ones, never its first `least`."""
    seats = np.repeat(costs(X, centers), most, axis=1)
    idle = np.tile(np.where(np.arange(most) < least, np.inf, 0), len(centers))
    table = np.vstack([seats, np.tile(idle, (len(idle) - len(X), 1))])
    return table[linear_sum_assignment(table)].sum()
