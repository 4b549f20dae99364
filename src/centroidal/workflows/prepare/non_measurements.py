"""Numbers that measure nothing: identifiers, dates and their parts.

A heading may suggest such a role, but the values must agree.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.numbers import NumericColumn
from centroidal.tables.table import Table
from centroidal.tables.workspace import blocks, count
from centroidal.workflows.prepare.features import in_order

# In fewer rows, 1, 2, 3 may well be measurements.
_SHORTEST_RUNNING_NUMBER = 10
_CODE_DIGITS, _LONG_DIGITS = 6, 10
_NEARLY_ALL = 0.9

_OWNER = (
    "customer|cust|client|user|member|student|employee|emp|patient|passenger|account|acct|order"
)
_OWNER += "|invoice|transaction|product|item|stock|store|branch|sample|serial|row|record|ticket"
_OWNER += "|policy|card|roll|contract|area|region|country|dept"
_IDENTIFIER = re.compile(
    rf"(?:.* )?(?:id|uid|uuid|sku)|(?:{_OWNER}) ?(?:id|no|nr|num|number|code|key)|unnamed \d+"
    r"|.*(?:[编序学工账帐卡单证]号|[代编号]码|[編學帳]號|序號|[代編號]碼)"
)
# These are also nitric oxide, oxygen demand, a vote, a fish, a price index or a musical key.
_PERHAPS_IDENTIFIER = re.compile(
    r"(?:.* )?(?:key|code|cod|codigo|código|no|nr|number|ref|account|acct|card)|.*(?:nummer|号)"
    r"|(?:id|cod|codigo|código) .*|index|idx|row|konto|[账帐]户"
)
_POSTAL = re.compile(
    r"(?:.* )?(?:zip ?5?|postal|(?:zip|post|postal|pin) ?code|plz|cep|code postal)|.*[邮郵][编編]"
)
_TELEPHONE = re.compile(
    r"(?:.* )?(?:\w*phone|tel|tel[eé]f\w+|mobile?|cell|celular|handy|fax|contact|whatsapp|qq"
    r"|телефон)(?: .*|\d)?|.*(?:电话|電話|手[机機]|联系|身份证|전화).*"
)
_AMOUNT = re.compile(
    r"amount|revenue|sales|price|cost|value|total|income|salary|spend|budget|balance|profit|asset"
    r"|debt|\bcap\b|gdp|population|volume|bytes|size|count|views|usd|eur|[额額价價值量数數入元产產]"
)

_DATE = re.compile(r"(?:.* )?(?:\w*date|\w*datum|fecha|dob|birthday)(?: .*)?|.*(?:日期|生日).*")
_EVENT = r"\w{3,}ed|order|purchase|sale|sign ?up|join|start|end|open|close|birth|born|arrival|due"
_PERHAPS_DATE = re.compile(
    rf"(?:.* )?(?:{_EVENT}|day|time|timestamp|since|at|on|expiry|seen|login)"
    r"|(?:first|last) \w+|.*(?:时间|時間|日)"
)
# As Excel counts days: 1930 to 2060, and 1995 to 2035.
_ANY_DAY, _RECENT_DAY = (10_959, 58_806), (34_700, 49_674)
_OF_EVENT = rf"(?:(?:{_EVENT}|date|invoice|transaction) )*"
_DATE_PARTS = [
    (re.compile(rf"{_OF_EVENT}(?:{names})(?: of \w+| num| number| no)?|{chinese}"), sign, low, high)
    for names, chinese, sign, low, high in (
        ("month|mnth|monat|mes|mois", r"\w*月份|月", "a month", 1, 12),
        ("day|tag|día|dia|jour", "日|日期", "a day", 1, 31),
        ("weekday|dow|day of (?:the )?week|dayofweek", "星期|周几", "a day of the week", 0, 7),
        ("week|weekofyear", "周次", "a week", 1, 53),
        ("quarter|qtr", "季度", "a quarter", 1, 4),
        ("month|year ?month|period", r"\w*月份|年月", "written as YYYYMM", 1900_01, 2100_12),
    )
]
_YEAR = re.compile(rf"(?!birth|born){_OF_EVENT}(?:year|yr|jahr|ano|año|année)|年|年份|年度")


def is_named_as_identifier(words: str) -> bool:
    return any(p.fullmatch(words) for p in (_IDENTIFIER, _PERHAPS_IDENTIFIER, _POSTAL))


@dataclass(frozen=True)
class Evidence:
    """A numeric column, the `words` of its heading, and its least and greatest values."""

    table: Table
    column: int
    numbers: NumericColumn
    words: str
    least: float
    most: float

    def role(self) -> tuple[str, str] | None:
        """The column's role, "date" or "identifier", and what shows it."""
        if self.numbers.spelling.unit or self.least < 0:
            return None
        if self._is_day_number():
            return "date", "Excel's day numbers"
        if self._any(lambda part: part > np.floor(part)):
            return None
        if sign := self._as_date():
            return "date", sign
        if sign := self._as_identifier():
            return "identifier", sign
        return None

    def _is_day_number(self) -> bool:
        if _DATE.fullmatch(self.words) and not self.words.endswith(("to date", "update")):
            return self._is_within(*_ANY_DAY)
        return bool(_PERHAPS_DATE.fullmatch(self.words)) and self._is_within(*_RECENT_DAY)

    def _as_date(self) -> str | None:
        if _YEAR.fullmatch(self.words) and self._is_within(1000, 2200):
            return "a year"
        for heading, sign, least, most in _DATE_PARTS:
            if heading.fullmatch(self.words) and self._is_within(least, most):
                return sign
        if self._is_within(1900_01_01, 2100_12_31) and not self._any(_is_no_day):
            return "written as YYYYMMDD"
        is_dated = _DATE.fullmatch(self.words) or _PERHAPS_DATE.fullmatch(self.words)
        if is_dated and (self._is_within(5e8, 3e9) or self._is_within(5e11, 3e12)):
            return "Unix times"
        return None

    def _as_identifier(self) -> str | None:
        words = self.words
        if _IDENTIFIER.fullmatch(words):
            return "by its name and its values"
        if _POSTAL.fullmatch(words) and self.most >= 100:
            return "a postal code"
        if _TELEPHONE.fullmatch(words) and self._have_digits(_CODE_DIGITS + 1, 20):
            return "a telephone number"
        # A data frame's index has no name, and has gaps once rows were filtered out.
        may_be = _PERHAPS_IDENTIFIER.fullmatch(words) or (
            self.table.source.has_header and not words
        )
        if (may_be and _rises(self.numbers.values)) or self._is_running_number():
            return "a running number"
        if self._has_leading_zeros():
            return "written with leading zeros"
        digits = self._usual_digits()
        if digits >= _CODE_DIGITS and may_be and words:
            return "by its name and its values"
        if digits >= _LONG_DIGITS and not _AMOUNT.search(words) and self._any(_is_not_round):
            return "long numbers of one length, as for accounts or telephones"
        return None

    def _is_within(self, least: float, most: float) -> bool:
        return least <= self.least and self.most <= most

    def _any(self, test: Callable[[Array], Array]) -> bool:
        values = self.numbers.values
        return any(test(values[rows]).any() for rows in blocks(len(values)))

    def _have_digits(self, fewest: int, most: int) -> bool:
        """Nearly all of them, but for the zeros that stand for no number."""
        values, low, high = self.numbers.values, 10.0 ** (fewest - 1), 10.0**most
        fitting = count(lambda part: (part >= low) & (part < high), values)
        return fitting >= _NEARLY_ALL * count(lambda part: part > 0, values)

    def _usual_digits(self) -> int:
        """The length that nearly all have, if it is a code's. Otherwise 0."""
        longest = min(len(str(int(self.most))), 30)
        lengths = range(longest, max(_CODE_DIGITS, longest - 3) - 1, -1)
        return next((digits for digits in lengths if self._have_digits(digits, digits)), 0)

    def _has_leading_zeros(self) -> bool:
        """As padding to one length, or in most cells. One stray "05" is a slip."""
        if self.column in self.table.stored_numbers and self.table.source.format != "Excel":
            return False
        cell = f"c{self.column}"
        padded = f"({cell} >= '00' AND {cell} < '0:')"
        if not self.table.database.execute(f"FROM cells WHERE {padded} LIMIT 1").fetchall():
            return False
        query = f"""SELECT avg({padded}::INT) > 0.5 OR min(strlen({cell})) = max(strlen({cell}))
            FROM cells WHERE regexp_full_match({cell}, '[0-9]+')"""
        return bool(self.table.database.execute(query).fetchall()[0][0])

    def _is_running_number(self) -> bool:
        values = self.numbers.values
        if self.numbers.n_numbers < _SHORTEST_RUNNING_NUMBER:
            return False
        offsets: set[float] = set()
        for rows in blocks(len(values)):
            ahead = values[rows] - np.arange(rows.start, rows.stop)
            offsets |= {
                x for x in (np.fmin.reduce(ahead), np.fmax.reduce(ahead)) if not np.isnan(x)
            }
            if len(offsets) > 1:
                break
        else:
            return True
        # Sorting by another column shuffles a running number.
        if self.most - self.least != self.numbers.n_numbers - 1:
            return False
        return _rises(in_order(values, self.table.space))


def _rises(values: Array) -> bool:
    """Whether each value present is above the one before."""
    last = np.empty(0)
    for rows in blocks(len(values)):
        present = np.append(last, values[rows][~np.isnan(values[rows])])
        if np.any(present[1:] <= present[:-1]):
            return False
        last = present[-1:]
    return True


def _is_not_round(values: Array) -> Array:
    return np.asarray(values % 100 > 0)


def _is_no_day(values: Array) -> Array:
    months, days = values // 100 % 100, values % 100
    return np.asarray((months < 1) | (months > 12) | (days < 1) | (days > 31))
