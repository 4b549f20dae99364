"""What a clustering of a table found, as text for people and as JSON for programs."""

import math
import shutil
from pathlib import Path

from centroidal.cli.terminal import counted, display_width, grid, printable
from centroidal.partition.choosing.choice import KChoice
from centroidal.tables.table import Table
from centroidal.workflows.prepare import Feature, Prepared, Skipped
from centroidal.workflows.segment import Segments

_SEPARATORS = {
    ",": "commas",
    ";": "semicolons",
    "\t": "tabs",
    "tabs": "runs of tabs",
    "whitespace": "spaces or tabs",
    "aligned": "runs of spaces",
}


def as_text(
    file: Path, table: Table, prepared: Prepared, segments: Segments, notes: list[str]
) -> list[str]:
    source = table.source
    size = f"{counted(table.n_rows, 'row')}, {counted(len(table.header), 'column')}"
    form = [
        source.encoding.replace("_", "-"),
        "with a header" if source.has_header else "no header",
    ]
    if len(table.header) > 1:
        form.insert(1, f"separated by {_SEPARATORS.get(source.separator, repr(source.separator))}")
    columns = [[str(c.position), c.name, *_role(c)] for c in prepared.columns]
    return [
        printable(f"Read {file}: {size} ({', '.join(form)})."),
        *(printable(f"Note: {note}") for note in notes),
        "",
        *grid(columns, left={1, 2, 3}),
        "",
        *_method(segments),
        *([segments.choice.verdict] if segments.choice else []),
        f"{counted(len(segments.sizes), 'segment' if _is_imposed(segments) else 'cluster')} on "
        f"{counted(len(prepared.features), 'standardised column')}, "
        f"inertia {segments.inertia:,.2f}. Centres in the file's units:",
        "",
        *_clusters(prepared.features, segments),
    ]


def as_json(
    table: Table, prepared: Prepared, segments: Segments, notes: list[str], labels: Path
) -> dict[str, object]:
    return {
        "rows": table.n_rows,
        "k": len(segments.sizes),
        "sizes": segments.sizes.tolist(),
        "method": segments.method.name,
        "metric": segments.method.metric,
        **segments.settings,
        "left_out": segments.n_left_out,
        "features": [feature.name for feature in prepared.features],
        "centers": segments.centers.tolist(),
        "inertia": segments.inertia,
        "cluster_inertia": segments.cluster_inertia.tolist(),
        "choice": _choice_json(segments.choice) if segments.choice else None,
        "columns": [_column_json(column) for column in prepared.columns],
        "notes": notes,
        "labels_file": str(labels),
    }


def _method(segments: Segments) -> list[str]:
    method, lines = segments.method, []
    if (method.name, method.metric) != ("kmeans", "euclidean"):
        settings = [
            f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in segments.settings.items()
        ]
        lines.append(f"Method: {', '.join([method.name, f'{method.metric} distance', *settings])}.")
    if segments.n_left_out:
        lines.append(
            f"{counted(segments.n_left_out, 'row')} in no cluster ({segments.why_left_out})."
        )
    return lines


def _is_imposed(segments: Segments) -> bool:
    return segments.choice is not None and segments.choice.k < len(segments.sizes)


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


def _column_json(column: Feature | Skipped) -> dict[str, object]:
    if isinstance(column, Skipped):
        return {"name": column.name, "role": "skipped", "reason": column.why.reason}
    return {
        "name": column.name,
        "role": "feature",
        "reason": "numeric",
        "missing": len(column.missing_rows),
        "mean": column.mean,
        "median": column.median,
    }


def _role(column: Feature | Skipped) -> tuple[str, str]:
    if isinstance(column, Skipped):
        why = column.why
        return "skipped", f"{why.reason} ({why.detail})" if why.detail else why.reason
    if not len(column.missing_rows):
        return "used", ""
    cells = counted(len(column.missing_rows), "missing cell")
    return "used", f"{cells} filled with the median, {column.median:.10g}"


def _clusters(features: list[Feature], segments: Segments) -> list[str]:
    """A column for each cluster, continued below where the terminal is too narrow."""
    titles = ["cluster", "rows", "share", *(feature.name for feature in features)]
    columns = [
        [str(number), f"{size:,}", f"{size / len(segments.labels):.1%}"]
        + [_rounded(value, feature) for value, feature in zip(center, features, strict=True)]
        for number, (size, center) in enumerate(zip(segments.sizes, segments.centers, strict=True))
    ]
    room = shutil.get_terminal_size((100, 24)).columns - 2 - max(map(display_width, titles))
    per_block = max(1, room // (2 + max(len(cell) for column in columns for cell in column)))
    lines = []
    for start in range(0, len(columns), per_block):
        block = list(zip(titles, *columns[start : start + per_block], strict=True))
        lines += [*grid(block, left={0}), ""]
    return lines


def _rounded(value: float, feature: Feature) -> str:
    """`value` to about a hundredth of its column's spread, which is what tells centres apart."""
    decimals = 2 - math.floor(math.log10(feature.scale)) if feature.scale else 0
    if decimals > 9 or abs(value) >= 1e15:
        return f"{value:.10g}"
    return f"{value:z,.{max(decimals, 0)}f}"
