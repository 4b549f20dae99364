"""Text columns with few distinct values, as a code for each row and a feature for each value."""

import hashlib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from centroidal.runtime.language import phrase
from centroidal.tables.blanks import BLANKS
from centroidal.tables.distinct import folded
from centroidal.tables.spelling import EMPTY_ANSWERS, is_missing
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.privacy import FEWEST_SHARING

MAX_LEVELS, USUAL_LEVELS = 100, 20  # of a column that was asked for, and of any other
NO_LEVEL = -1  # A gap's code is NaN.
POOL = phrase("(other)")
_SALT = "centroidal level:"
_BOOLEANS = {"true": "True", "false": "False"}  # Each format has its own spelling.
_NO_BY_YES = {
    "yes": "no",
    "y": "n",
    "true": "false",
    "t": "f",
    "是": "否",
    "ja": "nein",
    "oui": "non",
}
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")


def _as_level(cell: str) -> str:
    """A whole number is one level, however a format spells it."""
    whole = _WHOLE.fullmatch(cell := cell.strip(BLANKS))
    return whole[1] if whole else cell


def yes_among(levels: Sequence[str]) -> int | None:
    """Which of them is yes, if no is there too."""
    keys = [level.casefold() for level in levels]
    found = (yes for yes, no in _NO_BY_YES.items() if {yes, no} <= {*keys})
    return next((keys.index(yes) for yes in found), None)


class Levels(NamedTuple):
    common: dict[str, int]  # the values that enough rows share, commonest first, with their rows
    n_rare: int  # values

    @property
    def n_values(self) -> int:
        return len(self.common) + self.n_rare


def find_levels(counts: Mapping[str, int]) -> Levels:
    """From the rows of each cell as typed, commonest first. A level has its commonest spelling."""
    spellings: dict[str, str] = {}
    rows: dict[str, int] = {}
    for cell, n_rows in counts.items():
        key = folded(_as_level(cell))
        spellings.setdefault(key, _BOOLEANS.get(key, _as_level(cell)))
        rows[key] = rows.get(key, 0) + n_rows
    answers = {key for key in EMPTY_ANSWERS if rows.get(key, 0) >= FEWEST_SHARING}
    rows = {key: n for key, n in rows.items() if key in answers or not is_missing(key)}
    shared = sorted((-n, key) for key, n in rows.items() if n >= FEWEST_SHARING)
    return Levels({spellings[key]: -n for n, key in shared}, len(rows) - len(shared))


def digest_of(key: str) -> str:
    return hashlib.sha256((_SALT + key).encode()).hexdigest()


def hidden_level(number: int) -> str:
    return phrase("(value {n})", n=number)


def level_features(
    name: str, levels: Levels, most: int, withheld: bool, fills: bool
) -> list[Feature]:
    """A feature for the `most` commonest values, and one for all others. The first `fills` gaps."""
    features = [
        Feature(name, hidden_level(n), digest=digest_of(folded(text)))
        if withheld
        else Feature(name, text)
        for n, text in enumerate([*levels.common][:most], start=1)
    ]
    features += [Feature(name, POOL, is_pool=True)] * (levels.n_values > len(features))
    return [replace(features[0], fill=float(fills)), *features[1:]]


def level_codes(features: Sequence[Feature], cells: Iterable[str]) -> dict[str, float]:
    """Each cell's place among one column's `features`, or `NO_LEVEL`, even if there is a pool."""

    def tidy(cell: str) -> str:
        return cell.strip(BLANKS) if features[0].is_exact else folded(_as_level(cell))

    known = {
        feature.digest or digest_of(tidy(str(feature.level))): code
        for code, feature in enumerate(features)
        if not feature.is_pool
    }

    def code_of(text: str) -> float:
        # labels.csv guards what looks like a formula with an apostrophe.
        for spelling in (text, text.removeprefix("'")):
            if (code := known.get(digest_of(spelling))) is not None:
                return code
        return math.nan if is_missing(text) else NO_LEVEL

    return {cell: code_of(tidy(cell)) for cell in cells}
