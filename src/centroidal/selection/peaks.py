"""Clusters of any shape: the peaks of density that stand out on HDBSCAN's tree.

Two parts of the tree join at the radius at which the rows between them have `min_samples` rows in
reach. Both are peaks if each has a row with many more than that within the same radius, as in
ToMATo (Chazal and others, 2013). No one `min_samples` or margin suits all data, and chance peaks
come and go with them. So many settings vote, and the grouping that most of them give wins.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from centroidal.density.dbscan import choose_route
from centroidal.density.flat import without_noise
from centroidal.density.reachability import reachability
from centroidal.geometry.metrics.resolver import resolve_metric
from centroidal.geometry.pairwise.spaces import as_space
from centroidal.geometry.pairwise.spanning import SpanningTree
from centroidal.runtime.arrays import Array
from centroidal.runtime.disjoint import find_root
from centroidal.runtime.jit import kernel
from centroidal.runtime.threads import Team
from centroidal.selection.agreement import adjusted_rand_index
from centroidal.selection.specimen import FEW_COLUMNS, Specimen

_MIN_SAMPLES, _ROWS_PER_SAMPLE = (4, 8, 16, 32), 8
_MARGINS = np.arange(1.25, 4.5, 0.5)  # standard errors between the two counts
SETTINGS = len(_MIN_SAMPLES) * len(_MARGINS)
_SHARPNESS = 10  # A grouping votes for another by this power of their adjusted Rand index.
_COMPARED_ROWS = 2000
# Two or three columns without groups get the fewer about one time in forty. More columns need the
# larger number, and so does a grouping that only chips some rows off.
_REAL_VOTES, _SURE_VOTES, _NEARLY_ALL = 2.25, 6, 0.9
_FEW_DIMENSIONS = 3.2  # In more, a sample says too little of the density to draw borders by it.
_DENSER_SHARE, _KEPT_SHARE = 0.8, 0.96
_HOLLOW = 2  # core distances from a cluster's mean to its nearest row


class Peaks(NamedTuple):
    labels: Array
    votes: float  # out of `SETTINGS`
    min_samples: int
    points: Array
    radii: Array  # by rank from 0, and row: the distance to that neighbour

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def are_real(self) -> bool:
        is_doubtful = self.points.shape[1] > FEW_COLUMNS or np.bincount(
            self.labels
        ).max() > _NEARLY_ALL * len(self.labels)
        return self.votes >= (_SURE_VOTES if is_doubtful else _REAL_VOTES)

    @property
    def is_low_dimensional(self) -> bool:
        """By how the radius grows from 2 neighbours to 8 (Farahmand and others, 2007)."""
        growth = np.median(self.radii[8] / self.radii[2].clip(1e-300))
        return bool(self.points.shape[1] <= FEW_COLUMNS or growth**_FEW_DIMENSIONS >= 4)

    def _clusters(self) -> Iterator[tuple[Array, Array]]:
        """Each one's rows, and their core distances."""
        for label in range(self.k):
            rows = np.flatnonzero(self.labels == label)
            yield rows, self.radii[7, rows]

    @property
    def has_hollow(self) -> bool:
        """Whether a cluster, like a ring or an arc, has no rows about its own mean."""
        for rows, cores in self._clusters():
            gaps = self.points[rows] - self.points[rows].mean(axis=0)
            if np.linalg.norm(gaps, axis=1).min() > _HOLLOW * np.median(cores):
                return True
        return False

    def are_kept_by(self, labels: Array) -> bool:
        """Whether rows keep their numbers, but for the sparse fringes, where any borders differ."""
        denser = [
            rows[cores <= np.quantile(cores, _DENSER_SHARE)] for rows, cores in self._clusters()
        ]
        return bool((labels == self.labels)[np.concatenate(denser)].mean() >= _KEPT_SHARE)


@kernel
def _mark_peaks(tree: SpanningTree, radii: Array, parents: Array, is_peak: Array) -> None:
    """A part's root is its densest row, whose radius is least. The lesser root ends at a join."""
    for at in range(len(tree.lengths)):
        one, other = find_root(parents, tree.edges[at, 0]), find_root(parents, tree.edges[at, 1])
        if radii[other] < radii[one]:
            one, other = other, one
        is_peak[other], parents[other] = radii[other] < tree.lengths[at], one


def split_at_peaks(tree: SpanningTree, radii: Array) -> Array:
    """`radii` say how far each row must reach to count as a peak."""
    is_peak = np.ones(len(radii), np.bool_)
    _mark_peaks(tree, radii, np.arange(len(radii), dtype=np.int32), is_peak)
    labels = without_noise(tree, np.where(is_peak, is_peak.cumsum() - 1, -1))
    return np.asarray(np.argsort(np.argsort(np.unique(labels, return_index=True)[1]))[labels])


def _rank(min_samples: int, margin: float) -> int:
    """The count that is so many standard errors above another."""
    return round((math.sqrt(min_samples) + margin / math.sqrt(2)) ** 2)


def find_peaks(points: Array, team: Team, least: int, most: int) -> list[Peaks]:
    """The best grouping for each k from `least` to `most` that has any, most votes first."""
    n_rows, space = len(points), as_space(points, resolve_metric("euclidean"), team)
    sizes = [size for size in _MIN_SAMPLES if size * _ROWS_PER_SAMPLE < n_rows]
    if not sizes:
        return []
    most_ranks = _rank(sizes[-1], _MARGINS[-1])
    radii = np.sort(choose_route(space).neighbors(np.arange(n_rows), most_ranks)[0]).T.copy()
    found: dict[bytes, Peaks] = {}
    for size in sizes:
        tree = reachability(space, size, cores=radii[size - 1]).spanning
        for margin in _MARGINS:
            labels = split_at_peaks(tree, radii[_rank(size, margin) - 1])
            if least <= labels.max() + 1 <= most:
                same = found.get(labels.tobytes(), Peaks(labels, 0, size, points, radii))
                found[labels.tobytes()] = same._replace(votes=same.votes + 1)
    if not (groupings := list(found.values())):
        return []
    alike, step = np.eye(len(groupings)), n_rows // _COMPARED_ROWS + 1
    for i, j in zip(*np.triu_indices(len(groupings), 1), strict=True):
        pair = groupings[i].labels[::step], groupings[j].labels[::step]
        alike[i, j] = alike[j, i] = max(adjusted_rand_index(*pair), 0) ** _SHARPNESS
    votes = alike @ [grouping.votes for grouping in groupings]
    best: dict[int, Peaks] = {}
    for at in np.argsort(-votes, kind="stable"):
        best.setdefault(groupings[at].k, groupings[at]._replace(votes=float(votes[at])))
    return list(best.values())


def measured_columns(specimen: Specimen) -> Array:
    """The numbers that have enough values to have a density, as a mask over all columns."""
    is_fine = 2 * specimen.steps[: specimen.n_numbers] < specimen.numbers.std(axis=0)
    is_fine &= specimen.ties.spans == 0
    return np.append(is_fine, np.zeros(len(specimen.n_levels), bool))


def peaks_of(specimen: Specimen, team: Team, least: int, most: int) -> list[Peaks]:
    """In its measured columns. Noise of half a step keeps equal values from passing for peaks."""
    if (measured := measured_columns(specimen)).sum() < 2:  # Along one column, valleys say it all.
        return []
    own = specimen.of_columns(measured)
    noise = own.random.standard_normal(own.numbers.shape) * own.steps / 2
    return find_peaks(own.projected + noise @ own.axes, team, least, most)
