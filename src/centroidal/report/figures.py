"""The page's figures, drawn from a segmentation."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from centroidal import plot
from centroidal.plot.plane import sample_rows
from centroidal.plot.scatter import MOST_POINTS
from centroidal.report.svg import inline, new_figure, page_style
from centroidal.workflows.method import Illustration
from centroidal.workflows.segmentation import Segmentation


class Scatter(NamedTuple):
    svg: Markup
    n_shown: int
    n_eligible: int
    n_extreme: int  # left out of the figure


class Figures(NamedTuple):
    scatter: Scatter
    choice: Markup | None
    illustration: Illustration | None  # the method's own
    drawing: Markup | None


def draw_figures(result: Segmentation) -> Figures:
    with page_style():
        illustration, drawing = result.method.illustrate(result), None
        if illustration:
            figure = new_figure(illustration.height)
            illustration.draw(plot, figure.add_subplot())
            drawing = inline(figure)
        return Figures(_scatter(result), _choice(result), illustration, drawing)


def _scatter(result: Segmentation) -> Scatter:
    space, names = result.table.space, result.row_names
    present = space.map(np.logical_not, result.rows.dropped)
    # One extreme row would squeeze all the others into a corner.
    usual = space.map(lambda kept, extreme: kept & ~extreme, present, result.outliers)
    eligible = usual if 2 * usual.sum() > present.sum() else present
    rows = space.where(eligible)
    shown = rows[sample_rows(space.select(result.labels, eligible), MOST_POINTS)]
    points, centers, features = result.matrix[shown], result.prepared_centers, result.rows.features
    if len(features) <= 2:
        points, centers = result.rows.in_original_units(points), result.centers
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
    axes[1].set_title(axes[1].get_title().replace("SSE", result.cost_name), size="medium")
    return inline(figure)
