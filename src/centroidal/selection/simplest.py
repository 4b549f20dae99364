"""The simplest method that gives a grouping."""

from collections.abc import Sequence

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.selection.agreement import adjusted_rand_index
from centroidal.selection.candidates import Candidates, lloyd_from
from centroidal.selection.specimen import Specimen, as_points

_SAME = 0.97  # the adjusted Rand index from which two groupings are taken for one


def _as_kmeans_sees(specimen: Specimen, gaps: Array) -> Array:
    """With the median, or the commonest level, in every gap."""
    in_numbers, in_codes = np.hsplit(gaps, [specimen.n_numbers])
    medians = [
        0.0 if is_gap.all() else np.median(values[~is_gap])
        for values, is_gap in zip(specimen.numbers.T, in_numbers.T, strict=True)
    ]
    commonest = [
        np.bincount(codes[~is_gap], minlength=1).argmax()
        for codes, is_gap in zip(specimen.codes.T, in_codes.T, strict=True)
    ]
    numbers = np.where(in_numbers, medians, specimen.numbers)
    return as_points(numbers, np.where(in_codes, commonest, specimen.codes), specimen.n_levels)


def simplest_family(
    specimen: Specimen,
    gaps: Array,
    labels: Array,
    families: Sequence[str],
    known: str | None,
    team: Team,
) -> tuple[str, Array] | None:
    """The first of `families` that keeps `labels` when it starts from them, and its own labels.

    `known` is the family that found them.
    """
    candidates = Candidates(specimen, team)
    for family in families:
        if family == known and not (family == "kmeans" and gaps.any()):
            return family, labels
        if family == "kmeans":
            found = lloyd_from(_as_kmeans_sees(specimen, gaps), labels, team)
            if (found != labels)[gaps.any(axis=1)].any():  # The filler has moved a row.
                continue
        else:
            family = candidates.simplest_mixture if family == "tied" in families[1:] else family
            if family == "density" or not candidates.allows(family):
                continue
            found = candidates.mixture_from(labels, family)
        if found.max() == labels.max() and adjusted_rand_index(found, labels) >= _SAME:
            return family, found
    return (known, labels) if known else None
