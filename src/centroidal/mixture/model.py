"""A mixture's parameters. A component is a Gaussian times a distribution for each category."""

from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array

COVARIANCES = ("full", "tied", "diag", "spherical")
FULL, TIED, DIAGONAL, SPHERICAL = range(4)


class Mixture(NamedTuple):
    """Never changed once made. Arrays are float64 and C-ordered.

    `covariances` and `factors` have the shape (k, d, d) if full, (1, d, d) if tied, and otherwise
    (k, 1, d), which holds diagonals.
    """

    kind: int  # of covariance, as its place in `COVARIANCES`
    weights: Array
    means: Array
    covariances: Array
    factors: Array  # upper triangular; times its transpose, each is the inverse of a covariance
    probabilities: Array  # (k, levels): of each level of each categorical column, side by side
    level_starts: Array  # where each of those columns starts, and where the last ends

    @property
    def k(self) -> int:
        return len(self.weights)

    @property
    def n_parameters(self) -> int:
        k, d = self.means.shape
        of_covariances = (k * d * (d + 1) // 2, d * (d + 1) // 2, k * d, k * (d > 0))[self.kind]
        free_levels = self.probabilities.shape[1] - (len(self.level_starts) - 1)
        return int(k - 1 + k * d + of_covariances + k * free_levels)

    @property
    def variances(self) -> Array:
        """Of each feature in each component."""
        return np.broadcast_to(diagonals(self.kind, self.covariances), self.means.shape)

    @property
    def pivots(self) -> Array:
        """For each factor: one over each feature's deviation, given the features before it."""
        return diagonals(self.kind, self.factors)

    def only(self, kept: Array) -> "Mixture":
        """With the components in a mask."""
        kind, weights, means, covariances, factors, chances, starts = self
        if kind != TIED:
            covariances, factors = covariances[kept], factors[kept]
        weights = weights[kept] / weights[kept].sum()
        return Mixture(kind, weights, means[kept], covariances, factors, chances[kept], starts)


def diagonals(kind: int, matrices: Array) -> Array:
    return matrices[:, 0] if kind > TIED else matrices.diagonal(0, 1, 2)


def covariance_shape(kind: int, k: int, n_features: int) -> tuple[int, int, int]:
    return 1 if kind == TIED else k, 1 if kind > TIED else n_features, n_features


def starts_of_levels(n_levels: Array | tuple[int, ...]) -> Array:
    return np.cumsum([0, *n_levels], dtype=np.int64)


def uncorrelated(kind: int, like: Mixture) -> Mixture:
    """From a diagonal mixture, one of any kind that has its variances as nearly as it can."""
    variances = like.covariances
    if kind == TIED:
        variances = np.einsum("k,kij->ij", like.weights, variances)[None]
    scales = variances**-0.5
    if kind <= TIED:
        identity = np.eye(like.means.shape[1])
        variances, scales = variances * identity, scales * identity
    return like._replace(kind=kind, covariances=variances, factors=scales)
