"""The page's figures, drawn from a segmentation."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from centroidal import plot
from centroidal.plot.plane import plane_of, sample_rows, take
from centroidal.plot.scatter import MOST_POINTS
from centroidal.report.svg import inline, new_figure, page_style
from centroidal.runtime.language import phrase, term
from centroidal.workflows.method import Illustration
from centroidal.workflows.segmentation import Segmentation


class Drawing(NamedTuple):
    """The page sets the axes' titles itself, so that they wrap and can be translated."""

    svg: Markup
    across: str
    up: str


class Scatter(NamedTuple):
    drawing: Drawing
    n_shown: int
    n_eligible: int
    n_extreme: int  # left out of the figure


class Figures(NamedTuple):
    scatter: Scatter
    illustration: Illustration | None  # the method's own
    drawing: Drawing | None


def draw_figures(result: Segmentation) -> Figures:
    with page_style():
        illustration = result.method.illustrate(result)
        return Figures(_scatter(result), illustration, illustration and _drawn(illustration))


def _drawn(illustration: Illustration) -> Drawing:
    figure = new_figure(illustration.height)
    illustration.draw(plot, ax := figure.add_subplot())
    across, up = term(ax.get_xlabel()), term(ax.get_ylabel())
    ax.set(xlabel="", ylabel="")
    return Drawing(inline(figure), across, up)


def _scatter(result: Segmentation) -> Scatter:
    space, names = result.table.space, result.row_names
    present = space.map(np.logical_not, result.rows.dropped)
    # One extreme row would squeeze all the others into a corner.
    usual = space.map(lambda kept, extreme: kept & ~extreme, present, result.outliers)
    eligible = usual if 2 * usual.sum() > present.sum() else present
    rows = space.where(eligible)
    shown = rows[sample_rows(space.select(result.labels, eligible), MOST_POINTS)]
    points, centers = take(result.matrix, shown), result.prepared_centers
    features, titles = result.rows.features, result.feature_names

    figure = new_figure(3.9 if names is None else 5.6)
    ax = figure.add_subplot()
    if len(features) <= 2:
        points, centers = result.rows.in_original_units(points), result.centers
        for globe in result.rows.globes:
            for places in (points, centers):
                places[:, globe.east] = globe.unwrapped(places[:, globe.east])
        for feature, axis in zip(features, "xy", strict=False):
            if feature.log_unit:
                getattr(ax, f"set_{axis}scale")("symlog", linthresh=feature.log_unit)
                getattr(ax, f"{axis}axis").set_major_formatter("{x:,.10g}")
        across, up = [*titles, phrase("Segment")][:2]
    else:
        plane = plane_of(
            points, titles + [phrase("position on the globe")] * len(result.rows.globes)
        )
        points, centers, (across, up) = plane.place(points), plane.place(centers), plane.titles
    row_names = None if names is None else names[shown]
    labels = result.labels[shown]
    plot.clusters(points, labels, centers, row_names=row_names, max_points=len(shown), ax=ax)
    ax.set(xlabel="", ylabel="")
    drawing = Drawing(inline(figure), across, up)
    return Scatter(drawing, len(shown), len(rows), int(present.sum()) - len(rows))
