"""What the page and the terminal both call things."""

import numpy as np

from centroidal.plot.style import shortened
from centroidal.runtime.arrays import Array
from centroidal.tables.workspace import first_rows
from centroidal.workflows.prepare.columns import Column
from centroidal.workflows.prepare.privacy import may_be_a_name
from centroidal.workflows.rfm.rfm import CustomerSegmentation
from centroidal.workflows.segmentation import Segmentation

MOST_NAMED = 40  # rows


def cost_name(result: Segmentation) -> str:
    return "SSE" if result.method.metric == "euclidean" else "cost"


def row_noun(result: Segmentation) -> str:
    return "customer" if isinstance(result, CustomerSegmentation) else "row"


def row_names(result: Segmentation) -> Array | None:
    """The names that the page may give the rows of a small table."""
    if result.label_column is None or len(result.labels) > MOST_NAMED:
        return None
    return cells_of(result, result.label_column, np.arange(len(result.labels)))


def cells_of(result: Segmentation, column: int, rows: Array) -> Array:
    return np.array([shortened(cell) for cell in result.table.cells(rows.tolist(), column)], object)


def members(result: Segmentation, column: int, cluster: int) -> list[str]:
    """A cluster's first rows by their cells in `column`, and how many more it has."""
    rows = first_rows(lambda labels: labels == cluster, result.labels, MOST_NAMED)
    n_more = result.sizes[cluster] - len(rows)
    return [*cells_of(result, column, np.array(rows)), *[f"and {n_more:,} more"] * bool(n_more)]


def shareable_heading(result: Segmentation, column: Column) -> str:
    """The first row of a file with no header can pass for one, and would then name a person."""
    is_guessed = result.table.source.format in ("text", "Excel")
    is_text = (column.role, column.reason) == ("skipped", "text")
    if is_guessed and is_text and column not in result.prepared.categories:
        cells = result.table.first_cells(column.position - 1, MOST_NAMED)
        return f"column {column.position}" if may_be_a_name(column.name, cells) else column.name
    return column.name


def hints(result: Segmentation) -> list[str]:
    """Sentences that a reader of the profile needs."""
    source, lines = result.table.source, []
    if isinstance(result, CustomerSegmentation):
        return ["Recency is in days since the last purchase, so lower is better."]
    if any(trait.name == f"with {trait.column}" for trait in result.profile):
        lines.append('"with X" is the share of rows in which X is not zero.')
    if source.format in ("text", "Excel") and not source.has_header:
        lines.append("Columns go by position, since the file has no first row of names.")
    return lines
