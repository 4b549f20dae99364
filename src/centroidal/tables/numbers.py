"""Read the cells of a table as numbers, and settle what points and commas mean."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from centroidal.runtime.wording import option
from centroidal.sources.database import sql_text
from centroidal.tables import spelling
from centroidal.tables.notes import Note, Quote
from centroidal.tables.table import Table, TableError, builtin_errors
from centroidal.tables.units import ALSO_LABELS, MAGNITUDES, POINT_CURRENCIES
from centroidal.tables.workspace import blocks, first_rows, total

_DIGITS = "[0-9](?:[0-9 ,.']*[0-9])?(?:[eE][+-]?[0-9]+)?"


class _Kind(IntEnum):
    MISSING = 0
    TEXT = 1
    WHOLE = 2
    POINT = 3
    COMMA = 4
    # 1.234 and 1,234. Until the column's mark is known, these are read as decimals.
    AMBIGUOUS_POINT = 5
    AMBIGUOUS_COMMA = 6


class Spelling(NamedTuple):
    """How a column's numbers are written, as far as its cells show."""

    decimal: str | None = None
    unit: str | None = None


@dataclass(frozen=True)
class NumericColumn:
    """A column as numbers: NaN where the cell is missing, or is text (those are `text_rows`)."""

    values: NDArray[np.float64]
    forms: NDArray[np.uint8]
    n_text: int
    n_numbers: int
    spelling: Spelling
    # Set where nothing in the file says whether 1,234 is above or below a thousand.
    ambiguity: str | None
    assumption: Note | None

    @property
    def text_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.forms == _Kind.TEXT)

    def first_text_rows(self, most: int) -> list[int]:
        return first_rows(lambda forms: forms == _Kind.TEXT, self.forms, min(most, self.n_text))


class _Frames:
    """Reads what stands around a column's digits, and records the units and magnitudes."""

    def __init__(self, unit: str | None, labels: frozenset[str]) -> None:
        self._unit, self._labels = unit, labels
        self.units, self.magnitudes = Counter[str](), set[str]()

    def read(self, table: Table) -> str:
        """What the frames in `spelt` mean, as SQL values."""
        query, rows = "SELECT frame, count(*) FROM spelt WHERE NOT is_missing GROUP BY frame", []
        for frame, n_cells in table.database.execute(query).fetchall():
            if not (number := spelling.as_quantity(frame)):
                continue
            digits, sign, magnitude, unit = number
            if magnitude in self._labels or (self._unit and unit not in ("", self._unit)):
                continue
            if unit:
                self.units[unit] += n_cells
            if magnitude:
                self.magnitudes.add(magnitude)
            # As an exponent it is exact: 1.57 * 10000 is not 15700.
            exponent = f"e{MAGNITUDES[magnitude]}" if magnitude else ""
            rows.append(f"({', '.join(map(sql_text, (frame, digits, sign, exponent)))})")
        return ", ".join(rows)


@builtin_errors()
def read_numbers(
    table: Table, decimal: str | None = None, fitted: Mapping[int, Spelling] | None = None
) -> list[NumericColumn]:
    """Every column of `table` as numbers. `decimal` says which mark is decimal in 1.234, 1,234.

    `fitted` gives, by column, the spelling in the table that a model was fitted on.
    """
    if decimal not in (None, ".", ","):
        raise TableError(f"the decimal mark is '.' or ',', not {decimal!r}")
    # One array for all columns: each mapped file would use up a file descriptor.
    shape = (len(table.header), table.n_rows)
    values, forms = table.space.empty(shape), table.space.empty(shape, np.uint8)
    before = [(fitted or {}).get(column) for column in range(len(values))]
    read = [_read_column(table, c, values[c], forms[c], old) for c, old in enumerate(before)]
    marks = [_mark_shown(n) if n[_Kind.WHOLE :].sum() > n[_Kind.TEXT] else None for n, _ in read]
    file_mark = shown.pop() if len(shown := set(marks) - {None}) == 1 else None
    is_respelt = any(
        {old and old.decimal, new} == {".", ","} for old, new in zip(before, marks, strict=True)
    )

    columns = []
    for column, (count, unit) in enumerate(read):
        mark, ambiguity, assumption = marks[column], None, None
        if count[_Kind.AMBIGUOUS_POINT :].any():
            if not (mark := decimal or _mark_shown(count)):
                earlier = None if is_respelt else (before[column] or Spelling()).decimal
                if before[column] == Spelling() and unit == "€":
                    earlier = file_mark or "."  # A model of format 2 was fitted so.
                mark, ambiguity, assumption = _guess_mark(
                    table, column, forms[column], count, unit, earlier or file_mark
                )
            other = _Kind.AMBIGUOUS_COMMA if mark == "." else _Kind.AMBIGUOUS_POINT
            for rows in blocks(table.n_rows if count[other] else 0):
                block, thousands = values[column, rows], forms[column, rows] == other
                block[thousands] = np.round(block[thousands] * 1000)
        counts = int(count[_Kind.TEXT]), int(count[_Kind.WHOLE :].sum())
        spelt = Spelling(mark or file_mark, unit)
        columns.append(
            NumericColumn(values[column], forms[column], *counts, spelt, ambiguity, assumption)
        )
    return columns


