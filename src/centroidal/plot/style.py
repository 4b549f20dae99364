"""What the figures share: colours, new axes, and the treatment of users' text."""

import colorsys
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.font_manager import fontManager

from centroidal.runtime.arrays import Array

INK, MUTED, ACCENT, UNCLUSTERED = "#1f2933", "#66727f", "#c2410c", "#b4bac1"
_PALETTE = (
    *("#2f6fb7", "#e8842c", "#2e9c6a", "#d1445a", "#8a62c4"),
    *("#8c6a4a", "#d96fb4", "#1fa5b8", "#a3a225", "#3d4a7a"),
)
_GOLDEN_TURN = 0.381966  # Hues this far apart never repeat, and neighbours differ most.
_CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "PingFang SC", "Microsoft YaHei"),
    *("Hiragino Sans GB", "SimHei", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
    *("Noto Sans CJK JP", "Droid Sans Fallback", "Arial Unicode MS"),
)
_LONGEST_NAME = 32

PARAMETERS = """
feature_names : sequence, optional
    By default a data frame's columns, or else numbers.
ax : Axes, optional
    Where to draw. By default on a new pyplot figure.
"""


def color(cluster: int) -> str:
    """A cluster has the same colour in every figure; -1 is grey."""
    if cluster < 0:
        return UNCLUSTERED
    if cluster < len(_PALETTE):
        return _PALETTE[cluster]
    return to_hex(colorsys.hls_to_rgb(cluster * _GOLDEN_TURN % 1, 0.3 + 0.07 * (cluster % 3), 0.55))


def shortened(name: object) -> str:
    """`name` on one line, and short enough to leave room for the figure."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(name)).split())
    return line if len(line) <= _LONGEST_NAME else line[: _LONGEST_NAME - 1] + "…"


def literal() -> dict[str, Any]:
    """Text properties under which `$` is no formula, and Chinese finds an installed font."""
    installed = {font.name for font in fontManager.ttflist}
    fallback = [name for name in _CHINESE_FONTS if name in installed][:1]
    family = [*mpl.rcParams["font.family"], *fallback]
    return {"parse_math": False, "usetex": False, "fontfamily": family}


def feature_labels(names: Sequence[object] | None, X: object, n_features: int) -> list[str]:
    """The given names, else a data frame's own, else numbers."""
    given = getattr(X, "columns", None) if names is None else names
    if given is None:
        return [f"feature {index}" for index in range(n_features)]
    # `segment` gives each pair of coordinates a third axis, with no name.
    if not 0 <= n_features - len(given) <= len(given) // 2:
        raise ValueError(f"There are {len(given)} feature_names for {n_features} features.")
    return [*map(shortened, given), *(f"feature {i}" for i in range(len(given), n_features))]


def panels(given: Sequence[Axes] | Array | None, count: int) -> list[Axes]:
    """The given axes, or `count` of them on a new figure."""
    if given is not None:
        return list(np.ravel(np.asarray(given, dtype=object)))
    # Only here: pyplot picks a backend and keeps its figures, which the report needs neither of.
    from matplotlib import pyplot

    across = min(3, count)
    down = -(-count // across)
    size = None if count == 1 else (3.6 * across, 3.0 * down)
    figure = pyplot.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(down, across, index + 1) for index in range(count)]


def panel(given: Axes | None) -> Axes:
    return panels(None, 1)[0] if given is None else given
