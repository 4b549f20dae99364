"""Decide which columns of a table are measurements to cluster on."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias
from unicodedata import normalize

import numpy as np

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.tables.dates import is_date
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.numbers import NumericColumn
from centroidal.tables.spelling import is_missing, name_words
from centroidal.tables.table import Table, TableError
from centroidal.workflows.prepare.non_measurements import Evidence, is_named_as_identifier

Columns: TypeAlias = str | int | Iterable[str | int] | None
MissingCodes: TypeAlias = str | float | Iterable[str | float] | Mapping[Any, Any] | None

# A numeric column may hold one stray text cell, or up to this share of them.
_STRAY_SHARE = 0.05
_ADDED = re.compile("cluster\n(?:segment\n)?distance\n(?:probability\n)?note$", re.MULTILINE)


class Skip(NamedTuple):
    """Why a column is not used: `reason` is one word, and `detail` is for people."""

    reason: str
    detail: str = ""


def find_columns(names: Sequence[str], requests: Columns) -> set[int]:
    """The columns that `requests` give by name or by position from 1, perhaps with commas."""
    found, known = set[int](), Names(names)
    given = [requests] if isinstance(requests, str | int) else requests
    for request in map(str, () if given is None else given):
        is_one = known.find_or_count(request) is not None
        for part in [request] if is_one else re.split("[,，]", request):
            if not (columns := known.find_range(part)):
                raise TableError(
                    f"there is no column {excerpt(part)}; give a position from 1 to "
                    f"{len(names)}, a rising range of them, or one of: {listed(names)}"
                )
            found.update(columns)
    return found


def find_codes_by_column(names: Sequence[str], codes: MissingCodes) -> dict[int, tuple[str, ...]]:
    """From values for every column, texts such as "age=-1", or values by column."""

    def each(values: Any) -> list[str]:
        is_one = isinstance(values, str) or not isinstance(values, Iterable)
        return [] if values is None else [str(values)] if is_one else list(map(str, values))

    if isinstance(codes, Mapping):
        pairs = [(str(columns), code) for columns, own in codes.items() for code in each(own)]
    else:
        pairs = [code.rpartition("=")[::2] for code in each(codes)]
    found: dict[int, tuple[str, ...]] = {}
    for columns, code in pairs:
        for column in find_columns(names, columns) if columns else range(len(names)):
            found[column] = (*found.get(column, ()), code)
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

    def find_range(self, request: str) -> range:
        """One column, or those from one to another, as in `2-12` or `age:income`."""
        if (column := self.find_or_count(request)) is not None:
            return range(column, column + 1)
        for mark in re.finditer("[-–:]", request):
            first, last = map(self.find_or_count, (request[: mark.start()], request[mark.end() :]))
            if first is not None and last is not None:
                return range(first, last + 1)
        return range(0)


def _folded(name: str) -> str:
    return normalize("NFKC", name).casefold().removeprefix("'")


def reason_to_skip(
    table: Table, column: int, numbers: NumericColumn, requested: bool, is_padded: bool
) -> Skip | None:
    """None for a measurement. A `requested` column is skipped only if it cannot be used."""
    words = name_words(table.header[column].replace("#", " no"))
    if not requested and _is_earlier_result(table.names, column):
        return Skip("ignored", phrase("the result of an earlier run"))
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


def _added_from(names: Sequence[str], start: int) -> range:
    plain = [re.sub(r"_[0-9]+$", "", name) for name in names[start : start + 5]]
    added = _ADDED.match("\n".join(plain))
    return range(start, start + 1 + added[0].count("\n")) if added else range(0)


def added_columns(names: Sequence[str]) -> range:
    """Those that the last run added to its labels.csv, from `cluster` on."""
    found = (_added_from(names, start) for start in reversed(range(len(names))))
    return next(filter(None, found), range(0))


def _is_earlier_result(names: Sequence[str], column: int) -> bool:
    return any(
        column in _added_from(names, start) for start in range(max(column - 4, 0), column + 1)
    )


def _kind_of_text(table: Table, column: int, numbers: NumericColumn, words: str) -> Skip:
    cells = [cell for cell in table.first_cells(column, 100) if not is_missing(cell)]
    if 2 * sum(map(cache(is_date), cells)) > len(cells):
        return Skip("date")
    if is_named_as_identifier(words) and any(re.search(r"\d", cell) for cell in cells):
        return Skip("identifier", phrase("by its name and its values"))
    if numbers.n_numbers <= numbers.n_text:
        return Skip("text")
    (row, cell), *_ = numbers.strays.items()
    example = Quote(cell), phrase(" in data row {row}", row=row + 1)
    problem = phrase("{n:,} cells are not numbers, such as ", n=numbers.n_text)
    return Skip("text", Note(problem, *example))
