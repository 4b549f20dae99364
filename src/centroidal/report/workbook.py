"""segments.xlsx: the summary, the profile and the rules, formatted to be read."""

import datetime
import io
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.formatting.rule import ColorScaleRule, DataBarRule
from openpyxl.styles import Alignment, Font, NamedStyle, PatternFill
from openpyxl.utils import absolute_coordinate, get_column_letter, quote_sheetname
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.writer.excel import ExcelWriter

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase, translated
from centroidal.tables.replacing import refuse_overwriting, replacing
from centroidal.workflows.explain.outcomes import Outcome
from centroidal.workflows.explain.profile import Trait
from centroidal.workflows.explain.rules import MOST_RULES
from centroidal.workflows.folder import WORKBOOK_MARK
from centroidal.workflows.segmentation import Segmentation

_NAMES = "segment_names"  # on each sheet, the cells that hold them
_MOST_CELLS = 8000  # of a sheet's figures; clusters.csv has them all
_COUNT, _SHARE, _WHOLE_SHARE = "#,##0", "0.0%", "0%"
_NARROW, _NAME, _WIDE = 13, 22, 70  # characters
_NOTABLE = 0.2  # standard deviations, for a line to be shaded
_LINE = 15  # points
_NO_DATE = datetime.datetime(2000, 1, 1)  # The same result gives the same bytes.


class _Figure(NamedTuple):
    value: float
    format: str


def _put_text(cell: Any, text: str) -> None:
    cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", text).encode(errors="replace").decode() or None
    if cell.value:  # openpyxl takes "=..." for a formula, and Excel would once it is edited.
        cell.data_type, cell.quotePrefix = "s", text.startswith(("=", "+", "-", "@"))


class _Sheet:
    def __init__(self, book: Workbook, title: str, lang: str, widths: Sequence[int]) -> None:
        self.cells: Any = book.create_sheet(translated(title, lang))
        self.cells.sheet_view.showGridLines, self.cells.page_setup.orientation = False, "landscape"
        self.cells.sheet_properties.pageSetUpPr.fitToPage = True
        self.cells.page_setup.fitToHeight = 0
        for column, width in enumerate(widths, start=1):
            self.cells.column_dimensions[get_column_letter(column)].width = width
        self._lang, self._widths, self.n_rows = lang, widths, 0

    def add(self, *values: str | _Figure, style: str = "Words") -> None:
        self.n_rows, n_lines = self.n_rows + 1, 1
        for column, value in enumerate(values):
            cell = self.cells.cell(self.n_rows, column + 1)
            if isinstance(value, str):
                cell.style = style
                _put_text(cell, text := translated(value, self._lang))
                # A wrapped row does not grow by itself. Chinese takes about its bytes in width.
                n_lines = max(
                    n_lines,
                    math.ceil(1.1 * len(text.encode(errors="replace")) / self._widths[column]),
                )
            else:
                cell.style = "Heading" if style == "Heading" else "Figure"
                cell.number_format = value.format
                cell.value = float(value.value) if math.isfinite(value.value) else None
        if n_lines > 1:
            self.cells.row_dimensions[self.n_rows].height = _LINE * n_lines

    def say(self, text: str, style: str = "Remark") -> None:
        """A line across the sheet."""
        self.n_rows += 1
        (cell := self.cells.cell(self.n_rows, 1)).style = style
        _put_text(cell, translated(text, self._lang))

    def mark_names(self, first: str, last: str) -> None:
        place = f"{quote_sheetname(self.cells.title)}!{absolute_coordinate(f'{first}:{last}')}"
        self.cells.defined_names.add(DefinedName(_NAMES, attr_text=place))


def _format_of(figures: Trait | Outcome) -> str:
    """With the decimals that the page shows."""
    shown = figures.show(figures.overall)
    decimals = "0" * len(shown.removesuffix("%").partition(".")[2])
    number = f"#,##0.{decimals}".rstrip(".")
    return "General" if "e" in shown else number + "%" * shown.endswith("%")


def _names_of(result: Segmentation) -> Sequence[str]:
    return (result.names or [""] * result.k)[:MOST_RULES]


