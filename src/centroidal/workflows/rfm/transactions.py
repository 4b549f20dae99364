"""From transactions to each customer's recency, frequency and money, with every row counted.

Arrays over the transactions come from the workspace. Only those over the customers are in memory.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.tables.dates import read_dates
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.numbers import Spelling, read_numbers
from centroidal.tables.table import Table, TableError
from centroidal.tables.workspace import Workspace, blocks, count, first_rows
from centroidal.workflows.prepare.doubts import doubts_about
from centroidal.workflows.rfm.recipe import Recipe
from centroidal.workflows.rfm.status import find_cancelled
from centroidal.workflows.rfm.visits import Visits, read_customers, read_visits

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
    recipe: Recipe  # as it was given, with what the table showed


def summarize_customers(table: Table, recipe: Recipe, as_of: date | None) -> Customers:
    space, columns, amount_per = table.space, recipe.columns_in(table), recipe.amount_per
    ids, customer = read_customers(table, columns["customer"])
    days, date_order, date_notes = _read_days(table, columns["date"], recipe.date_order)
    amounts, is_purchase, spellings, money_notes = _read_money(table, columns, recipe)
    cancelled, status_notes, live_days = None, list[Note](), days
    if not recipe.keep_cancelled:
        cancelled, status_notes = find_cancelled(table, columns.values(), amounts)
        live_days = space.map(lambda gone, day: np.where(gone, 0, day), cancelled, days)
    today, mistyped, doubts = _calendar(table, columns["date"], live_days, as_of)

    visits = read_visits(table, columns.get("invoice"), customer, days)
    if "amount" in columns and amount_per is None:
        amounts[copies := list(table.merged_copies.get(columns["amount"], ()))] = 0
        if copies:
            money_notes.append(Note(phrase("an amount merged over several rows counts once")))
    money_notes += _count_totals_once(table, columns, amount_per, visits, amounts)

    used = space.map(lambda part: np.ones(len(part), bool), days)
    revenue = space.map(lambda part: np.where(np.isnan(part), 0, part), amounts)

    def tally(item: str, rows: Array) -> ReconciliationLine:
        chosen = space.select(revenue, rows)
        return ReconciliationLine(item, len(chosen), round(float(chosen.sum()), _DECIMALS))

    def used_and(test: Callable[..., Array], *arrays: Array) -> Array:
        return space.map(lambda kept, *parts: kept & test(*parts), used, *arrays)

    lines = [tally("read", used)]

    def leave_out(why: str, test: Callable[..., Array], *arrays: Array) -> None:
        if (rows := used_and(test, *arrays)).any():
            lines.append(tally(why, rows))
            np.logical_xor(used, rows, out=used)

    if cancelled is not None:
        leave_out(phrase("cancelled"), np.asarray, cancelled)
    leave_out(phrase("no customer"), lambda who: who < 0, customer)
    leave_out(phrase("no date"), lambda day: day == 0, days)
    leave_out(phrase("no amount"), np.isnan, amounts)
    if as_of:
        leave_out(phrase("after the as-of date"), lambda day: day > today, days)
    latest = np.zeros(len(ids) + 1, days.dtype)  # The last is for the rows with no customer.
    for rows in blocks(table.n_rows):
        dated = used[rows] & is_purchase[rows] & ~mistyped[rows]
        np.maximum.at(latest, customer[rows][dated], days[rows][dated])
    idle, buyers = latest == 0, latest[:-1] > 0
    leave_out(phrase("mistyped date"), lambda wrong, who: wrong & idle[who], mistyped, customer)
    leave_out(phrase("customer with no purchase"), lambda who: idle[who], customer)
    if not buyers.any():
        reasons = ", ".join(f"{line.item}: {line.rows:,}" for line in lines)
        raise TableError(f"no row is a purchase by a customer (rows {reasons})")
    lines.append(tally("used", used))

    frequency = visits.count(used_and(np.asarray, is_purchase), len(ids))
    monetary = _money(space, customer, amounts, used, len(ids))

    notes = [*date_notes, *doubts, *money_notes, *status_notes]
    if (returns := tally("returns", used_and(lambda part: part < 0, amounts))).rows:
        remark = phrase(
            "returns lower the money but are not purchases: {n} of the rows used, worth {revenue}",
            n=f"{returns.rows:,}",
            revenue=f"{returns.revenue:,.2f}",
        )
        notes.append(Note(remark))
    return Customers(
        ids[buyers],
        today - latest[:-1][buyers].astype(np.int64),
        frequency[buyers],
        monetary[buyers],
        date.fromordinal(today),
        tuple(lines),
        tuple(notes),
        replace(recipe, date_order=date_order, spellings=spellings),
    )


def _money(space: Workspace, customer: Array, amounts: Array, used: Array, n: int) -> Array:
    """Adding in order of size makes a sum independent of the order of the rows."""

    def paired(amount: Array, who: Array) -> Array:
        return np.column_stack([amount, who]).view(complex).ravel()

    # Complex numbers sort by their real part, and in place.
    pairs, sums = space.select(space.map(paired, amounts, customer), used), np.zeros(n)
    pairs.sort()
    for rows in blocks(len(pairs)):
        np.add.at(sums, pairs[rows].imag.astype(np.intp), pairs[rows].real)
    return sums.round(_DECIMALS) + 0.0


def _read_days(
    table: Table, column: int, order: str | None
) -> tuple[Array, str | None, list[Note]]:
    """Each row's day, the order that was given or found, if the dates need one, and notes."""
    dates = read_dates(table, column, order)
    notes: list[Note] = [dates.assumption] if dates.assumption else []
    if len(rows := dates.unreadable_rows):
        notes.append(_strays(table, column, int(rows[0]), len(rows), phrase(" is not a date")))
    return dates.days, dates.order, notes


