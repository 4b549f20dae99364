"""Agglomerative clustering: the tree, cut into k clusters or at a height."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option, plural
from centroidal.workflows.method import Grouping, Illustration, MethodWithK, setting

if TYPE_CHECKING:
    from centroidal.runtime.arrays import Array
    from centroidal.workflows.segmentation import Segmentation

_WITHOUT_PAIRS = ("single", "ward", "centroid", "median")
_MOST_LEAVES = 40


@dataclass(frozen=True)
class HierarchicalMethod(MethodWithK):
    name, title = "hierarchical", phrase("hierarchical clustering")
    keeps_rows = True

    linkage: str | None = setting(
        str.lower, "NAME", "ward by default, or average for other metrics"
    )
    threshold: float | None = setting(float, "D", "cut at this height, not at -k")

    def __post_init__(self) -> None:
        from centroidal.geometry.metrics.resolver import resolve_metric
        from centroidal.hierarchy.linkage import check_linkage
        from centroidal.runtime.checks import check_tolerance

        super().__post_init__()
        check_linkage(self._linkage, resolve_metric(**self.distance), option("linkage"))
        check_tolerance(self.threshold or 0, option("threshold"))
        if self.k is not None and self.threshold is not None:
            raise ValueError(f"give {option('k')} or {option('threshold')}, not both")

    @property
    def _linkage(self) -> str:
        return self.linkage or ("ward" if self.metric == "euclidean" else "average")

    @property
    def uses_categories(self) -> bool:
        return self.threshold is None

    def bytes_needed(self, n_rows: int, n_features: int) -> tuple[int, int]:
        return 64 * n_rows * n_features, 0 if self._linkage in _WITHOUT_PAIRS else 4 * n_rows**2

    def on_globe(self, chord: Callable[[float], float]) -> Self:
        if not self.threshold or self._linkage == "ward":  # Ward's heights grow with the sizes.
            return self
        return replace(self, threshold=chord(self.threshold))

    def takes(self, matrix: Array) -> Array | bool:
        # A row of zeros has no direction.
        return (matrix != 0).sum(axis=1) > 0 if self.checked_metric.by_direction else True

    def fit(self, matrix: Array) -> Grouping:
        import numpy as np

        from centroidal.hierarchy.cutting import cut
        from centroidal.hierarchy.gaps import clusters_at_gap
        from centroidal.hierarchy.linkage import linkage

        tree, k, choice = linkage(matrix, self._linkage, **self.distance), None, None
        if self._linkage == "single" and self.k is None and self.threshold is None:
            k, is_clear = clusters_at_gap(tree, self.max_clusters)
            found = phrase("at the clearest gap between groups of rows")
            if not is_clear:
                found = phrase(
                    "at its longest stem, as no clear gap separates the rows; try {option}",
                    option=option("linkage", "ward"),
                )
            how = phrase("k={k} comes from cutting the tree {found}", k=k, found=found)
            warnings.warn(how, UserWarning, stacklevel=2)
        elif self.threshold is None:
            k, choice = self.count_clusters(matrix)
        return Grouping(
            cut(tree, k, self.threshold),
            anchor_rows=np.arange(len(matrix)),
            choice=choice,
            settings={"linkage": self._linkage},
            linkage_matrix=tree,
        )

    def resampling(self, k: int) -> tuple[int, int]:
        return 300 if self._linkage == "pairwise-median" else 1000, k

    def refit(self, sample: Array, result: Segmentation, k: int, seed: int) -> Array:
        return replace(self, k=k, threshold=None).fit(sample).labels

    def illustrate(self, result: Segmentation) -> Illustration | None:
        tree, (rows,), names = result.linkage_matrix, result.fitted.nonzero(), result.row_names
        if tree is None or not len(tree):
            return None
        members = plural(result.row_noun, 2)
        caption = phrase(
            "From the bottom up, the two most alike groups merge until one is left "
            "({linkage} linkage). A long stem is a group that stays apart, and the "
            "colours are the segments'.",
            linkage=self._linkage.capitalize(),
        )
        if len(tree) >= _MOST_LEAVES:
            caption = phrase(
                "{caption} Only the last merges are drawn: a number in brackets counts a "
                "leaf's {rows}.",
                caption=caption,
                rows=members,
            )
        leaves = rows + 1 if names is None else names[rows]
        return Illustration(
            "dendrogram",
            phrase("How the {rows} merge", rows=members),
            caption,
            lambda plot, ax: plot.dendrogram(
                tree, result.labels[rows], row_names=leaves, max_leaves=_MOST_LEAVES, ax=ax
            ),
            height=3.6,
            leads=True,
        )
