"""The benchmarks' stopwatch."""

import time
from collections.abc import Callable
from typing import Any


def once(action: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    began = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - began, result


def best_time(action: Callable[[], object], seconds: float = 2.0) -> float:
    """The fastest of at least three calls, and of as many more as fit into `seconds`."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        times.append(once(action)[0])
    return min(times)
