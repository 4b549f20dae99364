"""From transactions to each customer's recency, frequency and money, with every row counted."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.wording import option
from centroidal.tables.blanks import single_spaced, trimmed
from centroidal.tables.dates import read_dates
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.numbers import read_numbers
from centroidal.tables.spelling import is_missing
from centroidal.tables.table import Table, TableError
from centroidal.workflows.prepare.columns import doubts_about
from centroidal.workflows.rfm.status import find_cancelled

# With more unreadable cells than this share, and more than one, the column is the wrong one.
_STRAY_SHARE = 0.05
# Fewer lines may repeat their invoice's amount by chance.
_TELLING_REPEATS = 10
# Sums are rounded, so that 0.1 + 0.2 and 0.3 are the same money.
_DECIMALS = 8
# Days that so many years part from the rest are typing errors, if they are few. Sales do trickle
# in before a business takes off, so the past gets more room.
_YEARS_AFTER, _YEARS_BEFORE, _FEW_DAYS = 5, 10, 5
_YEAR = 366
# Chinese names of two characters are padded to the width of three.
_PADDING = re.compile(r" (?<=[\u4e00-\u9fff] )(?=[\u4e00-\u9fff])")


class ReconciliationLine(NamedTuple):
    """A line of the reconciliation. "read" is "used" plus the lines between them."""

    item: str
    rows: int
    revenue: float


@dataclass(frozen=True, eq=False)
class Customers:
    """The customers who bought something, in order of first appearance."""

    ids: Array
    recency: Array
    frequency: Array
    monetary: Array
    as_of: date
    reconciliation: tuple[ReconciliationLine, ...]
    notes: tuple[Note, ...]


def summarize_customers(
    table: Table,
    columns: Mapping[str, int],
    as_of: date | None,
    date_order: str | None,
    decimal: str | None,
    amount_per: str | None,
    keep_cancelled: bool,
) -> Customers:
    days, date_notes = _read_days(table, columns["date"], date_order)
    amounts, is_purchase, money_notes = _read_money(table, columns, decimal)
    ids, customer, has_customer = _read_ids(table, columns["customer"])
    cancelled, status_notes = np.zeros(table.n_rows, bool), list[Note]()
    if not keep_cancelled:
        cancelled, status_notes = find_cancelled(table, columns.values(), amounts)
    today, mistyped, doubts = _calendar(table, columns["date"], np.where(cancelled, 0, days), as_of)

    # A visit is an invoice, or else a day.
    visits, has_invoice = days, np.zeros(table.n_rows, bool)
    if "invoice" in columns:
        _, invoice, has_invoice = _read_ids(table, columns["invoice"])
        visits = np.where(has_invoice, date.max.toordinal() + 1 + invoice, days)
    visits = customer.astype(np.int64) << 32 | visits
    if "amount" in columns and amount_per is None:
        amounts[copies := list(table.merged_copies.get(columns["amount"], ()))] = 0
        money_notes += [Note("an amount merged over several rows counts once")] * bool(copies)
    money_notes += _count_totals_once(table, columns, amount_per, visits, has_invoice, amounts)

    used = np.ones(table.n_rows, bool)

    def tally(item: str, rows: Array) -> ReconciliationLine:
        return ReconciliationLine(
            item, int(rows.sum()), round(float(np.nansum(amounts[rows])), _DECIMALS)
        )

    lines = [tally("read", used)]

    def leave_out(why: str, rows: Array) -> None:
        if (rows := rows & used).any():
            lines.append(tally(why, rows))
            used[rows] = False

    leave_out("cancelled", cancelled)
    leave_out("no customer", ~has_customer)
    leave_out("no date", days == 0)
    leave_out("no amount", np.isnan(amounts))
    if as_of:
        leave_out("after the as-of date", days > today)
    latest, dated = np.zeros(len(ids), np.int64), used & is_purchase & ~mistyped
    np.maximum.at(latest, customer[dated], days[dated])
    buyers = latest > 0
    leave_out("mistyped date", mistyped & ~buyers[customer])
    leave_out("customer with no purchase", ~buyers[customer])
    if not buyers.any():
        reasons = ", ".join(f"{line.item}: {line.rows:,}" for line in lines)
        raise TableError(f"no row is a purchase by a customer (rows {reasons})")
    lines.append(tally("used", used))

    pairs = np.sort(visits[used & is_purchase])
    frequency = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=len(ids))
    # Adding in order of size makes a sum independent of the order of the rows.
    order = np.flatnonzero(used)[np.argsort(amounts[used])]
    monetary = np.bincount(customer[order], amounts[order], len(ids)).round(_DECIMALS) + 0.0

    notes = [*date_notes, *doubts, *money_notes, *status_notes]
    if (returns := tally("returns", used & (amounts < 0))).rows:
        worth = f"{returns.rows:,} of the rows used, worth {returns.revenue:,.2f}"
        notes.append(Note(f"returns lower the money but are not purchases: {worth}"))
    return Customers(
        ids[buyers],
        today - latest[buyers],
        frequency[buyers],
        monetary[buyers],
        date.fromordinal(today),
        tuple(lines),
        tuple(notes),
    )


def _read_ids(table: Table, column: int) -> tuple[Array, Array, Array]:
    """The distinct ids as typed, each row's index among them, and whether the row has one."""
    ids, codes = table.distinct(trimmed(f"c{column}"))
    if _evened(joined := ",".join(ids)) != joined:
        firsts: dict[str, int] = {}
        same = [firsts.setdefault(_evened(text), i) for i, text in enumerate(ids)]
        kept, merged = np.unique(same, return_inverse=True)
        ids, codes = [ids[i] for i in kept], merged[codes]
    return np.array(ids, object), codes, ~np.array([is_missing(text) for text in ids])[codes]


