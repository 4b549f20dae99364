""".npy files, as one matrix."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.sources.file_rows import FileRows, check_numbers


def mapped(path: Path) -> Array:
    try:
        rows: Array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is cut short, or holds Python objects: {error}") from None
    return rows


class NpyRows(FileRows):
    """Each file is mapped only while it is read, since a process may keep few open."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths, shapes, dtypes = paths, [], set()
        for path, rows in zip(paths, map(mapped, paths), strict=True):
            check_numbers(rows, path, may_be_empty=True)
            shapes.append(rows.shape)
            dtypes.add(rows.dtype)
            if rows.shape[1] != shapes[0][1]:
                raise ValueError(
                    f"{path} has {rows.shape[1]} features, but {paths[0]} has {shapes[0][1]}."
                )
        self._starts = [0, *itertools.accumulate(shape[0] for shape in shapes)]
        self.shape, self.dtype = (self._starts[-1], shapes[0][1]), np.result_type(*dtypes)

    def _read(self, number: int, first: int, out: Array) -> None:
        out[...] = mapped(self._paths[number])[first : first + len(out)]
