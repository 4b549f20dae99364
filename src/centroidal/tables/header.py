"""Tell the title lines, the header and the data apart at the top of a table."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from centroidal.tables.separators import Record, usual_width
from centroidal.tables.spelling import is_missing, is_number, is_text
from centroidal.tables.table import TableError

_UNIT = re.compile(r"[(\[（].*[)\]）]|[kcm]?[gml]|[%$€£]|°[CF]|:?[-=]{3,}:?")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_WHOLE = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True)
class Head:
    """What stands above the data: `records[:n_above]`, of which `names` may be one."""

    names: list[str] | None
    width: int
    n_above: int
    left_out: list[Record]


def find_head(records: list[Record], has_header: bool | None, aligned: bool) -> Head:
    """A header is a row of text above columns of numbers; `has_header` overrides the guess.

    In `aligned` text a name with a space splits in two, so only an exact fit counts as a header.
    """
    width, _ = usual_width(records)
    body = [record for record in records if len(record.cells) == width]
    body = body[len(body) // 2 :]
    numeric = [
        column
        for column in range(width)
        if sum(is_number(r.cells[column]) - is_text(r.cells[column]) for r in body) > 0
    ]
    # Export details such as "Rows,344" hold a number too, but fill only two cells.
    enough = min(3, median(len(record.filled) for record in body))

    def is_data(record: Record) -> bool:
        cells = _pick(record, numeric)
        clean = any(map(is_number, cells)) and not any(map(is_text, cells))
        return clean and len(record.filled) >= enough

    def is_names(record: Record) -> bool:
        return sum(map(is_text, _pick(record, numeric))) == len(numeric) > 0

    def is_numbered_title(at: int) -> bool:
        """Such as "Year,2020": it has words, and the first row of names comes soon after it."""
        below = [
            record
            for above, record in pairwise(records[at : at + 4])
            if len(numeric) > 1 or record.start > above.stop
        ]
        worded = any(map(is_text, records[at].filled))
        return worded and any(map(is_names, below)) and not any(map(is_names, records[:at]))

    first_data = next(
        (i for i, record in enumerate(records) if is_data(record) and not is_numbered_title(i)), 0
    )
    n_titles = 0
    while n_titles < first_data and _is_title(records[n_titles], width, numeric):
        n_titles += 1

    position = None
    if has_header is not False:
        position = _best_header(records[: first_data + 1], numeric, body, width, aligned)
    if position is None and (has_header or (has_header is None and not numeric)):
        position = n_titles
    if position is None:
        return Head(None, width, n_titles, records[:n_titles])

    n_above = position + 1
    while n_above < first_data and _is_units(records[n_above], numeric):
        n_above += 1
    names = _fit_names(records[position], width, records[n_above:], aligned)
    left_out = records[:position] + records[position + 1 : n_above]
    return Head(names, max(width, len(names)), n_above, left_out)


def _pick(record: Record, columns: list[int]) -> list[str]:
    return [record.cells[column].strip() for column in columns if column < len(record.cells)]


def _is_title(record: Record, width: int, numeric: list[int]) -> bool:
    if len(record.cells) != width:
        return is_text(record.filled[0])
    return len(record.filled) == 1 < len(numeric) and is_text(record.filled[0])


def _is_units(record: Record, numeric: list[int]) -> bool:
    cells = _pick(record, numeric)
    if any(map(is_number, cells)):
        return False
    return sum(map(is_text, cells)) > 1 or any(
        _UNIT.fullmatch(cell) and (len(numeric) > 1 or not is_missing(cell)) for cell in cells
    )


def _best_header(
    records: list[Record], numeric: list[int], body: list[Record], width: int, aligned: bool
) -> int | None:
    """The row with the most distinct names: titles, group names and units have fewer."""
    best, most = None, 0
    for position, record in enumerate(records):
        cells = _pick(record, numeric)
        worded = sum(map(is_text, cells)) > sum(map(is_number, cells))
        if not worded and not _numbers_are_names(record, numeric, body):
            continue
        if aligned and len(_without_hash(record.cells)) not in (width, width - 1):
            continue
        if record.filled == record.cells[:1] and len(numeric) > 1:
            continue
        count = min(len(set(record.filled)), width)
        after_gap = position > 0 and record.start > records[position - 1].stop
        after_prose = best is not None and records[best].is_prose and not record.is_prose
        if count > most or (count == most and (after_gap or after_prose)):
            best, most = position, count
    return best


def _numbers_are_names(record: Record, numeric: list[int], body: list[Record]) -> bool:
    """Years above values that are not years, or 0, 1, 2 above values that are never whole."""
    columns = [c for c in numeric if c < len(record.cells) and is_number(record.cells[c])]
    cells = _pick(record, columns)
    if not cells or not all(map(_WHOLE.fullmatch, cells)):
        return False
    below = [cell for row in body if row is not record for cell in _pick(row, columns)]
    if len(cells) == 1 and not any(map(is_text, _pick(record, numeric))):
        return False
    if all(map(_YEAR.fullmatch, cells)) and len(set(cells)) == len(cells):
        return 2 * sum(_YEAR.fullmatch(cell) is not None for cell in below) < len(below)
    steps = {int(right) - int(left) for left, right in pairwise(cells)}
    counts_up = len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or cells == ["0", "1"])
    return counts_up and len(body) >= 5 and not any(map(_WHOLE.fullmatch, below))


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
    labelled = all(map(is_text, labels)) or labels == [
        str(number + (labels[0] == "1")) for number in range(len(labels))
    ]
    if len(names) == width - 1 and (labelled or aligned):
        return ["", *names]
    raise TableError(
        f"line {header.start + 1} has {len(names)} names but line {full[0].start + 1} has "
        f"{len(full[0].cells)} cells; name every column and quote cells that hold the "
        "separator, or pass --no-header if the first is a title"
    )
