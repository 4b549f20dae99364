"""Each layout of the table of pairs, against SciPy's direct differences."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import metrics

from centroidal import KMedoids, silhouette_samples
from centroidal.geometry.checking import check_rows
from centroidal.geometry.pairwise import pairs
from centroidal.geometry.pairwise.spaces import compiled_space
from centroidal.runtime.threads import Team


def far_groups(n_rows, width, gap):
    """With duplicates, which must be at distance zero."""
    random = np.random.default_rng(n_rows)
    X = random.normal(size=(n_rows, width))
    X += gap * random.normal(size=(3, width))[random.integers(3, size=n_rows)]
    X[-1] = X[0]
    return X


def ready(X, dtype=np.float64):
    return compiled_space(check_rows(X, Team()), Team(3)).pairs(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gap", [0, 6, 1e9])
@pytest.mark.parametrize("shape", [(2, 32), (63, 3), (130, 129), (70, 300), (530, 33)])
def test_costs_stay_within_their_bound(shape, gap, dtype, eager_threads, monkeypatch):
    monkeypatch.setattr(pairs, "_BAND_VALUES", 0)
    X = far_groups(*shape, gap)
    prepared, wanted = ready(X, dtype), cdist(X, X, "sqeuclidean")
    found = np.full(wanted.shape, np.nan)
    for table, top, bottom, stride, _ in pairs.bands(prepared, Team(3), of_costs=True):
        band = table[: (bottom - top) * stride].reshape(-1, stride)
        found[top:bottom, top:] = band[:, : len(X) - top]
    later = np.triu_indices(len(X), 1)
    np.testing.assert_allclose(found[later], wanted[later], rtol=prepared.error / 20)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_whole_numbers_give_exact_distances(form, eager_threads):
    X = np.random.default_rng(0).integers(3, size=(150, 40)) + 1000.0
    table = pairs.square_table(ready(form(X)), np.float64, Team(3))
    np.testing.assert_array_equal(table, cdist(X, X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("n_labels", [2, 7, 200])
def test_silhouettes_across_bands(n_labels, form, metric, monkeypatch):
    monkeypatch.setattr(pairs, "_BAND_VALUES", 0)
    X, labels = far_groups(330, 40, 1), np.random.default_rng(0).integers(n_labels, size=330)
    X[5::50] = 0
    table = np.nan_to_num(cdist(X, X, metric), nan=1).clip(0)
    np.fill_diagonal(table, 0)
    wanted = metrics.silhouette_samples(table, labels, metric="precomputed")
    found = silhouette_samples(form(X), labels, metric=metric)
    np.testing.assert_allclose(found, wanted, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_medoids_label_as_predict_does_where_the_table_cannot_tell(metric):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(200, 40)) + 1e-9 * random.normal(size=(200, 40))
    model = KMedoids(12, metric=metric, random_state=0).fit(X)
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    assert model.inertia_ == pytest.approx(-model.score(X), rel=1e-13)
