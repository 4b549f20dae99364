"""A file's own codes for a missing value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.runtime.wording import counted, option
from centroidal.sources.database import sql_text
from centroidal.tables.blanks import trimmed
from centroidal.tables.notes import Note, Quote
from centroidal.tables.table import Table


def code_as_number(code: str) -> float | None:
    try:
        return number if math.isfinite(number := float(code)) else None
    except ValueError:
        return None


def _test(code: str) -> str:
    """SQL: whether `cell` is the same number, or else the same text in any letter case."""
    if (number := code_as_number(code)) is not None:
        return f"try_cast(cell AS DOUBLE) = {number!r}::DOUBLE"
    return f"lower({trimmed('cell')}) = lower({sql_text(code.strip())})"


def _without(codes: Sequence[str], numbers: Array) -> Array:
    as_numbers = [number for number in map(code_as_number, codes) if number is not None]
    return np.where(np.isin(numbers, as_numbers), np.nan, numbers)


def with_missing(table: Table, codes: Mapping[int, Sequence[str]]) -> Table:
    """The same table, whose `codes` read as blank, and are still written out as typed."""
    if not (codes := {column: own for column, own in codes.items() if own}):
        return table
    stored = {
        column: table.space.map(partial(_without, codes[column]), numbers)
        for column, numbers in table.stored_numbers.items()
        if column in codes and numbers.ndim == 1
    }
    tests = {column: " OR ".join(map(_test, own)) for column, own in codes.items()}
    return replace(table, stored_numbers={**table.stored_numbers, **stored}, blank_where=tests)


def count_missing(table: Table, codes: Mapping[int, Sequence[str]]) -> list[Note]:
    """A note on each code, which shows one that was mistyped."""
    notes = []
    for code in dict.fromkeys(code for own in codes.values() for code in own):
        n_cells = 0
        for group in table.groups(column for column, own in codes.items() if code in own):
            query = f"SELECT count(*) FROM {table.stacked(group)} WHERE {_test(code)}"
            n_cells += table.database.execute(query).fetchall()[0][0]
        found = phrase("{cells}, taken as missing", cells=counted(n_cells, "cell"))
        found = found if n_cells else phrase("no cell")
        where = phrase(", named in {option}, is in {found}", option=option("na"), found=found)
        notes.append(Note(code if code_as_number(code) is not None else Quote(code), where))
    return notes
