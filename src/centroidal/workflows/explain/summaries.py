"""Means and quartiles by cluster, over every row and in blocks. Rows labelled -1 do not count."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.workspace import Workspace, blocks
from centroidal.workflows.prepare.features import unit_of
from centroidal.workflows.prepare.privacy import FEWEST_SHARING
from centroidal.workflows.prepare.rows import cluster_sizes

Reading: TypeAlias = Callable[[Array], Array]

_QUARTERS = np.array([0.25, 0.5, 0.75])


class Means(NamedTuple):
    values: Array  # by cluster
    overall: float
    effects: Array  # their gaps from `overall`, in standard deviations
    explained: float  # the share of the variance that lies between the clusters


class Clustering:
    """A table's rows by cluster, with their weights if they have any."""

    def __init__(self, labels: Array, k: int, weights: Array | None, space: Workspace) -> None:
        self.labels, self.k, self.weights, self.space = labels, k, weights, space

    @cached_property
    def sizes(self) -> Array:
        return cluster_sizes(self.labels, self.k)

    @cached_property
    def masses(self) -> Array:
        return self.sizes if self.weights is None else self.sums(self.labels, np.ones_like)

    def weights_of(self, rows: slice | Array) -> Array | None:
        return None if self.weights is None else np.asarray(self.weights[rows])

    def sums(self, values: Array, read: Reading = np.asarray) -> Array:
        """Of `read(values)` times the weights."""
        sums = np.zeros(self.k + 1)
        for rows in blocks(len(values)):
            part = read(values[rows]) * (1 if self.weights is None else self.weights[rows])
            sums += np.bincount(self.labels[rows] + 1, part, self.k + 1)
        return sums[1:]

    def means(self, values: Array, read: Reading = np.asarray) -> Means:
        """Of the cells present in `read(values)`. Gaps tell no clusters apart.

        A cluster that is mostly gaps has no effect, and no mean if that would show its only cell.
        """
        size, parts, n_cells = self.k + 1, [], np.zeros(self.k)
        for rows in blocks(len(values)):
            block, bins, weights = read(values[rows]), self.labels[rows] + 1, self.weights_of(rows)
            unused = np.isnan(block) | (bins == 0)
            if weights is not None:
                weights = weights[~(unused := unused | (weights == 0))]
            if unused.any():
                block, bins = block[~unused], bins[~unused]
            if len(block):
                block = block / (unit := unit_of(np.array([block.min(), block.max()])))
                masses = np.bincount(bins, weights, size)[1:]
                n_cells += masses if weights is None else np.bincount(bins, minlength=size)[1:]
                sums = np.bincount(bins, block if weights is None else block * weights, size)[1:]
                squares = np.square(block - (mean := sums.sum() / masses.sum()))
                squares = squares if weights is None else squares * weights
                parts.append((unit, masses, mean, squares.sum(), sums))
        if not parts:
            return Means(np.full(self.k, np.nan), 0.0, np.zeros(self.k), 0.0)
        # Each block was measured in its own unit, and about its own mean.
        units, masses, centers, squares, sums = map(np.array, zip(*parts, strict=True))
        factors, mass = units / (unit := units.max()), masses.sum()
        sums, counts = (sums * factors[:, None]).sum(axis=0), masses.sum(axis=0)
        means, overall = sums / np.where(counts, counts, np.nan), sums.sum() / mass
        squares = squares * factors**2 + masses.sum(axis=1) * np.square(centers * factors - overall)
        effects = np.nan_to_num((means - overall) / (math.sqrt(squares.sum() / mass) or 1.0))
        explained = min(float(counts @ effects**2 / self.masses.sum()), 1.0)
        effects[2 * counts < self.masses] = 0
        means[(n_cells == 1) & (self.sizes > 1)] = np.nan
        return Means(means * unit, float(overall * unit), effects, explained)

    @cached_property
    def bounds(self) -> Array:
        return np.append(0, self.sizes.cumsum())

    @cached_property
    def order(self) -> Array:
        """The rows' numbers, cluster by cluster between `bounds`."""
        order, free = self.space.empty((int(self.bounds[-1]),), np.intp), self.bounds[:-1].copy()
        for rows in blocks(len(self.labels)):
            bins = (self.labels[rows] + 1).astype(np.min_scalar_type(self.k))  # for a radix sort
            n_left_out, *counts = np.bincount(bins, minlength=self.k + 1)
            own = np.argsort(bins, kind="stable")[n_left_out:]
            shifts = np.repeat(free - (np.cumsum(counts) - counts), counts)
            order[shifts + np.arange(len(own))] = rows.start + own
            free += counts
        return order

    def quartiles(self, values: Array, read: Reading = np.asarray) -> Array:
        """A row for each cluster, then one for all. NaN where they would show single cells."""

        def gather(rows: Array) -> Array:
            cells = read(values[rows])
            if self.weights is None:
                return cells
            # Complex numbers sort by their real part, and in place.
            return np.where(self.weights[rows] > 0, cells, np.nan) + 1j * self.weights[rows]

        grouped, found = self.space.map(gather, self.order), []
        for start, stop in [*pairwise(self.bounds.tolist()), (0, len(grouped))]:
            (cells := grouped[start:stop]).sort()
            present = cells[: np.searchsorted(cells, np.nan)]
            is_few = len(present) < FEWEST_SHARING
            found.append(_QUARTERS * np.nan if is_few else self._quartiles_of(present))
        return np.array(found)

    def _quartiles_of(self, ordered: Array) -> Array:
        if self.weights is None:
            below, part = np.divmod(_QUARTERS * (len(ordered) - 1), 1)
            low, high = ordered[below.astype(np.intp)], ordered[below.astype(np.intp) + 1]
            return np.asarray(np.where(low == high, low, (1 - part) * low + part * high))
        reached = np.cumsum(ordered.imag, out=self.space.empty(ordered.shape))
        return np.asarray(ordered.real[np.searchsorted(reached, _QUARTERS * reached[-1])])
