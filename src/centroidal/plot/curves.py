"""The curves behind a fit: the choice of k, the SSE by iteration, and DBSCAN's eps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from centroidal.partition.choosing.choice import KChoice
from centroidal.plot.style import ACCENT, PARAMETERS, color, panel, panels
from centroidal.runtime.arrays import Array
from centroidal.runtime.docstrings import documented
from centroidal.runtime.language import phrase

_SCORES = {
    "score": "Overall score (higher is better)",
    "sse": "SSE (look for the elbow)",
    "silhouette": "Silhouette (higher is better)",
    "calinski_harabasz": "Calinski-Harabasz (higher is better)",
    "davies_bouldin": "Davies-Bouldin (lower is better)",
}
_CURVE_POINTS = 1000


def choice(
    choice: KChoice, *, k: int | None = None, axes: Sequence[Axes] | Array | None = None
) -> list[Axes]:
    """Draw the scores of each k that was tried, a panel to a score.

    Parameters
    ----------
    choice : KChoice
        From `choose_k`, or the `choice` of a fit with `n_clusters="auto"`.
    k : int, optional
        The k to mark, by default the chosen one.
    axes : sequence of Axes, optional
        They get the overall score, SSE, silhouette, Calinski-Harabasz and Davies-Bouldin, in
        that order and as far as they go.

    Returns
    -------
    list of Axes

    See Also
    --------
    centroidal.choose_k : Explains the scores.

    Examples
    --------
    >>> from centroidal import choose_k, plot
    >>> len(plot.choice(choose_k([[x % 7 + 20 * (x % 2)] for x in range(40)], 4)))
    5
    """
    if not isinstance(choice, KChoice):
        raise TypeError('choice must come from choose_k, or from a fit with n_clusters="auto".')
    marked, tried = choice.k if k is None else k, choice.table["k"]
    drawn = panels(axes, len(_SCORES))[: len(_SCORES)]
    for ax, (name, title) in zip(drawn, _SCORES.items(), strict=False):
        scores = choice.table[name]
        _curve(ax, tried, scores)
        ax.axvline(marked, color=ACCENT, linewidth=1, linestyle=":")
        ax.plot(tried[tried == marked], scores[tried == marked], "o", color=ACCENT)
        ax.set_title(title, size="medium")
        ax.set_xlabel("number of clusters, k")
    return drawn


@documented(PARAMETERS)
def inertia(history: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the SSE by iteration.

    Parameters
    ----------
    history : array-like, a `kmeans` result or a fitted `KMeans`
        Given a fit, the search's gain after the last iteration is set apart.
    ax

    Returns
    -------
    Axes

    See Also
    --------
    iterations : The rows and the centres at each iteration.

    Examples
    --------
    >>> from centroidal import kmeans, plot
    >>> ax = plot.inertia(kmeans([[1, 1], [2, 1], [4, 3], [5, 4]], 2))
    """
    costs = getattr(history, "inertia_history", getattr(history, "inertia_history_", history))
    costs = _series(costs, "history")
    n_iter = min(getattr(history, "n_iter", getattr(history, "n_iter_", len(costs))), len(costs))
    ax = panel(ax)
    _curve(ax, np.arange(1, n_iter + 1), costs[:n_iter])
    if n_iter < len(costs):
        gain = [n_iter, n_iter + 1], [costs[n_iter - 1], costs[-1]]
        ax.plot(*gain, "o:", color=ACCENT, markevery=[1], label="after the search")
        ax.legend(frameon=False)
    ax.set(xlabel=phrase("iteration"), ylabel="SSE")
    return ax


@documented(PARAMETERS)
def neighbor_distances(
    distances: ArrayLike, eps: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the sorted distances from which DBSCAN's eps is read.

    Parameters
    ----------
    distances : array-like
        From each row, or each of a sample, to its `min_samples`-th nearest row, counting itself.
    eps : float, optional
        Drawn as a line: the rows under it are core rows.
    ax

    Returns
    -------
    Axes

    References
    ----------
    Ester, Kriegel, Sander and Xu, "A Density-Based Algorithm for Discovering Clusters in Large
    Spatial Databases with Noise", KDD 1996.

    Examples
    --------
    >>> from centroidal import plot
    >>> ax = plot.neighbor_distances([0.2, 0.1, 0.3, 0.2, 1.5], eps=0.4)
    """
    ordered = np.sort(_series(distances, "distances"))
    ranks = np.linspace(0, len(ordered) - 1, min(len(ordered), _CURVE_POINTS)).astype(np.intp)
    ax = panel(ax)
    ax.plot(100 * (ranks + 1) / len(ordered), ordered[ranks], color=color(0))
    if eps is not None:
        ax.axhline(eps, color=ACCENT, linestyle=":", label=f"eps = {eps:.3g}")
        ax.legend(frameon=False, loc="upper left")
    # A few far rows would flatten the bend that the figure is there to show.
    ceiling = 3 * max(eps or 0, ordered[int(0.95 * (len(ordered) - 1))])
    ax.set_ylim(0, ceiling if 0 < ceiling < ordered[-1] else None)
    ax.set(xlabel=phrase("rows, from the most crowded (%)"), ylabel=phrase("neighbour distance"))
    return ax


def _series(values: ArrayLike, name: str) -> Array:
    series = np.asarray(values, dtype=np.float64)
    if series.ndim != 1 or not len(series):
        raise ValueError(f"{name} must be a list of numbers, but its shape is {series.shape}.")
    return series


def _curve(ax: Axes, counts: Array, values: Array) -> None:
    ax.plot(counts, values, "o-", color=color(0), markersize=3 if len(counts) <= 50 else 0)
    ax.yaxis.set_major_formatter("{x:z,.8g}")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5]))
