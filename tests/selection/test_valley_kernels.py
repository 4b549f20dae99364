import numpy as np
import pytest
from scipy import stats
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from centroidal.density.reachability import reachability
from centroidal.geometry.metrics.resolver import resolve_metric
from centroidal.geometry.pairwise.spaces import as_space
from centroidal.runtime.threads import Team
from centroidal.selection.agreement import adjusted_rand_index
from centroidal.selection.dependence import chances_of_independence
from centroidal.selection.gaps import filled_by_neighbors
from centroidal.selection.peaks import split_at_peaks
from centroidal.selection.valleys import dips


def naive_peaks(X, min_samples, radii):
    """The rows that are the densest of their component for all levels up to their own radius."""
    distances = cdist(X, X)
    cores = np.sort(distances)[:, min_samples - 1]
    reach = np.maximum(distances, np.maximum.outer(cores, cores))
    peaks = []
    for row, radius in enumerate(radii):
        parts = connected_components(reach <= radius, directed=False)[1]
        if radii[parts == parts[row]].min() == radius:
            peaks.append(row)
    return peaks


@pytest.mark.parametrize("seed", range(6))
def test_each_cluster_has_one_peak(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(90, 2)) + 5 * random.integers(3, size=(90, 2))
    radii = np.sort(cdist(X, X))[:, 4 + seed] * random.uniform(1.01, 1.1, 90)
    tree = reachability(as_space(X, resolve_metric("euclidean"), Team()), 3).spanning
    labels, peaks = split_at_peaks(tree, radii), naive_peaks(X, 3, radii)
    assert len(peaks) > 1
    assert sorted(labels[peaks]) == list(range(labels.max() + 1))


@pytest.mark.parametrize("seed", range(4))
def test_dips_are_those_of_directly_smoothed_counts(seed):
    random = np.random.default_rng(seed)
    places = random.normal(50 + 8 * seed * random.integers(2, size=400), 4).astype(int)
    counts = np.exp(-np.square((np.arange(128)[:, None] - places) / 3) / 2).sum(axis=1)
    rims = [min(counts[: at + 1].max(), counts[at:].max()) for at in range(128)]
    wanted = max(
        8**0.25 * (np.sqrt(rim + 3 / 8) - np.sqrt(count + 3 / 8)) * (count < 0.9 * rim)
        for rim, count in zip(rims, counts, strict=True)
    )
    found = dips(np.bincount(places, minlength=128)[None], np.array([3.0]))[0]
    assert found == pytest.approx(wanted, abs=1e-6)
    assert (found > 3) == (seed > 1)


@pytest.mark.parametrize("seed", range(4))
def test_the_adjusted_rand_index_is_scikit_learns(seed):
    first, second = np.random.default_rng(seed).integers(1 + seed, size=(2, 40))
    second[:20] = first[:20]
    assert adjusted_rand_index(first, second) == pytest.approx(adjusted_rand_score(first, second))


@pytest.mark.parametrize("pull", [0, 0.1, 0.15])
def test_dependence_is_pearsons_test(pull):
    random = np.random.default_rng(1)
    codes = random.integers(3, size=(500, 2))
    codes[:, 1] = np.where(random.random(500) < pull, codes[:, 0], codes[:, 1])
    wanted = stats.chi2_contingency(stats.contingency.crosstab(*codes.T).count).pvalue
    found = chances_of_independence(np.empty((500, 0)), codes)
    np.testing.assert_allclose(np.log(found), np.log(min(wanted, 0.5)), rtol=0.15)


def test_a_gap_is_filled_from_its_own_group():
    random = np.random.default_rng(0)
    group = random.integers(2, size=200)
    cells = np.column_stack([random.normal(30 * group), random.normal(-30 * group), group])
    gappy = np.where(random.integers(6, size=(200, 1)) == np.arange(3), np.nan, cells)
    filled = filled_by_neighbors(gappy, 2, np.random.RandomState(0))
    np.testing.assert_allclose(filled, cells, atol=8)
    np.testing.assert_array_equal(filled[:, 2], group)
    np.testing.assert_array_equal(filled[~np.isnan(gappy)], gappy[~np.isnan(gappy)])
