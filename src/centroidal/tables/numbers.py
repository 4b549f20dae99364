"""Read the cells of a table as numbers, and settle what points and commas mean."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.sources.database import Database, sql_text
from centroidal.tables import spelling
from centroidal.tables.notes import Note, Quote
from centroidal.tables.table import Table, TableError, builtin_errors
from centroidal.tables.units import ALSO_LABELS, MAGNITUDES, POINT_CURRENCIES
from centroidal.tables.workspace import blocks, first_rows, total

_MOST_STRAYS = 3
_LONG = 10_000  # rows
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
    """A column as numbers: NaN where the cell is missing, or is text."""

    values: NDArray[np.float64]
    strays: dict[int, str]  # by row, the first few cells that are text
    n_text: int
    n_numbers: int
    spelling: Spelling
    # Set where nothing in the file says whether 1,234 is above or below a thousand.
    ambiguity: str | None
    assumption: Note | None


class _Frames:
    """Reads what stands around a column's digits, and records the units and magnitudes."""

    def __init__(self, unit: str | None, labels: frozenset[str] = frozenset()) -> None:
        self._unit, self._labels = unit, labels
        self.units, self.magnitudes = Counter[str](), set[str]()

    def read(self, frame: str, n_cells: int) -> tuple[str, str, str] | None:
        """The digits, the sign and the exponent that `frame` means, if it is a number's."""
        if not (number := spelling.as_quantity(frame)):
            return None
        digits, sign, magnitude, unit = number
        if magnitude in self._labels or (self._unit and unit not in ("", self._unit)):
            return None
        if unit:
            self.units[unit] += n_cells
        if magnitude:
            self.magnitudes.add(magnitude)
        # As an exponent it is exact: 1.57 * 10000 is not 15700.
        return digits, sign, f"e{MAGNITUDES[magnitude]}" if magnitude else ""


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
    units = _read_in_one_unit(table, values, forms, before)
    counts = [_count_forms(table, c, values[c], forms[c]) for c in range(len(values))]
    marks = [_mark_shown(n) if n[_Kind.WHOLE :].sum() > n[_Kind.TEXT] else None for n in counts]
    file_mark = shown.pop() if len(shown := set(marks) - {None}) == 1 else None
    is_respelt = any(
        {old and old.decimal, new} == {".", ","} for old, new in zip(before, marks, strict=True)
    )
    stray_rows = {
        c: first_rows(lambda part: part == _Kind.TEXT, forms[c], min(n[_Kind.TEXT], _MOST_STRAYS))
        for c, n in enumerate(counts)
    }
    ambiguous_rows = {
        c: first_rows(lambda part: part >= _Kind.AMBIGUOUS_POINT, forms[c])
        for c, n in enumerate(counts)
        if n[_Kind.AMBIGUOUS_POINT :].any() and not (decimal or _mark_shown(n))
    }
    strays, examples = table.cells_at(stray_rows), table.cells_at(ambiguous_rows)

    columns = []
    for column, (count, unit) in enumerate(zip(counts, units, strict=True)):
        mark, ambiguity, assumption = marks[column], None, None
        if count[_Kind.AMBIGUOUS_POINT :].any():
            if not (mark := decimal or _mark_shown(count)):
                earlier = None if is_respelt else (before[column] or Spelling()).decimal
                if before[column] == Spelling() and unit == "€":
                    earlier = file_mark or "."  # A model of format 2 was fitted so.
                mark, ambiguity, assumption = _guess_mark(
                    table, examples[column], count, unit, earlier or file_mark
                )
            other = _Kind.AMBIGUOUS_COMMA if mark == "." else _Kind.AMBIGUOUS_POINT
            for rows in blocks(table.n_rows if count[other] else 0):
                block, thousands = values[column, rows], forms[column, rows] == other
                block[thousands] = np.round(block[thousands] * 1000)
        sizes = int(count[_Kind.TEXT]), int(count[_Kind.WHOLE :].sum())
        spelt = Spelling(mark or file_mark, unit)
        columns.append(
            NumericColumn(values[column], strays[column], *sizes, spelt, ambiguity, assumption)
        )
    return columns


def _read_in_one_unit(
    table: Table, values: Array, forms: Array, fitted: Sequence[Spelling | None]
) -> list[str | None]:
    """Fill `values` and `forms`, and give each column's unit.

    Cells in another unit than the `fitted` one, or else than the commonest, are text.
    """
    frames = {column: _Frames(old.unit if old else None) for column, old in enumerate(fitted)}
    _read(table, frames, values, forms)
    units, again = [], {}
    for column, seen in frames.items():
        units.append(unit := max(sorted(seen.units), key=seen.units.__getitem__, default=None))
        may_be_labels = len(seen.magnitudes) == 1 and seen.magnitudes <= ALSO_LABELS
        if len(seen.units) > 1:
            again[column] = _Frames(unit)
        elif may_be_labels and not (unit or fitted[column] or forms[column].max() > _Kind.WHOLE):
            again[column] = _Frames(unit, ALSO_LABELS)
    _read(table, again, values, forms)
    return units


