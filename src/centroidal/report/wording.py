"""What the page and the terminal both call things."""

from centroidal.plot.style import shortened
from centroidal.runtime.language import phrase
from centroidal.tables.workspace import first_rows
from centroidal.workflows.prepare.privacy import may_be_a_name
from centroidal.workflows.prepare.records import Column
from centroidal.workflows.rfm.rfm import CustomerSegmentation
from centroidal.workflows.segmentation import MOST_NAMED, Segmentation


def members(result: Segmentation, column: int, cluster: int) -> list[str]:
    """A cluster's first rows by their cells in `column`, and how many more it has."""
    rows = first_rows(lambda labels: labels == cluster, result.labels, MOST_NAMED)
    n_more = result.sizes[cluster] - len(rows)
    return [
        *map(shortened, result.table.cells(rows, column)),
        *[phrase("and {n:,} more", n=n_more)] * bool(n_more),
    ]


def shareable_heading(result: Segmentation, column: Column) -> str:
    """The first row of a file with no header can pass for one, and would then name a person."""
    is_guessed = result.table.source.format in ("text", "Excel")
    is_text = (column.role, column.reason) == ("skipped", "text")
    is_profiled = any(column.name in rows.columns for rows in result.prepared.unused)
    if is_guessed and is_text and not is_profiled:
        cells = result.table.first_cells(column.position - 1, MOST_NAMED)
        if may_be_a_name(column.name, cells):
            return phrase("column {n}", n=column.position)
    return column.name


def hints(result: Segmentation) -> list[str]:
    """Sentences that a reader of the profile needs."""
    source, lines = result.table.source, []
    if isinstance(result, CustomerSegmentation):
        return [phrase("Recency is in days since the last purchase, so lower is better.")]
    if any(trait.name == f"with {trait.column}" for trait in result.profile):
        lines.append(phrase('"with X" is the share of rows in which X is not zero.'))
    if source.format in ("text", "Excel") and not source.has_header:
        lines.append(phrase("Columns go by position, since the file has no first row of names."))
    return lines
