"""A shallow tree that tells the clusters apart, on columns that have been cut into bins.

Each split parts the clusters that reach it, so that every one gets a leaf (Dasgupta, Frost,
Moshkovitz and Rashtchian, 2020). Each split is then chosen again, given those below it
(Carreira-Perpiñán and Tavallali, 2018).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from centroidal.runtime.arrays import Array

_MOST_ROUNDS = 4
_USUAL_DEPTH, _SPARE_DEPTH = 5, 2  # The second is beyond that of a balanced tree.


@dataclass(eq=False)
class Node:
    """A row goes to the first of the `children` if its bin is `cut` or, of a number, lower."""

    cluster: int
    column: int = -1
    cut: int = 0
    children: tuple["Node", ...] = ()


class TreeFitter:
    def __init__(self, bins: Array, is_category: Array, labels: Array, weights: Array) -> None:
        self._bins, self._is_category = bins, is_category
        self._labels, self._weights = labels, weights
        self._shape = (bins.shape[1], int(bins.max()) + 1)
        self._cells = bins + np.arange(bins.shape[1]) * self._shape[1]
        self._every_row = np.arange(len(bins))

    def fit(self, most_leaves: int, least_gain: float) -> Node:
        """A leaf for each cluster, then more while each puts that share of the weight right."""
        clusters = np.unique(self._labels)
        depth = max(_USUAL_DEPTH, (len(clusters) - 1).bit_length() + _SPARE_DEPTH)
        trees = [
            self._grown(self._every_row, clusters, by_gini, depth) for by_gini in (True, False)
        ]
        root = max(trees, key=self._refined)
        for _ in range(most_leaves - len(clusters)):
            leaves = [pair for pair in self.walk(root) if not pair[0].children and len(pair[1])]
            offers = [(*self._best_stump(rows, leaf.cluster), leaf) for leaf, rows in leaves]
            gain, stump, leaf = max(offers, key=lambda offer: offer[0])
            if gain <= least_gain * self._weights.sum():
                break
            leaf.column, leaf.cut, leaf.children = stump.column, stump.cut, stump.children
            self._refined(root)
        return root

    def walk(self, node: Node, rows: Array | None = None) -> Iterator[tuple[Node, Array]]:
        """Each node with the rows that reach it, parents first."""
        yield node, (rows := self._every_row if rows is None else rows)
        if node.children:
            for child, own in zip(node.children, self.parted(node, rows), strict=True):
                yield from self.walk(child, own)

    def parted(self, node: Node, rows: Array) -> tuple[Array, Array]:
        bins = self._bins[rows, node.column]
        is_left = bins == node.cut if self._is_category[node.column] else bins <= node.cut
        return rows[is_left], rows[~is_left]

    def _left_sums(self, rows: Array, weights: Array, groups: Array | int = 0, n: int = 1) -> Array:
        """By group, column and cut: the `weights` of the `rows` that would go left."""
        size = self._shape[0] * self._shape[1]
        cells = self._cells[rows] + np.reshape(groups * size, (-1, 1))
        sums = np.bincount(cells.ravel(), weights.repeat(self._shape[0]), n * size)
        sums = sums.reshape(n, *self._shape)
        return np.where(self._is_category[:, None], sums, sums.cumsum(axis=2))

    def _sides(self, rows: Array, clusters: Array) -> tuple[Array, Array]:
        """By cluster, column and cut: the weight on the left, and that on the right."""
        groups, weights = clusters.searchsorted(self._labels[rows]), self._weights[rows]
        left = self._left_sums(rows, weights, groups, len(clusters))
        return left, (np.bincount(groups, weights, len(clusters))[:, None, None] - left).clip(0)

    def _grown(self, rows: Array, clusters: Array, by_gini: bool, depth: int) -> Node:
        if len(clusters) == 1:
            return Node(int(clusters[0]))
        rows = rows[np.isin(self._labels[rows], clusters)]
        left, right = self._sides(rows, clusters)
        goes_left = left > right
        parts = goes_left.any(axis=0) & ~goes_left.all(axis=0)
        score = _purity(left) + _purity(right) if by_gini else np.maximum(left, right).sum(axis=0)
        n_left = goes_left.sum(axis=0)
        is_shallow = parts & (np.maximum(n_left, len(clusters) - n_left) <= 2.0 ** (depth - 1))
        parts = is_shallow if is_shallow.any() else parts
        if not parts.any():  # As with rings: the cluster that leans most to the left goes there.
            score, leaning = _purity(left) + _purity(right), left / (left + right)
            parts = np.ptp(leaning, axis=0) > 1e-9
            goes_left = leaning == leaning.max(axis=0)
        if not parts.any():
            return Node(int(clusters[(left + right)[:, 0, 0].argmax()]))
        column, cut = divmod(int(np.where(parts, score, -1).argmax()), self._shape[1])
        node, is_left = Node(-1, column, cut), goes_left[:, column, cut]
        sides = zip(self.parted(node, rows), (clusters[is_left], clusters[~is_left]), strict=True)
        # A cluster of which no row comes this way has no leaf.
        for own, some in sides:
            present = np.intersect1d(some, self._labels[own])
            node.children += (
                self._grown(own, present if len(present) else some[:1], by_gini, depth - 1),
            )
        return node

    def _is_right(self, node: Node, rows: Array) -> Array:
        found = np.empty_like(self._labels)
        for below, own in self.walk(node, rows):
            found[own] = below.cluster
        return np.asarray(found[rows] == self._labels[rows])

    def _refined(self, root: Node) -> float:
        """Improve the tree in place, and give the weight of the rows that it then gets right."""
        for _ in range(_MOST_ROUNDS):
            # The walk parts a node's rows only after the node has been changed.
            if not sum(self._resplit(*pair) for pair in self.walk(root) if pair[0].children):
                break
        return float(self._weights @ self._is_right(root, self._every_row))

    def _resplit(self, node: Node, rows: Array) -> bool:
        left, right = (self._is_right(child, rows) for child in node.children)
        rows, gains = rows[left != right], np.where(left, 1, -1)[left != right]
        scores = self._left_sums(rows, gains * self._weights[rows])[0]
        if scores.max() <= scores[node.column, node.cut] + 1e-9:
            return False
        node.column, node.cut = divmod(int(scores.argmax()), self._shape[1])
        return True

    def _best_stump(self, rows: Array, cluster: int) -> tuple[float, Node]:
        """The gain of the best split of a leaf that leaves one side to its `cluster`."""
        clusters = np.union1d(self._labels[rows], [cluster])
        sides = np.array(self._sides(rows, clusters))
        gains = sides - sides[:, [clusters.searchsorted(cluster)]]
        side, other, column, cut = map(int, np.unravel_index(gains.argmax(), gains.shape))
        children = Node(int(clusters[other])), Node(cluster)
        return float(gains.max()), Node(-1, column, cut, children[::-1] if side else children)


def _purity(weights: Array) -> Array:
    """The weight less Gini's impurity."""
    return np.asarray(np.square(weights).sum(axis=0) / weights.sum(axis=0).clip(1e-300))
