"""Slow, obvious versions of the kernels, and the awkward data to hold them against."""

import numpy as np


def squared_distances(X, centers):
    gaps = X.astype(np.longdouble)[:, None] - np.asarray(centers, np.longdouble)
    return (gaps * gaps).sum(axis=2)


def assert_nearest(X, centers, labels):
    """The nearest centre, to float64's last digits; of equal centres, the first."""
    table = squared_distances(X, centers)
    own = table[np.arange(len(X)), labels]
    assert np.all(own <= table.min(axis=1) * (1 + 1e-14))
    _, first, which = np.unique(centers, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(labels, first[which.ravel()][labels])


def cluster_totals(X, weights, centers, labels):
    """Each cluster's weight, cost and mean; an empty cluster's mean is its centre."""
    X, weights = X.astype(np.longdouble), weights.astype(np.longdouble)
    mass, costs, means = np.zeros(len(centers)), np.zeros(len(centers)), centers.copy()
    for cluster, center in enumerate(centers):
        offsets, own = X[labels == cluster] - center, weights[labels == cluster, None]
        mass[cluster], costs[cluster] = own.sum(), (own * offsets**2).sum()
        if mass[cluster] > 0:
            means[cluster] = center + (own * offsets).sum(axis=0) / own.sum()
    return mass, costs, means


def silhouettes(table, labels, weights):
    scores = np.zeros(len(labels))
    for row, label in enumerate(labels):
        others = np.arange(len(labels)) != row
        means = {
            name: np.average(table[row, members], weights=weights[members])
            for name in np.unique(labels)
            if (members := others & (labels == name)).any()
        }
        if label in means:
            own = means.pop(label)
            scores[row] = (min(means.values()) - own) / (max(min(means.values()), own) or 1)
    return scores


def _blobs(random, n, d):
    return random.normal(size=(9, d))[random.integers(9, size=n)] * 3 + random.normal(size=(n, d))


def _outliers(random, n, d):
    X = _blobs(random, n, d)
    X[random.integers(n, size=3)] *= 10.0 ** random.integers(3, 12, size=(3, 1))
    return X


KINDS = {
    "blobs": _blobs,
    "uniform": lambda random, n, d: random.random((n, d)),
    "ties": lambda random, n, d: random.integers(0, 3, (n, d)).astype(float),
    "offset": lambda random, n, d: 1.7e6 + _blobs(random, n, d),
    "far_pairs": lambda random, n, d: random.choice([-1e5, 1e5], (n, 1)) + _blobs(random, n, d),
    "scales": lambda random, n, d: random.standard_t(2, (n, d)) * np.logspace(-4, 4, d),
    "outliers": _outliers,
    "tiny": lambda random, n, d: 1e-25 * _blobs(random, n, d),
    "huge": lambda random, n, d: 1e25 * _blobs(random, n, d),
}


def awkward_rows(kind, random, n, d, dtype=np.float64):
    return KINDS[kind](random, n, d).astype(dtype)
