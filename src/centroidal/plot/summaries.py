"""A line for each cluster: its profile, and its stability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike

from centroidal.plot.style import MUTED, PARAMETERS, color, feature_labels, literal, panel
from centroidal.runtime.docstrings import documented

LOW_TO_HIGH = LinearSegmentedColormap.from_list("profile", ["#6ea6dd", "#ffffff", "#ee9560"])
STABLE, DISSOLVED = 0.75, 0.6  # the customary readings of a mean Jaccard similarity
FULL_SHADE = 2.0  # standard deviations from the mean


@documented(PARAMETERS)
def profiles(
    centers: ArrayLike,
    *,
    feature_names: Sequence[object] | None = None,
    values: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a heat map of how high or low each cluster is on each feature.

    Parameters
    ----------
    centers : array-like or data frame of shape (n_clusters, n_features)
        In standard deviations from the mean, as a fit on standardised rows gives them.
    feature_names
    values : array-like of the same shape, optional
        The numbers to write in the cells instead, such as the centres in the original units.
    ax

    Returns
    -------
    Axes

    See Also
    --------
    clusters : The rows themselves.

    Examples
    --------
    >>> from centroidal import plot
    >>> ax = plot.profiles([[1.2, -0.4], [-0.8, 0.3]], feature_names=["age", "income"])
    """
    scores = np.asarray(centers, dtype=np.float64)
    written = scores if values is None else np.asarray(values, dtype=np.float64)
    if scores.ndim != 2 or written.shape != scores.shape:
        raise ValueError("centers and values must have a row a cluster, and a column a feature.")
    names = feature_labels(feature_names, centers, scores.shape[1])
    ax = panel(ax)
    image = ax.imshow(scores.T, LOW_TO_HIGH, aspect="auto", vmin=-FULL_SHADE, vmax=FULL_SHADE)
    ax.figure.colorbar(image, ax=ax, label="standard deviations from the mean")
    ax.set_yticks(range(len(names)), names, **literal())
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel("cluster")
    if len(scores) <= 12 and len(names) <= 30:
        ax.set_xticks(range(len(scores)))
        for (cluster, feature), value in np.ndenumerate(written):
            text = f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.3g}"
            ax.text(cluster, feature, text, ha="center", va="center", size="small", color="black")
    return ax


@documented(PARAMETERS)
def stability(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how well each cluster is found again when the rows are resampled.

    Parameters
    ----------
    result : Segmentation, or array-like of shape (n_clusters,)
        What `segment` returns, which is then resampled, or mean Jaccard similarities.
    ax

    Returns
    -------
    Axes

    References
    ----------
    Hennig, "Cluster-wise Assessment of Cluster Stability", Computational Statistics & Data
    Analysis, 2007.

    Examples
    --------
    >>> from centroidal import plot
    >>> ax = plot.stability([0.97, 0.81, 0.55])
    """
    # Only here: the other figures should not wait for the table readers to load.
    from centroidal.workflows.explain.stability import measure_stability

    scores = measure_stability(result).scores if hasattr(result, "fitted") else result
    heights = np.asarray(scores, dtype=np.float64)
    if heights.ndim != 1:
        raise ValueError(f"scores must have a number a cluster, but its shape is {heights.shape}.")
    ax = panel(ax)
    numbers = range(len(heights))
    ax.bar(numbers, heights, 0.6, color=[color(cluster) for cluster in numbers])
    for level, meaning in ((STABLE, "stable above"), (DISSOLVED, "unstable below")):
        ax.axhline(level, color=MUTED, linewidth=1, linestyle=":")
        beside = ax.get_yaxis_transform()
        ax.text(1.01, level, meaning, transform=beside, va="center", size="small", color=MUTED)
    ax.set_xticks(numbers[:: 1 + len(heights) // 25])
    ax.set(xlabel="cluster", ylabel="overlap after resampling", ylim=(0, 1))
    return ax
