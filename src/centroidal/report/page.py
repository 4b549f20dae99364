"""report.html: one page, with nothing to load and no script."""

import math
import os
from functools import partial
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.colors import to_hex

from centroidal.plot.style import color
from centroidal.plot.summaries import DISSOLVED, FULL_SHADE, LOW_TO_HIGH, STABLE
from centroidal.report.figures import draw_figures
from centroidal.report.wording import (
    MOST_NAMED,
    cost_name,
    hints,
    members,
    row_names,
    row_noun,
    shareable_heading,
)
from centroidal.tables.notes import Note
from centroidal.tables.replacing import refuse_overwriting, replacing
from centroidal.workflows.explain.profile import Trait
from centroidal.workflows.explain.stability import measure_stability
from centroidal.workflows.segmentation import Segmentation

# What a reader can take in; clusters.csv has the rest.
_MOST_LISTED, _MOST_PROFILED, _MOST_TRAITS, _MOST_COLUMNS = 50, 15, 60, 200
_METHODS = {
    "kmeans": "k-means",
    "kmedoids": "k-medoids",
    "hierarchical": "hierarchical clustering",
    "dbscan": "DBSCAN",
}


def write_report(segmentation: Segmentation, path: str | os.PathLike[str]) -> None:
    """Write the page that explains the result of `segment` or `rfm`, as one HTML file."""
    refuse_overwriting(segmentation.table.source.path, target := Path(path))
    # A file's name need not be valid Unicode.
    page = render_report(segmentation).encode(errors="replace")
    with replacing(target) as file:
        file.write(page)


def render_report(segmentation: Segmentation) -> str:
    """The page that `write_report` writes, as text."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("centroidal.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    templates.filters.update(color=color, shade=_shade, standing=_standing)
    templates.filters.update(counted=_counted, share=_share, shareable=_shareable)
    stability, names = measure_stability(segmentation), row_names(segmentation)
    label = segmentation.label_column
    scores = stability.scores.round(2).tolist()  # Judged as they are shown.
    return templates.get_template("page.html").render(
        result=segmentation,
        n_rows=len(segmentation.labels),
        row=row_noun(segmentation),
        hints=hints(segmentation),
        method=_METHODS[segmentation.method.name],
        cost=cost_name(segmentation),
        listed=range(min(segmentation.k, _MOST_LISTED)),
        profiled=range(min(segmentation.k, _MOST_PROFILED)),
        traits=_most_telling(segmentation.profile),
        columns=segmentation.columns[:_MOST_COLUMNS],
        stability=stability,
        scores=scores,
        verdicts=[_verdict(score) for score in scores],
        stable=STABLE,
        dissolved=DISSOLVED,
        members=None if label is None else partial(members, segmentation, label),
        heading=partial(shareable_heading, segmentation),
        most_leaves=MOST_NAMED,
        figures=draw_figures(segmentation, names),
    )


def _most_telling(traits: tuple[Trait, ...]) -> list[Trait]:
    """As many as fit, in the table's order."""
    ranked = np.argsort([-np.abs(trait.effects[:_MOST_PROFILED]).max() for trait in traits])
    return [traits[index] for index in sorted(ranked[:_MOST_TRAITS])]


def _verdict(score: float) -> str | None:
    if math.isnan(score):
        return None
    return "stable" if score >= STABLE else "doubtful" if score >= DISSOLVED else "unstable"


def _standing(trait: Trait, cluster: int) -> float:
    """The effect, unless a log has put it on the other side from the mean that is shown."""
    effect = float(trait.effects[cluster])
    return effect if (effect > 0) == (trait.values[cluster] > trait.overall) else 0.0


def _shareable(text: str) -> str:
    return Note(text).shareable


def _shade(effect: float) -> str:
    return to_hex(LOW_TO_HIGH(0.5 + effect / (2 * FULL_SHADE)))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