def _read_column(
    table: Table,
    column: int,
    values: NDArray[np.float64],
    forms: NDArray[np.uint8],
    fitted: Spelling | None,
) -> tuple[NDArray[np.intp], str | None]:
    """Fill `values` and `forms`. Give the count of each form, and the column's one unit.

    Cells in another unit than the `fitted` one, or else than the commonest, are text.
    """

    def read(unit: str | None, labels: frozenset[str] = frozenset()) -> _Frames:
        frames, all_plain = _Frames(unit, labels), True
        for rows, cells in table.parts():
            values[rows], forms[rows], plain = _parse(table, column, rows, cells, frames)
            all_plain &= plain
        if all_plain:
            table.plain_columns.add(column)
        return frames

    seen = read(fitted.unit if fitted else None)
    unit = max(sorted(seen.units), key=seen.units.__getitem__, default=None)
    may_be_labels = len(seen.magnitudes) == 1 and seen.magnitudes <= ALSO_LABELS
    if len(seen.units) > 1:
        read(unit)
    elif may_be_labels and not (unit or fitted or forms.max() > _Kind.WHOLE):
        read(unit, ALSO_LABELS)
    values[list(table.summary_rows)], forms[list(table.summary_rows)] = np.nan, _Kind.MISSING
    count: NDArray[np.intp] = total(lambda part: np.bincount(part, minlength=len(_Kind)), forms)
    unnamed = table.source.has_header and not table.header[column].strip()
    if unnamed and 2 * count[_Kind.TEXT :].sum() < table.n_rows:
        # A total or a remark beside the table is no measurement.
        np.minimum(forms, np.uint8(_Kind.TEXT), out=forms)
        values[:] = np.nan
        count[_Kind.TEXT], count[_Kind.WHOLE :] = count[_Kind.TEXT :].sum(), 0
    return count, unit


def _mark_shown(count: NDArray[np.intp]) -> str | None:
    if count[_Kind.POINT] == count[_Kind.COMMA]:
        return None
    return "." if count[_Kind.POINT] > count[_Kind.COMMA] else ","


def _guess_mark(
    table: Table,
    column: int,
    forms: NDArray[np.uint8],
    count: NDArray[np.intp],
    unit: str | None,
    mark: str | None,
) -> tuple[str, str | None, Note | None]:
    """A decimal mark for a column that shows none, where the others, or a model, say `mark`.

    With it comes the reason to refuse the column, or else the assumption made, or neither.
    """
    has_commas = count[_Kind.AMBIGUOUS_COMMA] > 0
    is_in_doubt = unit == "€" and not has_commas  # 1.799 € for fuel, or 15.700 € for a car
    # Semicolons suggest a country of decimal commas; 950 beside 1,234 suggests thousands.
    is_european = table.source.separator == ";" or is_in_doubt
    if mark is None and unit in POINT_CURRENCIES and not is_european:
        return ".", None, None
    has_whole = count[_Kind.WHOLE] > 0
    if not has_commas and (mark == "." or (mark is None and not is_european)):
        return ".", None, None
    (row,) = first_rows(lambda part: part >= _Kind.AMBIGUOUS_POINT, forms)
    cell = Note(Quote(table.cell(row, column)), f" in data row {row + 1}")
    if mark is None and (has_commas != has_whole or (has_commas and is_european) or is_in_doubt):
        either = " or ".join(option("decimal", mark) for mark in ".,")
        return ".", f"{cell} may be a decimal or thousands; pass {either}", None
    mark, other = (",", ".") if mark == "," else (".", ",")
    meaning = "a decimal" if has_commas == (mark == ",") else "thousands"
    advice = f"{option('decimal', other)} reads it the other way"
    return mark, None, Note(cell, f" was read as {meaning}; {advice}")


def _parse(
    table: Table, column: int, rows: slice, cells: str, frames: _Frames
) -> tuple[NDArray[np.float64], NDArray[np.uint8], bool]:
    """Cast the plain cells, then try patterns, which cost far more, on the rest, if any."""
    stored = table.stored_numbers[column][rows] if column in table.stored_numbers else None
    # Only a spreadsheet mixes numbers and text in one column.
    if stored is not None and table.source.format != "Excel":
        infinite = np.isinf(stored)
        forms = np.where(np.isfinite(stored), np.uint8(_Kind.WHOLE), infinite)
        return np.where(infinite, np.nan, stored), forms, not infinite.any()
    cell = f"coalesce(c{column}, '')"
    found = table.fetch(_plain_query(cell, cells))
    values, forms = found["value"], found["form"]
    plain = bool(np.all(forms != _Kind.TEXT) and not np.isinf(values).any())
    if not plain:
        forms[table.fetch(_spelt_query(cell, cells))["rowid"] - rows.start] = _Kind.MISSING
        if meanings := frames.read(table):
            rest = table.fetch(_formatted_query(meanings))
            values[rest["rowid"] - rows.start] = rest["value"]
            forms[rest["rowid"] - rows.start] = rest["form"]
    if stored is not None:
        forms[~np.isnan(stored)] = _Kind.WHOLE
    forms[~np.isfinite(values) & (forms > _Kind.TEXT)] = _Kind.TEXT
    values[forms <= _Kind.TEXT] = np.nan
    return values, forms, plain


