"""Find what separates the cells of a text table, from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from centroidal.runtime.wording import option
from centroidal.tables.spelling import is_number, is_text
from centroidal.tables.table import TableError

# Separators that may repeat to align columns, each with the pattern of one cell.
CELL_PATTERNS = {
    "whitespace": r'"(?:[^"]|"")*"|[^ \t]+',
    "tabs": r"[^\t]+",
    "aligned": r"[^ \t]+(?: [^ \t]+)*",
}
# The earlier one wins a tie.
_CANDIDATES = (",", ";", "\t", "|", "，", "；", *CELL_PATTERNS)
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Record:
    """The cells of one row, which a quoted line break spreads over `lines[start:stop]`."""

    cells: list[str]
    start: int
    stop: int
    is_prose: bool = False  # It reads as a sentence: a space follows each separator.

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


def parse_separator(given: str) -> str:
    """The separator that a user means by `given`."""
    separator = {"tab": "\t", "\\t": "\t", "space": "whitespace", " ": "whitespace"}.get(
        given, given
    )
    if separator in CELL_PATTERNS or (len(separator) == 1 and separator not in '"\r\n'):
        return separator
    raise TableError(
        f"{option('separator')} takes one character, tab, {', '.join(CELL_PATTERNS)}; not {given!r}"
    )


def split_records(lines: list[str], separator: str) -> list[Record]:
    """The rows of `lines` that are not empty."""
    records = []
    if separator in CELL_PATTERNS:
        cell = re.compile(CELL_PATTERNS[separator])
        for index, line in enumerate(lines):
            cells = [_unquote(text) for text in cell.findall(line.rstrip("\n"))]
            records.append(Record(cells, index, index + 1))
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        start = 0
        try:
            for cells in reader:
                is_prose = lines[start].count(separator) == lines[start].count(separator + " ") > 0
                records.append(Record(cells, start, reader.line_num, is_prose))
                start = reader.line_num
        except csv.Error:
            # A huge cell ends the sample. Loading the whole file judges it.
            pass
    return [record for record in records if record.filled]


def usual_width(records: list[Record]) -> tuple[int, int]:
    """The number of cells in a data row, and how many characters such rows spend on numbers."""
    numeric = cache(is_number)
    characters: Counter[int] = Counter()
    rows: Counter[int] = Counter()
    for record in records:
        rows[len(record.cells)] += 1
        characters[len(record.cells)] += sum(_length(c) for c in record.cells if numeric(c))
    width = max(rows, key=lambda width: (characters[width], rows[width]), default=0)
    return width, characters[width]


def _length(number: str) -> int:
    # In "1, 2" the comma separates, although "1," would pass for a number.
    return len(number.strip().removesuffix(","))


def find_separator(lines: list[str]) -> str:
    """The separator that turns the most text into numbers, in rows of one width.

    Counting characters, not cells, keeps `1,5;2,5` from being cut at its decimal commas.
    """
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        return parse_separator(hint[1])
    if _is_one_named_column(lines):
        return ";"
    sample = "".join(lines)

    def merit(separator: str) -> tuple[bool, int, int]:
        records = split_records(lines, separator)
        width, characters = usual_width(records)
        fitting = sum(len(record.cells) == width > 1 for record in records)
        return width > 1 and characters > 0, characters, fitting

    present = [
        separator
        for separator in _CANDIDATES
        if separator == ","
        or separator in sample
        or (separator in CELL_PATTERNS and (" " in sample or "\t" in sample))
    ]
    return max(present, key=merit)


def _is_one_named_column(lines: list[str]) -> bool:
    """One word above numbers such as `1,5`: a single name means a single column."""
    name, *below = [line.strip() for line in lines if line.strip()] or [""]
    return (
        is_text(name)
        and re.search(r"[\s,;|，；]", name) is None
        and any("," in line for line in below)
        and not any(is_text(line) or line.count(",") > 1 for line in below)
    )


def _unquote(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if quoted else cell
