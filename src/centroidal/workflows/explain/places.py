"""Where each cluster lies on the globe."""

import math
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.workflows.explain.rounding import in_unit, roundest
from centroidal.workflows.explain.summaries import Clustering
from centroidal.workflows.prepare.globe import EARTH_KM, Globe, arc

_COMPASS = (
    phrase("north"),
    phrase("north-east"),
    phrase("east"),
    phrase("south-east"),
    phrase("south"),
    phrase("south-west"),
    phrase("west"),
    phrase("north-west"),
)
_KM_A_DEGREE = EARTH_KM * math.pi / 180


class Places(NamedTuple):
    """The clusters' mean places, then that of all rows. Degrees do not average across 180°."""

    latitudes: Array
    longitudes: Array
    wordings: tuple[str, ...]


def find_places(globe: Globe, latitudes: Array, longitudes: Array, rows: Clustering) -> Places:
    points = rows.space.map(globe.points, latitudes, longitudes)
    means = np.column_stack([np.append(*rows.means(axis)[:2]) for axis in points.T])
    north, east = globe.degrees(means)
    centers = globe.points(north, east)

    def km_from_center(own: Array, labels: Array) -> Array:
        return arc(np.linalg.norm(own - centers[labels], axis=1) * (EARTH_KM / globe.radius))

    distances = rows.space.map(km_from_center, points, rows.labels)
    radii = rows.quartiles(distances)[:-1, 2]
    radii = np.where(np.isnan(radii), 2 * rows.means(distances).values, radii)
    # On a map about the middle of all rows, on which bearings are true.
    middle = Globe(0, 1, float(north[-1]), float(east[-1]))
    offsets = middle.flattened(middle.points(north[:-1], east[:-1]))
    return Places(north, east, tuple(map(_wording, north, east, radii, offsets)))


def _wording(latitude: float, longitude: float, radius: float, offset: Array) -> str:
    if math.isnan(radius):
        return ""
    radius = roundest(max(radius, 0.01), max(1.25 * radius, 0.01))
    eighth = round(math.atan2(offset[1], offset[0]) / (math.pi / 4))
    digits = max(0, math.ceil(math.log10(10 * _KM_A_DEGREE / radius)))  # to a tenth of the radius
    longitude = (longitude + 180) % 360 - 180
    return phrase(
        "{direction}, within {radius} km of {place}",
        direction=phrase("central") if math.hypot(*offset) < radius else _COMPASS[eighth],
        radius=in_unit(radius, None),
        place=f"{abs(latitude):.{digits}f}°{'NS'[bool(latitude < 0)]} "
        f"{abs(longitude):.{digits}f}°{'EW'[bool(longitude < 0)]}",
    )
