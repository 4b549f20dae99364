"""DBSCAN from each pair of rows once, for rows that are too few, wide or sparse for a kd-tree.

A pair within eps is marked by a bit. The marks are read three times: to find the core rows, to join
them, and to attach the border rows. If they are too many to keep, they are made three times.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.pairwise.dense_pairs import UNDERFLOW
from centroidal.geometry.pairwise.pairs import Pairs, Part, bands, pair_cost, start_in
from centroidal.runtime.arrays import Array
from centroidal.runtime.disjoint import find_root, unite
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.memory import SURELY_FREE
from centroidal.runtime.simd import load, minimum, pop_lane, smallest, store, total, where
from centroidal.runtime.threads import Team, claimed

_WORD = 32  # marks
_WEIGH, _JOIN, _ATTACH = range(3)
_UNLABELLED = np.iinfo(np.int32).max


class _Clusters(NamedTuple):
    """Arrays by row, in whole words."""

    needed: float
    weights: Array
    masses: Array  # within eps
    parents: Array  # disjoint sets of core rows
    labels: Array


@kernel
def _mark(
    queue: Array, pairs: Any, part: Part, limit: float, doubt: float, n_rows: int, marks: Array
) -> None:
    """A cost within `doubt` of the limit is measured again."""
    for line in claimed(queue):
        row = part.top + line
        start = start_in(part, n_rows, row)
        for word in range(row // _WORD, marks.shape[1]):
            costs = load(part.table, start + word * _WORD, _WORD)
            near = costs <= limit + doubt
            if word == row // _WORD or word == marks.shape[1] - 1:
                near &= -1 << max(row + 1 - word * _WORD, 0)
                near &= (1 << min(n_rows - word * _WORD, _WORD)) - 1
            unsure = near & ~(costs < limit - doubt)
            while unsure:
                lane, unsure = pop_lane(unsure)
                near ^= (pair_cost(pairs, row, word * _WORD + lane) >= limit) << lane
            marks[line, word] = near


@inline
def _number(clusters: _Clusters) -> None:
    """Label the core rows. Clusters count by their first core rows, which are the roots."""
    count, labels = 0, clusters.labels
    for row in range(len(labels)):
        root = find_root(clusters.parents, row)
        if clusters.masses[row] >= clusters.needed:
            labels[row] = count if root == row else labels[root]
            count += root == row


@kernel
def _read(marks: Array, top: int, step: int, clusters: _Clusters) -> None:
    needed, weights, masses, parents, labels = clusters
    if step == _ATTACH and top == 0:
        _number(clusters)
    for row in range(top, top + len(marks)):
        is_core = masses[row] >= needed
        for word in range(row // _WORD, marks.shape[1]):
            near, at = np.int64(marks[np.uintp(row - top), np.uintp(word)]), word * _WORD
            if not near:
                continue
            others = load(masses, at, _WORD)
            if step == _WEIGH:
                store(masses, at, where(near, others + weights[row], others))
                masses[row] += total(where(near, load(weights, at, _WORD), 0.0))
            elif step == _JOIN:
                root = find_root(parents, row)
                near &= ~(others < needed) & (load(parents, at, _WORD) != root)
                while near and is_core:
                    lane, near = pop_lane(near)
                    unite(parents, root, at + lane)
                    parents[at + lane] = find_root(parents, root)
            elif is_core:  # A border row joins the lowest cluster in reach.
                near &= others < needed
                if near:
                    known = load(labels, at, _WORD)
                    store(labels, at, where(near, minimum(known, labels[row]), known))
            else:
                known = where(near & ~(others < needed), load(labels, at, _WORD), _UNLABELLED)
                labels[row] = min(labels[row], smallest(known))


def _marked(pairs: Pairs, limit: float, team: Team, kept: Array) -> Iterator[tuple[int, Array]]:
    """Each band's first row, and its marks. They lie in `kept` unless that is empty."""
    n_words, doubt = kept.shape[1], 2 * pairs.error * min(limit, 1e307) + UNDERFLOW

    def mark(part: Part) -> tuple[int, Array]:
        height = part.bottom - part.top
        marks = kept[part.top : part.bottom] if len(kept) else np.empty((height, n_words), "u4")
        team.run(
            lambda queue, _: _mark(queue, pairs, part, limit, doubt, pairs.n_rows, marks),
            height,
            part.stride // 4,
        )
        return part.top, marks

    return map(mark, bands(pairs, team, of_costs=True))


def cluster_pairs(
    pairs: Pairs, limit: float, min_samples: int, weights: Array | None, team: Team
) -> tuple[Array, Array]:
    """Each row's label and whether it is a core row. `limit` is the least cost beyond eps."""
    n_rows, n_words = pairs.n_rows, -(-pairs.n_rows // _WORD)
    padded, size = np.zeros((2, n_words * _WORD)), n_words * _WORD
    padded[:, :n_rows] = 1 if weights is None else weights
    parents, labels = np.arange(size, dtype=np.int32), np.full(size, _UNLABELLED, np.int32)
    clusters = _Clusters(float(min_samples), padded[0], padded[1], parents, labels)
    kept = np.empty((n_rows if 4 * n_rows * n_words <= SURELY_FREE else 0, n_words), np.uint32)
    for step in (_WEIGH, _JOIN, _ATTACH):
        is_marked = step != _WEIGH and len(kept)
        for top, marks in [(0, kept)] if is_marked else _marked(pairs, limit, team, kept):
            _read(marks, top, step, clusters)
    found = labels[:n_rows].astype(np.intp)
    found[found == _UNLABELLED] = -1
    return found, clusters.masses[:n_rows] >= min_samples
