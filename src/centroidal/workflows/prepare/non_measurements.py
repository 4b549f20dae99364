"""Numbers that measure nothing: identifiers, dates and their parts.

A heading may suggest such a role, but the values must agree.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.tables.numbers import NumericColumn
from centroidal.tables.table import Table
from centroidal.tables.workspace import blocks, count, first_rows
from centroidal.workflows.prepare.features import in_order

# In fewer rows, 1, 2, 3 may well be measurements.
_SHORTEST_RUNNING_NUMBER = 10
_PHONE_DIGITS, _LONG_DIGITS = 7, 10
_NEARLY_ALL = 0.9

_OWNER = (
    "customer|cust|client|user|member|student|employee|emp|patient|passenger|account|acct|order"
    "|invoice|transaction|product|item|stock|store|branch|sample|serial|row|record|ticket"
    "|policy|card|roll|contract|area|region|country|dept"
)
_IDENTIFIER = re.compile(
    rf"(?:.* )?(?:id|uid|uuid|sku)|(?:{_OWNER}) ?(?:id|no|nr|num|number|code|key)|unnamed \d+"
    r"|.*(?:[编序学工账帐卡单证]号|[代编号]码|[編學帳]號|序號|[代編號]碼)"
)
# Headings that have other meanings too, each with the digits that make its numbers codes.
_PERHAPS_IDENTIFIER = {
    re.compile(r".+ (?:no|nr|num|number|code|key|ref)|.+(?:nummer|nr|号)|ssn"): 4,
    re.compile(r"(?:bank )?(?:account|acct|konto|ref)|customer|[账帐]户"): 5,
    # Nitric oxide, oxygen demand, a fish, a price index, a musical key.
    re.compile(r"no|nr|number|key|code|card|index|idx|row|(?:id|cod|c[oó]digo)(?: .*)?"): 6,
}
_POSTAL = re.compile(
    r"(?:.* )?(?:zip ?5?|postal|(?:zip|post|postal|pin) ?code|plz|postleitzahl|cep|code postal)"
    r"|.*[邮郵][编編]"
)
_TELEPHONE = re.compile(
    r"(?:.* )?(?:\w*phone|t[eé]l|t[eé]l[eé]f\w+|m[oó]vil|mobile?|cell|celular|handy|fax|contact"
    r"|whatsapp|qq|телефон)(?: .*|\d)?|.*(?:电话|電話|手[机機]|联系|身份证|전화).*"
)
# A heading with one of these is believed, whatever the numbers look like.
_AMOUNT = re.compile(
    r"amount|revenue|sales|price|cost|value|total|income|salary|spend|budget|balance|profit|asset"
    r"|debt|gdp|pib|population|volume|bytes|size|views|usd|turnover|umsatz|ebit|deposit|export"
    r"|import|equity|capital|shares|votes|units|earned|owed|billed|charged|invoiced|raised|saved"
    r"|\b(?:count|cap|eur|per|users|number of|tenure|duration)\b"
    r"|收入|[额額价價值量数數元产產润款]"
)
_ENDS_OTHERWISE = re.compile(r"(?:\b(?:id|code|phone|year|(?<!to )date)|[号码期间])$")

_EVENT = (
    r"\w{3,}ed|order|purchase|sale|sign ?up|join|start|end|birth|born|arrival|due|deadline|expiry"
    r"|renewal|visit|seen|login|invoice|transaction|ship|hire|update"
)
_DATE = re.compile(
    rf"(?:.* )?(?:(?:{_EVENT})?date|\w*datum|fecha|dt|dob|doj|birthday|geburtstag)(?: .*)?"
    r"|.*(?:日期|生日|年月).*"
)
_PERHAPS_DATE = re.compile(
    rf"(?:(?:first|last) )?(?:{_EVENT})|(?:.+ )?(?:at|on|since|timestamp)"
    rf"|(?:(?:{_EVENT}) )?(?:day|time)|data|.*(?:时间|時間|日)"
)
# As Excel counts days: 1930 to 2060, and 1995 to 2035.
_ANY_DAY, _RECENT_DAY = (10_959, 58_806), (34_700, 49_674)
# "Order month" is a part of a date, and "visits month" a rate.
_OF_EVENT = r"(?:(?!last |this |next )\w*[^s\W] (?:date )?)?"
_DATE_PARTS = (
    ("month|mnth|monat|m[eê]s|mese|mois", r"\w*月份|月", "a month", 1, 12),
    ("day|tag|día|dia|jour", "日|日期", "a day", 1, 31),
    ("weekday|dow|day of (?:the )?week|dayofweek", "星期|周几", "a day of the week", 0, 7),
    ("week|weekofyear", "周次", "a week", 1, 53),
    ("quarter|qtr", "季度", "a quarter", 1, 4),
    ("month|year ?month|period", r"\w*月份|年月", "written as YYYYMM", 1900_01, 2100_12),
)
_YEAR = re.compile(
    rf"(?!birth|born)(?:(?:{_EVENT}|fiscal) )?(?:year|yr|jahr|ano|año|année)|年|年份|年度"
)


def is_named_as_identifier(words: str) -> bool:
    return any(p.fullmatch(words) for p in (_IDENTIFIER, _POSTAL, *_PERHAPS_IDENTIFIER))


def zero_padded(table: Table, numbers: Sequence[NumericColumn]) -> set[int]:
    """The columns with leading zeros: to one length, or in most cells. "05" may be a slip."""
    is_sheet, padded = table.source.format == "Excel", "(cell >= '00' AND cell < '0:')"
    whole = [
        column
        for column, cells in enumerate(numbers)
        if cells.n_numbers and (is_sheet or column not in table.stored_numbers)
        if not _has_any(_has_fraction, cells.values)
    ]

    def having(columns: list[int], cells: str, condition: str) -> list[int]:
        query = "SELECT place FROM {} WHERE {} GROUP BY place HAVING {}"
        return [
            group[place]
            for group in table.groups(columns)
            for place in table.fetch(query.format(table.stacked(group), cells, condition))["place"]
        ]

    found = having(whole, padded, "true")
    if is_sheet:  # Only text can have them there.
        return set(found)
    alike = f"avg({padded}::INT) > 0.5 OR min(strlen(cell)) = max(strlen(cell))"
    digits = "regexp_full_match(cell, '[0-9]+')"
    return set(having(found, digits, f"min(strlen(cell)) > 2 AND ({alike})"))


@dataclass(frozen=True)
class Evidence:
    """A numeric column, the `words` of its heading, and its least and greatest values."""

    table: Table
    numbers: NumericColumn
    is_padded: bool
    words: str
    least: float
    most: float

    def role(self) -> tuple[str, str] | None:
        """The column's role, "date" or "identifier", and what shows it."""
        if self.numbers.spelling.unit or self.least < 0:
            return None
        if _AMOUNT.search(self.words) and not _ENDS_OTHERWISE.search(self.words):
            return None
        if self._is_day_number():
            return "date", phrase("Excel's day numbers")
        if _has_any(_has_fraction, self.numbers.values):
            return None
        if sign := self._as_date():
            return "date", sign
        if sign := self._as_identifier():
            return "identifier", sign
        return None

    def _is_day_number(self) -> bool:
        if _DATE.fullmatch(self.words):
            return self._is_within(*_ANY_DAY)
        return bool(_PERHAPS_DATE.fullmatch(self.words)) and self._is_within(*_RECENT_DAY)

    def _as_date(self) -> str | None:
        if _YEAR.fullmatch(self.words) and self._is_within(1000, 2200):
            return phrase("a year")
        for names, chinese, sign, least, most in _DATE_PARTS:
            heading = rf"{_OF_EVENT}(?:{names})(?: of \w+| num| number| no|[ \d]+)?|{chinese}"
            if self._is_within(least, most) and re.fullmatch(heading, self.words):
                return sign
        if self._is_within(1900_01_01, 2100_12_31) and not _has_any(
            _is_no_day, self.numbers.values
        ):
            return phrase("written as YYYYMMDD")
        is_dated = _DATE.fullmatch(self.words) or _PERHAPS_DATE.fullmatch(self.words)
        if is_dated and (self._is_within(5e8, 3e9) or self._is_within(5e11, 3e12)):
            return phrase("Unix times")
        return None

    def _as_identifier(self) -> str | None:
        words = self.words
        # "order_num" may count orders, unless it has numbers enough to tell the rows apart.
        is_count = words.endswith(("num", "number")) and self.most < self.numbers.n_numbers
        if _IDENTIFIER.fullmatch(words) and not is_count:
            return phrase("by its name and its values")
        if _POSTAL.fullmatch(words) and self.most >= 100:
            return phrase("a postal code")
        if _TELEPHONE.fullmatch(words) and self._have_digits(_PHONE_DIGITS, 20):
            return phrase("a telephone number")
        fewest = next((n for p, n in _PERHAPS_IDENTIFIER.items() if p.fullmatch(words)), 0)
        # A data frame's index has no name, and has gaps once rows were filtered out.
        may_be_index = fewest or (self.table.source.has_header and not words)
        if (may_be_index and _rises(self.numbers.values)) or self._is_running_number():
            return phrase("a running number")
        if self.is_padded:
            return phrase("written with leading zeros")
        digits = self._usual_digits()
        if 0 < fewest <= digits:
            return phrase("by its name and its values")
        # Shorter telephone numbers give themselves away by their first digit.
        is_long = digits >= _LONG_DIGITS or (
            digits > _PHONE_DIGITS and self.most < 1.35 * self.least
        )
        if is_long and _has_any(_is_not_round, self.numbers.values):
            return phrase("long numbers of one length, as for accounts or telephones")
        return None

    def _is_within(self, least: float, most: float) -> bool:
        return least <= self.least and self.most <= most

    def _have_digits(self, fewest: int, most: int) -> bool:
        """Nearly all of them, but for the zeros that stand for no number."""
        values, low, high = self.numbers.values, 10.0 ** (fewest - 1), 10.0**most
        fitting = count(lambda part: (part >= low) & (part < high), values)
        return fitting >= _NEARLY_ALL * count(lambda part: part > 0, values)

    def _usual_digits(self) -> int:
        """The length that nearly all have, if it is four digits or more. Otherwise 0."""
        longest = min(len(str(int(self.most))), 30)
        lengths = range(longest, max(longest - 4, 3), -1)
        return next((digits for digits in lengths if self._have_digits(digits, digits)), 0)

    def _is_running_number(self) -> bool:
        values = self.numbers.values
        if self.numbers.n_numbers < _SHORTEST_RUNNING_NUMBER:
            return False
        (first,) = first_rows(np.isfinite, values)
        offsets = (values[rows] - np.arange(rows.start, rows.stop) for rows in blocks(len(values)))
        if not any((np.abs(part - (values[first] - first)) > 0).any() for part in offsets):
            return True
        # Sorting by another column shuffles a running number.
        has_no_gaps = self.most - self.least == self.numbers.n_numbers - 1
        return has_no_gaps and _rises(in_order(values, self.table.space))


def _rises(values: Array) -> bool:
    """Whether each value present is above the one before."""
    last = np.empty(0)
    for rows in blocks(len(values)):
        present = np.append(last, values[rows][~np.isnan(values[rows])])
        if np.any(present[1:] <= present[:-1]):
            return False
        last = present[-1:]
    return True


def _has_any(test: Callable[[Array], Array], values: Array) -> bool:
    return bool(first_rows(test, values))


def _has_fraction(values: Array) -> Array:
    return np.asarray(values > np.floor(values))


def _is_not_round(values: Array) -> Array:
    return np.asarray(values % 100 > 0)


def _is_no_day(values: Array) -> Array:
    months, days = values // 100 % 100, values % 100
    return np.asarray((months < 1) | (months > 12) | (days < 1) | (days > 31))
