"""What a clustering of a table found, as text for people and as JSON for programs."""

import math
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from centroidal.cli.results import what_was_read
from centroidal.cli.terminal import display_width, grid, printable
from centroidal.partition.choosing.choice import KChoice
from centroidal.plot.style import shortened
from centroidal.report.wording import hints, members
from centroidal.runtime.language import translated
from centroidal.runtime.wording import counted
from centroidal.tables.notes import Note, excerpt
from centroidal.workflows.explain.outcomes import Outcome
from centroidal.workflows.explain.records import blank_for_nan
from centroidal.workflows.folder import MODEL_ROWS, REPORT
from centroidal.workflows.prepare.categories import hidden_level
from centroidal.workflows.prepare.records import Column
from centroidal.workflows.rfm.rfm import CustomerSegmentation
from centroidal.workflows.segmentation import MOST_NAMED, Segmentation

_MOST_TRAITS = 60
# On one screen.
_MOST_NOTES, _MOST_EXPLAINED, _MOST_CLUSTERS, _MOST_OUTCOMES, _MOST_IMPORTANT = 5, 3, 16, 2, 5


def as_text(result: Segmentation, verbose: bool) -> list[str]:
    size, naming = "", _naming_column(result)
    if isinstance(result, CustomerSegmentation):
        n_read, n_customers = result.reconciliation[0].rows, len(result.labels)
        size = f"{counted(n_read, 'transaction row')}, {counted(n_customers, 'customer')}"
    notes, n_shown = list(result.notes), len(result.overview())
    columns = ["", *grid([[str(c.position), c.name, *_role(c)] for c in result.columns], {1, 2, 3})]
    if not verbose:
        if len(notes) > _MOST_NOTES + 1:
            notes[_MOST_NOTES:] = [Note(f"{len(notes) - _MOST_NOTES} more; --verbose shows them")]
        n_shown, columns = min(n_shown, _MOST_CLUSTERS), list(_columns_in_brief(result.columns))
    outcomes = result.outcomes[: None if verbose else _MOST_OUTCOMES]
    headings = ["cluster", f"{result.row_noun}s", "share"]
    headings += [title for own in outcomes for title in (own.name, "95% interval", "of total")]
    clusters = _clusters(result, n_shown, outcomes, naming)
    ranked = [f"{shortened(name)} ({x:.2f})" for name, x in result.importance.items()]
    return [
        *what_was_read(result.table, notes, size),
        *columns,
        "",
        *result.findings,
        f"{counted(result.k, 'segment' if result.is_imposed else 'cluster')} on "
        f"{counted(len(result.feature_names), 'feature')}, "
        f"{result.cost_name} {result.inertia:,.2f}"
        + (f". The largest {n_shown}:" if n_shown < result.k else ":"),
        "",
        *grid([[*headings, ""], *clusters], left={len(headings)}),
        "",
        *[_in_one_line("What differs most:", ranked[:_MOST_IMPORTANT])] * (result.k > 1),
        *(_in_full(result) if verbose else ()),
        *_legend(result),
        *offers(result, naming),
    ]


def what_was_written(folder: Path, written: Mapping[str, str], verbose: bool) -> list[str]:
    if verbose:
        return [printable(f"Wrote in {folder}:"), *grid(list(written.items()), left={0, 1})]
    lines = [printable(f"Wrote in {folder}: {', '.join(written)}.")]
    lines += [f"{MODEL_ROWS} holds {written[MODEL_ROWS]}."] if MODEL_ROWS in written else []
    return [*lines, printable(f"Start with {folder / REPORT}.")]


def _width() -> int:
    return shutil.get_terminal_size((100, 24)).columns


def _in_one_line(title: str, items: Sequence[str]) -> str:
    """As many of the `items` as fit the terminal."""
    first, *rest = _filled(items, _width() - len(title) - len("  and 1,000 more."))
    n_more = sum(map(len, rest))
    return printable(f"{title} {', '.join(first)}{f' and {n_more:,} more' * bool(n_more)}.")


