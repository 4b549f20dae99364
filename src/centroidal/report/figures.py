"""The page's figures, drawn from a segmentation."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from centroidal import plot
from centroidal.plot.plane import sample_rows
from centroidal.plot.scatter import MOST_POINTS
from centroidal.report.svg import inline, new_figure, page_style
from centroidal.report.wording import MOST_NAMED, cost_name
from centroidal.runtime.arrays import Array
from centroidal.workflows.explain.stability import core_distances
from centroidal.workflows.segmentation import Segmentation


class Scatter(NamedTuple):
    svg: Markup
    n_shown: int
    n_eligible: int
    n_extreme: int  # left out of the figure


class Figures(NamedTuple):
    scatter: Scatter
    choice: Markup | None
    inertia: Markup | None
    dendrogram: Markup | None
    neighbors: Markup | None


def draw_figures(result: Segmentation, names: Array | None) -> Figures:
    with page_style():
        return Figures(
            _scatter(result, names),
            _choice(result),
            _inertia(result),
            _dendrogram(result, names),
            _neighbors(result),
        )


def _scatter(result: Segmentation, names: Array | None) -> Scatter:
    space = result.table.space
    present = space.map(np.logical_not, result.rows.dropped)
    # One extreme row would squeeze all the others into a corner.
    usual = space.map(lambda kept, extreme: kept & ~extreme, present, result.outliers)
    eligible = usual if 2 * usual.sum() > present.sum() else present
    rows = space.where(eligible)
    shown = rows[sample_rows(space.select(result.labels, eligible), MOST_POINTS)]
    points, centers, features = result.matrix[shown], result.prepared_centers, result.rows.features
    if len(features) <= 2:
        points, centers = result.prepared.in_original_units(points), result.centers
        for globe in result.rows.globes:
            for places in (points, centers):
                places[:, globe.east] = globe.unwrapped(places[:, globe.east])

    figure = new_figure(4.6)
    ax = figure.add_subplot()
    if len(features) <= 2:
        for feature, axis in zip(features, "xy", strict=False):
            if feature.log_unit:
                getattr(ax, f"set_{axis}scale")("symlog", linthresh=feature.log_unit)
                getattr(ax, f"{axis}axis").set_major_formatter("{x:,.10g}")
    plot.clusters(
        points,
        result.labels[shown],
        centers,
        feature_names=result.feature_names,
        row_names=None if names is None else names[shown],
        max_points=len(shown),
        ax=ax,
    )
    return Scatter(inline(figure), len(shown), len(rows), int(present.sum()) - len(rows))


def _choice(result: Segmentation) -> Markup | None:
    if result.choice is None or len(result.choice.table) < 2:
        return None
    figure = new_figure(2.6)
    axes = plot.choice(result.choice, k=result.k, axes=figure.subplots(1, 3))
    axes[1].set_title(axes[1].get_title().replace("SSE", cost_name(result)), size="medium")
    return inline(figure)


def _inertia(result: Segmentation) -> Markup | None:
    if result.inertia_history is None:
        return None
    figure = new_figure(2.1)
    plot.inertia(result.inertia_history, ax=figure.add_subplot()).set_ylabel(cost_name(result))
    return inline(figure)


def _dendrogram(result: Segmentation, names: Array | None) -> Markup | None:
    if result.linkage_matrix is None or not len(result.linkage_matrix):
        return None
    rows, figure = np.flatnonzero(result.fitted), new_figure(3.6)
    plot.dendrogram(
        result.linkage_matrix,
        result.labels[rows],
        row_names=rows + 1 if names is None else names[rows],
        max_leaves=MOST_NAMED,
        ax=figure.add_subplot(),
    )
    return inline(figure)


def _neighbors(result: Segmentation) -> Markup | None:
    if result.method.name != "dbscan":
        return None
    distances = result.neighbor_distances
    if distances is None:  # eps was given, so the fit had no need of them.
        points = result.matrix if result.fitted.all() else result.matrix[result.fitted]
        distances = core_distances(points, int(result.settings["min_samples"]), result.method)
    figure, eps = new_figure(2.8), result.model.reach
    plot.neighbor_distances(distances, eps, ax=figure.add_subplot())
    return inline(figure)
