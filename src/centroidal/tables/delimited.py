"""Read a delimited text file: find its layout from a sample, then let DuckDB load all of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from centroidal.runtime.language import phrase
from centroidal.tables.decoding import decoded_blocks, find_encoding
from centroidal.tables.header import find_head
from centroidal.tables.loading import MAX_LINE_BYTES, load_cells, too_long
from centroidal.tables.notes import Note, Quote
from centroidal.tables.separators import (
    CELL_PATTERNS,
    find_separator,
    parse_separator,
    split_records,
)
from centroidal.tables.spelling import is_text
from centroidal.tables.table import Origin, Table, TableError, check_size
from centroidal.tables.workspace import Workspace

_SAMPLE_LINES = 400
_SAMPLE_CHARACTERS = 100_000
_FEWEST_SAMPLE_LINES = 12
_MOST_FOOTER_LINES = 10
_FOOTER_CHARACTERS = 2**16
_NAME = re.compile(r"\w[\w-]*(?: \w+)?\s*")  # It may be a row whose other cells are missing.


def read_delimited(
    file: IO[bytes],
    space: Workspace,
    encoding: str | None,
    separator: str | None,
    has_header: bool | None,
    every_row: bool,
) -> Table:
    """Read every cell of `file` as text. What is left as None is found from the file."""
    encoding = encoding or find_encoding(file)
    blocks = decoded_blocks(file, encoding)
    lines, rest = _first_lines(blocks)
    separator = find_separator(lines) if separator is None else parse_separator(separator)
    records = split_records(lines, separator)
    if not records:
        raise TableError("the file has no rows")
    check_size(1, max(len(record.cells) for record in records), space)

    head = find_head(records, has_header, aligned=separator in CELL_PATTERNS)
    head = head.keeping_doubtful_row() if every_row else head
    if head.n_above == len(records) and not rest:
        raise TableError("the file has a header but no rows of data")
    n_skipped = records[head.n_above - 1].stop if head.n_above else 0
    footer: list[str] = []

    def body() -> Iterator[str]:
        text = "".join(lines[n_skipped:]) + rest
        for block in blocks:
            yield text[:-_FOOTER_CHARACTERS]
            text = text[-_FOOTER_CHARACTERS:] + block
        stop = _footer_start(text, separator, head.width, every_row)
        footer.extend(text[stop:].split("\n"))
        yield text[:stop]

    widest = max(len(record.cells) for record in records[max(head.n_above - 1, 0) :])
    source = Origin("text", head.names is not None, encoding, separator)
    table = load_cells(body(), space, source, head, widest, n_skipped, every_row)
    notes = [
        Note(
            phrase("line {n} is not data and was left out: ", n=record.start + 1),
            Quote(lines[record.start].strip()),
        )
        for record in head.left_out
    ]
    notes += [
        Note(phrase("a line below the table is not data and was left out: "), Quote(line.strip()))
        for line in footer
        if split_records([line], separator)
    ]
    return replace(table, notes=(*notes, *table.notes))


def _first_lines(blocks: Iterator[str]) -> tuple[list[str], str]:
    """The sample, and the text that was read beyond it: none only if there is no more."""
    lines: list[str] = []
    text, start, n_filled, n_characters = "", 0, 0, 0
    while n_filled < _SAMPLE_LINES and len(lines) < 100 * _SAMPLE_LINES:
        if n_characters > _SAMPLE_CHARACTERS and n_filled >= _FEWEST_SAMPLE_LINES:
            break
        stop = text.find("\n", start) + 1
        if (stop or len(text)) - start > MAX_LINE_BYTES:
            raise too_long(len(lines) + 1)
        if stop:
            lines.append(text[start:stop])
            n_filled += not lines[-1].isspace()
            start, n_characters = stop, n_characters + stop - start
        elif (block := next(blocks, None)) is not None:
            text, start = text[start:] + block, 0
        else:
            break
    return lines, text[start:] or next(blocks, "")


def _footer_start(text: str, separator: str, width: int, every_row: bool) -> int:
    """Where closing remarks begin: last lines of text that hold no separator."""
    stop = len(text)
    for _ in range(_MOST_FOOTER_LINES if width > 1 else 0):
        line_start = text.rfind("\n", 0, stop - 1) + 1
        line = text[line_start:stop]
        if line_start == 0 or line.count('"') % 2:
            break
        if records := split_records([line], separator):
            cells = records[0].cells
            remark = len(cells) != width if separator in CELL_PATTERNS else len(cells) == 1
            if every_row and separator not in CELL_PATTERNS and _NAME.fullmatch(line):
                break
            if not remark or not all(map(is_text, cells)):
                break
        stop = line_start
    kept_all = not any(split_records(text[stop:].splitlines(), separator))
    return len(text) if kept_all else stop
