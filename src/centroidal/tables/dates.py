"""Read a column as calendar days, and settle the order of day, month and year."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from centroidal.tables.loading import sql_text
from centroidal.tables.notes import excerpt
from centroidal.tables.spelling import is_missing
from centroidal.tables.table import Table, TableError, builtin_errors

DATE_ORDERS = ("dmy", "mdy", "ymd")

_TIME = r"(?:[ T,]*(?:[上下]午 ?)?\d\d?:\d\d.*|T\d{4,6}Z?)$"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_YEAR_FIRST = re.compile(
    r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)[日号]?"
    r"|((?:19|20)\d\d)(\d\d)(\d\d)(?:\d{4}|\d{6})?(?:\.0)?"
)
_IN_DOUBT = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|\d{4})")
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", "(?P<m>[a-z]{3})[a-z]*", r"(?P<y>\d{2,4})"
_WORDED = [
    re.compile(rf"(?:[a-z]+,? )?{first}[-/ .]*{second}[-/ .,]{gap}{_YEAR}")
    for first, second, gap in ((_DAY, _MONTH, "*"), (_MONTH, _DAY, "+"))
]
_EXCEL_SERIAL = re.compile(r"([2-6]\d{4})(?:[.,]\d+)?")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3})?(?:\.\d+)?")
_EXCEL_EPOCH, _UNIX_EPOCH = date(1899, 12, 30).toordinal(), date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class DateColumn:
    """Days as `date.toordinal` counts them; 0 for a missing cell, and in `unreadable_rows`."""

    days: NDArray[np.int64]
    unreadable_rows: NDArray[np.intp]
    assumption: str | None


@builtin_errors()
def read_dates(table: Table, column: int, order: str | None = None) -> DateColumn:
    """Times of day are dropped. `order` settles dates such as 01/02/2024."""
    if order not in (None, *DATE_ORDERS):
        raise TableError(f"--date-order is one of {', '.join(DATE_ORDERS)}; not {order!r}")
    texts, codes = table.distinct(f"regexp_replace(trim(c{column}), {sql_text(_TIME)}, '')")
    doubtful = [match for text in texts if (match := _IN_DOUBT.fullmatch(text))]
    assumption = None
    if doubtful and order is None:
        order = _find_order(doubtful)
        assumption = f"dates such as {excerpt(doubtful[0][0])} were read as --date-order {order}"
    for pattern, meaning in ((_EXCEL_SERIAL, "Excel's day numbers"), (_UNIX_TIME, "Unix times")):
        if example := next(filter(pattern.fullmatch, texts), None):
            assumption = assumption or f"dates such as {excerpt(example)} were read as {meaning}"
    days = np.array([parse_day(text, order) for text in texts], np.int64)
    unreadable = (days == 0) & ~np.array([is_missing(text) for text in texts])
    return DateColumn(days[codes], np.flatnonzero(unreadable[codes]), assumption)


def parse_day(text: str, order: str | None = None) -> int:
    """The ordinal of a date without a time, or 0 if it is none."""
    if match := _YEAR_FIRST.fullmatch(text):
        return _ordinal(*filter(None, match.groups()))
    if match := _IN_DOUBT.fullmatch(text):
        return _in_order(match, order) if order else 0
    if match := _EXCEL_SERIAL.fullmatch(text):
        return _EXCEL_EPOCH + int(match[1])
    if match := _UNIX_TIME.fullmatch(text):
        return _UNIX_EPOCH + int(match[1]) // 86400
    for pattern in _WORDED:
        if (match := pattern.fullmatch(text.lower())) and match["m"] in _MONTHS:
            return _ordinal(match["y"], str(_MONTHS.index(match["m"]) + 1), match["d"])
    return 0


def _ordinal(year: str, month: str, day: str) -> int:
    century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), int(month), int(day)).toordinal()
    except ValueError:
        return 0


def _in_order(match: re.Match[str], order: str) -> int:
    return _ordinal(*(match[order.index(part) + 1] for part in "ymd"))


def _find_order(cells: list[re.Match[str]]) -> str:
    """The one order in which every cell that can be a date is one."""
    days = np.array([[_in_order(cell, order) for cell in cells] for order in DATE_ORDERS])
    possible = np.flatnonzero(days.any(axis=0))
    if not len(possible):
        return DATE_ORDERS[0]
    cells, days = [cells[i] for i in possible], days[:, possible]
    fitting = np.flatnonzero(days.all(axis=1))
    if not len(fitting):
        one = int(np.argmin(days[0]))
        other = int(np.argmin(days[np.argmax(days[:, one])]))
        raise TableError(
            f"the dates {excerpt(cells[one][0])} and {excerpt(cells[other][0])} are in different "
            "orders; correct them, or pass --date-order dmy, mdy or ymd"
        )
    # Days mistaken for two-digit years scatter a short history over decades.
    spans = np.ptp(days[fitting], axis=1)
    fitting = fitting[spans <= 3 * spans.min() + 3 * 365]
    differs = (days[fitting] != days[fitting[0]]).any(axis=0)
    if differs.any():
        cell = int(np.argmax(differs))
        readings = " or ".join(
            f"--date-order {DATE_ORDERS[i]} ({date.fromordinal(days[i, cell])})" for i in fitting
        )
        raise TableError(f"the date {excerpt(cells[cell][0])} is ambiguous; pass {readings}")
    return DATE_ORDERS[int(fitting[0])]
