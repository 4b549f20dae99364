"""Read one sheet of an Excel workbook: the one asked for, or the first with measurements."""

import csv
import io
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import IO, Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from centroidal.tables.header import find_head
from centroidal.tables.loading import load_cells
from centroidal.tables.notes import excerpt
from centroidal.tables.separators import Record
from centroidal.tables.spelling import is_number, is_text
from centroidal.tables.table import Source, Table, TableError, check_size
from centroidal.tables.workspace import Workspace

_BYTES_A_CELL = 200  # as a value and as text, in Python
_SAMPLE_ROWS = 400
# A cover sheet may hold a few numbers too; a sheet this many times fuller is the data.
_FULLER = 10


def read_workbook(
    file: IO[bytes], space: Workspace, sheet: str | int | None, has_header: bool | None
) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        name = _choose_sheet(book, names) if sheet is None else _find_sheet(names, str(sheet))
        table = _read_sheet(_open_sheet(book, name), space, has_header)
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise TableError(
                "a sheet spans more than the limit of 100 million cells; clear any stray cell far "
                "from the table, or save it as CSV"
            ) from None
        raise TableError(
            f"this is not an Excel workbook, or it is damaged or has a password ({error})"
        ) from None
    if sheet is None and len(names) > 1:
        note = f"sheet {name!r} was read; --sheet picks another of: {', '.join(names)}"
        return replace(table, notes=(note, *table.notes))
    return table


def _find_sheet(names: list[str], request: str) -> str:
    for position, name in enumerate(names * 2):
        by_name = position < len(names)
        known = name.strip().casefold() if by_name else str(position - len(names) + 1)
        if known == request.strip().casefold():
            return name
    raise TableError(
        f"there is no sheet {excerpt(request)}; "
        f"give a position from 1 to {len(names)} or one of: {', '.join(names)}"
    )


def _open_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _choose_sheet(book: CalamineWorkbook, names: list[str]) -> str:
    hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
    visible = [name for name in names if name not in hidden] or names
    if not visible:
        raise TableError("the workbook has no worksheet")
    if len(visible) == 1:
        return visible[0]
    counts = [_count_measurements(_open_sheet(book, name)) for name in visible]
    return next(name for name, n in zip(visible, counts, strict=True) if n * _FULLER >= max(counts))


def _count_measurements(sheet: CalamineSheet) -> int:
    """The numbers in the first rows' numeric columns, less running numbers and years."""
    rows = islice(sheet.iter_rows(), _SAMPLE_ROWS) if sheet.height else ()
    count = 0
    for column in zip(*rows, strict=True):
        cells = [_as_text(cell) for cell in column]
        numbers = [cell for cell in cells if is_number(cell)]
        if len(numbers) > sum(map(is_text, cells)) and len(set(numbers)) > 1:
            whole = [int(cell) for cell in numbers if cell.isdecimal()]
            running = len(whole) == len(numbers) and set(np.diff(whole)) == {1}
            count += 0 if running else len(numbers)
    return count


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    return str(cell).replace("\r\n", "\n").replace("\r", "\n")


def _read_sheet(sheet: CalamineSheet, space: Workspace, has_header: bool | None) -> Table:
    check_size(1, sheet.width, space)
    if (n_bytes := _BYTES_A_CELL * sheet.height * sheet.width) > space.limit:
        raise TableError(
            f"a workbook cannot be read in blocks, and sheet {sheet.name!r} needs about "
            f"{n_bytes / 1e6:,.0f}MB; raise --memory-limit, or save it as CSV"
        )
    first_row = sheet.start[0] if sheet.start else 0
    values: list[list[Any]] = sheet.to_python(preserve_errors=True)
    rows = [Record(list(map(_as_text, row)), i, i + 1) for i, row in enumerate(values)]
    rows = [row for row in rows if any(cell.strip(" \t\x1a") for cell in row.cells)]
    sample = [row for row in rows[:_SAMPLE_ROWS] if row.filled]
    if not sample:
        raise TableError(f"sheet {sheet.name!r} is empty")
    head = find_head(sample, has_header, aligned=False)
    rows = [row for row in rows if not head.n_above or row.start > sample[head.n_above - 1].start]
    left_out = list(head.left_out)
    while len(rows) > 1 and _is_remark(rows[-1], sample[len(sample) // 2]):
        left_out.insert(len(head.left_out), rows.pop())

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row.cells for row in rows)
    loaded = load_cells([text.getvalue()], space, ",", head.width, head.width, 0)
    header = [" ".join(name.split("\n")) for name in head.names or [""] * head.width]
    while len(header) > loaded.used_width and not header[-1].strip():
        header.pop()
    numbers = {
        column: np.array([cell if type(cell) in (int, float) else np.nan for cell in cells], float)
        for column, cells in enumerate(zip(*(values[row.start] for row in rows), strict=True))
    }
    notes = tuple(
        f"row {first_row + row.stop} is not data and was left out: {excerpt(' '.join(row.filled))}"
        for row in left_out
    )
    source = Source("Excel", head.names is not None, sheet=sheet.name)
    return Table(loaded.database, space, tuple(header), loaded.n_rows, source, notes, numbers)


def _is_remark(row: Record, usual: Record) -> bool:
    """A sentence alone in a row, unlike a name whose measurements are all missing."""
    if len(row.filled) != 1 or len(usual.filled) < 2:
        return False
    text = row.filled[0]
    return is_text(text) and (len(text.split()) > 3 or any(mark in text for mark in ":：。"))