def _count_forms(table: Table, column: int, values: Array, forms: Array) -> NDArray[np.intp]:
    """Of a column, once what is no measurement has been taken out of it."""
    values[list(table.summary_rows)], forms[list(table.summary_rows)] = np.nan, _Kind.MISSING
    count: NDArray[np.intp] = total(lambda part: np.bincount(part, minlength=len(_Kind)), forms)
    unnamed = table.source.has_header and not table.header[column].strip()
    if unnamed and 2 * count[_Kind.TEXT :].sum() < table.n_rows:
        # A total or a remark beside the table is no measurement.
        np.minimum(forms, np.uint8(_Kind.TEXT), out=forms)
        values[:] = np.nan
        count[_Kind.TEXT], count[_Kind.WHOLE :] = count[_Kind.TEXT :].sum(), 0
    return count


def _mark_shown(count: NDArray[np.intp]) -> str | None:
    if count[_Kind.POINT] == count[_Kind.COMMA]:
        return None
    return "." if count[_Kind.POINT] > count[_Kind.COMMA] else ","


def _guess_mark(
    table: Table,
    example: Mapping[int, str],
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
    ((row, text),) = example.items()
    cell = Note(Quote(text), phrase(" in data row {row}", row=row + 1))
    if mark is None and (has_commas != has_whole or (has_commas and is_european) or is_in_doubt):
        either = " or ".join(option("decimal", mark) for mark in ".,")
        return ".", f"{cell} may be a decimal or thousands; pass {either}", None
    mark, other = (",", ".") if mark == "," else (".", ",")
    meaning = phrase("a decimal") if has_commas == (mark == ",") else phrase("thousands")
    advice = phrase("{option} reads it the other way", option=option("decimal", other))
    return (
        mark,
        None,
        Note(cell, phrase(" was read as {meaning}; {advice}", meaning=meaning, advice=advice)),
    )


def _read(table: Table, frames: Mapping[int, _Frames], values: Array, forms: Array) -> None:
    """Cast the plain cells, then try patterns, which cost far more, on the rest, if any."""
    # Only a spreadsheet mixes numbers and text in one column.
    typed = set() if table.source.format == "Excel" else frames.keys() & table.stored_numbers
    unusual = set()
    for column in typed:
        for rows in blocks(table.n_rows):
            infinite = np.isinf(stored := table.stored_numbers[column][rows])
            forms[column, rows] = np.where(np.isfinite(stored), np.uint8(_Kind.WHOLE), infinite)
            values[column, rows] = np.where(infinite, np.nan, stored)
            unusual |= {column} if infinite.any() else set()

    def cast(cursor: Database, part: tuple[list[int], slice]) -> tuple[list[int], slice]:
        found = cursor.execute(_plain_query(table.stacked(*part), table.marks)).fetchnumpy()
        values[part] = found["value"].reshape(-1, len(part[0])).T
        forms[part] = found["form"].reshape(-1, len(part[0])).T
        return part

    with table.side_by_side(cast, table.parts(c for c in frames if c not in typed)) as done:
        parts = list(done)
    for group, rows in parts:
        if odd := [column for column in group if (forms[column, rows] == _Kind.TEXT).any()]:
            _read_spelt(table, odd, rows, frames, values, forms)
            unusual.update(odd)
        for column in group:
            cells, kinds = values[column, rows], forms[column, rows]
            if column in table.stored_numbers:
                kinds[~np.isnan(table.stored_numbers[column][rows])] = _Kind.WHOLE
            if column in unusual or column in table.stored_numbers:
                kinds[~np.isfinite(cells) & (kinds > _Kind.TEXT)] = _Kind.TEXT
                cells[kinds <= _Kind.TEXT] = np.nan
    table.plain_columns.update(frames.keys() - unusual - table.blank_where.keys())


def _read_spelt(
    table: Table,
    group: list[int],
    rows: slice,
    frames: Mapping[int, _Frames],
    values: Array,
    forms: Array,
) -> None:
    """Missing markers, and numbers with units or separators."""
    columns = np.array(group)
    cells = table.stacked(group, rows)
    if table.n_rows > _LONG and all(len(set(table.first_cells(c, 100))) < 50 for c in group):
        # The patterns are tried once on each value of a category, and not on each of its rows.
        texts = _candidates(f"(SELECT DISTINCT cell FROM {cells})", table.marks)
        cells = f"(FROM {cells} WHERE cell IN (SELECT cell FROM {texts}))"
    missing = table.fetch(_spelt_query(cells, table.marks))
    forms[columns[missing["place"]], missing["row"]] = _Kind.MISSING
    query = "SELECT place, frame, count(*) FROM spelt WHERE NOT is_missing GROUP BY ALL"
    meanings = [
        f"({place}, {', '.join(map(sql_text, (frame, *meaning)))})"
        for place, frame, n_cells in table.database.execute(query).fetchall()
        if (meaning := frames[group[place]].read(frame, n_cells))
    ]
    if meanings:
        found = table.fetch(_formatted_query(", ".join(meanings)))
        at = columns[found["place"]], found["row"]
        values[at], forms[at] = found["value"], found["form"]


def _cast(marks: str) -> str:
    # DuckDB would read 2024_01 as 202401.
    readings = {"_": "NULL", ",": "try_cast(replace(cell, ',', '.') AS DOUBLE)"}
    value = "try_cast(cell AS DOUBLE)"
    for mark in reversed(marks):
        value = f"CASE WHEN contains(cell, '{mark}') THEN {readings[mark]} ELSE {value} END"
    # A cast is slow to fail, and no finite number starts with a letter.
    return f"coalesce(CASE WHEN cell < 'A' THEN {value} END, 'NaN')"


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {sql_text(pattern)})"