def _columns_in_brief(columns: Sequence[Column]) -> Iterator[str]:
    used = [shortened(c.name) for c in columns if c.role == "feature"]
    yield _in_one_line(f"Used {counted(len(used), 'column')}:", used)
    # Those that the user did not ask to leave out come with their reasons.
    skipped = [column for column in columns if column.role != "feature"]
    unasked = [column for column in skipped if column.reason != "ignored"][:_MOST_EXPLAINED]
    yield from (printable(f"Skipped {shortened(c.name)}: {_role(c)[1]}.") for c in unasked)
    if rest := [shortened(column.name) for column in skipped if column not in unasked]:
        yield _in_one_line("Also left out:" if unasked else "Left out:", rest)


def _in_full(result: Segmentation) -> list[str]:
    n_more, rules = len(result.profile) - _MOST_TRAITS, result.rules[: len(result.overview())]
    lines = [[str(i), f"{r.catches:,}", f"{r.takes_in:,}", r.text] for i, r in enumerate(rules)]
    return [
        "",
        *grid([["cluster", "caught", "wrongly", "rule"], *lines], left={3}),
        "",
        "Means and shares, in the file's units:",
        "",
        *_in_blocks(result.profile_grid()[: _MOST_TRAITS + 1]),
        *[f"clusters.csv has {n_more:,} more lines.", ""] * (n_more > 0),
        *hints(result),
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
    said = " ".join([*result.descriptions, *(rule.text for rule in result.rules)])
    meanings = [
        f"{column} = {level} is {excerpt(text)}"
        for column, texts in result.prepared.withheld_values.items()
        for number, text in enumerate(texts, start=1)
        if column in said and (level := translated(hidden_level(number), result.lang)) in said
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


def _clusters(
    result: Segmentation, n_shown: int, outcomes: Sequence[Outcome], naming: int | None
) -> Iterator[list[str]]:
    """Each cluster's figures, name and description, and below them its rows' names."""
    for cluster, (*figures, text) in enumerate(result.overview()[:n_shown]):
        for own in outcomes:
            value, low, high = (own.show(x[cluster]) for x in (own.values, own.low, own.high))
            share = own.shares_of_total[cluster]
            figures += [value, low and f"{low} to {high}", f"{share:.0%}" * (not math.isnan(share))]
        yield [*figures, text]
        if naming is not None:
            for names in _filled(members(result, naming, cluster), max(_width() - 30, 30)):
                yield [*[""] * len(figures), ", ".join(names)]


def _filled(names: Sequence[str], room: int) -> list[list[str]]:
    lines: list[list[str]] = []
    for name in names:
        if lines and display_width(", ".join([*lines[-1], name])) <= room:
            lines[-1].append(name)
        else:
            lines.append([name])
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
        "shares": result.shares.tolist(),
        "outcomes": [_outcome_json(outcome) for outcome in result.outcomes],
        "importance": result.importance,
        "rules": [
            {"rule": r.text, "catches": r.catches, "takes_in": r.takes_in} for r in result.rules
        ],
        "runners_up": [
            {"k": own.k, "shares": own.shares.tolist(), "descriptions": own.descriptions}
            for own in result.runners_up
        ],
        "lang": result.lang,
        "inertia": result.inertia,
        "cluster_inertia": result.cluster_inertia.tolist(),
        "choice": _choice_json(result.choice) if result.choice else None,
        "withheld": result.withheld,
        "columns": [_column_json(column) for column in result.columns],
    }


def _outcome_json(outcome: Outcome) -> dict[str, object]:
    plain = {key: getattr(outcome, key) for key in ("name", "column", "is_rate", "overall")}
    keys = ("values", "low", "high", "shares_of_total")
    return plain | {key: blank_for_nan(getattr(outcome, key)) for key in keys}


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
    room = _width() - 2 - max(map(display_width, titles))
    per_block = max(1, room // (2 + max(len(cell) for column in columns for cell in column)))
    lines = []
    for start in range(0, len(columns), per_block):
        block = list(zip(titles, *columns[start : start + per_block], strict=True))
        lines += [*grid(block, left={0}), ""]
    return lines
