"""Opening DuckDB, and telling the system's faults from those of the data."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:  # A fit of an array should not wait for its import.
    import duckdb

Database: TypeAlias = "duckdb.DuckDBPyConnection"

# The types of a column.
NUMBERS = re.compile(r"FLOAT|DOUBLE|BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\(.*\)")
VECTORS = re.compile(rf"({NUMBERS.pattern})\[\d*\]")

_SETTINGS = {
    # No extension is loaded, so it cannot reach the network.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,
}


def connect(**settings: str | int) -> Database:
    import duckdb

    return _session(duckdb.connect(config={**_SETTINGS, **settings}))


def new_cursor(database: Database) -> Database:
    return _session(database.cursor())


def _session(connection: Database) -> Database:
    """A cursor does not inherit these settings."""
    return connection.execute("SET enable_progress_bar = false; SET errors_as_json = true")


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _facts(message: str) -> dict[str, str]:
    """The fields of DuckDB's error. One from a background thread is nested in another."""
    try:
        facts: dict[str, str] = json.loads(message[message.index("{") :])
        return facts | _facts(facts["exception_message"])
    except (ValueError, KeyError):
        return {"exception_message": message}


@contextlib.contextmanager
def system_errors() -> Iterator[None]:
    """Raise Python's own exceptions where DuckDB meets Ctrl-C, or the system refuses it."""
    import duckdb

    try:
        yield
    except duckdb.IOException as error:
        facts = _facts(str(error))
        if number := int(facts.get("errno", 0)):
            raise OSError(number, os.strerror(number)) from error
        raise duckdb.IOException(facts["exception_message"]) from error
    except (duckdb.InterruptException, RuntimeError) as error:
        if "interrupted" in str(error).lower():  # From Python, it has no class and no field.
            raise KeyboardInterrupt from error
        raise
