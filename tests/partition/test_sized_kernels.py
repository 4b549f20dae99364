import naive_sized as naive
import numpy as np
import pytest

from centroidal.geometry.checking import check_rows
from centroidal.partition.sized.labelling import label_by_price, separating_prices
from centroidal.partition.sized.limits import SizeLimits
from centroidal.partition.sized.transport import Transport
from centroidal.runtime.threads import Team

TEAM = Team(2)
KINDS = {
    "normal": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "ties": np.round,
    "two values": lambda X: np.sign(X[:, :1]),
    "all equal": np.zeros_like,
    "offset": lambda X: X + 1e8,
    "far groups": lambda X: X + 1000 * (X[:, :1] > 1),
}


def problem(seed, kind):
    random = np.random.default_rng(seed)
    n = int(random.integers(1, 200))
    k = int(random.integers(1, min(n, 40 if seed % 2 else 5) + 1))
    X = KINDS[kind](random.normal(size=(n, random.choice([1, 2, 3, 9, 35]))))
    least = (n // k, 0, int(random.integers(n // k + 1)))[seed % 3]
    most = -(-n // k) + int(random.integers(4)) * (seed % 4 > 0)
    return random, X, k, SizeLimits(least, most)


@pytest.mark.parametrize("kind", KINDS)
def test_labels_are_optimal_from_cold_and_warm_prices(kind):
    for seed in range(12):
        random, X, k, limits = problem(seed, kind)
        transport = Transport(check_rows(X, TEAM), k, limits, TEAM)
        centers = X[random.integers(len(X), size=k)].astype(float)
        for step in (0, 0.02, 2):
            centers = centers + step * random.normal(size=centers.shape)
            transport.solve(centers)
            sizes = np.bincount(transport.labels, minlength=k)
            assert limits.least <= sizes.min() <= sizes.max() <= limits.most
            own = naive.costs(X, centers)[np.arange(len(X)), transport.labels]
            np.testing.assert_allclose(transport.costs, own, rtol=1e-12)
            assert own.sum() == pytest.approx(naive.least_cost(X, centers, *limits), rel=1e-11)


@pytest.mark.parametrize(("n", "k"), [(30_000, 4), (6000, 300)])
def test_prices_prove_a_large_answer_optimal(n, k):
    X = np.random.default_rng(0).lognormal(size=(n, 2))
    limits = SizeLimits(n // k - n // k // 5, n // k + n // k // 5)
    transport = Transport(check_rows(X, TEAM), k, limits, TEAM)
    transport.solve(X[:k])
    sizes, prices = np.bincount(transport.labels), transport.prices
    priced = naive.costs(X, X[:k]) + prices
    assert (priced[np.arange(n), transport.labels] <= priced.min(axis=1) + 1e-9).all()
    assert limits.least <= sizes.min() <= sizes.max() <= limits.most
    assert (sizes[prices > 1e-9] == limits.most).all()
    assert (sizes[prices < -1e-9] == limits.least).all()


def test_separating_prices_give_each_row_its_label():
    for seed in range(40):
        random, X, k, limits = problem(seed, "normal")
        rows, centers = check_rows(X, TEAM), random.normal(size=(k, X.shape[1]))
        limits = limits._replace(least=max(limits.least, 1))
        transport = Transport(rows, k, limits, TEAM)
        transport.solve(centers)
        prices = separating_prices(rows, centers, transport.labels, limits, transport.prices, TEAM)
        assert (label_by_price(X, centers, prices) == transport.labels).all()
