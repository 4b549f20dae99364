"""How people write numbers and missing values.

The patterns mean the same to Python's `re` and to DuckDB, so a sample and the whole file agree.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

from centroidal.tables.blanks import BLANKS, SPACES, ZERO_WIDTH
from centroidal.tables.units import CURRENCIES, MAGNITUDES, MEASURES, ONLY_FOR_MONEY

# These are no numbers, but among words they may be an answer: "none" beside "mild" and "severe".
EMPTY_ANSWERS = frozenset({"none", "无", "(跳过)"})
MISSING_MARKERS = EMPTY_ANSWERS | (
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "nil", "missing"}
    | {"\\n", "?", "-", "--", "---", "–", "—", ".", "..", "...", "/", "缺失", "空", "(空)"}
)

_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe63\uff0d"
# Full-width digits, dashes, no-break spaces and the like, and the plain forms of those with one.
FANCY_CHARACTERS = "０１２３４５６７８９．，＋％（）＄￥￡’" + _DASHES + SPACES[1:] + ZERO_WIDTH
PLAIN_CHARACTERS = "0123456789.,+%()$¥£'" + "-" * len(_DASHES) + " " * len(SPACES[1:])


def _number_pattern(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{2}})*[{thousands} '][0-9]{{3}})+"
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"{digits}(?:[eE][+-]?[0-9]+)?"


def _one_of(words: Iterable[str]) -> str:
    """The longest first, so that "Rs.5" is not "Rs" and ".5"."""
    return "|".join(re.sub(r"[$.]", r"[\g<0>]", w) for w in sorted(words, key=len, reverse=True))


POINT_NUMBER = _number_pattern(decimal=".", thousands=",")
COMMA_NUMBER = _number_pattern(decimal=",", thousands=".")
# 1.234 and 1,234: the mark may be a decimal one or may separate thousands.
AMBIGUOUS_NUMBER = " *[+-]?[1-9][0-9]{0,2}[.,][0-9]{3} *"

_CURRENCY = _one_of(CURRENCIES)
# labels.csv guards a leading minus with an apostrophe. "5kg" is not 5k grams, hence the lazy "??".
# Excel's accounting format shows zero as a dash beside the currency.
QUANTITY = (
    f"'?(?:(?:{_CURRENCY}) *-|- *(?:{_CURRENCY})"
    f"|(?P<opening>[ (+-]*)(?P<currency>{_CURRENCY})?(?P<inner>[ (+-]*)"
    f"(?P<digits>{POINT_NUMBER}|{COMMA_NUMBER})(?P<dash>--?)?"
    f" *(?:(?P<magnitude>{_one_of(MAGNITUDES)})[+]?)??"
    f"(?P<closing>[ )]*)(?P<unit>{_CURRENCY}|{_one_of(MEASURES)})?(?P<last>[ )-]*))"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}  # Accountants write -5 as (5) or 5-.

_TO_PLAIN = str.maketrans(FANCY_CHARACTERS[: len(PLAIN_CHARACTERS)], PLAIN_CHARACTERS, ZERO_WIDTH)
_BARE, _QUANTITY = re.compile(r"[0-9]+(?:\.[0-9]+)?"), re.compile(QUANTITY)
_LONGEST_NUMBER = 100


def is_missing(cell: str) -> bool:
    return cell.strip(BLANKS).lower() in MISSING_MARKERS


class Quantity(NamedTuple):
    digits: str
    sign: str = ""
    magnitude: str = ""
    unit: str = ""


def as_quantity(cell: str) -> Quantity | None:
    """The parts of a number such as `-1.57万元`, or None if `cell` is none."""
    if _BARE.fullmatch(cell):
        return Quantity(cell)
    if len(cell) > _LONGEST_NUMBER:
        return None
    if not (match := _QUANTITY.fullmatch(cell.translate(_TO_PLAIN).strip(" "))):
        return None
    if not match["digits"]:
        return Quantity("0")
    sign = "".join(match.group("opening", "inner", "closing", "last")).replace(" ", "")
    if match["digits"][-1].isdigit():  # 45,- is a price with no cents.
        sign += match["dash"] or ""
    word, magnitude = match["currency"] or match["unit"], match["magnitude"]
    if sign not in _SIGNS or (magnitude in ONLY_FOR_MONEY and word not in CURRENCIES):
        return None
    unit = CURRENCIES.get(word) or MEASURES.get(word, "")
    return Quantity(match["digits"], _SIGNS[sign], magnitude or "", unit)


def is_number(cell: str) -> bool:
    return as_quantity(cell) is not None


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def name_words(name: str) -> str:
    """`CustomerID`, `customer_id` and `Customer ID.` all become `customer id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[\u4e00-\u9fff])(?=[A-Za-z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", normalize("NFKC", spaced).lower()))