def _cast(cell: str) -> str:
    # DuckDB would read 2024_01 as 202401.
    return f"""coalesce(CASE
        WHEN contains({cell}, '_') THEN NULL
        WHEN contains({cell}, ',') THEN try_cast(replace({cell}, ',', '.') AS DOUBLE)
        ELSE try_cast({cell} AS DOUBLE) END, 'NaN')"""


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {sql_text(pattern)})"


def _plain_query(cell: str, cells: str) -> str:
    def marked(mark: str, sure: _Kind, ambiguous: _Kind) -> str:
        return f"""WHEN contains(cell, '{mark}') THEN CASE
            WHEN abs(value) < 1 OR abs(value) >= 1000 THEN {sure}
            WHEN strlen(cell) - instr(cell, '{mark}') <> 3 AND NOT suffix(cell, ' ') THEN {sure}
            WHEN {_matches("cell", spelling.AMBIGUOUS_NUMBER)} THEN {ambiguous} ELSE {sure} END"""

    return f"""
        SELECT value, CASE
            WHEN cell = '' THEN {_Kind.MISSING}
            WHEN isnan(value) THEN {_Kind.TEXT}
            {marked(".", _Kind.POINT, _Kind.AMBIGUOUS_POINT)}
            {marked(",", _Kind.COMMA, _Kind.AMBIGUOUS_COMMA)}
            ELSE {_Kind.WHOLE} END::UTINYINT AS form
        FROM (SELECT {cell} AS cell, {_cast(cell)} AS value FROM {cells})"""


def _spelt_query(cell: str, cells: str) -> str:
    """Keep the cells that may be numbers in `spelt`, and give the rows of missing markers.

    A cell's `frame` has a 1 in place of its digits. There are few frames, so Python can read them.
    """
    markers = ", ".join(map(sql_text, sorted(spelling.MISSING_MARKERS)))
    fancy, plain = sql_text(spelling.FANCY_CHARACTERS), sql_text(spelling.PLAIN_CHARACTERS)
    return f"""
        CREATE OR REPLACE TEMP TABLE spelt AS
        WITH rest AS (
            SELECT rowid AS row, {cell} AS cell FROM {cells} AND cell <> '' AND isnan({_cast(cell)})
        ), tidy AS (
            SELECT row, trim(CASE WHEN regexp_matches(cell, '[' || {fancy} || ']')
                THEN translate(cell, {fancy}, {plain}) ELSE cell END) AS cell FROM rest
        )
        SELECT row, lower(cell) IN ({markers}) AS is_missing,
            regexp_extract(cell, {sql_text(_DIGITS)}) AS digits,
            regexp_replace(cell, {sql_text(_DIGITS)}, '1') AS frame
        FROM tidy WHERE is_missing OR {_matches("cell", spelling.QUANTITY)};
        SELECT row AS rowid FROM spelt WHERE is_missing"""


def _formatted_query(frames: str) -> str:
    """Numbers with thousands separators, units or unusual characters."""
    return f"""
        WITH joined AS (
            SELECT row, sign, exponent, replace(around, '1', digits) AS number
            FROM spelt JOIN (VALUES {frames}) frames(frame, around, sign, exponent) USING (frame)
        ), judged AS (
            SELECT *, CASE
                WHEN {_matches("number", spelling.AMBIGUOUS_NUMBER)} THEN
                    if(contains(number, '.'), {_Kind.AMBIGUOUS_POINT}, {_Kind.AMBIGUOUS_COMMA})
                WHEN {_matches("number", spelling.POINT_NUMBER)} THEN
                    if(contains(number, '.') OR contains(number, ','), {_Kind.POINT}, {_Kind.WHOLE})
                ELSE {_Kind.COMMA} END::UTINYINT AS form FROM joined
        )
        SELECT row AS rowid, form, coalesce(try_cast(sign || replace(replace(CASE
            WHEN form = {_Kind.POINT} THEN replace(number, ',', '')
            WHEN form = {_Kind.COMMA} THEN replace(replace(number, '.', ''), ',', '.')
            ELSE replace(number, ',', '.') END, ' ', ''), '''', '') || exponent AS DOUBLE), 'NaN')
            AS value
        FROM judged"""
