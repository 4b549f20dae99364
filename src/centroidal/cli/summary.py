"""What a clustering of a table found, as text for people and as JSON for programs."""

import math
import shlex
import shutil
from collections.abc import Iterator, Sequence

from centroidal.cli.results import what_was_read
from centroidal.cli.terminal import display_width, grid, printable
from centroidal.partition.choosing.choice import KChoice
from centroidal.report.wording import hints, members
from centroidal.runtime.wording import counted
from centroidal.tables.notes import excerpt
from centroidal.workflows.prepare.columns import Column
from centroidal.workflows.rfm.rfm import CustomerSegmentation
from centroidal.workflows.segmentation import MOST_NAMED, Segmentation

_MOST_TRAITS = 60


def as_text(result: Segmentation) -> list[str]:
    overview, size, naming = result.overview(), "", _naming_column(result)
    n_more = len(result.profile) - _MOST_TRAITS
    if isinstance(result, CustomerSegmentation):
        n_read, n_customers = result.reconciliation[0].rows, len(result.labels)
        size = f"{counted(n_read, 'transaction row')}, {counted(n_customers, 'customer')}"
    return [
        *what_was_read(result.table, result.notes, size),
        "",
        *grid([[str(c.position), c.name, *_role(c)] for c in result.columns], left={1, 2, 3}),
        "",
        *result.findings,
        f"{counted(result.k, 'segment' if result.is_imposed else 'cluster')} on "
        f"{counted(len(result.feature_names), 'feature')}, "
        f"{result.cost_name} {result.inertia:,.2f}"
        + (f". The largest {len(overview)}:" if len(overview) < result.k else ":"),
        "",
        *grid(
            [["cluster", f"{result.row_noun}s", "share", ""], *_clusters(result, naming)], left={3}
        ),
        "",
        "Means and shares, in the file's units:",
        "",
        *_in_blocks(result.profile_grid()[: _MOST_TRAITS + 1]),
        *[f"clusters.csv has {n_more:,} more lines.", ""] * (n_more > 0),
        *(
            line
            for hint in (*hints(result), *_legend(result), *offers(result, naming))
            for line in (hint, "")
        ),
    ]


def _naming_column(result: Segmentation) -> int | None:
    """In a small table, the one given or else the first text or identifier with no repeats."""
    if (n_rows := len(result.labels)) > MOST_NAMED:
        return None
    if result.label_column is not None:
        return result.label_column
    if isinstance(result, CustomerSegmentation):
        return 0
    columns = [c for reason in ("text", "identifier") for c in result.columns if c.reason == reason]
    n_named = n_rows - len(result.table.summary_rows)
    for column in columns:
        if len(set(result.table.first_cells(column.position - 1, n_rows))) >= n_named:
            return column.position - 1
    return None


def _legend(result: Segmentation) -> Iterator[str]:
    """What the descriptions' withheld values stand for. The terminal is not sent on."""
    said = " ".join(result.descriptions)
    meanings = [
        f"{name} is {excerpt(text)}"
        for column, texts in result.prepared.withheld_values.items()
        for number, text in enumerate(texts, start=1)
        if (name := f"{column} = (value {number})") in said
    ]
    if meanings:
        yield printable(f"Shown only here: {'; '.join(meanings)}.")


def offers(result: Segmentation, naming: int | None = None) -> Iterator[str]:
    """What the files that are sent on lack, and how to add it."""
    fates = {
        "skipped": "Withheld from the report, the profile and the model, as it may name people",
        "feature": "Used, but the files say (value 1) and so on, in case it names people",
    }
    for role, fate in fates.items():
        withheld = (c.name for c in result.columns if c.is_withheld and c.role == role)
        if names := " ".join(map(_as_argument, withheld)):
            yield printable(f"{fate}: {names}. To show it, add --show {names}")
    if naming is not None and result.label_column is None:
        name = _as_argument(result.table.names[naming])
        yield printable(
            f"The report does not name the {result.row_noun}s. To name them, add --label {name}"
        )


def _as_argument(name: str) -> str:
    return name if name.isalnum() else shlex.quote(name)


def _clusters(result: Segmentation, naming: int | None) -> Iterator[list[str]]:
    """Each cluster's figures and name, and below them its description and its rows' names."""
    room = max(shutil.get_terminal_size((100, 24)).columns - 30, 30)
    for cluster, (*figures, _) in enumerate(result.overview()):
        lines = [result.names[cluster]] if result.names else []
        lines.append(result.descriptions[cluster])
        if naming is not None:
            lines += _filled(members(result, naming, cluster), room)
        yield [*figures, lines[0]]
        yield from (["", "", "", line] for line in lines[1:])


def _filled(names: Sequence[str], room: int) -> list[str]:
    lines: list[str] = []
    for name in names:
        if lines and display_width(longer := f"{lines[-1]}, {name}") <= room:
            lines[-1] = longer
        else:
            lines.append(name)
    return lines


def as_json(result: Segmentation) -> dict[str, object]:
    return {
        "rows": result.table.n_rows,
        "encoding": result.table.source.encoding or None,
        "sheet": result.table.source.sheet,
        "k": result.k,
        "sizes": result.sizes.tolist(),
        "method": result.method.name,
        "why_method": result.why_method or None,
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
        "withheld": result.withheld,
        "columns": [_column_json(column) for column in result.columns],
    }


def _choice_json(choice: KChoice) -> dict[str, object]:
    names = choice.table.dtype.names or ()
    rows = [[x if math.isfinite(x) else None for x in row] for row in choice.table.tolist()]
    return {
        "k": choice.k,
        "natural_clusters": choice.k > 1,
        "runner_up": choice.runner_up,
        "coarser": choice.coarser,
        "finer": choice.finer,
        "clarity": choice.clarity,
        "verdict": choice.verdict,
        "table": [dict(zip(names, row, strict=True)) for row in rows],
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
