"""SQL that SQLite, DuckDB and PostgreSQL all read in the same way."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from centroidal.sources.database import sql_text

DIGITS = "'0123456789'"
_LONGEST_CHAIN = 8


def name(text: str) -> str:
    return '"' + text.replace('"', '""').replace("\0", "") + '"'


def texts(cells: Iterable[str]) -> str:
    """A list for IN. No query can hold a NUL."""
    return ", ".join(dict.fromkeys(sql_text(cell.replace("\0", "")) for cell in cells))


def number(value: float) -> str:
    """With an exponent, without which DuckDB would read a decimal of limited width."""
    digits = repr(float(value))
    digits = digits if "e" in digits else f"{digits}e0"
    return f"({digits})" if digits[0] == "-" else digits


def as_double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def chain(operator: str, terms: Sequence[str]) -> str:
    """In groups, since SQLite and DuckDB refuse an expression that is 1,000 deep."""
    while len(terms) > _LONGEST_CHAIN:
        starts = range(0, len(terms), _LONGEST_CHAIN)
        terms = [f"({chain(operator, terms[at : at + _LONGEST_CHAIN])})" for at in starts]
    return f" {operator} ".join(terms)


def case(
    branches: Iterable[tuple[object, object]], otherwise: object = "NULL", of: str = ""
) -> str:
    if not (whens := [f"WHEN {test} THEN {value}" for test, value in branches]):
        return str(otherwise)
    last = [] if otherwise == "NULL" else [f"ELSE {otherwise}"]
    return " ".join(["CASE", *[of] * bool(of), *whens, *last, "END"])


def replaced(expression: str, pairs: Iterable[tuple[str, str]]) -> str:
    for old, new in pairs:
        expression = f"replace({expression}, {sql_text(old)}, {sql_text(new)})"
    return expression


def select(columns: Iterable[str], source: str) -> str:
    return "SELECT\n    " + ",\n    ".join(columns) + f"\n  FROM {source}"


class Query:
    """The named steps of a WITH clause."""

    def __init__(self) -> None:
        self._steps: list[str] = []

    def add(self, step: str, body: str, is_stored: bool = False) -> str:
        """Unless a step `is_stored`, its expressions are copied into each use of its columns."""
        self._steps.append(f"{step} AS {'MATERIALIZED ' * is_stored}(\n  {body}\n)")
        return step

    def add_table(
        self, step: str, columns: Iterable[str], rows: Iterable[Iterable[object]]
    ) -> None:
        lines = ",\n    ".join(f"({', '.join(map(str, row))})" for row in rows)
        self.add(f"{step} ({', '.join(columns)})", f"VALUES\n    {lines}")

    def add_constants(
        self, step: str, whole: Mapping[str, Sequence[int]], real: Mapping[str, Sequence[float]]
    ) -> None:
        """A table by its columns. A cast in the first row keeps PostgreSQL from using decimals."""
        doubles = [[as_double(number(own[0])), *map(number, own[1:])] for own in real.values()]
        self.add_table(step, [*whole, *real], zip(*whole.values(), *doubles, strict=True))

    def add_stages(self, step: str, source: str, columns: Mapping[str, Sequence[str]]) -> str:
        """Each column's expressions in turn, each of which sees the results of those before."""
        for n, stage in enumerate(zip_longest(*columns.values()), start=1):
            pairs = zip(columns, stage, strict=True)
            listed = [f"{value} AS {column}" if value else column for column, value in pairs]
            source = self.add(f"{step}_{n}", select(["id", *listed], source), is_stored=True)
        return source

    def ending_in(self, body: str) -> str:
        return "WITH " + ",\n".join(self._steps) + f"\n{body};\n"
