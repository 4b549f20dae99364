"""Parameters in the shapes that users know: checked coming in, and going out."""

from typing import Any

import numpy as np

from centroidal.geometry.values import as_floats
from centroidal.mixture.model import COVARIANCES, SPHERICAL, TIED, covariance_shape, diagonals
from centroidal.runtime.arrays import Array


def public_shape(kind: int, k: int, d: int) -> tuple[int, ...]:
    return ((k, d, d), (d, d), (k, d), (k,))[kind]


def to_public(kind: int, matrices: Array) -> Array:
    """Covariances or their factors."""
    k, _, d = matrices.shape
    return (
        matrices[:, 0, 0].copy()
        if kind == SPHERICAL
        else matrices.reshape(public_shape(kind, k, d))
    )


def from_public(kind: int, matrices: Array, k: int, d: int) -> Array:
    if kind == SPHERICAL:
        matrices = np.repeat(matrices, d)
    return matrices.reshape(covariance_shape(kind, k, d))


def check_shape(given: Any, name: str, shape: tuple[int, ...]) -> Array:
    """As kernels take it."""
    array = as_floats(given, name)
    array = array.astype(np.float64, copy=not array.flags.writeable)
    if array.shape != shape:
        raise ValueError(
            f"The parameter '{name}' should have the shape of {shape}, but got {array.shape}."
        )
    return array


def check_array(given: Any, name: str, shape: tuple[int, ...]) -> Array:
    """A finite copy."""
    if not np.isfinite(array := check_shape(given, name, shape).copy()).all():
        raise ValueError(f"The parameter '{name}' contains NaN or infinity.")
    return array


def check_shares(given: Any, name: str, k: int) -> Array:
    shares = check_array(given, name, (k,))
    if shares.min() < 0 or abs(shares.sum() - 1) > 1e-6:
        raise ValueError(
            f"The parameter '{name}' should be in the range [0, 1] and be normalized, but its "
            f"least is {shares.min():.5f} and its sum {shares.sum():.5f}."
        )
    return shares


def check_precisions(given: Any, name: str, kind: int, k: int, d: int) -> tuple[Array, Array]:
    """The covariances and the factors."""
    precisions = from_public(kind, check_array(given, name, public_shape(kind, k, d)), k, d)
    needed = "positive" if kind > TIED else "symmetric, positive-definite"
    fault = ValueError(f"'{COVARIANCES[kind]} precision' in {name} should be {needed}.")
    diagonal = diagonals(kind, precisions)
    if not (diagonal > 0).all():
        raise fault
    if kind > TIED:
        return 1 / precisions, np.sqrt(precisions)
    scales = np.sqrt(diagonal[:, :, None]) * np.sqrt(diagonal[:, None])
    if (np.abs(precisions - precisions.mT) > 1e-5 * scales).any():
        raise fault
    try:  # With the features reversed, a lower triangle is an upper one.
        factors = np.linalg.cholesky(precisions[:, ::-1, ::-1])[:, ::-1, ::-1].copy()
    except np.linalg.LinAlgError:
        raise fault from None
    return np.linalg.inv(precisions / scales) / scales, factors
