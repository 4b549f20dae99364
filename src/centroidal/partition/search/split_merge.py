"""Many swaps at once: merge the cheapest pairs of clusters, and split those that gain most by it.

A swap is made only where the split saves more than the merge costs (Ward, 1963), so each lowers
the cost. It mends a start that gave one group two centres, and two groups one.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.assign.ordering import group_by_key
from centroidal.geometry.rows import CHUNK, Rows, prefetch_row, read_chunk, scaled, weight_of
from centroidal.runtime.arrays import Array, read_only, round_up
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import add_product, load, splat, store, store_some, total
from centroidal.runtime.threads import Team, claimed
from centroidal.sources.memory import MemorySource
from centroidal.sources.rough import nearest_neighbors
from centroidal.sources.source import Totals

_ROUNDS, _NEIGHBORS = 3, 16


class Splits(NamedTuple):
    """By cluster: the part that would leave it."""

    offsets: Array  # from the cluster's mean to the part's
    weights: Array
    gains: Array


@inline
def _offset(rows: Rows, row: int, means: Array, cluster: int, at: int) -> Any:
    return scaled(rows, row, read_chunk(rows.values, row, at)) - read_chunk(means, cluster, at)


@inline
def _point_to_farthest(rows: Rows, members: Array, means: Array, cluster: int, axis: Array) -> None:
    farthest, most = 0, -1.0
    for member in range(members.size):
        prefetch_row(rows, members[min(member + 2, members.size - 1)])
        squares = splat(0.0, CHUNK)
        for at in range(0, axis.size, CHUNK):
            offset = _offset(rows, members[member], means, cluster, at)
            squares = add_product(squares, offset, offset)
        cost = total(squares) * weight_of(rows, members[member])
        if cost > most:
            farthest, most = member, cost
    for at in range(0, axis.size, CHUNK):
        store(axis, at, _offset(rows, members[farthest], means, cluster, at))


@inline
def _sum_beyond(rows: Rows, members: Array, means: Array, cluster: int, cut: Any) -> float:
    """Sum the offsets of the rows that lie beyond a border along an axis. Gives their weight."""
    (axis, border, sums), weight = cut, 0.0
    for at in range(0, axis.size, CHUNK):
        store(sums, at, splat(0.0, CHUNK))
    for member in range(members.size):
        row, along = members[member], splat(0.0, CHUNK)
        for at in range(0, axis.size, CHUNK):
            along = add_product(
                along, _offset(rows, row, means, cluster, at), load(axis, at, CHUNK)
            )
        if total(along) > border:
            own = weight_of(rows, row)
            weight += own
            for at in range(0, axis.size, CHUNK):
                offset = _offset(rows, row, means, cluster, at)
                store(sums, at, add_product(load(sums, at, CHUNK), offset, own))
    return weight


@inline
def _squared_length(vector: Array) -> Any:
    squares = splat(0.0, CHUNK)
    for at in range(0, vector.size, CHUNK):
        squares = add_product(squares, load(vector, at, CHUNK), load(vector, at, CHUNK))
    return total(squares)


@kernel
def _bisect(queue: Array, rows: Rows, clusters: Any, splits: Splits, room: Any) -> None:
    """The better of two cuts: halfway to the farthest row, and 2-means from the mean towards it."""
    (order, ends, means, weights), (axis, sums) = clusters, room
    width = means.shape[1]
    for cluster in claimed(queue):
        members = order[ends[cluster - 1] if cluster else 0 : ends[cluster]]
        if members.size < 2:
            continue
        _point_to_farthest(rows, members, means, cluster, axis)
        border = _squared_length(axis) / 2
        for attempt in range(1 + _ROUNDS):
            part = _sum_beyond(rows, members, means, cluster, (axis, border, sums))
            rest, length = weights[cluster] - part, _squared_length(sums)
            if part <= 0 or rest <= 1e-9 * part:
                break
            gain = length / part + length / rest
            if gain > splits.gains[cluster]:
                splits.gains[cluster], splits.weights[cluster] = gain, part
                for at in range(0, width, CHUNK):
                    offset = load(sums, at, CHUNK) / part
                    store_some(splits.offsets, cluster * width + at, width - at, offset)
            border = (length / part - length / rest) / 2 if attempt else 0.0
            for at in range(0, axis.size, CHUNK):
                store(axis, at, load(sums, at, CHUNK))


def best_splits(rows: Rows, labels: Array, means: Array, weights: Array, team: Team) -> Splits:
    (k, width), padded = means.shape, round_up(means.shape[1], CHUNK)
    splits = Splits(np.zeros((k, width)), np.zeros(k), np.zeros(k))
    clusters = (*group_by_key(labels, k), read_only(means), read_only(weights))
    team.run(
        lambda queue, _: _bisect(
            queue, rows, clusters, splits, (np.empty(padded), np.empty(padded))
        ),
        k,
        2 * (rows.n_rows // k + 1) * rows.cost_work,
    )
    return splits


def _cheapest_merges(means: Array, weights: Array, team: Team) -> tuple[Array, Array]:
    """Each cluster's partner among its neighbours, and what their merging would cost."""
    own = np.arange(len(means))
    distances, neighbors = nearest_neighbors(means, min(_NEIGHBORS, len(means)), team)
    joint = (weights[:, None] + weights[neighbors]).clip(1e-300)
    losses = weights[:, None] * (weights[neighbors] / joint) * distances
    # An empty cluster needs no partner, and is none.
    losses[(neighbors == own[:, None]) | (weights[neighbors] == 0)] = np.inf
    best = own, losses.argmin(axis=1)
    return np.where(weights > 0, neighbors[best], own), np.where(weights > 0, losses[best], 0)


def split_and_merge(source: MemorySource, totals: Totals) -> tuple[Array, Array, float]:
    """After the source's last pass: the new centres, the clusters that changed, and the saving."""
    means, weights, team = totals.means, totals.weights, source.packing.team
    splits = best_splits(source.packing.rows, source.labels(), means, weights, team)
    partners, losses = _cheapest_merges(means, weights, team)
    centers, is_changed, saving = means.copy(), np.zeros(len(means), bool), 0.0
    cheapest = (
        c for c in np.argsort(losses, kind="stable") if not is_changed[[c, partners[c]]].any()
    )
    for split in np.argsort(-splits.gains, kind="stable"):
        if is_changed[split]:
            continue
        freed = next((c for c in cheapest if split not in (c, partners[c])), None)
        if freed is None or losses[freed] >= splits.gains[split]:
            break
        offset, part = splits.offsets[split], splits.weights[split]
        partner = partners[freed]
        share = weights[freed] / max(weights[freed] + weights[partner], 1e-300)
        centers[partner] += (means[freed] - means[partner]) * share
        centers[freed] = means[split] + offset
        centers[split] -= offset * (part / (weights[split] - part))
        is_changed[[split, freed, partner]] = True
        saving += splits.gains[split] - losses[freed]
    return centers, is_changed, saving
