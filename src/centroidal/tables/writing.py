"""Write a table back out, with columns added, as CSV that Excel opens safely."""

import csv
import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from numpy.typing import NDArray

from centroidal.tables import spelling
from centroidal.tables.loading import sql_text
from centroidal.tables.table import Table, TableError, builtin_errors, claim_name

_BLOCK_ROWS = 122_880  # One of DuckDB's row groups.
_WRITERS = min(os.cpu_count() or 1, 8)
_FORMULA = r"^\s*[=+@-]"
# Cells that start like a formula but that Excel shows as they are: numbers and dashes.
_HARMLESS = rf"\s*(?:(?:{spelling.POINT_NUMBER}|{spelling.COMMA_NUMBER})%?|-+|[+])\s*"


def refuse_overwriting(source: Path | None, target: Path) -> None:
    """Raise if `target` is `source`, under its own name or through a link."""
    if source is not None and target.exists() and target.samefile(source):
        raise TableError(f"writing {target} would overwrite the input; choose another --out")


@builtin_errors()
def write_csv(path: Path, table: Table, added: Mapping[str, NDArray[Any]]) -> list[str]:
    """Write the cells as typed, then the `added` columns, and return the names those got."""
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
    header_line = ",".join(_quoted(_inert_value(name)) for name in header) + "\r\n"

    def write_block(start: int, folder: str) -> Path:
        # DuckDB only sees this path: it would take the user's for an address.
        part, stop = Path(folder, f"{start}.csv"), start + _BLOCK_ROWS
        with table.database.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            cursor.register("added", {f"a{i}": v[start:stop] for i, v in enumerate(added.values())})
            cursor.execute(f"""
                COPY (SELECT {", ".join(columns)}
                    FROM (FROM cells WHERE rowid >= {start} AND rowid < {stop})
                    POSITIONAL JOIN added)
                TO {sql_text(str(part))} (FORMAT csv, HEADER false, NEW_LINE '\\r\\n')""")
        return part

    # DuckDB runs a positional join on one thread, so blocks of rows are written side by side.
    with TemporaryDirectory(prefix="centroidal-") as folder, replacing(path) as file:
        # Without the byte-order mark, Excel reads UTF-8 as the system's code page.
        file.write(header_line.encode("utf-8-sig"))
        pool = ThreadPoolExecutor(_WRITERS)
        try:
            for part in pool.map(write_block, range(0, table.n_rows, _BLOCK_ROWS), repeat(folder)):
                with part.open("rb") as rows:
                    shutil.copyfileobj(rows, file, 2**20)
                part.unlink()
        finally:
            pool.shutdown(cancel_futures=True)
    return added_names


def write_records(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a small table in the same Excel-safe form. None and NaN become blank cells."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert_value, row) for row in (header, *rows))
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))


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


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if set(name) & set(',"\r\n') else name


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
