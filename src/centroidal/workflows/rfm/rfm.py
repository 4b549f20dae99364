"""`rfm`: from transactions to named segments of customers."""

import datetime
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.docstrings import documented
from centroidal.runtime.language import LANGUAGES, language_of, phrase, translated
from centroidal.runtime.memory import MemoryLimit
from centroidal.runtime.wording import option
from centroidal.tables.notes import Note
from centroidal.tables.reading import read_table
from centroidal.tables.replacing import all_or_nothing, refuse_overwriting
from centroidal.tables.table import TableError, builtin_errors
from centroidal.tables.writing import write_records
from centroidal.workflows.folder import RECONCILIATION
from centroidal.workflows.method import make_method, method_options
from centroidal.workflows.prepare.records import Column
from centroidal.workflows.rfm.columns import find_transaction_columns
from centroidal.workflows.rfm.customers import MEASURES, SCORES, customer_table, measure_columns
from centroidal.workflows.rfm.recipe import Recipe, as_date, check_amount_per
from centroidal.workflows.rfm.scores import fifth, segment_names, segments_that_fit, standing
from centroidal.workflows.rfm.transactions import Customers, ReconciliationLine, summarize_customers
from centroidal.workflows.segment import segment
from centroidal.workflows.segmentation import Segmentation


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
    automatic_names : tuple of str
        In which fifth each segment stands. They are its `names`, unless others were given.
    """

    row_noun = "customer"

    customers: dict[str, Array]
    as_of: datetime.date
    reconciliation: tuple[ReconciliationLine, ...]
    automatic_names: tuple[str, ...]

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

    def save(self, folder: str | os.PathLike[str], dialect: str | None = None) -> list[str]:
        """Write the files of a `Segmentation`, and reconciliation.csv."""
        refuse_overwriting(self.table.source.path, target := Path(folder, RECONCILIATION))
        with all_or_nothing():
            added = super().save(folder, dialect)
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
    names: Sequence[str] | None = None,
    lang: str = "auto",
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
    names : list of str
        One for each segment, largest first, in place of those made from the scores.
    lang, encoding, separator, decimal, has_header, sheet, memory_limit, progress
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
    today, own = as_date(as_of), {key: options[key] for key in options.keys() & method_options()}
    make_method(options.setdefault("method", "kmeans"), k=k, **own)  # Refused now, if at all.
    check_amount_per(amount_per)
    check_choice(lang, option("lang"), ("auto", *LANGUAGES))
    progress("reading")
    table = read_table(data, encoding, separator, has_header, sheet, memory_limit)
    requests = {"customer": customer, "date": date, "invoice": invoice}
    requests |= {"amount": amount, "quantity": quantity, "price": price}
    columns = {
        role: table.names[i] for role, i in find_transaction_columns(table, requests).items()
    }
    recipe = Recipe(columns, date_order, decimal, amount_per, bool(keep_cancelled))
    found = summarize_customers(table, recipe, today)
    lang = language_of(table.header) if lang == "auto" else lang
    measures = (found.recency, found.frequency, found.monetary)
    if all(np.ptp(values) == 0 for values in measures):
        raise TableError("segments need at least two customers who differ")

    standings = np.array([standing(values) for values in (-found.recency, *measures[1:])])
    customers = measure_columns(found) | dict(zip(SCORES, fifth(standings) + 1, strict=True))
    features, notes = list(MEASURES), []
    if n_negative := np.count_nonzero(found.monetary < 0):
        # One negative sum would rule out the logarithm, and leave a few big spenders in charge.
        customers["spend"], features[2] = np.maximum(found.monetary, 0), "spend"
        remark = phrase(
            "spend is monetary, but 0 for the customers who returned more than they bought ({n})",
            n=f"{n_negative:,}",
        )
        notes.append(Note(remark))
    summed = customer_table(table, found, customers, *notes)
    cluster = partial(segment, summed, columns=features, lang=lang, progress=progress, **options)
    result = segments_that_fit(cluster, None if k == "auto" else k, standings)
    automatic = segment_names(standings, result.labels, result.k, lang)
    result = result.named(automatic if names is None else names)
    # New customers come with their monetary, so the model does the flooring.
    floored = tuple(
        replace(f, column="monetary", floor=0.0) if f.column == "spend" else f
        for f in result.model.features
    )
    described = _descriptions(found, result.labels, result.k, lang)
    model = replace(result.model, features=floored, descriptions=described, recipe=found.recipe)
    result = replace(result, model=model)
    return CustomerSegmentation(
        **{field.name: getattr(result, field.name) for field in fields(result)},
        customers=customers,
        as_of=found.as_of,
        reconciliation=found.reconciliation,
        automatic_names=automatic,
    )


def _typical(recency: Array, frequency: Array, monetary: Array) -> str:
    days, purchases, money = (
        np.quantile(values, 0.5, method="lower") for values in (recency, frequency, monetary)
    )
    n_days, n_purchases = f"{int(days):,}", f"{int(purchases):,}"
    return phrase(
        "{purchases}, {money} spent, last seen {days} ago",
        purchases=phrase("1 purchase")
        if purchases == 1
        else phrase("{n} purchases", n=n_purchases),
        money=f"{money:z,.{0 if abs(money) >= 100 else 2}f}",
        days=phrase("1 day") if days == 1 else phrase("{n} days", n=n_days),
    )


def _descriptions(found: Customers, labels: Array, k: int, lang: str) -> tuple[str, ...]:
    """In plain figures: "high recency" would read as the opposite of what it means."""
    order, total = np.argsort(labels), found.monetary.sum()
    _, *members = np.split(order, np.searchsorted(labels[order], np.arange(k)))

    def describe(rows: Array) -> str:
        money = found.monetary[rows]
        figures = _typical(found.recency[rows], found.frequency[rows], money)
        typical = phrase("typically {figures}", figures=figures)
        if total <= 0:
            return typical
        share = f"{money.sum() / total:z.0%}"
        return phrase("{share} of revenue; {typical}", share=share, typical=typical)

    texts = (describe(rows) if len(rows) else phrase("empty") for rows in members)
    return tuple(translated(text, lang) for text in texts)
