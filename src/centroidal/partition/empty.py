"""New centres for clusters that lost all their rows. Neither policy can raise the cost."""

from collections.abc import Callable, Iterable

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.sources.source import Part, Source, Totals, representable

Policy = Callable[[Totals, Source], Iterable[Part]]


def farthest_rows(totals: Totals, source: Source) -> Iterable[Part]:
    # A row that is alone in its cluster cannot leave it, so there must be rows to spare.
    return source.farthest_rows(totals.n_empty + int(np.count_nonzero(totals.counts == 1)))


def _split_costliest(totals: Totals, source: Source) -> Iterable[Part]:
    for cluster in np.argsort(-totals.costs, kind="stable").tolist():
        if totals.costs[cluster] > 0 and totals.counts[cluster] > 1:
            part = source.far_side(cluster, totals.centers[cluster])
            if part is not None:
                yield part


POLICIES: dict[str, Policy] = {"farthest": farthest_rows, "split": _split_costliest}


def _take_out(
    part: Part, mean: Array, given: Array, left: float, totals: Totals, source: Source
) -> None:
    """Make a mean that of the weight `left` without the part, unless rounding would spoil it."""
    weight, cost = totals.weights[part.cluster], totals.costs[part.cluster]
    blur = np.square(np.finfo(source.dtype).eps * mean).sum() * weight
    if left > 1e-6 * weight and blur < 1e-6 * cost:
        mean += (mean - part.center) * (part.weight / left)
    else:
        mean[:] = given


def refill_empty(
    given: Array, totals: Totals, source: Source, policy: Policy
) -> tuple[Array, bool]:
    """The next centres, and whether any of them refills an empty cluster."""
    if totals.n_empty == 0:
        return totals.centers, False
    centers, weights, counts = totals.centers.copy(), totals.weights.copy(), totals.counts.copy()
    empty = np.flatnonzero(counts == 0).tolist()
    for part in policy(totals, source):
        donor = part.cluster
        if part.n_rows >= counts[donor]:
            continue
        centers[empty.pop(0)] = part.center
        counts[donor] -= part.n_rows
        weights[donor] -= part.weight
        if source.has_means:
            _take_out(part, centers[donor], given[donor], weights[donor], totals, source)
        if not empty:
            break
    refilled = len(empty) < totals.n_empty
    return representable(centers, source) if refilled else totals.centers, refilled
