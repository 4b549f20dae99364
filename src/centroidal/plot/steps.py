"""Lloyd's iterations one at a time, for teaching."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.codebook import Codebook
from centroidal.partition.counts import check_enough_rows
from centroidal.partition.fit import check_centers
from centroidal.partition.seeding import SEEDINGS
from centroidal.plot.plane import named_rows, plane_of, sample_rows, take
from centroidal.plot.scatter import MOST_POINTS, clusters, draw_centers, draw_points
from centroidal.plot.style import INK, panels
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed, as_random_state, check_choice, check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.threads import Team
from centroidal.selection.kmeans import kmeans

_PANELS = 6


@documented(clusters, kmeans)
def iterations(
    X: ArrayLike,
    n_clusters: int,
    *,
    init: str | ArrayLike = "random",
    max_iter: int = 300,
    random_state: Seed = 0,
    feature_names: Sequence[object] | None = None,
    axes: Sequence[Axes] | Array | None = None,
) -> list[Axes]:
    """Run plain k-means, and draw a panel for each step, with the paths of the centres so far.

    Parameters
    ----------
    X
    n_clusters : int
        How many centres there are.
    init : str or array-like of shape (n_clusters, n_features)
        As in `kmeans`. The default is random rows, so that the centres have far to move.
    max_iter, random_state, feature_names
    axes : sequence of Axes, optional
        By default up to six. With fewer panels than steps, some late steps are left out; the
        last panel always shows the end.

    Returns
    -------
    list of Axes

    References
    ----------
    Lloyd, "Least Squares Quantization in PCM", IEEE Transactions on Information Theory, 1982.

    Examples
    --------
    >>> from centroidal import plot
    >>> axes = plot.iterations([[1, 1], [2, 1], [4, 3], [5, 4]], 2, init=[[1, 1], [2, 1]])
    >>> axes[-1].get_title()
    'iteration 2: SSE 1.5, converged'
    """
    rows, names = named_rows(X, feature_names)
    start = _start(rows, check_count(n_clusters, "n_clusters"), init, random_state)
    path, costs, converged = _run(rows, start, check_count(max_iter, "max_iter"))
    points = take(rows, sample_rows(np.zeros(rows.shape[0], np.intp), MOST_POINTS))
    plane = plane_of(points, names)
    trails = plane.place(np.array(path))

    drawn = panels(axes, min(len(path), _PANELS))
    for ax in drawn[len(path) :]:
        ax.set_axis_off()
    drawn, last = drawn[: len(path)], len(path) - 1
    for ax, step in zip(drawn, _spread(last, len(drawn)), strict=True):
        draw_points(ax, plane.place(points), Codebook(path[step], None).predict(points))
        ax.plot(*trails[: step + 1].transpose(2, 0, 1), ".-", color=INK, linewidth=1, markersize=4)
        draw_centers(ax, trails[step])
        ax.update_datalim(trails.reshape(-1, 2))  # The same view in every panel.
        title = f"iteration {step}: SSE {costs[step - 1]:,.5g}" if step else "start"
        ax.set_title(title + (", converged" if converged and step == last else ""), size="medium")
    plane.label(drawn[0])
    return drawn


def _start(X: Any, n_clusters: int, init: str | ArrayLike, seed: Seed) -> Array:
    team = Team()
    rows = check_rows(X, team)
    check_enough_rows(rows.n_rows, n_clusters)
    if not isinstance(init, str):
        return check_centers(init, rows, n_clusters, team)[0]
    seeding = SEEDINGS[check_choice(init, "init", SEEDINGS)]
    return seeding(Packing(rows, team), n_clusters, as_random_state(seed))


def _run(X: Any, start: Array, max_iter: int) -> tuple[list[Array], list[float], bool]:
    """The centres from the start on, the SSE after each iteration, and whether they settled."""
    path, costs, labels = [start], [], Codebook(start, None).predict(X)
    for _ in range(max_iter):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*max_iter is too low")
            fit = kmeans(X, len(start), init=path[-1], max_iter=1)
        path.append(fit.cluster_centers)
        costs.append(fit.inertia)
        if np.array_equal(fit.labels, labels):
            return path, costs, True
        labels = fit.labels
    return path, costs, False


def _spread(last: int, count: int) -> list[int]:
    """`count` steps that end at `last`, closest together at first, where the centres move most."""
    if count < 3:
        return [0, last][-count:]
    growing = np.geomspace(1, last, count - 1).round().astype(int).tolist()
    return [0, *(min(max(step, i), last - (count - 1 - i)) for i, step in enumerate(growing, 1))]
