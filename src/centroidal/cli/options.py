"""Options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from centroidal.runtime.memory import check_memory_limit

_METHODS = ("kmeans", "kmedoids", "hierarchical", "dbscan")
_READING = ("encoding", "separator", "has_header", "sheet")
_CLUSTERING = (
    "k",
    "max_clusters",
    "random_state",
    "method",
    "metric",
    "p",
    "trim",
    "linkage",
    "threshold",
    "eps",
    "min_samples",
)


def add_output(parser: argparse.ArgumentParser, suffix: str = "clusters") -> None:
    add = parser.add_argument
    add(
        "--out", type=Path, metavar="DIR", help=f"folder for the results (default: ./NAME-{suffix})"
    )
    add("--json", action="store_true", help="print one JSON object instead of text")


def add_label(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", metavar="COLUMN", help="name the rows in the report by this")


def add_clustering(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("clustering").add_argument
    add("-k", type=_count_or_auto, metavar="N", help="number of clusters, or auto (the default)")
    add("--max-clusters", type=whole_number(1), metavar="N", help="the most that auto may choose")
    add(
        "--seed",
        dest="random_state",
        type=whole_number(0),
        default=0,
        metavar="N",
        help="random seed (default: 0)",
    )
    add("--method", type=str.lower, choices=_METHODS, default="kmeans", help="default: kmeans")
    add(
        "--metric",
        type=str.lower,
        default="euclidean",
        help="euclidean (default), cosine, manhattan or minkowski",
    )
    add("-p", "--p", type=float, metavar="P", help="the power of minkowski, 1 or more")
    add("--trim", type=float, metavar="SHARE", help="kmeans: leave out the farthest, such as 0.02")
    add("--linkage", type=str.lower, metavar="NAME", help="hierarchical: default ward or average")
    add("--threshold", type=float, metavar="D", help="hierarchical: cut at this height, not at -k")
    add("--eps", type=_number_or_auto, metavar="D", help="dbscan: the radius, or auto (default)")
    add("--min-samples", type=whole_number(1), metavar="N", help="dbscan: default 5")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading (found from the file by default)").add_argument
    add("--encoding", metavar="NAME", help="text encoding, such as big5 or cp1251")
    add("--separator", metavar="S", help="one character, tab, whitespace, tabs or aligned")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add(
        "--header",
        dest="has_header",
        action=argparse.BooleanOptionalAction,
        help="whether a row names the columns",
    )
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or position from 1")


def add_large_tables(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("large tables")
    group.add_argument(
        "--memory-limit",
        type=_size,
        metavar="SIZE",
        help="such as 256MB; the rest goes to scratch files (default: half of what is free)",
    )
    return group


def clustering(arguments: argparse.Namespace) -> dict[str, Any]:
    """What `add_clustering` collected, as keywords for `segment`."""
    return {name: getattr(arguments, name) for name in _CLUSTERING}


def reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """What `add_reading` collected, but for the decimal mark, as keywords for `read_table`."""
    return {name: getattr(arguments, name) for name in _READING}


def _size(text: str) -> int:
    try:
        return check_memory_limit(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected a size such as 256MB or 2GiB, not {text!r}"
        ) from None


def _count_or_auto(text: str) -> int | None:
    return None if text.lower() == "auto" else whole_number(1)(text)


def _number_or_auto(text: str) -> float | None:
    return None if text.lower() == "auto" else float(text)


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {2**32 - 1}, not {text!r}"
            )
        return int(text)

    return parse
