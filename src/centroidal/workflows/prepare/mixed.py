"""The prepared rows as numbers with their gaps, and as categories in place of ones and zeros."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.workflows.prepare.features import INTEGRATE, Feature
from centroidal.workflows.prepare.globe import Globe
from centroidal.workflows.prepare.rows import PreparedRows, globe_axes


class MixedColumns(NamedTuple):
    """Which columns of the prepared matrix are numbers, and which are the levels of one text.

    A place is two numbers on a flat map: the globe's third axis follows from the other two, and a
    model of the density would spend its components on that curve.
    """

    numbers: list[int]
    categories: list[list[int]]
    maps: list[tuple[Globe, list[int]]]  # with their three axes

    @classmethod
    def of(cls, features: Sequence[Feature], globes: Sequence[Globe]) -> Self:
        numbers, levels = [], dict[str, list[int]]()
        for index, feature in enumerate(features):
            if feature.level is None:
                numbers.append(index)
            else:
                levels.setdefault(feature.column, []).append(index)
        return cls(numbers, list(levels.values()), globe_axes(globes, len(features)))

    @property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(map(len, self.categories))

    def view(self, rows: PreparedRows, chosen: slice | Array) -> Array:
        """The numbers, then each category's code from 0. A gap or an unknown level is NaN.

        Gaps stay filled unless the rows were prepared to have them integrated out.
        """
        matrix = np.array(rows.matrix[chosen])
        if rows.missing == INTEGRATE:
            for column, values in zip(matrix.T, rows.values, strict=False):
                column[np.isnan(values[chosen])] = np.nan
        for globe, axes in self.maps:
            matrix[:, axes[:2]] = globe.flattened(matrix[:, axes])
        if not (self.categories or self.maps):
            return matrix
        marks = (matrix[:, levels] == 1 for levels in self.categories)
        codes = [np.where(own.any(axis=1), own.argmax(axis=1), np.nan) for own in marks]
        return np.column_stack([matrix[:, self.numbers], *codes])

    def points(self, numbers: Array, shares: Array) -> Array:
        """Among the prepared rows, from numbers and the shares of all levels side by side."""
        places = [*self.numbers, *(index for levels in self.categories for index in levels)]
        points = np.empty((len(numbers), len(places) + len(self.maps)))
        points[:, places] = np.hstack([numbers, shares])
        for globe, axes in self.maps:
            points[:, axes] = globe.from_flat(points[:, axes[:2]])
        return points
