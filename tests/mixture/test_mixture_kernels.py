"""A pass and an M step against the textbook's."""

import naive_mixture as naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from centroidal.mixture.em import EMRules, em
from centroidal.mixture.maximization import maximize
from centroidal.mixture.sample import Sample
from centroidal.mixture.spread import measure_spread
from centroidal.mixture.starts import from_groups
from centroidal.runtime.threads import Team

KINDS = range(4)


def drawn(seed, n_rows, d, k, n_levels=(), gaps=0.0, apart=1.0):
    random = np.random.default_rng(seed)
    labels = np.arange(n_rows) % k
    numbers = random.normal(size=(n_rows, d)) @ (np.eye(d) + random.normal(size=(d, d)) / (d + 1))
    numbers += apart * random.normal(size=(k, d))[labels]
    numbers[random.random(numbers.shape) < gaps] = np.nan
    # Some codes are below the levels and some above.
    codes = random.integers(-1, np.array(n_levels, int) + 1, (n_rows, len(n_levels)))
    return numbers, codes, random.integers(0, 4, n_rows).astype(float), labels


def started(sample, labels, kind):
    spread = measure_spread(sample)
    rules = EMRules(spread.floors, pseudo_count=0.5)
    return from_groups(sample, labels, labels.max() + 1, kind, rules, spread), rules


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("n_rows", "d", "k", "n_levels", "gaps", "dtype"),
    [
        (300, 1, 2, (), 0, float),
        (131, 5, 3, (), 0, np.float32),
        (200, 37, 2, (), 0, float),
        (140, 3, 9, (2, 5), 0.4, float),
        (150, 10, 2, (3,), 0.15, np.float32),
        (70, 0, 3, (4, 2, 3), 0, float),
    ],
)
def test_a_step_is_the_textbooks(kind, n_rows, d, k, n_levels, gaps, dtype):
    numbers, codes, weights, labels = drawn(d, n_rows, d, k, n_levels, gaps)
    numbers = numbers.astype(dtype)
    sample = Sample(numbers, codes, n_levels, weights)
    mixture, rules = started(sample, labels, kind)
    for _ in range(2):  # The second starts from correlations that the gaps have shaped.
        likelihood, *expected = naive.step(mixture, numbers, codes, weights, rules.floors, 0.5)
        totals = sample.totals(mixture)
        assert_allclose([totals[0], sample.log_likelihood(mixture)], likelihood, rtol=1e-11)
        mixture = maximize(totals, mixture, rules.floors, 0.5)
        found = mixture.weights, mixture.means, naive.matrices(mixture), mixture.probabilities
        for ours, theirs in zip(found, expected, strict=True):
            assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11)
    table = naive.log_joint(mixture, numbers, codes)
    assert_allclose(sample.log_densities(mixture), logsumexp(table, axis=1), atol=1e-10)
    assert_allclose(sample.probabilities(mixture), softmax(table, axis=1), rtol=1e-9, atol=1e-300)
    assert_allclose(sample.confidences(mixture), softmax(table, axis=1).max(axis=1), rtol=1e-9)
    assert_array_equal(sample.labels(mixture), table.argmax(axis=1))


@pytest.mark.parametrize("kind", KINDS)
def test_remote_components_keep_their_digits(kind):
    numbers, codes, weights, labels = drawn(0, 200, 3, 3, apart=1e8)
    sample = Sample(numbers, weights=weights)
    mixture, rules = started(sample, labels, kind)
    expected = naive.step(mixture, numbers, codes, weights, rules.floors, 0)[3]
    assert_allclose(naive.matrices(mixture), expected, atol=1e-7)
    assert_allclose(naive.matrices(em(sample, mixture, rules).mixture), expected, atol=1e-7)
    assert mixture.variances.max() < 5


@pytest.mark.parametrize("kind", KINDS)
def test_threads_change_no_bit(kind, eager_threads):
    numbers, codes, weights, labels = drawn(1, 9000, 6, 4, (3, 2), 0.03)
    fits = []
    for n_threads in (1, 3):
        sample = Sample(numbers, codes, (3, 2), weights, Team(n_threads))
        mixture, rules = started(sample, labels, kind)
        fits.append(em(sample, mixture, rules._replace(max_iter=4, tol=0)))
    assert fits[0].history == fits[1].history == sorted(fits[0].history)
    for first, second in zip(fits[0].mixture, fits[1].mixture, strict=True):
        assert_array_equal(first, second)
