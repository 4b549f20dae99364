"""`centroidal predict`: label the rows of a table with a saved model."""

import argparse
from pathlib import Path

from centroidal.cli import options, rfm
from centroidal.cli.interpreter import tuned
from centroidal.cli.terminal import grid, printable
from centroidal.runtime.wording import counted

SUMMARY = "Label the rows of a table with a saved model."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="the model.json of an earlier run"
    )
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="a table with the model's columns, or transactions for a model of rfm",
    )
    options.add_output(parser, "predicted")
    rfm.add_summing(parser.add_argument_group("transactions (summed up as in the fit by default)"))
    options.add_reading(parser)
    options.add_large_tables(parser)


@tuned()
def run(arguments: argparse.Namespace) -> None:
    from centroidal.cli import results
    from centroidal.tables.reading import read_table
    from centroidal.workflows.folder import LABELS, holds_a_fit
    from centroidal.workflows.model.model import TRANSACTION_OPTIONS, load
    from centroidal.workflows.prepare.rows import cluster_sizes

    model, file = load(arguments.model), arguments.file
    with results.working_on(file) as progress:
        target = results.output_folder(file, arguments.out, "predicted", [LABELS]) / LABELS
        results.output_folder(arguments.model, target.parent, files=[LABELS])
        if holds_a_fit(target.parent):
            raise ValueError(f"{target} holds the labels of a fit; choose another --out")
        progress("reading")
        reading = options.keywords(arguments)
        decimal = reading.pop("decimal")
        summing = {key: reading.pop(key) for key in TRANSACTION_OPTIONS}
        read = read_table(file, **reading, every_row=True)
        table, customers = model.sum_up(read, decimal, **summing)
        progress("labelling")
        labelled, notes = model.label(table, decimal)
        progress("writing")
        added = labelled.write_labels(target)

    notes = [*table.notes, *notes]
    sizes = cluster_sizes(labelled.labels, len(model.centers)).tolist()
    n_outliers = int(labelled.rows.outliers.sum())
    if arguments.json:
        answer = {"rows": table.n_rows, "k": len(sizes), "sizes": sizes, "outliers": n_outliers}
        extra = rfm.account(customers.as_of, customers.reconciliation) if customers else {}
        left_out = sum(labelled.left_out.values())
        results.print_json(
            {**answer, "left_out": left_out, "labels_file": str(target), **extra}, notes
        )
        return
    lines, row = results.what_was_read(read, notes), "customer" if customers else "row"
    lines += [f"{counted(n, row)} in no cluster ({why})." for why, n in labelled.left_out.items()]
    if n_outliers:
        lines.append(f"{counted(n_outliers, row)} far outside the fitted data: marked as outlier.")
    titles = model.names or model.descriptions
    clusters = [[str(i), f"{size:,}", titles[i]] for i, size in enumerate(sizes) if size]
    print(*lines, "", *grid([["cluster", f"{row}s", ""], *clusters], left={2}), "", sep="\n")
    print(printable(f"Wrote {target}: every {row}, with {', '.join(added)}."))
