"""Cells of text as a category's codes, or as the numbers of a scale."""

import math
from collections.abc import Iterable, Sequence

from centroidal.tables.blanks import BLANKS
from centroidal.tables.distinct import folded
from centroidal.tables.missing import code_as_number
from centroidal.tables.spelling import MISSING_MARKERS
from centroidal.workflows.explain.sql.syntax import DIGITS, as_double, case, number, texts
from centroidal.workflows.prepare.answers import UNKNOWN, answer_numbers
from centroidal.workflows.prepare.categories import NO_LEVEL, level_codes
from centroidal.workflows.prepare.features import Feature

_BOOLEANS = {"true": ("1", "yes", "t", "y"), "false": ("0", "no", "f", "n")}
_MARKERS = texts(sorted(MISSING_MARKERS))
_FORMULA_STARTS = ("=", "+", "-", "@")


def needs_fingerprints(own: Sequence[Feature]) -> bool:
    """If its texts are withheld, or have letters whose case SQLite cannot fold."""
    unusual = "".join(x for feature in own for x in feature.level or "" if not x.isascii())
    return bool(own[0].answers or own[0].digest) or unusual.lower() != unusual.upper()


def meanings_of(own: Sequence[Feature], fitted: Iterable[str]) -> dict[str, str]:
    """The SQL value of the `fitted` cells, as typed and as a database may store them."""
    cells = [cell.strip(BLANKS) for cell in fitted]
    cells += [folded(cell) for cell in cells]
    cells += [f"'{cell}" for cell in cells if cell.startswith(_FORMULA_STARTS)]
    if own[0].answers:
        numbers = answer_numbers(own[0], cells)
        known = {
            cell: number(n) for cell, n in numbers.items() if not math.isnan(n) and n != UNKNOWN
        }
    else:
        known = {cell: str(n) for cell, n in level_codes(own, cells).items() if n >= 0}
    for cell, meaning in list(known.items()):
        for spelling in _as_stored(cell):
            known.setdefault(spelling, meaning)
    # An importer may turn yes and no into booleans, and SQLite holds those as 1 and 0.
    for word, (digit, *others) in _BOOLEANS.items():
        if meanings := [known[other] for other in (word, *others) if other in known]:
            known.setdefault(word, meanings[0])
            if len(own) == 2 and not own[-1].is_pool:
                for spelling in (digit, *_as_stored(digit)):
                    known.setdefault(spelling, meanings[0])
    return known


def _as_stored(cell: str) -> list[str]:
    """How a database spells a cell, such as 007 or 1.50, that it has taken for a number."""
    if (value := code_as_number(cell)) is None or abs(value) >= 1e15:
        return []
    return [repr(value), *([f"{value:.0f}", f"{value:.2f}"] if value.is_integer() else [])]


def plain_branches(cell: str, own: Sequence[Feature]) -> list[tuple[str, str]]:
    """For a CASE on a `cell` in lower case, where the levels may be shown."""
    levels = [str(feature.level) for feature in own if not feature.is_pool]
    spellings: dict[str, list[str]] = {}
    for text, meaning in meanings_of(own, levels).items():
        spellings.setdefault(meaning, []).append(text.lower())
    return [(f"{cell} IN ({texts(some)})", meaning) for meaning, some in spellings.items()]


def text_value(cell: str, own: Sequence[Feature], known: list[tuple[str, str]]) -> str:
    """A scale's number or a category's code, and NULL for a gap."""
    first, branches = own[0], known
    if first.na:
        codes = [x.lower() for code in first.na for x in (code.strip(), *_as_stored(code))]
        branches = [(f"{cell} IN ({texts(codes)})", "NULL"), *known]
    if first.answers:
        return as_double(case(branches, _leading_number(cell, first)))
    unseen = len(own) - 1 if own[-1].is_pool else NO_LEVEL
    return case([*branches, (f"{cell} NOT IN ({_MARKERS})", unseen)])


def _leading_number(cell: str, scale: Feature) -> str:
    """Of a new answer such as `4` or `6 - superb`, if it is near the scale."""
    if not scale.is_numbered:
        return "NULL"
    rest = f"ltrim(ltrim({cell}, '+-'), {DIGITS})"
    lead = f"ltrim(substr({cell}, 1, length({cell}) - length({rest})), '+')"
    near = answer_numbers(scale, map(str, range(-20, 21)))
    steps = [(f"'{text}'", number(n)) for text, n in near.items() if math.isfinite(n)]
    is_answer = (
        f"{rest} IN ('', '.0', '分', '星', ' star', ' stars') "
        f"OR substr({rest}, 1, 1) IN ('=', '、') "
        f"OR substr({rest}, 1, 2) IN (' -', ' =', '. ', ': ', ') ')"
    )
    return case([(is_answer, case(steps, of=lead))])
