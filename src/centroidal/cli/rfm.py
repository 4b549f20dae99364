"""`centroidal rfm`: from transactions to named segments of customers."""

import argparse
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from centroidal.cli import options
from centroidal.cli.interpreter import tuned

SUMMARY = "Segment customers by the recency, frequency and money of their purchases."

_COLUMNS = {
    "customer": "who bought",
    "date": "when",
    "amount": "the row's money, negative for a return",
    "quantity": "with --price, in place of --amount",
    "price": "of one unit",
    "invoice": "frequency counts these, or else days with a purchase",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="transactions; - is standard input")
    options.add_output(parser, "rfm")
    options.add_label(parser)
    options.add_presentation(parser)
    group = parser.add_argument_group("transactions (columns are found by name by default)")
    for option, purpose in _COLUMNS.items():
        group.add_argument(f"--{option}", metavar="COLUMN", help=purpose)
    add_summing(group)
    options.add_clustering(parser, "kmeans")
    options.add_reading(parser)
    options.add_large_tables(parser)


def add_summing(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--amount-per",
        type=str.lower,
        choices=("line", "invoice"),
        help="whether the amount is a line's own, or its invoice's total repeated",
    )
    add(
        "--keep-cancelled",
        action="store_true",
        default=None,
        help="count cancelled orders as revenue",
    )
    add("--as-of", metavar="DATE", help="count recency to this day (default: the last day + 1)")
    add("--date-order", type=str.lower, choices=("dmy", "mdy", "ymd"), help="for 01/02/2024")


def account(as_of: date, reconciliation: Sequence[NamedTuple]) -> dict[str, object]:
    """The keys that transactions add to the JSON object."""
    return {
        "as_of": as_of.isoformat(),
        "reconciliation": [line._asdict() for line in reconciliation],
    }


@tuned()
def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that --help and a mistyped option answer at once.
    from centroidal.cli import results
    from centroidal.workflows.folder import RECONCILIATION
    from centroidal.workflows.rfm.rfm import rfm

    with results.working_on(arguments.file) as show, results.loading_matplotlib(show) as progress:
        folder = results.output_folder(arguments.file, arguments.out, "rfm")
        result = rfm(arguments.file, progress=progress, **options.keywords(arguments))
        written = results.write_results(result, folder, arguments.dialect, progress)
    written["labels.csv"] = "each customer's recency, frequency, monetary, scores and segment"
    written[RECONCILIATION] = "rows and revenue, read against used"
    extra = account(result.as_of, result.reconciliation)
    results.print_results(result, folder, written, arguments, extra)
