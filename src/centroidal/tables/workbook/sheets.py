"""Read one sheet of an Excel workbook: the one asked for, or the first with measurements."""

import csv
import io
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import IO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.tables.loading import load_cells
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.separators import Record
from centroidal.tables.spelling import is_number, is_text
from centroidal.tables.table import Origin, Table, TableError
from centroidal.tables.workbook.grid import (
    Grid,
    as_text,
    check_fit,
    is_stored_number,
    read_grid,
    too_far,
)
from centroidal.tables.workbook.merges import MergedCells
from centroidal.tables.workbook.survey import CellAddress, SheetFacts, survey_sheet
from centroidal.tables.workspace import Workspace

_SAMPLE_ROWS = 400
# A cover sheet may hold a few numbers too; a sheet this many times fuller is the data.
_FULLER = 10
_DAMAGE = (BadZipFile, EOFError, KeyError, ParseError, zlib.error)
_RANGE_OF_ROWS = re.compile(r"[A-Z]\$?(\d+):\$?[A-Z]+\$?(?!\1\b)\d")


def read_workbook(
    file: IO[bytes],
    space: Workspace,
    sheet: str | int | None,
    has_header: bool | None,
    every_row: bool,
) -> Table:
    survey = cache(partial(_survey, file))
    try:
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            name = _choose_sheet(book, names, survey, space)
        else:
            name = _find_sheet(names, str(sheet))
        table = _read_sheet(book, name, survey(name), space, has_header, every_row)
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise TableError(
                "a sheet spans more than the limit of 100 million cells; save it as CSV"
            ) from None
        raise _damaged(error) from None
    if sheet is None and len(names) > 1:
        # A sheet may be named after a person.
        others = [part for other in names for part in (", ", Quote(other))][1:]
        note = Note(
            phrase(
                "sheet {name!r} was read; {option} picks another of: ",
                name=name,
                option=option("sheet"),
            ),
            *others,
        )
        return replace(table, notes=(note, *table.notes))
    return table


def _damaged(error: Exception) -> TableError:
    return TableError(
        f"this is not an Excel workbook, or it is damaged or has a password ({error})"
    )


def _survey(file: IO[bytes], name: str) -> SheetFacts:
    try:
        return survey_sheet(file, name)
    except _DAMAGE as error:
        raise _damaged(error) from None


def _find_sheet(names: list[str], request: str) -> str:
    known = [name.strip().casefold() for name in names] + [str(n + 1) for n in range(len(names))]
    if (wanted := request.strip().casefold()) in known:
        return names[known.index(wanted) % len(names)]
    raise TableError(
        f"there is no sheet {excerpt(request)}; "
        f"give a position from 1 to {len(names)} or one of: {', '.join(names)}"
    )


def _choose_sheet(
    book: CalamineWorkbook, names: list[str], survey: Callable[[str], SheetFacts], space: Workspace
) -> str:
    hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
    visible = [name for name in names if name not in hidden] or names
    if not visible:
        raise TableError("the workbook has no worksheet")
    if len(visible) == 1:
        return visible[0]

    def count(name: str) -> int:
        found = survey(name)
        if too_far(found, space):  # It cannot be loaded, and has at most this many.
            return min(found.n_cells, _SAMPLE_ROWS * len(found.of_columns))
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return _count_measurements(sheet) + min(len(found.unsaved), _SAMPLE_ROWS)

    counts = list(map(count, visible))
    return next(name for name, n in zip(visible, counts, strict=True) if n * _FULLER >= max(counts))


def _count_measurements(sheet: CalamineSheet) -> int:
    """The numbers in the first rows' numeric columns, less running numbers and years."""
    rows = (row for row in sheet.iter_rows() if row.count("") < len(row)) if sheet.height else ()
    count = 0
    for column in zip(*islice(rows, _SAMPLE_ROWS), strict=True):
        cells = [as_text(cell) for cell in column if cell != ""]
        numbers = [cell for cell in cells if is_number(cell)]
        if len(numbers) > sum(map(is_text, cells)) and len(set(numbers)) > 1:
            whole = [int(cell) for cell in numbers if cell.isdecimal()]
            running = len(whole) == len(numbers) and set(np.diff(whole)) == {1}
            count += 0 if running else len(numbers)
    return count


