"""Which segment of the new run continues which of the old."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from centroidal.runtime.arrays import Array

MATCHES = ("auto", "number", "overlap")


def by_name(old: Mapping[int, str], new: Mapping[int, str]) -> dict[int, int]:
    """A name that two segments of one run share matches neither."""

    def by_own_name(names: Mapping[int, str]) -> dict[str, int]:
        counts = Counter(names.values())
        return {name: cluster for cluster, name in names.items() if counts[name] == 1}

    later = by_own_name(new)
    return {cluster: later[name] for name, cluster in by_own_name(old).items() if name in later}


def by_overlap(
    moves: Array, old: Sequence[int], new: Sequence[int], settled: Mapping[int, int]
) -> dict[int, int]:
    """The pairs of the other clusters that keep the most keys in place (Kuhn, 1955)."""
    from scipy.optimize import linear_sum_assignment

    taken = {*settled.values()}
    rows = [i for i, cluster in enumerate(old) if cluster >= 0 and cluster not in settled]
    columns = [j for j, cluster in enumerate(new) if cluster >= 0 and cluster not in taken]
    shared = moves[np.ix_(rows, columns)]
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return {old[rows[i]]: new[columns[j]] for i, j in pairs if shared[i, j]}
