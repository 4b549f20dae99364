"""k-means with limits on the sizes of the segments."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from centroidal.runtime.wording import option
from centroidal.workflows.method import Grouping, MethodWithK, setting

if TYPE_CHECKING:
    from centroidal.partition.choosing.choice import KChoice
    from centroidal.partition.sized.limits import SizeLimits
    from centroidal.runtime.arrays import Array
    from centroidal.workflows.model.model import Model
    from centroidal.workflows.prepare.rows import PreparedRows
    from centroidal.workflows.segmentation import Segmentation


def _names() -> tuple[str, str]:
    return option("min_size"), option("max_size")


@dataclass(frozen=True)
class ConstrainedMethod(MethodWithK):
    name, title = "constrained", "k-means with size limits"

    min_size: int | None = setting(int, "N", "the fewest rows in a cluster")
    max_size: int | None = setting(int, "N", "the most rows in a cluster")
    _usual: tuple[Array, Array] | None = field(default=None, compare=False)  # a box's corners

    def __post_init__(self) -> None:
        from centroidal.partition.sized.limits import check_sizes

        super().__post_init__()
        check_sizes(self.min_size, self.max_size, _names())
        if self.metric != "euclidean":
            raise ValueError(f"size limits need {option('metric', 'euclidean')}")

    @property
    def obstacle(self) -> str:
        return "a limit on sizes"

    @property
    def handles_outliers(self) -> bool:
        """They count towards the limits, so the fit must see them."""
        return True

    def bytes_needed(self, n_rows: int, n_features: int) -> tuple[int, int]:
        return (24 * n_features + 100) * n_rows, 0

    def suited_to(self, rows: PreparedRows) -> Self:
        """Knowing the range of the rows that are not outliers, which alone place the centres."""
        import numpy as np

        usual = np.asarray(~rows.outliers & ~rows.dropped)
        if not 0 < rows.outliers.sum() <= usual.sum():
            return self
        inside = np.asarray(rows.matrix[usual])
        return replace(self, _usual=(inside.min(axis=0), inside.max(axis=0)))

    def _placing_rows(self, matrix: Array, least: int) -> Array:
        if self._usual is None:
            return matrix
        inside = matrix[((matrix >= self._usual[0]) & (matrix <= self._usual[1])).all(axis=1)]
        return inside if len(inside) >= least else matrix

    def _allowed_count(self, matrix: Array) -> tuple[int, KChoice | None]:
        """The data's choice among no more than `min_size` allows, raised if `max_size` needs it."""
        if self.k is not None:
            return self.k, None
        n_rows = len(matrix)
        fewest, most = -(-n_rows // (self.max_size or n_rows)), n_rows // (self.min_size or 1)
        if fewest > most:
            sizes = f"{self.min_size:,} " + (
                f"to {self.max_size:,}" if self.max_size else "or more"
            )
            raise ValueError(f"{n_rows:,} rows cannot be split into clusters of {sizes} rows")
        if fewest > (most := min(most, self.max_clusters or most)):
            raise ValueError(
                f"{option('max_size', self.max_size)} needs {fewest:,} clusters, which is more "
                f"than {option('max_clusters', most)}"
            )
        if fewest < most:
            usual = self._placing_rows(matrix, 1)
            k, choice = self.count_clusters(usual)
            if k > most:
                k, choice = replace(self, max_clusters=most).count_clusters(usual)
            if k >= fewest:
                return k, choice
        warnings.warn(f"k={fewest} is the fewest clusters that the size limits allow", stacklevel=2)
        return fewest, None

    def _limits(self, n_rows: int, k: int) -> SizeLimits:
        from centroidal.partition.sized.limits import size_limits

        return size_limits(self.min_size or 1, self.max_size, n_rows, k, _names())

    def fit(self, matrix: Array) -> Grouping:
        from centroidal.geometry.checking import check_rows
        from centroidal.partition.options import Options
        from centroidal.partition.sized.fit import N_STARTS, fit_sized
        from centroidal.partition.sized.labelling import label_within, separating_prices

        k, choice = self._allowed_count(matrix)
        options = Options(k, n_init=N_STARTS, random_state=self.random_state)
        limits, team = self._limits(len(matrix), k), options.team
        rows, usual = check_rows(matrix, team), check_rows(self._placing_rows(matrix, k), team)
        run, prices = fit_sized(usual, limits.scaled(usual.n_rows, rows.n_rows), options)
        labels, prices = label_within(rows, run.centers, limits, prices, team)
        prices = separating_prices(rows, run.centers, labels, limits, prices, team)
        given = {"min_size": self.min_size, "max_size": self.max_size}
        return Grouping(
            labels,
            run.centers,
            choice=choice,
            settings={name: int(size) for name, size in given.items() if size is not None},
            parameters={"prices": prices},
        )

    def predict(self, model: Model, matrix: Array) -> Array:
        from centroidal.partition.sized.labelling import label_by_price

        found = label_by_price(matrix, model.anchors, model.parameters["prices"])
        return model.anchor_labels[found]

    def check_parameters(self, model: Model) -> None:
        if model.parameters["prices"].shape != (len(model.anchors),):
            raise ValueError("there must be a price for each centre")

    def resampling(self, k: int) -> tuple[int, int]:
        return min(max(30 * k, 2000), 4000), 100 * k

    def refit(self, sample: Array, result: Segmentation, k: int, seed: int) -> Array:
        n_rows = int(result.sizes.sum())
        least, most = self._limits(n_rows, k).scaled(len(sample), n_rows)
        scaled = replace(self, k=k, min_size=least, max_size=most, random_state=seed)
        return scaled.fit(sample).labels
