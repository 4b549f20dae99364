"""Options that several commands share."""

import argparse
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from centroidal.runtime.language import LANGUAGES
from centroidal.runtime.memory import check_memory_limit
from centroidal.runtime.wording import flag
from centroidal.workflows.explain.sql.dialects import DIALECTS
from centroidal.workflows.method import all_methods

_OF_THE_COMMAND = ("run", "file", "model", "out", "json", "verbose", "dialect")


class Names(argparse.Action):
    """Several, or all in one argument with commas, as columns may be."""

    def __call__(
        self, parser: object, into: argparse.Namespace, given: Any, _: object = None
    ) -> None:
        names = re.split("[,，]", given[0]) if len(given) == 1 else given
        setattr(into, self.dest, [name.strip() for name in names])


def add_output(parser: argparse.ArgumentParser, suffix: str = "clusters") -> None:
    add = parser.add_argument
    add(
        "--out", type=Path, metavar="DIR", help=f"folder for the results (default: ./NAME-{suffix})"
    )
    add("--json", action="store_true", help="print one JSON object instead of text")


def add_label(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", metavar="COLUMN", help="name the rows in the report by this")


def add_presentation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--dialect",
        type=str.lower,
        choices=DIALECTS,
        metavar="NAME",
        help="of score.sql, such as bigquery (default: one for SQLite, DuckDB and PostgreSQL)",
    )
    add("--verbose", action="store_true", help="print every column and the profile too")
    add(
        "--names",
        nargs="+",
        action=Names,
        metavar="NAME",
        help="one for each segment, largest first",
    )
    add(
        "--lang",
        type=str.lower,
        choices=("auto", *LANGUAGES),
        default="auto",
        help="of the report and the descriptions (default: zh for Chinese headings, else en)",
    )


def add_clustering(parser: argparse.ArgumentParser, default: str = "auto") -> None:
    add = parser.add_argument_group("clustering").add_argument
    methods = all_methods()
    add("--method", type=str.lower, choices=methods, default=default, help=f"default: {default}")
    owners: dict[str, list[str]] = {}
    for name, method in methods.items():
        for key in method.settings():
            owners.setdefault(key, []).append(name)
    for key, names in sorted(owners.items(), key=lambda item: -len(item[1])):
        own = methods[names[0]].settings()[key].metadata
        purpose = own["help"] if len(names) > 1 else f"{names[0]}: {own['help']}"
        add(flag(key), type=_or_auto(own["type"]), metavar=own["metavar"], help=purpose)
    add(
        "--seed",
        dest="random_state",
        type=whole_number(0),
        default=0,
        metavar="N",
        help="random seed (default: 0)",
    )
    add(
        "--metric",
        type=str.lower,
        default="euclidean",
        help="euclidean (default), cosine, manhattan or minkowski",
    )
    add("-p", "--p", type=float, metavar="P", help="the power of minkowski, 1 or more")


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


def keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that are named as the workflow's keywords, which is all but the command's own."""
    return {name: value for name, value in vars(arguments).items() if name not in _OF_THE_COMMAND}


def _size(text: str) -> int:
    try:
        return check_memory_limit(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected a size such as 256MB or 2GiB, not {text!r}"
        ) from None


def _or_auto(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    parse = whole_number(1) if parse is int else parse

    @functools.wraps(parse, updated=())  # argparse names it in its message.
    def parse_or_auto(text: str) -> Any:
        return "auto" if text.lower() == "auto" else parse(text)

    return parse_or_auto


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {2**32 - 1}, not {text!r}"
            )
        return int(text)

    return parse
