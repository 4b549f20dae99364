"""The benchmarks' stopwatch."""

import time
from collections.abc import Callable
from typing import Any


def once(action: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    began = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - began, result
