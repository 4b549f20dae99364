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
from centroidal.report.wording import hints, members, shareable_heading
from centroidal.runtime.docstrings import documented
from centroidal.runtime.wording import counted
from centroidal.tables.notes import Note
from centroidal.tables.replacing import refuse_overwriting, replacing
from centroidal.workflows.explain.profile import Trait
from centroidal.workflows.explain.stability import measure_stability
from centroidal.workflows.segmentation import Segmentation

# What a reader can take in; clusters.csv has the rest.
_MOST_LISTED, _MOST_PROFILED, _MOST_TRAITS, _MOST_COLUMNS = 50, 15, 60, 200


def write_report(segmentation: Segmentation, path: str | os.PathLike[str]) -> None:
    """Write the page that explains the result of `segment` or `rfm`, as one HTML file.

    Parameters
    ----------
    segmentation : Segmentation
        The result of `segment` or `rfm`.
    path : str or path
        Where to write the page. It is never the table's own file.

    See Also
    --------
    render_report

    Examples
    --------
    >>> from centroidal import report, segment
    >>> report.write_report(segment([[1], [2], [40], [42]], 2), "report.html")
    """
    refuse_overwriting(segmentation.table.source.path, target := Path(path))
    # A file's name need not be valid Unicode.
    page = render_report(segmentation).encode(errors="replace")
    with replacing(target) as file:
        file.write(page)


@documented(write_report)
def render_report(segmentation: Segmentation) -> str:
    """The page that `write_report` writes, as text.

    Parameters
    ----------
    segmentation

    See Also
    --------
    write_report

    Examples
    --------
    >>> from centroidal import report, segment
    >>> "2 segments" in report.render_report(segment([[1], [2], [40], [42]], 2))
    True
    """
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("centroidal.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    templates.filters.update(color=color, shade=_shade, standing=_standing)
    templates.filters.update(counted=counted, share=_share, shareable=_shareable)
    stability, label = measure_stability(segmentation), segmentation.label_column
    scores = stability.scores.round(2).tolist()  # Judged as they are shown.
    return templates.get_template("page.html").render(
        result=segmentation,
        n_rows=len(segmentation.labels),
        row=segmentation.row_noun,
        hints=hints(segmentation),
        cost=segmentation.cost_name,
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
        figures=draw_figures(segmentation),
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


def _share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
