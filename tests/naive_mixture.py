"""EM for a mixture, a row at a time, from the textbook's marginals and conditionals."""

import numpy as np
from scipy.special import logsumexp


def matrices(mixture):
    """A whole covariance for each component."""
    k, d = mixture.means.shape
    own = mixture.covariances
    return np.broadcast_to(own * np.eye(d) if mixture.kind > 1 else own, (k, d, d))


def log_joint(mixture, numbers, codes):
    """Of each row and component."""
    table = np.tile(np.log(mixture.weights), (len(numbers), 1))
    starts = mixture.level_starts
    for row, (x, levels) in enumerate(zip(numbers.astype(float), codes, strict=True)):
        seen = ~np.isnan(x)
        for own, covariance in enumerate(matrices(mixture)):
            block, apart = covariance[np.ix_(seen, seen)], (x - mixture.means[own])[seen]
            distance = apart @ np.linalg.solve(block, apart)
            table[row, own] -= (distance + np.linalg.slogdet(2 * np.pi * block)[1]) / 2
        for column, level in enumerate(levels):
            if 0 <= level < starts[column + 1] - starts[column]:
                table[row] += np.log(mixture.probabilities[:, starts[column] + level])
    return table


def step(mixture, numbers, codes, weights, floors, pseudo_count):
    """The log-likelihood, and the next weights, means, whole covariances and probabilities."""
    table = log_joint(mixture, numbers, codes)
    densities = logsumexp(table, axis=1)
    shares = np.exp(table - densities[:, None]) * weights[:, None]
    masses, (k, d) = shares.sum(axis=0), mixture.means.shape
    means, scatters = np.zeros((k, d)), np.zeros((k, d, d))
    for own, covariance in enumerate(matrices(mixture)):
        filled = numbers.astype(float)
        for x, share in zip(filled, shares[:, own], strict=True):
            gap, seen = np.isnan(x), ~np.isnan(x)
            across = covariance[np.ix_(seen, gap)]
            slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], across).T
            x[gap] = mixture.means[own, gap] + slopes @ (x - mixture.means[own])[seen]
            among = np.ix_(gap, gap)
            scatters[own][among] += share * (covariance[among] - slopes @ across)
        means[own] = shares[:, own] @ filled / masses[own]
        scatters[own] += (filled - means[own]).T * shares[:, own] @ (filled - means[own])
    covariances = scatters / masses[:, None, None] + np.diag(floors)
    if mixture.kind == 1:
        covariances[:] = np.average(covariances, axis=0, weights=masses)
    elif mixture.kind == 2:
        covariances *= np.eye(d)
    elif mixture.kind == 3:
        covariances = np.trace(covariances, axis1=1, axis2=2)[:, None, None] * np.eye(d) / (d or 1)
    chances = [np.empty((k, 0))]
    for column, n_levels in zip(codes.T, np.diff(mixture.level_starts), strict=True):
        counts = shares.T @ (column[:, None] == np.arange(n_levels)) + pseudo_count
        chances.append(counts / counts.sum(axis=1, keepdims=True))
    return densities @ weights, masses / masses.sum(), means, covariances, np.hstack(chances)
