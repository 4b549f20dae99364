"""Read a delimited text file: find its layout from a sample, then let DuckDB load all of it."""

import charset_normalizer

from centroidal.tables.header import find_head
from centroidal.tables.loading import MAX_LINE_BYTES, load_cells
from centroidal.tables.separators import (
    CELL_PATTERNS,
    find_separator,
    parse_separator,
    split_records,
)
from centroidal.tables.spelling import is_text
from centroidal.tables.table import Source, Table, TableError, check_size, excerpt

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_SAMPLE_LINES = 400
_SAMPLE_CHARACTERS = 100_000
_FEWEST_SAMPLE_LINES = 12
_MOST_FOOTER_LINES = 10


def read_delimited(
    data: bytes,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    has_header: bool | None = None,
) -> Table:
    """Read every cell of `data` as text. What is left as None is found from the file."""
    text, encoding = _decode(data, encoding)
    lines = _first_lines(text)
    separator = find_separator(lines) if separator is None else parse_separator(separator)
    records = split_records(lines, separator)
    if not records:
        raise TableError("the file has no rows")
    check_size(1, max(len(record.cells) for record in records))

    head = find_head(records, has_header, aligned=separator in CELL_PATTERNS)
    if head.n_above == len(records) and len(text) == sum(map(len, lines)):
        raise TableError("the file has a header but no rows of data")
    check_size(text.count("\n"), head.width)
    n_skipped = records[head.n_above - 1].stop if head.n_above else 0
    start = sum(map(len, lines[:n_skipped]))
    stop = _footer_start(text, start, separator, head.width)

    notes = [
        f"line {record.start + 1} is not data and was left out: "
        + excerpt(lines[record.start].strip())
        for record in head.left_out
    ]
    notes += [
        f"a line below the table is not data and was left out: {excerpt(line.strip())}"
        for line in text[stop:].split("\n")
        if line.strip()
    ]
    widest = max(len(record.cells) for record in records[max(head.n_above - 1, 0) :])
    loaded = load_cells(text, range(start, stop), separator, head.width, widest, n_skipped)

    header = list(head.names or [])
    header += [""] * (max(head.width, loaded.used_width) - len(header))
    # A separator at the end of every line does not make a column.
    while len(header) > loaded.used_width and not header[-1].strip():
        header.pop()
    source = Source("text", head.names is not None, encoding, separator)
    return Table(loaded.database, tuple(header), loaded.n_rows, source, (*notes, *loaded.notes))


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The file's text with every line ended by a line feed, and its encoding."""
    if encoding is None:
        match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
        if match is None:
            raise TableError(
                "this is not text in UTF-8, UTF-16, GB18030 or Windows-1252; "
                "save it as CSV, or name its --encoding"
            )
        text, encoding = str(match), match.encoding
    else:
        try:
            text = data.decode(encoding)
        except LookupError:
            raise TableError(f"--encoding {encoding} is not a known text encoding") from None
        except UnicodeError as error:
            raise TableError(f"this is not {encoding} text ({error})") from None
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return (text if text.endswith("\n") else text + "\n"), encoding


def _first_lines(text: str) -> list[str]:
    lines: list[str] = []
    start = n_filled = 0
    while start < len(text) and n_filled < _SAMPLE_LINES and len(lines) < 100 * _SAMPLE_LINES:
        if start > _SAMPLE_CHARACTERS and n_filled >= _FEWEST_SAMPLE_LINES:
            break
        stop = text.index("\n", start) + 1
        if stop - start > MAX_LINE_BYTES:
            raise TableError(
                f"line {len(lines) + 1} is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
            )
        lines.append(text[start:stop])
        n_filled += not lines[-1].isspace()
        start = stop
    return lines


def _footer_start(text: str, start: int, separator: str, width: int) -> int:
    """Where closing remarks begin: last lines of text that hold no separator."""
    stop = len(text)
    for _ in range(_MOST_FOOTER_LINES if width > 1 else 0):
        line_start = text.rfind("\n", 0, stop - 1) + 1
        line = text[line_start:stop]
        if line_start <= start or line.count('"') % 2:
            break
        if records := split_records([line], separator):
            cells = records[0].cells
            remark = len(cells) != width if separator in CELL_PATTERNS else len(cells) == 1
            if not remark or not all(map(is_text, cells)):
                break
        stop = line_start
    kept_all = not any(split_records(text[stop:].splitlines(), separator))
    return len(text) if kept_all else stop