def _evened(text: str) -> str:
    return _PADDING.sub("", single_spaced(text))


def _read_days(table: Table, column: int, order: str | None) -> tuple[Array, list[Note]]:
    dates = read_dates(table, column, order)
    notes: list[Note] = [dates.assumption] if dates.assumption else []
    if len(dates.unreadable_rows):
        notes.append(_strays(table, column, dates.unreadable_rows, "date"))
    return dates.days, notes


def _calendar(
    table: Table, column: int, days: Array, as_of: date | None
) -> tuple[int, Array, list[Note]]:
    """The as-of day, whether each row's date is a typing error, and notes."""
    known = np.unique(days[days > 0])
    if not len(known):
        return (as_of or date.min).toordinal(), days < 0, []
    few = min(max(_FEW_DAYS, int(_STRAY_SHARE * len(known))), (len(known) - 1) // 2)
    gaps = np.diff(known)
    early = np.flatnonzero(gaps[:few] > _YEARS_BEFORE * _YEAR)
    late = np.flatnonzero(gaps[::-1][:few] > _YEARS_AFTER * _YEAR)
    known = known[early.max(initial=-1) + 1 : len(known) - 1 - late.max(initial=-1)]
    today = as_of.toordinal() if as_of else min(int(known[-1]) + 1, date.max.toordinal())
    # Whoever gives a later as-of date vouches for the days up to it.
    mistyped = (days > 0) & ((days < known[0]) | (days > max(known[-1], today)))

    notes = []
    if mistyped.any():
        cells = _cells(table, column, np.flatnonzero(mistyped), _FEW_DAYS)
        fate = "taken as mistyped and not used for recency"
        notes.append(Note(cells, f": years from all other dates, so {fate}"))
    if not as_of and len(known) > 1 and (gap := known[-1] - known[-2]) > _YEAR:
        cell = _cells(table, column, np.flatnonzero(days == known[-1]))
        advice = f"if it is wrong, pass {option('as_of')}"
        notes.append(Note(cell, f" sets the as-of date, {gap:,} days after any other; {advice}"))
    return today, mistyped, notes


def _read_money(
    table: Table, columns: Mapping[str, int], decimal: str | None
) -> tuple[Array, Array, list[Note]]:
    """Each row's amount, whether it is a purchase, and notes."""
    numbers, notes, values = read_numbers(table, decimal), [], []
    for role in ("amount",) if "amount" in columns else ("quantity", "price"):
        column = columns[role]
        if len(numbers[column].text_rows):
            _strays(table, column, numbers[column].text_rows, "number")
        notes += doubts_about(table, column, numbers[column])
        values.append(numbers[column].values)
    quantity, price = values if len(values) == 2 else (np.ones(table.n_rows), values[0])
    # Some systems negate both the quantity and the price of a return.
    is_return = (quantity < 0) | (price < 0)
    amounts = np.abs(quantity * price) * np.where(is_return, -1, 1)
    return amounts, ~is_return & (quantity > 0), notes


def _cells(table: Table, column: int, rows: Array, most: int = 1) -> Note:
    """Names the first of the cells, and counts the rest."""
    parts: list[str | Quote] = []
    for row in rows[:most].tolist():
        parts += [", ", Quote(table.cell(row, column)), f" in data row {row + 1}"]
    more = f" (and {len(rows) - most:,} more)" if len(rows) > most else ""
    return Note(f"column {excerpt(table.names[column])}: ", *parts[1:], more)


def _strays(table: Table, column: int, rows: Array, kind: str) -> Note:
    """A note on the `rows` that do not hold a `kind`. Raises if they are too many."""
    problem = Note(_cells(table, column, rows), f" is not a {kind}")
    if len(rows) > max(1, _STRAY_SHARE * table.n_rows):
        raise TableError(str(problem))
    return Note(problem, " and counts as missing")


def _count_totals_once(
    table: Table,
    columns: Mapping[str, int],
    amount_per: str | None,
    visits: Array,
    has_invoice: Array,
    amounts: Array,
) -> list[Note]:
    """Zero the `amounts` that repeat their invoice's total, and give a note. Raises if in doubt."""
    applies = "amount" in columns and "invoice" in columns
    if amount_per == "invoice" and not applies:
        raise TableError(f"{option('amount_per', 'invoice')} needs an amount and an invoice column")
    if amount_per == "line" or not applies:
        return []
    rows = np.flatnonzero(has_invoice & ~np.isnan(amounts))
    # A refund may have its purchase's invoice number, and a total of its own.
    rows = rows[np.lexsort((amounts[rows] < 0, visits[rows]))]
    follows = (np.diff(visits[rows]) == 0) & ~np.diff(amounts[rows] < 0)
    later, earlier = rows[1:][follows], rows[:-1][follows]
    differing = later[amounts[later] != amounts[earlier]]
    name = excerpt(table.names[columns["amount"]])
    if amount_per is None:
        if len(later) >= _TELLING_REPEATS and not len(differing):
            raise TableError(
                f"the lines of each invoice have the same {name}; pass "
                f"{option('amount_per', 'invoice')} if that is its total, or "
                f"{option('amount_per', 'line')} to add them up"
            )
        return []
    if len(differing):
        raise TableError(
            f"{name} is not an invoice's total: in data row {differing.min() + 1} it differs from "
            "an earlier line of the same invoice"
        )
    amounts[later] = 0
    return [Note(f"{name} is an invoice's total, and counts once for all its lines")]
