"""A name beside each point, on the side where it covers least."""

from collections.abc import Sequence
from unicodedata import east_asian_width

import numpy as np
from matplotlib.axes import Axes

from centroidal.plot.style import INK, literal
from centroidal.runtime.arrays import Array

_SIZE, _POINT_RADIUS, _CENTER_RADIUS = 8, 4, 8  # in points
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])


def name_points(ax: Axes, points: Array, names: Sequence[str], centers: Array) -> None:
    """Boxes are a middle and half a size, in points. The axes must have their final scales."""
    ax.autoscale_view()
    to_points = 72 / ax.figure.dpi
    middles = ax.transData.transform(np.vstack([points, centers])) * to_points
    radii = np.repeat([_POINT_RADIUS, _CENTER_RADIUS], [len(points), len(centers)])
    extents = np.column_stack([radii, radii])
    low, high = ax.bbox.get_points() * to_points
    for point, at, name in zip(points, middles, names, strict=False):
        # Estimated, since the reader's browser may pick the font.
        width = sum(1 if east_asian_width(c) in "WF" else 0.6 for c in name)
        half = np.array([width, 1.2]) * _SIZE / 2
        offsets = _SIDES * (half + _POINT_RADIUS)
        options = at + offsets
        covered = (half + extents - np.abs(options[:, None] - middles)).clip(0).prod(axis=2)
        outside = ((options - half < low) | (options + half > high)).any(axis=1)
        best = np.lexsort((covered.sum(axis=1).round(), outside))[0]
        middles, extents = np.vstack([middles, options[best]]), np.vstack([extents, half])
        look = {"ha": "center", "va": "center", "size": _SIZE, "color": INK, **literal()}
        ax.annotate(name, point, offsets[best], textcoords="offset points", **look)
