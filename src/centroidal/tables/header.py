"""Tell the title lines, the header and the data apart at the top of a table."""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from statistics import median

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.tables.blanks import BLANKS
from centroidal.tables.notes import Note
from centroidal.tables.separators import Record, usual_width
from centroidal.tables.spelling import as_quantity, is_missing, is_number, is_text
from centroidal.tables.table import Table, TableError

_UNIT = re.compile(r"[(\[{（].*[)\]}）]|[kcm]?[gml]|:?[-=]{3,}:?|int(?:eger)?|float|double|numeric")
_THOUSANDS = re.compile(r"[$£€']{1,2}000s?")  # £000
_PERSON = re.compile(r"[A-Z][a-z]+ [A-Z][a-z]+|[王李张刘陈杨赵吴徐孙朱胡郭][\u4e00-\u9fff]{1,2}")
_COLUMN_NUMBER = re.compile(r"[(\[（]?([0-9]{1,3})[)\]）]?")
_ADDRESS_OR_NUMBER = re.compile(r"\w@\w|[0-9](?:[ ()./-]{0,2}[0-9]){5}")
_E_MAIL = re.compile(r"\w@[^\W\d][\w-]*\.[^\W\d]")
_CAPTION = re.compile(
    r"[:：]|(?i:ed by|^author)$|制表|审核|填[报表]|编制|^(?:19|20)[0-9]{2}(?:$|[-/.年])"
)
_MOST_NUMBERED_TITLES = 3
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_WHOLE = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True)
class Head:
    """What stands above the data: `records[:n_above]`, of which `names` may be one."""

    names: list[str] | None
    width: int
    n_above: int
    left_out: list[Record]
    may_end_in_data: bool = False  # "Ann,absent,sick" looks like a second row of names.

    def keeping_doubtful_row(self) -> "Head":
        if not self.may_end_in_data:
            return self
        return Head(self.names, self.width, self.n_above - 1, self.left_out[:-1])


