"""A mixture as named arrays of floats, which a file can hold, and checked on the way back."""

from collections.abc import Mapping

import numpy as np

from centroidal.mixture.given import check_array, check_shares
from centroidal.mixture.model import COVARIANCES, Mixture, covariance_shape, starts_of_levels
from centroidal.runtime.arrays import Array


def to_arrays(mixture: Mixture) -> dict[str, Array]:
    """Those without entries are left out, since a list of lists would lose their shape."""
    arrays = {name: np.array(x, np.float64) for name, x in mixture._asdict().items()}
    return {name: x for name, x in arrays.items() if x.size and name != "level_starts"}


def from_arrays(
    arrays: Mapping[str, Array], k: int, n_features: int, n_levels: tuple[int, ...]
) -> Mixture:
    if (kind := arrays["kind"].tolist()) not in range(len(COVARIANCES)):
        raise ValueError("the kind of covariance is not known")
    matrices = covariance_shape(kind := int(kind), k, n_features)
    shapes = {"means": (k, n_features), "covariances": matrices, "factors": matrices}
    means, covariances, factors, chances = (
        check_array(arrays[name], name, shape) if all(shape) else np.empty(shape)
        for name, shape in (shapes | {"probabilities": (k, sum(n_levels))}).items()
    )
    weights, starts = check_shares(arrays["weights"], "weights", k), starts_of_levels(n_levels)
    mixture = Mixture(kind, weights, means, covariances, factors, chances, starts)
    if not all((each > 0).all() for each in (mixture.variances, mixture.pivots, chances)):
        raise ValueError("a variance or a probability is not positive")
    return mixture
