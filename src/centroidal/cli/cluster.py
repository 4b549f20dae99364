"""`centroidal cluster`: from a table to explained clusters."""

import argparse
from pathlib import Path

from centroidal.cli import options
from centroidal.cli.interpreter import tuned

SUMMARY = "Cluster the rows of a table, and describe the clusters."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="text, Excel, .npy, Parquet or a folder of it; - is standard input",
    )
    options.add_output(parser)
    options.add_label(parser)
    options.add_presentation(parser)
    options.add_clustering(parser)

    add = parser.add_argument_group(
        "preparing (columns go by name, by position from 1, or by range: 2-12)"
    ).add_argument
    for option, purpose in (
        ("--columns", "use only these"),
        ("--ignore", "do not use these"),
        ("--outcome", "keep these out of the clustering, and show them by segment"),
        ("--categorical", "take these numbers as categories"),
        ("--show", "put these texts in the report, although they may name people"),
    ):
        add(option, nargs="+", action="extend", default=[], metavar="COLUMN", help=purpose)
    add("--weight", metavar="COLUMN", help="survey weights")
    add(
        "--na",
        nargs="+",
        action="extend",
        metavar="VALUE",
        help="the file's own codes for a missing value; age=0 is for one column",
    )
    add(
        "--scale",
        type=str.lower,
        choices=("auto", "standard", "log", "minmax", "none"),
        default="auto",
        help="default: auto, which standardises, after a log for strongly skewed columns",
    )
    add(
        "--missing",
        type=str.lower,
        choices=("auto", "median", "zero", "drop"),
        default="auto",
        help="fill missing cells, or leave their rows out (default: median; a mixture fills none)",
    )
    add(
        "--keep-outliers",
        action="store_true",
        help="treat extreme values and codes such as 999 as usual",
    )
    options.add_reading(parser)
    options.add_large_tables(parser).add_argument(
        "--scheduler", metavar="ADDRESS", help="run k-means or a mixture on this Dask cluster"
    )


@tuned()
def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that --help and a mistyped option answer at once.
    from centroidal.cli import results
    from centroidal.workflows.segment import segment

    with results.working_on(arguments.file) as show, results.loading_matplotlib(show) as progress:
        folder = results.output_folder(arguments.file, arguments.out)
        segmentation = segment(arguments.file, progress=progress, **options.keywords(arguments))
        written = results.write_results(segmentation, folder, arguments.dialect, progress)
    results.print_results(segmentation, folder, written, arguments)
