"""How surely rows belong to their clusters."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from centroidal.plot.style import PARAMETERS, color, panel
from centroidal.runtime.docstrings import documented
from centroidal.runtime.language import phrase

_BINS = 20


@documented(PARAMETERS)
def probabilities(probabilities: ArrayLike, labels: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """A histogram of each row's probability of being in its cluster, stacked by cluster.

    Parameters
    ----------
    probabilities : array-like of shape (n_samples,)
        From 0 to 1, such as `predict_proba(X).max(axis=1)`.
    labels : array-like of shape (n_samples,)
        Rows labelled -1 are left out.
    ax

    See Also
    --------
    centroidal.GaussianMixture

    Examples
    --------
    >>> from centroidal import plot
    >>> plot.probabilities([0.99, 0.6, 0.97], [0, 0, 1]).get_ylabel()
    'share of rows'
    """
    chances, own = np.asarray(probabilities, float), np.asarray(labels)
    if chances.ndim != 1 or chances.shape != own.shape:
        raise ValueError(
            f"probabilities has shape {chances.shape} and labels {own.shape}; each needs one "
            "entry for each row."
        )
    ax, edges, below = panel(ax), np.linspace(0, 1, _BINS + 1), np.zeros(_BINS)
    for cluster in np.unique(own[own >= 0]).tolist():
        shares = np.histogram(chances[own == cluster], edges)[0] / np.count_nonzero(own >= 0)
        ax.stairs(below + shares, edges, baseline=below, fill=True, color=color(cluster))
        below = below + shares
    ax.set(
        xlim=(0, 1),
        xlabel=phrase("probability of the row's own cluster"),
        ylabel=phrase("share of rows"),
    )
    ax.yaxis.set_major_formatter("{x:.0%}")
    return ax
