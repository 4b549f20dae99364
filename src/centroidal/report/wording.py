"""What the page and the terminal both call things."""

import numpy as np

from centroidal.plot.style import shortened
from centroidal.runtime.arrays import Array
from centroidal.workflows.privacy import is_personal
from centroidal.workflows.rfm import CustomerSegmentation
from centroidal.workflows.segmentation import Segmentation

MOST_NAMED = 40  # rows


def cost_name(result: Segmentation) -> str:
    return "SSE" if result.method.metric == "euclidean" else "cost"


def row_noun(result: Segmentation) -> str:
    return "customer" if isinstance(result, CustomerSegmentation) else "row"


def row_names(result: Segmentation) -> Array | None:
    """In a small table, the first text column that tells all rows apart, such as provinces.

    The page is sent on, so never one of identifiers or people, or with digits or an @.
    """
    if len(result.labels) > MOST_NAMED:
        return None
    for column in result.columns:
        if (column.role, column.reason) == ("skipped", "text"):
            cells = result.table.first_cells(column.position - 1, len(result.labels))
            is_private = any(c.isdigit() or c == "@" for cell in cells for c in cell)
            is_private = is_private or is_personal(column.name, cells)
            if len(set(cells)) == len(result.labels) and not is_private:
                return np.array([shortened(cell) for cell in cells])
    return None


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
