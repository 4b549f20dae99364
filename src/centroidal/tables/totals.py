"""Find the rows that sum up the others, such as a last one labelled "Total"."""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.numbers import read_numbers
from centroidal.tables.table import Table, excerpt
from centroidal.tables.workspace import count, total

_SUM = "(?:grand|overall)?totals?(?:general|geral)?|sum|summe|gesamt|all"
_SUM += "|[合总總共][计計]|[总總]和|[汇匯][总總]|全[国國省市]"
_MEAN = "mean|average|avg|平均[值数數]?|均值"
_LABEL = re.compile(f"(?P<sum>{_SUM})|{_MEAN}", re.IGNORECASE)
# As Excel's Subtotal command and pivot tables write them.
_SUBTOTAL = r"(?i)(?:\btotal|subtotal|[小合] *[计計]|[汇匯][总總])[ :：]*$"
_LAST_ROWS, _MOST_SUBTOTALS = 3, 10_000
_SLACK = 0.001  # of the sum, for totals that were made before the cells were rounded


def without_totals(table: Table, keep_rows: bool) -> Table:
    """Leave out first and last rows that are labelled as totals or means, and are; subtotals too.

    The last ones leave the table, unless `keep_rows`. The others become its `summary_rows`.
    """
    if not (labels := _labels(table)):
        return table
    numbers = enumerate(read_numbers(table))
    columns = {c: column.values for c, column in numbers if column.n_numbers > column.n_text}
    candidates = [row for row in _subtotals(table, columns) if row not in labels]
    for subtotals in (candidates, []) if candidates else ([],):
        apart = [*labels, *subtotals]
        if found := [row for row in labels if _sums_up(table, row, labels[row], columns, apart)]:
            break
    notes = [
        f"data row {row + 1}, {excerpt(label)}, sums up the other rows and was left out"
        if row in found
        else f"data row {row + 1}, {excerpt(label)}, does not add up, so it counts as a row"
        for row, label in sorted(labels.items())
    ]
    if subtotals:
        more = f" (and {len(subtotals) - 1:,} more)" if len(subtotals) > 1 else ""
        notes.append(f"data row {subtotals[0] + 1}{more} is a subtotal and was left out")
    found, n_rows = sorted([*found, *subtotals]), table.n_rows
    while found and found[-1] == n_rows - 1 and not keep_rows:
        n_rows = found.pop()
    if n_rows < table.n_rows:
        held_in = "cells" if table.source.format in ("text", "Excel") else "typed"
        table.database.execute(f"DELETE FROM {held_in} WHERE rowid >= {n_rows}")
    return replace(
        table,
        n_rows=n_rows,
        notes=(*table.notes, *notes),
        stored_numbers={c: values[:n_rows] for c, values in table.stored_numbers.items()},
        summary_rows=tuple(found),
    )


def _labels(table: Table) -> dict[int, str]:
    labels: dict[int, str] = {}
    for row in range(table.n_rows - 1, max(table.n_rows - 1 - _LAST_ROWS, 1), -1):
        if not (label := _label(table, row)):
            break
        labels[row] = label
    if table.n_rows > 2 and (label := _label(table, 0)):
        labels[0] = label
    return labels


def _label(table: Table, row: int) -> str | None:
    """A word for a summary in `row`, unless its column uses that as a category."""
    names = [f"c{column}" for column in range(len(table.header))]
    query = f"SELECT {', '.join(names)} FROM cells WHERE rowid = {row}"
    for name, cell in zip(names, table.database.execute(query).fetchall()[0], strict=True):
        if cell and _match(cell):
            query = f"SELECT count(*) FROM cells WHERE {name} = ?"
            if table.database.execute(query, [cell]).fetchall() == [(1,)]:
                return str(cell).strip()
    return None


def _match(cell: str) -> re.Match[str] | None:
    return _LABEL.fullmatch(re.sub(r"[\s:：*]", "", cell))


def _subtotals(table: Table, numeric: Container[int]) -> list[int]:
    """Rows named like subtotals. They are such if the total only adds up without them."""
    texts = [column for column in range(len(table.header)) if column not in numeric] or [0]
    named = " OR ".join(f"regexp_matches(c{column}, $1)" for column in texts)
    query = f"SELECT rowid FROM cells WHERE {named} ORDER BY rowid LIMIT {_MOST_SUBTOTALS}"
    return [row for (row,) in table.database.execute(query, [_SUBTOTAL]).fetchall()]


def _sums_up(
    table: Table, row: int, label: str, columns: dict[int, Array], apart: list[int]
) -> bool:
    """One sum is proof, since a total row may hold ratios too. Means may agree by chance."""
    n_sums = n_means = n_cells = 0
    for column, values in columns.items():
        if np.isnan(value := float(values[row])):
            continue
        # A total is often rounded, to the digits that it shows.
        decimals = re.search(r"[.,]([0-9]+)\D*$", table.cell(row, column))
        slack = max(0.5 * 0.1 ** len(decimals[1] if decimals else ""), _SLACK * abs(value))
        with np.errstate(over="ignore", invalid="ignore"):
            others = float(total(np.nansum, values) - np.nansum(values[apart]))
        n_present, n_terms = (
            count(test, values) - count(test, values[apart]) for test in (np.isfinite, _is_term)
        )
        n_sums += n_terms > 1 and value != 0 and abs(value - others) <= slack
        n_means += abs(value - others / max(n_present, 1)) <= slack
        n_cells += 1
    match = _match(label)
    return bool(match and match["sum"] and n_sums) or 0 < n_cells < 2 * n_means


def _is_term(values: Array) -> Array:
    return np.asarray(np.abs(values) > 0)
