"""Where to cut a single-linkage tree. Its clusters have any shape, so k-means cannot count them."""

import numpy as np

from centroidal.runtime.arrays import Array

_LEAST_SHARE, _LEAST_ROWS = 0.01, 3  # of a group; fewer rows are strays
_MOST_STRAYS = 0.05  # of the rows
_CLEAR = 1.5  # times the next gap
_USUAL_STEP = 0.9  # the quantile of the merges' heights that no gap within a group is judged below
_MOST_CLUSTERS, _MOST_WITHOUT_GAP = 160, 10


def clusters_at_gap(tree: Array, max_clusters: int | None) -> tuple[int, bool]:
    """The number of clusters, and whether a clear gap parts them.

    Only a merge of two groups marks a gap. Strays that lie farther out become clusters too.
    """
    n_rows, heights = len(tree) + 1, tree[::-1, 2]
    most = min(max_clusters or _MOST_CLUSTERS, n_rows - 1)
    if most < 2 or heights[0] == 0:
        return 1, False
    sizes = np.append(np.ones(n_rows), tree[:, 3])
    smaller = sizes[tree[::-1, :2].astype(np.intp)].min(axis=1)
    joins_groups = smaller >= max(_LEAST_SHARE * n_rows, _LEAST_ROWS)
    n_strays = np.cumsum(np.where(joins_groups, 0, smaller))
    splits = np.flatnonzero(joins_groups & (heights > 0))
    usual = np.quantile(heights, _USUAL_STEP, method="lower") or heights[heights > 0][-1]
    ratios = heights[splits] / np.maximum(np.append(heights[splits[1:]], 0), usual)
    allowed = (splits + 2 <= most) & (n_strays[splits] <= max(_MOST_STRAYS * n_rows, 1))
    if np.any(allowed & (ratios >= _CLEAR)):
        return int(splits[np.where(allowed, ratios, 0).argmax()]) + 2, True
    drops = -np.diff(heights[: min(most, _MOST_WITHOUT_GAP)])
    return int(drops.argmax()) + 2, False
