"""What a clustering of a table found, as text for people and as JSON for programs."""

import math
import shutil
from collections.abc import Sequence

from centroidal.cli.terminal import counted, display_width, grid, printable
from centroidal.partition.choosing.choice import KChoice
from centroidal.tables.table import Table
from centroidal.workflows.prepare import Column
from centroidal.workflows.segmentation import Segmentation


def what_was_read(table: Table, notes: Sequence[str]) -> list[str]:
    source = table.source
    size = f"{counted(table.n_rows, 'row')}, {counted(len(table.header), 'column')}"
    return [
        printable(f"Read {source.name}: {size} ({source.description})."),
        *(printable(f"Note: {note}") for note in notes),
    ]


def as_text(result: Segmentation) -> list[str]:
    overview = result.overview()
    return [
        *what_was_read(result.table, result.notes),
        "",
        *grid([[str(c.position), c.name, *_role(c)] for c in result.columns], left={1, 2, 3}),
        "",
        *result.findings,
        f"{counted(result.k, 'segment' if result.is_imposed else 'cluster')} on "
        f"{counted(len(result.feature_names), 'feature')}, inertia {result.inertia:,.2f}"
        + (f". The largest {len(overview)}:" if len(overview) < result.k else ":"),
        "",
        *grid([["cluster", "rows", "share", ""], *overview], left={3}),
        "",
        "Means and shares, in the file's units:",
        "",
        *_in_blocks(result.profile_grid()),
    ]


def as_json(result: Segmentation) -> dict[str, object]:
    return {
        "rows": result.table.n_rows,
        "sheet": result.table.source.sheet,
        "k": result.k,
        "sizes": result.sizes.tolist(),
        "method": result.method.name,
        "metric": result.method.metric,
        **result.settings,
        "left_out": sum(result.left_out.values()),
        "outliers": int(result.outliers.sum()),
        "features": result.feature_names,
        "centers": result.centers.tolist(),
        "descriptions": result.descriptions,
        **({"names": result.names} if result.names else {}),
        "inertia": result.inertia,
        "cluster_inertia": result.cluster_inertia.tolist(),
        "choice": _choice_json(result.choice) if result.choice else None,
        "columns": [_column_json(column) for column in result.columns],
    }


def _choice_json(choice: KChoice) -> dict[str, object]:
    names = choice.table.dtype.names or ()
    return {
        "k": choice.k,
        "natural_clusters": choice.k > 1,
        "runner_up": choice.runner_up,
        "clarity": choice.clarity,
        "verdict": choice.verdict,
        "table": [
            {
                name: value if math.isfinite(value) else None
                for name, value in zip(names, row, strict=True)
            }
            for row in choice.table.tolist()
        ],
    }


def _column_json(column: Column) -> dict[str, object]:
    keys = ["name", "role", "reason", "detail"]
    keys += ["missing", "mean", "median"] if column.role == "feature" else []
    return {key: getattr(column, key) for key in keys}


def _role(column: Column) -> tuple[str, str]:
    if column.role == "feature":
        return "used", column.detail
    return "skipped", f"{column.reason} ({column.detail})" if column.detail else column.reason


def _in_blocks(rows: list[list[str]]) -> list[str]:
    """A grid with titles on the left, continued below where the terminal is too narrow."""
    titles, *columns = zip(*rows, strict=True)
    room = shutil.get_terminal_size((100, 24)).columns - 2 - max(map(display_width, titles))
    per_block = max(1, room // (2 + max(len(cell) for column in columns for cell in column)))
    lines = []
    for start in range(0, len(columns), per_block):
        block = list(zip(titles, *columns[start : start + per_block], strict=True))
        lines += [*grid(block, left={0}), ""]
    return lines
