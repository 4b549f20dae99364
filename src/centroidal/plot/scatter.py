"""Rows as points, coloured by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from centroidal.plot.plane import named_rows, plane_of, sample_rows, take
from centroidal.plot.point_names import name_points
from centroidal.plot.style import MUTED, PARAMETERS, color, panel, shortened
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_count
from centroidal.runtime.docstrings import documented

MOST_POINTS = 5000
_MOST_VECTOR_POINTS = 500
_MOST_NUMBERED = 40
_MOST_NAMED = 200


@documented(PARAMETERS)
def clusters(
    X: ArrayLike,
    labels: Any,
    centers: ArrayLike | None = None,
    *,
    feature_names: Sequence[object] | None = None,
    row_names: Any = None,
    max_points: int = MOST_POINTS,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows in their clusters' colours, with the numbered centres.

    Parameters
    ----------
    X : array-like, data frame or SciPy sparse matrix of shape (n_samples, n_features)
        Beyond two features it is projected on its first two principal components. A single
        feature is drawn against the cluster's number.
    labels : array-like of shape (n_samples,), a `kmeans` result or a fitted estimator
        -1 is drawn grey. A result or an estimator also supplies its centres.
    centers : array-like of shape (n_clusters, n_features), optional
        In the units of X.
    feature_names
    row_names : sequence, optional
        Written beside the points, of which there may be up to 200.
    max_points : int
        Of more rows a sample of about this size is drawn, and the figure says so.
    ax

    Returns
    -------
    Axes

    See Also
    --------
    profiles : The centres on every feature.

    Examples
    --------
    >>> from centroidal import kmeans, plot
    >>> X = [[1, 1], [2, 1], [4, 3], [5, 4]]
    >>> ax = plot.clusters(X, kmeans(X, 2), feature_names=["width", "height"])
    """
    rows, names = named_rows(X, feature_names)
    if centers is None:
        centers = getattr(labels, "cluster_centers", getattr(labels, "cluster_centers_", None))
    labels = checked_labels(labels, rows.shape[0])
    if centers is not None and np.shape(centers)[1:] != (len(names),):
        raise ValueError(f"centers has the shape {np.shape(centers)}; X has {len(names)} features.")
    shown = sample_rows(labels, check_count(max_points, "max_points"))
    if row_names is not None and len(row_names) != len(labels):
        raise ValueError(f"There are {len(row_names)} row_names for {len(labels)} rows.")
    if row_names is not None and len(shown) > _MOST_NAMED:
        raise ValueError(f"row_names fit beside {_MOST_NAMED} points at most; lower max_points.")
    points = take(rows, shown)
    plane = plane_of(points, names)

    ax = panel(ax)
    plane.label(ax)
    placed = plane.place(points)
    if len(names) == 1:
        placed[:, 1] = labels[shown] + np.random.default_rng(0).uniform(-0.3, 0.3, len(shown))
        ax.set_ylabel("cluster")
        ax.locator_params(axis="y", integer=True)
    draw_points(ax, placed, labels[shown])
    spots = np.empty((0, 2))
    if centers is not None:
        spots = plane.place(np.asarray(centers, dtype=np.float64))
        if len(names) == 1:
            spots[:, 1] = np.arange(len(spots))
        draw_centers(ax, spots)
    if row_names is not None:
        written = [shortened(name) for name in np.asarray(row_names, object)[shown]]
        name_points(ax, placed, written, spots)
    if len(shown) < len(labels):
        note = f"a sample of {len(shown):,} of the {len(labels):,} rows"
        ax.set_title(note, loc="right", fontsize="small", color=MUTED)
    return ax


def checked_labels(given: Any, n_rows: int) -> Array:
    labels = np.asarray(getattr(given, "labels", getattr(given, "labels_", given)))
    if labels.shape != (n_rows,):
        raise ValueError(f"labels has the shape {labels.shape}, but there are {n_rows} rows.")
    if labels.dtype.kind not in "iu" or labels.min() < -1:
        raise ValueError("labels must be whole numbers from 0, or -1 for a row in no cluster.")
    return labels.astype(np.intp, copy=False)


def draw_points(ax: Axes, points: Array, labels: Array) -> None:
    present, which = np.unique(labels, return_inverse=True)
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=float(np.clip(400 / np.sqrt(len(points)), 6, 40)),
        c=to_rgba_array([color(cluster) for cluster in present.tolist()], alpha=0.7)[which],
        linewidths=0,
        rasterized=len(points) > _MOST_VECTOR_POINTS,
    )


def draw_centers(ax: Axes, spots: Array) -> None:
    numbered = len(spots) <= _MOST_NUMBERED
    ax.scatter(
        spots[:, 0],
        spots[:, 1],
        s=230 if numbered else 30,
        c=[color(cluster) for cluster in range(len(spots))],
        edgecolors="white",
        linewidths=1.5,
        zorder=3,
        rasterized=len(spots) > _MOST_VECTOR_POINTS,
    )
    for cluster, (x, y) in enumerate(spots if numbered else ()):
        look: dict[str, Any] = {"color": "white", "fontsize": 9, "fontweight": "bold"}
        ax.text(x, y, str(cluster), ha="center", va="center_baseline", clip_on=True, **look)
