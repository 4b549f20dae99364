"""A palette by k-means on a picture's distinct colours, weighted by their counts.

That has the same optimum as k-means on every pixel (Celebi, 2011), and a photograph has far fewer
colours than pixels.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from centroidal.partition.codebook import Codebook
from centroidal.runtime.arrays import Array

# From rows, their weights and a count to that many centres.
FindCenters: TypeAlias = Callable[[Array, Array, int], Array]

_RGB = np.uint32(0xFFFFFF)
_FAINTEST = 1 << 24
_OPAQUE = 255 << 24
_BLOCK = 1 << 16
_VEIL = np.sqrt(3) / 2


def reduce_colors(
    pixels: Array, size: int, find_centers: FindCenters, n_threads: int | None
) -> tuple[Array, Array, float]:
    """An RGBA palette, each pixel's entry in it, and the mean squared error of a channel.

    Clear, translucent and opaque pixels never share an entry, so each stays what it was.
    """
    keys = pixels.reshape(-1).view("<u4")
    distinct, counts = np.unique(keys, return_counts=True)
    colors = distinct.astype("<u4").view(np.uint8).reshape(-1, 4)
    points = _as_points(colors)
    n_clear, n_unopaque = np.searchsorted(distinct, [_FAINTEST, _OPAQUE]).tolist()
    translucent, opaque = slice(n_clear, n_unopaque), slice(n_unopaque, len(colors))
    n_translucent, n_opaque = n_unopaque - n_clear, len(colors) - n_unopaque
    if size < (needed := bool(n_clear) + bool(n_translucent) + bool(n_opaque)):
        raise ValueError(f"keeping this picture's transparency takes at least {needed} colours")

    palette = np.zeros((min(n_clear, 1), 4), np.uint8)
    room = size - len(palette)
    share = min(room, n_translucent)
    if n_translucent and n_opaque and n_translucent + n_opaque > room:
        # Clustering both kinds together shows how many entries each deserves.
        together = _as_colors(find_centers(points[n_clear:], counts[n_clear:], room))
        share = max(int(np.count_nonzero(together[:, 3] < 240)), 1, room - n_opaque)
        share = min(share, n_translucent, room - 1)

    entries = np.zeros(len(colors), np.uint8)
    for kind, count, width in ((translucent, share, 4), (opaque, room - share, 3)):
        rows, found = np.ascontiguousarray(points[kind, :width]), colors[kind]
        if len(rows) > count:
            found = np.unique(_as_colors(find_centers(rows, counts[kind], count)), axis=0)
            # Rounding moved the centres, so the nearest is found again.
            nearest = Codebook(_as_points(found)[:, :width], n_threads).predict(rows)
        else:
            nearest = np.arange(len(rows))
        entries[kind] = len(palette) + nearest
        palette = np.vstack([palette, found])

    errors = np.square(points - _as_points(palette)[entries]).sum(axis=1, dtype=np.float64)
    codes = _look_up(keys, distinct, entries, n_clear, n_unopaque)
    return palette, codes.reshape(pixels.shape[:2]), float((errors * counts).sum() / 3 / len(keys))


def _as_points(colors: Array) -> Array:
    """Points whose squared distance is the mean of the errors over black and over white."""
    points = colors.astype(np.float32)
    veil = 255 - points[:, 3:]
    points[:, :3] = points[:, :3] * (points[:, 3:] / 255) + veil / 2
    points[:, 3:] = veil * _VEIL
    return points


def _as_colors(points: Array) -> Array:
    """The reverse of `_as_points`. Points of three coordinates are opaque."""
    veil = points[:, 3:] / _VEIL if points.shape[1] == 4 else np.zeros((len(points), 1))
    rgb = (points[:, :3] - veil / 2) / (1 - veil / 255)
    return np.hstack([rgb, 255 - veil]).round().clip(0, 255).astype(np.uint8)


def _look_up(keys: Array, distinct: Array, entries: Array, n_clear: int, n_unopaque: int) -> Array:
    by_rgb = np.zeros(1 << 24, np.uint8)
    by_rgb[distinct[n_unopaque:] & _RGB] = entries[n_unopaque:]
    codes = np.empty(len(keys), np.uint8)
    for start in range(0, len(keys), _BLOCK):
        block, found = keys[start : start + _BLOCK], codes[start : start + _BLOCK]
        by_rgb.take(block & _RGB, out=found, mode="clip")
        if n_clear:
            found[block < _FAINTEST] = 0
        if n_unopaque > n_clear:
            partly = (block >= _FAINTEST) & (block < _OPAQUE)
            found[partly] = entries[np.searchsorted(distinct, block[partly])]
    return codes
