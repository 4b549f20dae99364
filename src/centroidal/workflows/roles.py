"""Decide which columns of a table are measurements to cluster on."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from centroidal.tables.notes import excerpt
from centroidal.tables.numbers import NumericColumn
from centroidal.tables.spelling import is_date, is_missing, name_words
from centroidal.tables.table import Table, TableError
from centroidal.tables.workspace import Workspace, blocks
from centroidal.workflows.privacy import is_about_people

# A numeric column may hold one stray text cell, or up to this share of them.
_STRAY_SHARE = 0.05
# In fewer rows, 1, 2, 3 may well be measurements.
_SHORTEST_RUNNING_NUMBER = 10
_LEAST_PHONE_NUMBER = 10**6

_OWNER = "customer|cust|client|user|member|student|employee|patient|passenger|account|order"
_OWNER += "|invoice|transaction|product|item|stock|store|sample|serial|row|record|phone|zip|post"
_IDENTIFIER_NAME = re.compile(
    r"(?:.* )?(?:id|uid|uuid|key|code|cod|codigo|código|no|nr|zip|sku)"
    r"|(?:id|cod|codigo|código) .*|index|idx|row|phone|unnamed \d+"
    rf"|(?:{_OWNER}) ?(?:id|no|num|number|code)"
    r"|.*(?:[编序学工账帐卡单证]号|手机号|[代编号]码|邮编|电话|身份证|[編學帳]號|序號|[代編號]碼)"
)
_YEAR_NAME = re.compile(r"year|yr|jahr|ano|año|année|年|年份|年度")


@dataclass(frozen=True)
class Skip:
    """Why a column is not used: `reason` is one word, and `detail` is for people."""

    reason: str
    detail: str = ""


def find_columns(names: Sequence[str], requests: Sequence[str]) -> set[int]:
    """The columns that `requests` give by name or by position from 1, perhaps with commas."""
    found = set()
    for request in requests:
        whole = _find_column(names, request)
        for part in [request] if whole is not None else re.split("[,，]", request):
            column = _find_column(names, part)
            if column is None:
                raise TableError(
                    f"there is no column {excerpt(part)}; "
                    f"give a position from 1 to {len(names)} or one of: {listed(names)}"
                )
            found.add(column)
    return found


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")


def find_name(names: Sequence[str], wanted: str) -> int | None:
    """Where `wanted` is: as spelt, or else whatever its case, width or guarding apostrophe."""
    if wanted in names:
        return names.index(wanted)
    folded = [normalize("NFKC", name).casefold().removeprefix("'") for name in (*names, wanted)]
    return folded.index(folded[-1]) if folded[-1] in folded[:-1] else None


def _find_column(names: Sequence[str], request: str) -> int | None:
    request = request.strip()
    if (named := find_name(names, request)) is not None:
        return named
    if re.fullmatch("[0-9]{1,9}", request) and 1 <= int(request) <= len(names):
        return int(request) - 1
    return None


def reason_to_skip(
    table: Table, column: int, numbers: NumericColumn, requested: bool
) -> Skip | None:
    """None for a measurement. A `requested` column is skipped only if it cannot be used."""
    words = name_words(table.header[column])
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
    if requested or _any(lambda part: part > np.floor(part), values):
        return None
    is_phone = least >= _LEAST_PHONE_NUMBER and is_about_people(words)
    if is_phone or _IDENTIFIER_NAME.fullmatch(words):
        return Skip("identifier", "by its name")
    unnamed = table.source.has_header and not words
    if _is_running_number(numbers, most - least, unnamed, table.space):
        return Skip("identifier", "a running number")
    if _YEAR_NAME.fullmatch(words) and least >= 1000 and most <= 2200:
        return Skip("date", "a year")
    if least >= 1900_01_01 and most <= 2100_12_31 and not _any(_is_no_day, values):
        return Skip("date", "written as YYYYMMDD")
    return None


def _is_earlier_result(names: Sequence[str], column: int) -> bool:
    """Whether it is the cluster or the distance of a labels.csv."""
    plain = [re.sub(r"_[0-9]+$", "", name) for name in names[max(column - 1, 0) : column + 4]]
    own = plain[min(column, 1)]
    return own in ("cluster", "distance") and {"cluster", "distance", "note"} <= set(plain)


def _kind_of_text(table: Table, column: int, numbers: NumericColumn, words: str) -> Skip:
    cells = [cell for cell in table.first_cells(column, 100) if not is_missing(cell)]
    if 2 * sum(map(is_date, cells)) > len(cells):
        return Skip("date")
    if _IDENTIFIER_NAME.fullmatch(words):
        return Skip("identifier", "by its name")
    if numbers.n_numbers <= numbers.n_text or is_about_people(words):
        return Skip("text")
    (row,) = numbers.first_text_rows(1)
    example = f"{excerpt(table.cell(row, column))} in data row {row + 1}"
    return Skip("text", f"{numbers.n_text:,} cells are not numbers, such as {example}")


def _any(
    test: Callable[[NDArray[np.float64]], NDArray[np.bool]], values: NDArray[np.float64]
) -> bool:
    return any(test(values[rows]).any() for rows in blocks(len(values)))


def _is_running_number(column: NumericColumn, span: float, unnamed: bool, space: Workspace) -> bool:
    values = column.values
    # A data frame's index has no name, and has gaps once rows were filtered out.
    if unnamed and _rises(values):
        return True
    if column.n_numbers < _SHORTEST_RUNNING_NUMBER:
        return False
    offsets: set[float] = set()
    for rows in blocks(len(values)):
        ahead = values[rows] - np.arange(rows.start, rows.stop)
        offsets |= {x for x in (np.fmin.reduce(ahead), np.fmax.reduce(ahead)) if not np.isnan(x)}
        if len(offsets) > 1:
            break
    else:
        return True
    # Sorting by another column shuffles a running number.
    if span != len(values) - 1:
        return False
    ordered = space.map(np.asarray, values)
    ordered.sort()
    return _rises(ordered)


def _rises(values: NDArray[np.float64]) -> bool:
    """Whether each value present is above the one before."""
    last = np.empty(0)
    for rows in blocks(len(values)):
        present = np.append(last, values[rows][~np.isnan(values[rows])])
        if np.any(present[1:] <= present[:-1]):
            return False
        last = present[-1:]
    return True


def _is_no_day(values: NDArray[np.float64]) -> NDArray[np.bool]:
    months, days = values // 100 % 100, values % 100
    return (months < 1) | (months > 12) | (days < 1) | (days > 31)
