"""Cells of text as numbers, with no regular expression and no cast that can fail."""

from centroidal.tables.missing import code_as_number
from centroidal.tables.units import CURRENCIES, MEASURES
from centroidal.workflows.explain.sql.syntax import (
    DIGITS,
    as_double,
    case,
    number,
    replaced,
    texts,
)
from centroidal.workflows.prepare.features import Feature

_MOST_NESTED = 10  # calls; SQLite's parser has a small stack
_PLAIN = (" ", ""), ("\xa0", ""), ("\u202f", ""), ("'", ""), ("\u2212", "-"), ("+-", "-")


def number_stages(cell: str, feature: Feature) -> list[str]:
    """From a trimmed `cell` in lower case to its number, or NULL."""
    text = cell
    if words := [code.strip().lower() for code in feature.na if code_as_number(code) is None]:
        text = case([(f"{cell} NOT IN ({texts(words)})", cell)])
    if feature.fill in (0, 0.5, 1):  # the median of a flag, which a database may hold as booleans
        text = case([("'true'", "'1'"), ("'false'", "'0'")], text, of=cell)
    pairs = [*_around(feature.unit), *_PLAIN]
    stages = [
        replaced(cell if at else text, pairs[at : at + _MOST_NESTED])
        for at in range(0, len(pairs), _MOST_NESTED)
    ]
    stages += [_with_point(cell, feature.decimal), _cast(cell)]
    named = [code for code in map(code_as_number, feature.na) if code is not None]
    if codes := [*feature.codes, *named]:
        stages.append(case([(f"{cell} NOT IN ({', '.join(map(number, codes))})", cell)]))
    return stages


def _around(unit: str | None) -> list[tuple[str, str]]:
    """The unit's spellings go, longest first, and an accountant's brackets become a minus."""
    if not unit:
        return []
    words = {word for word, meaning in (CURRENCIES | MEASURES).items() if meaning == unit}
    words = {word.lower() for word in words} | {w for w in words if not w.isascii()}
    return [
        *((word, "") for word in sorted(words, key=lambda w: (-len(w), w))),
        ("(", "-"),
        (")", ""),
    ]


def _with_point(cell: str, decimal: str | None) -> str:
    """Without thousands marks, and with a decimal point. `decimal` settles 1,234 and 1.234."""

    def may_be_thousands(mark: str) -> str:
        size = f"ltrim({cell}, '+-0')"
        return f"({size} LIKE '_%{mark}___' AND {size} NOT LIKE '____%{mark}___')"

    without_commas = replaced(cell, [(",", "")])
    with_comma = replaced(cell, [(".", ""), (",", ".")])
    is_grouped = f"{cell} LIKE '%,__%,___' OR {cell} LIKE '%,___.%'"
    is_european = f"{cell} LIKE '%,%' OR {cell} LIKE '%.___.___'"
    if decimal != ",":
        is_grouped += f" OR {may_be_thousands(',')}"
    else:
        # A column that the database holds as numbers has points, whatever the fitted file had.
        votes = [(may_be_thousands("."), 0), (is_european, -1), (f"{cell} LIKE '%.%'", 1)]
        is_european += f" OR {may_be_thousands('.')} AND sum({case(votes, 0)}) OVER () <= 0"
    return case([(is_grouped, without_commas), (is_european, with_comma)], cell)


def _cast(cell: str) -> str:
    unsigned, exponent = f"ltrim({cell}, '+-')", f"ltrim(ltrim({cell}, '+-'), '.0123456789')"
    is_text = (
        f"ltrim(ltrim({cell}, '+-.'), {DIGITS}) = ltrim({cell}, '+-.') OR {cell} LIKE '%.%.%' "
        f"OR length({cell}) > length({unsigned}) + 1 OR length({cell}) > 100"
    )
    mark = f"rtrim({exponent}, {DIGITS})"
    branches = [
        (is_text, "NULL"),
        (f"{exponent} = ''", as_double(cell)),
        (f"{mark} NOT IN ('e', 'e+', 'e-') OR {mark} = {exponent}", "NULL"),
        # PostgreSQL stops at an overflow or an underflow, here or in a later product.
        (f"length(ltrim({exponent}, 'e+-0')) <= 2", as_double(cell)),
        (f"{mark} = 'e-'", 0),
    ]
    return case(branches)
