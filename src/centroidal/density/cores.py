"""Which rows are core rows. A row stops counting its neighbours as soon as it has enough."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.trees.kdsearch import (
    Notes,
    corner_costs,
    leaf_neighbors,
    new_notes,
    reaching,
    real_lanes,
    step,
    visited,
    walk_from,
    walking,
)
from centroidal.geometry.trees.kdtree import LEAF, KdTree, fold_up
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import load, pop_lane, splat, store, total, where
from centroidal.runtime.threads import Team, claimed


class _Count(NamedTuple):
    limit: float  # the least cost beyond eps
    needed: float
    enough: float  # A negative weight may still come, so then no mass is enough to stop at.
    weights: Array  # by position
    masses: Array  # by node
    small: Array  # by node: whether its box is at most eps across


class Roles(NamedTuple):
    """A mask of lanes for each leaf."""

    cores: Array
    borders: Array  # rows that are not core rows, but have some neighbour


@inline
def _weigh_neighbors(tree: KdTree, count: _Count, home: int, notes: Notes) -> Any:
    """Sum the neighbours' weights into `notes.values`, and give the lanes that found any."""
    masses, waiting, accompanied = notes.values, real_lanes(tree, home), 0
    store(masses, 0, splat(0.0, LEAF))
    # A lane that takes a node whole rests until the walk has passed that node.
    walk, resumes = walk_from(home), splat(np.int32(0), LEAF)
    while waiting and walking(tree, walk):
        (node, leaf), (_, passed, level) = visited(tree, walk), walk
        lanes = reaching(tree, tree, home, waiting & (resumes <= passed), walk, count.limit, notes)
        if lanes and count.small[node]:
            whole = lanes & (corner_costs(tree, home, node) < count.limit - tree.metric.noise)
            resumes = where(whole, passed + (1 << level), resumes)
            before = load(masses, 0, LEAF)
            store(masses, 0, where(whole, before + count.masses[node], before))
            waiting &= load(masses, 0, LEAF) < count.enough
            accompanied, lanes = accompanied | whole, lanes & ~whole
        walk, lanes = step(tree, tree, home, lanes, walk, splat(count.limit, LEAF), notes)
        while lanes:
            lane, lanes = pop_lane(lanes)
            within = leaf_neighbors(tree, home, lane, leaf, count.limit)
            masses[lane] += total(where(within, load(count.weights, leaf * LEAF, LEAF), 0.0))
            accompanied |= (within != (leaf == home) << lane) << lane
            waiting &= ~((masses[lane] >= count.enough) << lane)
    return accompanied


@kernel
def _find_roles(queue: Array, tree: KdTree, count: _Count, roles: Roles, notes: Notes) -> None:
    for home in claimed(queue):
        accompanied = _weigh_neighbors(tree, count, home, notes)
        light = load(notes.values, 0, LEAF) < count.needed
        roles.cores[home] = real_lanes(tree, home) & ~light
        roles.borders[home] = accompanied & light


def find_roles(
    tree: KdTree, limit: float, min_samples: int, weights: Array | None, team: Team
) -> Roles:
    placed = np.ones(len(tree.order)) if weights is None else weights[tree.order]
    placed[tree.n_rows :] = 0
    diagonals = (np.maximum(tree.highs - tree.lows, 0) ** tree.metric.power).sum(axis=1)
    count = _Count(
        limit,
        float(min_samples),
        np.inf if weights is not None and weights.min() < 0 else float(min_samples),
        placed,
        fold_up(placed.reshape(-1, LEAF).sum(axis=1), tree.depth, np.add, 0),
        diagonals < limit,
    )
    roles = Roles(*np.empty((2, tree.n_leaves), np.int64))
    team.run(
        lambda queue, _: _find_roles(queue, tree, count, roles, new_notes()),
        tree.n_leaves,
        tree.search_work,
    )
    return roles
