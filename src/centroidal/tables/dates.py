"""How people write dates, and a column of them as calendar days."""

import re
from dataclasses import dataclass
from datetime import date
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.tables.blanks import single_spaced
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.spelling import is_missing
from centroidal.tables.table import Table, TableError, builtin_errors
from centroidal.tables.workspace import blocks

DATE_ORDERS = ("dmy", "mdy", "ymd")

_LONGEST_DATE = 100
_DASHES = str.maketrans("‐–—−", "----")
_CHINESE_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")

# A cell is a day, with a weekday and a time of day on either side of it or within.
_WEEKDAY = re.compile(
    r"(?:星期|[周週]|[礼禮]拜)[一二三四五六日天1-7]|[月火水木金土日]曜日?|\( ?\w ?\)"
    r"|(?<![a-z])(?:(?:mon|tue?s?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)\b\.?"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,:]\d+)?)?"
_TIME = re.compile(
    r"(?:\bat |(?<=\d)[t:]|(?:[上中下]午|[早晚]上|凌晨|傍晚) ?|(?<![\d:])|(?<=\d{4}-\d\d-\d\d))"
    rf"(?:{_CLOCK}|\d\d?[时時点點](?:\d\d?分?(?:\d\d?秒)?|[半整])?|(?<=[ t])\d\d?h\d\d"
    r"|\d\d?(?:\.\d\d)?(?= ?[ap]\.?m\b)|(?<=\dt)\d{4,6}(?:\.\d+)?"
    r"|(?<=\d )\d\d?\.\d\d(?:\.\d\d)?$)"
    r"(?: ?[ap]\.?m\b\.?)?"
    # The zone: an offset, a name before the year, or whatever words end the cell.
    r"(?: ?(?:z|utc|gmt)?(?:[+-]\d\d?(?::?\d\d)?)(?![\d/.-]))?(?: [a-z]{3,4}(?= \d{4}$)|\D*$)?"
)

_MARK = " ?[-/.] ?"
_YEAR_FIRST = re.compile(
    r"(\d{4}|\d\d(?= ?年)) ?[-/.年년 ] ?(\d\d?) ?[-/.月월 ] ?(\d\d?) ?[日号號일]?"
)
_IN_DOUBT = re.compile(rf"(\d\d?){_MARK}(\d\d?){_MARK}(\d\d|\d{{4}})")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = [name[:3] for name in _MONTH_NAMES.split()]
_DAY, _MONTH, _GAP = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", "(?P<m>[a-z]{3})[a-z]*", "[-/ .,']"
_WORDED = [
    re.compile(pattern)
    for pattern in (
        rf"(?:[a-z]+,? )?{_DAY}(?: of)?{_GAP}*{_MONTH}{_GAP}*(?P<y>\d\d|\d{{4}})",
        rf"(?:[a-z]+,? )?{_MONTH}{_GAP}*{_DAY}{_GAP}+(?P<y>\d\d|\d{{4}})",
        rf"(?P<y>\d{{4}}){_GAP}*{_MONTH}{_GAP}*{_DAY}",
    )
]
# A month with only its year or only its day.
_NAMED_MONTH = f"(?:{'|'.join([*_MONTH_NAMES.split(), *_MONTHS])}|sept)"
_NUMBERED_MONTH, _YEAR_OR_DAY = "(?:0?[1-9]|1[0-2])", r"(?:\d{4}|\d\d?(?:st|nd|rd|th)?)"
_PART_OF_DATE = re.compile(
    rf"{_NAMED_MONTH}{_GAP}*{_YEAR_OR_DAY}|{_YEAR_OR_DAY}{_GAP}*{_NAMED_MONTH}"
    rf"|\d{{4}}[-/]{_NUMBERED_MONTH}|{_NUMBERED_MONTH}[-/](?:19|20)\d\d"
    rf"|\d{{2,4}} ?年 ?{_NUMBERED_MONTH} ?月份?|{_NUMBERED_MONTH} ?月 ?\d\d? ?[日号]"
)

# Bare numbers, which are days only in a column that is known to hold them.
_COMPACT = re.compile(r"((?:19|2\d|99)\d\d)(\d\d)(\d\d)(?: ?\d{4}| ?\d{6})?(?:\.0)?")
_EXCEL_SERIAL = re.compile(r"([2-6]\d{4})(?:[.,]\d+)?")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3})?(?:\.\d+)?")
_EXCEL_EPOCH, _UNIX_EPOCH = date(1899, 12, 30).toordinal(), date(1970, 1, 1).toordinal()
_NUMBERINGS = {_EXCEL_SERIAL: phrase("Excel's day numbers"), _UNIX_TIME: phrase("Unix times")}
_UNREADABLE = -1


@dataclass(frozen=True)
class DateColumn:
    """Days as `date.toordinal` counts them; 0 for a missing cell, and in `unreadable_rows`."""

    days: NDArray[np.int32]
    unreadable_rows: NDArray[np.intp]
    assumption: Note | None
    order: str | None  # as given, or as found where the dates need one


