"""The twins in SQL of `Feature.apply`, `filled_codes` and `Globe`."""

import math

from centroidal.workflows.explain.sql.syntax import case, number
from centroidal.workflows.prepare.categories import NO_LEVEL
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.globe import Globe


def filled(index: int, feature: Feature) -> str:
    if feature.level is None:
        return f"coalesce(v{index}, {number(feature.fill)})"
    return f"coalesce(v{index}, {0 if feature.fill else NO_LEVEL})"


def scaled(value: str, feature: Feature) -> str:
    if feature.floor is not None:
        value = case([(f"{value} < {number(feature.floor)}", number(feature.floor))], value)
    if feature.log_unit is not None:
        value = f"sign({value}) * ln(1 + abs({value}) / {number(feature.log_unit)})"
    if (feature.center, feature.scale) == (0, 1):
        return value
    return f"({value} - {number(feature.center)}) / {number(feature.scale)}"


def clipped(value: str, feature: Feature) -> str:
    """`predict` leaves an unscaled value as it is, but here its square must not overflow."""
    most = "1e100" if (feature.log_unit, feature.center, feature.scale) == (None, 0, 1) else "1e30"
    return case([(f"abs({value}) > {most}", f"sign({value}) * {most}")], value)


def on_globe(globe: Globe, features: tuple[Feature, ...]) -> list[str]:
    """North, east and up."""
    latitude, longitude = (
        scaled(filled(index, features[index]), features[index])
        for index in (globe.north, globe.east)
    )
    up, around = f"radians({latitude})", f"radians({longitude} - {number(globe.longitude)})"
    sine, cosine = (number(f(math.radians(globe.latitude))) for f in (math.sin, math.cos))
    axes = [
        f"sin({up}) * {cosine} - cos({up}) * cos({around}) * {sine}",
        f"cos({up}) * sin({around})",
        f"sin({up}) * {sine} + cos({up}) * cos({around}) * {cosine} - 1",
    ]
    return [f"({axis}) * {number(globe.radius)}" for axis in axes]


def flattened(globe: Globe, north: str, east: str, up: str) -> list[str]:
    across, radius = f"sqrt({north} * {north} + {east} * {east})", number(globe.radius)
    stretch = f"{radius} * atan2({across}, {up} + {radius}) / nullif({across}, 0)"
    return [f"{axis} * coalesce({stretch}, 0)" for axis in (north, east)]
