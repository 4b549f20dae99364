"""How much memory is free, so that what cannot fit is refused before it is tried."""

import contextlib
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_CONTAINER_LIMITS = (_CGROUP / "memory.max", _CGROUP / "memory/memory.limit_in_bytes")
_SURELY_FREE = 2**26


def available_memory() -> int:
    """Bytes that this process could still use, within its container's limit."""
    import psutil

    free = int(psutil.virtual_memory().available)
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # No such file, or no limit in it.
            free = min(free, int(path.read_text()) - int(psutil.Process().memory_info().rss))
    return free


def require_memory(n_bytes: int, purpose: str, advice: str) -> None:
    if n_bytes > _SURELY_FREE and n_bytes > 0.9 * (free := available_memory()):
        raise MemoryError(
            f"{purpose} would take {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. "
            f"{advice}"
        )