@builtin_errors()
def read_dates(table: Table, column: int, order: str | None = None) -> DateColumn:
    """Times of day are dropped. `order` settles dates such as 01/02/2024."""
    if order not in (None, *DATE_ORDERS):
        raise TableError(f"pass {option('date_order', *DATE_ORDERS)}; not {order!r}")
    doubtful: dict[str, int] = {}  # Until the order is known, each has a code below `_UNREADABLE`.
    examples: dict[re.Pattern[str], str] = {}

    def code(cell: str) -> int:
        text, _ = _split(cell)
        if _IN_DOUBT.fullmatch(text):
            return doubtful.setdefault(text, _UNREADABLE - 1 - len(doubtful))
        for pattern in _NUMBERINGS.keys() - examples.keys():
            if pattern.fullmatch(text):
                examples[pattern] = text
        day = _spelt_day(text, None) or _numbered_day(text)
        return day or (0 if is_missing(single_spaced(cell)) else _UNREADABLE)

    # With one time for all, there are few different cells to parse.
    timeless = rf"regexp_replace(cell, '(^|\D){_CLOCK}', '\100:00')"
    days = table.recode(column, timeless, lambda cells: np.array([*map(code, cells)]), np.int32)
    readings = [_read_as(examples[p], what) for p, what in _NUMBERINGS.items() if p in examples]
    if doubtful and order is None:
        order = _find_order([match for text in doubtful if (match := _IN_DOUBT.fullmatch(text))])
        readings.insert(0, _read_as(next(iter(doubtful)), option("date_order", order)))
    settled = np.array([0, 0, *(_spelt_day(text, order) for text in doubtful)])
    unreadable = table.space.empty(days.shape, bool)
    for rows in blocks(len(days)):
        codes = days[rows].copy()
        days[rows] = np.where(codes > 0, codes, settled[np.maximum(-codes, 0)])
        unreadable[rows] = (codes < 0) & (days[rows] == 0)
    return DateColumn(days, table.space.where(unreadable), readings[0] if readings else None, order)


def parse_day(cell: str, order: str | None = None) -> int:
    """The ordinal of the day in `cell`, or 0 if there is none."""
    text, _ = _split(cell)
    return _spelt_day(text, order) or _numbered_day(text)


def is_date(cell: str) -> bool:
    """Whether `cell` spells a date, a month of a year or a time of day. No bare number does."""
    text, has_time = _split(cell)
    if has_time and (not text or _numbered_day(text)):
        return True
    return bool(_PART_OF_DATE.fullmatch(text)) or any(_spelt_day(text, o) for o in DATE_ORDERS)


def _split(cell: str) -> tuple[str, bool]:
    """The cell in plain characters, less its weekday and time, and whether it had a time."""
    if len(cell) > _LONGEST_DATE and len(cell := single_spaced(cell)) > _LONGEST_DATE:
        return "", False
    if cell.isascii() and cell.isdigit():
        return cell, False
    text = _WEEKDAY.sub(" ", single_spaced(normalize("NFKC", cell)).translate(_DASHES).lower())
    if "月" in text:
        text = re.sub(r"(\d?)十(\d?)", _tens, text.translate(_CHINESE_DIGITS))
    text, n_times = _TIME.subn(" ", " ".join(text.split()), count=1)
    return " ".join(text.split()).lstrip(" ,'([").rstrip(" ,.()[]@-"), n_times > 0


def _tens(match: re.Match[str]) -> str:
    return (match[1] or "1") + (match[2] or "0")


def _read_as(example: str, meaning: str) -> Note:
    return Note(
        phrase("dates such as "), Quote(example), phrase(" were read as {meaning}", meaning=meaning)
    )


def _spelt_day(text: str, order: str | None) -> int:
    if match := _YEAR_FIRST.fullmatch(text):
        return _ordinal(*match.groups())
    if match := _IN_DOUBT.fullmatch(text):
        return _in_order(match, order) if order else 0
    for pattern in () if text.isdigit() else _WORDED:
        if (match := pattern.fullmatch(text)) and match["m"] in _MONTHS:
            return _ordinal(match["y"], str(_MONTHS.index(match["m"]) + 1), match["d"])
    return 0


def _numbered_day(text: str) -> int:
    if match := _COMPACT.fullmatch(text):
        return _ordinal(*match.groups())
    if match := _EXCEL_SERIAL.fullmatch(text):
        return _EXCEL_EPOCH + int(match[1])
    if match := _UNIX_TIME.fullmatch(text):
        return _UNIX_EPOCH + int(match[1]) // 86400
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
            f"orders; correct them, or pass {option('date_order', *DATE_ORDERS)}"
        )
    # Days mistaken for two-digit years scatter a short history over decades.
    spans = np.ptp(days[fitting], axis=1)
    fitting = fitting[spans <= 3 * spans.min() + 3 * 365]
    differs = (days[fitting] != days[fitting[0]]).any(axis=0)
    if differs.any():
        cell = int(np.argmax(differs))
        readings = " or ".join(
            f"{option('date_order', DATE_ORDERS[i])} ({date.fromordinal(days[i, cell])})"
            for i in fitting
        )
        raise TableError(f"the date {excerpt(cells[cell][0])} is ambiguous; pass {readings}")
    return DATE_ORDERS[int(fitting[0])]
