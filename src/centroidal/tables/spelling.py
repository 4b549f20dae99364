"""How people write numbers, dates and missing values.

The patterns mean the same to Python's `re` and to DuckDB, so a sample and the whole file agree.
"""

import re
from unicodedata import normalize

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "nil", "missing"}
    | {"\\n", "?", "-", "--", "---", "–", "—", ".", "..", "...", "/", "无", "缺失", "空"}
)

# Full-width digits, the typographic minus, no-break spaces and the like, and their plain forms.
FANCY_CHARACTERS = "０１２３４５６７８９．，＋－％−’\u00a0\u202f\u2009\u3000\t"
PLAIN_CHARACTERS = "0123456789.,+-%-'     "

# Accountants write -5 as (5) or 5-. Groups 1 and 2 together are the number without its sign.
LEDGER_NEGATIVE = r"^(?:\((.+)\)|(.*[0-9])-)$"

_CURRENCY = "(?:R?[$]|[€£¥￥₹])"
# Group 1 is the sign and group 2 the rest of the number.
WITH_UNIT = f"^([+-]?)(?:{_CURRENCY} ?)?(.*?)(?: ?(?:%|{_CURRENCY}))?$"


def _number_pattern(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{2}})*[{thousands} '][0-9]{{3}})+"
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"[+-]?{digits}(?:[eE][+-]?[0-9]+)?"


POINT_NUMBER = _number_pattern(decimal=".", thousands=",")
COMMA_NUMBER = _number_pattern(decimal=",", thousands=".")
# 1.234 and 1,234: the mark may be a decimal one or may separate thousands.
AMBIGUOUS_NUMBER = " *[+-]?[1-9][0-9]{0,2}[.,][0-9]{3} *"

_TO_PLAIN = str.maketrans(FANCY_CHARACTERS, PLAIN_CHARACTERS)
_LEDGER_NEGATIVE = re.compile(LEDGER_NEGATIVE)
_WITH_UNIT = re.compile(WITH_UNIT)
_NUMBER = re.compile(f"{POINT_NUMBER}|{COMMA_NUMBER}")
_LONGEST_NUMBER = 100

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[ T].*)?|\d{4}[-/]\d{1,2}|\d{4}年\d{1,2}月.*"
    rf"|\d{{1,2}}:\d\d.*|\d{{1,2}}[- ]{_MONTH}[- ,]+\d{{2,4}}.*|{_MONTH}[-. ]+\d{{1,4}}\b.*",
    re.IGNORECASE,
)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_MARKERS


def is_number(cell: str) -> bool:
    if len(cell) > _LONGEST_NUMBER:
        return False
    signed = _LEDGER_NEGATIVE.sub(r"-\1\2", cell.translate(_TO_PLAIN).strip(" "))
    return _NUMBER.fullmatch(_WITH_UNIT.sub(r"\1\2", signed)) is not None


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def name_words(name: str) -> str:
    """`CustomerID`, `customer_id` and `Customer ID.` all become `customer id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[\u4e00-\u9fff])(?=[A-Za-z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", normalize("NFKC", spaced).lower()))
