"""Decide which columns of a table are measurements to cluster on."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias
from unicodedata import normalize

import numpy as np

from centroidal.runtime.wording import option
from centroidal.tables.dates import is_date
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.numbers import NumericColumn
from centroidal.tables.spelling import is_missing, name_words
from centroidal.tables.table import Table, TableError
from centroidal.workflows.prepare.non_measurements import Evidence, is_named_as_identifier

Columns: TypeAlias = str | int | Iterable[str | int] | None

# A numeric column may hold one stray text cell, or up to this share of them.
_STRAY_SHARE = 0.05
_ADDED = re.compile("cluster\n(?:segment\n)?distance\n(?:probability\n)?note$", re.MULTILINE)


class Skip(NamedTuple):
    """Why a column is not used: `reason` is one word, and `detail` is for people."""

    reason: str
    detail: str = ""


def find_columns(names: Sequence[str], requests: Columns) -> set[int]:
    """The columns that `requests` give by name or by position from 1, perhaps with commas."""
    found, find = set(), Names(names).find_or_count
    given = [requests] if isinstance(requests, str | int) else requests
    for request in map(str, () if given is None else given):
        whole = find(request)
        for part in [request] if whole is not None else re.split("[,，]", request):
            column = find(part)
            if column is None:
                raise TableError(
                    f"there is no column {excerpt(part)}; "
                    f"give a position from 1 to {len(names)} or one of: {listed(names)}"
                )
            found.add(column)
    return found


def find_one_column(names: Sequence[str], name: str, request: str | int) -> int:
    column, *others = find_columns(names, request)
    if others:
        raise TableError(f"{option(name)} takes one column")
    return column


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


class Names:
    """Finds a column as spelt, or else whatever its case, width or guarding apostrophe."""

    def __init__(self, names: Sequence[str]) -> None:
        self._spelt = {name: column for column, name in enumerate(names)}
        self._folded = {_folded(name): column for name, column in reversed(self._spelt.items())}

    def find(self, wanted: str) -> int | None:
        return self._spelt.get(wanted, self._folded.get(_folded(wanted)))

    def find_or_count(self, request: str) -> int | None:
        """By name, or else by position from 1."""
        if (named := self.find(request := request.strip())) is not None:
            return named
        if re.fullmatch("[0-9]{1,9}", request) and 1 <= int(request) <= len(self._spelt):
            return int(request) - 1
        return None


def _folded(name: str) -> str:
    return normalize("NFKC", name).casefold().removeprefix("'")


def reason_to_skip(
    table: Table, column: int, numbers: NumericColumn, requested: bool, is_padded: bool
) -> Skip | None:
    """None for a measurement. A `requested` column is skipped only if it cannot be used."""
    words = name_words(table.header[column].replace("#", " no"))
    if not requested and _is_earlier_result(table.names, column):
        return Skip("ignored", "the result of an earlier run")
    n_text = numbers.n_text
    if numbers.n_numbers == 0 and n_text == 0:
        return Skip("empty")
    allowed = numbers.n_numbers if requested else max(1, _STRAY_SHARE * table.n_rows)
    if n_text >= numbers.n_numbers or n_text > allowed:
        return _kind_of_text(table, column, numbers, words)

    values = numbers.values
    least, most = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if least == most:
        return Skip("constant")
    found = None if requested else Evidence(table, numbers, is_padded, words, least, most).role()
    return Skip(*found) if found else None


def _is_earlier_result(names: Sequence[str], column: int) -> bool:
    """Whether it is one of the columns that labels.csv adds."""
    for start in range(max(column - 4, 0), column + 1):
        plain = [re.sub(r"_[0-9]+$", "", name) for name in names[start : start + 5]]
        if (added := _ADDED.match("\n".join(plain))) and column <= start + added[0].count("\n"):
            return True
    return False


def _kind_of_text(table: Table, column: int, numbers: NumericColumn, words: str) -> Skip:
    cells = [cell for cell in table.first_cells(column, 100) if not is_missing(cell)]
    if 2 * sum(map(cache(is_date), cells)) > len(cells):
        return Skip("date")
    if is_named_as_identifier(words) and any(re.search(r"\d", cell) for cell in cells):
        return Skip("identifier", "by its name and its values")
    if numbers.n_numbers <= numbers.n_text:
        return Skip("text")
    (row, cell), *_ = numbers.strays.items()
    example = Quote(cell), f" in data row {row + 1}"
    return Skip("text", Note(f"{numbers.n_text:,} cells are not numbers, such as ", *example))
