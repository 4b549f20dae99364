"""DBSCAN: clusters of any shape, and noise."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import counted, option
from centroidal.workflows.method import Grouping, Illustration, Method, setting

if TYPE_CHECKING:
    from centroidal.runtime.arrays import Array
    from centroidal.workflows.model.model import Model
    from centroidal.workflows.segmentation import Segmentation

_MOST_ROWS, _LEAST_PROBES = 2000, 200
_PROBE_BUDGET = 4e9  # probes x rows x features


@dataclass(frozen=True)
class DBSCANMethod(Method):
    name, title = "dbscan", "DBSCAN"
    keeps_rows = True
    resampling_note = phrase("Fewer rows lie farther apart, so eps was widened to match.")

    eps: float | None = setting(float, "D", "the radius, or auto (the default)")
    min_samples: int | None = setting(int, "N", "the rows that make a core (default: 5)")

    def __post_init__(self) -> None:
        from centroidal.density.dbscan import check_eps
        from centroidal.runtime.checks import check_count

        super().__post_init__()
        check_eps(1.0 if self.eps is None else self.eps, name=option("eps"))
        check_count(self._min_samples, option("min_samples"))

    @property
    def _min_samples(self) -> int:
        return 5 if self.min_samples is None else self.min_samples

    @property
    def handles_outliers(self) -> bool:
        return True

    @property
    def uses_categories(self) -> bool:
        return False

    def on_globe(self, chord: Callable[[float], float]) -> Self:
        return replace(self, eps=chord(self.eps)) if self.eps else self

    def fit(self, matrix: Array) -> Grouping:
        from centroidal.density.dbscan import dbscan
        from centroidal.density.prediction import nearest_core
        from centroidal.tables.table import TableError

        fit = dbscan(matrix, self.eps or "auto", min_samples=self._min_samples, **self.distance)
        labels, cores = fit.labels.copy(), fit.core_sample_indices
        if not len(cores):
            raise TableError(
                f"no row has {self._min_samples} rows within {fit.eps:.4g}, so all would be noise; "
                f"raise {option('eps')} or lower {option('min_samples')}"
            )
        # A border row within reach of two clusters joins the nearer, as it will in `predict`.
        border = labels >= 0
        border[cores] = False
        if border.any() and labels.max() > 0:
            anchors = matrix[cores], labels[cores], fit.eps
            labels[border] = nearest_core(matrix[border], *anchors, **self.distance)
        return Grouping(
            labels,
            anchor_rows=cores,
            reach=fit.eps,
            settings={"eps": fit.eps, "min_samples": self._min_samples},
            neighbor_distances=fit.neighbor_distances,
        )

    def why_unplaced(self, model: Model) -> str:
        return "noise"

    def resampling(self, k: int) -> tuple[int, int]:
        return min(max(30 * k, _MOST_ROWS), 2 * _MOST_ROWS), 5

    def refit(self, sample: Array, result: Segmentation, k: int, seed: int) -> Array:
        """eps grows until the same share of the rows are core rows."""
        import numpy as np

        from centroidal.density.dbscan import dbscan

        min_samples = min(self._min_samples, len(sample))
        core_share = len(result.model.anchors) / np.count_nonzero(result.fitted)
        wider = float(np.quantile(self._core_distances(sample, min_samples), core_share))
        eps = max(result.model.reach, wider)
        return dbscan(sample, eps, min_samples=min_samples, **self.distance).labels

    def _core_distances(self, points: Array, min_samples: int) -> Array:
        """For a sample of the rows, the least eps that makes each a core row."""
        import numpy as np

        from centroidal.density.dbscan import choose_route
        from centroidal.geometry.metrics.resolver import resolve_metric
        from centroidal.geometry.pairwise.spaces import as_space
        from centroidal.runtime.threads import Team

        team, count = Team(), int(np.clip(_PROBE_BUDGET // points.size, _LEAST_PROBES, _MOST_ROWS))
        probes = np.random.default_rng(0).choice(
            len(points), min(count, len(points)), replace=False
        )
        index = choose_route(as_space(points, resolve_metric(self.metric, self.p), team))
        distances: Array = index.neighbors(np.sort(probes), min_samples)[0].max(axis=1)
        return distances

    def illustrate(self, result: Segmentation) -> Illustration:
        distances = result.neighbor_distances
        if distances is None:  # eps was given, so the fit had no need of them.
            points = result.matrix if result.fitted.all() else result.matrix[result.fitted]
            distances = self._core_distances(points, self._min_samples)
        return Illustration(
            "neighbors",
            phrase("How crowded the rows are"),
            phrase(
                "How far each row must reach to take in {rows}, itself included. The rows "
                "under eps are the segments' cores; a good eps lies near the bend.",
                rows=counted(self._min_samples, "row"),
            ),
            lambda plot, ax: plot.neighbor_distances(distances, result.model.reach, ax=ax),
        )
