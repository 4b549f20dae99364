"""HDBSCAN: clusters of any shape and density, and noise."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import counted, option
from centroidal.workflows.method import Grouping, Illustration, Method, setting

if TYPE_CHECKING:
    from centroidal.density.hdbscan import HDBSCANResult
    from centroidal.runtime.arrays import Array
    from centroidal.workflows.model.model import Model
    from centroidal.workflows.segmentation import Segmentation

_MIN_SAMPLES, _MOST_ROWS = 5, 2000


@dataclass(frozen=True)
class HDBSCANMethod(Method):
    """Its model keeps every fitted row, and the clusters' reaches by their first rows."""

    name, title = "hdbscan", "HDBSCAN"
    keeps_rows = True
    resampling_note = phrase("The least size of a segment was lowered to suit the fewer rows.")

    k: int | None = setting(int, "N", "number of clusters, or auto (the default)")
    min_samples: int | None = setting(int, "N", "the rows that make a core (default: 5)")
    min_cluster_size: int | None = setting(int, "N", "the rows that make a cluster (default: auto)")

    def __post_init__(self) -> None:
        from centroidal.density.hdbscan import check_cluster_size
        from centroidal.runtime.checks import check_count

        super().__post_init__()
        for name in ("k", "min_samples"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), option(name))
        if self.min_cluster_size is not None:
            check_cluster_size(self.min_cluster_size, option("min_cluster_size"))

    @property
    def handles_outliers(self) -> bool:
        return True

    @property
    def uses_categories(self) -> bool:
        return False

    @property
    def obstacle(self) -> str | None:
        return None if self._start else super().obstacle

    @property
    def _min_samples(self) -> int:
        return self.min_samples or min(_MIN_SAMPLES, self.min_cluster_size or _MIN_SAMPLES)

    def _run(self, matrix: Array) -> tuple[HDBSCANResult, int]:
        """The clusters and their least size, by default that of the most persistent cut."""
        from centroidal.density.hdbscan import HDBSCANOptions, checked_space, extract_clusters
        from centroidal.density.persistence import most_persistent_cut
        from centroidal.density.reachability import reachability
        from centroidal.geometry.metrics.resolver import resolve_metric
        from centroidal.runtime.threads import Team

        space = checked_space(matrix, resolve_metric(self.metric, self.p), Team())
        hierarchy = reachability(space, min(self._min_samples, len(matrix)))
        size, k = self.min_cluster_size or max(self._min_samples, 2), self.k
        if self.min_cluster_size is None and k is None:
            cut = most_persistent_cut(hierarchy, size, space.n_features == 1)
            size, k = cut.min_cluster_size, None if cut.is_split else 1
        return extract_clusters(hierarchy, HDBSCANOptions(size, n_clusters=k)), size

    def fit(self, matrix: Array) -> Grouping:
        import numpy as np

        from centroidal.density.prediction import nearest_core
        from centroidal.tables.table import TableError

        if len(matrix) < (needed := max(self._min_samples, 2)):
            raise TableError(
                f"HDBSCAN needs {needed:,} rows, and there are {len(matrix):,}; "
                f"lower {option('min_samples')}"
            )
        fit, size = self._run(matrix)
        # A tie can part equal rows. They take the label of the first, as they will in `predict`.
        labels = nearest_core(matrix, matrix, fit.labels, math.inf, **self.distance)
        found = _in_order(labels)
        if len(found) < (self.k or 1):
            raise TableError(
                f"HDBSCAN finds {counted(len(found), 'separate group')} of at least "
                f"{counted(size, 'row')}; lower {option('min_cluster_size')}"
                f"{' or ' + option('k') if self.k else ''}, or use {option('method', 'kmeans')}"
            )
        numbers = np.full(len(fit.reaches) + 1, -1)
        numbers[found] = np.arange(len(found))
        return Grouping(
            numbers[labels],
            anchor_rows=np.arange(len(matrix)),
            settings={"min_cluster_size": size, "min_samples": self._min_samples},
            linkage_matrix=fit.linkage_matrix,
            parameters={"reaches": fit.reaches[found].clip(max=np.finfo(np.float64).max)},
        )

    def fit_in_blocks(self, matrix: Array, memory_limit: int | None, remote: Any) -> Grouping:
        """From a start: every row joins the nearest row of the sample."""
        import numpy as np

        from centroidal.density.prediction import CoreIndex, within_reach
        from centroidal.geometry.metrics.resolver import resolve_metric
        from centroidal.runtime.threads import Team
        from centroidal.sources.plan import within_half
        from centroidal.tables.workspace import blocks

        assert self._start is not None
        order, team = self._start.rows.argsort(), Team()
        rows, own = self._start.rows[order], self._start.labels[order]
        anchors, reaches = np.asarray(matrix[rows]), np.full(own.max() + 1, np.inf)
        index = CoreIndex(anchors, resolve_metric(self.metric, self.p), team)
        labels = within_half(memory_limit)((len(matrix),), np.intp)
        for block in blocks(len(matrix)):
            labels[block] = within_reach(index, np.asarray(matrix[block]), own, reaches, team)
        size = max(int(np.bincount(own).min()) // 2, 2)
        tree = replace(self, min_cluster_size=size)._run(anchors)[0].linkage_matrix
        return Grouping(
            labels,
            anchor_rows=rows,
            settings={"min_cluster_size": size, "min_samples": self._min_samples},
            linkage_matrix=tree,
            parameters={"reaches": reaches.clip(max=np.finfo(np.float64).max)},
        )

    def predict(self, model: Model, matrix: Array) -> Array:
        import numpy as np

        from centroidal.density.prediction import CoreIndex, within_reach
        from centroidal.geometry.metrics.resolver import resolve_metric
        from centroidal.runtime.threads import Team

        team, reaches = Team(), np.empty(len(model.centers))
        reaches[_in_order(model.anchor_labels)] = model.parameters["reaches"]
        index = CoreIndex(model.anchors, resolve_metric(self.metric, self.p), team)
        return within_reach(index, matrix, model.anchor_labels, reaches, team)

    def check_parameters(self, model: Model) -> None:
        reaches, count = model.parameters["reaches"], len(_in_order(model.anchor_labels))
        if not reaches.shape == (count,) == (len(model.centers),) or reaches.min() < 0:
            raise ValueError("each cluster needs its rows and one reach")

    def why_unplaced(self, model: Model) -> str:
        return "noise"

    def resampling(self, k: int) -> tuple[int, int]:
        return min(max(30 * k, _MOST_ROWS), 2 * _MOST_ROWS), 5

    def refit(self, sample: Array, result: Segmentation, k: int, seed: int) -> Array:
        share, given = len(sample) / len(result.model.anchors), self.min_cluster_size
        size = given and max(round(share * given), 2)
        method = replace(self, min_cluster_size=size, min_samples=self._min_samples)
        return method._run(sample)[0].labels

    def illustrate(self, result: Segmentation) -> Illustration:
        size, labels = int(result.settings["min_cluster_size"]), result.model.anchor_labels
        return Illustration(
            "condensed",
            phrase("How the groups part"),
            phrase(
                "Read it downwards: as rows must lie nearer to count as neighbours, a group "
                "sheds rows and narrows, or splits into groups of at least {rows}. The "
                "segments are in colour; a long one stands well apart.",
                rows=counted(size, "row"),
            ),
            lambda plot, ax: plot.condensed_tree(
                result.linkage_matrix, labels, min_cluster_size=size, ax=ax
            ),
            height=3.4,
        )


def _in_order(labels: Array) -> Array:
    """The clusters, by their first rows. No renumbering changes that order."""
    import numpy as np

    clusters, firsts = np.unique(labels[labels >= 0], return_index=True)
    return clusters[firsts.argsort()]
