"""The plane on which rows of any width are drawn, and the rows that are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from centroidal.geometry.vector_columns import stack_vectors
from centroidal.plot.style import feature_labels, literal
from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase

_LEAST_SHOWN = 10  # rows of a cluster, however rare
_NAMES_ON_AXIS = 2
_BLOCK = 2**18


def named_rows(X: Any, names: Sequence[object] | None) -> tuple[Any, list[str]]:
    """X as an array or a CSR matrix, copied only if it is neither, and its features' labels."""
    X = stack_vectors(X)
    rows = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
    if rows.ndim != 2 or 0 in rows.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {rows.shape}.")
    return rows, feature_labels(names, X, rows.shape[1])


def take(rows: Any, indices: Array) -> Array:
    taken = rows[indices]
    points = np.asarray(taken.toarray() if hasattr(taken, "toarray") else taken, dtype=np.float64)
    if not np.isfinite(points).all():
        raise ValueError("X contains NaN or infinity.")
    return points


def sample_rows(labels: Array, most: int) -> Array:
    """About `most` rows in random order, so that no cluster is drawn over another or missed."""
    random = np.random.default_rng(0)
    if len(labels) <= most:
        return random.permutation(len(labels))
    # In blocks, since the labels may be mapped from a file that memory cannot hold.
    parts = {at: labels[at : at + _BLOCK] for at in range(0, len(labels), _BLOCK)}
    n_bins = int(labels.max()) + 2
    sizes = np.sum([np.bincount(part + 1, minlength=n_bins) for part in parts.values()], axis=0)
    chance = np.maximum(most / len(labels), min(_LEAST_SHOWN, most / len(sizes)) / sizes.clip(1))
    drawn = [
        at + np.flatnonzero(random.random(len(part)) < chance[part + 1])
        for at, part in parts.items()
    ]
    return random.permutation(np.concatenate(drawn))


@dataclass(frozen=True)
class Plane:
    origin: Array
    directions: Array  # of shape (n_features, 2)
    titles: tuple[str, str]

    def place(self, points: Array) -> Array:
        placed: Array = (points - self.origin) @ self.directions
        return placed

    def label(self, ax: Axes) -> None:
        ax.set_xlabel(self.titles[0], **literal())
        ax.set_ylabel(self.titles[1], **literal())


def plane_of(points: Array, names: Sequence[str]) -> Plane:
    """The features themselves, or beyond two, the first principal components (Pearson, 1901)."""
    n_features = points.shape[1]
    if n_features <= 2:
        second = names[1] if n_features == 2 else ""
        return Plane(np.zeros(n_features), np.eye(n_features, 2), (names[0], second))
    origin = points.mean(axis=0)
    centered = points - origin
    centered /= np.abs(centered).max() or 1
    # Subspace iteration (Halko, Martinsson and Tropp, 2011): a full SVD is slow on wide rows.
    basis = np.random.default_rng(0).standard_normal((n_features, min(n_features, 24)))
    for _ in range(6):
        basis = np.linalg.qr(centered.T @ (centered @ basis)).Q
    reduced = centered @ basis
    variances, turns = np.linalg.eigh(reduced.T @ reduced)
    directions = basis @ turns[:, :-3:-1]
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])
    shares = variances[:-3:-1].clip(0) / (np.square(centered).sum() or 1)
    first, second = (
        phrase(
            "component {n} ({share:.0%} of the variance)\n{columns}",
            n=axis + 1,
            share=shares[axis],
            columns=_heaviest(directions[:, axis], names),
        )
        for axis in range(2)
    )
    return Plane(origin, directions, (first, second))


def _heaviest(direction: Array, names: Sequence[str]) -> str:
    weights = np.abs(direction)
    leading = np.argsort(-weights, kind="stable")[:_NAMES_ON_AXIS]
    return joined(
        ", ",
        (
            phrase("higher {column}", column=names[index])
            if direction[index] > 0
            else phrase("lower {column}", column=names[index])
            for index in leading
            if weights[index] >= weights.max() / 2
        ),
    )
