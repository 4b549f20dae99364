"""report.html: one page, with nothing to load and no script."""

import os
import re
from functools import partial
from pathlib import Path

from centroidal.partition.choosing.choice import how_clear
from centroidal.plot.summaries import DISSOLVED, STABLE
from centroidal.report.figures import draw_figures
from centroidal.report.markup import templates
from centroidal.report.profile_table import profile_table
from centroidal.report.summary import leading_columns, leading_outcome, verdict
from centroidal.report.wording import hints, members, shareable_heading
from centroidal.runtime.docstrings import documented
from centroidal.tables.replacing import refuse_overwriting, replacing
from centroidal.workflows.segmentation import Segmentation

# What a reader can take in; clusters.csv has the rest.
_MOST_LISTED, _MOST_PROFILED, _MOST_COLUMNS = 50, 20, 200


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
    stability, label = segmentation.stability, segmentation.label_column
    scores = stability.scores.round(2).tolist()  # Judged as they are shown.
    listed = range(min(segmentation.k, _MOST_LISTED))
    template = templates(segmentation.lang).get_template("page.html")
    page = template.render(
        result=segmentation,
        n_rows=len(segmentation.labels),
        shares=segmentation.shares,
        row=segmentation.row_noun,
        hints=hints(segmentation),
        listed=listed,
        lead=leading_outcome(segmentation.outcomes),
        leading_columns=leading_columns(segmentation),
        profile=profile_table(segmentation, _MOST_PROFILED, _MOST_COLUMNS),
        columns=segmentation.columns[:_MOST_COLUMNS],
        stability=stability,
        scores=scores,
        verdicts=[verdict(score) for score in scores],
        stable=STABLE,
        dissolved=DISSOLVED,
        how_clear=how_clear,
        members=None if label is None else partial(members, segmentation, label),
        heading=partial(shareable_heading, segmentation),
        figures=draw_figures(segmentation),
    )
    # The templates start a line for each sentence, but Chinese has no space between them.
    return re.sub(r"(?<=[。：])(</strong>)?\n\s*", r"\1", page)
