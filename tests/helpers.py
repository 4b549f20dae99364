"""Inputs and assertions that several test files share."""

import numpy as np

BY_POINTS = ["ward", "centroid", "median"]


def blobs(n, d, k, spread=4.0, dtype=np.float64, seed=0):
    """Sorted by cluster."""
    random = np.random.default_rng(seed)
    centers = random.normal(size=(k, d)) * spread
    return (centers[np.sort(random.integers(k, size=n))] + random.normal(size=(n, d))).astype(dtype)


def rows_of(shape):
    return np.random.default_rng(shape).standard_normal(shape)


def assert_same_tree(ours, theirs):
    np.testing.assert_array_equal(ours[:, [0, 1, 3]], theirs[:, [0, 1, 3]])
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-11)
