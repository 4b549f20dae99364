"""Arrays in memory while a budget lasts, and after that in a temporary file.

The file has no name, so it is gone when its arrays are, however the process ends. The system keeps
its pages in memory while there is room, and can always take them back.
"""

import math
import mmap
import os
import shutil
import tempfile
import weakref
from collections import defaultdict
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from centroidal.runtime.arrays import Array, aligned, round_up

_LASTING_FOLDER = "/var/tmp"  # On disk, where /tmp is in memory.
_IN_MEMORY = ("tmpfs", "ramfs")
_LEAST_SEGMENT = 2**24
_ZEROS = 2**21
_ALIGNMENT = 64
_ADVICE = "Free some space, set TMPDIR to a folder on a larger disk, or raise memory_limit."


def _is_on_disk(folder: Path) -> bool:
    import psutil

    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    kinds = (mounts[path] for path in (folder, *folder.parents) if path in mounts)
    return os.access(folder, os.W_OK) and next(kinds, "") not in _IN_MEMORY


def folder_on_disk() -> Path | None:
    """For scratch files: the temporary folder, or the lasting one if that is held in memory."""
    folders = map(Path, (tempfile.gettempdir(), _LASTING_FOLDER))
    return next((folder for folder in folders if _is_on_disk(folder.resolve())), None)


class _Segment:
    """A mapped file that is handed out from its start. Only that part takes space."""

    def __init__(self, folder: Path, size: int) -> None:
        self._file: IO[bytes] = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(size)
        self.pages, self.used = mmap.mmap(self._file.fileno(), size), 0

    def take(self, size: int) -> memoryview:
        """Written first: on a full disk a write fails, but a store to a mapping kills."""
        first, zeros = self.used, memoryview(bytes(min(size, _ZEROS)))
        self._file.seek(first)
        while self.used < first + size:
            self.used += self._file.write(zeros[: first + size - self.used])
        return memoryview(self.pages)[first : self.used]


class Store:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._folder: Path | None = None
        self._segment: _Segment | None = None
        self._vacant: defaultdict[int, list[memoryview]] = defaultdict(list)  # by size

    def _extend(self, size: int) -> memoryview:
        folder = self._folder = self._folder or folder_on_disk()
        if folder is None:
            raise OSError(
                f"What exceeds memory_limit goes to a temporary file, but {tempfile.gettempdir()} "
                "is itself held in memory. Set TMPDIR to a folder on a disk, or raise memory_limit."
            )
        problem = f"No room in {folder} for another {size / 1e6:,.1f} MB of temporary data"
        if size > shutil.disk_usage(folder).free:
            raise OSError(f"{problem}. {_ADVICE}")
        try:
            last = len(self._segment.pages) if self._segment else 0
            if self._segment is None or self._segment.used + size > last:
                # Doubling keeps the open files few.
                self._segment = _Segment(folder, max(size, 2 * last, _LEAST_SEGMENT))
            return self._segment.take(size)
        except OSError as error:
            raise OSError(f"{problem}: {error.strerror}. {_ADVICE}") from error

    def allocate(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """Like `aligned`. The space is used again once the array and its views are gone."""
        size = round_up(math.prod(shape) * np.dtype(dtype).itemsize, _ALIGNMENT)
        if size <= self._budget:
            array = aligned(shape, dtype)
            self._budget -= size
            weakref.finalize(array.base, Store._refund, weakref.ref(self), size)
            return array
        space = self._vacant[size].pop() if self._vacant[size] else self._extend(size)
        owner = np.frombuffer(space, np.uint8)  # Every view of the result refers to it.
        weakref.finalize(owner, Store._refund, weakref.ref(self), space)
        return np.ndarray(shape, dtype, owner)

    @staticmethod
    def _refund(reference: "weakref.ref[Store]", space: int | memoryview) -> None:
        if (store := reference()) is None:
            return
        if isinstance(space, int):
            store._budget += space
        else:
            store._vacant[len(space)].append(space)
