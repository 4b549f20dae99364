"""Columns that together give a place. Scaled apart, they would stretch the map."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.spelling import name_words
from centroidal.tables.workspace import count
from centroidal.workflows.prepare.features import Feature

_LATITUDE = re.compile(r".*(?:\b(?:gps|geo)?lat\d?\b|latitud|breitengrad|[纬緯]度).*")
_LONGITUDE = re.compile(r".*(?:\b(?:gps|geo)?(?:lon|lng|long)\d?\b|longitud|längengrad|[经經]度).*")
_NORTHING, _EASTING = (
    re.compile(rf"(?:.* )?(?:{word}|{axis} ?coord(?:inate)?|(?:coord|utm) {axis})|{axis} ?坐标")
    for word, axis in (("northing", "y"), ("easting", "x"))
)


class CoordinatePair(NamedTuple):
    """Two of the columns, by their index."""

    north: int
    east: int
    in_degrees: bool


def is_named_as_degrees(name: str) -> bool:
    return any(axis.fullmatch(name_words(name)) for axis in (_LATITUDE, _LONGITUDE))


def find_places(names: Sequence[str], columns: Sequence[Array]) -> list[CoordinatePair]:
    words = [name_words(name) for name in names]

    def pairs(north: re.Pattern[str], east: re.Pattern[str]) -> list[tuple[int, int]]:
        found = [[i for i, w in enumerate(words) if axis.fullmatch(w)] for axis in (north, east)]
        # "long calls" is no longitude: a pair's headings have as many words.
        found = [
            [i for i in own if any(len(words[i].split()) == len(words[j].split()) for j in other)]
            for own, other in (found, found[::-1])
        ]
        return list(zip(*found, strict=True)) if len(found[0]) == len(found[1]) else []

    def is_within(column: int, bound: float) -> bool:
        # Most of a sample will do, since a mistyped cell is no reason to stretch the map.
        sample = columns[column][:: len(columns[column]) // 1000 + 1]
        return bool(np.sum(np.abs(sample) > bound) < np.sum(np.abs(sample) <= bound))

    def is_place(north: int, east: int) -> bool:
        both = count(lambda y, x: ~np.isnan(y) & ~np.isnan(x), columns[north], columns[east])
        return both > 0 and is_within(north, 90) and is_within(east, 360)

    places = [
        CoordinatePair(north, east, True)
        for north, east in pairs(_LATITUDE, _LONGITUDE)
        if is_place(north, east)
    ]
    return places + [CoordinatePair(*pair, False) for pair in pairs(_NORTHING, _EASTING)]


def on_one_scale(north: Feature, east: Feature, alone: bool) -> list[Feature]:
    """Two standardised features of a flat map.

    Alone they keep a unit that people know. Among others they get the say of two columns.
    """
    unit = 1.0 if alone else math.hypot(north.scale, east.scale) / math.sqrt(2)
    return [replace(north, scale=unit), replace(east, scale=unit)]


def in_degrees_only(north: Feature, east: Feature, fenced: bool) -> list[Feature]:
    """The features unscaled, for a `Globe`. Only what is no place is extreme in itself."""
    north, east = (replace(feature, center=0.0, scale=1.0) for feature in (north, east))
    if not fenced:
        return [north, east]
    return [replace(north, low=-90.0, high=90.0), replace(east, low=-360.0, high=360.0)]
