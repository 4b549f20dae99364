"""Latitude and longitude as points on a sphere, so that distances are right anywhere on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.workspace import Workspace, total
from centroidal.workflows.prepare.features import (
    bulk_of,
    fences_around,
    in_order,
    mean_of,
    median_of,
)

EARTH_KM = 6371.0088  # its mean radius


def _unit_vectors(latitudes: Array | float, longitudes: Array | float) -> Array:
    up, around = np.radians(latitudes), np.radians(longitudes)
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)


def _degrees(vectors: Array) -> tuple[Array, Array]:
    x, y, z = vectors.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


@dataclass(frozen=True)
class Globe:
    """Turns the features numbered `north` and `east`, in degrees, into three prepared columns.

    The axes point north, east and up from the rows' middle, so that the first two are a local map.
    """

    north: int
    east: int
    latitude: float  # of that middle
    longitude: float
    radius: float = EARTH_KM  # in prepared units
    west: float = -180.0  # where the file's longitudes begin
    fence: float | None = None  # A place farther from the middle, in km, is an outlier.

    @property
    def _axes(self) -> Array:
        latitudes = np.array([self.latitude + 90, 0, self.latitude])
        return _unit_vectors(latitudes, self.longitude + np.array([0, 90, 0]))

    def points(self, latitudes: Array, longitudes: Array) -> Array:
        vectors = _unit_vectors(latitudes, longitudes)
        # A matrix product may round a row differently in blocks of another size.
        turned = sum(vectors[:, i, None] * self._axes[:, i] for i in range(3))
        return np.asarray((turned - np.array([0, 0, 1])) * self.radius)

    def degrees(self, points: Array) -> tuple[Array, Array]:
        """The places straight above `points`, which as means may lie below the surface."""
        latitudes, longitudes = _degrees((points / self.radius + [0, 0, 1]) @ self._axes)
        return latitudes, self.as_in_file(longitudes)

    def flattened(self, points: Array) -> Array:
        """North and east on the azimuthal equidistant map, which is whole but for the far point."""
        across = np.hypot(points[:, 0], points[:, 1])
        ground = self.radius * np.arctan2(across, points[:, 2] + self.radius)
        return np.asarray(points[:, :2] * (ground / np.where(across > 0, across, 1))[:, None])

    def from_flat(self, places: Array) -> Array:
        angles = np.hypot(*places.T)[:, None] / self.radius
        return np.hstack([places * np.sinc(angles / np.pi), self.radius * (np.cos(angles) - 1)])

    def as_in_file(self, longitudes: Array) -> Array:
        return np.asarray(longitudes - 360 * np.floor((longitudes - self.west) / 360))

    def unwrapped(self, longitudes: Array) -> Array:
        """With no jump at 180°: the cut is on the far side from the middle."""
        return np.asarray(longitudes - 360 * np.round((longitudes - self.longitude) / 360))

    def typical_longitudes(self, longitudes: Array, space: Workspace) -> tuple[float, float]:
        """The mean and the median."""
        ordered = in_order(space.map(self.unwrapped, longitudes), space)
        mean, median = self.as_in_file(np.array([mean_of(ordered), median_of(ordered)]))
        return float(mean), float(median)

    def km_from_middle(self, latitudes: Array, longitudes: Array) -> Array:
        chords = np.linalg.norm(self.points(latitudes, longitudes), axis=1)
        return arc(chords * (EARTH_KM / self.radius))

    def is_outlier(self, columns: Sequence[Array]) -> Array:
        if self.fence is None:
            return np.zeros(len(columns[0]), bool)
        return self.km_from_middle(columns[self.north], columns[self.east]) > self.fence


def whole_map(globes: Sequence[Globe], n_features: int, metric: str) -> Globe | None:
    """The globe, if there is nothing else and distances are straight lines, and so chords in km."""
    return globes[0] if globes and (n_features, metric) == (2, "euclidean") else None


def arc(chords: Array | float) -> Array:
    """Kilometres over the ground, from those straight through it."""
    return np.asarray(2 * EARTH_KM * np.arcsin(np.minimum(np.divide(chords, 2 * EARTH_KM), 1)))


def chord(km: float) -> float:
    return km if km >= math.pi * EARTH_KM else 2 * EARTH_KM * math.sin(km / (2 * EARTH_KM))


def fit_globe(
    north: int, east: int, columns: Sequence[Array], alone: bool, fenced: bool, space: Workspace
) -> Globe:
    """Alone, a map keeps its kilometres. Among other columns it gets the say of two."""
    pair = columns[north], columns[east]
    vectors = space.map(_unit_vectors, *pair)
    middle = np.array([median_of(in_order(axis, space)) for axis in vectors.T])
    globe = Globe(north, east, *map(float, _degrees(middle)))
    globe = replace(globe, west=0.0 if np.nanmax(pair[1]) > 180 else -180.0)
    distances, fence = space.map(globe.km_from_middle, *pair), math.inf
    if fenced:
        _, reach = bulk_of(in_order(distances, space))
        _, fence = fences_around(-reach, reach)
    globe = replace(globe, fence=fence if fence < math.inf else None)
    if alone:
        return globe
    n, *sums, squares = total(partial(_moments, globe, fence), distances, *pair)
    variance = squares / n - np.square(np.array(sums) / n).sum()
    return replace(globe, radius=EARTH_KM / (math.sqrt(max(variance, 0) / 2) or 1))


def _moments(globe: Globe, fence: float, distances: Array, *pair: Array) -> Array:
    points = globe.points(*pair)[distances <= fence]
    return np.array([len(points), *points.sum(axis=0), np.square(points).sum()])
