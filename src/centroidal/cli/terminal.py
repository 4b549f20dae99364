"""Text for a terminal: safe to show, and aligned whatever the script."""

import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from unicodedata import category, east_asian_width

_TICK = 0.5  # seconds
_BLANK_LINE = "\r" + " " * 50 + "\r"


def tell(message: str) -> None:
    """Say one line on standard error, which leaves standard output to the results."""
    start = _BLANK_LINE if sys.stderr.isatty() else ""
    print(f"{start}centroidal: {printable(message)}", file=sys.stderr, flush=True)


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Give a function that names the current stage, which a terminal shows with a running clock."""
    stages, done, started = ["starting"], threading.Event(), time.monotonic()

    def show() -> None:
        while not done.wait(_TICK):
            line = f"centroidal: {stages[-1]} ... {time.monotonic() - started:.0f} s"
            print(_BLANK_LINE + line, end="", file=sys.stderr, flush=True)
        print(_BLANK_LINE, end="", file=sys.stderr, flush=True)

    clock = threading.Thread(target=show, daemon=True)
    if sys.stderr.isatty():
        clock.start()
    try:
        yield stages.append
    finally:
        done.set()
        if clock.is_alive():
            clock.join()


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