def find_head(records: list[Record], has_header: bool | None, aligned: bool) -> Head:
    """A header is a row of text above columns of numbers; `has_header` overrides the guess.

    In `aligned` text a name with a space splits in two, so only an exact fit counts as a header.
    """
    width, _ = usual_width(records)
    body = [record for record in records if len(record.cells) == width]
    body = body[len(body) // 2 :]
    vote = cache(lambda cell: is_number(cell) - is_text(cell))
    numeric = [column for column in range(width) if sum(vote(r.cells[column]) for r in body) > 0]
    first_data, n_titles = _first_data(records, numeric, body), 0
    while n_titles < first_data and _is_title(records[n_titles], width, numeric):
        n_titles += 1

    position = None
    if has_header is not False:
        position = _best_header(records[: first_data + 1], numeric, body, width, aligned)
    is_all_text = has_header is None and not numeric
    if position is None and (has_header or (is_all_text and not _recurs(records[n_titles:]))):
        position = n_titles
    if position is None:
        return Head(None, width, n_titles, records[:n_titles])

    n_above = position + 1
    while n_above < len(records) - 1 and _is_subheader(records[n_above:], numeric):
        n_above += 1
    names = _fit_names(records[position], width, records[n_above:], aligned)
    left_out = records[:position] + records[position + 1 : n_above]
    last = records[n_above - 1]
    is_doubtful = n_above > position + 1 and all(map(is_text, last.cells))
    return Head(names, max(width, len(names)), n_above, left_out, is_doubtful)


def without_repeated_headers(table: Table) -> Table:
    """Joined files and printed pages have the header again among their rows."""
    names = [name.strip(BLANKS) for name in table.header]
    if not (worded := [column for column, name in enumerate(names) if is_text(name)]):
        return table
    any_such = f"SELECT true FROM cells WHERE contains(c{worded[0]}, ?) LIMIT 1"
    if not table.database.execute(any_such, [names[worded[0]]]).fetchall():
        return table
    # Behind a joined file's byte-order mark, the quotes of its first name are part of the cell.
    cells = ", ".join(f"coalesce(c{column}, '')" for column in range(len(names)))
    query = f"""SELECT rowid FROM cells WHERE CASE WHEN contains(c{worded[0]}, ?)
        THEN list_transform([{cells}], lambda c: trim(c, ?)) = ? END ORDER BY rowid"""
    given = [names[worded[0]], BLANKS + '"', [name.strip('"') for name in names]]
    rows = [row for (row,) in table.database.execute(query, given).fetchall()]
    if not rows:
        return table
    if len(rows) == table.n_rows:
        raise TableError("the file has a header but no rows of data")
    note = Note(
        phrase("the header is repeated in {n:,} of the rows, which were left out", n=len(rows))
    )
    return replace(table.without_rows(rows), notes=(*table.notes, note))


def _pick(record: Record, columns: list[int]) -> list[str]:
    return [record.cells[column].strip() for column in columns if column < len(record.cells)]


def _cells(records: list[Record], columns: list[int]) -> list[str]:
    return [cell for record in records for cell in _pick(record, columns)]


def _first_data(records: list[Record], numeric: list[int], body: list[Record]) -> int:
    """The first record with numbers and no text in the `numeric` columns, unless it is a title."""
    usual_filled = median(len(record.filled) for record in body)

    def is_data(record: Record) -> bool:
        cells = _pick(record, numeric)
        clean = any(map(is_number, cells)) and not any(map(is_text, cells))
        # Export details such as "Rows,344" hold a number too, but fill only two cells.
        return clean and len(record.filled) >= min(3, usual_filled)

    def is_names(record: Record) -> bool:
        cells = _pick(record, numeric)
        return len({*filter(is_text, cells)}) == len(numeric) > 0 and not _is_like(record, body)

    def is_numbered_title(at: int) -> bool:
        """Such as "Year,2020" or "100,3,7": the first row of names comes soon after it."""
        is_short = len(records[at].filled) < usual_filled
        is_bare = not any(map(is_text, records[at].filled))
        if any(map(is_names, records[:at])) or (at > 0 and not is_short and is_bare):
            return False
        return any(
            is_names(record) and (len(numeric) > 1 or is_short or record.start > above.stop)
            for above, record in pairwise(records[at : at + _MOST_NUMBERED_TITLES + 1])
        )

    return next(
        (i for i, row in enumerate(records) if is_data(row) and not is_numbered_title(i)), 0
    )


def _is_title(record: Record, width: int, numeric: list[int]) -> bool:
    if len(record.cells) != width:
        return is_text(record.filled[0])
    return len(record.filled) == 1 < len(numeric) and is_text(record.filled[0])


def _is_like(record: Record, rows: list[Record]) -> bool:
    """Whether it has an address, a date or a long number above a text column of them."""
    for column, cell in enumerate(record.cells):
        if _ADDRESS_OR_NUMBER.search(cell) and is_text(cell):
            below = filter(is_text, _cells(rows, [column]))
            if 2 * sum(bool(_ADDRESS_OR_NUMBER.search(cell)) for cell in below) > len(rows):
                return True
    return False


def _recurs(records: list[Record]) -> bool:
    """Whether most cells of the first record come again, among others, in their own columns."""
    if not records:
        return False
    first, n_again = records[0], 0
    rows = [row for row in records if row.cells != first.cells]
    for column, cell in enumerate(first.cells):
        below = set(filter(None, _cells(rows, [column])))
        n_again += cell.strip() in below and len(below) > 1
    return 2 * n_again > len(first.filled)


def _is_subheader(records: list[Record], numeric: list[int]) -> bool:
    """Whether the first record gives the columns' units, further names, years or numbers."""
    record, *rows = records
    if not numeric:
        return False
    cells = _pick(record, numeric)
    others = [column for column in range(len(record.cells)) if column not in numeric]
    is_labelled = any(map(is_text, _pick(record, others)))
    if any(map(_THOUSANDS.fullmatch, cells)):
        return True
    if any(map(is_number, cells)):
        is_years = len(cells) > 1 and not is_labelled and _are_years(record, numeric, rows)
        return is_years or _counts_columns(record, numeric, others, rows)
    words = [cell for cell in cells if is_text(cell)]
    below = _cells([row for row in rows if row.cells != record.cells], numeric)
    if _is_like(record, rows) or {*words} & {*below}:
        return False
    if others and not is_labelled and {*map(str.strip, record.filled)} == {"-"}:
        return True  # No column has a unit.
    # "Ann,absent,absent" and "Ann,<10,#N/A" are rows of data.
    names = {word for word in words if word[0].isalpha()}
    is_named_row = is_labelled and bool(record.cells[0].strip())
    if len(words) > 1 and len(names) >= (len(cells) if is_named_row else 1):
        return True
    return any(
        _is_unit(cell) and (not is_missing(cell) or (len(numeric) > 1 and cell.startswith("---")))
        for cell in cells
    )


def _counts_columns(
    record: Record, numeric: list[int], others: list[int], rows: list[Record]
) -> bool:
    """1, 2, 3 is data unless it has brackets, lacks the rows' label, or they are far longer."""
    marks = [_COLUMN_NUMBER.fullmatch(cell) for cell in _pick(record, numeric)]
    numbers = [int(mark[1]) for mark in marks if mark]
    if len(numbers) < max(len(numeric), 2) or numbers[0] > numeric[0] + 1:
        return False
    is_consecutive = numbers == [*range(numbers[0], numbers[0] + len(numbers))]
    offsets = {number - column for number, column in zip(numbers, numeric, strict=True)}
    if not is_consecutive and len(offsets) > 1:
        return False
    if len(record.filled) > 2 and all(mark and mark[0] != mark[1] for mark in marks):
        return True
    labels = [
        record.cells[column]
        for column in others
        if all(any(map(is_text, _pick(row, [column]))) for row in rows)
    ]
    if any(is_number(label) or (len(numbers) > 2 and not label.strip()) for label in labels):
        return True
    n_longer = 0
    for number, column in zip(numbers, numeric, strict=True):
        below = [sum(map(str.isdigit, cell)) for cell in _cells(rows, [column])]
        n_longer += min(filter(None, below), default=0) > len(str(number)) + 1
    return len(numbers) > 2 and 2 * n_longer > len(numbers)


def _best_header(
    records: list[Record], numeric: list[int], body: list[Record], width: int, aligned: bool
) -> int | None:
    """The row with the most distinct names: titles, group names and units have fewer."""
    best, most, is_worded_best = None, 0, False
    for position, record in enumerate(records):
        cells = _pick(record, numeric)
        worded = sum(map(is_text, cells)) > sum(map(is_number, cells))
        if not (worded or _numbers_are_names(record, numeric, body)) or _is_like(record, body):
            continue
        if any(map(_E_MAIL.search, record.cells)):  # A byline, and never a heading.
            continue
        if aligned and len(_without_hash(record.cells)) not in (width, width - 1):
            continue
        if record.filled == record.cells[:1] and len(numeric) > 1:
            continue
        count = min(len(set(record.filled)), width)
        after_gap = position > 0 and record.start > records[position - 1].stop
        # Years alone are names; beside words in the same columns they are a date.
        after_caption = is_worded_best and _is_caption(records[best or 0]) > _is_caption(record)
        after_byline = best is not None and _is_byline(records[best], record, numeric, body)
        if count > most or (count == most and (after_gap or after_caption or after_byline)):
            best, most, is_worded_best = position, count, any(map(is_text, cells))
    return best


def _is_caption(record: Record) -> bool:
    """A title may be as wide as the header, but has a sentence, a byline, an address or a date."""
    return record.is_prose or any(_CAPTION.search(cell.strip()) for cell in record.cells)


def _is_byline(record: Record, below: Record, numeric: list[int], body: list[Record]) -> bool:
    """A person's name above numbers, over a row that is neither units nor written like data."""
    if 0 in numeric or not any(map(_PERSON.fullmatch, _pick(record, numeric))):
        return False
    label, usual = below.cells[0].strip(), body[-1].cells[0].strip()
    is_alike = label.isascii() and (" " in label, label.islower()) == (
        " " in usual,
        usual.islower(),
    )
    return is_text(label) and not is_alike and not any(map(_is_unit, _pick(below, numeric)))


def _is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell)) or is_number(f"1{cell}") > is_number(cell)


