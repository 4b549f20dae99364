"""From paths and patterns to the matrix in their files."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from centroidal.runtime.arrays import Array
from centroidal.sources import parquet
from centroidal.sources.file_rows import FileRows, check_numbers
from centroidal.sources.npy_rows import NpyRows, mapped
from centroidal.sources.parquet_rows import ParquetRows


def _n_side_names(path: Path) -> int:
    return sum(part.startswith("_") for part in path.parts)


def _matches(given: str | os.PathLike[str]) -> list[Path]:
    """The path itself, unless it is a pattern. A file's own name is never taken for one."""
    path = Path(given).expanduser()
    if glob.escape(str(path)) == str(path) or path.exists():
        return [path]
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207  (It may be absolute.)
    found = {match for match in matches if _n_side_names(match) <= _n_side_names(path)}
    if not found:
        raise FileNotFoundError(f"No file matches {path}.")
    if files := [match for match in found if match.suffix.lower() == ".parquet"]:
        parquet.refuse_logged_table(files[0].parent, files)
    # `**` matches a folder and also the files in it, which must be read only once.
    return parquet.in_order(match for match in sorted(found) if found.isdisjoint(match.parents))


def _is_parquet(path: Path) -> bool:
    if path.is_dir() or parquet.starts_with(path, parquet.MAGIC):
        return True
    if parquet.starts_with(path, b"\x93NUM"):
        return False
    raise ValueError(
        f"{path} is neither a .npy nor a Parquet file. For CSV and other tables use "
        "`centroidal.segment` or the command `centroidal cluster`."
    )


def open_files(given: Sequence[str | os.PathLike[str]]) -> Array | FileRows:
    """.npy files, or Parquet files and folders of them, or patterns for these. No row is read."""
    paths = [path for each in given for path in _matches(each)]
    by_format = {_is_parquet(path): path for path in paths}
    if len(by_format) > 1:
        raise ValueError(
            f"{by_format[True]} is Parquet and {by_format[False]} is a .npy file. "
            "The files of one matrix must have one format."
        )
    rows: Array | FileRows
    if True in by_format:
        rows = ParquetRows(paths)
    else:
        rows = NpyRows(paths) if len(paths) > 1 else mapped(paths[0])
    check_numbers(rows, ", ".join(map(str, given)))
    return rows
