"""Load the data lines of a text table into DuckDB, and account for every row that does not fit."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress
from pathlib import Path

import duckdb
import numpy as np

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.sources.database import Database, sql_text
from centroidal.tables.header import Head
from centroidal.tables.notes import Note
from centroidal.tables.separators import CELL_PATTERNS
from centroidal.tables.spelling import MISSING_MARKERS
from centroidal.tables.table import RARE_MARKS, Origin, Table, TableError, check_size
from centroidal.tables.workspace import Workspace

MAX_LINE_BYTES = 2 * 2**20
# DuckDB would take 16 times the longest line, for each thread.
_BUFFER_BYTES = 2 * MAX_LINE_BYTES
_PART_BYTES = 2**15  # for each column, in the search for a faulty line

# Text that no file holds. As the null marker, it leaves NULL to mean "the row ended early".
_NEVER = "\x1e\x01\x1f"
# An added last row. After an unclosed quote DuckDB drops the rest of a file without a word.
_END = "end\x1e\x02"
_UNCLOSED = "has a quote that is not closed at the end of its cell"


def load_cells(
    texts: Iterable[str],
    space: Workspace,
    source: Origin,
    head: Head,
    widest: int,
    n_skipped: int = 0,
    keep_blank: bool = False,
) -> Table:
    """The rows in `texts`, which together start `n_skipped` lines into their file.

    Rows should be as wide as the `head`. Up to `widest` cells are read, in case the surplus is
    blank. With `keep_blank`, a row of empty cells counts unless only such rows follow it.
    """
    separator, width = source.separator or ",", head.width  # A sheet comes as CSV.
    # DuckDB only sees this copy: it would take the user's path for a pattern or an address.
    copy, n_lines, last_quoted_line = space.folder / "cells.txt", n_skipped, 0
    with copy.open("wb") as file:
        n_open, marks = 0, set[str]()  # The first counts the bytes of a line that has not ended.
        for text in texts:
            data = text.encode()
            # DuckDB reports a long line only while that fits its buffer.
            if n_open + data.find(b"\n") % (len(data) + 1) > MAX_LINE_BYTES:
                raise too_long(n_lines + 1)
            n_open = len(data) - 1 - data.rfind(b"\n") if b"\n" in data else n_open + len(data)
            if '"' in text:
                last_quoted_line = n_lines + text.count("\n", 0, text.rfind('"')) + 1
            n_lines += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            marks.update(mark for mark in RARE_MARKS if mark in text)
            file.write(data)
        file.write(f"{_END}\n".encode())
    check_size(n_lines, width, space)

    database, n_columns = space.open_database(width), max(width, widest) + 1
    quoted, aligned = last_quoted_line > 0, separator in CELL_PATTERNS
    scan = partial(_aligned_rows if aligned else _csv_rows, separator, n_columns, quoted)
    filled = _any_filled(range(n_columns))
    kept = f"{filled} OR c{width - 1} IS NOT NULL" if keep_blank and width > 1 else filled
    try:
        database.execute(f"CREATE TABLE cells AS SELECT * FROM ({scan(copy)}) WHERE {kept}")
    except duckdb.InvalidInputException as error:
        line, fault = _first_fault(database, copy, scan, n_columns)
        where = f"line {line + n_skipped}" if line else "a line"
        raise _explain(where, fault, width, quoted) from error
    copy.unlink()

    if database.execute(f"DELETE FROM cells WHERE c0 = '{_END}'").fetchall() != [(1,)]:
        raise TableError(f"line {last_quoted_line} {_UNCLOSED}")
    if keep_blank:
        last = f"SELECT coalesce(max(rowid), -1) FROM cells WHERE {filled}"
        database.execute(f"DELETE FROM cells WHERE rowid > ({last})")
    n_rows = database.execute("SELECT count(*) FROM cells").fetchall()[0][0]
    if n_rows == 0:
        raise TableError("the file has no rows of data")
    with_notes = width if aligned else _width_with_notes(database, width, n_columns)
    is_typed = quoted and not aligned and source.format == "text"  # A sheet's quotes are ours.
    notes = _check_quotes(database, width, separator) if is_typed else []
    notes += _check_widths(database, width, range(with_notes, n_columns), aligned)
    header = [*(head.names or [])]
    header += [""] * (with_notes - len(header))
    # A separator at the end of every line does not make a column.
    n_named = max((column + 1 for column, name in enumerate(header) if name.strip()), default=1)
    del header[max(_filled_among(database, range(n_named, len(header))), default=n_named - 1) + 1 :]
    held = "".join(mark for mark in RARE_MARKS if mark in marks and (quoted or mark != separator))
    remarks = tuple(map(Note, notes))
    return Table(database, space, tuple(header), n_rows, source, remarks, marks=held)


def too_long(line: int) -> TableError:
    return TableError(f"line {line} is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")


def _advice() -> str:
    return f"quote cells that hold the separator, or name the {option('separator')}"


def _is_filled(column: int) -> str:
    return _any_filled(range(column, column + 1))


def _any_filled(columns: range) -> str:
    # Trimming is slow, and only rows that start with a blank need it.
    text = f"trim(concat({', '.join(f'c{column}' for column in columns)}), ' \t\x1a')"
    first = f"c{columns[0]}"
    short = f"WHEN {first} IS NULL THEN false"  # The row ended before these columns.
    return f"(CASE WHEN {first} >= '!' THEN true {short} ELSE {text} <> '' END)"


def _csv_rows(separator: str, n_columns: int, quoted: bool, path: Path, lax: bool = False) -> str:
    """If `lax`, faulty lines go to the table `reject_errors`, and raise no error."""
    columns = ", ".join(f"c{column}: 'VARCHAR'" for column in range(n_columns))
    quote = sql_text('"' if quoted else "")
    # DuckDB cannot pad short rows in parallel where a quoted cell may hold a line break.
    return f"""
        FROM read_csv({sql_text(str(path))}, columns = {{{columns}}}, auto_detect = false,
            header = false, delim = {sql_text(separator)}, quote = {quote}, escape = {quote},
            new_line = '\\n', nullstr = '{_NEVER}', null_padding = true, parallel = {not quoted},
            max_line_size = {MAX_LINE_BYTES}, buffer_size = {_BUFFER_BYTES},
            hive_partitioning = false, store_rejects = {lax})"""


def _aligned_rows(
    separator: str, n_columns: int, quoted: bool, path: Path, lax: bool = False
) -> str:
    if separator == "whitespace" and not quoted:
        cells = "list_filter(string_split(replace(c0, '\t', ' '), ' '), lambda c: c <> '')"
    else:
        cells = f"""list_transform(regexp_extract_all(c0, {sql_text(CELL_PATTERNS[separator])}),
            lambda c: CASE WHEN c LIKE '"%"' THEN replace(c[2:-2], '""', '"') ELSE c END)"""
    columns = ", ".join(f"parts[{column + 1}] AS c{column}" for column in range(n_columns))
    lines = _csv_rows(_NEVER[::-1], 1, False, path, lax)
    return f"SELECT {columns} FROM (SELECT {cells} AS parts {lines})"


def _first_fault(
    database: Database, copy: Path, scan: Callable[[Path, bool], str], n_columns: int
) -> tuple[int, str]:
    """Its line and its kind. The file is read in parts, as DuckDB holds every fault in memory."""
    part, n_before, text = copy.with_name("part.txt"), 0, b""
    with copy.open("rb") as file:
        while more := file.read(min(_PART_BYTES * n_columns, _BUFFER_BYTES)):
            text += more + file.readline()
            part.write_bytes(text + f"{_END}\n".encode())
            query = f"SELECT bool_or(c0 = '{_END}') FROM ({scan(part, True)})"
            [(ends_outside_quotes,)] = database.execute(query).fetchall()
            query = "SELECT line_byte_position, error_type FROM reject_errors ORDER BY 1"
            if fault := database.execute(query).fetchone():
                start = len(text) - len(text[fault[0] :].lstrip(b"\n"))  # after any blank lines
                return n_before + text.count(b"\n", 0, start) + 1, fault[1]
            if ends_outside_quotes:
                n_before, text = n_before + text.count(b"\n"), b""
    return 0, ""


def _explain(where: str, fault: str, width: int, quoted: bool) -> TableError:
    if fault == "TOO MANY COLUMNS":
        # DuckDB says the same of a quote that is still open where its buffer ends.
        either = ", or an unclosed quote" if quoted else ""
        return TableError(f"{where} has more than the table's {width} cells{either}; {_advice()}")
    if fault == "LINE SIZE OVER MAXIMUM":
        return TableError(
            f"{where} has an unclosed quote or is longer than {MAX_LINE_BYTES >> 20} MiB"
        )
    return TableError(f"{where} {_UNCLOSED}")


def _rows_where(database: Database, condition: str) -> tuple[int, int]:
    """How many rows meet `condition`, and the first of them, counted from 1."""
    query = f"SELECT count(*), min(rowid) + 1 FROM cells WHERE {condition}"
    count, first = database.execute(query).fetchall()[0]
    return count, first


def _filled_among(database: Database, columns: range) -> list[int]:
    if not columns:
        return []
    tests = ", ".join(f"bool_or({_is_filled(column)})" for column in columns)
    return list(compress(columns, database.execute(f"SELECT {tests} FROM cells").fetchall()[0]))


def _width_with_notes(database: Database, width: int, n_columns: int) -> int:
    """Words beyond a last column of numbers are side notes: a slipped row ends in a number."""

    def is_words(column: int) -> str:
        markers = ", ".join(map(sql_text, MISSING_MARKERS))
        cell = f"lower(trim(c{column}))"
        return f"(regexp_matches({cell}, '^[^0-9]*\\pL') AND {cell} NOT IN ({markers}))"

    if not (used := _filled_among(database, range(width, n_columns))):
        return width
    doubtful = [is_words(width - 1), *(f"({_is_filled(c)} AND NOT {is_words(c)})" for c in used)]
    return width if _rows_where(database, " OR ".join(doubtful))[0] else used[-1] + 1


def _check_widths(database: Database, width: int, beyond: range, aligned: bool) -> list[str]:
    count, first = _rows_where(database, _any_filled(beyond) if beyond else "false")
    if count:
        raise TableError(f"data row {first} has more than the table's {width} cells; {_advice()}")
    count, first = _rows_where(database, f"c{width - 1} IS NULL")
    if not count:
        return []
    if aligned:
        raise TableError(
            f"data row {first} has fewer than the table's {width} cells, and blanks do not "
            "show which is missing; write NA in its place"
        )
    others = phrase(" (and {n:,} more)", n=count - 1) if count > 1 else ""
    return [
        phrase(
            "data row {row}{more} has fewer than {width} cells; the last count as missing",
            row=first,
            more=others,
            width=width,
        )
    ]


def _check_quotes(database: Database, width: int, separator: str) -> list[str]:
    """Two stray quotes make valid CSV in which one cell has swallowed the rows between them."""
    row = "concat(" + ", ".join(f"c{column}" for column in range(width)) + ")"
    n_separators = f"len(string_split({row}, {sql_text(separator)})) - 1"
    broken = f"contains({row}, '\n')"
    count, first = _rows_where(
        database, f"CASE WHEN {broken} THEN {n_separators} >= {width - 1} END"
    )
    if not count:
        return []
    n_long, long = _rows_where(database, f"strlen({row}) > {MAX_LINE_BYTES}")
    if n_long:
        raise TableError(f"data row {long} {_UNCLOSED}")
    # Addresses have line breaks and commas too, but not always a row's worth for each break.
    edge = f"[\\n\\x{{{ord(separator):x}}}]"
    swallowed = f"""{n_separators} = {width - 1} * (len(string_split({row}, '\n')) - 1)
        AND regexp_matches({row}, '{edge}[+-]?[0-9.,]*[0-9]{edge}')"""
    if not _rows_where(database, f"CASE WHEN {broken} THEN NOT ({swallowed}) END")[0]:
        raise TableError(f"data row {first} has a stray quote that takes in the rows below it")
    return [
        phrase(
            "data row {row} has a quoted cell that seems to hold other rows; check its quotes",
            row=first,
        )
    ]
