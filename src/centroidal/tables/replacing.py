"""Replace files atomically, and those of one run together."""

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from centroidal.tables.table import TableError

# Under `all_or_nothing`, by path: the complete file that waits to take its place, or None to go.
_waiting: ContextVar[dict[Path, Path | None] | None] = ContextVar("waiting", default=None)


def refuse_overwriting(source: Path | None, target: Path) -> None:
    """Raise if `target` is `source`, under its own name or through a link."""
    if source is not None and source.exists() and target.exists() and target.samefile(source):
        raise TableError(f"writing {target} would overwrite the input; choose another output path")


@contextmanager
def all_or_nothing() -> Iterator[dict[Path, Path | None]]:
    """The files written within take their places together, once every one is complete."""
    if (waiting := _waiting.get()) is not None:
        yield waiting
        return
    token = _waiting.set(waiting := {})
    try:
        yield waiting
        _put_in_place(waiting)
    finally:
        _waiting.reset(token)
        for draft in filter(None, waiting.values()):
            draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, and its permissions, only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with all_or_nothing() as waiting:
        waiting[path] = draft = _hidden_beside(path)
        with _errors_naming(path), draft.open("xb") as file:
            if path.is_file():
                _copy_permissions(path, draft)
            yield file


def discard(path: Path) -> None:
    """Remove `path` along with the other changes, unless a new file is written there."""
    with all_or_nothing() as waiting:
        if path.is_file():
            waiting.setdefault(path, None)


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}")


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    # Some file systems have no owners or modes, and only root may give a file away.
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    with suppress(PermissionError):
        shutil.copymode(old, new)


def _put_in_place(waiting: Mapping[Path, Path | None]) -> None:
    """A second name keeps each earlier file, so that a locked one can undo the others."""
    backups = {path: _hidden_beside(path) for path in waiting if os.path.lexists(path)}
    changed = []
    try:
        for path, backup in backups.items():
            with _errors_naming(path):
                if path.is_dir():
                    raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
                _keep_as(backup, path)
        for path, draft in waiting.items():
            changed.append(path)  # First, since Ctrl-C may come between any two steps.
            with _errors_naming(path):
                try:
                    draft.replace(path) if draft else path.unlink()
                except OSError:
                    changed.pop()
                    raise
    except BaseException:
        # A backup that cannot be put back is the only copy, so it stays.
        for path, earlier in [(path, backups.pop(path, None)) for path in changed]:
            with suppress(OSError):
                earlier.replace(path) if earlier else path.unlink()
        raise
    finally:
        for backup in backups.values():
            with suppress(OSError):
                backup.unlink()


def _keep_as(backup: Path, path: Path) -> None:
    try:
        backup.hardlink_to(path)
    except OSError:  # Not every file system has links.
        shutil.copy2(path, backup, follow_symlinks=False)


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        if isinstance(error, PermissionError) and path.is_file():
            cause += "; close it if it is open in another program, or choose another output path"
        raise OSError(error.errno, cause, str(path)) from error