def _of_several(result: Segmentation, values: Array) -> Array:
    """The figures of a segment of one row would be that row."""
    return np.where(result.sizes > 1, values, np.nan)


def _summary(book: Workbook, result: Segmentation) -> None:
    names, outcomes, shares = _names_of(result), result.outcomes, result.shares
    widths = [10, _NAME, _NARROW, _NARROW, *[_NARROW] * 4 * len(outcomes), _WIDE, _NARROW]
    sheet = _Sheet(book, phrase("Summary"), result.lang, widths)
    sheet.say(phrase("Segments in {source}", source=result.source), "Title")
    sheet.add()
    figures = (phrase("95% from"), phrase("95% to"), phrase("Share of the total"))
    headings = [heading for outcome in outcomes for heading in (outcome.name, *figures)]
    first = phrase("Segment"), phrase("Name"), phrase("Rows"), phrase("Share")
    sheet.add(*first, *headings, phrase("What sets it apart"), phrase("Stability"), style="Heading")
    sheet.mark_names("B4", f"B{3 + len(names)}")
    sheet.cells.freeze_panes = "C4"
    for i, name in enumerate(names):
        cells = [_Figure(result.sizes[i], _COUNT), _Figure(shares[i], _SHARE)]
        for own in outcomes:
            cells += [
                _Figure(_of_several(result, x)[i], _format_of(own))
                for x in (own.values, own.low, own.high)
            ]
            cells.append(_Figure(_of_several(result, own.shares_of_total)[i], _SHARE))
        stability = _Figure(result.stability.scores[i], "0.00")
        sheet.add(_Figure(i, "0"), name, *cells, result.descriptions[i], stability)
    overall = [
        cell for own in outcomes for cell in (_Figure(own.overall, _format_of(own)), "", "", "")
    ]
    totals = _Figure(result.sizes.sum(), _COUNT), _Figure(shares.sum(), _SHARE)
    sheet.add(phrase("All"), "", *totals, *overall, "", "", style="Heading")
    sheet.add()
    sheet.say(
        phrase("Stability, from 0 to 1, says how well a segment comes back in other samples.")
    )
    sheet.say(phrase("A bound in a description holds for at least three quarters of its segment."))
    for finding in result.findings:
        sheet.say(finding)
    if result.k > len(names):
        sheet.say(phrase("clusters.csv has the rest."))


