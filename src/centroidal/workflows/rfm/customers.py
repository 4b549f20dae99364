"""The table of customers that a model is fitted on or labels, with notes on how it was made."""

from collections.abc import Mapping
from dataclasses import replace

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.tables.notes import Note
from centroidal.tables.table import Table, claim_name
from centroidal.tables.typed import from_columns
from centroidal.workflows.rfm.transactions import Customers

MEASURES = ("recency", "frequency", "monetary")
SCORES = ("r_score", "f_score", "m_score")


def measure_columns(found: Customers) -> dict[str, Array]:
    """The id, under a name that no other column will have, and the three measures."""
    name = claim_name(found.recipe.columns["customer"], {*MEASURES, *SCORES, "spend"})
    measures = (found.recency, found.frequency, found.monetary)
    return {name: found.ids, **dict(zip(MEASURES, measures, strict=True))}


def customer_table(
    transactions: Table, found: Customers, columns: Mapping[str, Array], *notes: Note
) -> Table:
    table = from_columns([*columns.values()], [*columns], transactions.source, transactions.space)
    return replace(table, notes=(*transactions.notes, *_account(found), *found.notes, *notes))


def _account(found: Customers) -> list[Note]:
    """Notes on what the measures were made from, and on the rows read against those used."""
    name = {role: repr(column) for role, column in found.recipe.columns.items()}
    visits = phrase("days with a purchase")
    if "invoice" in name:
        visits = phrase("invoices in {column}", column=name["invoice"])
    money = name.get("amount") or phrase(
        "{quantity} times {price}", quantity=name["quantity"], price=name["price"]
    )
    read, *left_out, used = found.reconciliation
    lines = [
        phrase(
            "for each {customer}, recency is the days from the last {date} to {as_of}, "
            "frequency counts {visits}, and monetary sums {money}",
            customer=name["customer"],
            date=name["date"],
            as_of=found.as_of,
            visits=visits,
            money=money,
        ),
        phrase(
            "{used} of {read} transaction rows were used, with revenue {revenue} of {total}",
            used=f"{used.rows:,}",
            read=f"{read.rows:,}",
            revenue=f"{used.revenue:,.2f}",
            total=f"{read.revenue:,.2f}",
        ),
        *(
            phrase(
                "left out, {why}: {n} of the rows, with revenue {revenue}",
                why=line.item,
                n=f"{line.rows:,}",
                revenue=f"{line.revenue:,.2f}",
            )
            for line in left_out
        ),
    ]
    return [*map(Note, lines)]