def _numbers_are_names(record: Record, numeric: list[int], body: list[Record]) -> bool:
    """Years, 5km and 10km, or 0, 1, 2, above values of another kind."""
    columns = [c for c in numeric if c < len(record.cells) and is_number(record.cells[c])]
    cells, rows = _pick(record, columns), [row for row in body if row is not record]
    if not cells or (len(cells) == 1 and not any(map(is_text, _pick(record, numeric)))):
        return False
    below = _cells(rows, columns)
    if all(map(_unit, cells)):
        return bool(below) and {*map(_unit, cells)}.isdisjoint(map(_unit, below))
    if not all(map(_WHOLE.fullmatch, cells)):
        return False
    if all(map(_YEAR.fullmatch, cells)) and len(set(cells)) == len(cells):
        return _are_years(record, columns, rows)
    steps = {int(right) - int(left) for left, right in pairwise(cells)}
    counts_up = len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or cells == ["0", "1"])
    return counts_up and len(body) >= 5 and not any(map(_WHOLE.fullmatch, below))


def _unit(cell: str) -> str:
    return number.unit if (number := as_quantity(cell)) else ""


def _are_years(record: Record, columns: list[int], rows: list[Record]) -> bool:
    """Above values that are not."""
    if not all(map(_YEAR.fullmatch, _pick(record, columns))):
        return False
    below = _cells(rows, columns)
    return 2 * sum(_YEAR.fullmatch(cell) is not None for cell in below) < len(below)


def _without_hash(cells: list[str]) -> list[str]:
    """NumPy and gnuplot write the header as a comment."""
    return cells[1:] if cells[0] == "#" else cells


def _fit_names(header: Record, width: int, rows: list[Record], aligned: bool) -> list[str]:
    names = header.cells
    if aligned and len(names) > width:
        names = _without_hash(names)
    full = [row for row in rows if any(cell.strip() for cell in row.cells[len(names) :])]
    if len(names) >= width or 2 * len(full) <= len(rows):
        return names
    # R and pandas leave the row labels without a name.
    labels = [row.cells[0].strip() for row in rows]
    row_numbers = [str(number + (labels[0] == "1")) for number in range(len(labels))]
    labelled = all(map(is_text, labels)) or labels == row_numbers
    if len(names) == width - 1 and (labelled or aligned):
        return ["", *names]
    raise TableError(
        f"line {header.start + 1} has {len(names)} names but line {full[0].start + 1} has "
        f"{len(full[0].cells)} cells; name every column and quote cells that hold the "
        f"separator, or pass {option('has_header', False)} if the first is a title"
    )
