"""Each option is described once, and copied into the docstrings that name it."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented")

_COMMON = """
n_threads : int, optional
    By default `OMP_NUM_THREADS`, or else the cores available to this process, within
    threadpoolctl's limits.
random_state : int, RandomState or Generator, optional
    The same seed gives the same bits on one machine, on any number of threads.
"""
_ENTRY = re.compile(r"(?m)^(\w+) : .*(?:\n +\S.*)*")
_BARE_NAMES = re.compile(r"(?m)^[a-z_X]\w*(?:, \w+)*$")


def documented(*sources: object) -> Callable[[Documented], Documented]:
    """Replace each line of bare names in a docstring by their numpydoc entries in `sources`.

    A source is a text, or anything with a docstring. The first that has the name counts.
    """
    texts = [text if isinstance(text, str) else text.__doc__ for text in (*sources, _COMMON)]
    found = [entry for text in texts for entry in _ENTRY.finditer(inspect.cleandoc(text or ""))]
    entries = {entry[1]: entry[0] for entry in reversed(found)}

    def expand(line: re.Match[str]) -> str:
        return "\n".join(entries.get(name, name) for name in line[0].split(", "))

    def decorate(target: Documented) -> Documented:
        target.__doc__ = _BARE_NAMES.sub(expand, inspect.cleandoc(target.__doc__ or ""))
        return target

    return decorate
