"""The prepared rows as numbers with their gaps, and as categories in place of ones and zeros."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.workflows.prepare.features import INTEGRATE, Feature
from centroidal.workflows.prepare.globe import Globe
from centroidal.workflows.prepare.rows import PreparedRows, by_column, filled_codes, globe_axes


class MixedColumns(NamedTuple):
    """Which columns of the prepared matrix are numbers, and which are the levels of one category.

    A flag is one column of the matrix with two levels, so it is listed twice.
    A place is two numbers on a flat map: the globe's third axis follows from the other two, and a
    model of the density would spend its components on that curve.
    """

    numbers: list[int]
    categories: list[list[int]]
    maps: list[tuple[Globe, list[int]]]  # with their three axes
    heights: list[float]  # what each level, side by side, puts in its column of the matrix

    @classmethod
    def of(cls, features: Sequence[Feature], globes: Sequence[Globe]) -> Self:
        numbers, categories, heights = list[int](), [], []
        for own in by_column(features).values():
            if (first := features[own[0]]).pair:
                categories.append(2 * own)
                heights += first.apply(np.array(first.pair)).tolist()
            elif first.level is None:
                numbers += own
            else:
                categories.append(own)
                heights += [1.0] * len(own)
        return cls(numbers, categories, globe_axes(globes, len(features)), heights)

    @property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(map(len, self.categories))

    def view(self, rows: PreparedRows, chosen: slice | Array) -> Array:
        """The numbers, then each category's code from 0. A gap or an unknown level is NaN.

        Gaps stay filled unless the rows were prepared to have them integrated out.
        """
        columns = rows.numbers(self.numbers, chosen)
        for globe, axes in self.maps:
            flat = globe.flattened(np.column_stack([columns.pop(axis) for axis in axes]))
            columns |= zip(axes, flat.T, strict=False)
        for first, *_ in self.categories:
            feature, cells = rows.features[first], rows.values[first][chosen]
            if feature.pair:
                cells = np.where(np.isnan(cells), feature.fill, cells)
                codes = np.select([cells == value for value in feature.pair], [0, 1], -1)
            else:
                codes = filled_codes(feature, cells)
            columns[first] = np.where(codes < 0, np.nan, codes)
        order = [*self.numbers, *(own[0] for own in self.categories)]
        view = np.array([columns[index] for index in order], np.float64)
        if rows.missing == INTEGRATE:
            for column, index in zip(view, order, strict=True):
                column[np.isnan(rows.values[index][chosen])] = np.nan
        return np.ascontiguousarray(view.T)

    def points(self, numbers: Array, shares: Array) -> Array:
        """Among the prepared rows, from numbers and the shares of all levels side by side."""
        places = [index for levels in self.categories for index in levels]
        points = np.zeros((len(numbers), len(self.numbers) + len(set(places)) + len(self.maps)))
        points[:, self.numbers] = numbers
        np.add.at(points.T, np.array(places, np.intp), (shares * self.heights).T)
        for globe, axes in self.maps:
            points[:, axes] = globe.from_flat(points[:, axes[:2]])
        return points
