"""How much memory is free, so that what cannot fit is streamed, or refused before it is tried."""

import contextlib
import math
import numbers
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

MemoryLimit: TypeAlias = int | str | None

SURELY_FREE = 2**26

_CGROUP, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By the controllers' field of a membership: the folder, the limit's file, and unreclaimable use.
_CGROUP_VERSIONS = {
    "": ("", "memory.max", ("anon", "shmem")),
    "memory": ("memory", "memory.limit_in_bytes", ("total_rss", "total_shmem")),
}
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?")
_LEAST_LIMIT = 2**16  # Anything less is a number whose unit was forgotten.


def _room_in_containers() -> Iterator[int]:
    """What each control group around this process has left, counting its page cache as free."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in _CGROUP_VERSIONS:
            root, limit_file, used = _CGROUP_VERSIONS[controllers]
            own = Path(path.lstrip("/"))
            for group in (_CGROUP / root / folder for folder in (own, *own.parents)):
                with contextlib.suppress(OSError, ValueError):  # No such file, or no limit in it.
                    limit = int((group / limit_file).read_text())
                    stats = map(str.split, (group / "memory.stat").read_text().splitlines())
                    yield limit - sum(int(value) for name, value in stats if name in used)


def available_memory() -> int:
    """Bytes that this process could still use, within its container's limit."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_room_in_containers()])


def check_memory_limit(limit: MemoryLimit) -> int:
    """Bytes, from a number or a size such as "256MB" or "2GiB". None is half of what is free."""
    if limit is None:
        return max(available_memory() // 2, SURELY_FREE)
    n_bytes = math.nan
    if isinstance(limit, str) and (size := _SIZE.fullmatch(limit.strip().lower())):
        number, prefix, binary = size.groups()
        n_bytes = float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " ")
    elif isinstance(limit, numbers.Real):
        n_bytes = float(limit)
    if not _LEAST_LIMIT <= n_bytes < math.inf:
        raise ValueError(
            'memory_limit must be a size such as "256MB" or "2GiB", or a number of bytes, '
            f"and at least 64KiB; got {limit!r}."
        )
    return round(n_bytes)


def is_free(n_bytes: int) -> bool:
    return n_bytes <= SURELY_FREE or n_bytes <= 0.9 * available_memory()


def require_memory(n_bytes: int, purpose: str, advice: str) -> None:
    if not is_free(n_bytes):
        free = available_memory()
        raise MemoryError(
            f"{purpose} would take {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. "
            f"{advice}"
        )
