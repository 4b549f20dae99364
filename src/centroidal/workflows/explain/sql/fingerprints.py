"""Texts that a query must recognise without holding them.

The three databases share no hash function, and none that gives a character's number. So letters are
looked up in an alphabet, which also folds their case and width, and a text's fingerprint is a
polynomial in their places there (Karp and Rabin, 1987).
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from centroidal.sources.database import sql_text
from centroidal.tables.blanks import BLANKS
from centroidal.workflows.explain.sql.syntax import Query, case, select

_PRIME = 2**24 - 3
_LINE = 64  # letters of the alphabet; also the step in which the longest text's length shows
_NO_LETTER = "\ufffd"
# The alphabet takes whole ranges of scripts, since single letters would give a name away.
_SCRIPTS = (0, 0x80, 0x250, 0x530, 0x1100, 0x2000, 0x3400, 0x4E00, 0xA000, 0xAC00, 0xD800)
_EDGES = (*_SCRIPTS, *range(0x10000, 0x110001, 0x1000))
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}


def _alphabet(cells: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Lines of letters, each with the number before its first. Variants share their numbers."""
    used = {letter for cell in cells for letter in {*cell, *cell.casefold()}}
    ranges = sorted({1, *(bisect_right(_EDGES, ord(letter)) for letter in used)})
    every = (chr(code) for end in ranges for code in range(_EDGES[end - 1], _EDGES[end]))
    letters = "".join(x for x in every if x.isprintable() and x.casefold() == x)
    seen = {_NO_LETTER}
    for start in range(0, len(letters), _LINE):
        line = letters[start : start + _LINE]
        upper = "".join(y if (y := x.upper()).casefold() == x and len(y) == 1 else x for x in line)
        forms = (line, upper, line.translate(_FULL_WIDTH), upper.translate(_FULL_WIDTH))
        for form in dict.fromkeys(forms):
            new = "".join(_NO_LETTER if letter in seen else letter for letter in form)
            seen.update(new)
            if new := new.rstrip(_NO_LETTER):
                yield start, new


class Fingerprints:
    """For some columns, what each of their known texts means. An unknown one passes 1 in 2**24."""

    def __init__(self, meanings: Mapping[str, Mapping[str, str]]) -> None:
        self._meanings = meanings
        cells = [cell for own in meanings.values() for cell in own]
        self._lines = list(_alphabet(cells))
        self._codes = {
            letter: start + place
            for start, line in self._lines
            for place, letter in enumerate(line, start=1)
            if letter != _NO_LETTER
        }
        self._other = len(self._lines) * _LINE + 1
        n_places = (max(map(len, cells)) // _LINE + 1) * _LINE
        for base in count(1_000_003):
            self._weights = [pow(base, place, _PRIME) for place in range(1, n_places + 1)]
            if all(map(self._tells_apart, meanings.values())):
                break

    def _spelling(self, cell: str) -> tuple[int, ...]:
        return tuple(self._codes.get(letter, self._other) for letter in cell.strip(BLANKS))

    def _print(self, spelling: tuple[int, ...]) -> int:
        return sum(x * weight for x, weight in zip(spelling, self._weights, strict=False)) % _PRIME

    def _tells_apart(self, cells: Iterable[str]) -> bool:
        spellings = set(map(self._spelling, cells))
        return len(set(map(self._print, spellings))) == len(spellings)

    def branches(self, column: str) -> list[tuple[str, str]]:
        """For a CASE. They go by fingerprint, so their order says nothing of the texts."""
        found: dict[int, str] = {}
        for cell, meaning in self._meanings[column].items():
            found.setdefault(self._print(self._spelling(cell)), meaning)
        return [(f"{column}_print = {key}", found[key]) for key in sorted(found)]

    def add_to(self, query: Query, source: str) -> str:
        """Give `source` with a fingerprint beside each of the columns."""
        columns = list(enumerate(self._meanings))
        query.add_table("letter_places", ["place", "weight"], enumerate(self._weights, start=1))
        query.add_table("alphabet", ["base", "line"], ((n, sql_text(x)) for n, x in self._lines))
        query.add(
            "letters",
            "SELECT substr(line, place, 1) AS letter, base + place AS code\n"
            "  FROM alphabet CROSS JOIN letter_places\n"
            f"  WHERE place <= length(line) AND substr(line, place, 1) <> '{_NO_LETTER}'",
            is_stored=True,
        )
        query.add_table("text_columns", ["n"], ([n] for n, _ in columns))
        stacked = ["id", "n", f"{case(columns, of='n')} AS cell"]
        query.add("texts", select(stacked, f"{source} CROSS JOIN text_columns"), is_stored=True)
        query.add(
            "prints",
            "SELECT cell AS spelling,\n"
            f"    sum(CAST(weight AS BIGINT) * coalesce(code, {self._other})) % {_PRIME}"
            " AS fingerprint\n"
            "  FROM (SELECT DISTINCT cell FROM texts) AS different CROSS JOIN letter_places\n"
            "  LEFT JOIN letters ON letter = substr(cell, place, 1)\n"
            f"  WHERE place <= length(cell) AND length(cell) <= {len(self._weights)} GROUP BY cell",
            is_stored=True,
        )
        prints = [f"max(CASE n WHEN {n} THEN fingerprint END) AS {c}_print" for n, c in columns]
        joined = "texts LEFT JOIN prints ON spelling = cell GROUP BY id"
        query.add("printed", select(["id AS printed_id", *prints], joined), is_stored=True)
        return f"{source} JOIN printed ON printed_id = id"
