"""`centroidal cluster`: from a delimited text file to clusters and labels.csv."""

import argparse
import json
import warnings
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from centroidal.cli.terminal import printable, tell

SUMMARY = "Cluster the rows of a delimited text file."

_METHODS = ("kmeans", "kmedoids", "hierarchical", "dbscan")
_METRICS = ("euclidean", "cosine", "manhattan", "minkowski")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV or space-aligned text")
    add("-k", type=_count_or_auto, metavar="N", help="number of clusters, or auto (the default)")
    add("--max-clusters", type=_whole_number(1), metavar="N", help="the most that auto may choose")
    add("--out", type=Path, metavar="DIR", help="folder for labels.csv (default: ./NAME-clusters)")
    add("--json", action="store_true", help="print one JSON object instead of text")
    add("--seed", type=_whole_number(0), default=0, metavar="N", help="random seed (default: 0)")

    add = parser.add_argument_group("method").add_argument
    add("--method", type=str.lower, choices=_METHODS, default="kmeans", help="default: kmeans")
    add(
        "--metric", type=str.lower, choices=_METRICS, default="euclidean", help="default: euclidean"
    )
    add("-p", "--p", type=float, metavar="P", help="the power of minkowski, 1 or more")
    add("--trim", type=float, metavar="SHARE", help="kmeans: leave out the farthest, such as 0.02")
    add("--linkage", type=str.lower, metavar="NAME", help="hierarchical: default ward or average")
    add("--threshold", type=float, metavar="D", help="hierarchical: cut at this height, not at -k")
    add("--eps", type=_number_or_auto, metavar="D", help="dbscan: the radius, or auto (default)")
    add("--min-samples", type=_whole_number(1), metavar="N", help="dbscan: default 5")

    add = parser.add_argument_group("columns, by name or by position from 1").add_argument
    for option, purpose in (("--columns", "use only these"), ("--ignore", "do not use these")):
        add(option, nargs="+", action="extend", default=[], metavar="COLUMN", help=purpose)

    add = parser.add_argument_group("reading (found from the file by default)").add_argument
    add("--encoding", metavar="NAME", help="text encoding, such as big5 or cp1251")
    add("--separator", metavar="S", help="one character, tab, whitespace, tabs or aligned")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that --help and a mistyped option answer at once.
    from centroidal.cli import summary
    from centroidal.runtime.jit import announce_compiling
    from centroidal.tables.reading import read_table
    from centroidal.tables.table import TableError
    from centroidal.tables.writing import refuse_overwriting
    from centroidal.workflows.methods import Method
    from centroidal.workflows.prepare import prepare
    from centroidal.workflows.segment import find_segments, write_labels

    method = Method(arguments.method, *(getattr(arguments, f.name) for f in fields(Method)[1:]))
    file: Path = arguments.file
    folder: Path = arguments.out or Path(f"{file.stem}-clusters")
    labels = folder / "labels.csv"
    try:
        if folder.exists() and not folder.is_dir():
            raise TableError(f"--out names a folder, and {folder} is a file")
        refuse_overwriting(file, labels)
        table = read_table(
            file,
            encoding=arguments.encoding,
            separator=arguments.separator,
            has_header=arguments.header,
        )
        prepared = prepare(
            table,
            columns=arguments.columns,
            ignore=arguments.ignore,
            decimal=arguments.decimal,
            centered=method.metric != "cosine",
        )
        notes = [*table.notes, *prepared.notes]
        with warnings.catch_warnings(record=True) as caught, announce_compiling(_say_compiling):
            warnings.simplefilter("always", UserWarning)
            segments = find_segments(prepared, method)
    except TableError as error:
        raise TableError(f"{file}: {error}") from error
    notes += [str(warning.message) for warning in caught]
    added = write_labels(labels, table, prepared, segments)

    if arguments.json:
        for note in notes:
            tell(f"note: {note}")
        print(json.dumps(summary.as_json(table, prepared, segments, notes, labels)))
    else:
        print(*summary.as_text(file, table, prepared, segments, notes), sep="\n")
        print(printable(f"Wrote {labels}: every row, with {', '.join(added)}."))


def _say_compiling() -> None:
    tell("compiling for this processor (first run only)")


def _count_or_auto(text: str) -> int | None:
    return None if text.lower() == "auto" else _whole_number(1)(text)


def _number_or_auto(text: str) -> float | None:
    return None if text.lower() == "auto" else float(text)


def _whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {2**32 - 1}, not {text!r}"
            )
        return int(text)

    return parse
