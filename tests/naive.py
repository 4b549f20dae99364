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


METRICS = {
    "euclidean": {},
    "cosine": {"metric": "cosine"},
    "manhattan": {"metric": "manhattan"},
    "p=1.3": {"metric": "minkowski", "p": 1.3},
    "p=3.5": {"metric": "minkowski", "p": 3.5},
}


def unit(X):
    X = np.asarray(X, np.longdouble)
    lengths = np.sqrt((X * X).sum(axis=1, keepdims=True))
    return X / np.where(lengths > 0, lengths, 1)


def costs(X, centers, metric="euclidean", p=2):
    """Every row's cost about every centre."""
    if metric == "cosine":
        return squared_distances(unit(X), unit(centers)) / 2
    gaps = np.abs(X.astype(np.longdouble)[:, None] - np.asarray(centers, np.longdouble))
    if metric == "minkowski":
        return (gaps.astype(np.float64) ** p).sum(axis=2)
    return (gaps if metric == "manhattan" else gaps * gaps).sum(axis=2)


def best_center(X, weights, metric="euclidean", p=2):
    X = X.astype(np.float64)
    if metric == "cosine":
        return unit((weights @ unit(X))[None])[0]
    if metric == "euclidean":
        return X[0] + weights @ (X - X[0]) / weights.sum()
    low, high = X.min(axis=0), X.max(axis=0)
    for _ in range(120):
        middle = (low + high) / 2
        pull = np.sign(middle - X) * np.abs(middle - X) ** (p - 1 if metric == "minkowski" else 0)
        falling = weights @ pull < 0
        low, high = np.where(falling, middle, low), np.where(falling, high, middle)
    return high


def assert_ranked(table, indices):
    """The least of each row of costs, in order but for float64's last digits, and each once."""
    least = np.sort(table, axis=1)[:, : indices.shape[1]].astype(np.float64)
    found = np.take_along_axis(table, indices, 1).astype(np.float64)
    np.testing.assert_allclose(found, least, rtol=1e-12)
    assert np.all(np.diff(np.sort(indices), axis=1) > 0)


def least_univariate_cost(values, weights, k):
    """Bellman's programme, with every run's cost taken about its own first value."""
    order = np.argsort(values[weights > 0])
    values, weights = (part[weights > 0][order].astype(np.longdouble) for part in (values, weights))
    runs = np.full((len(values) + 1,) * 2, np.inf, np.longdouble)
    for first in range(len(values)):
        gaps, own = values[first:] - values[first], weights[first:]
        masses = own.cumsum()
        means = np.append(0, (own * gaps).cumsum() / masses)[:-1]
        steps = own * np.append(0, masses[:-1]) / masses * (gaps - means) ** 2
        runs[first, first:] = np.append(0, steps.cumsum())
    least = runs[0]
    for _ in range(k - 1):
        least = (least[:, None] + runs).min(axis=0)
    return float(least[-1])