def _by_segment(
    book: Workbook, result: Segmentation, title: str, second: str, lines: Iterator[list[Any]]
) -> _Sheet:
    """A sheet with two columns of titles, one for each segment, and one for all rows."""
    k = len(names := _names_of(result))
    sheet = _Sheet(book, title, result.lang, [44, 16, *[_NARROW] * (k + 1)])
    numbers = [_Figure(i, "0") for i in range(k)]
    sheet.add(phrase("Segment"), "", *numbers, phrase("All"), style="Heading")
    sheet.add(phrase("Column"), second, *names, "", style="Heading")
    sheet.mark_names("C2", f"{get_column_letter(2 + k)}2")
    sheet.cells.freeze_panes = "C3"
    for _, line in zip(range(_MOST_CELLS // (k + 3)), lines, strict=False):
        sheet.add(*line)
    if next(lines, None):
        sheet.say(phrase("clusters.csv has the rest."))
    return sheet


def _profile(book: Workbook, result: Segmentation) -> None:
    def line(trait: Trait) -> list[str | _Figure]:
        values, own = (
            [*_of_several(result, trait.values)[:MOST_RULES], trait.overall],
            _format_of(trait),
        )
        return [trait.name, _Figure(trait.importance, "0.00"), *(_Figure(x, own) for x in values)]

    lines = map(line, result.profile)
    sheet = _by_segment(book, result, phrase("Profile"), phrase("Importance"), lines)
    bars = DataBarRule("num", 0, "num", 1, "C5CCD3")
    sheet.cells.conditional_formatting.add(f"B3:B{sheet.n_rows}", bars)
    last = get_column_letter(2 + len(_names_of(result)))
    for row, trait in zip(range(3, sheet.n_rows + 1), result.profile, strict=False):
        if abs(trait.effects).max() >= _NOTABLE:
            shades = ColorScaleRule(
                "min", None, "9EC5E8", "num", trait.overall, "FFFFFF", "max", None, "F2B38C"
            )
            sheet.cells.conditional_formatting.add(f"C{row}:{last}{row}", shades)


def _quartiles(book: Workbook, result: Segmentation) -> None:
    def lines() -> Iterator[list[str | _Figure]]:
        titles = phrase("lower quartile"), phrase("median"), phrase("upper quartile")
        for trait in result.profile:
            own = _format_of(trait)
            for title, values in zip(
                titles, () if trait.quartiles is None else trait.quartiles.T, strict=False
            ):
                shown = [*values[:-1][:MOST_RULES], values[-1]]
                yield [trait.name, title, *(_Figure(x, own) for x in shown)]

    if next(lines(), None):
        _by_segment(book, result, phrase("Quartiles"), "", lines())


def _rules(book: Workbook, result: Segmentation) -> None:
    names = _names_of(result)
    sheet = _Sheet(book, phrase("Rules"), result.lang, [10, _NAME, _WIDE, *[_NARROW] * 3])
    first = phrase("Segment"), phrase("Name"), phrase("Rule")
    counts = phrase("Rows caught"), phrase("Share caught"), phrase("Wrongly taken in")
    sheet.add(*first, *counts, style="Heading")
    sheet.mark_names("B2", f"B{1 + len(names)}")
    for i, (name, rule) in enumerate(zip(names, result.rules, strict=False)):
        share = _Figure(rule.catches / max(result.sizes[i], 1), _WHOLE_SHARE)
        figures = _Figure(rule.catches, _COUNT), share, _Figure(rule.takes_in, _COUNT)
        sheet.add(_Figure(i, "0"), name, rule.text, *figures)


def _new_book() -> Workbook:
    book, plain = Workbook(), Font("Calibri", 11)
    book.remove(book.worksheets[0])
    book.properties.creator = "centroidal"
    book.properties.created = book.properties.modified = _NO_DATE
    wrapped, shade = Alignment(vertical="top", wrap_text=True), PatternFill("solid", "E9EDF1")
    centered = Alignment("center", "top", wrap_text=True)
    for style in (
        NamedStyle("Title", Font("Calibri", 15, b=True)),
        NamedStyle("Heading", Font("Calibri", 11, b=True), shade, alignment=centered),
        NamedStyle("Words", plain, alignment=wrapped),
        NamedStyle("Figure", plain, alignment=Alignment("center", "top")),
        NamedStyle("Remark", Font("Calibri", 10, color="5B6773")),
    ):
        book.add_named_style(style)
    return book


def _save(book: Workbook, path: Path, fingerprint: str) -> None:
    ExcelWriter(book, ZipFile(draft := io.BytesIO(), "w")).save()
    with ZipFile(draft) as parts, replacing(path) as file, ZipFile(file, "w") as archive:
        archive.comment = WORKBOOK_MARK + fingerprint.encode()
        for name in parts.namelist():
            archive.writestr(ZipInfo(name), parts.read(name), ZIP_DEFLATED)


def write_workbook(segmentation: Segmentation, path: str | os.PathLike[str]) -> None:
    """Write the summary, the profile and the rules as an Excel workbook. It holds no single row.

    Parameters
    ----------
    segmentation : Segmentation
        The result of `segment` or `rfm`.
    path : str or path
        Where to write it. It is never the table's own file.

    See Also
    --------
    write_report

    Examples
    --------
    >>> from centroidal import report, segment
    >>> report.write_workbook(segment([[1], [2], [40], [42]], 2), "segments.xlsx")
    """
    refuse_overwriting(segmentation.table.source.path, target := Path(path))
    book = _new_book()
    for add_sheet in (_summary, _profile, _quartiles, _rules):
        add_sheet(book, segmentation)
    _save(book, target, segmentation.fingerprint)


def rename_in_workbook(path: Path, names: Sequence[str]) -> None:
    book = load_workbook(path)
    for sheet in book.worksheets:
        for _, place in sheet.defined_names[_NAMES].destinations:
            cells = [cell for row in sheet[place] for cell in row]
            for cell, name in zip(cells, names, strict=False):
                _put_text(cell, name)
    _save(book, path, "")
