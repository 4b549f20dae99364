"""`centroidal compile`: fill the cache, so that no later call compiles."""

import argparse

from centroidal.cli.options import whole_number
from centroidal.cli.terminal import printable, status_line
from centroidal.runtime.wording import counted

SUMMARY = "Compile every kernel now, so that no later run has to."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=whole_number(1), metavar="N", help="processes (default: one for each core)"
    )


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that --help and a mistyped option answer at once.
    from centroidal.compiling.kernels import compile_kernels

    with status_line() as progress:
        progress("compiling")
        files = compile_kernels(arguments.jobs)
    folders = " and ".join(sorted({str(file.parent) for file in files}))
    print(printable(f"{counted(len(files), 'compiled kernel')} in {folders}."))
