"""Flat clusters from a condensed tree: which to select, and the rows' labels."""

import math
from typing import NamedTuple

import numpy as np

from centroidal.density.condensed import ROOT, CondensedTree
from centroidal.geometry.pairwise.spanning import SpanningTree
from centroidal.runtime.arrays import Array
from centroidal.runtime.disjoint import find_root
from centroidal.runtime.jit import kernel

SELECTION_METHODS = ("eom", "leaf")

_LIFTED = 2  # marks a cluster that stands in for a selected descendant


class Flat(NamedTuple):
    labels: Array  # in the order of the clusters' first rows; -1 for noise
    probabilities: Array
    reaches: Array  # by label: the distance at which the cluster parts from the other rows


@kernel
def _weigh(tree: CondensedTree, most_rows: int, below: Array, selected: Array) -> None:
    """Select each cluster that is as stable as the best selection among its descendants."""
    for cluster in range(len(below) - 1, -1, -1):
        own = tree.stabilities[cluster]
        selected[cluster] = own >= below[cluster] and tree.sizes[cluster] <= most_rows
        below[tree.parents[cluster]] += own if selected[cluster] else below[cluster]


@kernel
def _lift(tree: CondensedTree, epsilon: float, allows_root: bool, selected: Array) -> None:
    """Undo the splits below a distance (Malzer and Baum, 2020)."""
    for cluster in range(len(selected) - 1, ROOT, -1):
        distance, parent = 1 / tree.births[cluster], tree.parents[cluster]
        is_near = distance <= epsilon if selected[cluster] == _LIFTED else distance < epsilon
        if selected[cluster] and is_near and (allows_root or parent != ROOT):
            selected[parent] = _LIFTED


@kernel
def _add_up(parents: Array, values: Array) -> None:
    for cluster in range(len(parents) - 1, ROOT, -1):
        values[parents[cluster]] += values[cluster]


def _leaves(tree: CondensedTree) -> Array:
    selected = np.ones(len(tree.parents), np.int8)
    selected[tree.parents] = 0
    return selected


def select(
    tree: CondensedTree,
    method: str = "eom",
    epsilon: float = 0.0,
    max_cluster_size: int | None = None,
    allow_single_cluster: bool = False,
) -> Array:
    """A mark for each cluster, as scikit-learn selects. A marked ancestor hides a mark."""
    selected = _leaves(tree)
    if method == "eom":
        most_rows = min(max_cluster_size or len(tree.homes), len(tree.homes))
        _weigh(tree, most_rows, np.zeros(len(selected)), selected)
        selected[ROOT] &= allow_single_cluster
    if epsilon:
        _lift(tree, epsilon, allow_single_cluster, selected)
    return selected


def select_count(tree: CondensedTree, n_clusters: int) -> Array:
    """Make only the splits whose lesser side has the most mass, which is its branch's stability.

    A split has more than those on its lesser side, so n - 1 splits leave n branches. The tree may
    have fewer leaves than that.
    """
    # Equal rows would give infinite masses, which cannot be compared.
    lives = np.minimum(tree.densities, tree.peaks[ROOT]) - tree.births.take(tree.homes)
    masses = np.bincount(tree.homes, lives, len(tree.parents))
    parents = tree.parents[1:]
    masses += np.bincount(
        parents, (tree.births[1:] - tree.births[parents]) * tree.sizes[1:], len(masses)
    )
    _add_up(tree.parents, masses)
    lesser = np.minimum(masses[1::2], masses[2::2])
    firsts = 1 + 2 * np.argsort(-lesser, kind="stable")[: n_clusters - 1]
    splits, selected = np.zeros(len(masses)), np.zeros(len(masses), np.int8)
    splits[tree.parents[firsts]] = selected[firsts] = selected[firsts + 1] = selected[ROOT] = 1
    _add_up(tree.parents, splits)
    selected[splits > 0] = 0
    return selected


@kernel
def _label(tree: CondensedTree, selected: Array, least: float, tops: Array, flat: Flat) -> int:
    """`tops` gets each cluster's selected ancestor, and then that ancestor's label."""
    for cluster in range(len(selected)):
        above = tops[0, tree.parents[cluster]]
        tops[0, cluster] = cluster if above < 0 and selected[cluster] else above
    count = 0
    for row in range(len(tree.homes)):
        top, density = tops[0, np.uintp(tree.homes[row])], tree.densities[row]
        if top < 0 or (top == ROOT and density < least):
            flat.labels[row], flat.probabilities[row] = -1, 0
            continue
        if tops[1, top] < 0:
            tops[1, top], flat.reaches[count] = (
                count,
                1 / max(tree.births[top], 0.0 if top else least),
            )
            count += 1
        flat.labels[row], death = tops[1, top], tree.deaths[top]
        flat.probabilities[row] = density / death if density < death else 1
    return count


def label_rows(tree: CondensedTree, selected: Array, root_reach: float = math.inf) -> Flat:
    """If the root is selected, it has the rows that are in it at the distance `root_reach`.

    With 0, those are the rows that stay to its end.
    """
    n_rows, least = len(tree.homes), 1 / root_reach if root_reach else tree.deaths[ROOT]
    flat = Flat(np.empty(n_rows, np.intp), np.empty(n_rows), np.empty(len(selected)))
    count = _label(tree, selected, float(least), np.full((2, len(selected)), -1, np.int32), flat)
    return flat._replace(reaches=flat.reaches[:count])


@kernel
def _spread(edges: Array, parents: Array, labels: Array) -> None:
    for at in range(len(edges)):
        one, other = find_root(parents, edges[at, 0]), find_root(parents, edges[at, 1])
        if min(labels[one], labels[other]) < 0:
            parents[max(one, other)] = min(one, other)
            labels[one] = labels[other] = max(labels[one], labels[other])
    for row in range(len(labels)):
        labels[row] = max(labels[find_root(parents, row)], 0)


def without_noise(spanning: SpanningTree, labels: Array) -> Array:
    """Noise joins the first cluster that the tree's edges, shortest first, connect it to."""
    labels, edges = labels.copy(), spanning.edges.astype(np.int32, copy=False)
    _spread(edges, np.arange(len(labels), dtype=np.int32), labels)
    return labels
