"""`centroidal name`: name the segments of an earlier run."""

import argparse
from pathlib import Path

from centroidal.cli import options
from centroidal.cli.terminal import printable

SUMMARY = "Name the segments of an earlier run, with no new fit."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder of the run")
    parser.add_argument(
        "names",
        nargs="+",
        action=options.Names,
        metavar="NAME",
        help="one for each, from segment 0",
    )


def run(arguments: argparse.Namespace) -> None:
    from centroidal.report.naming import name_segments
    from centroidal.workflows.folder import MODEL, REPORT, WORKBOOK

    folder = arguments.folder.parent if arguments.folder.name == MODEL else arguments.folder
    changed = name_segments(folder, arguments.names)
    print(printable(f"Named the segments in {folder}: {', '.join(changed)}."))
    for name in (REPORT, WORKBOOK):
        if name not in changed and (folder / name).exists():
            print(f"{name} has no places for names, or was edited, and is left as it was.")
