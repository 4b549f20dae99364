"""The best centre for each cluster, worked out from all of its rows."""

from typing import NamedTuple

import numpy as np

from centroidal.geometry.rows import (
    CHUNK,
    Rows,
    prefetch_row,
    read_chunk,
    read_value,
    scaled,
    weight_of,
)
from centroidal.runtime.arrays import Array, round_up
from centroidal.runtime.jit import generic, kernel
from centroidal.runtime.simd import add_product, load_some, store_some
from centroidal.runtime.threads import Team, claimed


class ClusterRows(NamedTuple):
    """Rows of positive weight, cluster by cluster."""

    rows: Array
    bounds: Array  # cluster j has rows[bounds[j]:bounds[j + 1]]


class Task(NamedTuple):
    """Some features of one centre. The centre holds a guess, and is overwritten."""

    cluster: int
    first: int  # of its members
    last: int
    low: int  # of the features, a multiple of CHUNK
    high: int


@generic
def fit_center(rows: Rows, members: Array, task: Task, centers: Array, spare: Array) -> None:
    """The mean, taken about the first member so that an offset costs no digits."""
    base, anchor, mass = task.cluster * centers.shape[1], members[task.first], 0.0
    for feature in range(task.low, task.high):
        centers[task.cluster, feature] = 0
    for member in range(task.first, task.last):
        prefetch_row(rows, members[min(member + 4, task.last - 1)])
        row = members[member]
        mass += weight_of(rows, row)
        for at in range(task.low, task.high, CHUNK):
            offset = scaled(rows, row, read_chunk(rows.values, row, at))
            offset -= scaled(rows, anchor, read_chunk(rows.values, anchor, at))
            sums = load_some(centers, base + at, task.high - at, CHUNK)
            store_some(
                centers, base + at, task.high - at, add_product(sums, offset, weight_of(rows, row))
            )
    for feature in range(task.low, task.high):
        start = scaled(rows, anchor, read_value(rows.values, anchor, feature))
        centers[task.cluster, feature] = start + centers[task.cluster, feature] / mass


@kernel
def _fit_centers(
    queue: Array,
    rows: Rows,
    members: ClusterRows,
    wanted: Array,
    step: int,
    centers: Array,
    spare: Array,
) -> None:
    parts = -(-centers.shape[1] // step)
    for item in claimed(queue):
        cluster, low = wanted[item // parts], item % parts * step
        first, last = members.bounds[cluster], members.bounds[cluster + 1]
        task = Task(cluster, first, last, low, min(low + step, centers.shape[1]))
        fit_center(rows, members.rows, task, centers, spare)


def fit_centers(rows: Rows, members: ClusterRows, wanted: Array, centers: Array, team: Team) -> int:
    """Overwrite the `wanted` centres, none of them empty. Gives the cycles that it took."""
    sizes = np.diff(members.bounds)[wanted]
    largest, by_feature = int(sizes.max()), not rows.has_mean_center
    step = CHUNK if by_feature else rows.n_features
    lines = room = 0
    if rows.power == 1:  # A median works on copies of the columns, as many as memory allows.
        room, allowed = round_up(largest, CHUNK) + CHUNK, 5 * rows.n_rows + 2**16
        threads = min(team.threads_for(rows.n_rows * rows.fitting_work), allowed // (3 * room))
        team, lines = Team(threads), min(allowed // (threads * room), CHUNK + 2)
    parts = -(-rows.n_features // step)
    team.run(
        lambda queue, _: _fit_centers(
            queue, rows, members, wanted, step, centers, np.empty((lines, room))
        ),
        len(wanted) * parts,
        largest * rows.fitting_work // parts + step,
    )
    return int(sizes.sum()) * rows.fitting_work
