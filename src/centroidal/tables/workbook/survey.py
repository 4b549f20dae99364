"""What calamine does not tell of an .xlsx sheet: where its cells lie, and its formulas.

Calamine allocates the whole rectangle around a sheet's cells, so that must be known beforehand.
The XML is searched, since parsing it in Python would take longer than all the rest.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

_BLOCK_BYTES = 2**20
_TAG = rb"(?:\w+:)?"
_PLACE = rb"""\br=["']([A-Z]{1,3})([0-9]{1,9})["']"""
_FILLED_CELL = re.compile(rb"<%bc\s[^>]*?%b[^>]*(?<!/)>(?!\s*</)" % (_TAG, _PLACE))
_FORMULA_CELL = re.compile(
    rb"<%bc(\s[^>]*?%b[^>]*)>\s*<%bf\b[^>]*>([^<]*)(?:</%bf>)?\s*(?:<%b(v|is)\b[^>]*>([^<]*))?"
    % (_TAG, _PLACE, _TAG, _TAG, _TAG)
)
_ANY_FORMULA = re.compile(rb"f[ >]")
_TEXT_RESULT = re.compile(rb"""\bt=["'](?:str|inlineStr)["']""")


class CellAddress(NamedTuple):
    """A cell's row and column on the sheet, from 0."""

    row: int
    column: int

    def __str__(self) -> str:
        letters, rest = "", self.column + 1
        while rest:
            rest, letter = divmod(rest - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.row + 1}"


@dataclass
class SheetFacts:
    """Empty for the other kinds of workbook."""

    n_cells: int = 0
    # A cell of each row in use and of each column in use, in order.
    of_rows: list[CellAddress] = field(default_factory=list)
    of_columns: list[CellAddress] = field(default_factory=list)
    # The first formula of each row that has one with no saved value.
    unsaved: dict[CellAddress, str] = field(default_factory=dict)


def survey_sheet(file: IO[bytes], name: str) -> SheetFacts:
    file.seek(0)
    if file.read(2) != b"PK" or not is_zipfile(file):
        return SheetFacts()
    with ZipFile(file) as archive:
        parts = {part.lower(): part for part in archive.namelist()}
        if "xl/workbook.xml" not in parts:
            return SheetFacts()
        book, links = (
            ElementTree.fromstring(archive.read(parts[part]))
            for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        sheets = {sheet.get("name"): sheet.attrib for sheet in book.iterfind("{*}sheets/*")}
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        (target,) = (targets[value] for key, value in sheets[name].items() if key.endswith("}id"))
        path = posixpath.normpath(posixpath.join("/xl", target.lower().removeprefix("xl/")))
        stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
        with archive.open(parts[path[1:]]) as xml:
            return _survey(xml, stale)


def _survey(xml: IO[bytes], asks_for_calculation: bool) -> SheetFacts:
    n_cells, has_results = 0, False
    of_rows: dict[bytes, bytes] = {}
    of_columns: dict[bytes, bytes] = {}
    blanks: dict[bytes, tuple[bytes, bytes]] = {}
    zeros: dict[bytes, tuple[bytes, bytes]] = {}
    for block in _whole_rows(xml):
        cells = _FILLED_CELL.findall(block)
        n_cells += len(cells)
        of_columns.update(cells)
        of_rows.update((row, column) for column, row in cells)
        formulas = _FORMULA_CELL.findall(block) if _ANY_FORMULA.search(block) else []
        for attributes, column, row, formula, holder, value in formulas:
            if value == b"0":
                zeros.setdefault(row, (column, formula))
            elif value.strip() or (holder and _TEXT_RESULT.search(attributes)):
                has_results = True
            else:
                blanks.setdefault(row, (column, formula))
    # XlsxWriter saves 0 for every formula, and leaves the calculation to Excel.
    unsaved = zeros | blanks if asks_for_calculation and not has_results else blanks
    return SheetFacts(
        n_cells,
        sorted(_place(row, column) for row, column in of_rows.items()),
        sorted((_place(row, column) for column, row in of_columns.items()), key=lambda p: p.column),
        {_place(row, cell[0]): cell[1].decode(errors="replace") for row, cell in unsaved.items()},
    )


def _whole_rows(xml: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := xml.read(max(_BLOCK_BYTES, len(rest))):
        rows, _, rest = (rest + block).rpartition(b"row>")
        yield rows
    yield rest


def _place(row: bytes, letters: bytes) -> CellAddress:
    column = 0
    for letter in letters:
        column = 26 * column + letter - ord("A") + 1
    return CellAddress(int(row) - 1, column - 1)
