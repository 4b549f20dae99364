"""The cells of a sheet, without the empty space between a table and a far-off cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from python_calamine import CalamineSheet, CellError

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.tables.notes import Note, Quote
from centroidal.tables.table import TableError, check_size
from centroidal.tables.workbook.survey import CellAddress, SheetFacts
from centroidal.tables.workspace import Workspace

_BYTES_A_CELL = 200  # as a value and as text, in Python
_BYTES_A_PLACE = 32  # of the rectangle that calamine allocates
_MOST_EMPTY_PLACES = 5_000_000
_FAR = 100  # empty rows or columns


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything, by their number on the sheet. A blank cell is ""."""

    rows: dict[int, list[Any]]
    columns: list[int]  # where on the sheet each place of a row is
    used: set[int]  # the places at which any row holds something
    notes: list[Note]


def as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    return str(cell).replace("\r\n", "\n").replace("\r", "\n")


def is_filled(cell: Any) -> bool:
    return type(cell) is not str or bool(cell.strip(" \t\x1a"))


def _holds_any(cells: Sequence[Any]) -> bool:
    return cells.count("") < len(cells) and any(map(is_filled, cells))


def is_stored_number(cell: Any) -> bool:
    return type(cell) in (int, float)


def too_far(survey: SheetFacts, space: Workspace) -> CellAddress | None:
    """The cell to blame, if loading the sheet would fill memory with empty rows and columns."""
    rows, columns = survey.of_rows, survey.of_columns
    if not rows:
        return None
    height, width = rows[-1].row - rows[0].row + 1, columns[-1].column - columns[0].column + 1
    used = len(rows) * len(columns)
    if height * width - used <= max(used, min(_MOST_EMPTY_PLACES, space.limit // _BYTES_A_PLACE)):
        return None
    cells, axis = (rows, 0) if height / len(rows) > width / len(columns) else (columns, 1)
    gap = max(range(1, len(cells)), key=lambda i: cells[i][axis] - cells[i - 1][axis])
    return cells[0] if 2 * gap < len(cells) else cells[-1]


def check_fit(name: str, height: int, width: int, space: Workspace) -> None:
    check_size(1, width, space)
    if (n_bytes := _BYTES_A_CELL * height * width) > space.limit:
        raise TableError(
            f"a workbook cannot be read in blocks, and sheet {name!r} needs about "
            f"{n_bytes / 1e6:,.0f}MB; raise {option('memory_limit')}, or save it as CSV"
        )


def read_grid(sheet: CalamineSheet, space: Workspace) -> Grid:
    if sheet.start is None:
        return Grid({}, [], set(), [])
    # These start at the sheet's top, but at its first column in use.
    every_row: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    rows = {number: row for number, row in enumerate(every_row) if _holds_any(row)}
    used = [at for at, column in enumerate(zip(*rows.values(), strict=True)) if _holds_any(column)]
    left, notes = sheet.start[1], []
    for number, at in _strays(rows, used):
        where = CellAddress(number, left + at)
        text = Quote(as_text(rows[number][at]))
        notes.append(
            Note(phrase("cell {cell} is far from the table and was left out: ", cell=where), text)
        )
        rows[number][at] = ""
        if not _holds_any(rows[number]):
            del rows[number]
        if not any(is_filled(row[at]) for row in rows.values()):
            used.remove(at)

    # An empty column keeps its place, so that positions are as the user counts them.
    kept = [
        at
        for before, end in pairwise([-1, *used])
        for at in range(end if end - before > _FAR else before + 1, end + 1)
    ]
    check_fit(sheet.name, len(rows), len(kept), space)
    if len(kept) < sheet.width:
        rows = {number: [row[at] for at in kept] for number, row in rows.items()}
    filled = set(used)
    places = {place for place, at in enumerate(kept) if at in filled}
    return Grid(rows, [left + at for at in kept], places, notes)


def _strays(rows: dict[int, list[Any]], columns: list[int]) -> list[tuple[int, int]]:
    """Cells alone in a row or a column that is far from every other."""
    lines = [[(number, at) for at in columns] for number in _far_off(list(rows))]
    lines += [[(number, at) for number in rows] for at in _far_off(columns)]
    filled = (
        [(number, at) for number, at in line if is_filled(rows[number][at])] for line in lines
    )
    return sorted({cells[0] for cells in filled if len(cells) == 1})


def _far_off(lines: list[int]) -> list[int]:
    apart = [True, *(after - before > _FAR for before, after in pairwise(lines)), True]
    if all(apart):
        return []
    return [line for line, gaps in zip(lines, pairwise(apart), strict=True) if all(gaps)]
