"""k-means."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.workflows.method import Grouping, Illustration, MethodWithK, setting

if TYPE_CHECKING:
    from centroidal.runtime.arrays import Array
    from centroidal.workflows.segmentation import Segmentation


@dataclass(frozen=True)
class KMeansMethod(MethodWithK):
    name, title = "kmeans", "k-means"
    weighs_rows = True

    trim: float | None = setting(float, "SHARE", "leave out the farthest rows, such as 0.02")

    def __post_init__(self) -> None:
        from centroidal.runtime.checks import check_trim

        super().__post_init__()
        check_trim(self.trim or 0, option("trim"))

    @property
    def obstacle(self) -> str | None:
        from centroidal.sources.plan import obstacle_to_blocks

        name = obstacle_to_blocks(self.checked_metric, self.trim or 0)
        return name and option(name, getattr(self, name))

    @property
    def handles_outliers(self) -> bool:
        return bool(self.trim)

    def bytes_needed(self, n_rows: int, n_features: int) -> tuple[int, int]:
        return 12 * n_rows * n_features, 0

    def fit(self, matrix: Array) -> Grouping:
        return self.fit_in_blocks(matrix, None, None)

    def fit_in_blocks(self, matrix: Array, memory_limit: int | None, remote: Any) -> Grouping:
        from centroidal.selection.candidates import means_of
        from centroidal.selection.choose_k import MOST_SCORED_ROWS
        from centroidal.selection.kmeans import kmeans_segments

        start: dict[str, Any] = {}
        if self._start:
            start = {"init": means_of(matrix[self._start.rows], self._start.labels)}
            start["search"] = "none"
        fit = kmeans_segments(
            matrix if remote is None else remote,
            self.k or "auto",
            self._weights,
            max_clusters=None if self.k else self.max_clusters,
            trim=self.trim or 0,
            random_state=self.random_state,
            memory_limit=memory_limit,
            **self.distance,
            **start,
        )
        # One pass here costs less than fetching the labels, and gives the same.
        labels = fit.labels if remote is None else fit.predict(matrix)
        return Grouping(
            labels,
            fit.cluster_centers,
            reach=fit.cutoff,
            choice=fit.choice,
            is_choice_estimated=not self.k and len(matrix) > MOST_SCORED_ROWS,
            centers_are_directions=self.checked_metric.by_direction,
            inertia_history=fit.inertia_history,
        )

    def resampling(self, k: int) -> tuple[int, int]:
        return min(max(30 * k, 2000), 4000), k

    def illustrate(self, result: Segmentation) -> Illustration:
        history, cost = result.inertia_history, result.cost_name
        last_step = phrase("Where a search then found better centres, its gain is the last step.")
        if history is not None and history[0] <= 1.0001 * history[-1]:
            last_step = phrase("Here they hardly moved after the first.")
        return Illustration(
            "iterations",
            phrase("SSE by iteration") if cost == "SSE" else phrase("Cost by iteration"),
            phrase(
                "Each iteration moves the centres to the middle of their rows. {last_step}",
                last_step=last_step,
            ),
            lambda plot, ax: plot.inertia(history, ax=ax).set_ylabel(cost),
            height=2.1,
        )
