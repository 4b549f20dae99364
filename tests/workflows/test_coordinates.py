import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import haversine_distances

from centroidal import load, plot, segment
from centroidal.report import render_report

RANDOM = np.random.default_rng(0)
# Three towns along a parallel, most rows in the first.
DEGREES = RANDOM.normal([60, 10], [0.003, 0.006], (300, 2))
DEGREES[:, 1] += np.repeat([0, 0.15, 0.6], [200, 70, 30])
KM = 6371 * haversine_distances(np.radians(DEGREES))[np.triu_indices(300, 1)]


@pytest.mark.parametrize(
    "names",
    [
        ["lat", "lng"],
        ["PickupLatitude", "PickupLongitude"],
        ["gpslat", "gpslon"],
        ["lat_deg", "long_deg"],
        "纬经",
    ],
)
def test_eps_on_a_map_is_in_kilometres(names):
    frame = pd.DataFrame(DEGREES, columns=[name + "度" * (len(name) == 1) for name in names])
    result = segment(frame, method="dbscan", eps=1.5)
    np.testing.assert_allclose(pdist(result.matrix), KM, rtol=1e-3)
    assert result.sizes.tolist() == [200, 70, 30]
    assert result.predict(frame).tolist() == result.labels.tolist()
    assert "in km" in result.columns[0].detail


def test_among_other_columns_a_map_keeps_its_shape_and_has_the_say_of_two():
    frame = pd.DataFrame(DEGREES, columns=["lat", "lon"]).assign(price=RANDOM.normal(size=300))
    matrix = segment(frame, 2).matrix
    ground = matrix[:, :2]
    np.testing.assert_allclose(pdist(ground) / pdist(ground).mean(), KM / KM.mean(), rtol=1e-3)
    assert matrix[:, [0, 1, 3]].var(axis=0).sum() == pytest.approx(2)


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


def towns(*places, spread=0.02):
    """Forty rows around each place, scattered on the ground and not in degrees."""
    up, around = np.radians(np.repeat(places, 40, axis=0)).T
    x, y, z = np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)
    x, y, z = np.random.default_rng(2).normal([x, y, z], np.radians(spread))
    degrees = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return pd.DataFrame(degrees.T, columns=["lat", "lon"])


def km(a, b):
    return 6371.0088 * haversine_distances(np.radians(a), np.radians(b))


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "hierarchical", "dbscan"])
@pytest.mark.parametrize(
    "places",
    [
        [(-17, 180), (-17.5, 178.5), (-16, -179)],
        [(90, 0), (89, 0), (89, 170)],
        [(60, 10), (-34, 151), (41, -74)],
    ],
    ids=["date line", "pole", "world"],
)
def test_towns_stay_whole_anywhere(places, method, tmp_path):
    frame = towns(*places)
    result = segment(frame, method=method, **({"eps": 6} if method == "dbscan" else {"k": 3}))
    order = result.labels[::40]
    assert result.labels.tolist() == np.repeat(order, 40).tolist()
    assert result.feature_names == ["lat", "lon"]
    means = pd.DataFrame(result.clusters())[["lat", "lon"]].to_numpy()
    for centers in (result.centers, means):
        assert km(centers[order], places).diagonal().max() < 2
    true = km(frame, result.centers)[np.arange(120), result.labels]
    np.testing.assert_allclose(result.distances, true, atol=1e-6)
    result.save(tmp_path)
    turned = frame.assign(lon=frame["lon"] % 360)
    assert load(tmp_path / "model.json").predict(turned).tolist() == result.labels.tolist()


def test_long_distances_are_over_the_ground():
    frame = towns((0, 0), (0, 90), spread=1e-4)  # 10,008 km apart, and 9,010 through the ground
    for reach, k in ((9900, 2), (10_100, 1)):
        assert segment(frame, method="dbscan", eps=reach).k == k
        assert segment(frame, method="hierarchical", linkage="single", threshold=reach).k == k
    np.testing.assert_allclose(segment(frame, 1).distances, 5003.8, atol=0.2)


def test_gaps_and_strays_beside_the_date_line():
    frame = towns((-17, 179.9), (-17, -179.9))
    frame.loc[0, "lon"], frame.loc[1] = np.nan, (0, 0)
    result = segment(frame, 2)
    assert np.flatnonzero(result.outliers).tolist() == [1]
    assert result.distances[0] < 20
    assert next(t for t in result.profile if t.name == "lon").show(179.987) == "179.99"
    assert abs(result.columns[1].median) > 179.8
    assert "<svg" in render_report(result)
    figure = {"feature_names": result.feature_names, "ax": Figure().add_subplot()}
    assert plot.clusters(
        result.matrix, result.labels, result.prepared_centers, **figure
    ).collections