def _calendar(
    table: Table, column: int, days: Array, as_of: date | None
) -> tuple[int, Array, list[Note]]:
    """The as-of day, whether each row's date is a typing error, and notes."""
    is_known = np.zeros(int(days.max()) + 1, bool)
    for rows in blocks(len(days)):
        is_known[days[rows]] = True
    if not len(known := np.flatnonzero(is_known[1:]) + 1):
        return (as_of or date.min).toordinal(), table.space.map(lambda day: day < 0, days), []
    few = min(max(_FEW_DAYS, int(_STRAY_SHARE * len(known))), (len(known) - 1) // 2)
    gaps = np.diff(known)
    early = np.flatnonzero(gaps[:few] > _YEARS_BEFORE * _YEAR)
    late = np.flatnonzero(gaps[::-1][:few] > _YEARS_AFTER * _YEAR)
    known = known[early.max(initial=-1) + 1 : len(known) - 1 - late.max(initial=-1)]
    today = as_of.toordinal() if as_of else min(int(known[-1]) + 1, date.max.toordinal())
    # Whoever gives a later as-of date vouches for the days up to it.
    first, last = known[0], max(known[-1], today)
    mistyped = table.space.map(lambda day: (day > 0) & ((day < first) | (day > last)), days)

    def cells_where(test: Callable[[Array], Array], array: Array, most: int) -> Note:
        return _cells(table, column, first_rows(test, array, most), count(test, array))

    notes = []
    if mistyped.any():
        cells = cells_where(np.asarray, mistyped, _FEW_DAYS)
        fate = phrase(": years from all other dates, so taken as mistyped and not used for recency")
        notes.append(Note(cells, fate))
    if not as_of and len(known) > 1 and (gap := known[-1] - known[-2]) > _YEAR:
        cell = cells_where(lambda day: day == known[-1], days, 1)
        doubt = phrase(
            " sets the as-of date, {n} days after any other; if it is wrong, pass {option}",
            n=f"{gap:,}",
            option=option("as_of"),
        )
        notes.append(Note(cell, doubt))
    return today, mistyped, notes


def _read_money(
    table: Table, columns: Mapping[str, int], recipe: Recipe
) -> tuple[Array, Array, dict[str, Spelling], list[Note]]:
    """Each row's amount, whether it is a purchase, how the numbers are spelt, and notes."""
    fitted = {columns[role]: spelling for role, spelling in recipe.spellings.items()}
    numbers, notes, values = read_numbers(table, recipe.decimal, fitted), [], []
    roles = ("amount",) if "amount" in columns else ("quantity", "price")
    for role in roles:
        column = columns[role]
        if strays := numbers[column].strays:
            _strays(table, column, min(strays), numbers[column].n_text, phrase(" is not a number"))
        notes += doubts_about(table, column, numbers[column])
        values.append(numbers[column].values)
    parts = values if len(values) == 2 else [np.broadcast_to(1.0, table.n_rows), *values]
    spellings = {role: numbers[columns[role]].spelling for role in roles}
    return table.space.map(_amount, *parts), table.space.map(_is_purchase, *parts), spellings, notes


def _amount(quantity: Array, price: Array) -> Array:
    # Some systems negate both the quantity and the price of a return.
    return np.asarray(np.abs(quantity * price) * np.where((quantity < 0) | (price < 0), -1, 1))


def _is_purchase(quantity: Array, price: Array) -> Array:
    return np.asarray((quantity > 0) & ~(price < 0))


def _cells(table: Table, column: int, rows: list[int], n_cells: int) -> Note:
    """Names the cells in `rows`, and counts the rest."""
    parts: list[str | Quote] = []
    for row, cell in zip(rows, table.cells(rows, column), strict=True):
        parts += [phrase(", "), Quote(cell), phrase(" in data row {row}", row=row + 1)]
    more = phrase(" (and {n} more)", n=f"{n_cells - len(rows):,}") if n_cells > len(rows) else ""
    return Note(phrase("column {column}: ", column=excerpt(table.names[column])), *parts[1:], more)


def _strays(table: Table, column: int, first: int, n_cells: int, fault: str) -> Note:
    """A note on the cells that have the `fault`. Raises if they are too many."""
    problem = Note(_cells(table, column, [first], n_cells), fault)
    if n_cells > max(1, _STRAY_SHARE * table.n_rows):
        raise TableError(str(problem))
    return Note(problem, phrase(" and counts as missing"))


def _count_totals_once(
    table: Table,
    columns: Mapping[str, int],
    amount_per: str | None,
    visits: Visits,
    amounts: Array,
) -> list[Note]:
    """Zero the `amounts` that repeat their invoice's total, and give a note. Raises if in doubt."""
    applies = "amount" in columns and "invoice" in columns
    if amount_per == "invoice" and not applies:
        raise TableError(f"{option('amount_per', 'invoice')} needs an amount and an invoice column")
    if amount_per == "line" or not applies:
        return []
    n_repeats, differing = 0, list[int]()
    invoiced = table.space.map(lambda key, x: (key < 0) & ~np.isnan(x), visits.keys, amounts)
    # A refund may have its purchase's invoice number, and a total of its own.
    for rows, repeats in visits.lines(invoiced, table.space.map(lambda x: x < 0, amounts)):
        later, earlier = rows[repeats], rows[np.flatnonzero(repeats) - 1]
        differing += np.sort(later[amounts[later] != amounts[earlier]])[:1].tolist()
        n_repeats += len(later)
        if amount_per == "invoice":
            amounts[later] = 0
        elif differing:
            return []
    name = excerpt(table.names[columns["amount"]])
    if amount_per is None:
        if n_repeats >= _TELLING_REPEATS:
            raise TableError(
                f"the lines of each invoice have the same {name}; pass "
                f"{option('amount_per', 'invoice')} if that is its total, or "
                f"{option('amount_per', 'line')} to add them up"
            )
        return []
    if differing:
        raise TableError(
            f"{name} is not an invoice's total: in data row {min(differing) + 1} it differs from "
            "an earlier line of the same invoice"
        )
    once = phrase("{column} is an invoice's total, and counts once for all its lines", column=name)
    return [Note(once)]
