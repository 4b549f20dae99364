"""`rfm`: from transactions to named segments of customers."""

import datetime
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.wording import counted, option
from centroidal.tables.dates import parse_day
from centroidal.tables.notes import Note
from centroidal.tables.reading import read_table
from centroidal.tables.replacing import all_or_nothing, refuse_overwriting
from centroidal.tables.table import Table, TableError, builtin_errors, claim_name
from centroidal.tables.typed import from_columns
from centroidal.tables.writing import write_records
from centroidal.workflows.folder import RECONCILIATION
from centroidal.workflows.method import make_method, method_options
from centroidal.workflows.prepare.columns import Column
from centroidal.workflows.rfm.columns import find_transaction_columns
from centroidal.workflows.rfm.scores import fifth, segment_names, segments_that_fit, standing
from centroidal.workflows.rfm.transactions import Customers, ReconciliationLine, summarize_customers
from centroidal.workflows.segment import segment
from centroidal.workflows.segmentation import Segmentation

MEASURES = ("recency", "frequency", "monetary")
_SCORES = ("r_score", "f_score", "m_score")


@dataclass(frozen=True, eq=False, repr=False)
class CustomerSegmentation(Segmentation):
    """What `rfm` returns: a `Segmentation` whose rows are customers.

    Attributes
    ----------
    customers : dict of ndarray
        The id, the three measures and their scores. `pandas.DataFrame` takes it.
    as_of : datetime.date
        The day from which recency is counted.
    reconciliation : tuple of (item, rows, revenue)
        What was read, what was left out for each reason, and what was used.
    """

    row_noun = "customer"

    customers: dict[str, Array]
    as_of: datetime.date
    reconciliation: tuple[ReconciliationLine, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        """The three measures. The id and the scores were never candidates."""
        used = [column for column in super().columns if column.role == "feature"]
        return tuple(replace(column, position=i) for i, column in enumerate(used, start=1))

    @property
    def is_imposed(self) -> bool:
        """Segments added for outliers do not make the others less natural."""
        return super().is_imposed and self.choice is not None and self.choice.k == 1

    @property
    def typical(self) -> str:
        """The medians of all customers, in the words of the descriptions."""
        return _typical(*(self.customers[name] for name in MEASURES))

    def save(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write the files of a `Segmentation`, and reconciliation.csv."""
        refuse_overwriting(self.table.source.path, target := Path(folder, RECONCILIATION))
        with all_or_nothing():
            added = super().save(folder)
            write_records(target, ReconciliationLine._fields, self.reconciliation)
        return added


@documented(segment)
@builtin_errors()
def rfm(
    data: Any,
    k: int | Literal["auto"] | None = "auto",
    *,
    customer: str | int | None = None,
    date: str | int | None = None,
    amount: str | int | None = None,
    quantity: str | int | None = None,
    price: str | int | None = None,
    invoice: str | int | None = None,
    amount_per: str | None = None,
    keep_cancelled: bool = False,
    as_of: str | datetime.date | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    has_header: bool | None = None,
    sheet: str | None = None,
    memory_limit: MemoryLimit = None,
    progress: Callable[[str], object] = lambda stage: None,
    **options: Any,
) -> CustomerSegmentation:
    """Sum up transactions by customer, cluster the customers and name the segments.

    Parameters
    ----------
    data : path, or pandas or polars DataFrame
        A row for each sale, or for each line of one. It is never changed.
    k : int or "auto"
        An outlier gets a segment of its own if the name of the nearest would contradict its scores.
    customer, date, amount, quantity, price, invoice : name, or position from 1
        By default each is found by its name. Give `amount`, or `quantity` and `price`.
    amount_per : {"line", "invoice"}
        Whether `amount` is a line's own, or its invoice's total repeated. It is asked for where
        the lines of every invoice have the same amount.
    keep_cancelled : bool
        Count the rows that a status column marks as cancelled like any other.
    as_of : date or "YYYY-MM-DD"
        Recency counts days up to this one, and later rows are left out. By default it is the day
        after the last transaction.
    date_order : {"dmy", "mdy", "ymd"}
        For dates such as 01/02/2024, where the column does not show it.
    encoding, separator, decimal, has_header, sheet, memory_limit, progress
    **options
        For the clustering, as in `segment`.

    Returns
    -------
    CustomerSegmentation
        A `Segmentation` whose rows are customers.

    References
    ----------
    Hughes, A. M. (1994). Strategic Database Marketing.

    Examples
    --------
    >>> import numpy as np
    >>> from centroidal import rfm
    >>> sales = [("a", "2024-01-05", 9), ("b", "2024-03-01", 80), ("b", "2024-03-09", 70)]
    >>> rfm(np.rec.fromrecords(sales, names="customer,date,amount"), 2).customers["monetary"]
    array([  9., 150.])
    """
    today, own = _as_date(as_of), {key: options[key] for key in options.keys() & method_options()}
    make_method(options.setdefault("method", "kmeans"), k=k, **own)  # Refused now, if at all.
    if amount_per is not None:
        check_choice(amount_per, "amount_per", ("line", "invoice"))
    progress("reading")
    table = read_table(data, encoding, separator, has_header, sheet, memory_limit)
    requests = {"customer": customer, "date": date, "invoice": invoice}
    requests |= {"amount": amount, "quantity": quantity, "price": price}
    columns = find_transaction_columns(table, requests)
    found = summarize_customers(
        table, columns, today, date_order, decimal, amount_per, keep_cancelled
    )
    measures = (found.recency, found.frequency, found.monetary)
    if all(np.ptp(values) == 0 for values in measures):
        raise TableError("segments need at least two customers who differ")

    standings = np.array([standing(values) for values in (-found.recency, *measures[1:])])
    customers = {
        claim_name(table.names[columns["customer"]], {*MEASURES, *_SCORES, "spend"}): found.ids,
        **dict(zip(MEASURES, measures, strict=True)),
        **dict(zip(_SCORES, fifth(standings) + 1, strict=True)),
    }
    features, notes = list(MEASURES), [*table.notes, *_account(table, columns, found)]
    if n_negative := np.count_nonzero(found.monetary < 0):
        # One negative sum would rule out the logarithm, and leave a few big spenders in charge.
        customers["spend"], features[2] = np.maximum(found.monetary, 0), "spend"
        who = f"the customers who returned more than they bought ({n_negative:,})"
        notes.append(Note(f"spend is monetary, but 0 for {who}"))
    summed = from_columns(list(customers.values()), list(customers), table.source, table.space)
    summed = replace(summed, notes=tuple(notes))
    cluster = partial(segment, summed, columns=features, progress=progress, **options)
    result = segments_that_fit(cluster, None if k == "auto" else k, standings)
    result = result.named(segment_names(standings, result.labels, result.k))
    # New customers come with their monetary, so the model does the flooring.
    floored = tuple(
        replace(f, column="monetary", floor=0.0) if f.column == "spend" else f
        for f in result.model.features
    )
    described = _descriptions(found, result.labels, result.k)
    result = replace(result, model=replace(result.model, features=floored, descriptions=described))
    return CustomerSegmentation(
        **{field.name: getattr(result, field.name) for field in fields(result)},
        customers=customers,
        as_of=found.as_of,
        reconciliation=found.reconciliation,
    )


def _as_date(given: str | datetime.date | None) -> datetime.date | None:
    if given is None:
        return None
    day = given.toordinal() if isinstance(given, datetime.date) else parse_day(str(given))
    if not day:
        raise ValueError(f"{option('as_of')} takes a date such as 2024-12-31, not {given!r}")
    return datetime.date.fromordinal(day)


def _typical(recency: Array, frequency: Array, monetary: Array) -> str:
    days, purchases, money = (
        np.quantile(values, 0.5, method="lower") for values in (recency, frequency, monetary)
    )
    return (
        f"{counted(int(purchases), 'purchase')}, "
        f"{money:z,.{0 if abs(money) >= 100 else 2}f} spent, "
        f"last seen {counted(int(days), 'day')} ago"
    )


def _descriptions(found: Customers, labels: Array, k: int) -> tuple[str, ...]:
    """In plain figures: "high recency" would read as the opposite of what it means."""
    order, total = np.argsort(labels), found.monetary.sum()
    _, *members = np.split(order, np.searchsorted(labels[order], np.arange(k)))

    def describe(rows: Array) -> str:
        money = found.monetary[rows]
        share = f"{money.sum() / total:z.0%} of revenue; " if total > 0 else ""
        return f"{share}typically {_typical(found.recency[rows], found.frequency[rows], money)}"

    return tuple(describe(rows) if len(rows) else "empty" for rows in members)


def _account(table: Table, columns: Mapping[str, int], found: Customers) -> list[Note]:
    """Notes on what the measures were made from, and on the rows read against those used."""
    name = {option: repr(table.names[column]) for option, column in columns.items()}
    visits = f"invoices in {name['invoice']}" if "invoice" in name else "days with a purchase"
    money = name.get("amount") or f"{name['quantity']} times {name['price']}"
    read, *left_out, used = found.reconciliation
    lines = [
        f"for each {name['customer']}, recency is the days from the last {name['date']} to "
        f"{found.as_of}, frequency counts {visits}, and monetary sums {money}",
        f"{used.rows:,} of {read.rows:,} transaction rows were used, with revenue "
        f"{used.revenue:,.2f} of {read.revenue:,.2f}",
        *(
            f"left out, {line.item}: {line.rows:,} of the rows, with revenue {line.revenue:,.2f}"
            for line in left_out
        ),
    ]
    return [*map(Note, lines), *found.notes]
