"""Columns that together give a place. Scaled apart, they would stretch the map."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.spelling import name_words
from centroidal.workflows.features import Feature

_KM_A_DEGREE = 111.195  # of latitude, on a sphere of the Earth's mean radius
_LATITUDE = re.compile(r"(?:.* )?(?:lat|latitude?)(?: deg| dd)?|.*[纬緯]度")
_LONGITUDE = re.compile(r"(?:.* )?(?:lon|lng|long|longitude?)(?: deg| dd)?|.*[经經]度")
_NORTHING, _EASTING = (
    re.compile(rf"(?:.* )?(?:{word}|{axis} ?coord(?:inate)?|(?:coord|utm) {axis})|{axis} ?坐标")
    for word, axis in (("northing", "y"), ("easting", "x"))
)


class Place(NamedTuple):
    """Two of the columns, by their index."""

    north: int
    east: int
    in_degrees: bool


def find_places(names: Sequence[str], columns: Sequence[Array]) -> list[Place]:
    words = [name_words(name) for name in names]

    def pairs(north: re.Pattern[str], east: re.Pattern[str]) -> list[tuple[int, int]]:
        found = [[i for i, w in enumerate(words) if axis.fullmatch(w)] for axis in (north, east)]
        return list(zip(*found, strict=True)) if len(found[0]) == len(found[1]) else []

    def is_within(column: int, bound: float) -> bool:
        # Most of a sample will do, since a mistyped cell is no reason to stretch the map.
        sample = columns[column][:: len(columns[column]) // 1000 + 1]
        return bool(np.sum(np.abs(sample) > bound) < np.sum(np.abs(sample) <= bound))

    places = [
        Place(north, east, True)
        for north, east in pairs(_LATITUDE, _LONGITUDE)
        if is_within(north, 90) and is_within(east, 360)
    ]
    return places + [Place(*pair, False) for pair in pairs(_NORTHING, _EASTING)]


def on_one_scale(
    north: Feature, east: Feature, in_degrees: bool, alone: bool
) -> tuple[list[Feature], str]:
    """Two standardised features as a map that is true at its mean latitude, and that in words.

    Alone they keep a unit that people know. Among others they get the say of two columns.
    """
    up = across = 1.0
    if in_degrees:
        up = _KM_A_DEGREE
        across = _KM_A_DEGREE * max(math.cos(math.radians(north.center)), 1e-6)
    if alone:
        unit, said = 1.0, "distances are in km" if in_degrees else "not scaled"
    else:
        unit = math.hypot(north.scale * up, east.scale * across) / math.sqrt(2)
        said = "standardised together with its pair"
    return [replace(north, scale=unit / up), replace(east, scale=unit / across)], said
