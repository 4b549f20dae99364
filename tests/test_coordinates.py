import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import haversine_distances

from centroidal import segment

RANDOM = np.random.default_rng(0)
# Three towns along a parallel, most rows in the first.
DEGREES = RANDOM.normal([60, 10], [0.003, 0.006], (300, 2))
DEGREES[:, 1] += np.repeat([0, 0.15, 0.6], [200, 70, 30])
KM = 6371 * haversine_distances(np.radians(DEGREES))[np.triu_indices(300, 1)]


@pytest.mark.parametrize("names", [["lat", "lng"], ["PickupLatitude", "PickupLongitude"], "纬经"])
def test_eps_on_a_map_is_in_kilometres(names):
    frame = pd.DataFrame(DEGREES, columns=[name + "度" * (len(name) == 1) for name in names])
    result = segment(frame, method="dbscan", eps=1.5)
    np.testing.assert_allclose(pdist(result.matrix), KM, rtol=1e-3)
    assert result.sizes.tolist() == [200, 70, 30]
    assert result.predict(frame).tolist() == result.labels.tolist()
    assert "in km" in result.columns[0].detail


def test_among_other_columns_a_map_keeps_its_shape_and_has_the_say_of_two():
    frame = pd.DataFrame(DEGREES, columns=["lat", "lon"]).assign(price=RANDOM.normal(size=300))
    ground = segment(frame, 2).matrix[:, :2]
    np.testing.assert_allclose(pdist(ground) / pdist(ground).mean(), KM / KM.mean(), rtol=1e-3)
    assert ground.var(axis=0).sum() == pytest.approx(2)


@pytest.mark.parametrize("names", [["X_COORD", "Y_COORD"], ["Easting", "Northing"]])
def test_plane_coordinates_keep_their_unit_however_skewed(names):
    points = np.random.default_rng(1).lognormal([3, 4], 0.7, (300, 2))
    result = segment(pd.DataFrame(points, columns=names), 2)
    np.testing.assert_allclose(pdist(result.matrix), pdist(points))


@pytest.mark.parametrize(
    ("names", "scale"),
    [(["x", "y"], "auto"), (["long", "lat"], "auto"), (["lat", "lon"], "standard")],
)
def test_other_pairs_are_standardised_apart(names, scale):
    points = np.random.default_rng(1).normal([5, 9000], [1, 500], (300, 2))
    result = segment(pd.DataFrame(points, columns=names), 2, scale=scale)
    np.testing.assert_allclose(result.matrix.std(axis=0), 1)
