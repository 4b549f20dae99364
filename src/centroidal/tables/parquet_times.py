"""Parquet stores times in UTC, and periods as counts. Its writers note what they were."""

import base64
import re
import struct
from collections import defaultdict
from typing import Any

import duckdb

from centroidal.runtime.language import phrase
from centroidal.sources.database import Database, sql_text
from centroidal.sources.parquet import ParquetFile, metadata, pandas_notes
from centroidal.tables.notes import Note, excerpt

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?")
# As pandas spells them. A period of another length becomes a label, so that it is no measurement.
_PERIODS = {
    "D": "DATE '1970-01-01' + {0}::INTEGER",
    "M": "strftime(DATE '1970-01-01' + to_months({0}::INTEGER), '%Y-%m')",
    "Q": "(({0} + 4 * 1970) // 4) || 'Q' || (({0} + 4 * 1970) % 4 + 1)",
    "Y": "1970 + {0}",
}
# The slots of Arrow's Message.fbs and Schema.fbs that lead to a zone, and the type that has one.
_SCHEMA, _FIELDS, _NAME, _KIND, _TYPE, _ZONE, _TIMESTAMP = 2, 1, 0, 2, 3, 1, 10
_DICTIONARY, _IS_ORDERED = 4, 2


def with_times_as_saved(
    database: Database, files: list[ParquetFile], rows: duckdb.DuckDBPyRelation
) -> tuple[list[str], list[Note]]:
    """An expression for each column of `rows`, which are those of the `files`."""
    try:
        return _expressions(database, files, rows)
    except (ValueError, KeyError, struct.error) as error:
        raise duckdb.InvalidInputException("damaged metadata") from error


def _expressions(
    database: Database, files: list[ParquetFile], rows: duckdb.DuckDBPyRelation
) -> tuple[list[str], list[Note]]:
    by_pandas, cells = _pandas_columns(metadata(database, files[0])), []
    for i, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True)):
        period = re.match(r"period\[([A-Za-z]+)", str(by_pandas.get(name, {}).get("numpy_type")))
        if period and kind.id == "bigint":
            cells.append(_PERIODS.get(period[1], f"'{period[1]}' || {{0}}").format(f"#{i + 1}"))
        else:
            cells.append(f"#{i + 1}")
    zoned = [i for i, kind in enumerate(rows.types) if re.match("TIMESTAMP.*(ZONE|TZ)", str(kind))]
    if not zoned:
        return cells, []
    database.execute("SET GLOBAL TimeZone = 'UTC'")  # DuckDB would use this machine's.
    known = {name for (name,) in database.sql("SELECT name FROM pg_timezone_names()").fetchall()}
    saved, notes = [_saved_zones(metadata(database, file)) for file in files], []
    for column in zoned:
        name, by_zone = rows.columns[column], defaultdict(list)
        for file, zones in enumerate(saved):
            by_zone[zones.get(name, "UTC")].append(file)
        cases = []
        for zone, indices in by_zone.items():
            if not (zone in known or _OFFSET.fullmatch(zone)):
                unknown = phrase(
                    "column {name} has the unknown time zone {zone}, and was read in UTC",
                    name=excerpt(name),
                    zone=excerpt(zone),
                )
                notes.append(Note(unknown))
                zone = "UTC"
            chosen = f"file_index IN {indices}" if len(by_zone) > 1 else "true"
            cases.append(f"WHEN {chosen} THEN {_spelt(cells[column], zone)}")
        cells[column] = f"CASE {' '.join(cases)} END"
    return cells, notes


def _spelt(cell: str, zone: str) -> str:
    """Such as 2024-01-01 03:00:00+08."""
    time = f"{cell}::TIMESTAMPTZ"
    local = f"timezone({sql_text(zone)}, {time})"
    if offset := _OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups("0")
        local = f"(timezone('UTC', {time}) {sign} to_minutes({60 * int(hours) + int(minutes)}))"
    ahead = f"((epoch_ms({local}) - epoch_ms({time})) // 60000)"
    return f"""{local}::VARCHAR || if({ahead} < 0, '-', '+')
        || replace(printf('%02d:%02d', abs({ahead}) // 60, abs({ahead}) % 60), ':00', '')"""


def _pandas_columns(saved: dict[bytes, bytes]) -> dict[str, Any]:
    columns = pandas_notes(saved).get("columns", ())
    return {column.get("field_name") or column["name"]: column for column in columns}


def _saved_zones(saved: dict[bytes, bytes]) -> dict[str, str]:
    """pyarrow and polars save Arrow's schema; fastparquet saves only pandas's own notes."""
    if schema := saved.get(b"ARROW:schema"):
        return _arrow_schema(base64.b64decode(schema))[0]
    return {
        name: str(zone)
        for name, column in _pandas_columns(saved).items()
        if (zone := (column.get("metadata") or {}).get("timezone"))
    }


def ordered_columns(saved: dict[bytes, bytes]) -> set[str]:
    """Those that Arrow's schema marks as ordered categoricals."""
    try:
        schema = saved.get(b"ARROW:schema")
        return _arrow_schema(base64.b64decode(schema))[1] if schema else set()
    except (ValueError, struct.error):
        return set()  # The values are whole without it.


def _arrow_schema(message: bytes) -> tuple[dict[str, str], set[str]]:
    """The zones and the ordered columns. Walking the FlatBuffer spares an install of pyarrow."""

    def number(form: str, at: int) -> int:
        return int(struct.unpack_from("<" + form, message, at)[0])

    def slot(table: int, index: int) -> int:
        """Where a table's field is, or 0 if it is absent."""
        slots, entry = table - number("i", table), 4 + 2 * index
        offset = number("H", slots + entry) if entry < number("H", slots) else 0
        return offset and table + offset

    def follow(at: int) -> int:
        return at + number("I", at)

    def text(at: int) -> str:
        start = follow(at)
        return message[start + 4 : start + 4 + number("I", start)].decode() if at else ""

    root = follow(8 if message.startswith(b"\xff" * 4) else 4)
    fields, zones = follow(slot(follow(slot(root, _SCHEMA)), _FIELDS)), {}
    ordered = set()
    for position in range(number("I", fields)):
        field = follow(fields + 4 + 4 * position)
        if number("B", slot(field, _KIND)) == _TIMESTAMP:
            zone = text(slot(follow(slot(field, _TYPE)), _ZONE))
            zones[text(slot(field, _NAME))] = zone or "UTC"
        if encoding := slot(field, _DICTIONARY):
            flag = slot(follow(encoding), _IS_ORDERED)
            ordered |= {text(slot(field, _NAME))} if flag and number("B", flag) else set()
    return zones, ordered