def _plain_query(cells: str, marks: str) -> str:
    def marked(place: str, sure: _Kind, ambiguous: _Kind) -> str:
        return f"""WHEN {place} > 0 THEN CASE
            WHEN strlen(cell) - {place} <> 3 AND NOT suffix(cell, ' ') THEN {sure}
            WHEN abs(value) < 1 OR abs(value) >= 1000 THEN {sure}
            WHEN {_matches("cell", spelling.AMBIGUOUS_NUMBER)} THEN {ambiguous} ELSE {sure} END"""

    with_comma = marked("instr(cell, ',')", _Kind.COMMA, _Kind.AMBIGUOUS_COMMA)
    return f"""
        SELECT value, CASE
            WHEN NOT isfinite(value) THEN if(cell = '', {_Kind.MISSING}, {_Kind.TEXT})
            {marked("point", _Kind.POINT, _Kind.AMBIGUOUS_POINT)}
            {with_comma if "," in marks else ""}
            ELSE {_Kind.WHOLE} END::UTINYINT AS form
        FROM (SELECT cell, instr(cell, '.') AS point, {_cast(marks)} AS value FROM {cells})"""


def _candidates(cells: str, marks: str) -> str:
    """Those of the `cells` that are missing markers or may be numbers, each with a `tidy` form."""
    markers = ", ".join(map(sql_text, sorted(spelling.MISSING_MARKERS)))
    fancy, plain = sql_text(spelling.FANCY_CHARACTERS), sql_text(spelling.PLAIN_CHARACTERS)
    return f"""(
        SELECT *, lower(tidy) IN ({markers}) AS is_missing FROM (
            SELECT *, trim(CASE WHEN regexp_matches(cell, '[' || {fancy} || ']')
                THEN translate(cell, {fancy}, {plain}) ELSE cell END) AS tidy
            FROM {cells} WHERE cell <> '' AND isnan({_cast(marks)}))
        WHERE is_missing OR {_matches("tidy", spelling.QUANTITY)})"""


def _spelt_query(cells: str, marks: str) -> str:
    """Keep the cells that may be numbers in `spelt`, and say where the missing markers are.

    A cell's `frame` has a 1 in place of its digits. There are few frames, so Python can read them.
    """
    return f"""
        CREATE OR REPLACE TEMP TABLE spelt AS
        SELECT place, row, is_missing, regexp_extract(tidy, {sql_text(_DIGITS)}) AS digits,
            regexp_replace(tidy, {sql_text(_DIGITS)}, '1') AS frame
        FROM {_candidates(cells, marks)};
        SELECT place, row FROM spelt WHERE is_missing"""


def _formatted_query(frames: str) -> str:
    """Numbers with thousands separators, units or unusual characters."""
    return f"""
        WITH joined AS (
            SELECT place, row, sign, exponent, replace(around, '1', digits) AS number
            FROM spelt JOIN (VALUES {frames}) frames(place, frame, around, sign, exponent)
                USING (place, frame)
        ), judged AS (
            SELECT *, CASE
                WHEN {_matches("number", spelling.AMBIGUOUS_NUMBER)} THEN
                    if(contains(number, '.'), {_Kind.AMBIGUOUS_POINT}, {_Kind.AMBIGUOUS_COMMA})
                WHEN {_matches("number", spelling.POINT_NUMBER)} THEN
                    if(contains(number, '.') OR contains(number, ','), {_Kind.POINT}, {_Kind.WHOLE})
                ELSE {_Kind.COMMA} END::UTINYINT AS form FROM joined
        )
        SELECT place, row, form, coalesce(try_cast(sign || replace(replace(CASE
            WHEN form = {_Kind.POINT} THEN replace(number, ',', '')
            WHEN form = {_Kind.COMMA} THEN replace(replace(number, '.', ''), ',', '.')
            ELSE replace(number, ',', '.') END, ' ', ''), '''', '') || exponent AS DOUBLE), 'NaN')
            AS value
        FROM judged"""
