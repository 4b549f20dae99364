"""Text for a terminal: safe to show, and aligned whatever the script."""

import sys
from collections.abc import Collection, Sequence
from unicodedata import category, east_asian_width


def tell(message: str) -> None:
    """Say one line on standard error, which leaves standard output to the results."""
    print(f"centroidal: {printable(message)}", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """`text` without line breaks or control codes, which a file could use to drive a terminal."""
    return "".join(" " if category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def display_width(text: str) -> int:
    """Chinese characters take two places, and combining accents none."""
    visible = (c for c in text if category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if east_asian_width(c) in "WF" else 1 for c in visible)


def grid(rows: Sequence[Sequence[str]], left: Collection[int]) -> list[str]:
    """Lines of aligned cells: flush left in the columns `left`, and flush right in the others."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]

    def pad(column: int, cell: str) -> str:
        blanks = " " * (widths[column] - display_width(cell))
        return cell + blanks if column in left else blanks + cell

    return [("  " + "  ".join(pad(*cell) for cell in enumerate(row))).rstrip() for row in rows]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