def _load(
    book: CalamineWorkbook, name: str, survey: SheetFacts, space: Workspace
) -> tuple[Grid, MergedCells]:
    if cell := too_far(survey, space):
        raise TableError(
            f"cell {cell} of sheet {name!r} is far from the table; delete it and save again"
        )
    check_fit(name, len(survey.of_rows), len(survey.of_columns), space)
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, ranges = book.get_sheet_by_name(name, load_merged_cells=False), []
    grid = read_grid(sheet, space)
    if grid.rows and not survey.n_cells:
        grid.notes.extend(_empty_results(sheet))
    return grid, MergedCells(grid, ranges)


def _empty_results(sheet: CalamineSheet) -> list[Note]:
    """In .xls, a formula that was never calculated looks like one that gives empty text."""
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
        if "" in row and sheet.start:
            cell = CellAddress(number, sheet.start[1] + row.index(""))
            doubt = phrase(
                "cell {cell} seems to be a formula with no saved value; if it should have "
                "one, open the workbook in Excel and save it again",
                cell=cell,
            )
            return [Note(doubt)]
    return []


def _read_sheet(
    book: CalamineWorkbook,
    name: str,
    survey: SheetFacts,
    space: Workspace,
    has_header: bool | None,
    every_row: bool,
) -> Table:
    grid, merges = _load(book, name, survey, space)
    summaries, formula_notes = _uncalculated_rows(name, survey, grid)
    rows = [
        Record(list(map(as_text, row)), number, number + 1)
        for number, row in grid.rows.items()
        if number not in summaries
    ]
    sample = [row for row in rows[:_SAMPLE_ROWS] if row.filled]
    if not sample:
        raise TableError(f"sheet {name!r} is empty")
    head = merges.find_head(sample, has_header)
    head = head.keeping_doubtful_row() if every_row else head
    rows = [row for row in rows if not head.n_above or row.start > sample[head.n_above - 1].start]
    left_out = [*head.left_out, *filter(merges.is_banner, rows)]
    banners = {row.start for row in left_out}
    rows = [row for row in rows if row.start not in banners]
    for row in rows:
        merges.fill_across(row)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row.cells for row in rows)
    source = Origin("Excel", head.names is not None, sheet=name)
    table = load_cells([text.getvalue()], space, source, head, head.width)
    numbers = {
        column: np.array([cell if is_stored_number(cell) else np.nan for cell in cells], float)
        for column, cells in enumerate(zip(*(grid.rows[row.start] for row in rows), strict=True))
    }
    notes = [
        Note(
            phrase("row {n} is not data and was left out: ", n=row.stop),
            Quote(" ".join(row.filled)),
        )
        for row in sorted(left_out, key=lambda row: row.start)
    ]
    return replace(
        table,
        header=tuple(typed.replace("\n", " ") for typed in table.header),
        notes=(*notes, *formula_notes, *grid.notes),
        stored_numbers=numbers,
        merged_copies=merges.copies(rows),
    )


def _uncalculated_rows(name: str, survey: SheetFacts, grid: Grid) -> tuple[set[int], list[Note]]:
    """Refuse a formula with no saved value, unless it sums up rows from below their last number."""
    unsaved = {cell.row for cell in survey.unsaved}

    def has_numbers(number: int) -> bool:
        # XlsxWriter's zeros stand for no value.
        return any(is_stored_number(c) and (c or number not in unsaved) for c in grid.rows[number])

    last = next(filter(has_numbers, reversed(grid.rows)), None) if unsaved else None
    notes = []
    for cell, formula in sorted(survey.unsaved.items()):
        problem = phrase("cell {cell} has a formula with no saved value", cell=cell)
        if last is None or cell.row <= last or not _RANGE_OF_ROWS.search(formula):
            raise TableError(
                f"in sheet {name!r}, {problem}; open the workbook in Excel and save it again"
            )
        notes.append(Note(phrase("{problem}, and its row of totals was left out", problem=problem)))
    return unsaved, notes
