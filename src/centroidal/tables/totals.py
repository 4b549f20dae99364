"""Find the rows that sum up the others, such as a last one labelled "Total"."""

import math
import re
from collections.abc import Container
from dataclasses import replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.notes import excerpt
from centroidal.tables.numbers import read_numbers
from centroidal.tables.spelling import is_missing
from centroidal.tables.table import Table, rows_of
from centroidal.tables.workspace import count, total

_SUM = "(?:grand|overall)?totals?(?:general|geral)?|sum|summe|gesamt|all"
_SUM += "|[合总總共][计計]|[总總]和|[汇匯][总總]|全[国國省市]"
_MEAN = "mean|average|avg|平均[值数數]?|均值"
_LABEL = re.compile(f"(?P<sum>{_SUM})|{_MEAN}", re.IGNORECASE)
# As Excel's Subtotal command and pivot tables write them.
_SUBTOTAL = r"(?i)(?:\btotal|subtotal|[小合] *[计計]|[汇匯][总總])[ :：]*$"
_LAST_ROWS, _MOST_SUBTOTALS = 3, 10_000
_SLACK = 0.001  # of the sum, for totals that were made before the cells were rounded
_ROWS_GLANCED_AT, _COLUMNS_GLANCED_AT = 100, 50
# Cells that a row with no word for a total must sum up: with a blank for its name, and without.
_TERMS_IF_BLANK, _TERMS = 3, 10


def without_totals(table: Table, keep_rows: bool) -> Table:
    """Leave out first and last rows that are labelled as totals or means, and are; subtotals too.

    A last row of sums needs no label. The last ones leave the table, unless `keep_rows`. The
    others become its `summary_rows`.
    """
    if not (labels := _labels(table)) and not _last_row_stands_out(table):
        return table
    numbers = enumerate(read_numbers(table))
    columns = {c: column.values for c, column in numbers if column.n_numbers > column.n_text}
    if not labels:
        if not _last_row_holds_sums(table, columns):
            return table
        note = f"data row {table.n_rows} sums up the other rows and was left out"
        return _without(table, [table.n_rows - 1], [note], keep_rows)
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
    return _without(table, sorted([*found, *subtotals]), notes, keep_rows)


def _without(table: Table, found: list[int], notes: list[str], keep_rows: bool) -> Table:
    n_rows = table.n_rows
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
        slack = max(_rounding(table.cell(row, column)), _SLACK * abs(value))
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


def _last_row_stands_out(table: Table) -> bool:
    """A glance that spares most tables a second reading of all their numbers."""
    if table.n_rows <= _TERMS_IF_BLANK:
        return False
    names = ", ".join(f"c{i}" for i in range(min(len(table.header), _COLUMNS_GLANCED_AT)))
    first, last = (
        table.database.execute(f"SELECT {names} FROM {rows_of('cells', rows)}").fetchall()
        for rows in (
            slice(0, min(table.n_rows - 1, _ROWS_GLANCED_AT)),
            slice(table.n_rows - 1, table.n_rows),
        )
    )
    largest = []
    for cell, above in zip(last[0], zip(*first, strict=True), strict=True):
        if not (cell or "").strip() and all(above):
            return True
        if size := _size(cell):
            largest.append(size > max(map(_size, above)))
    return 0 < len(largest) <= 2 * sum(largest)


def _size(cell: str | None) -> float:
    """Roughly, whatever the decimal mark."""
    try:
        return abs(float(cell or 0))
    except ValueError:
        plain = re.sub(r"[.,\s'](?=[0-9]{3}(?![0-9]))", "", cell or "").replace(",", ".")
        number = re.fullmatch(r"\D{0,3}?([0-9]+\.?[0-9]*)\D{0,3}", plain)
        return float(number[1]) if number else 0.0


def _last_row_holds_sums(table: Table, columns: dict[int, Array]) -> bool:
    """With no label to go by, most of its numbers must be sums, and too many for chance."""
    last, n_cells, n_sums, n_terms = table.n_rows - 1, 0, 0, 0
    for column, values in columns.items():
        value, n = float(values[last]), count(_is_term, values[:last])
        if np.isnan(value) or value == n == 0:
            continue
        n_cells += 1
        with np.errstate(over="ignore", invalid="ignore"):
            gap = abs(value - float(total(np.nansum, values[:last])))
        # The cells may have been rounded after they were added, unless they are counts.
        rounding = _rounding(table.cell(last, column)) if count(_is_fraction, values) else 0
        slack = min(rounding * math.sqrt(n), max(rounding, _SLACK * abs(value)))
        if n > 1 and value != 0 and gap <= slack + 1e-7 * abs(value):
            n_sums, n_terms = n_sums + 1, n_terms + n
    if 2 * n_sums <= n_cells:
        return False
    names = ", ".join(f"c{column}" for column in range(len(table.header)))
    (cells,) = table.database.execute(f"SELECT {names} FROM cells WHERE rowid = {last}").fetchall()
    has_blank = any(is_missing(cell or "") for cell in cells)
    return n_terms >= (_TERMS_IF_BLANK if has_blank else _TERMS)


def _rounding(cell: str) -> float:
    """How far off a total may be, at the digits that it shows."""
    decimals = re.search(r"[.,]([0-9]+)\D*$", cell)
    return 0.5 * 0.1 ** len(decimals[1] if decimals else "")


def _is_fraction(values: Array) -> Array:
    return np.asarray(values > np.floor(values))


def _is_term(values: Array) -> Array:
    return np.asarray(np.abs(values) > 0)
