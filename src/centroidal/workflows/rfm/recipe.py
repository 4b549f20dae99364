"""How transactions were summed up for a fit, so that its model can do the same to new ones."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field

from centroidal.runtime.checks import check_choice
from centroidal.runtime.wording import option
from centroidal.tables.dates import parse_day
from centroidal.tables.numbers import Spelling
from centroidal.tables.table import Table
from centroidal.workflows.prepare.roles import Names

AMOUNTS_PER = ("line", "invoice")


@dataclass(frozen=True)
class Recipe:
    """The options of `rfm`, and what the fitted file showed that a shorter one may not."""

    columns: Mapping[str, str]  # the names, by role
    date_order: str | None
    decimal: str | None
    amount_per: str | None
    keep_cancelled: bool
    spellings: Mapping[str, Spelling] = field(default_factory=dict)  # of the money, by role

    def columns_in(self, table: Table) -> dict[str, int]:
        """By role, those that it has."""
        find = Names(table.names).find
        return {role: at for role, name in self.columns.items() if (at := find(name)) is not None}


def check_amount_per(given: str | None) -> None:
    if given is not None:
        check_choice(given, "amount_per", AMOUNTS_PER)


def as_date(given: str | datetime.date | None) -> datetime.date | None:
    if given is None:
        return None
    day = given.toordinal() if isinstance(given, datetime.date) else parse_day(str(given))
    if not day:
        raise ValueError(f"{option('as_of')} takes a date such as 2024-12-31, not {given!r}")
    return datetime.date.fromordinal(day)
