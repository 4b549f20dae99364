"""Write a table back out, with columns added, as CSV that Excel opens safely."""

import csv
import io
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numpy.typing import NDArray

from centroidal.sources.database import Database, sql_text
from centroidal.tables import spelling
from centroidal.tables.replacing import replacing
from centroidal.tables.table import Table, builtin_errors, claim_name, rows_of

_BLOCK_ROWS = 122_880  # One of DuckDB's row groups.
_ROW_BYTES, _CELL_BYTES = 256, 16  # that a block needs, for the added columns and their notes
_FORMULA = r"^\s*[=+@-]"
# Cells that start like a formula but that Excel shows as they are: numbers and dashes.
_HARMLESS = rf"\s*(?:[+-]?(?:{spelling.POINT_NUMBER}|{spelling.COMMA_NUMBER})%?|-+|[+])\s*"


@builtin_errors()
def write_csv(
    path: Path, table: Table, add: Callable[[slice], Mapping[str, NDArray[Any]]]
) -> list[str]:
    """Write the cells as typed, then the columns that `add` gives for each block of rows.

    Returns the names that those columns got.
    """
    added = add(slice(0, 1))
    taken: set[str] = {name.casefold() for name in table.names}
    added_names = [claim_name(name, taken) for name in added]
    header = [
        typed if typed.strip() else name
        for typed, name in zip(table.header, table.names, strict=True)
    ] + added_names

    columns = [
        f"nullif(c{column}, '')" if column in table.plain_columns else _inert(f"c{column}")
        for column in range(len(table.header))
    ]
    columns += [
        _inert(f"a{column}::VARCHAR") if values.dtype == object else f"a{column}"
        for column, values in enumerate(added.values())
    ]

    def write_block(cursor: Database, rows: slice) -> Path:
        # DuckDB only sees this path: it would take the user's for an address.
        part = Path(folder, f"{rows.start}.csv")
        cursor.register("added", {f"a{i}": v for i, v in enumerate(add(rows).values())})
        cursor.execute(f"""
            COPY (SELECT {", ".join(columns)}
                FROM (FROM {rows_of("cells", rows)}) POSITIONAL JOIN added)
            TO {sql_text(str(part))} (FORMAT csv, HEADER false, NEW_LINE '\\r\\n')""")
        return part

    # DuckDB runs a positional join on one thread, so blocks of rows are written side by side.
    row_bytes = table.n_cursors * (_ROW_BYTES + _CELL_BYTES * len(columns))
    spans = table.space.spans(table.n_rows, row_bytes, _BLOCK_ROWS)
    with (
        TemporaryDirectory(dir=table.space.folder) as folder,
        replacing(path) as file,
        table.side_by_side(write_block, spans) as parts,
    ):
        file.write(_as_csv([header]))
        for part in parts:
            with part.open("rb") as lines:
                shutil.copyfileobj(lines, file, 2**20)
            part.unlink()
    return added_names


def write_records(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a small table in the same Excel-safe form. None and NaN become blank cells."""
    with replacing(path) as file:
        file.write(_as_csv([header, *rows]))


@contextmanager
def _own_rows(path: Path) -> Iterator[Iterator[list[str]]]:
    """Of a file that this module wrote."""
    usual = csv.field_size_limit(2**31 - 1)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield filter(None, csv.reader(file))
    except (UnicodeDecodeError, csv.Error, LookupError) as error:
        raise ValueError(f"{path} has been changed since it was written") from error
    finally:
        csv.field_size_limit(usual)


def read_header(path: Path) -> list[str]:
    with _own_rows(path) as rows:
        return next(rows, [])


def write_derived_column(
    path: Path, source: int, title: str, texts: Mapping[str, str], replaces: bool
) -> None:
    """Put the `texts` of a column's cells beside it, perhaps in place of the column there."""
    inert, place = (
        {k: _inert_value(x) for k, x in texts.items()},
        slice(source + 1, source + 1 + replaces),
    )
    with _own_rows(path) as rows, replacing(path) as file:
        lines = io.TextIOWrapper(file, "utf-8-sig", newline="")
        writer = csv.writer(lines)
        for number, row in enumerate(rows):
            row[place] = [inert[row[source]] if number else title]
            writer.writerow(row)
        lines.detach()


def _as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert_value, row) for row in rows)
    # Without the byte-order mark, Excel reads UTF-8 as the system's code page.
    return text.getvalue().encode("utf-8-sig")


def _inert_value(value: object) -> str:
    text = "" if value is None or value != value else str(value)
    return "'" + text if re.match(_FORMULA, text) and not re.fullmatch(_HARMLESS, text) else text


def _inert(cell: str) -> str:
    """`cell`, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"""CASE
        WHEN {cell} = '' THEN NULL
        WHEN {cell} >= 'A' OR ({cell} >= '.' AND {cell} < '=') THEN {cell}
        WHEN regexp_full_match({cell}, {sql_text(_HARMLESS)}) THEN {cell}
        WHEN regexp_matches({cell}, {sql_text(_FORMULA)}) THEN '''' || {cell}
        ELSE {cell} END"""
